//! What the watches have seen, by cluster, for every engine.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rackwright_core::internal as seen;
use rackwright_core::internal::{ClusterStatus, Objects, Resource};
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
    pub cached: Cached,
    /// Wakes the cluster's worker, while it has one.
    pub worker: Option<Arc<Notify>>,
}

/// By name. A map makes room for eleven values at once, and a cluster has few of each kind, so they are boxed.
pub type ByName<View> = BTreeMap<String, Box<View>>;

#[derive(Default)]
pub struct Cached {
    pub config_maps: ByName<seen::ConfigMap>,
    pub stateful_sets: ByName<seen::StatefulSet>,
    pub pods: ByName<seen::Pod>,
    pub claims: ByName<seen::Claim>,
    pub services: ByName<seen::Service>,
    pub budgets: ByName<seen::Budget>,
    pub policies: ByName<seen::Meta>,
    pub secrets: ByName<seen::Secret>,
    pub operations: ByName<seen::Operation>,
    pub backups: ByName<seen::BackupRequest>,
}

impl Cached {
    fn is_empty(&self) -> bool {
        let Self {
            config_maps,
            stateful_sets,
            pods,
            claims,
            services,
            budgets,
            policies,
            secrets,
            operations,
            backups,
        } = self;
        config_maps.is_empty()
            && stateful_sets.is_empty()
            && pods.is_empty()
            && claims.is_empty()
            && services.is_empty()
            && budgets.is_empty()
            && policies.is_empty()
            && secrets.is_empty()
            && operations.is_empty()
            && backups.is_empty()
    }

    fn has_requests(&self) -> bool {
        !self.operations.is_empty() || !self.backups.is_empty()
    }

    fn objects(&self) -> Objects {
        Objects {
            config_maps: unboxed(&self.config_maps),
            stateful_sets: unboxed(&self.stateful_sets).into(),
            pods: unboxed(&self.pods).into(),
            claims: unboxed(&self.claims).into(),
            services: unboxed(&self.services).into(),
            budgets: unboxed(&self.budgets).into(),
            policies: unboxed(&self.policies).into(),
            secrets: unboxed(&self.secrets).into(),
            operations: unboxed(&self.operations),
            backups: unboxed(&self.backups),
            ..Objects::default()
        }
    }
}

fn unboxed<View: Clone>(of_kind: &ByName<View>) -> BTreeMap<String, View> {
    of_kind.iter().map(|(name, view)| (name.clone(), View::clone(view))).collect()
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
            None if entry.resource.is_none() && entry.cached.is_empty() => drop(entries.remove(key)),
            None => {}
        }
        result
    }

    pub fn get(&self, key: &ClusterKey) -> Option<(Resource, Objects)> {
        let entries = self.entries();
        let entry = entries.get(key)?;
        Some((entry.resource.clone()?, entry.cached.objects()))
    }

    pub fn status(&self, key: &ClusterKey) -> Option<Arc<ClusterStatus>> {
        self.entries().get(key)?.resource.as_ref()?.status.clone()
    }

    /// What there is of the clusters that have operations or backups, and no resource.
    pub fn strays(&self, wanted: impl Fn(&ClusterKey) -> bool) -> Vec<(ClusterKey, Objects)> {
        let entries = self.entries();
        let strays = entries.iter().filter(|(_, entry)| entry.resource.is_none() && entry.cached.has_requests());
        strays.filter(|(key, _)| wanted(key)).map(|(key, entry)| (key.clone(), entry.cached.objects())).collect()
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
