//! A handle on one cluster resource, of any engine, and on its pods and claims.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures::Stream;
use futures::future::try_join_all;
use k8s_openapi::api::core::v1::{ConfigMap, Event, PersistentVolumeClaim, Pod};
use kube::api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams};
use kube::runtime::watcher;
use kube::{Api, ResourceExt};
use serde_json::{Value, json};

use crate::compare::{ensure_eq, sorted};
use crate::namespace::Namespace;
use crate::pod::{self, Incarnation};
use crate::status::Status;
use crate::wait::{REACTION, ROLLOUT, eventually};

#[derive(Clone)]
pub struct Cluster {
    pub namespace: Namespace,
    pub name: String,
    /// What the names of its objects start with, such as `coord-zk`.
    pub prefix: String,
    pub engine: String,
    api: Api<DynamicObject>,
}

impl Cluster {
    pub async fn apply(namespace: &Namespace, manifest: &Value) -> Result<Self> {
        let kind = manifest["kind"].as_str().context("the manifest has no kind")?;
        let name = manifest["metadata"]["name"].as_str().context("the manifest has no name")?;
        let short = match kind {
            "ZooKeeperCluster" => "zk",
            "CassandraCluster" => "cass",
            "OpenSearchCluster" => "os",
            "ElasticsearchCluster" => "es",
            "EtcdCluster" => "etcd",
            _ => bail!("{kind} is no kind of cluster"),
        };
        namespace.apply(manifest).await?;
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("rackwright.io", "v1alpha1", kind));
        let api = Api::namespaced_with(namespace.lab.client.clone(), &namespace.name, &resource);
        Ok(Self {
            namespace: namespace.clone(),
            name: name.into(),
            prefix: format!("{name}-{short}"),
            engine: kind.trim_end_matches("Cluster").to_lowercase(),
            api,
        })
    }

    pub async fn get(&self) -> Result<DynamicObject> {
        Ok(self.api.get(&self.name).await?)
    }

    /// The resource as it is now, and after each change.
    pub fn changes(&self) -> impl Stream<Item = watcher::Result<Option<DynamicObject>>> {
        watcher::watch_object(self.api.clone(), &self.name)
    }

    pub async fn spec(&self) -> Result<Value> {
        Ok(self.get().await?.data["spec"].take())
    }

    /// One of the generated Secrets, such as `connection`.
    pub async fn secret(&self, kind: &str) -> Result<BTreeMap<String, String>> {
        self.namespace.secret(&format!("{}-{kind}", self.prefix)).await
    }

    /// False for a cluster that the first release founded, whose clients use plaintext and may need no login.
    pub async fn has_safe_defaults(&self) -> Result<bool> {
        let record = self.namespace.api::<ConfigMap>().get_opt(&format!("{}-record", self.prefix)).await?;
        Ok(record.and_then(|it| it.data?.remove("record.json")).is_none_or(|text| text.contains("safeDefaults")))
    }

    /// Merges `spec` into the resource's spec; `null` removes a field.
    pub async fn edit(&self, spec: Value) -> Result<()> {
        println!("editing {}: {spec}", self.name);
        let strict = PatchParams::default().validation_strict();
        self.api.patch(&self.name, &strict, &Patch::Merge(json!({ "spec": spec }))).await?;
        Ok(())
    }

    /// Deletes the resource and waits until it and its pods are gone.
    pub async fn delete(&self) -> Result<()> {
        self.api.delete(&self.name, &DeleteParams::default()).await?;
        eventually("the resource and its pods are gone", ROLLOUT, async || {
            ensure!(self.api.get_opt(&self.name).await?.is_none(), "the resource is still there");
            ensure!(self.pods().await?.is_empty(), "pods are still there");
            Ok(())
        })
        .await
    }

    pub async fn status(&self) -> Result<Status> {
        let mut resource = self.get().await?;
        let status: Option<Status> = serde_json::from_value(resource.data["status"].take())?;
        Ok(Status { generation: resource.metadata.generation.unwrap_or_default(), ..status.unwrap_or_default() })
    }

    /// Waits for a status that passes `check`, and returns it.
    pub async fn await_status(
        &self,
        what: &str,
        deadline: Duration,
        check: impl Fn(&Status) -> Result<()>,
    ) -> Result<Status> {
        eventually(what, deadline, async || {
            let status = self.status().await?;
            check(&status)?;
            Ok(status)
        })
        .await
    }

    /// Waits for a warning event on the resource whose message contains `text`.
    pub async fn await_warning(&self, text: &str) -> Result<()> {
        let warnings = ListParams::default().fields(&format!("type=Warning,involvedObject.name={}", self.name));
        eventually(&format!("a warning mentions {text:?}"), REACTION, async || {
            let events = self.namespace.api::<Event>().list(&warnings).await?;
            let messages: Vec<_> = events.into_iter().filter_map(|event| event.message).collect();
            ensure!(messages.iter().any(|message| message.contains(text)), "the warnings are {messages:?}");
            Ok(())
        })
        .await
    }

    /// Waits until the database commands that start with `verb` are just these, each as often as it is listed.
    pub async fn await_commands(&self, verb: &str, objects: &[&str]) -> Result<()> {
        let commands = ListParams::default().fields(&format!("type=Normal,involvedObject.name={}", self.name));
        eventually(&format!("{verb:?} has run for just {objects:?}"), REACTION, async || {
            let events = self.namespace.api::<Event>().list(&commands).await?;
            let events = events.iter().filter(|event| event.action.as_deref() == Some("Command"));
            let messages = events.filter_map(|event| event.message.as_deref());
            let found: Vec<_> = messages.filter_map(|message| message.strip_prefix(verb)).map(str::trim).collect();
            ensure_eq!(sorted(&found), sorted(objects));
            Ok(())
        })
        .await
    }

    pub async fn pod(&self, name: &str) -> Result<Pod> {
        Ok(self.namespace.api().get(name).await?)
    }

    pub async fn pods(&self) -> Result<Vec<Pod>> {
        let ours = ListParams::default()
            .labels(&format!("rackwright.io/cluster={},rackwright.io/engine={}", self.name, self.engine));
        Ok(self.namespace.api().list(&ours).await?.items)
    }

    /// Equal before and after something only if no pod was added, removed, replaced or restarted.
    pub async fn incarnations(&self) -> Result<BTreeMap<String, Option<Incarnation>>> {
        Ok(self.pods().await?.iter().map(|pod| (pod.name_any(), pod::incarnation(pod))).collect())
    }

    /// Deletes the pods all at once and waits until they are gone. Their replacements may not exist yet.
    pub async fn delete_pods(&self, names: &[&str]) -> Result<()> {
        let pods = self.namespace.api::<Pod>();
        let doomed = try_join_all(names.iter().map(|name| pods.get(name))).await?;
        let gracefully = DeleteParams::default();
        try_join_all(names.iter().map(|name| pods.delete(name, &gracefully))).await?;
        eventually(&format!("the old pods {names:?} are gone"), REACTION, async || {
            let present = self.pods().await?;
            ensure!(present.iter().all(|pod| doomed.iter().all(|old| old.uid() != pod.uid())), "still terminating");
            Ok(())
        })
        .await
    }

    pub async fn claim(&self, member: &str) -> Result<PersistentVolumeClaim> {
        Ok(self.namespace.api().get(&claim_name(member)).await?)
    }

    /// Waits until no pod or claim of these members is left.
    pub async fn await_gone(&self, members: &[&str]) -> Result<()> {
        eventually(&format!("the pods and claims of {members:?} are gone"), REACTION, async || {
            let inventory = self.namespace.inventory().await?;
            ensure!(!inventory.iter().any(|object| members.iter().any(|name| object.ends_with(name))), "{inventory:?}");
            Ok(())
        })
        .await
    }

    /// Fails if a claim is missing or being deleted.
    pub async fn claim_uids(&self, members: &[&str]) -> Result<Vec<String>> {
        let mut uids = Vec::new();
        for member in members {
            let claim = self.claim(member).await?;
            ensure!(claim.metadata.deletion_timestamp.is_none(), "the claim of {member} is being deleted");
            uids.extend(claim.uid());
        }
        Ok(uids)
    }
}

pub fn claim_name(member: &str) -> String {
    format!("data-{member}")
}
