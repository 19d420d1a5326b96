//! What the nodes said, and what follows from it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use rackwright_core::api::Version;
use rackwright_core::stored::{Roster, Seat};
use rackwright_core::view::{Liveness, MemberView, Observation};
use serde::Deserialize;

use crate::definitions::Definitions;
use crate::identity;
use crate::keyspaces::Keyspaces;
use crate::outside::ask::Survey;
use crate::outside::hosts;

/// What stands before the host ID of a node that is no member.
pub const STRANGER: &str = "host ";

/// What the nodes said.
#[derive(Clone, Debug, Default, Hash)]
pub struct Facts {
    /// By member, for those that answered.
    pub(crate) nodes: BTreeMap<String, Node>,
    /// Known only while the nodes of each version agree on the schema.
    pub(crate) keyspaces: Option<Keyspaces>,
    pub(crate) definitions: Definitions,
    /// By receipt, for those that were asked after.
    pub(crate) repairs: BTreeMap<String, Repair>,
    /// By host ID, for the hosts that are no members. This and the rest are known only while there may be outsiders.
    pub(crate) datacenters: BTreeMap<String, String>,
    /// Every host runs 5.0.
    pub(crate) all_run_five: bool,
    /// Made only while no member is a witness.
    pub(crate) survey: Option<Result<Survey, String>>,
    /// Asked for only while one side is being taken out of the keyspaces.
    pub(crate) requests: Option<Result<u64, String>>,
}

/// One node's own view.
#[derive(Clone, Debug, Default, Hash)]
pub(crate) struct Node {
    pub address: String,
    pub mode: Mode,
    pub host_id: Option<String>,
    pub version: Option<Version>,
    pub serves_clients: bool,
    /// Its start has yet to end, as during a first try at a bootstrap.
    pub is_starting_up: bool,
    pub schema: String,
    /// Nodes that agree share one, or a ring's facts would grow with the square of its size.
    pub gossip: Arc<Gossip>,
    pub streams: Vec<Stream>,
    /// Each with a mark of its progress.
    pub compactions: Vec<(Compaction, u32)>,
    /// How many it has done since it started. Most are over before anyone has seen them.
    pub validations: u32,
    /// Whether it coordinates the removal of a dead node.
    pub is_removing: bool,
}

#[derive(Clone, Debug, Hash)]
pub(crate) struct Stream {
    pub is_rebuild: bool,
    pub is_repair: bool,
    pub mark: u32,
}

/// What the compaction manager is busy with, by its own words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub(crate) enum Compaction {
    Cleanup,
    #[serde(rename = "Upgrade sstables")]
    Upgrade,
    Validation,
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub(crate) enum Repair {
    Running,
    Ended(Result<(), String>),
    /// A node forgets them when it restarts, and after `parent_repair_status_expiry_seconds`.
    Forgotten,
}

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Gossip {
    /// The address of each host ID, a joiner's too.
    pub hosts: BTreeMap<String, String>,
    pub live: BTreeSet<String>,
    pub joining: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum Mode {
    #[default]
    Starting,
    Joining,
    JoiningFailed,
    Normal,
    Leaving,
    DecommissionFailed,
    Decommissioned,
    Draining,
    Drained,
    #[serde(other)]
    Other,
}

impl Node {
    pub fn is_streaming(&self) -> bool {
        !self.streams.is_empty()
    }

    pub fn runs(&self, kind: Compaction) -> bool {
        self.compactions.iter().any(|(running, _)| *running == kind)
    }

    pub fn is_repairing(&self) -> bool {
        self.runs(Compaction::Validation) || self.streams.iter().any(|stream| stream.is_repair)
    }

    /// It is in the ring and takes part in gossip, so its word on the others counts.
    pub fn is_witness(&self) -> bool {
        matches!(self.mode, Mode::Normal | Mode::Leaving | Mode::DecommissionFailed) && self.serves_clients
    }
}

/// What one view of the ring has of a host.
struct Word<'a> {
    in_ring: bool,
    alive: bool,
    address: Option<&'a String>,
}

impl Gossip {
    fn word_on(&self, host_id: &str) -> Word<'_> {
        let address = self.hosts.get(host_id);
        Word {
            in_ring: address.is_some_and(|address| !self.joining.contains(address)),
            alive: address.is_some_and(|address| self.live.contains(address)),
            address,
        }
    }
}

