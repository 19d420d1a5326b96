//! The etcd engine: `EtcdCluster`, for etcd 3.4. It is the worked example of `docs/design/writing-an-engine.md`.

mod api;
mod launch;
mod membership;
mod model;

use rackwright_core::api::{Info, Modes, NoFields, PodInfo, Port, Refusal, TlsMode};
use rackwright_core::engine::quorum::{self, Majority};
use rackwright_core::engine::{Admission, Launch, Reports, Restarts, Start, Upkeep};
use rackwright_core::stored::{PEER, Roster, Seat, SecretData};
use rackwright_core::view::{Access, Checks, Cluster, Member, Observation, Performed, Progress, Topology};
use rackwright_core::{Database, Engine};

pub use self::api::{Command, Facts};
pub use self::model::Raft;

const CLIENT_PORT: u16 = 2379;
const PEER_PORT: u16 = 2380;
const METRICS_PORT: u16 = 2381;
/// On loopback, for the probe and the operator's tunnel.
const LOCAL_PORT: u16 = 2382;

/// The engine.
pub struct Etcd;

impl Database for Etcd {
    const INFO: Info = Info {
        name: "etcd",
        code: "etcd",
        kind: "EtcdCluster",
        description: "An etcd cluster, run rack by rack.",
        repository: "quay.io/coreos/etcd",
        tag_prefix: "v",
        client_port: Port { name: "client", number: CLIENT_PORT },
        other_ports: &[Port { name: "peer", number: PEER_PORT }, Port { name: "metrics", number: METRICS_PORT }],
        pod: PodInfo { tunnels: &[LOCAL_PORT], ..PodInfo::DEFAULT },
        url_scheme: Some(TlsMode::scheme),
        admin: "root",
        tls: Modes { peer: &[TlsMode::Required], client: &[TlsMode::Required, TlsMode::Disabled] },
        ..Info::DEFAULT
    };

    type Spec = NoFields;
    type Rack = NoFields;
    type Status = NoFields;
    type Facts = Facts;
    type Command = Command;
}

impl Engine for Etcd {
    const ADMISSION: &'static dyn Admission = &Self;
    const RESTARTS: &'static dyn Restarts<Self> = &Majority;
    const UPKEEP: &'static dyn Upkeep<Self> = &Self;
    const REPORTS: &'static dyn Reports<Self> = &Majority;

    fn check_spec(topology: &Topology<Self>) -> Vec<Refusal> {
        let config = topology.check_layers(|layer| layer.check_config(launch::flaw));
        topology.check_version("etcd", &[(3, 4)]).into_iter().chain(config).collect()
    }

    fn launch(start: &Start) -> Result<Launch, String> {
        launch::launch(start)
    }

    async fn probe(_seat: &Seat, secrets: &SecretData) -> bool {
        api::serves_clients(secrets).await
    }

    /// etcd reads its own certificate for each connection, and its authorities only when it starts.
    async fn reload(secrets: &SecretData) -> Result<(), String> {
        let loaded = std::fs::read_to_string(PEER.trust_store()).map_err(|error| error.to_string())?;
        (loaded == secrets.require(PEER.trusted)?).then_some(()).ok_or("new authorities take a restart".to_owned())
    }

    async fn observe(access: &Access) -> Facts {
        api::observe(access).await
    }

    fn interpret(facts: &Facts, roster: &Roster) -> Observation {
        membership::interpret(facts, roster)
    }

    async fn perform(access: &Access, command: &Command) -> Result<Performed, String> {
        api::perform(access, command).await.map(|_| Performed::Done)
    }

    fn leave(cluster: &Cluster<Self>, member: &Member) -> Progress<Command> {
        membership::leave(cluster, member)
    }

    fn may_replace(cluster: &Cluster<Self>, member: &Member) -> Checks {
        quorum::survives_loss(cluster, member)
    }
}
