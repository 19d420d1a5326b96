//! What the nodes said, and what follows from it.

use std::collections::{BTreeMap, BTreeSet};

use rackwright_core::api::{Endpoint, Version};
use rackwright_core::engine::quorum::majority;
use rackwright_core::stored::{Roster, Seat};
use rackwright_core::view::{Liveness, MemberView, Observation};
use serde::Deserialize;
use serde_json::Value;

use crate::outside::{self, Scouting};
use crate::shards::{Place, Shard};

pub const ENABLE: &str = "cluster.routing.allocation.enable";
pub const EXCLUDE: &str = "cluster.routing.allocation.exclude._name";
/// These say what of the two settings above is the operator's. One write changes a setting and its mark.
pub const HELD_MARK: &str = "cluster.metadata.rackwright.held";
pub const EXCLUDED_MARK: &str = "cluster.metadata.rackwright.excluded";

/// The placeholder in a voting exclusion.
pub const ABSENT: &str = "_absent_";

/// What the nodes said.
#[derive(Clone, Debug, Default, Hash)]
pub struct Facts {
    /// By member, for those that answered.
    pub(crate) voices: BTreeMap<String, Voice>,
    pub(crate) state: Option<State>,
    /// Found out only before the first member joins.
    pub(crate) scouting: Option<Scouting>,
    /// Why the outsiders did not tell the state, if they were asked.
    pub(crate) outside_trouble: Option<String>,
}

/// What a node says of itself.
#[derive(Clone, Debug, Hash)]
pub(crate) struct Voice {
    pub version: Option<Version>,
    /// The one that it follows.
    pub manager: Option<String>,
}

/// What the elected manager says.
#[derive(Clone, Debug, Default, Hash)]
pub(crate) struct State {
    pub manager: String,
    pub uuid: String,
    /// By name. A node that is down is not among them.
    pub nodes: BTreeMap<String, Node>,
    /// The node ids in the committed voting configuration.
    pub voters: BTreeSet<String>,
    pub voting_exclusions: BTreeSet<Exclusion>,
    pub settings: Settings,
    /// Copies are being filled, or their allocation is delayed or still being decided.
    pub busy: bool,
    /// Unknown while the cluster is green and at rest.
    pub shards: Option<Vec<Shard>>,
    /// For each excluded node, about one copy that it still has.
    pub explanations: BTreeMap<String, Explanation>,
}

#[derive(Clone, Debug, Hash)]
pub(crate) struct Node {
    pub id: String,
    /// Known if it has just answered the manager.
    pub version: Option<Version>,
    pub mmap_disabled: bool,
    /// Its transport's.
    pub address: Option<Endpoint>,
    /// These two are known when the version is.
    pub is_eligible: bool,
    pub holds_data: bool,
}

/// For a node that was not in the cluster, the half that was not given is a placeholder. The id is filled in when a
/// node of that name joins.
#[derive(Clone, Debug, Hash, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub(crate) struct Exclusion {
    pub node_id: String,
    pub node_name: String,
}

#[derive(Clone, Debug, Default, Hash, Deserialize)]
pub(crate) struct Settings {
    pub persistent: BTreeMap<String, Value>,
    pub transient: BTreeMap<String, Value>,
}

#[derive(Clone, Debug, Hash)]
pub(crate) struct Explanation {
    pub index: String,
    /// For each other data node, what forbids a move there: each decider's name and words.
    pub vetoes: Vec<Vec<(String, String)>>,
}

/// A setting that is a list may have been written as text with commas.
pub fn list(value: &Value) -> impl Iterator<Item = &str> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items
        .iter()
        .filter_map(Value::as_str)
        .flat_map(|text| text.split(','))
        .map(str::trim)
        .filter(|name| !name.is_empty())
}

impl Settings {
    /// A persistent list.
    pub fn names(&self, key: &str) -> BTreeSet<&str> {
        self.persistent.get(key).into_iter().flat_map(list).collect()
    }

    pub fn is_held(&self) -> bool {
        self.persistent.contains_key(HELD_MARK)
    }

