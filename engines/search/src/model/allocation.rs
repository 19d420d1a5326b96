//! Where the model puts each index's copies.

use std::collections::BTreeSet;

use rackwright_core::api::names::split_pod;

use super::World;
use crate::facts::{ENABLE, EXCLUDE, Explanation};
use crate::shards::{Place, Shard, ShardCopy};

const RECOVERY_SECONDS: u32 = 4;
/// How long a lost replica waits for its node.
const DELAY_SECONDS: u32 = 8;

#[derive(Clone, Default, Hash)]
pub(super) struct Index {
    /// `None` expands to every node that may have it.
    pub replicas: Option<usize>,
    /// What the names of the nodes that may have it end with.
    pub pin: String,
    pub made_by: Option<u32>,
    pub started: BTreeSet<String>,
    /// The ids of the nodes whose volumes have every write.
    pub in_sync: BTreeSet<String>,
    pub recovery: Option<Recovery>,
    /// The nodes that went with a copy, and for how much longer those copies wait for them.
    pub lost_with: BTreeSet<String>,
    pub delay: u32,
}

#[derive(Clone, Hash)]
pub(super) struct Recovery {
    to: String,
    /// The node that gives its copy up.
    from: Option<String>,
    seconds: u32,
}

impl Index {
    pub fn is_busy(&self) -> bool {
        self.delay > 0 || self.recovery.as_ref().is_some_and(|recovery| recovery.from.is_none())
    }
}

impl World {
    fn data_nodes(&self) -> impl Iterator<Item = &String> {
        self.present().filter(|(_, server)| server.data).map(|(name, _)| name)
    }

    fn may_have(&self, index: &Index, name: &str) -> bool {
        name.ends_with(&index.pin) && !self.settings.names(EXCLUDE).contains(name)
    }

    pub(super) fn wanted_copies(&self, index: &Index) -> usize {
        let everywhere = || self.data_nodes().filter(|name| self.may_have(index, name)).count().clamp(1, 3);
        index.replicas.map_or_else(everywhere, |replicas| replicas + 1)
    }

    /// The decider that keeps a new copy off this node, and its words.
    fn veto(&self, index: &Index, name: &str) -> Option<(&'static str, &'static str)> {
        let oldest_holder = index.started.iter().map(|holder| self.servers[holder].version).min();
        if index.started.contains(name) {
            Some(("same_shard", "a copy is already on this node"))
        } else if !self.may_have(index, name) {
            Some(("filter", "the node does not match the filters"))
        } else if oldest_holder > Some(self.servers[name].version) {
            Some(("node_version", "the node is older than the primary's"))
        } else {
            (!index.started.is_empty() && self.settings.persistent.contains_key(ENABLE))
                .then_some(("enable", "replicas are held"))
        }
    }

    pub(super) fn drop_absent_copies(&mut self) {
        let is_present = |name: &String| self.servers.get(name).is_some_and(|server| server.present);
        for index in self.indices.values_mut() {
            let lost: Vec<String> = index.started.extract_if(.., |name| !is_present(name)).collect();
            index.delay = if lost.is_empty() { index.delay } else { DELAY_SECONDS };
            index.lost_with.extend(lost);
            let has_source = !index.started.is_empty();
            index
                .recovery
                .take_if(|recovery| !(has_source && is_present(&recovery.to) && recovery.from.iter().all(is_present)));
        }
    }

    pub(super) fn allocate(&mut self) {
        let mut indices = std::mem::take(&mut self.indices);
        indices.values_mut().for_each(|index| self.advance(index));
        self.indices = indices;
    }

    fn advance(&self, index: &mut Index) {
        index.delay = index.delay.saturating_sub(1);
        if index.started.is_empty() {
            let may_lead = |name: &&String| match index.in_sync.is_empty() {
                true => self.may_have(index, name),
                false => index.in_sync.contains(&self.servers[*name].id),
            };
            let Some(primary) = self.data_nodes().find(may_lead) else { return };
            index.started.insert(primary.clone());
        }
        if let Some(recovery) = &mut index.recovery {
            recovery.seconds -= 1;
        }
        if let Some(Recovery { to, from, .. }) = index.recovery.take_if(|recovery| recovery.seconds == 0) {
            index.started.retain(|name| Some(name) != from.as_ref());
            index.started.insert(to);
        }
        let (wanted, misplaced) =
            (self.wanted_copies(index), index.started.iter().find(|name| !self.may_have(index, name)).cloned());
        if index.started.len() > wanted {
            let spare = misplaced.or(index.started.last().cloned());
            index.started.retain(|name| Some(name) != spare.as_ref());
        } else if index.recovery.is_none() {
            let short = index.started.len() < wanted;
            let targets = self.data_nodes().filter(|name| self.veto(index, name).is_none());
            // The security index spreads over the racks. The others crowd together, which is the harder case.
            let rack = |name: &str| split_pod(name).map(|(rack, _)| rack.to_owned());
            let crowds = |name: &str| index.replicas.is_none() && index.started.iter().any(|it| rack(it) == rack(name));
            let targets = targets.filter(|name| !short || index.delay == 0 || index.lost_with.contains(*name));
            let to = targets.min_by_key(|name| crowds(name));
            let from = misplaced.filter(|_| !short && !self.throttled);
            index.recovery = to.filter(|_| short || from.is_some()).map(|to| Recovery {
                to: to.clone(),
                from,
                seconds: RECOVERY_SECONDS,
            });
        }
        if index.started.len() >= wanted {
            (index.delay, index.lost_with) = (0, BTreeSet::new());
        }
        // A client writes each second, which outdates every other copy.
        index.in_sync = index.started.iter().map(|name| self.servers[name].id.clone()).collect();
    }

    pub(super) fn shard(&self, name: &str, index: &Index) -> Shard {
        let recovery = index.recovery.as_ref();
        let serving =
            index.started.iter().map(|node| match recovery.filter(|recovery| recovery.from.as_ref() == Some(node)) {
                Some(recovery) => Place::Relocating { from: node.clone(), to: recovery.to.clone() },
                None => Place::Started(node.clone()),
            });
        let filling = recovery
            .filter(|recovery| recovery.from.is_none())
            .map(|recovery| Place::Initializing(recovery.to.clone()));
        let mut places: Vec<Place> = serving.chain(filling).collect();
        places.resize(places.len().max(self.wanted_copies(index)), Place::Unassigned);
        let lost = |at: usize| at >= index.started.len() && !index.in_sync.is_empty();
        let copies =
            places.into_iter().enumerate().map(|(at, place)| ShardCopy { primary: at == 0, place, lost: lost(at) });
        Shard {
            index: name.to_owned(),
            number: 0,
            auto_expands: index.replicas.is_none(),
            made_by: index.made_by,
            copies: copies.collect(),
        }
    }

    pub(super) fn explain(&self, node: &str) -> Option<Explanation> {
        let held = self.indices.iter().filter(|(_, index)| index.started.contains(node));
        let (name, index) = held.min_by_key(|(_, index)| index.replicas.is_none())?;
        let vetoes = |other: &String| {
            Vec::from_iter(self.veto(index, other).map(|(decider, why)| (decider.to_owned(), why.to_owned())))
        };
        Some(Explanation {
            index: name.clone(),
            vetoes: self.data_nodes().filter(|other| *other != node).map(vetoes).collect(),
        })
    }
}
