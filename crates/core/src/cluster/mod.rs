//! One cluster as the rules see it: the record, Kubernetes and the database, joined member by member.

mod ascending;
mod member;
mod rack;

use std::any::Any;
use std::collections::BTreeMap;
use std::hash::Hash;
use std::ptr;
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;

pub use member::Member;
pub use rack::Rack;
pub(crate) use rack::Variant;

#[doc(inline)]
pub use crate::record::SlotAction;

use self::ascending::Ascending;
use crate::Engine;
use crate::api::{Controls, Strategy};
use crate::memo::Memo;
use crate::names::{self, Names};
use crate::observation::{Answers, Liveness, Observation};
use crate::plan::agenda;
use crate::record::Record;
use crate::roster::{MemberState, Roster};
use crate::secrets::SecretData;
use crate::snapshot::Snapshot;
use crate::topology::Topology;

#[doc(hidden)]
pub const DEFAULT_PROGRESS_DEADLINE_SECONDS: u32 = 600;

/// The record's specs, resolved.
pub(crate) struct Topologies<E: Engine> {
    by_key: BTreeMap<u32, Arc<Topology<E>>>,
    /// Stands for the specs and the names in a [`Memo`].
    basis: u64,
}

impl<E: Engine> Topologies<E> {
    pub fn of(memo: &Memo, record: &Record, names: &Names) -> Result<Self, String> {
        let basis = memo.key((names, &record.specs));
        let resolved = record.specs.iter().map(|(key, spec)| Ok((*key, Topology::resolved(memo, names, spec)?)));
        let by_key: BTreeMap<u32, Arc<Topology<E>>> = resolved
            .collect::<Result<_, crate::verdict::Refusal>>()
            .map_err(|refusal| format!("a spec in it is unreadable ({refusal})"))?;
        match record.racks.iter().find(|(id, rack)| by_key[&rack.template.spec].rack(id).is_none()) {
            Some((id, _)) => Err(format!("the spec of rack {id} does not declare it")),
            None => Ok(Self { by_key, basis }),
        }
    }
}

/// What an engine's rules decide on.
pub struct Cluster<'a, E: Engine> {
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
    pub roster: Roster,
    /// The facts, as the engine interprets them.
    pub observation: Observation,
    /// What the database said in this pass.
    pub facts: &'a E::Facts,
    /// A version change has begun and not ended.
    pub mixed_versions: bool,
    pub(crate) snapshot: &'a Snapshot,
    /// The record is the one in the snapshot.
    pub(crate) is_stored: bool,
    /// The places in `members` of those that are to restart, in order. Many rules and reports ask.
    pub(crate) restart_order: OnceLock<Vec<usize>>,
    pub(crate) controls: Controls,
    /// The bundle's [edition](SecretData::edition).
    pub(crate) edition: Option<String>,
    /// Stands for the specs, the names, the resource's UID and the installation.
    basis: u64,
}

impl<'a, E: Engine> Cluster<'a, E> {
    pub(crate) fn new(
        names: &'a Names,
        snapshot: &'a Snapshot,
        answers: &'a Answers<E>,
        record: &'a Record,
        topologies: &'a Topologies<E>,
    ) -> Self {
        let roster = Roster::of(record, names, &snapshot.installation.cluster_domain);
        let observation = E::interpret(&answers.facts, &roster);
        let releases = rack::Releases::of(record, snapshot);
        let racks = rack::all(&snapshot.memo, record, topologies, &releases);
        let mut members = Vec::with_capacity(record.members.len());
        let (mut pods, mut claims) =
            (Ascending::over(&snapshot.objects.pods), Ascending::over(&snapshot.objects.claims));
        let (mut views, mut launchers) = (Ascending::over(&observation.members), Ascending::over(&answers.launchers));
        for (name, entry) in &record.members {
            let (id, ordinal) = names::split_pod(name).expect("a record's members are checked when it is read");
            let index = racks.iter().position(|rack| rack.id == id).expect("and so are their racks");
            let (rack, pod) = (&racks[index], pods.get(name));
            members.push(Member {
                name,
                rack: index,
                ordinal,
                voter: rack.entry.voters,
                wanted: ordinal < rack.wanted,
                state: entry.state,
                id: entry.id,
                view: views.get(name).cloned().unwrap_or_default(),
                // A missing pod comes back from its rack's template.
                revision: pod.and_then(|pod| pod.revision.clone()).unwrap_or_else(|| rack.template.revision.clone()),
                doomed: pod.is_some_and(|pod| !pod.meta.terminating && record.doomed_pods.contains(&pod.meta.uid)),
                entry,
                pod,
                claim: claims.get(&names::claim(name)),
                launcher: launchers.get(name),
            });
        }
        for member in members.iter_mut().filter(|member| member.is_unseen() && member.is_down()) {
            member.view.liveness = Liveness::Unknown;
        }
        members.sort_by_cached_key(|member| (member.rack, member.ordinal));
        Self {
            names,
            record,
            topology: &topologies.by_key[&record.accepted().0],
            racks,
            members,
            roster,
            observation,
            facts: &answers.facts,
            mixed_versions: releases.mixed,
            snapshot,
            is_stored: snapshot.objects.record(names).is_some_and(|stored| ptr::eq(stored, record) || stored == record),
            restart_order: OnceLock::new(),
            controls: Controls::of(&snapshot.resource),
            edition: snapshot.objects.bundle(names).and_then(SecretData::edition),
            basis: snapshot.memo.key((topologies.basis, &snapshot.resource.uid, &snapshot.installation)),
        }
    }

    /// By its pod's name.
    pub fn member(&self, name: &str) -> Option<&Member<'a>> {
        let (id, ordinal) = names::split_pod(name)?;
        self.member_at(self.racks.iter().find(|rack| rack.id == id)?, ordinal).filter(|member| member.name == name)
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

    /// Whether the member has yet to take its turn in a rollout.
    pub fn awaits_restart(&self, member: &Member) -> bool {
        agenda::needs_restart(self, member)
    }

    /// Whether the two would restart together, if that is safe.
    pub fn may_share_round(&self, one: &Member, other: &Member) -> bool {
        self.rolls_by_rack() && one.rack == other.rack && E::restart_rank(self, one) == E::restart_rank(self, other)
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

    /// Whether a member that the spec wants has yet to join.
    pub fn is_growing(&self) -> bool {
        let joining =
            |member: &Member| member.wanted && matches!(member.state, MemberState::Planned | MemberState::Joining);
        self.members.iter().any(joining) || agenda::unplanned(self).next().is_some()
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

    pub(crate) fn now(&self) -> Timestamp {
        self.snapshot.now
    }

    pub(crate) fn seconds_since(&self, then: Timestamp) -> i64 {
        self.now().duration_since(then).as_secs()
    }

    pub(crate) fn deadline_seconds(&self) -> i64 {
        self.topology.spec.shared.rollout.progress_deadline_seconds.unwrap_or(DEFAULT_PROGRESS_DEADLINE_SECONDS).into()
    }

    pub(crate) fn is_overdue(&self, since: Timestamp) -> bool {
        self.seconds_since(since) >= self.deadline_seconds()
    }
}
