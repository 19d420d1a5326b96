//! Long work in a model's servers. The simulator can make it fail or hang.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::hash::{Hash, Hasher};

/// A model keeps one of these, begins a job in `perform`, and gives it its seconds in `tick`.
/// A job is known by its command's text, which also serves as its receipt.
#[derive(Clone)]
pub struct ServerJobs<Command> {
    running: BTreeMap<String, Running<Command>>,
    results: BTreeMap<String, Result<(), String>>,
}

#[derive(Clone)]
struct Running<Command> {
    member: String,
    command: Command,
    seconds_left: u32,
    hangs: bool,
}

/// What can befall a member's jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mischance {
    /// They end with an error.
    Failure,
    /// They make no more progress.
    Hang,
}

impl<Command: Display> ServerJobs<Command> {
    /// One that is running already starts afresh.
    pub fn begin(&mut self, member: &str, command: Command, seconds: u32) {
        let name = command.to_string();
        self.results.remove(&name);
        self.running.insert(name, Running { member: member.to_owned(), command, seconds_left: seconds, hangs: false });
    }

    /// Lets a second pass, and gives the commands whose time is up. Each is to be told its result with
    /// [`finish`](Self::finish).
    pub fn tick(&mut self, can_go_on: impl Fn(&str, &Command) -> bool) -> Vec<Command> {
        let moving = self.running.values_mut().filter(|job| !job.hangs && can_go_on(&job.member, &job.command));
        moving.for_each(|job| job.seconds_left = job.seconds_left.saturating_sub(1));
        self.running.extract_if(.., |_, job| job.seconds_left == 0).map(|(_, job)| job.command).collect()
    }

    /// Keeps a job's result for whoever asks.
    pub fn finish(&mut self, command: &Command, result: Result<(), String>) {
        self.results.insert(command.to_string(), result);
    }

    /// Ends those of a member's jobs that are chosen, with this error.
    pub fn abort(&mut self, member: &str, is_chosen: impl Fn(&Command) -> bool, error: &str) {
        let ended = self.running.extract_if(.., |_, job| job.member == member && is_chosen(&job.command));
        self.results.extend(ended.map(|(name, _)| (name, Err(error.to_owned()))));
    }

    /// Lets that befall a member's jobs.
    pub fn disturb(&mut self, member: &str, mischance: Mischance) {
        match mischance {
            Mischance::Failure => self.abort(member, |_| true, "the job failed"),
            Mischance::Hang => self.running.values_mut().for_each(|job| job.hangs |= job.member == member),
        }
    }

    /// The jobs that run, each with its member and the seconds that it still needs.
    pub fn running(&self) -> impl Iterator<Item = (&str, &Command, u32)> {
        self.running.values().map(|job| (job.member.as_str(), &job.command, job.seconds_left))
    }

    /// The members that have a job that hangs.
    pub fn hung_members(&self) -> impl Iterator<Item = &str> {
        self.running.values().filter(|job| job.hangs).map(|job| job.member.as_str())
    }

    /// Whether the job of this name runs.
    pub fn is_running(&self, name: &str) -> bool {
        self.running.contains_key(name)
    }

    /// How the last job of this name ended.
    pub fn result(&self, name: &str) -> Option<&Result<(), String>> {
        self.results.get(name)
    }

    /// Drops the results that nobody will ask for, which would tell states apart that are the same.
    pub fn retain_results(&mut self, is_wanted: impl Fn(&str) -> bool) {
        self.results.retain(|name, _| is_wanted(name));
    }
}

impl<Command> Default for ServerJobs<Command> {
    fn default() -> Self {
        Self { running: BTreeMap::new(), results: BTreeMap::new() }
    }
}

impl<Command> Hash for ServerJobs<Command> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.running.iter().for_each(|(name, job)| (name, job.seconds_left, job.hangs).hash(hasher));
        self.results.hash(hasher);
    }
}
