//! The watches that fill the cache. Those on objects are filtered by label and shared by every engine.

use std::collections::HashMap;
use std::fmt::Debug;
use std::sync::Arc;

use futures::StreamExt;
use kube::api::DynamicObject;
use kube::runtime::watcher::{self, Event};
use kube::runtime::{WatchStreamExt, watcher as watch};
use kube::{Api, Resource, ResourceExt};
use rackwright_core::Engine;
use rackwright_core::api::names::{CLUSTER_LABEL, ENGINE_LABEL};
use serde::de::DeserializeOwned;
use tokio::sync::{Notify, oneshot};

use crate::cache::ClusterKey;
use crate::requests::Request;
use crate::shared::Shared;
use crate::view::{self, Viewed};
use crate::{requests, worker};

/// A page is held whole, and a whole object is many times the size of what is kept of it.
const PAGE_SIZE: u32 = 50;

pub async fn objects<K: Viewed>(shared: Arc<Shared>, api: Api<K>, listed: oneshot::Sender<()>) {
    let key = |object: &K| {
        let label = |name: &str| object.labels().get(name).cloned();
        Some(ClusterKey { engine: label(ENGINE_LABEL)?, namespace: object.namespace()?, name: label(CLUSTER_LABEL)? })
    };
    let store = |key: &ClusterKey, name: &str, object: Option<K>| {
        let view = object.map(|object| object.view());
        shared.cache.update(key, |entry| match view {
            Some(view) => K::of_kind(&mut entry.cached).insert(name.to_owned(), Box::new(view)),
            None => K::of_kind(&mut entry.cached).remove(name),
        });
    };
    follow(api, watcher::Config::default().labels(ENGINE_LABEL), listed, key, store).await;
}

pub async fn resources<E: Engine>(shared: Arc<Shared>, api: Api<DynamicObject>, listed: oneshot::Sender<()>) {
    let key = |object: &DynamicObject| {
        Some(ClusterKey { engine: E::INFO.name.to_owned(), namespace: object.namespace()?, name: object.name_any() })
    };
    let store = |key: &ClusterKey, _: &str, object: Option<DynamicObject>| {
        shared.cache.update(key, |entry| {
            entry.resource = object.map(view::resource);
            if entry.resource.is_some() && entry.worker.is_none() {
                let wake = entry.worker.insert(Arc::new(Notify::new()));
                shared.workers.spawn(worker::run::<E>(shared.clone(), key.clone(), wake.clone()));
            }
        });
    };
    follow(api, watcher::Config::default(), listed, key, store).await;
}

pub async fn requests<E: Engine, R: Request>(
    shared: Arc<Shared>,
    namespace: Option<String>,
    listed: oneshot::Sender<()>,
) {
    let key = |object: &DynamicObject| {
        let name = object.data["spec"]["cluster"]["name"].as_str()?.to_owned();
        Some(ClusterKey { engine: E::INFO.name.to_owned(), namespace: object.namespace()?, name })
    };
    let store = |key: &ClusterKey, name: &str, object: Option<DynamicObject>| {
        shared.cache.update(key, |entry| match object.and_then(R::view) {
            Some(request) => R::of_kind(&mut entry.cached).insert(name.to_owned(), Box::new(request)),
            None => R::of_kind(&mut entry.cached).remove(name),
        });
    };
    let api = requests::api::<R>(&shared.client, namespace.as_deref());
    let config = watcher::Config::default().fields(&format!("spec.cluster.kind={}", E::INFO.kind));
    tokio::select! {
        () = follow(api, config, listed, key, store) => {}
        () = requests::attend_strays::<E, R>(&shared, namespace.as_deref()) => {}
    }
}

/// Calls `store` with each object as it changes, and with `None` when it has left its cluster.
async fn follow<K: Resource + Clone + Debug + DeserializeOwned + Send + 'static>(
    api: Api<K>,
    config: watcher::Config,
    listed: oneshot::Sender<()>,
    cluster_of: impl Fn(&K) -> Option<ClusterKey>,
    store: impl Fn(&ClusterKey, &str, Option<K>),
) {
    let path = api.resource_url().to_owned();
    let mut listed = Some(listed);
    // By namespace and name. During a fresh list, `unseen` holds those that may have gone meanwhile.
    let mut known: HashMap<(Option<String>, String), ClusterKey> = HashMap::new();
    let mut unseen = HashMap::new();
    let mut events = watch(api, config.page_size(PAGE_SIZE)).default_backoff().boxed();
    while let Some(event) = events.next().await {
        let (object, exists) = match event {
            Ok(Event::Apply(object) | Event::InitApply(object)) => (object, true),
            Ok(Event::Delete(object)) => (object, false),
            Ok(Event::Init) => {
                unseen.extend(known.drain());
                continue;
            }
            Ok(Event::InitDone) => {
                unseen.drain().for_each(|((_, name), cluster)| store(&cluster, &name, None));
                listed.take().map(|listed| listed.send(()));
                continue;
            }
            Err(error) => {
                tracing::warn!(%path, %error, "a watch failed, and is tried again");
                continue;
            }
        };
        let id = (object.namespace(), object.name_any());
        let cluster = cluster_of(&object).filter(|_| exists);
        if let Some(before) = known.remove(&id).or(unseen.remove(&id)).filter(|before| Some(before) != cluster.as_ref())
        {
            store(&before, &id.1, None);
        }
        if let Some(cluster) = cluster {
            store(&cluster, &id.1, Some(object));
            known.insert(id, cluster);
        }
    }
}
