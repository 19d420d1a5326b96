//! What a scenario, or a client in an exploration, can do to the ring.

use std::sync::Arc;

use super::rows::Source;
use super::{Host, Ring};
use crate::definitions::Definition;
use crate::facts::Mode;
use crate::keyspaces::Replication;

const GRACE_SECONDS: u32 = 864_000;

impl Ring {
    /// - `keyspace NAME DATACENTER=COPIES...` alters one, or creates it with rows; with no copies it is dropped.
    /// - `write NAME` adds rows that only a quorum gets. `grace NAME SECONDS...` gives it a table for each.
    /// - `write-in DATACENTER NAME` adds rows that only a local quorum gets, while there are outsiders.
    /// - `outsiders-join VERSION` adds them to the members' ring. `outsiders-set NAME VALUE` is one of their settings.
    /// - `steady` fails unless a client could alter a keyspace now.
    /// - `ghost` puts each decommissioned node back into the ring, dead, as stale gossip does.
    /// - `jobs-take SECONDS` is for every later job. `removenode POD` is nodetool's.
    /// - `stale-session POD` has it miss the end of a repair.
    pub(super) fn obey(&mut self, text: &str) -> Result<(), String> {
        let number = |text: &str| text.parse::<u32>().map_err(|error| error.to_string());
        match text.split(' ').collect::<Vec<_>>()[..] {
            ["keyspace", name] => {
                self.keyspaces.0.remove(name);
                self.definitions.remove(name);
                Arc::make_mut(&mut self.rows).remove(name);
                self.schema_changes += 1;
            }
            ["keyspace", name, ref copies @ ..] => return self.define(name, copies),
            ["write", name] => return self.write(name, true),
            ["write-in", datacenter, name] if self.has_outsiders() => {
                self.write_in(datacenter, name)?;
                *self.outside.requests.entry(datacenter.to_owned()).or_default() += 1;
            }
            ["outsiders-join", version] => self.add_outsiders(version.parse().map_err(|_| "that is no version")?),
            ["outsiders-set", name, value] => drop(self.outside.settings.insert(name.to_owned(), value.to_owned())),
            ["grace", name, ref graces @ ..] => {
                let definition = self.definitions.get_mut(name).ok_or("there is no such keyspace")?;
                definition.graces = graces.iter().copied().map(number).collect::<Result<_, _>>()?;
                self.schema_changes += 1;
            }
            ["steady"] if self.is_moving() || !self.has_administrator || self.live().next().is_none() => {
                return Err("the ring is changing, or is down".to_owned());
            }
            ["steady"] => {}
            ["ghost"] => {
                for (pod, server) in self.servers.iter().filter(|(_, server)| server.mode == Mode::Decommissioned) {
                    let (address, datacenter) = ("an-old-address".to_owned(), server.datacenter.clone());
                    self.hosts
                        .insert(server.host.clone(), Host { pod: pod.clone(), address, datacenter, joining: false });
                }
            }
            ["jobs-take", seconds] => self.job_seconds = Some(number(seconds)?),
            ["stale-session", pod] => {
                let (_, server) = self.servers.iter_mut().find(|(name, _)| name.ends_with(pod)).ok_or("it is down")?;
                server.has_stale_session = true;
            }
            ["removenode", pod] => {
                self.move_ranges(Source::AnyReplica, |hosts| hosts.retain(|_, it| !it.pod.ends_with(pod)))
            }
            _ => return Err(format!("there is no command {text:?}")),
        }
        Ok(())
    }

    fn define(&mut self, name: &str, copies: &[&str]) -> Result<(), String> {
        let replication =
            Replication::parse(&format!("NetworkTopologyStrategy {{{}}}", copies.join(", "))).ok_or("bad copies")?;
        self.define_as(name, replication)
    }

    pub(super) fn define_as(&mut self, name: &str, replication: Replication) -> Result<(), String> {
        if self.keyspaces.0.get(name) == Some(&replication) {
            return Ok(());
        }
        self.schema_changes += 1;
        let with_one_table = || Definition { tables: 1, graces: [GRACE_SECONDS].into(), ..Definition::default() };
        self.definitions.entry(name.to_owned()).or_insert_with(with_one_table).written_at =
            self.schema_changes * 1_000_000;
        match self.keyspaces.0.insert(name.to_owned(), replication) {
            Some(before) => self.follow_replication(name, &before),
            None => self.write(name, false)?,
        }
        Ok(())
    }
}
