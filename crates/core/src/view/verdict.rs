//! The answers that a rule can give. Being blocked is an answer, not an error.

use std::collections::BTreeSet;

use crate::api::check::Check;

/// Why a step is not taken yet. The message holds nothing that changes by itself, such as a time,
/// because each change is a status write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wait {
    /// What does not hold.
    pub check: &'static Check,
    /// The pod that it is about.
    pub member: Option<String>,
    /// What is waited for, and what a person can do.
    pub message: String,
}

impl Wait {
    /// For the cluster as a whole.
    pub fn new(check: &'static Check, message: impl Into<String>) -> Self {
        Self { check, member: None, message: message.into() }
    }

    /// For one member.
    pub fn on(check: &'static Check, member: &str, message: impl Into<String>) -> Self {
        Self { check, member: Some(member.to_owned()), message: message.into() }
    }
}

/// Named checks, in order. The first that fails is the one reported.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Checks {
    passed: Vec<&'static Check>,
    /// Each obstacle, with the check that met it.
    failed: Vec<(&'static Check, Wait)>,
}

impl Checks {
    /// None, which pass.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a check that fails with the message `otherwise`.
    pub fn require(self, check: &'static Check, holds: bool, otherwise: impl FnOnce() -> String) -> Self {
        self.unless(check, (!holds).then(|| Wait::new(check, otherwise())))
    }

    /// Adds a check that fails if there is any obstacle.
    pub fn unless(mut self, check: &'static Check, obstacles: impl IntoIterator<Item = Wait>) -> Self {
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
        self.failed.retain(|(check, wait)| !unlocked.contains(check.name) && !unlocked.contains(wait.check.name));
        self
    }

    /// The checks, if all of them pass.
    pub fn verdict(self) -> Result<Vec<&'static Check>, Wait> {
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