impl Facts {
    /// The nodes that can speak of a member: the others, or itself if no other can.
    pub(crate) fn witnesses<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Node> + Clone + use<'a> {
        speaking_of(self.all_witnesses(), name)
    }

    fn all_witnesses(&self) -> impl Iterator<Item = (&str, &Node)> + Clone {
        let outsider = self.survey.iter().flatten().map(|survey| ("", &survey.node));
        self.nodes
            .iter()
            .map(|(name, node)| (name.as_str(), node))
            .filter(|(_, node)| node.is_witness())
            .chain(outsider)
    }

    /// Two witnesses for each view of the ring, so that one is left when the other is the member in question.
    fn representatives(&self) -> Vec<(&str, &Node)> {
        let mut holders: BTreeMap<*const Gossip, usize> = BTreeMap::new();
        let is_needed = |(_, node): &(&str, &Node)| {
            *holders.entry(Arc::as_ptr(&node.gossip)).and_modify(|count| *count += 1).or_insert(1) <= 2
        };
        self.all_witnesses().filter(is_needed).collect()
    }

    /// What its server says, else what it last had.
    pub(crate) fn host_id<'a>(&'a self, roster: &'a Roster, seat: &Seat) -> Option<&'a str> {
        self.nodes.get(&seat.name).and_then(|node| node.host_id.as_deref()).or(identity::noted_host_id(roster, seat))
    }

    pub(crate) fn interpret(&self, roster: &Roster) -> Observation {
        let (witnesses, noted) = (self.representatives(), identity::noted_host_ids(roster));
        let (mut ours, mut members) = (HashSet::with_capacity(roster.seats.len()), Vec::new());
        for seat in &roster.seats {
            let (own, noted) = (self.nodes.get(&seat.name), noted.get(&seat.id).copied());
            let host = own.and_then(|node| node.host_id.as_deref()).or(noted);
            ours.extend(host.into_iter().chain(noted.filter(|_| noted != host)));
            let gossips = views_of_the_ring(speaking_of(witnesses.iter().copied(), &seat.name));
            members.push(view(own, host, &gossips));
        }
        let gossips = views_of_the_ring(witnesses.iter().map(|(_, node)| *node));
        let mut outsiders = hosts::outsiders(self, roster, &gossips);
        outsiders.iter_mut().for_each(|all| all.retain(|(outsider, _)| !ours.contains(outsider.id.as_str())));
        let mut strangers: BTreeSet<&String> =
            gossips.iter().flat_map(|it| it.hosts.keys()).filter(|host| !ours.contains(host.as_str())).collect();
        for (outsider, _) in outsiders.iter().flatten() {
            strangers.remove(&outsider.id);
        }
        let all_answer = || roster.seats.iter().all(|seat| self.nodes.contains_key(&seat.name));
        Observation {
            serving: if witnesses.is_empty() { all_answer().then_some(false) } else { Some(true) },
            members,
            strangers: strangers.into_iter().map(|host| format!("{STRANGER}{host}")).collect(),
            moving_data: self.nodes.values().any(|node| node.is_streaming() || node.runs(Compaction::Cleanup)),
            recovering: false,
            lacks_data: false,
            outsiders,
        }
    }
}

/// Leaves out most repeats.
fn views_of_the_ring<'a>(witnesses: impl Iterator<Item = &'a Node>) -> Vec<&'a Gossip> {
    let mut gossips: Vec<&Gossip> = witnesses.map(|node| &*node.gossip).collect();
    gossips.dedup_by(|one, other| std::ptr::eq(*one, *other));
    gossips
}

/// A member, by its own node and host ID, and by what its witnesses have.
fn view(own: Option<&Node>, host: Option<&str>, gossips: &[&Gossip]) -> MemberView {
    let words: Vec<Word> = gossips.iter().filter_map(|gossip| Some(gossip.word_on(host?))).collect();
    // What all the witnesses say, if there are any and they agree.
    let agreed = |says: &dyn Fn(&Word) -> bool| {
        let mut answers = words.iter().map(says);
        answers.next().filter(|first| answers.all(|answer| answer == *first))
    };
    let alive = agreed(&|word| word.alive);
    let at_its_address = agreed(&|word| word.address == own.map(|own| &own.address));
    let liveness = match own.map(|node| (node.mode, node.is_witness())) {
        Some((Mode::Drained | Mode::Decommissioned, _)) => Liveness::Down,
        Some((_, true)) if alive == Some(true) && at_its_address == Some(true) => Liveness::Up,
        Some((Mode::Joining, _)) if alive == Some(true) => Liveness::CatchingUp,
        // A witness that sees nobody may be the one that is cut off.
        Some((_, true)) if gossips.iter().all(|gossip| gossip.live.len() <= 1) => Liveness::Unknown,
        _ if alive == Some(false) => Liveness::Down,
        _ => Liveness::Unknown,
    };
    let (listed, version) = (agreed(&|word| word.in_ring), own.and_then(|node| node.version));
    MemberView { listed, liveness, version, ..MemberView::default() }
}

fn speaking_of<'a, Nodes: Iterator<Item = (&'a str, &'a Node)> + Clone>(
    witnesses: Nodes,
    name: &'a str,
) -> impl Iterator<Item = &'a Node> + Clone + use<'a, Nodes> {
    let alone = witnesses.clone().all(|(other, _)| other == name);
    witnesses.filter(move |(other, _)| alone || *other != name).map(|(_, node)| node)
}
