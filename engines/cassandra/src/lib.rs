//! The Cassandra engine: `CassandraCluster`, for Cassandra 4.1 and 5.0.
//!
//! Members are observed and administered through the Jolokia agent, and are known by their host IDs.
//! Roles and the system keyspaces' replication are set over CQL.

mod advisories;
mod backup;
mod changes;
mod checks;
mod command;
mod config;
mod copies;
mod cql;
mod data;
mod definitions;
mod facts;
mod identity;
mod jobs;
mod jolokia;
mod jvm;
mod keyspaces;
mod launch;
mod membership;
mod metrics;
mod model;
mod observe;
mod outside;
mod perform;
mod placement;
mod recovery;
mod repair;
mod restart;
mod roles;
mod schema;
mod seeds;
mod spec;
mod tasks;
mod tls;
mod upgrade;
mod upkeep;
mod users;

pub use command::Command;
pub use facts::Facts;
pub use metrics::MetricsSpec;
pub use model::Ring;
use rackwright_core::api::{BackupMethod, Check, Info, Modes, NoFields, PodInfo, Port, Refusal};
use rackwright_core::engine::{
    Accounts, Backups, Healing, Jobs, Joining, Launch, Layout, Lookout, Recovery, Reports, Restarts, Start, Tasks,
    Upkeep,
};
use rackwright_core::stored::{Roster, Seat, SecretData};
use rackwright_core::view::{Access, Checks, Cluster, Member, Observation, Performed, Progress, Topology};
use rackwright_core::{Database, Engine};
pub use repair::settings::RepairSpec;
pub use spec::{CassandraRack, CassandraSpec, Datacenter};

const CQL: Port = Port { name: "cql", number: 9042 };
const PEERS: Port = Port { name: "internode", number: 7000 };
const METRICS: Port = Port { name: "metrics", number: 9404 };

/// The engine.
pub struct Cassandra;

impl Database for Cassandra {
    const INFO: Info = Info {
        name: "cassandra",
        code: "cass",
        kind: "CassandraCluster",
        description: "An Apache Cassandra cluster, run datacenter by datacenter and rack by rack.",
        repository: "docker.io/library/cassandra",
        jvm: true,
        pod: PodInfo {
            user: 999,
            volume_path: "/var/lib/cassandra",
            default_cpu: "250m",
            default_memory: "2Gi",
            grace_seconds: 300,
            log_folder: Some(config::COMMIT_LOG),
            tunnels: &[jolokia::PORT],
            unread_variables: jvm::UNREAD_VARIABLES,
            agents: &[launch::JOLOKIA_AGENT, launch::METRICS_AGENT, launch::FIRST_ROLE_AGENT, launch::IMPORT_AGENT],
            ..PodInfo::DEFAULT
        },
        client_port: CQL,
        other_ports: &[PEERS, METRICS],
        tls: Modes::ALL,
        announces_address: true,
        backups: Some(BackupMethod::EveryMember),
        founders: 1,
        max_members: 1000,
        ..Info::DEFAULT
    };

    type Spec = CassandraSpec;
    type Rack = CassandraRack;
    type Status = NoFields;
    type Facts = Facts;
    type Command = Command;
}

impl Engine for Cassandra {
    const CHECKS: &'static [&'static Check] = checks::ALL;
    const LAYOUT: &'static dyn Layout<Self> = &Self;
    const RESTARTS: &'static dyn Restarts<Self> = &Self;
    const HEALING: &'static dyn Healing<Self> = &Self;
    const RECOVERY: &'static dyn Recovery<Self> = &Self;
    const BACKUPS: &'static dyn Backups<Self> = &Self;
    const JOINING: &'static dyn Joining<Self> = &Self;
    const ACCOUNTS: &'static dyn Accounts<Self> = &Self;
    const UPKEEP: &'static dyn Upkeep<Self> = &Self;
    const JOBS: &'static dyn Jobs<Self> = &Self;
    const TASKS: &'static dyn Tasks<Self> = &Self;
    const REPORTS: &'static dyn Reports<Self> = &Self;

    fn check_spec(topology: &Topology<Self>) -> Vec<Refusal> {
        let repair = Vec::from_iter(topology.spec.own.repair.check());
        [
            upgrade::check_spec(topology),
            spec::check_names(topology),
            users::check(topology),
            repair,
            topology.check_layers(|layer| config::check(topology, layer)),
        ]
        .concat()
    }

    fn check_change(cluster: &Cluster<Self>, wanted: &Topology<Self>) -> Vec<Refusal> {
        [upgrade::check_change(cluster, wanted), changes::check(cluster, wanted)].concat()
    }

    fn launch(start: &Start) -> Result<Launch, String> {
        launch::launch(start)
    }

    /// CQL is served from when a node has its data until it is drained or has left.
    async fn probe(_seat: &Seat, _secrets: &SecretData) -> bool {
        tokio::net::TcpStream::connect(("127.0.0.1", CQL.number)).await.is_ok() && jolokia::answers_here().await.is_ok()
    }

    async fn reload(secrets: &SecretData) -> Result<(), String> {
        tls::reload(secrets).await
    }

    fn lookout(_member: &str, secrets: &SecretData) -> Option<Lookout> {
        observe::lookout(secrets)
    }

    async fn observe(access: &Access) -> Facts {
        observe::facts(access).await
    }

    fn interpret(facts: &Facts, roster: &Roster) -> Observation {
        facts.interpret(roster)
    }

    async fn perform(access: &Access, command: &Command) -> Result<Performed, String> {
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

    fn may_restart(cluster: &Cluster<Self>, members: &[&Member]) -> Checks {
        restart::may_restart(cluster, members)
    }

    fn may_replace(cluster: &Cluster<Self>, member: &Member) -> Checks {
        membership::may_replace(cluster, member)
    }
}
