//! Version changes. A node that has started on a version never starts on an older one.

use std::collections::BTreeSet;

use rackwright_core::api::{Refusal, Version};
use rackwright_core::engine::{Chore, Healing};
use rackwright_core::stored::Note;
use rackwright_core::view::{Checks, Cluster, Member, Topology, Wait};

use crate::checks::{INDICES_COMPATIBLE, NO_DOWNGRADE};
use crate::{Command, Product, Search, shards};

/// The newest version that a server has answered on.
const NEWEST: Note<Version> = Note::new("newestVersion");
/// The version of a change that has begun, until every member is well again. A server may have started on it unseen.
const TRIED: Note<Version> = Note::new("triedVersion");

pub fn check_spec<P: Product>(topology: &Topology<Search<P>>) -> Vec<Refusal> {
    P::version_flaw(&[], topology.spec.shared.version)
        .map(|flaw| Refusal::new("spec.version", flaw))
        .into_iter()
        .collect()
}

pub fn check_change<P: Product>(cluster: &Cluster<Search<P>>, wanted: &Topology<Search<P>>) -> Option<Refusal> {
    let version = wanted.spec.shared.version;
    // A server that is starting may have marked its data already. One that keeps failing stops before that.
    let starting = cluster.permitted().filter(|member| member.is_running() && !member.is_faulty());
    let started: BTreeSet<Version> = starting.map(|member| member.revision.version).chain(newest(cluster)).collect();
    let flaw = match started.last() {
        Some(newest) if *newest > version => Some(no_way_back(*newest)),
        _ if version == cluster.topology.spec.shared.version => None,
        _ if cluster.has_outsiders() && !started.is_empty() => {
            Some("cannot change while there are outsiders, to which no shard could then move".to_owned())
        }
        _ => P::version_flaw(&Vec::from_iter(started), version).or_else(|| too_old(cluster, version)),
    };
    flaw.map(|flaw| Refusal::new("spec.version", flaw))
}

fn no_way_back(newest: Version) -> String {
    format!("a server has started on {newest}, from which there is no way back but a new cluster and a snapshot")
}

fn newest<P: Product>(cluster: &Cluster<Search<P>>) -> Option<Version> {
    cluster.members.iter().filter_map(|member| member.view.version).chain(NEWEST.get(&cluster.roster.notes)).max()
}

pub fn note_newest<P: Product>(cluster: &Cluster<Search<P>>) -> Option<Chore<Command>> {
    Some(Chore::Note(NEWEST.set(&newest(cluster)?)))
}

/// An index from two major versions back stops a node from starting.
fn too_old<P: Product>(cluster: &Cluster<Search<P>>, target: Version) -> Option<String> {
    let all = cluster.facts.state.as_ref()?.all_shards();
    let old =
        shards::indices(all.filter(|shard| shard.made_by.is_some_and(|major| major < target.major.saturating_sub(1))))?;
    Some(format!("{target} cannot open {old}, made by too old a version; reindex or delete that first"))
}

/// Either can come about after the version was accepted.
pub fn may_restart<P: Product>(cluster: &Cluster<Search<P>>, members: &[&Member]) -> Checks {
    let target = cluster.topology.spec.shared.version;
    let crosses_major = members.iter().any(|member| member.revision.version.major < target.major);
    let old = crosses_major.then(|| too_old(cluster, target)).flatten();
    let downgrade = members.iter().find_map(|member| {
        let newer = member.view.version.filter(|version| *version > target)?;
        Some(Wait::on(NO_DOWNGRADE, member.name, no_way_back(newer)))
    });
    Checks::new()
        .unless(INDICES_COMPATIBLE, old.map(|why| Wait::new(INDICES_COMPATIBLE, why)))
        .unless(NO_DOWNGRADE, downgrade)
}

pub fn note_tried<P: Product>(cluster: &Cluster<Search<P>>) -> Option<Chore<Command>> {
    if cluster.mixed_versions {
        let offered = cluster.racks.iter().map(|rack| rack.version());
        let made = cluster.permitted().map(|member| member.revision.version);
        let newest = offered.chain(made).chain(TRIED.get(&cluster.roster.notes)).max()?;
        return Some(Chore::Note(TRIED.set(&newest)));
    }
    cluster.permitted().all(Member::is_healthy).then(|| Chore::Note(TRIED.unset()))
}

/// An upgrade that was reverted a moment too late shuts members out, or keeps one from starting. This names the cause.
pub fn await_newer_spec<P: Product>(cluster: &Cluster<Search<P>>) -> Option<Chore<Command>> {
    let target = cluster.topology.spec.shared.version;
    let tried = TRIED.get(&cluster.roster.notes).filter(|tried| *tried > target);
    let wait = cluster.permitted().find_map(|member| {
        let (name, made_for) = (member.name, member.revision.version);
        let message = match member.view.version.filter(|version| *version > target && made_for > target) {
            Some(newer) => no_way_back(newer),
            None => {
                let tried = tried.filter(|tried| member.is_crashing() && made_for < *tried)?;
                format!("{name} does not stay up; if its log says that it has run {tried}, set that version again")
            }
        };
        Some(Wait::on(NO_DOWNGRADE, name, message))
    });
    wait.map(Chore::Wait)
}

impl<P: Product> Healing<Self> for Search<P> {
    fn replies(&self, cluster: &Cluster<Self>, member: &Member) -> bool {
        cluster.facts.voices.contains_key(member.name)
    }

    /// A cluster takes no node that is older than all of its own.
    fn is_stranded(&self, cluster: &Cluster<Self>, member: &Member) -> bool {
        let is_newer = |version: Option<Version>| version.is_some_and(|version| version > member.revision.version);
        cluster.facts.state.as_ref().is_some_and(|state| state.nodes.values().all(|node| is_newer(node.version)))
    }
}
