//! What the nodes said, and what follows from it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rackwright_core::observation::{Liveness, MemberView, Observation};
use rackwright_core::roster::{Roster, Seat};
use rackwright_core::version::Version;
use serde::Deserialize;

use crate::identity;
use crate::keyspaces::Keyspaces;

/// What the nodes said.
#[derive(Clone, Debug, Default, Hash)]
pub struct Facts {
    /// By member, for those that answered.
    pub(crate) nodes: BTreeMap<String, Node>,
    /// Known only while the nodes of each version agree on the schema.
    pub(crate) keyspaces: Option<Keyspaces>,
}

/// One node's own view.
#[derive(Clone, Debug, Default, Hash)]
pub(crate) struct Node {
    pub address: String,
    pub mode: Mode,
    pub host_id: Option<String>,
    pub version: Option<Version>,
    pub serves_clients: bool,
    pub schema: String,
    /// Nodes that agree share one, or a ring's facts would grow with the square of its size.
    pub gossip: Arc<Gossip>,
    pub streaming: bool,
    pub cleaning: bool,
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
    /// It is in the ring and takes part in gossip, so its word on the others counts.
    pub fn is_witness(&self) -> bool {
        matches!(self.mode, Mode::Normal | Mode::Leaving | Mode::DecommissionFailed) && self.serves_clients
    }
}

impl Gossip {
    fn has_in_ring(&self, host_id: &str) -> bool {
        self.hosts.get(host_id).is_some_and(|address| !self.joining.contains(address))
    }
}

impl Facts {
    /// The nodes that can speak of a member: the others, or itself if it is alone.
    pub(crate) fn witnesses<'a>(
        &'a self,
        roster: &Roster,
        name: &'a str,
    ) -> impl Iterator<Item = &'a Node> + Clone + use<'a> {
        speaking_of(self.nodes.iter().filter(|(_, node)| node.is_witness()), roster, name)
    }

    /// Two witnesses for each view of the ring, so that one is left when the other is the member in question.
    fn representatives(&self) -> Vec<(&String, &Node)> {
        let mut holders: BTreeMap<*const Gossip, usize> = BTreeMap::new();
        let is_needed = |(_, node): &(&String, &Node)| {
            *holders.entry(Arc::as_ptr(&node.gossip)).and_modify(|count| *count += 1).or_insert(1) <= 2
        };
        self.nodes.iter().filter(|(_, node)| node.is_witness()).filter(is_needed).collect()
    }

    /// What its server says, else what it last had.
    pub(crate) fn host_id<'a>(&'a self, roster: &'a Roster, seat: &Seat) -> Option<&'a str> {
        self.nodes.get(&seat.name).and_then(|node| node.host_id.as_deref()).or(identity::noted_host_id(roster, seat))
    }

    pub(crate) fn interpret(&self, roster: &Roster) -> Observation {
        let witnesses = self.representatives();
        let ours =
            roster.seats.iter().flat_map(|seat| [self.host_id(roster, seat), identity::noted_host_id(roster, seat)]);
        let ours: BTreeSet<&str> = ours.flatten().collect();
        let listed: BTreeSet<&String> = witnesses.iter().flat_map(|(_, node)| node.gossip.hosts.keys()).collect();
        let all_answer = roster.seats.iter().all(|seat| self.nodes.contains_key(&seat.name));
        Observation {
            serving: if witnesses.is_empty() { all_answer.then_some(false) } else { Some(true) },
            members: roster.seats.iter().map(|seat| (seat.name.clone(), self.view(roster, seat, &witnesses))).collect(),
            strangers: listed
                .into_iter()
                .filter(|host| !ours.contains(host.as_str()))
                .map(|host| format!("host {host}"))
                .collect(),
            moving_data: self.nodes.values().any(|node| node.streaming || node.cleaning),
            recovering: false,
        }
    }

    fn view(&self, roster: &Roster, seat: &Seat, witnesses: &[(&String, &Node)]) -> MemberView {
        let own = self.nodes.get(&seat.name);
        let mut view = MemberView { version: own.and_then(|node| node.version), ..MemberView::default() };
        let witnesses = speaking_of(witnesses.iter().copied(), roster, &seat.name).map(|node| &*node.gossip);
        let host = self.host_id(roster, seat);
        // What all the witnesses say, if there are any and they agree.
        let agreed = |says: &dyn Fn(&Gossip, &str) -> bool| {
            let mut answers = witnesses.clone().filter_map(|node| Some(says(node, host?)));
            answers.next().filter(|first| answers.all(|answer| answer == *first))
        };
        view.listed = agreed(&|node, host| node.has_in_ring(host));
        let alive = agreed(&|node, host| node.hosts.get(host).is_some_and(|address| node.live.contains(address)));
        let at_its_address = agreed(&|node, host| node.hosts.get(host) == own.map(|own| &own.address));
        view.liveness = match own.map(|node| (node.mode, node.is_witness())) {
            Some((Mode::Drained | Mode::Decommissioned, _)) => Liveness::Down,
            Some((_, true)) if alive == Some(true) && at_its_address == Some(true) => Liveness::Up,
            Some((Mode::Joining, _)) if alive == Some(true) => Liveness::CatchingUp,
            // A witness that sees nobody may be the one that is cut off.
            Some((_, true)) if witnesses.clone().all(|node| node.live.len() <= 1) => Liveness::Unknown,
            _ if alive == Some(false) => Liveness::Down,
            _ => Liveness::Unknown,
        };
        view
    }
}

fn speaking_of<'a, Nodes: Iterator<Item = (&'a String, &'a Node)> + Clone>(
    witnesses: Nodes,
    roster: &Roster,
    name: &'a str,
) -> impl Iterator<Item = &'a Node> + Clone + use<'a, Nodes> {
    let alone = !roster.seats.iter().any(|seat| seat.name != name && seat.state.is_joined());
    witnesses.filter(move |(other, _)| alone || *other != name).map(|(_, node)| node)
}
