//! The Secrets that one cluster's spec names. Each has a watch of its own, so that no other Secret is ever cached.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use futures::StreamExt;
use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::watch_object;
use rackwright_core::internal::Error;
use rackwright_core::stored::SecretData;
use tokio::sync::{Notify, watch};
use tokio_util::task::AbortOnDropHandle;

use crate::api::call;
use crate::view::Viewed;

pub struct UserSecrets {
    api: Api<Secret>,
    wake: Arc<Notify>,
    watched: Mutex<BTreeMap<String, Watched>>,
}

struct Watched {
    latest: watch::Receiver<Option<SecretData>>,
    _task: AbortOnDropHandle<()>,
}

impl UserSecrets {
    pub fn new(api: Api<Secret>, wake: Arc<Notify>) -> Self {
        Self { api, wake, watched: Mutex::default() }
    }

    /// Watches just these from now on, and gives those that have been seen.
    pub fn cached(&self, names: &BTreeSet<String>) -> BTreeMap<String, SecretData> {
        let mut watched = self.watched.lock().unwrap_or_else(PoisonError::into_inner);
        watched.retain(|name, _| names.contains(name));
        let latest = |name: &String| {
            let data = watched.entry(name.clone()).or_insert_with(|| self.watch(name)).latest.borrow().clone();
            Some((name.clone(), data?))
        };
        names.iter().filter_map(latest).collect()
    }

    pub async fn live(&self, names: &BTreeSet<String>) -> Result<BTreeMap<String, SecretData>, Error> {
        let secrets = try_join_all(names.iter().map(|name| call(self.api.get_opt(name)))).await?;
        Ok(names.iter().zip(secrets).filter_map(|(name, secret)| Some((name.clone(), secret?.view().data))).collect())
    }

    fn watch(&self, name: &str) -> Watched {
        let (sender, latest) = watch::channel(None);
        let (mut changes, wake) = (watch_object(self.api.clone(), name).default_backoff().boxed(), self.wake.clone());
        let task = tokio::spawn(async move {
            while let Some(change) = changes.next().await {
                match change {
                    Ok(secret) => drop(sender.send_replace(secret.map(|secret| secret.view().data))),
                    Err(error) => tracing::warn!(%error, "a watch of a Secret failed, and is tried again"),
                }
                wake.notify_one();
            }
        });
        Watched { latest, _task: AbortOnDropHandle::new(task) }
    }
}
