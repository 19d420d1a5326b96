//! What the watches have seen, by cluster, for every engine.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rackwright_core::api::ClusterStatus;
use rackwright_core::snapshot::{Objects, Resource};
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
    pub objects: Objects,
    /// Wakes the cluster's worker, while it has one.
    pub worker: Option<Arc<Notify>>,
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
            None if entry.resource.is_none() && entry.objects.is_empty() => drop(entries.remove(key)),
            None => {}
        }
        result
    }

    pub fn get(&self, key: &ClusterKey) -> Option<(Resource, Objects)> {
        let entries = self.entries();
        let entry = entries.get(key)?;
        Some((entry.resource.clone()?, entry.objects.clone()))
    }

    pub fn status(&self, key: &ClusterKey) -> Option<ClusterStatus> {
        self.entries().get(key)?.resource.as_ref()?.status.clone()
    }

    /// What there is of the clusters that have operations and no resource.
    pub fn strays(&self, wanted: impl Fn(&ClusterKey) -> bool) -> Vec<(ClusterKey, Objects)> {
        let entries = self.entries();
        let strays =
            entries.iter().filter(|(_, entry)| entry.resource.is_none() && !entry.objects.operations.is_empty());
        strays.filter(|(key, _)| wanted(key)).map(|(key, entry)| (key.clone(), entry.objects.clone())).collect()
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
