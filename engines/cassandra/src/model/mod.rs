//! A model of a ring, for the simulator. It starts from the files that the real `launch` writes, and it keeps
//! the dangers of the real thing: an empty seed takes tokens with no data, an empty volume joins as one more
//! node, and a restart forgets a decommission.

mod commands;
mod start;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rackwright_core::api::checks::MEMBERS_KNOWN;
use rackwright_core::api::{Check, Version};
use rackwright_core::engine::Launch;
use rackwright_core::engine::model::{self, Files, Hosts, Model, ServerJobs, Truth};
use rackwright_core::view::{Access, Performed};

use crate::command::{Request, Stoppable};
use crate::facts::{Compaction, Facts, Gossip, Mode, Node, Repair, Stream};
use crate::keyspaces::{Keyspaces, Replication};
use crate::{Cassandra, Command};

/// How long a bootstrap or a decommission streams.
const STREAMING_SECONDS: u32 = 6;
/// How long any other job takes.
const JOB_SECONDS: u32 = 2;
/// The model's own files on a volume.
const HOST_ID_FILE: &str = "/model/host-id";
const STATE_FILE: &str = "/model/state";

/// A simulated ring.
#[derive(Clone, Default, Hash)]
pub struct Ring {
    servers: BTreeMap<String, Server>,
    /// What gossip has, by host ID.
    hosts: BTreeMap<String, Host>,
    keyspaces: Keyspaces,
    /// For each user keyspace, the hosts that replicate it and have yet to be given its rows.
    lacking: BTreeMap<String, BTreeSet<String>>,
    /// Keyspaces, each with a host that has had its rows.
    once_held: BTreeSet<(String, String)>,
    /// Hosts, each with the name of a snapshot that it has.
    snapshots: BTreeSet<(String, String)>,
    jobs: ServerJobs<Command>,
    /// How long every job takes, if a scenario has said so.
    job_seconds: Option<u32>,
    has_administrator: bool,
    /// Whether `system_auth` has gained copies since its last repair.
    roles_unrepaired: bool,
    host_ids: u32,
    foundings: u32,
    lost_writes: u64,
}

#[derive(Clone, Hash)]
struct Server {
    host: String,
    address: String,
    datacenter: String,
    version: Version,
    compatibility_mode: Option<String>,
    mode: Mode,
    /// Seconds until its bootstrap ends.
    streams_for: u32,
    replaces: Option<String>,
    isolated: bool,
}

#[derive(Clone, Hash)]
struct Host {
    pod: String,
    address: String,
    datacenter: String,
    joining: bool,
}

impl Host {
    /// The model reads it from the pod's name.
    fn rack(&self) -> Option<&str> {
        self.pod.rsplit('-').nth(1)
    }
}

impl Server {
    fn gossips(&self) -> bool {
        matches!(self.mode, Mode::Normal | Mode::Leaving | Mode::Joining)
    }
}

impl Ring {
    fn live(&self) -> impl Iterator<Item = &str> {
        let servers = self.servers.values().filter(|server| server.gossips() && !server.isolated);
        servers.map(|server| server.host.as_str())
    }

    fn is_live(&self, host: &str) -> bool {
        self.live().any(|live| live == host)
    }

    /// A node is joining or leaving.
    fn is_moving(&self) -> bool {
        self.servers.values().any(|server| server.streams_for > 0)
            || self.jobs.running().any(|(_, command, _)| matches!(command.request, Request::Decommission { .. }))
    }

    fn members(&self) -> impl Iterator<Item = (&String, &Host)> {
        self.hosts.iter().filter(|(_, host)| !host.joining)
    }

    /// While a member is down, some rows have a bare quorum of copies left in its datacenter's other racks, and in its
    /// own if there are too few racks for a copy each.
    fn needed_for_quorum(&self) -> BTreeSet<String> {
        let live: BTreeSet<&str> = self.live().collect();
        let (live, down): (Vec<_>, Vec<_>) = self.members().partition(|(id, _)| live.contains(id.as_str()));
        let doubles_up = |datacenter: &str| {
            let hosts = self.members().filter(|(_, host)| host.datacenter == datacenter);
            let racks = hosts.map(|(_, host)| host.rack()).collect::<BTreeSet<_>>().len();
            self.keyspaces.0.values().any(|replication| (racks + 1..5).contains(&replication.copies_in(datacenter)))
        };
        let down: BTreeSet<_> = down.iter().map(|(_, host)| (host.datacenter.as_str(), host.rack())).collect();
        let down =
            Vec::from_iter(down.into_iter().map(|(datacenter, rack)| (datacenter, rack, doubles_up(datacenter))));
        let shares_rows = |host: &Host| {
            down.iter()
                .any(|(datacenter, rack, doubled)| host.datacenter == *datacenter && (host.rack() != *rack || *doubled))
        };
        let needed = live.into_iter().filter(|(_, host)| shares_rows(host));
        needed.map(|(_, host)| host.pod.clone()).collect()
    }

