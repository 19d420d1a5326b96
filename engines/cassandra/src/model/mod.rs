//! A model of a ring, for the simulator. It starts from the files that the real `launch` writes, and it keeps
//! the dangers of the real thing: an empty seed takes tokens with no data, an empty volume joins as one more
//! node, and a restart forgets a decommission.

mod commands;
mod outsiders;
mod rows;
mod script;
mod start;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rackwright_core::api::checks::OLD_SIDE_ACTS;
use rackwright_core::api::{Check, Version};
use rackwright_core::engine::Launch;
use rackwright_core::engine::model::{self, Files, Hosts, Model, OUTSIDERS, OutsideEvent, ServerJobs, Truth};
use rackwright_core::engine::quorum::majority;
use rackwright_core::view::{Access, Performed};

use self::rows::{Rows, Source};
use crate::command::{Request, Stoppable};
use crate::definitions::{Definition, Definitions};
use crate::facts::{Compaction, Facts, Gossip, Mode, Node, Repair, Stream};
use crate::keyspaces::{AUTH, Keyspaces};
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
    definitions: BTreeMap<String, Definition>,
    schema_changes: i64,
    rows: Rows,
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
    given_up: u8,
    lost_writes: u64,
    outside: outsiders::Outside,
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
    /// It has missed the end of a repair, and takes part in no other until it is told to stop.
    has_stale_session: bool,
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

    fn is_whole(&self) -> bool {
        let live: BTreeSet<&str> = self.live().collect();
        self.members().all(|(id, _)| live.contains(id.as_str()))
    }

    fn is_repairing(&self) -> bool {
        self.jobs.running().any(|(_, command, _)| matches!(command.request, Request::Repair(_)))
    }

    fn has_stale_session(&self) -> bool {
        self.servers.values().any(|server| server.has_stale_session)
    }

    /// A login reads the roles at `LOCAL_QUORUM`.
    fn takes_logins(&self, datacenter: &str) -> bool {
        let copies = self.keyspaces.0[AUTH].copies_in(datacenter);
        let local = || self.members().filter(|(_, host)| host.datacenter == datacenter);
        let down = if self.is_whole() { 0 } else { local().filter(|(id, _)| !self.is_live(id)).count() };
        (copies == 0 && !self.has_outsiders()) || copies.min(local().count()).saturating_sub(down) >= majority(copies)
    }

    fn definitions(&self, access: &Access, witness: &str, schema: &str) -> Definitions {
        if Definitions::are_noted(access, &self.keyspaces, schema) {
            Definitions::AsNoted
        } else if self.takes_logins(&self.servers[witness].datacenter) {
            Definitions::Read { schema: schema.to_owned(), keyspaces: self.definitions.clone() }
        } else {
            Definitions::Unknown
        }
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
        let (host, replaced) = (server.host.clone(), server.replaces.clone());
        self.move_ranges(if replaced.is_some() && joins { Source::AnyReplica } else { Source::Predecessor }, |hosts| {
            hosts.retain(|id, _| Some(id) != replaced.as_ref() && (joins || *id != host));
            hosts.entry(host).and_modify(|host| host.joining = false);
        });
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

    fn node(&self, name: &str, server: &Server, gossip: Arc<Gossip>) -> Node {
        let mut node = Node {
            address: server.address.clone(),
            mode: server.mode,
            host_id: Some(server.host.clone()),
            version: Some(server.version),
            serves_clients: matches!(server.mode, Mode::Normal | Mode::Leaving),
            schema: format!("{}-{}", server.version.major, self.schema_changes),
            gossip,
            streams: Vec::from_iter((server.streams_for > 0).then_some(Stream {
                is_rebuild: false,
                is_repair: false,
                mark: 0,
            })),
            compactions: Vec::from_iter(server.has_stale_session.then_some((Compaction::Validation, 0))),
            ..Node::default()
        };
        for (_, Command { request, .. }, seconds_left) in self.jobs.running().filter(|(member, ..)| *member == name) {
            // The progress of a short job would only multiply the states that are explored.
            let mark = seconds_left / 10;
            match request.stoppable() {
                Some(Stoppable::Cleanup) => node.compactions.push((Compaction::Cleanup, mark)),
                Some(Stoppable::Upgrade) => node.compactions.push((Compaction::Upgrade, mark)),
                Some(Stoppable::Repair) if self.has_stale_session() => {}
                Some(Stoppable::Repair) => node.compactions.push((Compaction::Validation, mark)),
                None => node.streams.push(Stream { is_rebuild: request.is_rebuild(), is_repair: false, mark }),
            }
        }
        node
    }
}

impl Model for Ring {
    type Engine = Cassandra;

