//! A condition that a step can wait for. Status, the manual and the plugin all tell of it from its one definition.

use regex_lite::Regex;
use serde::{Serialize, Serializer};

/// One such condition. Declare it with [`checks!`](crate::checks).
#[derive(Debug, Eq)]
pub struct Check {
    /// What `status.waiting.check` says, such as `quorum-kept`.
    pub name: &'static str,
    /// What it means that the operator waits for this, in Markdown.
    pub meaning: &'static str,
    /// What a person can do about it, in Markdown.
    pub remedy: &'static str,
    /// Whether an `Unlock` may let one restart, join or refill skip it.
    pub unlockable: bool,
}

impl Check {
    /// The remedy, with its links spelled out.
    pub(crate) fn advice(&self) -> String {
        let link = Regex::new(r"\[[^\]]*\]\(([^)]*)\)").expect("a constant");
        link.replace_all(self.remedy, "docs/$1").into_owned()
    }
}

impl PartialEq for Check {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Serialize for Check {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.name.serialize(serializer)
    }
}

/// Declares a constant for each [`Check`], and one that lists them all.
///
/// ```
/// rackwright_core::checks! {
///     /// For `Engine::CHECKS`.
///     ALL;
///     LOG_SHIPPED "log-shipped" (unlockable: true) {
///         meaning: "A follower lacks the end of the leader's log.",
///         remedy: "Read the follower's log.",
///     }
/// }
/// assert_eq!(ALL, [LOG_SHIPPED]);
/// ```
#[macro_export]
macro_rules! checks {
    (
        $(#[$about:meta])* $list:ident;
        $($check:ident $name:literal $((unlockable: $unlockable:literal))? {
            meaning: $meaning:literal,
            remedy: $remedy:literal,
        })*
    ) => {
        $(
            #[doc = $meaning]
            pub const $check: &$crate::api::Check = &$crate::api::Check {
                name: $name,
                meaning: $meaning,
                remedy: $remedy,
                unlockable: false $(|| $unlockable)?,
            };
        )*
        $(#[$about])*
        pub const $list: &[&$crate::api::Check] = &[$($check),*];
    };
}
