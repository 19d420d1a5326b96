//! An engine's stand-in for its database. The simulator runs it for scenarios, exploration and `rackwright plan`.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use super::contract::Engine;
use super::launch::Launch;
pub use super::server_jobs::{Mischance, ServerJobs};
use crate::api::check::Check;
use crate::api::database::Database;
use crate::api::version::Version;
use crate::view::calls::Performed;
use crate::view::observation::Access;

/// A volume's files, by absolute path. A model keeps its servers' durable state here, so a wipe loses it.
pub type Files = BTreeMap<String, String>;

/// One simulated pod's network and disk.
#[derive(Debug)]
pub struct Host<'a> {
    /// Its volume.
    pub files: &'a mut Files,
    /// Its pod's IP address.
    pub address: &'a str,
    /// Cut off from its peers.
    pub isolated: bool,
}

/// The pods whose servers run, by name.
pub type Hosts<'a> = BTreeMap<&'a str, Host<'a>>;

/// Fails as a call to `member` would, if no server runs at the address that the caller has for it.
pub fn connect(access: &Access, hosts: &Hosts, member: &str) -> Result<(), String> {
    let address = access.addresses.get(member);
    let answers = hosts.get(member).zip(address).is_some_and(|(host, address)| host.address == address);
    answers.then_some(()).ok_or_else(|| "connection refused".to_owned())
}

/// Exploration tells states apart by their hash, so a model in which nothing happens must stop changing.
pub trait Model: Clone + Default + Hash + Send + Sync + 'static {
    /// The engine whose database this is.
    type Engine: Engine<Facts: Hash>;

    /// A version, and one that it can be upgraded to.
    const UPGRADE: [&'static str; 2];
    /// The [`script`](Self::script) commands that give a cluster of three data with several copies.
    const DATA: &'static [&'static str] = &[];

    /// The checks that one fault can leave the operator waiting on until a person acts.
    const STANDSTILLS: &'static [&'static Check] = &[];
    /// The types of its own operations that exploration asks for.
    const TASKS: &'static [&'static str] = &[];
    /// What its clients can do at any moment of an exploration, as [`script`](Self::script) commands with semicolons
    /// between them. One that is refused changes nothing.
    const CLIENTS: &'static [&'static str] = &[];

    /// Starts a server on the files and arguments that the engine's real `launch` gave. An error is a crash.
    fn start(&mut self, name: &str, version: Version, launch: &Launch, files: &mut Files) -> Result<(), String>;

    /// Makes a full member of a server that has just started on an empty volume. `plan` then need not simulate each
    /// join of a large cluster. Members that join by themselves need nothing.
    fn join_at_once(&mut self, _name: &str, _files: &mut Files) {}

    /// Ends a server, whether its pod is deleted or dies.
    fn stop(&mut self, name: &str);

    /// Lets a second pass: elections, catching up, and a client's write.
    fn tick(&mut self, hosts: &mut Hosts);

    /// What the engine's `probe` would say.
    fn is_ready(&self, name: &str) -> bool;

    /// What the engine's `observe` would get from the members in `access`.
    fn observe(&self, access: &Access) -> <Self::Engine as Database>::Facts;

    /// What the engine's `perform` would do. It should begin with [`connect`].
    fn perform(
        &mut self,
        access: &Access,
        command: &<Self::Engine as Database>::Command,
        hosts: &mut Hosts,
    ) -> Result<Performed, String>;

    /// The jobs that its servers run. A call whose command begins one of them returns when that ends.
    fn jobs(&self) -> Option<&ServerJobs<<Self::Engine as Database>::Command>> {
        None
    }

    /// The same, for the simulator to disturb.
    fn jobs_mut(&mut self) -> Option<&mut ServerJobs<<Self::Engine as Database>::Command>> {
        None
    }

    /// Does what a scenario's `db` command says, as a client of the database would.
    fn script(&mut self, text: &str) -> Result<(), String> {
        Err(format!("this model takes no command {text:?}"))
    }

    /// Lets this befall the cluster that `bootstrap.join` names, for an engine that can [join](Engine::JOINING) one.
    fn befall_outsiders(&mut self, _event: OutsideEvent) {}

    /// What the setup of a member that waits in a recovery would print.
    fn standing(&self, _files: &Files) -> String {
        String::new()
    }

    /// A person has given up the writes that none of these members' volumes has.
    fn accept_loss(&mut self, _intact: &[&Files]) {}

    /// What the promises are checked against.
    fn truth(&self) -> Truth;
}

/// The names of a model's outsiders.
pub const OUTSIDERS: [&str; 3] = ["old-0", "old-1", "old-2"];

/// What the other side of a move does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OutsideEvent<'a> {
    /// The [`OUTSIDERS`] have long been a healthy cluster of this version, with data. It is ignored if there is a cluster.
    Found(Version),
    /// This one goes down.
    Stop(&'a str),
    /// It comes back.
    Start(&'a str),
    /// They are all deleted, with their volumes.
    Delete,
}

/// What really holds, whatever the operator believes.
#[derive(Clone, Debug, Default, Hash)]
pub struct Truth {
    /// The members that the database has committed to.
    pub members: BTreeSet<String>,
    /// The outsiders that it has. They are among the voters and those that are up as members are.
    pub outsiders: BTreeSet<String>,
    /// What the operator has changed in the outsiders' cluster, and would have to undo if it left.
    pub traces: Vec<String>,
    /// Those of the members that vote.
    pub voters: BTreeSet<String>,
    /// The members that are alive and caught up.
    pub up: BTreeSet<String>,
    /// The members that hold no data and no vote that the others need.
    pub released: BTreeSet<String>,
    /// The members without which data that is meant to have several copies has too few that are live.
    pub irreplaceable: BTreeSet<String>,
    /// The members whose volumes have the only copy of an acknowledged write.
    pub sole_holders: BTreeSet<String>,
    /// The members that are down, and may have writes that no other has. None is given up before the deadline.
    pub awaited: BTreeSet<String>,
    /// How many members were given up as dead. Each counts as a lost volume.
    pub given_up: u8,
    /// Whether a client's write would succeed.
    pub serving: bool,
    /// How many times a cluster was formed from nothing.
    pub foundings: u32,
    /// Acknowledged writes that the serving cluster does not have.
    pub lost_writes: u64,
    /// Whatever else a scenario's `show database` should print.
    pub details: Vec<String>,
}
