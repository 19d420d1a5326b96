//! The answer to a spec or a request that cannot be taken.

use std::fmt;

use serde::Serialize;

/// Why a spec is not taken.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Refusal {
    /// Such as `spec.racks[0].zone`.
    pub field: String,
    /// What is wrong with it, and what to do.
    pub message: String,
}

impl Refusal {
    /// For a value that is none of those that are known.
    pub(crate) fn not_among<'a>(field: &str, given: &str, known: impl Iterator<Item = &'a str>) -> Self {
        const SHOWN: usize = 24;
        let mut known: Vec<&str> = known.collect();
        known.sort_unstable();
        known.dedup();
        if known.len() > SHOWN {
            known.truncate(SHOWN);
            known.push("...");
        }
        Self::new(field, format!("{given:?} is not one of: {}", known.join(", ")))
    }

    /// A refusal of this field.
    pub fn new(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self { field: field.into(), message: message.into() }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.field, self.message)
    }
}
