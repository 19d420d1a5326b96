//! What a database is, before anything that it does: its names, its fields and its types.

use std::fmt::{Debug, Display};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::tls::{Modes, TlsMode};

/// The facts and types of one database. [`Engine`](crate::Engine) adds how it is run.
pub trait Database: Sized + Send + Sync + 'static {
    /// Its names, ports and defaults.
    const INFO: Info;

    /// The fields that it adds to the shared spec.
    type Spec: DeserializeOwned + JsonSchema + Send + Sync;
    /// The fields that it adds to each rack. They reach the launcher as `own.rack`.
    type Rack: JsonSchema;
    /// The fields that it adds to the shared status.
    type Status: Serialize + JsonSchema + Default;
    /// What the database said. The default stands for no answer at all.
    type Facts: Default + Debug + Send + Sync;
    /// One write to the database. Users are shown its `Display`. That of a job is kept in the record, so it holds no
    /// secret; a job whose command a later release cannot read is asked for again.
    type Command: Clone + Display + Debug + Serialize + DeserializeOwned + Send + Sync;
}

/// For an engine that adds nothing.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct NoFields {}

/// A database's fixed facts.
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
    /// What a member's pod needs.
    pub pod: PodInfo,
    /// The port of the client Service.
    pub client_port: Port,
    /// One that is named `metrics` is scraped by the chart's PodMonitor.
    pub other_ports: &'static [Port],
    /// Gives the scheme, such as [`TlsMode::scheme`] does, where clients take a URL and not `host:port`.
    pub url_scheme: Option<fn(TlsMode) -> &'static str>,
    /// The administrator's name, when its credentials are generated.
    pub admin: &'static str,
    /// The TLS modes that a spec may ask for.
    pub tls: Modes,
    /// How many members start together to found a cluster, at most.
    pub founders: usize,
    /// Also the highest member id.
    pub max_members: u32,
    /// Whether a server tells clients where its peers are, and so must be given its [Service's address](crate::stored::Seat::address).
    pub announces_address: bool,
    /// How it is backed up, if it is. [`BACKUPS`](crate::Engine::BACKUPS) does the rest.
    pub backups: Option<BackupMethod>,
}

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
        pod: PodInfo::DEFAULT,
        client_port: Port { name: "", number: 0 },
        other_ports: &[],
        url_scheme: None,
        admin: "admin",
        tls: Modes { peer: &[TlsMode::Required], client: &[TlsMode::Required] },
        founders: 3,
        max_members: 254,
        announces_address: false,
        backups: None,
    };

    /// The resource's name in the API, such as `zookeeperclusters`.
    pub fn plural(&self) -> String {
        format!("{}s", self.kind.to_lowercase())
    }
}

/// Where a backup's data comes from, and so how it is restored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BackupMethod {
    /// Any member has all of it. Its launcher sends the files, and each founder starts on a copy.
    OneMember,
    /// Every launcher sends its member's files. A restore loads them into a cluster that has formed.
    EveryMember,
    /// The servers write to the store themselves, and restore from it once the cluster has formed.
    Repository,
}

/// What a database's image and server need of their pod.
#[derive(Clone, Copy, Debug)]
pub struct PodInfo {
    /// The official image's user and group.
    pub user: i64,
    /// Where the volume is mounted.
    pub volume_path: &'static str,
    /// Whether no other user can run the official image.
    pub needs_own_user: bool,
    /// The folder in the server's [directory](crate::engine::Start::directory) that `storage.log` takes, if it has one.
    pub log_folder: Option<&'static str>,
    /// The ports of its [tunnels](crate::engine::Tunnel) other than the client port, which a service mesh must leave alone.
    pub tunnels: &'static [u16],
    /// The beginnings of the variables that only the image's start script reads. A pod template may not set them.
    pub unread_variables: &'static [&'static str],
    /// The image's folders that the server writes to, which get an empty volume each. So does `/tmp`; the rest is read-only.
    pub scratch: &'static [&'static str],
    /// Requested when the spec names no amount of that resource.
    pub default_cpu: &'static str,
    /// The same for memory.
    pub default_memory: &'static str,
    /// How long a server may take to stop.
    pub grace_seconds: i64,
    /// Files in the operator image's `/agents`, which are copied to
    /// [`LAUNCHER_DIRECTORY`](crate::engine::LAUNCHER_DIRECTORY).
    pub agents: &'static [&'static str],
}

impl PodInfo {
    /// What suits a small server.
    pub const DEFAULT: Self = Self {
        user: 1000,
        volume_path: "/data",
        needs_own_user: false,
        log_folder: None,
        tunnels: &[],
        unread_variables: &[],
        scratch: &[],
        default_cpu: "100m",
        default_memory: "512Mi",
        grace_seconds: 30,
        agents: &[],
    };
}

/// A TCP port of the database's container.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Port {
    /// Its name in pods and Services.
    pub name: &'static str,
    /// Its number in both.
    pub number: u16,
}