    /// The names that the user has excluded.
    pub fn users_exclusions(&self) -> BTreeSet<&str> {
        &self.names(EXCLUDE) - &self.names(EXCLUDED_MARK)
    }
}

impl State {
    pub fn all_shards(&self) -> impl Iterator<Item = &Shard> {
        self.shards.iter().flatten()
    }

    fn lacks_copies(&self) -> bool {
        self.all_shards().flat_map(|shard| &shard.copies).any(|copy| copy.lost)
    }

    /// A lost copy that has nowhere to go is not being restored.
    pub fn is_restoring(&self) -> bool {
        self.busy && self.lacks_copies()
    }

    pub fn has_node(&self, id: &str) -> bool {
        self.nodes.values().any(|node| node.id == id)
    }

    /// The excluded nodes may all be about to go.
    pub fn staying<'a>(&'a self, data_nodes: &[&'a str]) -> Vec<&'a str> {
        let excluded = self.settings.names(EXCLUDE);
        data_nodes.iter().copied().filter(|name| !excluded.contains(name)).collect()
    }
}

impl Facts {
    /// The node that says that it is elected, and that the most follow.
    pub(crate) fn elected(voices: &BTreeMap<String, Voice>) -> Option<&str> {
        let followers = |name: &str| voices.values().filter(|voice| voice.manager.as_deref() == Some(name)).count();
        let claimants = voices.iter().filter(|(name, voice)| voice.manager.as_ref() == Some(name));
        claimants.map(|(name, _)| name.as_str()).max_by_key(|name| followers(name))
    }

    pub(crate) fn interpret(&self, roster: &Roster) -> Observation {
        let state = self.state.as_ref();
        let strangers = state
            .iter()
            .flat_map(|state| state.nodes.keys())
            .filter(|name| roster.seat(name).is_none() && !roster.is_outsiders(name));
        let mut copies = state.iter().flat_map(|state| state.all_shards()).flat_map(|shard| &shard.copies);
        Observation {
            serving: if state.is_some() { Some(true) } else { self.lacks_quorum(roster).then_some(false) },
            members: roster.seats.iter().map(|seat| self.view(seat)).collect(),
            strangers: strangers.map(|name| format!("node {name}")).collect(),
            outsiders: state.filter(|_| roster.open_outside().is_some()).map(|state| outside::all(state, roster)),
            moving_data: copies.any(|copy| matches!(copy.place, Place::Initializing(_) | Place::Relocating { .. })),
            recovering: state.is_some_and(|state| state.lacks_copies() && (state.busy || state.settings.is_held())),
            lacks_data: state.is_some_and(|state| state.all_shards().any(Shard::is_red)),
        }
    }

    fn lacks_quorum(&self, roster: &Roster) -> bool {
        let voters = || roster.seats.iter().filter(|seat| seat.voter && seat.state.is_joined());
        let maybe_serving =
            voters().filter(|seat| self.voices.get(&seat.name).is_none_or(|voice| voice.manager.is_some()));
        let outside = roster.outsiders().iter().filter(|outsider| outsider.voter).count();
        maybe_serving.count() + outside < majority(voters().count() + outside)
    }

    fn view(&self, seat: &Seat) -> MemberView {
        let voice = self.voices.get(&seat.name);
        let view = MemberView { version: voice.and_then(|voice| voice.version), ..MemberView::default() };
        let Some(state) = &self.state else { return view };
        let (node, leader) = (state.nodes.get(&seat.name), state.manager == seat.name);
        let follows = voice.is_some_and(|voice| voice.manager.as_ref() == Some(&state.manager));
        MemberView {
            // The cluster forgets a node as soon as it is down, and takes it back unasked.
            listed: Some(node.is_some() || seat.state.is_joined()),
            liveness: match node {
                None => Liveness::Down,
                Some(node) if follows && node.version.is_some() => Liveness::Up,
                Some(_) => Liveness::Unknown,
            },
            role: seat.voter.then_some(if leader { "elected manager" } else { "manager" }),
            leader,
            ..view
        }
    }
}
