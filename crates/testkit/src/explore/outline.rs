//! What is left of a calm state without its UIDs, addresses and counters.
//!
//! Each fault leaves its mark on those for ever, so no two recoveries would end in the same state. The rest of an edit
//! is explored once for each outline.

use std::hash::Hash;

use rackwright_core::Engine;
use rackwright_core::engine::model::Model;
use rackwright_simulator::state::State;

use super::situation::{Situation, digest};

impl<M: Model> Situation<M> {
    /// `None` unless every fault has ended, nothing is on its way, and every member is well.
    pub(super) fn outline(&self) -> Option<u64> {
        let State { world, memory, in_flight, outdated, .. } = &self.state;
        let (record, objects, truth) = (world.record()?, &world.objects, world.database.truth());
        let is_well = |name: &String| truth.up.contains(name) && objects.pods.get(name).is_some_and(|pod| pod.ready);
        let faults_are_over = self.lasting.is_empty() && in_flight.is_empty() && outdated.is_none();
        let has_work = !record.jobs.is_empty()
            || record.errand.is_some()
            || memory.calls.iter().any(|(call, _)| call.is_open())
            || world.database.jobs().is_some_and(|jobs| jobs.running().next().is_some());
        if !faults_are_over || !memory.failures.is_empty() || has_work || !truth.members.iter().all(is_well) {
            return None;
        }
        let observation = M::Engine::interpret(&world.database.observe(&world.full_access()), &world.roster);
        Some(digest(|hasher| {
            (&self.spec, &self.undo, self.losses, self.accepted_losses, &truth).hash(hasher);
            (&record.specs, &record.racks, &record.restarted, world.age(record.progress_at)).hash(hasher);
            (record.outside.as_ref().map(|outside| outside.stage), world.resource.as_ref().map(|it| it.deleting))
                .hash(hasher);
            for slot in record.slot.iter() {
                (slot.action, &slot.member, Vec::from_iter(slot.pods.keys()), slot.begun).hash(hasher);
            }
            record.members.iter().for_each(|(name, member)| (name, member.state(), member.claim).hash(hasher));
            record.notes.names().for_each(|key| key.hash(hasher));
            for operation in objects.operations.values() {
                (operation.spec.cancel, operation.has_ended()).hash(hasher);
            }
            objects.backups.values().for_each(|request| request.phase().hash(hasher));
            world.store.folders.values().for_each(|folder| (folder.manifests.len(), folder.chunks.len()).hash(hasher));
            for (name, pod) in &objects.pods {
                let doomed = record.doomed_pods.contains(&pod.meta.uid);
                (name, &pod.revision, pod.meta.terminating, pod.running, doomed).hash(hasher);
            }
            for (name, claim) in &objects.claims {
                (name, claim.meta.terminating, claim.capacity.as_ref().map(|size| size.units())).hash(hasher);
            }
            observation.members.iter().for_each(|view| view.leader.hash(hasher));
            observation.recovering.hash(hasher);
        }))
    }
}
