//! A rack, with the template that it has and the one that it should get.

use std::collections::BTreeSet;

use super::revisions;
use super::snapshot::Snapshot;
use super::topologies::Topologies;
use super::topology::RackPlan;
use crate::api::database::Database;
use crate::api::names;
use crate::api::quantity::Quantity;
use crate::api::version::Version;
use crate::stored::life::MemberState;
use crate::stored::member::ClaimUse;
use crate::stored::outside::MoveStage;
use crate::stored::peer_tls::PeerTls;
use crate::stored::record::{RackRecord, Record, Template};
use crate::stored::revision::{Release, Revision};
use crate::support::ascending::Ascending;
use crate::support::memo::Memo;
use crate::view::topology::Topology;

/// One group's share of one failure domain, as it stands.
pub struct Rack<'a> {
    /// The StatefulSet's name.
    pub id: &'a str,
    /// Its group's name.
    pub group: &'a str,
    /// Its own name in the spec.
    pub name: &'a str,
    /// How many members the accepted spec gives it.
    pub wanted: u32,
    /// Its StatefulSet is to go: the spec dropped it, or gave it other volumes before it had any.
    pub dropped: bool,
    pub(crate) entry: &'a RackRecord,
    pub(crate) index: usize,
    /// Its group's place in the accepted spec.
    pub(crate) group_index: usize,
    /// What its StatefulSet is rendered from.
    pub(crate) template: Variant<'a>,
    /// Where a rollout takes it.
    pub(crate) target: Variant<'a>,
    /// What a joiner should run: the accepted settings, on the version that the cluster runs.
    pub(crate) for_joiners: Variant<'a>,
}

impl<'a> Rack<'a> {
    /// What its pods are made from now.
    pub fn plan(&self) -> &'a RackPlan {
        self.template.plan
    }

    /// Whether the spec no longer has its group.
    pub(crate) fn has_lost_its_group(&self) -> bool {
        self.group_index == usize::MAX
    }

    /// The version that its pods are made with now.
    pub fn version(&self) -> Version {
        self.template.source.release.version
    }
}

#[derive(Clone)]
pub(crate) struct Variant<'a> {
    pub source: Template,
    pub plan: &'a RackPlan,
    pub revision: Revision,
}

/// Which versions the permitted members run, or would come back on.
pub(super) struct Releases {
    pub mixed: bool,
    /// What a formed cluster runs, unless it is mixed.
    pub running: Option<Release>,
    peer_tls: BTreeSet<PeerTls>,
    /// A restart has begun, and goes to plan.
    restarting: bool,
}

impl Releases {
    pub fn of(record: &Record, snapshot: &Snapshot) -> Self {
        let (mut versions, mut peer_tls, mut running) = (BTreeSet::new(), BTreeSet::new(), None);
        let mut pods = Ascending::over(&snapshot.objects.pods);
        for (name, member) in record.members.iter().filter(|(_, member)| member.state().is_permitted()) {
            let Some(rack) = names::split_pod(name).and_then(|(id, _)| record.racks.get(id)) else { continue };
            let pod = pods.get(name).and_then(|pod| pod.revision.as_ref());
            versions.extend([rack.template.release.version].into_iter().chain(pod.map(|revision| revision.version)));
            peer_tls.extend([rack.template.release.peer_tls].into_iter().chain(pod.map(|revision| revision.peer_tls)));
            if member.state() != MemberState::Joining {
                running.get_or_insert(&rack.template.release);
            }
        }
        let mixed = versions.len() > 1;
        let restarting = record.begun_restart().is_some_and(|slot| {
            slot.members().filter_map(|name| snapshot.objects.pods.get(name)).all(|pod| pod.fault.is_none())
        });
        Self { mixed, running: running.filter(|_| !mixed).cloned(), peer_tls, restarting }
    }

