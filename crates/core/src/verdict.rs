//! The answers that a rule can give. Being blocked is an answer, not an error.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

/// The check that keeps a member out of its rack's round.
pub const TOGETHER_CHECK: &str = "safe-together";

/// Why a spec is not taken.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Refusal {
    /// Such as `spec.racks[0].zone`.
    pub field: String,
    /// What is wrong with it, and what to do.
    pub message: String,
}

impl Refusal {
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

/// Why a step is not taken yet. The message holds nothing that changes by itself, such as a time,
/// because each change is a status write.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Wait {
    /// A fixed name, such as `quorum-kept`.
    pub check: &'static str,
    /// The pod that it is about.
    pub member: Option<String>,
    /// What is waited for, and what a person can do.
    pub message: String,
}

impl Wait {
    /// For the cluster as a whole.
    pub fn new(check: &'static str, message: impl Into<String>) -> Self {
        Self { check, member: None, message: message.into() }
    }

    /// For one member.
    pub fn on(check: &'static str, member: &str, message: impl Into<String>) -> Self {
        Self { check, member: Some(member.to_owned()), message: message.into() }
    }
}

/// Named checks, in order. The first that fails is the one reported.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Checks {
    passed: Vec<&'static str>,
    /// Each obstacle, with the check that met it.
    failed: Vec<(&'static str, Wait)>,
}

impl Checks {
    /// None, which pass.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a check that fails with the message `otherwise`.
    pub fn require(self, check: &'static str, holds: bool, otherwise: impl FnOnce() -> String) -> Self {
        self.unless(check, (!holds).then(|| Wait::new(check, otherwise())))
    }

    /// Adds a check that fails if there is any obstacle.
    pub fn unless(mut self, check: &'static str, obstacles: impl IntoIterator<Item = Wait>) -> Self {
        let before = self.failed.len();
        self.failed.extend(obstacles.into_iter().map(|wait| (check, wait)));
        if self.failed.len() == before {
            self.passed.push(check);
        }
        self
    }

    /// Adds these after its own.
    pub fn and(mut self, more: Self) -> Self {
        for check in more.passed {
            if !self.passed.contains(&check) {
                self.passed.push(check);
            }
        }
        self.failed.extend(more.failed);
        self
    }

    /// Passes over these checks, by their own names or by those that status gives their obstacles.
    pub(crate) fn skipping(mut self, unlocked: &BTreeSet<String>) -> Self {
        self.failed.retain(|(check, wait)| !unlocked.contains(*check) && !unlocked.contains(wait.check));
        self
    }

    /// The names of the checks, if all of them pass.
    pub fn verdict(self) -> Result<Vec<&'static str>, Wait> {
        self.failed.into_iter().next().map_or(Ok(self.passed), |(_, wait)| Err(wait))
    }
}

/// Where a piece of work in the database stands, judged from an observation alone.
#[derive(Clone, Debug)]
pub enum Progress<Command> {
    /// Nothing is left to do.
    Done,
    /// This comes next.
    Do(Command),
    /// Nothing can be done yet.
    Wait(Wait),
}
