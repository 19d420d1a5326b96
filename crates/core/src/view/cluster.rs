//! One cluster as the rules see it: the record, Kubernetes and the database, joined member by member.

use std::any::Any;
use std::collections::HashMap;
use std::hash::Hash;
use std::ptr;
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;

use super::member::Member;
use super::observation::{Answers, Liveness, Observation};
use super::queue;
use super::rack::{self, Rack};
use super::snapshot::Snapshot;
use super::topologies::Topologies;
use super::topology::Topology;
use crate::api::controls::Controls;
use crate::api::database::Database;
use crate::api::names::{self, Names, VolumeRole};
use crate::api::spec::Strategy;
use crate::api::windows;
use crate::stored::job::Finished;
use crate::stored::life::MemberState;
use crate::stored::operation::OperationRecord;
use crate::stored::record::Record;
use crate::stored::roster::Roster;
use crate::stored::secrets::SecretData;
use crate::stored::slot::SlotAction;
use crate::support::ascending::Ascending;

/// For `spec.rollout.progressDeadlineSeconds`.
pub const DEFAULT_PROGRESS_DEADLINE_SECONDS: u32 = 600;

/// What an engine's rules decide on.
pub struct Cluster<'a, E: Database> {
    /// Its name, and those of its objects.
    pub names: &'a Names,
    pub(crate) record: &'a Record,
    /// The accepted spec.
    pub topology: &'a Topology<E>,
    /// In the accepted spec's order, then those that it no longer declares.
    pub racks: Vec<Rack<'a>>,
    /// By rack, then by ordinal.
    pub members: Vec<Member<'a>>,
    /// What the launchers are to see, with the engine's notes.
    pub roster: Arc<Roster>,
    /// The facts, as the engine interprets them.
    pub observation: Arc<Observation>,
    /// What the database said in this pass.
    pub facts: &'a E::Facts,
    /// A version change has begun and not ended.
    pub mixed_versions: bool,
    pub(crate) snapshot: &'a Snapshot,
    /// The record is the one in the snapshot.
    pub(crate) is_stored: bool,
    /// The places in `members` of those that are to restart, in order. Many rules and reports ask.
    pub(crate) restart_order: OnceLock<Vec<usize>>,
    /// When the next maintenance window opens, while none is open.
    pub(crate) window_opens_at: Option<Timestamp>,
    /// The operation whose turn it is, with its UID.
    pub(crate) operation: Option<(&'a String, &'a OperationRecord)>,
    rack_places: HashMap<&'a str, usize>,
    pub(crate) controls: Controls,
    /// The bundle's [edition](SecretData::edition).
    pub(crate) edition: Option<String>,
    /// Stands for the specs, the names, the resource's UID and the installation.
    basis: u64,
}