    /// Peer TLS changes by one level in each rollout, and the next rollout begins when the last member is back.
    fn towards(&self, goal: Release) -> Release {
        let peer_tls = match self.restarting {
            true => goal.peer_tls.nearest(self.peer_tls.iter().copied()),
            false => goal.peer_tls.within_reach_of(&self.peer_tls),
        };
        Release { peer_tls, ..goal }
    }
}

pub(super) fn all<'a, E: Database>(
    memo: &Memo,
    record: &'a Record,
    topologies: &'a Topologies<E>,
    releases: &Releases,
) -> Vec<Rack<'a>> {
    let accepted_key = record.accepted().0;
    let accepted = &topologies.by_key[&accepted_key];
    let wanted_release = releases.towards(accepted.release(&record.notes));
    let joiners_release = releases
        .running
        .as_ref()
        .filter(|running| running.version != wanted_release.version)
        .unwrap_or(&wanted_release);
    let mut racks = Vec::new();
    for (id, entry) in &record.racks {
        let variant = |spec: u32, release: &Release| {
            let plan = topologies.by_key[&spec].rack(id).expect("checked when the topologies were resolved");
            let source = Template { spec, release: release.clone() };
            let revision = memo.get((topologies.basis, id, &source), || revisions::of(&plan.settings, release));
            Variant { source, plan, revision: Revision::clone(&revision) }
        };
        let template = variant(entry.template.spec, &entry.template.release);
        // Volumes that hold data grow in place, or are replaced. Others are simply made again, which works in any class.
        let keeps_volumes = |plan: &RackPlan| volumes(plan).eq(volumes(template.plan)) || holds_data(record, id);
        let declared = accepted.rack(id).filter(|plan| same_place(plan, template.plan) && keeps_volumes(plan));
        let (target, for_joiners) = match declared {
            Some(_) => (variant(accepted_key, &wanted_release), variant(accepted_key, joiners_release)),
            // No member leaves on mixed versions, so a dropped rack follows a version change that has begun.
            None if releases.mixed => (variant(entry.template.spec, &wanted_release), template.clone()),
            None => (template.clone(), template.clone()),
        };
        racks.push(Rack {
            id,
            group: &entry.group,
            name: &entry.name,
            entry,
            wanted: declared.map_or(0, |plan| wanted(record, accepted, plan)),
            dropped: declared.is_none(),
            index: 0,
            group_index: accepted.groups.iter().position(|group| group.name == entry.group).unwrap_or(usize::MAX),
            template,
            target,
            for_joiners,
        });
    }
    racks.sort_by_cached_key(|rack| (rack.group_index, accepted.places.get(rack.id).copied().unwrap_or(usize::MAX)));
    racks.iter_mut().enumerate().for_each(|(index, rack)| rack.index = index);
    racks
}

/// A move that is called off wants no member, and then one pod for its farewell.
pub(super) fn wanted<E: Database>(record: &Record, accepted: &Topology<E>, plan: &RackPlan) -> u32 {
    let first = || accepted.racks.iter().find(|rack| rack.replicas > 0);
    match record.outside.as_ref().map(|outside| outside.stage) {
        Some(MoveStage::Leaving | MoveStage::Left) => 0,
        Some(MoveStage::Farewell) => first().is_some_and(|first| first.id == plan.id).into(),
        _ => plan.replicas,
    }
}

fn volumes(plan: &RackPlan) -> impl Iterator<Item = (&Quantity, Option<&String>)> {
    plan.volumes().map(|volume| (volume.size, volume.class))
}

fn same_place(left: &RackPlan, right: &RackPlan) -> bool {
    (left.log.is_some(), &left.settings.zone, &left.group, left.voters)
        == (right.log.is_some(), &right.settings.zone, &right.group, right.voters)
}

fn holds_data(record: &Record, rack: &str) -> bool {
    record.members.iter().any(|(name, member)| {
        member.claim == ClaimUse::Used && names::split_pod(name).is_some_and(|(id, _)| id == rack)
    })
}
