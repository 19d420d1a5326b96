//! What must hold when nothing moves: the cluster is at its spec and nothing is written, or status says why not.

use jiff::SignedDuration;
use rackwright_core::Database;
use rackwright_core::engine::model::Model;
use rackwright_core::internal::{Operation, Outcome, Record, roster_of};
use rackwright_core::stored::MemberState::{Founding, Joining, Leaving};
use rackwright_core::stored::{Roster, Seat};
use rackwright_simulator::world::{CLUSTER_DOMAIN, DEADLINE, World};

use super::disturbance::{RECOVER, is_impossible};
use super::situation::Situation;

/// Past every backoff, and then twice past the progress deadline.
pub const WAITS: [SignedDuration; 3] = [SignedDuration::from_secs(60), DEADLINE, DEADLINE];

impl<M: Model> Situation<M> {
    /// A member's files are corrupt, and nobody asks for its replacement any longer.
    fn is_left_corrupt(&self) -> bool {
        let World { objects, faults, .. } = &self.state.world;
        let replaces = |it: &Operation| it.spec.kind == "Replace" && !it.has_ended() && !it.spec.cancel;
        objects.claims.values().any(|claim| faults.corrupt.contains(&claim.meta.uid))
            && !objects.operations.values().any(replaces)
    }

    /// The record is lost, and no member that has a pod has a copy with the members that there are, or
    /// nobody can tell how far a change of the members had got.
    fn lacks_current_copy(&self) -> bool {
        let world = &self.state.world;
        let seats =
            |roster: &Roster| Vec::from_iter(roster.seats.iter().map(|seat| (seat.name.clone(), seat.volume.clone())));
        let copies = world.roster.seats.iter().filter(|seat| world.objects.pods.contains_key(&seat.name));
        let mut copies = copies.filter_map(|seat| world.disk_of(seat)?.record.as_ref());
        let is_current = |copy: &Record| seats(&roster_of(copy, &world.names, CLUSTER_DOMAIN)) == seats(&world.roster);
        let has_left = |seat: &Seat| seat.state == Leaving;
        let has_joiner = world.objects.pods.keys().any(|name| world.roster.seat(name).is_none());
        let is_settled = |copy: &Record| {
            copy.outside.is_none()
                && !copy.announces_removal()
                && copy.members.values().all(|it| ![Founding, Joining, Leaving].contains(&it.state()))
        };
        let may_have_joined = has_joiner && !world.database.truth().serving && !copies.clone().all(|it| is_settled(it));
        let is_in_doubt = world.roster.seats.iter().any(has_left) || may_have_joined;
        world.record().is_none() && (is_in_doubt || !copies.any(|copy| is_current(copy)))
    }

    /// For when no motion changes anything, and the operator has just had its turn: checks what status says, and
    /// whether time could change that.
    pub fn may_wait(&self) -> Result<bool, String> {
        let Some(resource) = &self.state.world.resource else { return Ok(false) };
        let Some(status) = &resource.status else { return Ok(false) };
        let has_time = self.waits < WAITS.len();
        if !self.state.stale.is_empty() || self.outdated_for > 0 {
            return Ok(has_time);
        }
        let is_done = status.is("Ready") || (resource.spec["stopped"] == true && status.waiting.is_none());
        let open = self.state.world.objects.operations.values().filter(|operation| !operation.has_ended());
        // An operation waits for as long as its cluster is stopped, but one that is cancelled ends at the deadline.
        let mut recorded = self.state.world.record().into_iter().flat_map(|record| record.operations.values());
        let has_job = self.state.world.record().is_some_and(|record| !record.jobs.is_empty());
        let has_work = has_job || open.clone().next().is_some() || recorded.any(|entry| entry.ended_at.is_none());
        if is_done && (!has_work || (resource.spec["stopped"] == true && !has_time)) {
            if let (Ok(Outcome::Idle { has_scheduled_work: true, .. }), _) = self.state.clone().pass(None) {
                let may_go_on = has_time || !self.pending().is_empty();
                return if may_go_on { Ok(has_time) } else { Err("the scheduled upkeep never ends".to_owned()) };
            }
            let mut later = self.state.clone();
            later.world.read_status_back();
            later.world.now += DEADLINE;
            let (outcome, trace) = later.pass(None);
            return if trace.wrote { Err(format!("the operator writes at rest: {outcome:?}")) } else { Ok(false) };
        }
        if !is_done && status.waiting.is_none() {
            return Err("the cluster is not at its spec, and status does not say why".to_owned());
        }
        // Only a person can say whether the volume of a deleted claim is to be saved.
        let is_excused = status.is("VolumeTerminating")
            || status.waiting.as_ref().is_some_and(|wait| M::STANDSTILLS.iter().any(|check| check.name == wait.check));
        let is_recovering = self.accepted_losses == Some(self.losses)
            && self.state.world.faults.corrupt.is_empty()
            && open.clone().any(|it| it.spec.kind == RECOVER);
        let is_hopeless = (self.losses + self.state.world.database.truth().given_up > 1 && !is_recovering)
            || self.lacks_current_copy()
            || is_excused
            || self.is_left_corrupt()
            || is_impossible(&resource.spec)
            || !status.is("Accepted");
        if has_time || is_hopeless || !self.pending().is_empty() {
            return Ok(has_time);
        }
        let told = open.filter_map(|operation| operation.status.as_ref()?.message.as_ref());
        let why = Vec::from_iter(status.waiting.iter().map(|waiting| &waiting.message).chain(told));
        Err(format!("the faults are over, and the {} never gets to its spec: {why:?}", M::Engine::INFO.kind))
    }
}