    fn finish_streaming(&mut self, name: &str, files: &mut Files) {
        let server = self.servers.get_mut(name).expect("it was just listed");
        let joins = server.mode == Mode::Joining;
        server.mode = if joins { Mode::Normal } else { Mode::Decommissioned };
        files.insert(STATE_FILE.to_owned(), format!("{:?}", server.mode));
        self.hosts.retain(|id, _| Some(id) != server.replaces.as_ref() && (joins || *id != server.host));
        self.hosts.entry(server.host.clone()).and_modify(|host| host.joining = false);
    }

    fn gossip(&self, sees: impl Fn(&str) -> bool) -> Arc<Gossip> {
        let addresses = |keep: &dyn Fn(&str, &Host) -> bool| {
            self.hosts.iter().filter(|(id, host)| keep(id, host)).map(|(_, host)| host.address.clone()).collect()
        };
        Arc::new(Gossip {
            hosts: self.hosts.iter().map(|(id, host)| (id.clone(), host.address.clone())).collect(),
            live: addresses(&|id, _| sees(id)),
            joining: addresses(&|_, host| host.joining),
        })
    }

    fn node(&self, name: &str, server: &Server, gossip: Arc<Gossip>, access: &Access) -> Node {
        let mut node = Node {
            address: server.address.clone(),
            mode: server.mode,
            host_id: Some(server.host.clone()),
            version: Some(server.version),
            serves_clients: matches!(server.mode, Mode::Normal | Mode::Leaving),
            schema: server.version.major.to_string(),
            gossip,
            streams: Vec::from_iter((server.streams_for > 0).then_some(Stream { is_rebuild: false, mark: 0 })),
            ..Node::default()
        };
        for (_, Command { request, .. }, seconds_left) in self.jobs.running().filter(|(member, ..)| *member == name) {
            // The progress of a short job would only multiply the states that are explored.
            let mark = seconds_left / 10;
            match request.stoppable() {
                Some(Stoppable::Cleanup) => node.compactions.push((Compaction::Cleanup, mark)),
                Some(Stoppable::Upgrade) => node.compactions.push((Compaction::Upgrade, mark)),
                Some(Stoppable::Repair) => node.compactions.push((Compaction::Validation, mark)),
                None => node.streams.push(Stream { is_rebuild: request.is_rebuild(), mark }),
            }
        }
        for (_, number) in access.receipts.iter().filter(|(member, _)| member == name) {
            let ended = self.jobs.result(number).cloned().map_or(Repair::Forgotten, Repair::Ended);
            node.repairs.push((number.clone(), if self.jobs.is_running(number) { Repair::Running } else { ended }));
        }
        node
    }
}

impl Model for Ring {
    type Engine = Cassandra;