    const UPGRADE: [&'static str; 2] = ["4.1.10", "5.0.6"];
    const DATA: &'static [&'static str] = &["keyspace app dc1=3"];
    // One is followed by its number and can be stopped, and the other is neither.
    const TASKS: &'static [&'static str] = &["Repair", "Rebuild"];
    const CLIENTS: &'static [&'static str] = &[
        "steady; keyspace late dc1=1; write late; keyspace late dc1=3",
        "steady; write app",
        "steady; keyspace app dc1=1; write app; keyspace app dc1=3",
        "steady; keyspace app dc1=2",
        "write-in old app",
        "write-in dc1 app",
    ];
    // No member is left to remove the last one of a move that is called off.
    const STANDSTILLS: &'static [&'static Check] = &[OLD_SIDE_ACTS];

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
        self.servers
            .iter_mut()
            .for_each(|(name, server)| server.isolated = hosts.get(name.as_str()).is_some_and(|host| host.isolated));
        let streaming = self.servers.iter().filter(|(_, server)| server.streams_for > 0 && !server.isolated);
        for name in streaming.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            if self.servers[&name].replaces.as_ref().map_or_else(|| self.is_whole(), |old| self.has_sources_for(old)) {
                self.servers.entry(name.clone()).and_modify(|server| server.streams_for -= 1);
            }
            if self.servers[&name].streams_for == 0 {
                self.finish_streaming(&name, hosts.get_mut(name.as_str()).expect("a running server has a host").files);
            }
        }
        if self.jobs.running().next().is_some() {
            let (is_whole, is_blocked) = (self.is_whole(), self.has_stale_session());
            let can_go_on = |_: &str, job: &Command| match job.request {
                Request::Decommission { .. } => is_whole,
                Request::Repair(_) => !is_blocked,
                _ => true,
            };
            for command in self.jobs.tick(can_go_on) {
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
        let nodes = asked.map(|(name, server)| (name.clone(), self.node(name, server, gossip(server)))).collect();
        let witness = crate::observe::schema_witness(&nodes);
        let repair = |(_, receipt): &(String, String)| {
            let ended = self.jobs.result(receipt).cloned().map_or(Repair::Forgotten, Repair::Ended);
            (receipt.clone(), if self.jobs.is_running(receipt) { Repair::Running } else { ended })
        };
        let mut facts = Facts {
            keyspaces: witness.map(|_| self.keyspaces.clone()),
            definitions: witness.map(|name| self.definitions(access, name, &nodes[name].schema)).unwrap_or_default(),
            repairs: access.receipts.iter().filter(|(member, _)| nodes.contains_key(member)).map(repair).collect(),
            nodes,
            ..Facts::default()
        };
        self.observe_outsiders(access, &mut facts);
        facts
    }

    fn perform(&mut self, access: &Access, command: &Command, hosts: &mut Hosts) -> Result<Performed, String> {
        if let Request::Farewell { datacenters, .. } = &command.request {
            return self.farewell(datacenters);
        }
        model::connect(access, hosts, &command.member)?;
        self.carry_out(command)
    }

    fn jobs(&self) -> Option<&ServerJobs<Command>> {
        Some(&self.jobs)
    }

    fn jobs_mut(&mut self) -> Option<&mut ServerJobs<Command>> {
        Some(&mut self.jobs)
    }

    fn befall_outsiders(&mut self, event: OutsideEvent) {
        self.befall(event);
    }

    fn script(&mut self, text: &str) -> Result<(), String> {
        self.obey(text)
    }

    fn accept_loss(&mut self, intact: &[&Files]) {
        self.keep_rows_of(&intact.iter().filter_map(|files| files.get(HOST_ID_FILE).cloned()).collect());
    }

    fn truth(&self) -> Truth {
        let mut members = BTreeSet::new();
        for (_, host) in self.members() {
            if !members.insert(host.pod.clone()) {
                members.insert(format!("{}-twice", host.pod));
            }
        }
        let outsiders = members.extract_if(.., |name| OUTSIDERS.contains(&name.as_str())).collect();
        let live: BTreeSet<&str> = self.live().collect();
        let up: BTreeSet<String> =
            self.members().filter(|(id, _)| live.contains(id.as_str())).map(|(_, host)| host.pod.clone()).collect();
        let keyspaces = self
            .keyspaces
            .0
            .iter()
            .map(|(name, replication)| format!("{name}: {replication:?}, missing on {}", self.lacking(name)));
        let modes: BTreeSet<&str> =
            self.servers.values().filter_map(|server| server.compatibility_mode.as_deref()).collect();
        // The last node that runs is cut off from nobody.
        let running = Vec::from_iter(self.servers.values().filter(|server| server.gossips()));
        let is_alone = matches!(running[..], [last] if last.mode == Mode::Normal);
        let has_left = |pod: &String| self.servers.get(pod).is_some_and(|server| server.mode == Mode::Decommissioned);
        Truth {
            awaited: members.difference(&up).filter(|pod| !has_left(pod)).cloned().collect(),
            members,
            outsiders,
            traces: self.traces(),
            irreplaceable: self.needed_for_quorum(),
            serving: !up.is_empty() || is_alone,
            up,
            sole_holders: self.sole_holders(),
            given_up: self.given_up,
            foundings: self.foundings,
            lost_writes: self.lost_writes,
            details: keyspaces.chain([format!("compatibility modes: {modes:?}")]).collect(),
            ..Truth::default()
        }
    }
}
