//! What the operator keeps between a cluster's passes. Losing it costs time and nothing else.

use std::collections::BTreeMap;
use std::fmt::Display;

use jiff::{SignedDuration, Timestamp};

use super::planning::Pending;
use super::platform::Error;
use crate::plan::step::Write;
use crate::stored::record::Record;
use crate::view::calls::{Call, Performed, Request};
use crate::view::snapshot::Failure;

const FIRST_RETRY: SignedDuration = SignedDuration::from_millis(500);
const LONGEST_RETRY: SignedDuration = SignedDuration::from_secs(30);
/// For a command that is no job.
const COMMAND_DEADLINE: SignedDuration = SignedDuration::from_mins(5);

type Reply = Option<Result<Performed, String>>;

#[derive(Clone, Debug)]
pub struct Memory<Handle> {
    pub failures: BTreeMap<String, Failure>,
    /// Each with the platform's handle on it.
    pub calls: Vec<(Call, Handle)>,
    /// The next pass does not begin with the caches, as when they may not show the last pass's writes yet.
    pub reads_live: bool,
    /// When the first pass began.
    pub since: Option<Timestamp>,
    /// The generation that `failures` are about. An edit may be their cure, so it ends their backoff.
    generation: i64,
}

impl<Handle> Default for Memory<Handle> {
    fn default() -> Self {
        Self { failures: BTreeMap::new(), calls: Vec::new(), reads_live: false, since: None, generation: 0 }
    }
}

impl<Handle> Memory<Handle> {
    /// For the generation as it is read live. A stale cache's would look like an edit on every pass.
    pub fn note_generation(&mut self, generation: i64) {
        if std::mem::replace(&mut self.generation, generation) != generation {
            self.failures.clear();
        }
    }

    /// Begins a pass: takes in the results that have come.
    pub fn collect(&mut self, reply: impl Fn(&mut Handle) -> Reply, now: Timestamp) {
        self.since.get_or_insert(now);
        for (mut call, mut handle) in std::mem::take(&mut self.calls) {
            if call.is_open() {
                let is_overdue = !call.is_job() && now.duration_since(call.since) >= COMMAND_DEADLINE;
                let overdue = || Err(format!("there was no answer in {} seconds", COMMAND_DEADLINE.as_secs()));
                call.result = reply(&mut handle).or_else(|| is_overdue.then(overdue));
                self.take_in(call, handle, now);
            } else {
                self.calls.push((call, handle));
            }
        }
    }

    /// Drops the calls that the record, read live, has done with.
    pub fn keep_to(&mut self, record: Option<&Record>) {
        self.calls.retain_mut(|(call, _)| match (&call.request, record) {
            (_, None) | (Request::Ended, _) => record.is_some(),
            (Request::Command(_, note), Some(record)) => !note.as_ref().is_some_and(|note| record.notes.reflect(note)),
            (Request::Job(id), Some(record)) if record.jobs.contains_key(id) => true,
            (Request::Job(_), _) => {
                call.request = Request::Ended;
                call.has_succeeded()
            }
        });
    }

    /// Notes what came of a step, and gives that back. A command that is still running counts as taken.
    pub fn note<Command: Display>(
        &mut self,
        write: &Write<Command>,
        written: Result<Option<Handle>, Error>,
        reply: impl Fn(&mut Handle) -> Reply,
        now: Timestamp,
    ) -> Result<(), Error> {
        let key = write.key();
        match (write, written) {
            (Write::Perform { request, .. }, Ok(Some(mut handle))) => {
                let result = reply(&mut handle);
                let failure = result.clone().and_then(Result::err);
                self.calls.retain(|(call, _)| call.request != *request);
                self.take_in(Call { request: request.clone(), key, since: now, result }, handle, now);
                failure.map_or(Ok(()), |message| Err(Error::Failed(message)))
            }
            (_, Ok(_)) => {
                self.failures.remove(&key);
                Ok(())
            }
            (_, Err(error)) => {
                if let Error::Failed(message) = &error {
                    self.note_failure(&key, message, now);
                }
                Err(error)
            }
        }
    }

    /// Ends a pass in which every rule was asked and none had a step. What none of them wants is forgotten.
    pub fn rest(&mut self, pending: &Pending) {
        self.failures.retain(|key, _| pending.failing.contains(key));
        self.calls.retain(|(call, _)| match call.is_open() {
            _ if call.is_job() => true,
            true => pending.awaited.contains(&call.request),
            // Nothing is done again because the record could not be told of it at once.
            false => pending.is_record_failing,
        });
    }

    fn take_in(&mut self, call: Call, handle: Handle, now: Timestamp) {
        match &call.result {
            Some(Ok(_)) => drop(self.failures.remove(&call.key)),
            Some(Err(message)) => self.note_failure(&call.key, message, now),
            None => {}
        }
        // A job's purpose must hear of its failure. A short command's backoff is all that is left of it.
        if call.is_job() || !matches!(call.result, Some(Err(_))) {
            self.calls.push((call, handle));
        }
    }

    fn note_failure(&mut self, key: &str, message: &str, now: Timestamp) {
        let attempts = self.failures.get(key).map_or(1, |failure| failure.attempts.saturating_add(1));
        let delay = (FIRST_RETRY * (1 << (attempts - 1).min(16))).min(LONGEST_RETRY);
        self.failures.insert(key.to_owned(), Failure { message: message.to_owned(), attempts, retry_at: now + delay });
    }
}
