//! The datacenter `old`, whose nodes have no pods, and which the model's members join.

use std::collections::{BTreeMap, BTreeSet};

use rackwright_core::api::Version;
use rackwright_core::engine::model::{OUTSIDERS, OutsideEvent};
use rackwright_core::view::{Access, Performed};

use super::{Host, Ring, Server};
use crate::facts::{Facts, Mode, Node};
use crate::keyspaces::{Replication, SYSTEM};
use crate::outside::ask::Survey;
use crate::outside::parting;

pub const OLD: &str = "old";

#[derive(Clone, Default, Hash)]
pub struct Outside {
    /// The outsiders that are down.
    dormant: BTreeMap<String, Server>,
    pub settings: BTreeMap<String, String>,
    /// By datacenter, how many requests of clients it has coordinated.
    pub requests: BTreeMap<String, u64>,
}

impl Ring {
    pub(super) fn has_outsiders(&self) -> bool {
        self.hosts.values().any(|host| host.datacenter == OLD)
    }

    pub(super) fn befall(&mut self, event: OutsideEvent) {
        match event {
            OutsideEvent::Found(version) if self.foundings == 0 => self.found_outsiders(version),
            OutsideEvent::Found(_) => {}
            OutsideEvent::Stop(name) => self.outside.dormant.extend(self.servers.remove_entry(name)),
            OutsideEvent::Start(name) => self.servers.extend(self.outside.dormant.remove_entry(name)),
            OutsideEvent::Delete => {
                self.servers.retain(|_, server| server.datacenter != OLD);
                self.outside.dormant.clear();
                self.lose_rows_of(&OUTSIDERS);
            }
        }
    }

    /// An outsider's name is its address and its host ID too.
    pub(super) fn add_outsiders(&mut self, version: Version) {
        for name in OUTSIDERS.map(str::to_owned) {
            let (address, datacenter) = (name.clone(), OLD.to_owned());
            let host =
                Host { pod: name.clone(), address: address.clone(), datacenter: datacenter.clone(), joining: false };
            let server = Server {
                host: name.clone(),
                address,
                datacenter,
                version,
                compatibility_mode: (version.major >= 5).then(|| "NONE".to_owned()),
                mode: Mode::Normal,
                streams_for: 0,
                replaces: None,
                isolated: false,
                has_stale_session: false,
            };
            self.hosts.insert(name.clone(), host);
            self.servers.insert(name, server);
        }
        for name in SYSTEM {
            let own = if let Some(Replication::ByDatacenter(own)) = self.keyspaces.0.get(name) {
                own.clone()
            } else {
                BTreeMap::new()
            };
            self.keyspaces.0.insert(
                name.to_owned(),
                Replication::ByDatacenter(own.into_iter().chain([(OLD.to_owned(), 3)]).collect()),
            );
        }
    }

    fn found_outsiders(&mut self, version: Version) {
        self.add_outsiders(version);
        self.foundings = 1;
        self.obey("keyspace app old=3").expect("the outsiders are up");
    }

    pub(super) fn observe_outsiders(&self, access: &Access, facts: &mut Facts) {
        let Some(outside) = access.roster.open_outside() else { return };
        facts.datacenters = self.hosts.iter().map(|(id, host)| (id.clone(), host.datacenter.clone())).collect();
        facts.all_run_five = self.servers.values().all(|server| server.version.major >= 5);
        if parting::has_begun(&access.roster) {
            let going =
                self.outside.requests.iter().filter(|(datacenter, _)| (*datacenter == OLD) != outside.is_called_off());
            facts.requests = Some(Ok(going.map(|(_, requests)| requests).sum()));
        }
        if facts.nodes.values().any(Node::is_witness) {
            return;
        }
        let asked =
            self.servers.iter().find(|(_, server)| server.datacenter == OLD).filter(|_| !access.relays.is_empty());
        let survey = asked.ok_or_else(|| "no outsider answers".to_owned()).map(|(name, server)| {
            // Its table of peers has no joiner.
            let mut ring = self.clone();
            ring.hosts.retain(|_, host| !host.joining);
            let mode = server.compatibility_mode.clone().map(|mode| ("storage_compatibility_mode".to_owned(), mode));
            Survey {
                node: self.node(name, server, ring.gossip(|host| self.is_live(host))),
                settings: mode.into_iter().chain(self.outside.settings.clone()).collect(),
                roles: self.has_administrator.then(|| "the operator's".to_owned()).into_iter().collect(),
                obstacles: Vec::new(),
            }
        });
        (facts.keyspaces, facts.survey) = (survey.is_ok().then(|| self.keyspaces.clone()), Some(survey));
    }

    pub(super) fn farewell(&mut self, datacenters: &BTreeSet<String>) -> Result<Performed, String> {
        if self.hosts.values().any(|host| datacenters.contains(&host.datacenter)) {
            return Err("system_auth must list every datacenter that has nodes".to_owned());
        }
        for replication in self.keyspaces.0.values_mut() {
            if let Some(rest) = replication.without(|datacenter| datacenters.contains(datacenter)) {
                *replication = Replication::ByDatacenter(rest);
            }
        }
        (self.has_administrator, self.roles_unrepaired) = (false, false);
        Ok(Performed::Done)
    }

    pub(super) fn traces(&self) -> Vec<String> {
        let has_members = |it: &Replication| it.without(|datacenter| datacenter != OLD).is_some();
        let keyspaces = self.keyspaces.0.iter().filter(|(_, it)| has_members(it)).map(|(name, _)| name.as_str());
        keyspaces
            .chain(self.has_administrator.then_some("roles"))
            .filter(|_| self.has_outsiders())
            .map(str::to_owned)
            .collect()
    }
}
