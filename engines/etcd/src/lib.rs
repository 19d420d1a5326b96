//! The etcd engine: `EtcdCluster`, for etcd 3.4. It is the worked example of `docs/writing-an-engine.md`.

mod api;
mod launch;
mod membership;
mod model;

use rackwright_core::api::TlsMode::{self, Disabled, Required};
use rackwright_core::cluster::{Cluster, Member};
use rackwright_core::engine::{Advisory, Chore, Info, NoFields, Port};
use rackwright_core::launch::{Launch, Start};
use rackwright_core::observation::{Access, Observation};
use rackwright_core::roster::{MemberState, Roster, Seat, Stamp};
use rackwright_core::secrets::SecretData;
use rackwright_core::tls::Modes;
use rackwright_core::topology::Topology;
use rackwright_core::verdict::{Checks, Progress, Refusal};
use rackwright_core::{Engine, quorum};

pub use self::api::{Command, Facts};
pub use self::model::Raft;

const CLIENT_PORT: u16 = 2379;
const PEER_PORT: u16 = 2380;
const METRICS_PORT: u16 = 2381;
/// On loopback, for the probe and the operator's tunnel.
const LOCAL_PORT: u16 = 2382;

/// The engine.
pub struct Etcd;

impl Engine for Etcd {
    const INFO: Info = Info {
        name: "etcd",
        code: "etcd",
        kind: "EtcdCluster",
        description: "An etcd cluster, run rack by rack.",
        repository: "quay.io/coreos/etcd",
        tag_prefix: "v",
        client_port: Port { name: "client", number: CLIENT_PORT },
        other_ports: &[Port { name: "peer", number: PEER_PORT }, Port { name: "metrics", number: METRICS_PORT }],
        admin: "root",
        tls: Modes { peer: &[Required], client: &[Required, Disabled] },
        ..Info::DEFAULT
    };

    type Spec = NoFields;
    type Rack = NoFields;
    type Status = NoFields;
    type Facts = Facts;
    type Command = Command;

    fn check_spec(topology: &Topology<Self>) -> Vec<Refusal> {
        let config = topology.check_layers(|layer| layer.check_config(launch::flaw));
        topology.check_version("etcd", &[(3, 4)]).into_iter().chain(config).collect()
    }

    fn uri(host: &str, port: u16, tls: TlsMode) -> String {
        format!("{}://{host}:{port}", tls.scheme())
    }

    fn may_start(seat: &Seat, stamp: &Stamp, roster: &Roster) -> bool {
        stamp.used || seat.state == MemberState::Founding || membership::admission(roster, seat).is_some()
    }

    fn launch(start: &Start) -> Result<Launch, String> {
        launch::launch(start)
    }

    async fn probe(_seat: &Seat, secrets: &SecretData) -> bool {
        api::serves_clients(secrets).await
    }

    async fn reload(secrets: &SecretData) -> Result<(), String> {
        launch::check_trust(secrets)
    }

    async fn observe(access: &Access) -> Facts {
        api::observe(access).await
    }

    fn interpret(facts: &Facts, roster: &Roster) -> Observation {
        membership::interpret(facts, roster)
    }

    async fn perform(access: &Access, command: &Command) -> Result<(), String> {
        api::perform(access, command).await
    }

    fn leave(cluster: &Cluster<Self>, member: &Member) -> Progress<Command> {
        membership::leave(cluster, member)
    }

    fn may_replace(cluster: &Cluster<Self>, member: &Member) -> Checks {
        quorum::survives_loss(cluster, member)
    }

    fn may_restart_together(cluster: &Cluster<Self>, members: &[&Member]) -> Checks {
        quorum::survives_round(cluster, members)
    }

    fn chores(cluster: &Cluster<Self>) -> Vec<Chore<Command>> {
        membership::chores(cluster)
    }

    fn advisories(cluster: &Cluster<Self>) -> Vec<Advisory> {
        vec![quorum::rack_advisory(cluster)]
    }
}
