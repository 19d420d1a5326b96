//! The fleet's clusters, by number. Each namespace has one copy of each original, restored as from a backup.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Secret};
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ObjectMeta, Patch, PatchParams, PostParams};
use kube::runtime::wait::await_condition;
use kube::{Api, ResourceExt};
use rackwright_e2e::lab::Lab;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::original::Original;

pub const NAMESPACE_PREFIX: &str = "fleet-";
const AT_ONCE: usize = 20;
const RESTORE_DEADLINE: Duration = Duration::from_secs(180);

pub struct Fleet {
    pub lab: Lab,
    originals: Arc<Vec<Original>>,
    /// With the originals.
    pub size: usize,
}

impl Fleet {
    pub fn new(lab: Lab, originals: Arc<Vec<Original>>) -> Self {
        Self { lab, size: originals.len(), originals }
    }

    /// Returns when each is `Ready`.
    pub async fn grow_to(&mut self, size: usize) -> Result<()> {
        let restores = stream::iter(self.size..size).map(|count| self.restore(count - self.originals.len()));
        restores.buffer_unordered(AT_ONCE).try_collect::<()>().await?;
        self.size = size;
        Ok(())
    }

    fn place(&self, number: usize) -> (String, &Original) {
        let engines = self.originals.len();
        (format!("{NAMESPACE_PREFIX}{}", number / engines), &self.originals[number % engines])
    }

    fn resources(&self, number: usize) -> Result<Api<DynamicObject>> {
        let (namespace, original) = self.place(number);
        let kind = GroupVersionKind::try_from(original.resource.types.as_ref().context("it has no kind")?)?;
        Ok(Api::namespaced_with(self.lab.client.clone(), &namespace, &ApiResource::from_gvk(&kind)))
    }

    async fn restore(&self, number: usize) -> Result<()> {
        let ((namespace, original), client, post) = (self.place(number), &self.lab.client, PostParams::default());
        let moved = |text: &str| text.replace(&original.cluster.namespace.name, &namespace);
        let as_new = |old: &ObjectMeta| ObjectMeta {
            name: old.name.clone(),
            labels: old.labels.clone(),
            annotations: old.annotations.clone(),
            ..ObjectMeta::default()
        };
        let bare = Patch::Apply(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}));
        Api::<Namespace>::all(client.clone()).patch(&namespace, &PatchParams::apply("bench"), &bare).await?;
        for secret in &original.secrets {
            let mut copy = Secret { metadata: as_new(&secret.metadata), ..secret.clone() };
            for value in copy.data.iter_mut().flat_map(|data| data.values_mut()) {
                value.0 = moved(str::from_utf8(&value.0)?).into();
            }
            Api::namespaced(client.clone(), &namespace).create(&post, &copy).await?;
        }
        let mut record = ConfigMap { metadata: as_new(&original.record.metadata), ..original.record.clone() };
        record.data.iter_mut().flat_map(|data| data.values_mut()).for_each(|text| *text = moved(text));
        Api::namespaced(client.clone(), &namespace).create(&post, &record).await?;

        let resource = DynamicObject {
            types: original.resource.types.clone(),
            metadata: as_new(&original.resource.metadata),
            data: json!({"spec": original.resource.data["spec"]}),
        };
        let (resources, name) = (self.resources(number)?, resource.name_any());
        resources.create(&post, &resource).await?;
        let restored = timeout(RESTORE_DEADLINE, await_condition(resources.clone(), &name, is_ready)).await;
        if restored.is_err() {
            println!("{namespace}/{name} waits: {}", resources.get(&name).await?.data["status"]["waiting"]);
        }
        restored??;
        if number.is_multiple_of(100) {
            println!("cluster {number} is Ready");
        }
        Ok(())
    }

    pub async fn patch(&self, number: usize, patch: Value) -> Result<()> {
        let name = &self.place(number).1.cluster.name;
        self.resources(number)?.patch(name, &PatchParams::default(), &Patch::Merge(patch)).await?;
        Ok(())
    }

    pub async fn is_ready(&self, number: usize) -> Result<bool> {
        Ok(is_ready(Some(&self.resources(number)?.get(&self.place(number).1.cluster.name).await?)))
    }

    /// Ends when the cluster's record has this text.
    pub async fn await_in_record(&self, number: usize, text: &str) -> Result<()> {
        let (namespace, original) = self.place(number);
        let has_it = |record: Option<&ConfigMap>| {
            record.and_then(|record| record.data.as_ref()).is_some_and(|data| data["record.json"].contains(text))
        };
        let records = Api::namespaced(self.lab.client.clone(), &namespace);
        timeout(RESTORE_DEADLINE, await_condition(records, &original.record.name_any(), has_it)).await??;
        Ok(())
    }
}

fn is_ready(resource: Option<&DynamicObject>) -> bool {
    let conditions = resource.and_then(|resource| resource.data["status"]["conditions"].as_array());
    conditions.into_iter().flatten().any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
}