    const UPGRADE: [&'static str; 2] = ["4.1.10", "5.0.6"];
    const DATA: &'static [&'static str] = &["keyspace app dc1=3"];
    // A member that joined and lost its volume unseen cannot be told from a node that somebody else added.
    const STANDSTILLS: &'static [&'static Check] = &[MEMBERS_KNOWN];
    // One is followed by its number and can be stopped, and the other is neither.
    const TASKS: &'static [&'static str] = &["Repair", "Rebuild"];

    fn start(&mut self, name: &str, version: Version, launch: &Launch, files: &mut Files) -> Result<(), String> {
        self.start_server(name, version, launch, files)
    }

    fn join_at_once(&mut self, name: &str, files: &mut Files) {
        self.servers.entry(name.to_owned()).and_modify(|server| server.streams_for = 0);
        self.finish_streaming(name, files);
    }

    fn stop(&mut self, name: &str) {
        self.jobs.abort(name, |_| true, "connection reset");
        // Gossip forgets a joiner that goes silent.
        if let Some(server) = self.servers.remove(name) {
            self.hosts.retain(|id, host| *id != server.host || !host.joining);
        }
    }

    fn tick(&mut self, hosts: &mut Hosts) {
        self.servers.iter_mut().for_each(|(name, server)| server.isolated = hosts[name.as_str()].isolated);
        let streaming = self.servers.iter().filter(|(_, server)| server.streams_for > 0 && !server.isolated);
        for name in streaming.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            let replaced = self.servers[&name].replaces.clone();
            let live: BTreeSet<&str> = self.live().collect();
            if self.members().all(|(id, _)| live.contains(id.as_str()) || Some(id) == replaced.as_ref()) {
                self.servers.entry(name.clone()).and_modify(|server| server.streams_for -= 1);
            }
            if self.servers[&name].streams_for == 0 {
                self.finish_streaming(&name, hosts.get_mut(name.as_str()).expect("a running server has a host").files);
            }
        }
        if self.jobs.running().next().is_some() {
            let live: BTreeSet<&str> = self.live().collect();
            let is_whole = self.members().all(|(id, _)| live.contains(id.as_str()));
            for command in self.jobs.tick(|_, job| is_whole || !matches!(job.request, Request::Decommission { .. })) {
                self.finish(
                    &command,
                    hosts.get_mut(command.member.as_str()).expect("a job ends with its server").files,
                );
            }
        }
    }

    fn is_ready(&self, name: &str) -> bool {
        self.servers.get(name).is_some_and(|server| matches!(server.mode, Mode::Normal | Mode::Leaving))
    }

    fn observe(&self, access: &Access) -> Facts {
        let asked = self.servers.iter().filter(|(name, _)| access.addresses.contains_key(*name));
        let live: BTreeSet<&str> = self.live().collect();
        let shared = self.gossip(|host| live.contains(host));
        let gossip = |server: &Server| match live.contains(server.host.as_str()) {
            true => shared.clone(),
            false => self.gossip(|host| host == server.host || (!server.isolated && live.contains(host))),
        };
        let nodes =
            asked.map(|(name, server)| (name.clone(), self.node(name, server, gossip(server), access))).collect();
        Facts { keyspaces: crate::observe::schema_witness(&nodes).map(|_| self.keyspaces.clone()), nodes }
    }

    fn perform(&mut self, access: &Access, command: &Command, hosts: &mut Hosts) -> Result<Performed, String> {
        model::connect(access, hosts, &command.member)?;
        self.carry_out(command)
    }

    fn jobs(&self) -> Option<&ServerJobs<Command>> {
        Some(&self.jobs)
    }

    fn jobs_mut(&mut self) -> Option<&mut ServerJobs<Command>> {
        Some(&mut self.jobs)
    }

    /// `keyspace NAME DATACENTER=COPIES...` creates or alters one; with no copies it is dropped.
    /// `ghost` puts each decommissioned node back into the ring, dead, as stale gossip does.
    /// `jobs-take SECONDS` is for every later job. `removenode POD` is nodetool's.
    fn script(&mut self, text: &str) -> Result<(), String> {
        if let Some(seconds) = text.strip_prefix("jobs-take ") {
            self.job_seconds = Some(seconds.parse().map_err(|_| "bad seconds")?);
            return Ok(());
        }
        if let Some(pod) = text.strip_prefix("removenode ") {
            self.hosts.retain(|_, host| !host.pod.ends_with(pod));
            return Ok(());
        }
        if text == "ghost" {
            for (pod, server) in self.servers.iter().filter(|(_, server)| server.mode == Mode::Decommissioned) {
                let (address, datacenter) = ("an-old-address".to_owned(), server.datacenter.clone());
                self.hosts.insert(server.host.clone(), Host { pod: pod.clone(), address, datacenter, joining: false });
            }
            return Ok(());
        }
        let ["keyspace", name, copies @ ..] = &text.split(' ').collect::<Vec<_>>()[..] else {
            return Err(format!("there is no command {text:?}"));
        };
        let replication =
            Replication::parse(&format!("NetworkTopologyStrategy {{{}}}", copies.join(", "))).ok_or("bad copies")?;
        let mut lacking = self.lacking.remove(*name).unwrap_or_default();
        if let Some(before) = self.keyspaces.0.remove(*name) {
            // A host keeps the rows of a keyspace that leaves it.
            let (had, had_not): (Vec<_>, Vec<_>) = self
                .hosts
                .iter()
                .partition(|(id, host)| before.copies_in(&host.datacenter) > 0 && !lacking.contains(*id));
            self.once_held.extend(had.into_iter().map(|(id, _)| ((*name).to_owned(), id.clone())));
            lacking.extend(
                had_not
                    .into_iter()
                    .map(|(id, _)| id.clone())
                    .filter(|id| !self.once_held.contains(&((*name).to_owned(), id.clone()))),
            );
        }
        lacking.retain(|id| self.hosts.get(id).is_some_and(|host| replication.copies_in(&host.datacenter) > 0));
        if !copies.is_empty() {
            self.lacking.insert((*name).to_owned(), lacking);
            self.keyspaces.0.insert((*name).to_owned(), replication);
        }
        Ok(())
    }

    fn truth(&self) -> Truth {
        let mut members = BTreeSet::new();
        for (_, host) in self.members() {
            if !members.insert(host.pod.clone()) {
                members.insert(format!("{}-twice", host.pod));
            }
        }
        let live: BTreeSet<&str> = self.live().collect();
        let up: BTreeSet<String> =
            self.members().filter(|(id, _)| live.contains(id.as_str())).map(|(_, host)| host.pod.clone()).collect();
        let keyspaces = self.keyspaces.0.iter().map(|(name, replication)| {
            format!("{name}: {replication:?}, missing on {}", self.lacking.get(name).map_or(0, BTreeSet::len))
        });
        let modes: BTreeSet<&str> =
            self.servers.values().filter_map(|server| server.compatibility_mode.as_deref()).collect();
        let has_left = |pod: &String| self.servers.get(pod).is_some_and(|server| server.mode == Mode::Decommissioned);
        Truth {
            awaited: members.difference(&up).filter(|pod| !has_left(pod)).cloned().collect(),
            members,
            irreplaceable: self.needed_for_quorum(),
            serving: !up.is_empty(),
            up,
            foundings: self.foundings,
            lost_writes: self.lost_writes,
            details: keyspaces.chain([format!("compatibility modes: {modes:?}")]).collect(),
            ..Truth::default()
        }
    }
}
