//! How much was explored, which faults met which steps, and what went wrong.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::mem::{Discriminant, discriminant};

use super::event::Fault;
use super::failure::{Failure, kind_of};

/// The planner's milestones, and then the writes that have none.
const STEPS: [&str; 28] = [
    "Accept",
    "Found",
    "Join",
    "Joined",
    "Remove",
    "Left",
    "Round",
    "Restart",
    "Restarted",
    "Repair",
    "Replace",
    "SetAside",
    "DeleteClaim",
    "DeletePod",
    "DeleteRack",
    "Stop",
    "Start",
    "GrowVolume",
    "Recreate",
    "CorrectConfig",
    "RequestReplace",
    "RestoreRecord",
    "Recover",
    "Recovered",
    "Command",
    "Record",
    "Nudge",
    "Object",
];

#[derive(Default)]
pub struct Tally {
    pub states: u64,
    pub histories: u64,
    pub events: u64,
    /// By kind of step, or none: the kinds of fault that struck as it was about to be taken.
    met: BTreeMap<Option<&'static str>, HashSet<Discriminant<Fault>>>,
    /// By kind of violation: its shortest history, and how many there were.
    pub failures: BTreeMap<String, (Failure, u64)>,
}

impl Tally {
    pub fn note(&mut self, fault: &Fault, step: Option<&'static str>) {
        self.met.entry(step).or_default().insert(discriminant(fault));
    }

    pub fn has_met(&self, fault: &Fault, step: Option<&'static str>) -> bool {
        self.met.get(&step).is_some_and(|met| met.contains(&discriminant(fault)))
    }

    pub fn note_failure(&mut self, failure: Failure) {
        self.note_failures(failure, 1);
    }

    fn note_failures(&mut self, failure: Failure, count: u64) {
        match self.failures.entry(kind_of(&failure.violation)) {
            Entry::Vacant(entry) => drop(entry.insert((failure, count))),
            Entry::Occupied(mut entry) => {
                let (shortest, total) = entry.get_mut();
                *total += count;
                if failure.events.len() < shortest.events.len() {
                    *shortest = failure;
                }
            }
        }
    }

    pub fn add(mut self, other: Self) -> Self {
        self.states += other.states;
        self.histories += other.histories;
        self.events += other.events;
        other.met.into_iter().for_each(|(step, faults)| self.met.entry(step).or_default().extend(faults));
        other.failures.into_values().for_each(|(failure, count)| self.note_failures(failure, count));
        self
    }

    /// A line for each kind of step, and whether every general kind of fault has met every one that it can, and every
    /// other kind has struck at all.
    pub fn coverage(
        &self,
        has_jobs: bool,
        rescues: bool,
        has_backups: bool,
        joins: bool,
        clients: usize,
    ) -> (String, bool) {
        let mut kinds = Fault::all([String::new()].iter(), clients);
        kinds.dedup_by_key(|fault| discriminant(fault));
        let (kinds, mut special): (Vec<Fault>, Vec<Fault>) = kinds.into_iter().partition(Fault::is_general);
        special.retain(|fault| (has_jobs || !fault.needs_job()) && (has_backups || *fault != Fault::StoreOutage));
        special.retain(|fault| joins || !matches!(fault, Fault::OutsiderDeath(_)));
        let unlisted = self.met.keys().flatten().copied().filter(|step| !STEPS.contains(step));
        let (mut lines, mut complete) = (String::new(), true);
        for step in STEPS.into_iter().filter(|step| rescues || !step.starts_with("Recover")).chain(unlisted) {
            let kinds = Vec::from_iter(kinds.iter().filter(|fault| !fault.lacks_victim_at(step)));
            let missed: Vec<String> =
                kinds.iter().filter(|fault| !self.has_met(fault, Some(step))).map(|it| it.kind()).collect();
            let but = if missed.is_empty() { String::new() } else { format!("; not {}", missed.join(", ")) };
            lines +=
                &format!("  {step:<14} met {} of {} kinds of fault{but}\n", kinds.len() - missed.len(), kinds.len());
            complete &= missed.is_empty();
        }
        for fault in special {
            let has_struck = self.met.values().any(|met| met.contains(&discriminant(&fault)));
            lines += &format!("  {:<14} {}\n", fault.kind(), if has_struck { "has struck" } else { "never struck" });
            complete &= has_struck;
        }
        (lines, complete)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let violations = self.failures.values().map(|(_, count)| count).sum();
        let counts = [
            (self.states, "states"),
            (self.histories, "histories"),
            (self.events, "events"),
            (violations, "violations"),
        ];
        let told = counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}"));
        formatter.write_str(&told.collect::<Vec<_>>().join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_or_a_step_that_was_never_tried_is_reported() {
        let without = |left_out: Fault| {
            let mut tally = Tally::default();
            for fault in Fault::all([String::new()].iter(), 1).iter().filter(|fault| **fault != left_out) {
                STEPS.into_iter().for_each(|step| tally.note(fault, Some(step)));
            }
            tally
        };
        let (lines, complete) = without(Fault::Mute).coverage(true, true, true, true, 1);
        assert_eq!((complete, lines.matches("kinds of fault; not Mute\n").count()), (false, STEPS.len()));
        let spared = Vec::from_iter(
            lines.lines().filter_map(|line| line.strip_suffix(" met 20 of 21 kinds of fault; not Mute")),
        );
        assert_eq!(Vec::from_iter(spared.into_iter().map(str::trim)), ["Found", "RestoreRecord", "Recover"]);
        assert_eq!(lines.matches("21 of 22").count(), STEPS.len() - 3);
        let tally = without(Fault::JobHang(String::new()));
        assert!(tally.coverage(false, true, true, true, 1).1 && !tally.coverage(true, true, true, true, 1).1);
        assert!(!Tally::default().coverage(false, true, true, true, 1).1);
    }
}
