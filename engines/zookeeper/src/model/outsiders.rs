//! The servers of an ensemble that the model's members join. They have no pods, and one that is removed still follows.

use rackwright_core::api::Version;
use rackwright_core::engine::model::{Model, OUTSIDERS, OutsideEvent};
use rackwright_core::view::Access;

use super::{Ensemble, PATIENCE, Server};
use crate::facts::Reply;
use crate::launch::Paths;
use crate::membership::{self, Membership};

impl Ensemble {
    pub(super) fn befall(&mut self, event: OutsideEvent) {
        match event {
            OutsideEvent::Found(version) if self.foundings == 0 && self.servers.is_empty() => {
                self.found_outsiders(version)
            }
            OutsideEvent::Found(_) => {}
            OutsideEvent::Stop(name) => {
                let stopped =
                    |server: &Server| Server { follows: false, deluded: 0, patience: PATIENCE, ..server.clone() };
                self.dormant.extend(self.servers.get(name).map(|server| (name.to_owned(), stopped(server))));
                self.stop(name);
            }
            OutsideEvent::Start(name) => self.servers.extend(self.dormant.remove_entry(name)),
            OutsideEvent::Delete => {
                OUTSIDERS.into_iter().for_each(|name| self.stop(name));
                self.dormant.clear();
            }
        }
    }

    fn found_outsiders(&mut self, version: Version) {
        let lines: String =
            (1..).zip(OUTSIDERS).map(|(id, name)| format!("server.{id}={name}.old:2888:3888:participant\n")).collect();
        self.committed =
            Membership { version: 1, servers: membership::parse_servers(&lines).expect("they are well formed") };
        for (id, name) in (1..).zip(OUTSIDERS) {
            let (paths, membership) = (Paths::under(""), self.committed.clone());
            let server =
                Server { id, version, paths, membership, zxid: Some(1), follows: true, deluded: 0, patience: 0 };
            self.servers.insert(name.to_owned(), server);
            self.leader = Some(name.to_owned());
        }
        (self.foundings, self.acknowledged) = (1, 1);
    }

    pub(super) fn outsiders_replies(&self, access: &Access) -> impl Iterator<Item = (String, Reply)> {
        let asked = OUTSIDERS
            .into_iter()
            .filter(|_| !access.relays.is_empty())
            .filter_map(|name| self.servers.get_key_value(name));
        let listed = asked.filter(|(_, server)| self.committed.servers.contains_key(&server.id));
        listed.map(|(name, server)| (membership::outsider_name(server.id), self.reply(name, server)))
    }
}
