//! What is particular to one database.

use std::collections::BTreeMap;
use std::fmt::{Debug, Display};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::api::{ActionState, Rule, ShutdownStatus, Spec, TlsMode};
use crate::cluster::{Cluster, Member, Rack};
use crate::launch::{Launch, Start};
use crate::names::Names;
use crate::observation::{Access, Observation};
use crate::quorum;
use crate::roster::{Roster, Seat, Stamp};
use crate::secrets::{SecretData, UserSecret};
use crate::tls::Modes;
use crate::topology::{Group, Topology};
use crate::verdict::{Checks, Progress, Refusal, TOGETHER_CHECK, Wait};

/// A database, as the planner sees it. Only [`observe`](Self::observe), [`perform`](Self::perform),
/// [`probe`](Self::probe) and [`reload`](Self::reload) do I/O; the rest are pure functions of what was observed.
///
/// The planner adds its own checks to an engine's: that the other members are healthy, that versions are not
/// mixed when a member joins or leaves, and that one step happens at a time.
pub trait Engine: Sized + Send + Sync + 'static {
    /// Its names, ports and defaults.
    const INFO: Info;
    /// The types of operation that this engine adds.
    const TASKS: &'static [TaskType] = &[];
    /// Those of its own checks on a restart or a join that an unlock may skip.
    const UNLOCKABLE: &'static [&'static str] = &[];

    /// The fields that this engine adds to the shared spec.
    type Spec: DeserializeOwned + JsonSchema + Send + Sync;
    /// The fields that this engine adds to each rack. They reach the launcher as `own.rack`.
    type Rack: JsonSchema;
    /// The fields that this engine adds to the shared status.
    type Status: Serialize + JsonSchema + Default;
    /// What the database said. The default stands for no answer at all.
    type Facts: Default + Debug + Send + Sync;
    /// One write to the database. Its `Display` is shown to users.
    type Command: Clone + Display + Debug + Send + Sync;

    /// The groups that a spec declares or implies. By default every member is a voter, and `replicas` counts them.
    fn groups(spec: &Spec<Self>) -> Result<Vec<Group>, Refusal> {
        Ok(vec![quorum::voters(spec)?])
    }

    /// CEL rules that reject a resource at `kubectl apply`. [`check_spec`](Self::check_spec) must refuse it too.
    /// The default goes with that of [`groups`](Self::groups).
    fn crd_rules() -> Vec<Rule> {
        quorum::crd_rules(&Self::INFO)
    }

    /// What is wrong with one spec alone, such as an unsupported version or a setting that the operator owns.
    fn check_spec(_topology: &Topology<Self>) -> Vec<Refusal> {
        Vec::new()
    }

    /// Why the cluster cannot go from its accepted spec to `wanted`.
    fn check_change(_cluster: &Cluster<Self>, _wanted: &Topology<Self>) -> Vec<Refusal> {
        Vec::new()
    }

    /// The Services for clients. The first is the one in status and in the connection Secret.
    fn services(names: &Names, _topology: &Topology<Self>) -> Vec<ClientService> {
        vec![ClientService { name: names.prefix.clone(), group: None, ports: vec![Self::INFO.client_port] }]
    }

    /// What a client library takes as the cluster's address.
    fn uri(host: &str, port: u16, _tls: TlsMode) -> String {
        format!("{host}:{port}")
    }

    /// The user's Secrets that the pods need. Those with one prefix must stand together.
    fn secrets(_spec: &Spec<Self>) -> Vec<UserSecret> {
        Vec::new()
    }

    /// Whether a member that has its permit may start yet, as where the database must first be told of it. The
    /// answer must not turn false for a volume that is in use. Runs in the pod.
    fn may_start(_seat: &Seat, _stamp: &Stamp, _roster: &Roster) -> bool {
        true
    }

    /// The files and the command that start a member. Runs in the pod.
    fn launch(start: &Start) -> Result<Launch, String>;

    /// Whether the server in this pod should get clients. Runs in the pod.
    fn probe(seat: &Seat, secrets: &SecretData) -> impl Future<Output = bool> + Send;

    /// Ends once the server in this pod uses the certificates in its live files. Runs in the pod.
    fn reload(_secrets: &SecretData) -> impl Future<Output = Result<(), String>> + Send {
        async { Ok(()) }
    }

    /// Asks the members, with a deadline on each call. A call that fails leaves its fact unknown.
    fn observe(access: &Access) -> impl Future<Output = Self::Facts> + Send;

    /// What the facts say about each member.
    fn interpret(facts: &Self::Facts, roster: &Roster) -> Observation;

    /// Carries out one command, which must be safe to repeat. It runs apart from the passes, so it may take hours;
    /// if the operator restarts meanwhile, it is sent again.
    fn perform(access: &Access, command: &Self::Command) -> impl Future<Output = Result<(), String>> + Send;

    /// Whether a new member may start, or a known one start again on an empty volume.
    fn may_join(_cluster: &Cluster<Self>, _member: &Member) -> Checks {
        Checks::new()
    }

    /// What a started joiner still needs. By default it joins by itself.
    fn join(_cluster: &Cluster<Self>, _member: &Member) -> Progress<Self::Command> {
        Progress::Done
    }

    /// Whether a member may leave now.
    fn may_remove(cluster: &Cluster<Self>, member: &Member) -> Checks {
        quorum::survives_removal(cluster, member)
    }

    /// What a leaver still needs. `Done` must prove that it has left: its pod and volume go next.
    fn leave(cluster: &Cluster<Self>, member: &Member) -> Progress<Self::Command>;

    /// How far a member that is to leave has handed over its data, where that is work of its own.
    /// While a departure is `Stalled`, the staying members can be restarted.
    fn departure(_cluster: &Cluster<Self>, _member: &Member) -> Option<(ShutdownStatus, String)> {
        None
    }

    /// Whether a member may stop for a restart now.
    fn may_restart(cluster: &Cluster<Self>, member: &Member) -> Checks {
        quorum::survives_restart(cluster, member)
    }

    /// Whether [`may_restart`](Self::may_restart) holds for each of these members of one rack. An engine for hundreds
    /// of members can ask here just once what they have in common.
    fn may_restart_each(cluster: &Cluster<Self>, members: &[&Member]) -> Checks {
        members.iter().fold(Checks::new(), |checks, member| checks.and(Self::may_restart(cluster, member)))
    }

    /// Whether the rest of the cluster can do without all of these members of one rack at once. It is asked again as
    /// they go, so it must not matter which of them are still up.
    fn may_restart_together(_cluster: &Cluster<Self>, _members: &[&Member]) -> Checks {
        Checks::new().require(TOGETHER_CHECK, false, || "this engine restarts one member at a time".to_owned())
    }

    /// Members of a lower rank restart first, whatever their rack. The leader is last in its rank.
    fn restart_rank(_cluster: &Cluster<Self>, member: &Member) -> u8 {
        u8::from(member.voter)
    }

    /// What must happen before a member's pod is deleted for a restart.
    fn before_restart(_cluster: &Cluster<Self>, _member: &Member) -> Progress<Self::Command> {
        Progress::Done
    }

    /// What a restart of this member puts out of service, for a warning event.
    fn restart_warning(_cluster: &Cluster<Self>, _member: &Member) -> Option<String> {
        None
    }

    /// Whether a member's volume may be deleted now, for its peers to refill a new one. Data with no other copy
    /// must hold that back. The member may be down, and so may others.
    fn may_replace(_cluster: &Cluster<Self>, member: &Member) -> Checks {
        Checks::new().require("copies-elsewhere", false, || {
            format!("this engine cannot tell whether the data of {} has other copies", member.name)
        })
    }

    /// The command that does one of [`TASKS`](Self::TASKS) on a member, and what must hold before it is sent; or
    /// what is wrong with the parameters. The command must stay the same while it runs, and name its operation.
    fn task(_cluster: &Cluster<Self>, _member: &Member, task: &Task) -> Result<(Self::Command, Checks), Refusal> {
        Err(Refusal::new("spec.type", format!("this engine has no task {}", task.kind)))
    }

    /// Whether the operator could still get in if the administrator's password changed now.
    fn may_change_administrator(_cluster: &Cluster<Self>) -> Checks {
        Checks::new()
    }

    /// Why a member that is down can never start in its present pod, which is then made again.
    fn needs_new_pod(_cluster: &Cluster<Self>, _member: &Member) -> Option<String> {
        None
    }

    /// Whether a member that is down can never rejoin on its version, and so is upgraded out of turn.
    fn is_stranded(_cluster: &Cluster<Self>, _member: &Member) -> bool {
        false
    }

    /// The upkeep that is due. It takes no turn, so it must disrupt nothing.
    fn chores(_cluster: &Cluster<Self>) -> Vec<Chore<Self::Command>> {
        Vec::new()
    }

    /// The upkeep to show as a rack's action, while the rack has no other.
    fn activity(_cluster: &Cluster<Self>, _rack: &Rack) -> Option<(&'static str, ActionState)> {
        None
    }

    /// The engine's own conditions.
    fn advisories(_cluster: &Cluster<Self>) -> Vec<Advisory> {
        Vec::new()
    }

    /// The engine's own status fields.
    fn status(_cluster: &Cluster<Self>) -> Self::Status {
        Self::Status::default()
    }
}

