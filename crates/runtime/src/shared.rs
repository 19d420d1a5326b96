//! What the watches, the workers and the probes of one controller have in common.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use kube::Client;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::cache::Cache;
use crate::metrics::Metrics;
use crate::pace::Turns;

/// What the flags of `run` say.
#[derive(Clone, Debug)]
pub struct Options {
    /// Empty means all.
    pub namespaces: Vec<String>,
    /// The operator's own image, from which database pods copy the launcher.
    pub launcher_image: String,
    /// By engine.
    pub image_repositories: BTreeMap<String, String>,
    /// The DNS domain of Services.
    pub cluster_domain: String,
    /// Pods then name no user or group id.
    pub platform_assigns_user: bool,
    /// It puts an admission policy in place that keeps the CRDs from being deleted.
    pub guards_crds: bool,
    /// Where the probes and the metrics are served.
    pub health_address: SocketAddr,
    /// Names this process in events.
    pub instance: String,
    /// The Lease, in the operator's own namespace, that it must hold to act.
    pub lease: Option<String>,
}

pub(crate) struct Shared {
    pub options: Options,
    pub client: Client,
    pub cache: Cache,
    pub metrics: Metrics,
    pub turns: Turns,
    pub workers: TaskTracker,
    /// Set once every watch has listed its kind.
    pub listed: CancellationToken,
    /// Set once it has listed and leads. Until then it only watches.
    pub acting: CancellationToken,
    pub stopping: CancellationToken,
}
