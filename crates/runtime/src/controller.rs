//! Starts the watches and the probes, acts while it leads, and stops cleanly.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use futures::future::{BoxFuture, join_all, select_all};
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{ConfigMap, PersistentVolumeClaim, Pod, Secret, Service};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::{Api, Client, Config};
use rackwright_core::Engine;
use rackwright_core::internal::{BackupRequest, Operation};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::api::resource_of;
use crate::cache::Cache;
use crate::lease::Candidate;
use crate::metrics::Metrics;
use crate::pace::Turns;
use crate::shared::{Options, Shared};
use crate::signals::Termination;
use crate::view::Viewed;
use crate::{crd_guard, health, unknown_kinds, watch};

/// Within a pod's default grace period. A pass that is cut short is as safe as a crash.
const SHUTDOWN_DEADLINE: Duration = Duration::from_secs(20);

/// Why the controller has ended.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It is in no pod, and has no kubeconfig.
    #[error("failed to find a Kubernetes configuration")]
    Configure(#[source] Box<kube::config::InferConfigError>),
    /// The configuration cannot be used.
    #[error("failed to make the Kubernetes client")]
    Connect(#[source] Box<kube::Error>),
    /// The health address cannot be bound.
    #[error("failed to serve the health endpoints on {0}")]
    Serve(SocketAddr, #[source] io::Error),
    /// It cannot handle signals.
    #[error("failed to listen for signals")]
    Signals(#[source] io::Error),
    /// A watch's task has panicked.
    #[error("a watch has ended")]
    WatchEnded,
    /// It could not renew its Lease in time.
    #[error("the Lease is lost, so another operator may be acting")]
    LeaseLost,
}

/// The watches, and a worker for each cluster.
pub struct Controller {
    shared: Arc<Shared>,
    watches: Vec<BoxFuture<'static, ()>>,
    lists: Vec<oneshot::Receiver<()>>,
    kinds: Vec<&'static str>,
}

impl Controller {
    /// A controller of no engine, until [`serve`](Self::serve) adds one.
    pub async fn new(options: Options) -> Result<Self, Error> {
        crate::cryptography::install();
        allow_many_connections();
        let mut config = Config::infer().await.map_err(|error| Error::Configure(error.into()))?;
        // The client would resend a write long after it was planned. A pass plans again instead.
        config.default_retry = false;
        let client = Client::try_from(config).map_err(|error| Error::Connect(error.into()))?;
        let shared = Shared {
            options,
            client,
            cache: Cache::default(),
            metrics: Metrics::default(),
            turns: Turns::default(),
            workers: TaskTracker::new(),
            listed: CancellationToken::new(),
            acting: CancellationToken::new(),
            stopping: CancellationToken::new(),
        };
        let mut controller =
            Self { shared: Arc::new(shared), watches: Vec::new(), lists: Vec::new(), kinds: Vec::new() };
        controller.watch_objects::<ConfigMap>();
        controller.watch_objects::<StatefulSet>();
        controller.watch_objects::<Pod>();
        controller.watch_objects::<PersistentVolumeClaim>();
        controller.watch_objects::<Service>();
        controller.watch_objects::<PodDisruptionBudget>();
        controller.watch_objects::<NetworkPolicy>();
        controller.watch_objects::<Secret>();
        Ok(controller)
    }

    /// Makes the controller run this engine's clusters.
    pub fn serve<E: Engine>(&mut self) {
        self.kinds.push(E::INFO.kind);
        let kind = resource_of::<E>();
        self.in_each_scope(|shared, namespace, listed| {
            let api = match namespace {
                Some(namespace) => Api::namespaced_with(shared.client.clone(), namespace, &kind),
                None => Api::all_with(shared.client.clone(), &kind),
            };
            Box::pin(watch::resources::<E>(shared, api, listed))
        });
        self.in_each_scope(|shared, namespace, listed| {
            Box::pin(watch::requests::<E, Operation>(shared, namespace.map(str::to_owned), listed))
        });
        self.in_each_scope(|shared, namespace, listed| {
            Box::pin(watch::requests::<E, BackupRequest>(shared, namespace.map(str::to_owned), listed))
        });
    }

    fn watch_objects<K: Viewed>(&mut self) {
        self.in_each_scope(|shared, namespace, listed| {
            let api = match namespace {
                Some(namespace) => Api::<K>::namespaced(shared.client.clone(), namespace),
                None => Api::all(shared.client.clone()),
            };
            Box::pin(watch::objects(shared, api, listed))
        });
    }

    fn in_each_scope(
        &mut self,
        watch: impl Fn(Arc<Shared>, Option<&str>, oneshot::Sender<()>) -> BoxFuture<'static, ()>,
    ) {
        let namespaces = &self.shared.options.namespaces;
        let scopes =
            namespaces.iter().map(|namespace| Some(namespace.as_str())).chain(namespaces.is_empty().then_some(None));
        for scope in scopes {
            let (listed, list) = oneshot::channel();
            self.watches.push(watch(self.shared.clone(), scope, listed));
            self.lists.push(list);
        }
    }

    /// Runs until SIGTERM or Ctrl-C, then lets the passes in progress finish.
    pub async fn run(mut self) -> Result<(), Error> {
        let kinds = self.kinds.clone();
        // Nothing waits for their lists.
        self.in_each_scope(|shared, namespace, _| {
            Box::pin(unknown_kinds::attend::<Operation>(shared, namespace.map(str::to_owned), kinds.clone()))
        });
        self.in_each_scope(|shared, namespace, _| {
            Box::pin(unknown_kinds::attend::<BackupRequest>(shared, namespace.map(str::to_owned), kinds.clone()))
        });
        let Self { shared, watches, lists, .. } = self;
        let mut termination = Termination::listen().map_err(Error::Signals)?;
        let address = shared.options.health_address;
        // Every IPv6 address includes those of IPv4, but a kernel may have only these.
        let of_ipv4 = (address.ip() == Ipv6Addr::UNSPECIFIED).then(|| (Ipv4Addr::UNSPECIFIED, address.port()).into());
        let addresses = Vec::from_iter([address].into_iter().chain(of_ipv4));
        let listener = TcpListener::bind(&addresses[..]).await.map_err(|error| Error::Serve(address, error))?;
        if shared.options.guards_crds {
            tokio::spawn(crd_guard::install(shared.clone()));
        }
        let listed = shared.listed.clone();
        tokio::spawn(async move {
            join_all(lists).await;
            tracing::info!("the caches are filled");
            listed.cancel();
        });
        let serve = async {
            let result = tokio::select! {
                () = termination.requested() => Ok(()),
                _ = select_all(watches.into_iter().map(tokio::spawn)) => Err(Error::WatchEnded),
                served = axum::serve(listener, health::routes(shared.clone())) => served.map_err(|error| Error::Serve(address, error)),
            };
            (result, finish_passes(&shared).await)
        };
        let Options { lease, instance, .. } = &shared.options;
        let candidate = lease.as_ref().map(|lease| Candidate::new(shared.client.clone(), lease, instance));
        let (result, finished) = tokio::select! {
            ended = serve => ended,
            () = lead(&shared, candidate.as_ref()) => return Err(Error::LeaseLost),
        };
        if let Some(candidate) = candidate.filter(|_| finished && shared.acting.is_cancelled())
            && let Err(error) = candidate.resign().await
        {
            tracing::warn!(%error, "cannot give the Lease up, so it runs out");
        }
        result
    }
}

/// It keeps one open to each pod, and a container may begin with a soft limit of 1,024 files.
fn allow_many_connections() {
    let limit = getrlimit(Resource::Nofile);
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }) {
        tracing::warn!(%error, limit = limit.current, "cannot raise the limit on open files");
    }
}

/// Lets the workers act, and ends only if the Lease is lost.
async fn lead(shared: &Shared, candidate: Option<&Candidate>) {
    // Until every kind is listed, an empty cache would read as "no pods".
    shared.listed.cancelled().await;
    let Some(candidate) = candidate else {
        shared.acting.cancel();
        return std::future::pending().await;
    };
    tracing::info!("standing by for the Lease");
    let mut tenure = candidate.campaign().await;
    tracing::info!("leading");
    shared.acting.cancel();
    candidate.hold(&mut tenure).await;
}

/// Says whether they all ended in time.
async fn finish_passes(shared: &Shared) -> bool {
    tracing::info!("stopping");
    shared.stopping.cancel();
    shared.workers.close();
    let finished = tokio::time::timeout(SHUTDOWN_DEADLINE, shared.workers.wait()).await.is_ok();
    if !finished {
        tracing::warn!(passes = shared.workers.len(), "stopped with passes in progress");
    }
    finished
}
