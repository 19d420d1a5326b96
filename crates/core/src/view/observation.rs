//! What the launchers and the database said. Unknown is a value: it is never "empty" and never "down".

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;

use crate::api::database::Database;
use crate::api::version::Version;
use crate::stored::outside::Outsider;
use crate::stored::roster::{LauncherReport, Roster};
use crate::stored::secrets::{Credentials, SecretData};

/// What an engine needs to reach a cluster.
#[derive(Clone, Debug, Default)]
pub struct Access {
    /// The members, and the engine's notes.
    pub roster: Arc<Roster>,
    /// By member: the address of each pod whose launcher says that its server runs.
    pub addresses: BTreeMap<String, String>,
    /// What the servers call the jobs that they have [begun](crate::view::Performed::Begun), each after its member.
    pub receipts: Vec<(String, String)>,
    /// The bundle, or nothing while there is none.
    pub secrets: SecretData,
    /// Status says that the cluster is ready at its present spec, and no operation or job is open. An engine may then
    /// leave costly facts unknown.
    pub at_rest: bool,
    /// A disruptive step holds the slot, so facts that cost too much at rest are worth getting.
    pub disrupting: bool,
    /// While there may be outsiders: the addresses of the pods whose launchers answer, and so relay calls to them.
    pub relays: Vec<String>,
}

/// Where the launcher's tunnel to this port of its server begins.
pub const fn tunnel_entrance(port: u16) -> u16 {
    port + 10_000
}

impl Access {
    /// The entrance of the [tunnel](crate::engine::Tunnel) to this port of a member whose server runs.
    pub fn socket(&self, member: &str, port: u16) -> Result<SocketAddr, String> {
        let address = self.addresses.get(member).and_then(|address| address.parse().ok());
        Ok(SocketAddr::new(address.ok_or_else(|| format!("{member} is not running"))?, tunnel_entrance(port)))
    }

    /// The login that users are given.
    pub fn administrator(&self) -> Result<Credentials, String> {
        self.secrets.credentials().ok_or_else(|| "the administrator's Secret is missing".to_owned())
    }
}

/// Everything that was asked of the pods in one pass.
pub struct Answers<E: Database> {
    /// By pod, for those that answered.
    pub launchers: BTreeMap<String, LauncherReport>,
    /// What the database said.
    pub facts: E::Facts,
}

/// An engine's facts, in the terms that every database shares.
#[derive(Clone, Debug, Default)]
pub struct Observation {
    /// Whether the cluster serves clients.
    pub serving: Option<bool>,
    /// One for each of the roster's seats, in their order. Nothing is known of a member that has none.
    pub members: Vec<MemberView>,
    /// The members that the database lists, and that are neither the roster's nor outsiders.
    pub strangers: Vec<String>,
    /// All the outsiders, in the order in which they would be retired, if the roster allows any and they are known.
    pub outsiders: Option<Vec<(Outsider, Liveness)>>,
    /// Data is on its way between members, which counts as progress.
    pub moving_data: bool,
    /// Copies that were lost with a member are being restored. Meanwhile no eviction is allowed.
    pub recovering: bool,
    /// Some data has no live copy. A database that lists its members even while they are down need not say.
    /// Meanwhile a member may start on a volume that the cluster once had, so its server must tell stale data itself.
    pub lacks_data: bool,
}

/// What the database says of one member.
#[derive(Clone, Copy, Debug, Default)]
pub struct MemberView {
    /// Whether the other members list it.
    pub listed: Option<bool>,
    /// Whether it is alive and caught up.
    pub liveness: Liveness,
    /// For status, such as `follower`.
    pub role: Option<&'static str>,
    /// A leader restarts last.
    pub leader: bool,
    /// The one that it reports.
    pub version: Option<Version>,
}

/// A member's state as its peers have it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Liveness {
    /// Nobody that can be trusted says.
    #[default]
    Unknown,
    /// It is not serving.
    Down,
    /// Alive, and not yet holding all of its data.
    CatchingUp,
    /// It is alive and caught up.
    Up,
}
