//! What the watches have seen, by cluster, for every engine.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rackwright_core::api::ClusterStatus;
use rackwright_core::snapshot::{self, Objects, Resource};
use tokio::sync::Notify;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ClusterKey {
    pub engine: String,
    pub namespace: String,
    pub name: String,
}

#[derive(Default)]
pub struct Entry {
    pub resource: Option<Resource>,
    pub shelves: Shelves,
    /// Wakes the cluster's worker, while it has one.
    pub worker: Option<Arc<Notify>>,
}

/// By name. A map makes room for eleven values at once, and a cluster has few of each kind, so they are boxed.
pub type Shelf<View> = BTreeMap<String, Box<View>>;

#[derive(Default)]
pub struct Shelves {
    pub config_maps: Shelf<snapshot::ConfigMap>,
    pub stateful_sets: Shelf<snapshot::StatefulSet>,
    pub pods: Shelf<snapshot::Pod>,
    pub claims: Shelf<snapshot::Claim>,
    pub services: Shelf<snapshot::Service>,
    pub budgets: Shelf<snapshot::Budget>,
    pub secrets: Shelf<snapshot::Secret>,
    pub operations: Shelf<snapshot::Operation>,
}

impl Shelves {
    fn is_empty(&self) -> bool {
        let Self { config_maps, stateful_sets, pods, claims, services, budgets, secrets, operations } = self;
        config_maps.is_empty()
            && stateful_sets.is_empty()
            && pods.is_empty()
            && claims.is_empty()
            && services.is_empty()
            && budgets.is_empty()
            && secrets.is_empty()
            && operations.is_empty()
    }

    fn objects(&self) -> Objects {
        Objects {
            config_maps: unboxed(&self.config_maps),
            stateful_sets: unboxed(&self.stateful_sets),
            pods: unboxed(&self.pods),
            claims: unboxed(&self.claims),
            services: unboxed(&self.services),
            budgets: unboxed(&self.budgets),
            secrets: unboxed(&self.secrets),
            operations: unboxed(&self.operations),
            ..Objects::default()
        }
    }
}

fn unboxed<View: Clone>(shelf: &Shelf<View>) -> BTreeMap<String, View> {
    shelf.iter().map(|(name, view)| (name.clone(), View::clone(view))).collect()
}

#[derive(Default)]
pub struct Cache(Mutex<HashMap<ClusterKey, Entry>>);

impl Cache {
    fn entries(&self) -> MutexGuard<'_, HashMap<ClusterKey, Entry>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes a cluster's entry and wakes its worker.
    pub fn update<T>(&self, key: &ClusterKey, change: impl FnOnce(&mut Entry) -> T) -> T {
        let mut entries = self.entries();
        let entry = entries.entry(key.clone()).or_default();
        let result = change(entry);
        match &entry.worker {
            Some(worker) => worker.notify_one(),
            None if entry.resource.is_none() && entry.shelves.is_empty() => drop(entries.remove(key)),
            None => {}
        }
        result
    }

    pub fn get(&self, key: &ClusterKey) -> Option<(Resource, Objects)> {
        let entries = self.entries();
        let entry = entries.get(key)?;
        Some((entry.resource.clone()?, entry.shelves.objects()))
    }

    pub fn status(&self, key: &ClusterKey) -> Option<ClusterStatus> {
        self.entries().get(key)?.resource.as_ref()?.status.clone()
    }

    /// What there is of the clusters that have operations and no resource.
    pub fn strays(&self, wanted: impl Fn(&ClusterKey) -> bool) -> Vec<(ClusterKey, Objects)> {
        let entries = self.entries();
        let strays =
            entries.iter().filter(|(_, entry)| entry.resource.is_none() && !entry.shelves.operations.is_empty());
        strays.filter(|(key, _)| wanted(key)).map(|(key, entry)| (key.clone(), entry.shelves.objects())).collect()
    }

    /// Lets a worker go if its resource has, in one step, so that a resource made again gets exactly one.
    pub fn retire_worker(&self, key: &ClusterKey) -> bool {
        let gone = self.entries().get(key).is_none_or(|entry| entry.resource.is_none());
        gone && self.update(key, |entry| {
            entry.worker.take_if(|_| entry.resource.is_none());
            entry.worker.is_none()
        })
    }
}
