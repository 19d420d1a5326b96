//! Nodes, records and quorums that are lost, and servers that freeze.

use std::sync::Arc;

use rackwright_core::api::names;
use rackwright_core::engine::model::{Files, Model};
use rackwright_core::internal::{Kind, Record};
use rackwright_core::stored::{MemberState, Seat, Stamp};

use super::{Disk, World};

impl<M: Model> World<M> {
    /// The pod's Node is deleted, and its volume goes with it. A pod that has no node stays.
    pub fn lose_node(&mut self, pod: &str) {
        if self.containers.get(pod).is_some_and(|container| container.scheduled) {
            self.delete(Kind::Pod, pod);
        }
        self.faults.dead.remove(pod);
        self.faults.stranded.extend(self.objects.claims.get(&names::claim(pod)).map(|claim| claim.meta.uid.clone()));
    }

    /// What is left is of no use to a server, and its launcher reports a volume that has no permit.
    pub fn lose_log(&mut self, pod: &str) {
        let disk = self.disks.get_mut(&names::claim(pod));
        if let Some(Disk { stamp: Some(stamp @ Stamp { used: true, .. }), files, .. }) = disk {
            stamp.volume += "-without-log";
            files.clear();
        }
    }

    /// Its server stands still, and its launcher goes on.
    pub fn freeze(&mut self, pod: &str) {
        if let Some(container) = self.containers.get_mut(pod).filter(|it| it.serving && !it.is_frozen) {
            container.is_frozen = true;
            self.database.stop(pod);
        }
    }

    /// The disk that has the member's permit, if it is still there.
    pub fn disk_of(&self, seat: &Seat) -> Option<&Disk> {
        let claim = names::claim(&seat.name);
        let is_stranded = self.objects.claims.get(&claim).is_some_and(|it| self.faults.stranded.contains(&it.meta.uid));
        self.disks
            .get(&claim)
            .filter(|disk| !is_stranded && disk.stamp.as_ref().is_some_and(|it| it.volume == seat.volume))
    }

    /// A person's `Recover` gives up what no intact member has, for as long as it runs.
    pub(super) fn accept_loss(&mut self, record: &Record) {
        let mut open = record.operations.iter().filter(|(_, entry)| entry.ended_at.is_none());
        if open.any(|(uid, _)| self.requests.get(uid).is_some_and(|spec| spec.kind.eq_ignore_ascii_case("Recover"))) {
            let has_voters = self.roster.seats.iter().any(|seat| seat.voter);
            let counts = |seat: &&Seat| {
                seat.voter == has_voters && seat.state.is_joined() && seat.state != MemberState::Replacing
            };
            let disks = self.roster.seats.iter().filter(counts).filter_map(|seat| self.disk_of(seat));
            let files: Vec<Files> = disks.map(|disk| disk.files.clone()).collect();
            self.database.accept_loss(&Vec::from_iter(&files));
        }
    }

    /// The record as it was last stored, even if it has been deleted since.
    pub fn last_record(&self) -> Option<&Record> {
        self.stored.as_deref()
    }

    /// A person restores the ConfigMap from a backup.
    pub fn put_record_back(&mut self, record: Record) {
        self.store(&self.names.record(), &Arc::new(record));
    }

    /// As on a volume of the first release.
    pub fn forget_copy(&mut self, pod: &str) {
        self.disks.entry(names::claim(pod)).and_modify(|disk| disk.record = None);
    }

    /// Otherwise a launcher's copy is as old as the last change of its server's files, or the last removal.
    pub fn refresh_copies(&mut self) {
        self.disks.values_mut().filter(|disk| disk.record.is_some()).for_each(|it| it.record.clone_from(&self.stored));
    }

    pub(super) fn has_current_copy(&self, disk: &Disk) -> bool {
        disk.record.as_ref().map(|copy| copy.serial) == self.stored.as_ref().map(|record| record.serial)
    }

    pub fn ask_for_record(&self, address: &str) -> Option<Record> {
        let (name, _) = self.objects.pods.iter().find(|(_, pod)| pod.address.as_deref() == Some(address))?;
        self.disks.get(&names::claim(name))?.record.as_deref().cloned()
    }
}
