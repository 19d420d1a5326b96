//! What tells one world from another: all that can bear on what happens next.
//!
//! Resource versions and most of status are left out, and a time counts by its age.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use jiff::{SignedDuration, Timestamp};
use rackwright_core::api::{Quantity, names};
use rackwright_core::engine::model::Model;
use rackwright_core::internal::{DEFAULT_PROGRESS_DEADLINE_SECONDS, JobRecord, Meta, Pod, Record};

use super::{Disk, Watched, World};

/// No rule tells ages apart beyond this.
pub const DEADLINE: SignedDuration = SignedDuration::from_secs(DEFAULT_PROGRESS_DEADLINE_SECONDS as i64);

impl<M: Model> Hash for World<M> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        Watched::ALL.into_iter().for_each(|kind| self.hash_watched(kind, hasher));
        self.containers.iter().for_each(|(name, container)| container.hash_in(self, name, hasher));
        self.disks.iter().for_each(|(claim, disk)| (claim, self.disk(disk)).hash(hasher));
        (&self.orphaned, &self.database, &self.store, &self.faults).hash(hasher);
    }
}

impl<M: Model> World<M> {
    pub fn age(&self, time: Timestamp) -> i64 {
        self.now.duration_since(time).min(DEADLINE).as_secs()
    }

    pub fn hash_watched<H: Hasher>(&self, kind: Watched, hasher: &mut H) {
        let (objects, units) = (&self.objects, |size: &Option<Quantity>| size.as_ref().map(Quantity::units));
        match kind {
            Watched::Resources => {
                let resource = self.resource.as_ref().map(|resource| {
                    (&resource.uid, &resource.spec, &resource.finalizers, resource.deleting, resource.is_ready())
                });
                resource.hash(hasher);
            }
            Watched::ConfigMaps => each(&objects.config_maps, hasher, |map| {
                (&map.meta.common, map.record.as_ref().map(|it| self.essence(it)))
            }),
            Watched::Secrets => each(&objects.secrets, hasher, |secret| identity(&secret.meta)),
            Watched::Services => {
                each(&objects.services, hasher, |service| (identity(&service.meta), &service.address));
                each(&objects.policies, hasher, identity);
            }
            Watched::StatefulSets => each(&objects.stateful_sets, hasher, |set| (identity(&set.meta), set.settled)),
            Watched::Budgets => each(&objects.budgets, hasher, |budget| (identity(&budget.meta), budget.holds)),
            Watched::Pods => each(&objects.pods, hasher, |pod| self.pod(pod)),
            Watched::Claims => each(&objects.claims, hasher, |claim| {
                let pending = claim.resize_pending_since.map(|since| self.age(since));
                (identity(&claim.meta), units(&claim.requested), units(&claim.capacity), pending)
            }),
            Watched::Operations => {
                each(&objects.operations, hasher, |operation| {
                    (&operation.meta.uid, operation.has_ended(), operation.spec.cancel)
                });
                each(&objects.backups, hasher, |request| (&request.meta.uid, request.phase()));
            }
        }
    }

    /// All that one pod's kubelet and launcher can change.
    pub fn hash_host<H: Hasher>(&self, name: &str, hasher: &mut H) {
        (self.pod(&self.objects.pods[name]), self.disks.get(&names::claim(name)).map(|disk| self.disk(disk)))
            .hash(hasher);
        self.containers[name].hash_in(self, name, hasher);
    }

    /// Its copy of the record counts only where a rule reads it. Elsewhere it would tell nearly all states apart.
    fn disk<'a>(&self, disk: &'a Disk) -> impl Hash + use<'a, M> {
        let copy = disk.record.as_ref().filter(|_| self.objects.config_maps.is_empty());
        let is_witness = self.stored.as_deref().is_some_and(Record::announces_removal) && self.has_current_copy(disk);
        let is_own = || Some(self.stored.as_ref()?.owns(&disk.stamp.as_ref()?.volume, disk.record.as_ref()?));
        (&disk.stamp, &disk.files, copy.map(|copy| self.essence(copy)), is_witness, is_own())
    }

    fn pod<'a>(&self, pod: &'a Pod) -> impl Hash + use<'a, M> {
        let Pod {
            meta,
            address,
            revision,
            ready,
            has_been_ready,
            origin: _,
            created: _,
            since,
            running,
            fault,
            nudged_at,
        } = pod;
        let ages = (!ready).then(|| (has_been_ready, self.age(*since), nudged_at.map(|at| self.age(at))));
        (identity(meta), address, revision, ready, running, fault, ages)
    }

    fn essence<'a>(&self, record: &'a Record) -> impl Hash + use<'a, M> {
        let Record {
            format: _,
            serial: _,
            safe_defaults: _,
            specs,
            founders,
            racks,
            members,
            last_id,
            retired_ids,
            slot,
            doomed_pods,
            restarted,
            stopped,
            joiners_yield,
            progress_at,
            notes,
            bundle,
            operations,
            jobs,
            // Nothing follows from an id but which call is its own.
            last_job: _,
            last_attempt,
            down_since,
            rescue,
            errand,
            errand_at,
            backups,
            restore,
            restored_from,
            outside,
        } = record;
        let membership = (founders, racks, members, last_id, retired_ids, joiners_yield, rescue, outside);
        let job = |job: &'a JobRecord| {
            let stop = job.stop.as_ref().map(|stop| (stop.reason, stop.by_restart, self.age(stop.since)));
            (&job.purpose, &job.command, &job.pod, &job.receipt, job.mark, self.age(job.progress_at), stop)
        };
        let down = down_since.iter().map(|(name, since)| (name, self.age(*since)));
        let clocks = (self.age(*progress_at), Vec::from_iter(jobs.values().map(job)), Vec::from_iter(down));
        let attempt =
            last_attempt.as_ref().map(|it| (&it.command, &it.error, self.age(it.began_at), self.age(it.ended_at)));
        let store = (errand, errand_at.map(|at| self.age(at)), backups, restore, restored_from);
        (specs, membership, slot, doomed_pods, restarted, stopped, clocks, notes, bundle, operations, attempt, store)
    }
}

fn identity(meta: &Meta) -> impl Hash {
    (&meta.uid, &meta.applied, &meta.common, meta.edited, meta.terminating)
}

fn each<'a, T, V: Hash>(objects: &'a BTreeMap<String, T>, hasher: &mut impl Hasher, view: impl Fn(&'a T) -> V) {
    objects.len().hash(hasher);
    objects.iter().for_each(|(name, object)| (name, view(object)).hash(hasher));
}