/// An engine's fixed facts.
#[derive(Clone, Copy, Debug)]
pub struct Info {
    /// In labels and flags, and the name of the database's container, such as `zookeeper`.
    pub name: &'static str,
    /// In object names and, after `rw`, the resource's short name, such as `zk`.
    pub code: &'static str,
    /// The resource's kind, such as `ZooKeeperCluster`.
    pub kind: &'static str,
    /// One sentence, for `kubectl explain`.
    pub description: &'static str,
    /// The official image's repository, whose tags are versions.
    pub repository: &'static str,
    /// What stands before the version in a tag, such as `v`.
    pub tag_prefix: &'static str,
    /// Whether the server runs on a JVM. If not, the spec has no `heap` and no `jvmOptions`.
    pub jvm: bool,
    /// Whether a map in `config` is another spelling of names with dots. The engine then gets only those.
    pub dotted_config: bool,
    /// The official image's user and group.
    pub user: i64,
    /// Where the volume is mounted.
    pub volume_path: &'static str,
    /// The image's folders that the server writes to, which get an empty volume each.
    pub scratch: &'static [&'static str],
    /// The port of the client Service.
    pub client_port: Port,
    /// One that is named `metrics` is scraped by the chart's PodMonitor.
    pub other_ports: &'static [Port],
    /// Requested when the spec names no amount of that resource.
    pub default_cpu: &'static str,
    /// The same for memory.
    pub default_memory: &'static str,
    /// How long a server may take to stop.
    pub grace_seconds: i64,
    /// The administrator's name, when its credentials are generated.
    pub admin: &'static str,
    /// Whether a server learns its administrator only when it starts, so that a change restarts the members.
    pub restarts_for_administrator: bool,
    /// The TLS modes that a spec may ask for.
    pub tls: Modes,
    /// How many members start together to found a cluster, at most.
    pub founders: usize,
    /// Also the highest member id.
    pub max_members: u32,
    /// The name of the action that deletes a whole group's racks.
    pub group_removal: &'static str,
    /// Files in the operator image's `/agents` that are copied to [`LAUNCHER_DIRECTORY`](crate::launch::LAUNCHER_DIRECTORY).
    pub agents: &'static [&'static str],
    /// The note that running servers' live files depend on. Launchers report the value that they have staged.
    pub live_note: Option<&'static str>,
}

