//! The Cassandra engine: `CassandraCluster`, for Cassandra 4.1 and 5.0.
//!
//! Members are observed and administered through the Jolokia agent, and are known by their host IDs.
//! Roles and the system keyspaces' replication are set over CQL.

mod advisories;
mod changes;
mod command;
mod config;
mod cql;
mod data;
mod facts;
mod identity;
mod jolokia;
mod keyspaces;
mod launch;
mod membership;
mod model;
mod observe;
mod perform;
mod placement;
mod roles;
mod schema;
mod seeds;
mod spec;
mod tasks;
mod tls;
mod upgrade;

use rackwright_core::Engine;
use rackwright_core::api::{ActionState, Rule, ShutdownStatus, Spec};
use rackwright_core::cluster::{Cluster, Member, Rack};
use rackwright_core::engine::{Advisory, Chore, ClientService, Info, NoFields, Port, Task, TaskType};
use rackwright_core::launch::{Launch, Start};
use rackwright_core::names::Names;
use rackwright_core::observation::{Access, Observation};
use rackwright_core::roster::{Roster, Seat};
use rackwright_core::secrets::SecretData;
use rackwright_core::tls::Modes;
use rackwright_core::topology::{Group, Topology};
use rackwright_core::verdict::{Checks, Progress, Refusal};

pub use command::Command;
pub use facts::Facts;
pub use model::Ring;
pub use spec::{CassandraRack, CassandraSpec, Datacenter};

const CQL: Port = Port { name: "cql", number: 9042 };
const PEERS: Port = Port { name: "internode", number: 7000 };
const METRICS: Port = Port { name: "metrics", number: 9404 };

/// The engine.
pub struct Cassandra;

impl Engine for Cassandra {
    const INFO: Info = Info {
        name: "cassandra",
        code: "cass",
        kind: "CassandraCluster",
        description: "An Apache Cassandra cluster, run datacenter by datacenter and rack by rack.",
        repository: "docker.io/library/cassandra",
        jvm: true,
        user: 999,
        volume_path: "/var/lib/cassandra",
        client_port: CQL,
        other_ports: &[PEERS, METRICS],
        default_cpu: "250m",
        default_memory: "2Gi",
        grace_seconds: 300,
        tls: Modes::ALL,
        founders: 1,
        max_members: 1000,
        group_removal: "DeleteDC",
        agents: &[launch::JOLOKIA_AGENT, launch::METRICS_AGENT],
        live_note: Some(seeds::NOTE),
        ..Info::DEFAULT
    };

