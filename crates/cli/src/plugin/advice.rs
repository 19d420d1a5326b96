//! What to do about a check, as its definition says.

use rackwright_core::api::Check;
use rackwright_core::api::checks::with_shared;
use regex_lite::Regex;

/// With its links spelled out. `own` are the checks of the cluster's engine, if this executable has it.
pub fn on(check: &str, own: &[&'static Check]) -> Option<String> {
    let remedy = with_shared(own).find(|known| known.name == check)?.remedy;
    let link = Regex::new(r"\[[^\]]*\]\(([^)]*)\)").expect("a constant");
    Some(link.replace_all(remedy, "docs/$1").replace("docs/#", "docs/troubleshooting.md#"))
}
