//! The nodes of a cluster that the model's members join. They have no pods, and each one's name is its id too.

use std::collections::BTreeSet;

use rackwright_core::api::Version;
use rackwright_core::engine::model::{Model, OUTSIDERS, OutsideEvent};
use rackwright_core::view::Access;

use super::allocation::Index;
use super::{Nodes, Server, World};
use crate::product::Product;

impl<P: Product> Nodes<P> {
    pub(super) fn befall(&mut self, event: OutsideEvent) {
        match event {
            OutsideEvent::Found(version) if self.0.foundings == 0 => self.0.found_outsiders(version),
            OutsideEvent::Found(_) => {}
            OutsideEvent::Stop(name) => {
                let stopped = self.0.servers.get(name).map(|server| Server { present: false, ..server.clone() });
                self.0.dormant.extend(stopped.map(|server| (name.to_owned(), server)));
                self.stop(name);
            }
            OutsideEvent::Start(name) => self.0.servers.extend(self.0.dormant.remove_entry(name)),
            OutsideEvent::Delete => {
                let is_theirs = |id: &String| OUTSIDERS.contains(&id.as_str());
                self.0.lost_writes +=
                    u64::from(self.0.indices.values().any(|index| index.in_sync.iter().all(is_theirs)));
                OUTSIDERS.into_iter().for_each(|name| self.stop(name));
                self.0.members.retain(|name, _| !is_theirs(name));
                self.0.dormant.clear();
            }
        }
    }
}

impl World {
    fn found_outsiders(&mut self, version: Version) {
        for name in OUTSIDERS.map(str::to_owned) {
            let server = Server {
                id: name.clone(),
                version,
                eligible: true,
                data: true,
                bootstrap_list: Vec::new(),
                has_state: true,
                generation: Some(0),
                present: true,
                isolated: false,
                patience: 0,
            };
            self.voters.insert(name.clone());
            self.members.insert(name.clone(), name.clone());
            self.servers.insert(name.clone(), server);
            self.manager = Some(name);
        }
        let holders = BTreeSet::from_iter(OUTSIDERS[..2].iter().map(|name| (*name).to_owned()));
        let app = Index { replicas: Some(1), started: holders.clone(), in_sync: holders, ..Index::default() };
        self.indices.insert("app".to_owned(), app);
        self.foundings = 1;
    }

    pub(super) fn answers_outside(&self, access: &Access) -> bool {
        !access.relays.is_empty() && self.present().any(|(name, _)| OUTSIDERS.contains(&name.as_str()))
    }

    pub(super) fn traces(&self) -> Vec<String> {
        let exclusions = self.voting_exclusions.iter().map(|exclusion| exclusion.node_name.clone());
        self.settings.persistent.keys().cloned().chain(exclusions).collect()
    }
}
