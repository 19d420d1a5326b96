//! Which host has which rows. Where Cassandra may stream from any of several replicas, the model takes the emptiest.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use rackwright_core::engine::quorum::majority;

use super::{Host, Ring};
use crate::keyspaces::Replication;
use crate::repair::segment::Segment;

/// By keyspace. Most events leave them alone, and each copies the model.
pub type Rows = Arc<BTreeMap<String, BTreeSet<Row>>>;

/// An acknowledged write.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Row {
    token: i64,
    /// By host ID.
    holders: BTreeSet<String>,
    /// It, or its replicas, came after the repair that runs had compared them.
    is_newer: bool,
}

/// Where a host that gains a range gets it.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// From the replica that loses it, if there is one.
    Predecessor,
    AnyReplica,
}

impl Host {
    /// Each has one, which its replacement takes over.
    fn token(&self) -> i64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one(&self.pod).cast_signed()
    }
}

impl Ring {
    fn replicas(&self, keyspace: &str, token: i64) -> Vec<&String> {
        let mut ring: Vec<(&String, &Host)> = self.members().collect();
        ring.sort_by_cached_key(|(_, host)| host.token().wrapping_sub(token).cast_unsigned());
        let factors = match &self.keyspaces.0[keyspace] {
            Replication::Simple(copies) => return ring.into_iter().map(|(id, _)| id).take(*copies).collect(),
            Replication::ByDatacenter(factors) => factors,
        };
        let mut replicas = Vec::new();
        for (datacenter, copies) in factors {
            let local = ring.iter().filter(|(_, host)| host.datacenter == *datacenter);
            let mut unused: BTreeSet<_> = local.clone().map(|(_, host)| host.rack()).collect();
            let mut repeats = 0..copies.saturating_sub(unused.len());
            let chosen = local.filter(|(_, host)| unused.remove(&host.rack()) || repeats.next().is_some());
            replicas.extend(chosen.map(|(id, _)| *id).take(*copies));
        }
        replicas
    }

    /// Lets `change` say who has each row now. One that nobody has is lost.
    fn update_rows(&mut self, change: impl Fn(&Self, &str, &mut Row)) {
        let mut all = BTreeMap::clone(&self.rows);
        for (keyspace, rows) in &mut all {
            for mut row in std::mem::take(rows) {
                change(self, keyspace, &mut row);
                self.lost_writes += u64::from(row.holders.is_empty());
                rows.extend((!row.holders.is_empty()).then_some(row));
            }
        }
        self.rows = all.into();
    }

    /// A row for each member's token. With `at_quorum`, each misses as many replicas as it can.
    pub(super) fn write(&mut self, keyspace: &str, at_quorum: bool) -> Result<(), String> {
        let (mut written, is_newer) = (Vec::new(), self.is_repairing());
        self.keyspaces.0.get(keyspace).ok_or("there is no such keyspace")?;
        for token in self.members().map(|(_, host)| host.token()) {
            let replicas = self.replicas(keyspace, token);
            let needed = if at_quorum { majority(replicas.len()) } else { replicas.len() };
            let live = replicas.into_iter().filter(|id| !at_quorum || self.is_live(id));
            let holders: BTreeSet<String> = live.take(needed).cloned().collect();
            if holders.len() < needed {
                return Err("too few replicas are up".to_owned());
            }
            written.extend((!holders.is_empty()).then_some(Row { token, holders, is_newer }));
        }
        Arc::make_mut(&mut self.rows).entry(keyspace.to_owned()).or_default().extend(written);
        Ok(())
    }

    pub(super) fn write_in(&mut self, datacenter: &str, keyspace: &str) -> Result<(), String> {
        let needed = majority(self.keyspaces.0.get(keyspace).ok_or("there is no such keyspace")?.copies_in(datacenter));
        let local = self
            .replicas(keyspace, 0)
            .into_iter()
            .filter(|id| self.hosts[*id].datacenter == datacenter && self.is_live(id));
        let row = Row { token: 0, holders: local.take(needed).cloned().collect(), is_newer: self.is_repairing() };
        if row.holders.len() < needed {
            return Err("too few replicas are up".to_owned());
        }
        Arc::make_mut(&mut self.rows).entry(keyspace.to_owned()).or_default().insert(row);
        Ok(())
    }

    pub(super) fn lose_rows_of(&mut self, hosts: &[&str]) {
        self.update_rows(|_, _, row| row.holders.retain(|host| !hosts.contains(&host.as_str())));
    }

    /// Whoever lowers a replication factor gives up the rows that the remaining replicas lack.
    pub(super) fn follow_replication(&mut self, keyspace: &str, before: &Replication) {
        let (now, is_repairing) = (&self.keyspaces.0[keyspace], self.is_repairing());
        let is_lowered = self
            .members()
            .any(|(_, it)| (1..before.copies_in(&it.datacenter)).contains(&now.copies_in(&it.datacenter)));
        let is_served = |row: &Row| {
            self.replicas(keyspace, row.token).into_iter().any(|id| row.holders.contains(id) && self.is_live(id))
        };
        let kept = self.rows.get(keyspace).into_iter().flatten().filter(|row| !is_lowered || is_served(row));
        let kept = kept.map(|row| Row { is_newer: is_repairing, ..row.clone() }).collect();
        Arc::make_mut(&mut self.rows).insert(keyspace.to_owned(), kept);
    }