/// For an engine that adds nothing.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct NoFields {}

impl Info {
    /// What suits a small quorum. Give the names, the repository and the client port, and end with `..Info::DEFAULT`.
    pub const DEFAULT: Self = Self {
        name: "",
        code: "",
        kind: "",
        description: "",
        repository: "",
        tag_prefix: "",
        jvm: false,
        dotted_config: false,
        user: 1000,
        volume_path: "/data",
        scratch: &[],
        client_port: Port { name: "", number: 0 },
        other_ports: &[],
        default_cpu: "100m",
        default_memory: "512Mi",
        grace_seconds: 30,
        admin: "admin",
        restarts_for_administrator: false,
        tls: Modes { peer: &[TlsMode::Required], client: &[TlsMode::Required] },
        founders: 3,
        max_members: 254,
        group_removal: "DeleteRack",
        agents: &[],
        live_note: None,
    };

    #[doc(hidden)]
    pub fn plural(&self) -> String {
        format!("{}s", self.kind.to_lowercase())
    }
}

/// A TCP port of the database's container.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Port {
    /// Its name in pods and Services.
    pub name: &'static str,
    /// Its number in both.
    pub number: u16,
}

/// A Service that the operator makes for clients.
#[derive(Clone, Debug)]
pub struct ClientService {
    /// Its whole name, which should begin with [`Names::prefix`].
    pub name: String,
    /// Selects only this group's members.
    pub group: Option<String>,
    /// What it serves.
    pub ports: Vec<Port>,
}

/// Upkeep that is due. One that changes nothing is passed over.
#[derive(Clone, Debug)]
pub enum Chore<Command> {
    /// Sends a command.
    Do(Command),
    /// Keeps a fact in the record's [`Notes`], where it cannot be observed cheaply.
    Remember {
        /// The note's name.
        key: String,
        /// Its content.
        value: String,
    },
    /// Drops a note.
    Forget {
        /// The note's name.
        key: String,
    },
    /// Does what leaves no trace to observe, and then remembers it. A crash in between repeats the command.
    DoAndRemember {
        /// Sent unless the note has this value already.
        command: Command,
        /// The note's name.
        key: String,
        /// Its content.
        value: String,
    },
    /// Keeps the cluster from being `Ready`.
    Wait(Wait),
}

/// An engine's part of the record. Launchers see it in the roster, so it holds no secret.
pub type Notes = BTreeMap<String, String>;

/// Changing this note restarts every member, as a new version does, with its value in their launch settings.
pub const STAGE_NOTE: &str = "stage";

/// A condition that is true while there is something to warn of. Becoming true emits a warning event.
#[derive(Clone, Debug)]
pub struct Advisory {
    /// The condition's type, such as `RackHoldsQuorum`.
    pub kind: &'static str,
    /// Its message, while it is true.
    pub warning: Option<String>,
}

/// A type of operation that an engine adds.
#[derive(Clone, Copy, Debug)]
pub struct TaskType {
    /// What an operation gives as `spec.type`.
    pub name: &'static str,
    /// The keys that `spec.parameters` may have.
    pub parameters: &'static [&'static str],
}

/// An operation of one of the engine's own types.
#[derive(Clone, Copy, Debug)]
pub struct Task<'a> {
    /// The operation's name.
    pub operation: &'a str,
    /// A [`TaskType::name`].
    pub kind: &'a str,
    /// Its `spec.parameters`.
    pub parameters: &'a BTreeMap<String, String>,
    /// An earlier run of the operator may have sent this member's command.
    pub resumed: bool,
}