    const TASKS: &'static [TaskType] = &tasks::TYPES;
    const UNLOCKABLE: &'static [&'static str] = &["no-cleanup", "replicas-up", "schema-agreed", "upkeep-done"];

    type Spec = CassandraSpec;
    type Rack = CassandraRack;
    type Status = NoFields;
    type Facts = Facts;
    type Command = Command;

    fn groups(spec: &Spec<Self>) -> Result<Vec<Group>, Refusal> {
        spec::groups(spec)
    }

    fn crd_rules() -> Vec<Rule> {
        spec::DATACENTERS.crd_rules(&Self::INFO)
    }

    fn check_spec(topology: &Topology<Self>) -> Vec<Refusal> {
        [upgrade::check_spec(topology), spec::check_names(topology), topology.check_layers(config::check)].concat()
    }

    fn check_change(cluster: &Cluster<Self>, wanted: &Topology<Self>) -> Vec<Refusal> {
        [upgrade::check_change(cluster, wanted), changes::check(cluster, wanted)].concat()
    }

    fn services(names: &Names, topology: &Topology<Self>) -> Vec<ClientService> {
        let mut groups: Vec<&Group> = topology.groups.iter().collect();
        // Applications are given the first Service, which must have members.
        groups.sort_by_key(|group| group.spec.replicas == 0);
        let of_group = |group: &Group| {
            [("", CQL), ("-metrics", METRICS)].map(|(suffix, port)| ClientService {
                name: format!("{}-{}{suffix}", names.prefix, group.name),
                group: Some(group.name.clone()),
                ports: vec![port],
            })
        };
        groups.into_iter().flat_map(of_group).collect()
    }

    fn launch(start: &Start) -> Result<Launch, String> {
        launch::launch(start)
    }

    /// CQL is served from when a node has its data until it is drained or has left.
    async fn probe(_seat: &Seat, _secrets: &SecretData) -> bool {
        tokio::net::TcpStream::connect(("127.0.0.1", CQL.number)).await.is_ok()
    }

    async fn reload(secrets: &SecretData) -> Result<(), String> {
        tls::reload(secrets).await
    }

    async fn observe(access: &Access) -> Facts {
        observe::facts(access).await
    }

    fn interpret(facts: &Facts, roster: &Roster) -> Observation {
        facts.interpret(roster)
    }

    async fn perform(access: &Access, command: &Command) -> Result<(), String> {
        perform::perform(access, command).await
    }

    fn may_join(cluster: &Cluster<Self>, member: &Member) -> Checks {
        membership::may_join(cluster, member)
    }

    fn join(cluster: &Cluster<Self>, member: &Member) -> Progress<Command> {
        membership::join(cluster, member)
    }

    fn may_remove(cluster: &Cluster<Self>, member: &Member) -> Checks {
        membership::may_remove(cluster, member)
    }

    fn leave(cluster: &Cluster<Self>, member: &Member) -> Progress<Command> {
        membership::leave(cluster, member)
    }

    fn departure(cluster: &Cluster<Self>, member: &Member) -> Option<(ShutdownStatus, String)> {
        membership::replication_obstacle(cluster, member).map(|wait| (ShutdownStatus::Stalled, wait.message))
    }

    fn may_restart(cluster: &Cluster<Self>, member: &Member) -> Checks {
        membership::may_restart(cluster, &[member])
    }

    fn may_restart_each(cluster: &Cluster<Self>, members: &[&Member]) -> Checks {
        membership::may_restart(cluster, members)
    }

    fn may_restart_together(cluster: &Cluster<Self>, members: &[&Member]) -> Checks {
        placement::survives_round(cluster, members)
    }

    fn before_restart(cluster: &Cluster<Self>, member: &Member) -> Progress<Command> {
        membership::drain(cluster, member)
    }

    fn restart_warning(cluster: &Cluster<Self>, member: &Member) -> Option<String> {
        advisories::unreplicated(cluster, member)
    }

    fn may_replace(cluster: &Cluster<Self>, member: &Member) -> Checks {
        membership::may_replace(cluster, member)
    }

    fn task(cluster: &Cluster<Self>, member: &Member, task: &Task) -> Result<(Command, Checks), Refusal> {
        tasks::command(cluster, member, task)
    }

    fn may_change_administrator(cluster: &Cluster<Self>) -> Checks {
        roles::may_change_administrator(cluster)
    }

    fn needs_new_pod(cluster: &Cluster<Self>, member: &Member) -> Option<String> {
        identity::address_collision(cluster, member)
    }

    fn chores(cluster: &Cluster<Self>) -> Vec<Chore<Command>> {
        let mut chores = identity::chores(cluster);
        chores.extend(data::notes(cluster));
        chores.extend(seeds::note_settled(cluster));
        chores.extend(
            seeds::chore(cluster)
                .or_else(|| membership::upkeep(cluster).filter(|_| membership::has_room_for_upkeep(cluster))),
        );
        chores
    }

    fn activity(cluster: &Cluster<Self>, rack: &Rack) -> Option<(&'static str, ActionState)> {
        seeds::activity(cluster, rack)
    }

    fn advisories(cluster: &Cluster<Self>) -> Vec<Advisory> {
        advisories::all(cluster)
    }
}