impl<'a, E: Database> Cluster<'a, E> {
    pub(crate) fn new(
        names: &'a Names,
        snapshot: &'a Snapshot,
        answers: &'a Answers<E>,
        record: &'a Record,
        topologies: &'a Topologies<E>,
        interpret: impl FnOnce(&Arc<Roster>) -> Arc<Observation>,
    ) -> Self {
        let roster = Roster::shared(&snapshot.memo, record, names, &snapshot.installation.cluster_domain);
        let observation = interpret(&roster);
        let releases = rack::Releases::of(record, snapshot);
        let racks = rack::all(&snapshot.memo, record, topologies, &releases);
        let mut members = Vec::with_capacity(record.members.len());
        let (mut pods, mut claims) =
            (Ascending::over(&snapshot.objects.pods), Ascending::over(&snapshot.objects.claims));
        let mut launchers = Ascending::over(&answers.launchers);
        let mut views = roster.seats.iter().zip(&observation.members).peekable();
        let rack_places: HashMap<&str, usize> = racks.iter().map(|rack| (rack.id, rack.index)).collect();
        let sets = Vec::from_iter(racks.iter().map(|rack| snapshot.objects.stateful_sets.get(rack.id)));
        let mut claim_name = String::new();
        for (name, entry) in &record.members {
            let (id, ordinal) = names::split_pod(name).expect("a record's members are checked when it is read");
            let same_rack = members.last().map(|last: &Member| last.rack).filter(|last| racks[*last].id == id);
            let index = same_rack.unwrap_or_else(|| rack_places[id]);
            names::write_claim(name, &mut claim_name);
            let (rack, pod) = (&racks[index], pods.get(name));
            // A missing pod comes back from its rack's template.
            let revision = pod.and_then(|pod| pod.revision.as_ref()).unwrap_or(&rack.template.revision);
            let is_altered = sets[index].zip(pod).is_some_and(|(set, pod)| set.has_altered(pod));
            members.push(Member {
                name,
                rack: index,
                ordinal,
                voter: rack.entry.voters,
                wanted: ordinal < rack.wanted,
                state: entry.state(),
                id: entry.id,
                view: views.next_if(|(seat, _)| seat.name == *name).map(|(_, view)| *view).unwrap_or_default(),
                revision: if is_altered { revision.altered() } else { revision.clone() },
                doomed: pod.is_some_and(|pod| !pod.meta.terminating && record.doomed_pods.contains(&pod.meta.uid)),
                is_down_for_long: false,
                is_stranded: snapshot.objects.is_stranded(name),
                entry,
                pod,
                claim: claims.get(&claim_name),
                log_claim: rack
                    .plan()
                    .log
                    .as_ref()
                    .and_then(|_| snapshot.objects.claims.get(&VolumeRole::Log.claim(name))),
                launcher: launchers.get(name),
            });
        }
        for member in members.iter_mut().filter(|member| member.is_unseen() && member.is_down()) {
            member.view.liveness = Liveness::Unknown;
        }
        let topology = &topologies.by_key[&record.accepted().0];
        // They are still in the order of their names.
        for (name, since) in &record.down_since {
            if let Ok(at) = members.binary_search_by(|member| member.name.cmp(name)) {
                let seconds = snapshot.now.duration_since(*since).as_secs();
                members[at].is_down_for_long = members[at].is_down() && seconds >= deadline_seconds(topology);
            }
        }
        members.sort_by_cached_key(|member| (member.rack, member.ordinal));
        let mut controls = snapshot.resource.controls();
        // Members that are stopped cannot leave.
        controls.stopped &= !snapshot.resource.deleting;
        Self {
            names,
            record,
            topology,
            operation: queue::current(record, &members),
            racks,
            rack_places,
            members,
            roster,
            observation,
            facts: &answers.facts,
            mixed_versions: releases.mixed,
            snapshot,
            is_stored: snapshot.objects.record(names).is_some_and(|stored| ptr::eq(stored, record) || stored == record),
            restart_order: OnceLock::new(),
            window_opens_at: windows::closed_until(&topology.spec.shared.maintenance_windows, snapshot.now),
            controls,
            edition: snapshot.objects.bundle(names).and_then(SecretData::edition),
            basis: snapshot.memo.key((topologies.basis, &snapshot.resource.uid, &snapshot.installation)),
        }
    }