    pub(super) fn keep_rows_of(&mut self, hosts: &BTreeSet<String>) {
        Arc::make_mut(&mut self.rows).values_mut().for_each(|rows| rows.retain(|row| !row.holders.is_disjoint(hosts)));
    }

    /// Whether each of a dead host's ranges that has several copies has one that is live.
    pub(super) fn has_sources_for(&self, dead: &String) -> bool {
        let has_source = |replicas: Vec<&String>| {
            replicas.len() == 1 || !replicas.contains(&dead) || replicas.iter().any(|id| self.is_live(id))
        };
        let mut keyspaces = self.keyspaces.0.keys();
        keyspaces.all(|keyspace| self.members().all(|(_, host)| has_source(self.replicas(keyspace, host.token()))))
    }

    /// Changes the ring, and streams to the hosts that gain ranges.
    pub(super) fn move_ranges(&mut self, source: Source, change: impl FnOnce(&mut BTreeMap<String, Host>)) {
        let earlier = (!self.rows.is_empty()).then(|| self.clone());
        change(&mut self.hosts);
        let Some(earlier) = earlier else { return };
        self.update_rows(|ring, keyspace, row| {
            let (before, after) = (earlier.replicas(keyspace, row.token), ring.replicas(keyspace, row.token));
            let had = row.holders.clone();
            for gainer in after.iter().filter(|id| !before.contains(id)) {
                let is_local = |id: &&&String| earlier.hosts[**id].datacenter == ring.hosts[*gainer].datacenter;
                let (staying, losing): (Vec<&String>, Vec<&String>) = before.iter().partition(|id| after.contains(id));
                let choices: [Vec<&&String>; 3] = [
                    losing.iter().filter(is_local).filter(|_| source == Source::Predecessor).collect(),
                    staying.iter().filter(is_local).collect(),
                    staying.iter().collect(),
                ];
                let sources = choices.iter().find(|sources| !sources.is_empty());
                if sources.is_some_and(|sources| sources.iter().all(|id| had.contains(**id))) {
                    row.holders.insert((*gainer).clone());
                }
            }
            row.holders.retain(|id| ring.hosts.contains_key(id));
        });
    }

    pub(super) fn rebuild(&mut self, host: &String, name: &str, source: &str) {
        self.update_rows(|ring, keyspace, row| {
            let replicas = ring.replicas(keyspace, row.token);
            let mut sources = replicas.iter().filter(|id| ring.hosts[**id].datacenter == source).peekable();
            let is_streamed = sources.peek().is_some() && sources.all(|id| row.holders.contains(*id));
            if keyspace == name && replicas.contains(&host) && is_streamed {
                row.holders.insert(host.clone());
            }
        });
    }

    pub(super) fn clean_up(&mut self, host: &String, keyspaces: &[String]) {
        self.update_rows(|ring, keyspace, row| {
            if keyspaces.iter().any(|name| name == keyspace) && !ring.replicas(keyspace, row.token).contains(&host) {
                row.holders.remove(host);
            }
        });
    }

    pub(super) fn begin_comparing(&mut self) {
        self.update_rows(|_, _, row| row.is_newer = false);
    }

    pub(super) fn repair(&mut self, host: &String, segment: &Segment) {
        self.update_rows(|ring, keyspace, row| {
            let replicas = ring.replicas(keyspace, row.token);
            let is_covered = keyspace == segment.keyspace
                && segment.span.tokens(segment.lanes).any(|(from, to)| from < row.token && row.token <= to)
                && (!segment.goal.is_of_member() || replicas.contains(&host));
            if is_covered && !row.is_newer && replicas.iter().any(|id| row.holders.contains(*id)) {
                row.holders.extend(replicas.into_iter().cloned());
            }
        });
    }

    /// How many hosts lack a row of the keyspace that they should have.
    pub(super) fn lacking(&self, keyspace: &str) -> usize {
        let rows = self.rows.get(keyspace).into_iter().flatten().filter(|row| row.holders.len() < self.hosts.len());
        let lacks = |row: &Row| {
            self.replicas(keyspace, row.token).into_iter().filter(|id| !row.holders.contains(*id)).collect()
        };
        rows.flat_map::<Vec<&String>, _>(lacks).collect::<BTreeSet<_>>().len()
    }

    pub(super) fn sole_holders(&self) -> BTreeSet<String> {
        let single = self.rows.values().flatten().filter(|row| row.holders.len() == 1);
        single.filter_map(|row| Some(self.hosts.get(row.holders.first()?)?.pod.clone())).collect()
    }
}
