//! What a node does as it starts, and why it may refuse to.

use std::collections::BTreeSet;

use rackwright_core::api::Version;
use rackwright_core::engine::Launch;
use rackwright_core::engine::model::Files;
use serde_json::Value;

use super::{HOST_ID_FILE, Host, Ring, STATE_FILE, STREAMING_SECONDS, Server};
use crate::facts::Mode;
use crate::keyspaces::{Replication, SYSTEM};
use crate::launch::{BESIDE_OTHER_MOVES, REPLACE_FLAG};

const FORMAT_FILE: &str = "/model/new-format";

impl Ring {
    pub(super) fn start_server(
        &mut self,
        name: &str,
        version: Version,
        launch: &Launch,
        files: &mut Files,
    ) -> Result<(), String> {
        let file = |suffix: &str| {
            launch
                .files
                .iter()
                .chain(&launch.live_files)
                .find(|(path, _)| path.ends_with(suffix))
                .map_or("", |(_, text)| text)
        };
        let yaml: Value = serde_json::from_str(file("cassandra.yaml")).map_err(|error| error.to_string())?;
        let place = |key: &str| {
            file("cassandra-rackdc.properties").lines().find_map(|line| line.strip_prefix(key)).unwrap_or_default()
        };
        let compatibility_mode = yaml["storage_compatibility_mode"].as_str().map(str::to_owned);
        self.check_settings(&yaml, version, compatibility_mode.as_deref(), files)?;

        self.host_ids += u32::from(!files.contains_key(HOST_ID_FILE));
        let mut server = Server {
            host: files.entry(HOST_ID_FILE.to_owned()).or_insert_with(|| format!("host-{}", self.host_ids)).clone(),
            address: yaml["listen_address"].as_str().unwrap_or_default().to_owned(),
            datacenter: place("dc=").to_owned(),
            version,
            compatibility_mode,
            mode: Mode::Normal,
            streams_for: 0,
            replaces: None,
            isolated: false,
            has_stale_session: false,
        };
        if self.hosts.iter().any(|(id, host)| host.address == server.address && *id != server.host) {
            return Err("a node with this address already exists".to_owned());
        }
        let seeds = yaml["seed_provider"][0]["parameters"][0]["seeds"].as_str().unwrap_or_default().split(',');
        let seeds: Vec<&str> = seeds.filter_map(|host| host.split('.').next()).collect();
        match files.get(STATE_FILE).map(String::as_str) {
            Some("Decommissioned") => return Err("this node was decommissioned".to_owned()),
            Some(_) if !self.hosts.contains_key(&server.host) => return Err("this node was removed".to_owned()),
            Some(_) => {}
            None if seeds.contains(&name) => self.take_tokens_without_data(files),
            None => self.begin_bootstrap(&mut server, &seeds, launch, &yaml)?,
        }
        let joining = server.mode == Mode::Joining;
        let host = Host {
            pod: name.to_owned(),
            address: server.address.clone(),
            datacenter: server.datacenter.clone(),
            joining,
        };
        self.hosts.insert(server.host.clone(), host);
        self.servers.insert(name.to_owned(), server);
        Ok(())
    }

    fn check_settings(
        &self,
        yaml: &Value,
        version: Version,
        mode: Option<&str>,
        files: &mut Files,
    ) -> Result<(), String> {
        if yaml["concurrent_reads"].is_string() || (version.major < 5 && mode.is_some()) {
            return Err("invalid yaml".to_owned());
        }
        if mode.is_some_and(|mode| mode != "CASSANDRA_4") {
            files.insert(FORMAT_FILE.to_owned(), String::new());
        } else if files.contains_key(FORMAT_FILE) {
            return Err("the data is in a newer format".to_owned());
        }
        let has_old_formats =
            |server: &Server| server.compatibility_mode.as_deref().is_none_or(|mode| mode == "CASSANDRA_4");
        if mode == Some("NONE") && self.servers.values().any(has_old_formats) {
            return Err("its peers speak an older protocol".to_owned());
        }
        Ok(())
    }

    fn take_tokens_without_data(&mut self, files: &mut Files) {
        self.foundings += 1;
        self.keyspaces.0.extend(SYSTEM.map(|name| (name.to_owned(), Replication::Simple(1))));
        files.insert(STATE_FILE.to_owned(), "Normal".to_owned());
    }

    fn begin_bootstrap(
        &self,
        server: &mut Server,
        seeds: &[&str],
        launch: &Launch,
        yaml: &Value,
    ) -> Result<(), String> {
        if !seeds.iter().any(|seed| self.servers.get(*seed).is_some_and(Server::gossips)) {
            return Err("unable to gossip with any peers".to_owned());
        }
        let is_strict = !launch.arguments.iter().any(|argument| argument == BESIDE_OTHER_MOVES);
        if is_strict && self.is_moving() {
            return Err("other bootstrapping or leaving nodes detected".to_owned());
        }
        if let Some(address) = launch.arguments.iter().find_map(|argument| argument.strip_prefix(REPLACE_FLAG)) {
            let dead = self.members().find(|(id, host)| host.address == address && !self.is_live(id));
            server.replaces = Some(dead.ok_or("cannot replace a live or an unknown node")?.0.clone());
        }
        let neighbours = self.members().filter(|(_, host)| host.datacenter == server.datacenter);
        let racks: BTreeSet<&str> = neighbours.filter_map(|(_, host)| host.rack()).collect();
        let own_rack = launch.files.values().find_map(|text| text.lines().find_map(|line| line.strip_prefix("rack=")));
        let factor = yaml["allocate_tokens_for_local_replication_factor"].as_u64().unwrap_or(0) as usize;
        if server.replaces.is_none()
            && own_rack.is_some_and(|rack| racks.contains(rack))
            && (2..factor).contains(&racks.len())
        {
            return Err("token allocation failed".to_owned());
        }
        (server.mode, server.streams_for) = (Mode::Joining, STREAMING_SECONDS);
        Ok(())
    }
}