    /// By its pod's name.
    pub fn member(&self, name: &str) -> Option<&Member<'a>> {
        let (id, ordinal) = names::split_pod(name)?;
        self.member_at(self.rack(id)?, ordinal).filter(|member| member.name == name)
    }

    /// By its StatefulSet's name.
    pub(crate) fn rack(&self, id: &str) -> Option<&Rack<'a>> {
        self.rack_places.get(id).map(|at| &self.racks[*at])
    }

    pub(crate) fn member_at(&self, rack: &Rack, ordinal: u32) -> Option<&Member<'a>> {
        let place = self.members.binary_search_by_key(&(rack.index, ordinal), |member| (member.rack, member.ordinal));
        Some(&self.members[place.ok()?])
    }

    /// The rack that a member is in.
    pub fn rack_of(&self, member: &Member) -> &Rack<'a> {
        &self.racks[member.rack]
    }

    /// By ordinal.
    pub fn members_of(&self, rack: &Rack) -> impl DoubleEndedIterator<Item = &Member<'a>> + Clone {
        let start = self.members.partition_point(|member| member.rack < rack.index);
        let end = self.members.partition_point(|member| member.rack <= rack.index);
        self.members[start..end].iter()
    }

    /// The members whose servers may run.
    pub fn permitted(&self) -> impl Iterator<Item = &Member<'a>> + Clone {
        self.members.iter().filter(|member| member.state.is_permitted())
    }

    /// The one disruptive step in progress, and its member. For a restart that is the first of its round.
    pub fn disruption(&self) -> Option<(SlotAction, &'a str)> {
        self.record.slot.as_ref().map(|slot| (slot.action, slot.member.as_str()))
    }

    /// Whether this is the id of a member that has left. A command that lands late may bring it back.
    pub fn is_retired(&self, id: u32) -> bool {
        self.record.retired_ids.contains(&id)
    }

    /// The bundle, which the pods mount.
    pub fn secrets(&self) -> Option<&'a SecretData> {
        self.snapshot.objects.bundle(self.names)
    }

    /// A member whose server may run on an older bundle.
    pub fn behind_on_bundle(&self) -> Option<&Member<'a>> {
        self.secrets()?;
        let mut serving = self.permitted().filter(|member| member.is_running() || member.is_ready());
        serving.find(|member| member.bundle_edition() != self.edition.as_deref())
    }

    /// Whether the two would restart together if they are of one rank, and if that is safe.
    pub fn may_share_round(&self, one: &Member, other: &Member) -> bool {
        self.rolls_by_rack() && one.rack == other.rack
    }

    /// Whether the member is to restart because nothing else would stop a job of its server's.
    pub fn restarts_to_stop_job(&self, member: &Member) -> bool {
        let mut jobs = self.record.jobs.values().filter(|job| job.stop.as_ref().is_some_and(|stop| stop.by_restart));
        jobs.any(|job| member.live_pod().is_some_and(|pod| pod.meta.uid == job.pod))
    }

    pub(crate) fn rolls_by_rack(&self) -> bool {
        self.topology.spec.shared.rollout.strategy == Some(Strategy::Rack)
    }

    /// Whether a round has begun with a member that is still in its old pod, or is on its way back.
    pub fn is_restarting(&self) -> bool {
        self.record.begun_restart().is_some_and(|slot| {
            let is_returning = |member: &Member| !(member.is_up() || member.is_faulty() || self.is_stalled());
            let mut round = slot.members().filter_map(|name| self.member(name));
            round.any(|member| member.is_in_old_pod(slot) || is_returning(member))
        })
    }

    pub(crate) fn doomed(&self) -> impl Iterator<Item = &Member<'a>> {
        self.permitted().filter(|member| member.doomed)
    }

    /// Whether the founders were ever seen to form a cluster.
    pub(crate) fn has_formed(&self) -> bool {
        self.permitted().any(|member| member.state != MemberState::Founding)
    }

    /// Whether every member runs the accepted spec and the present stage, and no step is in progress.
    pub fn is_up_to_date(&self) -> bool {
        self.record.slot.is_none()
            && self.permitted().all(|member| member.revision == self.rack_of(member).target.revision)
    }

    /// Whether the cluster has gone without progress for its whole deadline.
    pub fn is_stalled(&self) -> bool {
        self.is_overdue(self.record.progress_at)
    }

    /// Derives something once from these inputs, the specs, the names, the resource's UID and the installation.
    pub(crate) fn derive<T: Any + Send + Sync>(&self, inputs: impl Hash, derive: impl FnOnce() -> T) -> Arc<T> {
        self.snapshot.memo.get((self.basis, inputs), derive)
    }

    /// How the last [attempt](crate::engine::Chore::Attempt) ended, unless it was cut short. It stays until the next ends.
    pub fn last_attempt(&self) -> Option<Finished<E::Command>> {
        self.record.last_attempt.as_ref()?.read()
    }

    /// Whether this run of the operator had begun by then, and that is at most a progress deadline ago.
    pub fn has_watched_since(&self, then: Timestamp) -> bool {
        self.snapshot.remembers_from <= then && !self.is_overdue(then)
    }

    /// The time of this pass.
    pub fn now(&self) -> Timestamp {
        self.snapshot.now
    }

    pub(crate) fn seconds_since(&self, then: Timestamp) -> i64 {
        self.now().duration_since(then).as_secs()
    }

    pub(crate) fn deadline_seconds(&self) -> i64 {
        deadline_seconds(self.topology)
    }

    pub(crate) fn is_overdue(&self, since: Timestamp) -> bool {
        self.seconds_since(since) >= self.deadline_seconds()
    }
}

fn deadline_seconds<E: Database>(topology: &Topology<E>) -> i64 {
    topology.spec.shared.rollout.progress_deadline_seconds.unwrap_or(DEFAULT_PROGRESS_DEADLINE_SECONDS).into()
}
