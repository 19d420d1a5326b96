//! The ZooKeeper engine: `ZooKeeperCluster`, for ZooKeeper 3.8 and 3.9.
//!
//! Membership changes by dynamic reconfiguration, one member at a time. Members are observed through
//! four-letter words, which open no session and so write nothing to the ensemble's log.

mod advisories;
mod backup;
mod checks;
mod config;
mod facts;
mod four_letter;
mod handover;
mod joining;
mod known_keys;
mod launch;
mod logins;
mod membership;
mod model;
mod outside;
mod reconfigure;
mod recovery;
mod session;
mod spec;
mod tls;
mod users;

pub use facts::Facts;
pub use model::Ensemble;
use rackwright_core::api::{BackupMethod, Check, Info, Modes, NoFields, PodInfo, Port, Refusal};
use rackwright_core::engine::{
    Accounts, Backups, Healing, Joining, Launch, Layout, Lookout, Recovery, Reports, Restarts, Start, Upkeep, quorum,
};
use rackwright_core::stored::{Roster, Seat, SecretData};
use rackwright_core::view::{Access, Checks, Cluster, Member, Observation, Performed, Progress, Topology};
use rackwright_core::{Database, Engine};
pub use reconfigure::Command;
pub use spec::{ZooKeeperSpec, ZooKeeperStatus};

/// These share their data and wire formats, so a cluster can go either way between them.
const RELEASE_LINES: [(u32, u32); 2] = [(3, 8), (3, 9)];

const CLIENT_PORT: u16 = 2181;
const QUORUM_PORT: u16 = 2888;
const ELECTION_PORT: u16 = 3888;
const METRICS_PORT: u16 = 7000;

/// The engine.
pub struct ZooKeeper;

impl Database for ZooKeeper {
    const INFO: Info = Info {
        name: "zookeeper",
        code: "zk",
        kind: "ZooKeeperCluster",
        description: "An Apache ZooKeeper ensemble, run rack by rack.",
        repository: "docker.io/library/zookeeper",
        jvm: true,
        dotted_config: true,
        pod: PodInfo {
            agents: &[users::PROVIDER],
            log_folder: Some("log"),
            unread_variables: &["JVMFLAGS", "SERVER_JVMFLAGS", "ZK_SERVER_HEAP", "ZOO_"],
            ..PodInfo::DEFAULT
        },
        client_port: Port { name: "client", number: CLIENT_PORT },
        other_ports: &[
            Port { name: "quorum", number: QUORUM_PORT },
            Port { name: "election", number: ELECTION_PORT },
            Port { name: "metrics", number: METRICS_PORT },
        ],
        admin: "super",
        tls: Modes::ALL,
        backups: Some(BackupMethod::OneMember),
        // 255 is reserved when TTL nodes are on.
        max_members: 254,
        ..Info::DEFAULT
    };

    type Spec = ZooKeeperSpec;
    type Rack = NoFields;
    type Status = ZooKeeperStatus;
    type Facts = Facts;
    type Command = Command;
}

impl Engine for ZooKeeper {
    const CHECKS: &'static [&'static Check] = checks::ALL;
    const LAYOUT: &'static dyn Layout<Self> = &Self;
    const RESTARTS: &'static dyn Restarts<Self> = &Self;
    const HEALING: &'static dyn Healing<Self> = &Self;
    const RECOVERY: &'static dyn Recovery<Self> = &Self;
    const BACKUPS: &'static dyn Backups<Self> = &Self;
    const JOINING: &'static dyn Joining<Self> = &Self;
    const ACCOUNTS: &'static dyn Accounts<Self> = &Self;
    const UPKEEP: &'static dyn Upkeep<Self> = &Self;
    const REPORTS: &'static dyn Reports<Self> = &Self;

    fn check_spec(topology: &Topology<Self>) -> Vec<Refusal> {
        let version = topology.check_version("ZooKeeper", &RELEASE_LINES);
        version.into_iter().chain(topology.check_layers(config::check)).collect()
    }

    fn launch(start: &Start) -> Result<Launch, String> {
        launch::launch(start)
    }

    async fn probe(seat: &Seat, _secrets: &SecretData) -> bool {
        four_letter::serves_as_member(seat.id).await
    }

    fn lookout(_member: &str, _secrets: &SecretData) -> Option<Lookout> {
        Some(Lookout::new(four_letter::glance))
    }

    async fn observe(access: &Access) -> Facts {
        let (replies, mut resolved) = futures::join!(four_letter::ask_all(access), handover::resolve_voters(access));
        resolved.retain(|name| replies.get(name).is_some_and(handover::has_outlasted_caches));
        let mut facts = Facts { replies, resolved, ..Facts::default() };
        outside::observe(access, &mut facts).await;
        if reconfigure::needs_meta_root(access)
            && let Some(door) = facts.door(&access.roster)
        {
            facts.meta_root = session::read_meta_root(access, &door).await;
        }
        facts
    }

    fn interpret(facts: &Facts, roster: &Roster) -> Observation {
        facts.interpret(roster)
    }

    async fn perform(access: &Access, command: &Command) -> Result<Performed, String> {
        session::perform(access, command).await.map(|()| Performed::Done)
    }

    fn join(cluster: &Cluster<Self>, member: &Member) -> Progress<Command> {
        reconfigure::join(cluster, member)
    }

    fn leave(cluster: &Cluster<Self>, member: &Member) -> Progress<Command> {
        reconfigure::leave(cluster, member)
    }

    fn may_replace(cluster: &Cluster<Self>, member: &Member) -> Checks {
        quorum::survives_loss(cluster, member)
    }
}
