//! What `rackwright plan` prints, as JSON and as text.

use std::fmt;

use rackwright_core::api::Refusal;
use rackwright_core::internal::Milestone;
use rackwright_simulator::preview::Preview;
use serde::Serialize;

use super::changes::Change;
use crate::terminal::{BAD, BOLD, BUSY, GOOD, hang, labelled, paint};

#[derive(Serialize)]
pub struct Outcome {
    pub accepted: bool,
    pub refusals: Vec<Refusal>,
    steps: Vec<Milestone>,
    /// The checks on the live cluster that the steps wait for, and that were taken to pass.
    assumed: Vec<&'static str>,
    pub warnings: Vec<String>,
    waiting: Vec<Halt>,
    pub changes: Vec<Change>,
    /// How a live cluster differs from the healthy one at rest that the steps start from.
    pub caveats: Vec<String>,
}

#[derive(Serialize)]
struct Halt {
    check: String,
    message: String,
}

impl Outcome {
    pub fn refused(refusals: Vec<Refusal>) -> Self {
        Self {
            accepted: false,
            refusals,
            steps: Vec::new(),
            assumed: Vec::new(),
            warnings: Vec::new(),
            waiting: Vec::new(),
            changes: Vec::new(),
            caveats: Vec::new(),
        }
    }

    /// Takes in one cluster's plan, and gives its refusals back.
    pub fn add(&mut self, preview: Preview) -> Vec<Refusal> {
        for check in preview.steps.iter().flat_map(|step| &step.checks).map(|check| check.name) {
            if !self.assumed.contains(&check) {
                self.assumed.push(check);
            }
        }
        self.steps.extend(preview.steps);
        self.warnings.extend(preview.warnings);
        self.waiting.extend(preview.waiting.map(|waiting| Halt { check: waiting.check, message: waiting.message }));
        preview.refusals
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut start: String = self.caveats.iter().map(|caveat| labelled(BUSY, "Note", caveat)).collect();
        if !self.changes.is_empty() {
            let changes: Vec<String> = self.changes.iter().map(Change::to_string).collect();
            start += &labelled(BOLD, "Changes", &changes.join("\n"));
        }
        let verdict = if self.accepted { self.steps() } else { self.refusal() };
        let parts = [start, verdict, self.reservations()].into_iter().filter(|part| !part.is_empty());
        out.write_str(&parts.collect::<Vec<_>>().join("\n"))
    }
}

impl Outcome {
    fn refusal(&self) -> String {
        let reasons: String = self.refusals.iter().map(|refusal| hang("  ", &refusal.to_string())).collect();
        format!("{}\n{reasons}", paint(BAD, "Refused:"))
    }

    fn steps(&self) -> String {
        let count = |count: usize, noun: &str| match count {
            0 => format!("no {noun}"),
            1 => format!("1 {noun}"),
            _ => format!("{count} {noun}s"),
        };
        let restarts = self.steps.iter().filter(|step| step.action == "Restart").count();
        let summary = match self.steps.len() {
            0 => "No member is touched.".to_owned(),
            steps => format!("{}, {}:", count(steps, "step"), count(restarts, "restart")),
        };
        let steps =
            (1..).zip(&self.steps).map(|(at, step)| hang(&format!("{at:>4}. {:<11} ", step.action), &step.message));
        format!("{} {summary}\n{}", paint(GOOD, "Accepted."), steps.collect::<String>())
    }

    fn reservations(&self) -> String {
        let mut text = String::new();
        if !self.accepted {
            return text;
        }
        for Halt { check, message } in &self.waiting {
            text += &labelled(BUSY, "Then", &format!("it waits for {check}: {message}"));
        }
        for warning in self.steps.iter().filter_map(|step| step.warning.as_ref()).chain(&self.warnings) {
            text += &labelled(BUSY, "Warning", warning);
        }
        if !self.assumed.is_empty() {
            let checks = self.assumed.join(", ");
            let assumed = format!("every pod can be scheduled and started, and these checks pass: {checks}");
            text += &labelled(BOLD, "Assumed", &assumed);
        }
        text
    }
}
