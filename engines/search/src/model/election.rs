//! Bootstrapping, elections and the voting configuration.

use rackwright_core::engine::model::Files;
use rackwright_core::engine::quorum::majority;
use rackwright_core::engine::{Launch, Setup};

use super::{CLUSTER_FILE, ID_FILE, Index, Server, World};
use crate::facts::{ABSENT, Exclusion};
use crate::recovery::BOOTSTRAP;

/// How many seconds a new server waits for the other managers, so that who leads does not hang on who started first.
pub(super) const PATIENCE: u32 = 11;

impl World {
    /// What the node tool does to a volume before its server starts.
    pub(super) fn run_tool(&mut self, launch: &Launch, files: &mut Files) -> Result<(), String> {
        let Some(Setup::Ask { arguments, answer: "y", .. }) = launch.setup.last() else { return Ok(()) };
        if arguments[0] != BOOTSTRAP {
            files.entry(CLUSTER_FILE.to_owned()).and_modify(String::clear);
            return Ok(());
        }
        let id = files.get(ID_FILE).filter(|_| files.contains_key(CLUSTER_FILE)).ok_or("never bootstrapped")?.clone();
        self.foundings += u32::from(self.manager.is_some());
        self.lost_writes += u64::from(self.behind.contains(&id));
        (self.generation, self.voters) = (self.generation + 1, [id].into());
        files.insert(CLUSTER_FILE.to_owned(), self.generation.to_string());
        Ok(())
    }

    fn candidates(&self) -> impl Iterator<Item = (&String, &Server)> {
        self.servers.iter().filter(|(_, server)| server.eligible && !server.isolated)
    }

    fn votes(&self) -> impl Iterator<Item = (&String, &Server)> {
        // A node that was detached can only join a manager that is elected.
        let is_detached = |server: &Server| server.has_state && server.generation.is_none();
        self.candidates().filter(move |(_, server)| self.voters.contains(&server.id) && !is_detached(server))
    }

    pub(super) fn depose_without_quorum(&mut self) {
        let leads = self.votes().any(|(name, _)| Some(name) == self.manager.as_ref());
        if !leads || self.votes().count() < majority(self.voters.len()) {
            self.manager = None;
            self.elect();
        }
        if self.manager.is_none() {
            self.servers.values_mut().for_each(|server| server.present = false);
        }
    }

    fn elect(&mut self) {
        let waited = self.votes().count() == self.voters.len() || self.votes().any(|(_, server)| server.patience == 0);
        if waited && self.votes().count() >= majority(self.voters.len()) {
            // One that is out of the cluster has an older state, and gets no vote from those that are in.
            self.manager = self.votes().max_by_key(|(_, server)| server.present).map(|(name, _)| name.clone());
        }
    }

    /// An empty node with the list counts every empty node that it can reach under one of those names.
    fn bootstrap(&mut self) {
        let empty = || self.candidates().filter(|(_, server)| !server.has_state);
        let Some((_, first)) = empty().find(|(_, server)| !server.bootstrap_list.is_empty()) else { return };
        let list = &first.bootstrap_list;
        let id = |name: &String| empty().find(|(other, _)| *other == name).map(|(_, server)| server.id.clone());
        let seen = list.iter().filter_map(id).count();
        if seen == list.len() || (seen >= majority(list.len()) && first.patience == 0) {
            self.voters = list.iter().map(|name| id(name).unwrap_or(format!("placeholder-{name}"))).collect();
            self.foundings += 1;
            self.indices.insert(".security".to_owned(), Index::default());
            self.elect();
        }
    }

    pub(super) fn coordinate(&mut self) {
        self.depose_without_quorum();
        if self.manager.is_none() {
            self.bootstrap();
        }
        if self.manager.is_none() {
            return;
        }
        let oldest = self.present().map(|(_, server)| server.version.major).min();
        for (name, server) in &mut self.servers {
            let is_ours = server.generation.is_none_or(|generation| generation == self.generation);
            server.present = !server.isolated && is_ours && oldest.is_none_or(|oldest| server.version.major >= oldest);
            if server.present {
                (server.has_state, server.generation, server.patience) = (true, Some(self.generation), 0);
                self.members.insert(name.clone(), server.id.clone());
            }
        }
        let is_away = |name: &String| self.servers.get(name).is_none_or(|server| !server.present);
        self.behind = self.members.iter().filter(|(name, _)| is_away(name)).map(|(_, id)| id.clone()).collect();
        let unresolved = self.voting_exclusions.extract_if(.., |exclusion| exclusion.node_id == ABSENT);
        for exclusion in unresolved.collect::<Vec<_>>() {
            self.exclude(None, Some(&exclusion.node_name));
        }
        self.reconfigure();
        self.depose_without_quorum();
    }

    pub(super) fn exclude(&mut self, id: Option<&str>, name: Option<&str>) {
        let known = self.present().find(|(other, server)| Some(other.as_str()) == name || Some(&*server.id) == id);
        let given = (id.unwrap_or(ABSENT), name.unwrap_or(ABSENT));
        let (id, name) = known.map_or(given, |(name, server)| (&server.id, name));
        let exclusion = Exclusion { node_id: id.to_owned(), node_name: name.to_owned() };
        self.voting_exclusions.insert(exclusion);
    }

    fn is_excluded(&self, id: &str) -> bool {
        self.voting_exclusions.iter().any(|exclusion| exclusion.node_id == id)
    }

    pub(super) fn clear_exclusions(&mut self, forced: bool) -> Result<(), String> {
        if !forced && self.present().any(|(_, server)| self.is_excluded(&server.id)) {
            return Err("timed out waiting for removal of nodes".to_owned());
        }
        self.let_go
            .extend(std::mem::take(&mut self.voting_exclusions).into_iter().map(|exclusion| exclusion.node_name));
        Ok(())
    }

    /// An odd number of the live managers, and never under three once there were three, but by exclusion.
    fn reconfigure(&mut self) {
        let allowed = |id: &&String| !self.is_excluded(id);
        let mut live: Vec<(&String, &Server)> =
            self.candidates().filter(|(_, server)| server.present && allowed(&&server.id)).collect();
        live.sort_by_key(|(name, server)| (Some(*name) != self.manager.as_ref(), !self.voters.contains(&server.id)));
        let live: Vec<&String> = live.into_iter().map(|(_, server)| &server.id).collect();
        let dead = self.voters.iter().filter(allowed).filter(|id| !live.contains(id));
        let least = if self.voters.iter().filter(allowed).count() < 3 { 1 } else { 3 };
        let size = (live.len().saturating_sub(1) / 2 * 2 + 1).max(least);
        if live.len() >= majority(size) {
            self.voters = live.iter().copied().chain(dead).take(size).cloned().collect();
        }
    }
}
