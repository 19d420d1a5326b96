//! A command's way to a server, and its result's way back.

use std::sync::Arc;

use rackwright_core::engine::model::Model;
use rackwright_core::internal::{Error, Resource};
use rackwright_core::view::Access;
use rackwright_core::view::Performed;

use crate::state::{InFlight, State, WriteOf};

/// The operator's end of a call.
#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Handle {
    Answered(Result<Performed, String>),
    /// The command with this ticket has yet to arrive.
    OnItsWay(u8),
    /// It returns when the server's job of this name ends.
    AwaitingJob(String),
    Hung,
}

/// Whether a step lands in the pass that planned it.
#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    AtOnce,
    Late,
}

impl<M: Model> State<M> {
    pub(crate) fn handle_of(&self, write: &WriteOf<M>, reply: Option<Performed>) -> Option<Handle> {
        let (name, reply) = (write.key(), reply?);
        let blocks = reply == Performed::Done && self.world.database.jobs().is_some_and(|jobs| jobs.is_running(&name));
        Some(if blocks { Handle::AwaitingJob(name) } else { Handle::Answered(Ok(reply)) })
    }

    pub(crate) fn reply(&self, handle: &Handle) -> Option<Result<Performed, String>> {
        match handle {
            Handle::Answered(result) => Some(result.clone()),
            Handle::AwaitingJob(name) => {
                let jobs = self.world.database.jobs().filter(|jobs| !jobs.is_running(name))?;
                let result = jobs.result(name).cloned().unwrap_or(Err("connection reset".to_owned()));
                Some(result.map(|()| Performed::Done))
            }
            Handle::OnItsWay(_) | Handle::Hung => None,
        }
    }

    /// Puts a step on its way, and gives its ticket.
    pub(crate) fn dispatch(
        &mut self,
        seen: &Resource,
        access: &Access,
        write: &WriteOf<M>,
        is_awaited: bool,
    ) -> Option<u8> {
        // It must have been right when it was sent, whatever befalls the cluster before it lands.
        let verdict = self.invariants.clone().before_write(&self.world, write, Arrival::AtOnce);
        self.note(verdict);
        let is_free = |ticket: &u8| self.in_flight.iter().all(|late| late.ticket != Some(*ticket));
        let ticket = (0..=u8::MAX).find(is_free).filter(|_| is_awaited);
        self.in_flight.push(Arc::new(InFlight {
            seen: seen.clone(),
            access: access.clone(),
            write: write.clone(),
            ticket,
        }));
        ticket
    }

    /// One of the steps that are on their way arrives. Only a call that is still open hears how it went.
    pub fn arrive(&mut self, at: usize) {
        let late = self.in_flight.remove(at);
        let outcome = self.land(&late.seen, &late.access, &late.write, Arrival::Late);
        let mut handles = self.memory.calls.iter_mut().map(|(_, handle)| handle);
        if let Some(handle) = handles.find(|handle| late.ticket.is_some_and(|it| **handle == Handle::OnItsWay(it))) {
            *handle = outcome.unwrap_or_else(|error| Some(failure(&error))).unwrap_or(Handle::Hung);
        }
    }

    pub(crate) fn drop_unclaimed_results(&mut self) {
        let awaited = self.memory.calls.iter().filter_map(|(call, handle)| match handle {
            Handle::AwaitingJob(name) if call.is_open() => Some(name),
            Handle::Answered(Ok(Performed::Begun(receipt))) => Some(receipt),
            _ => None,
        });
        let recorded = self.world.objects.record(&self.world.names).into_iter().flat_map(|record| record.jobs.values());
        let wanted: Vec<&String> = awaited.chain(recorded.filter_map(|job| job.receipt.as_ref())).collect();
        if let Some(jobs) = self.world.database.jobs_mut() {
            jobs.retain_results(|name| wanted.iter().any(|wanted| *wanted == name));
        }
    }
}

pub(crate) fn failure(error: &Error) -> Handle {
    Handle::Answered(Err(error.to_string()))
}
