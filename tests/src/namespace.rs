//! A test's own namespace.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::core::v1::{self, Secret};
use kube::api::{DeleteParams, ObjectMeta, Patch, PostParams};
use kube::{Api, Resource, ResourceExt};
use serde_json::{Value, json};

use crate::command;
use crate::lab::Lab;
use crate::wait::{ROLLOUT, eventually};

#[derive(Clone)]
pub struct Namespace {
    pub lab: Lab,
    pub name: String,
}

impl Namespace {
    pub async fn create(lab: Lab, label: &str) -> Result<Self> {
        let labels = Some([("pod-security.kubernetes.io/enforce".into(), "restricted".into())].into());
        let metadata = ObjectMeta { generate_name: Some(format!("e2e-{label}-")), labels, ..Default::default() };
        let namespace = v1::Namespace { metadata, ..Default::default() };
        let created = Api::all(lab.client.clone()).create(&PostParams::default(), &namespace).await?;
        Ok(Self { lab, name: created.name_any() })
    }

    /// Waits until it is gone, which frees the machine for the next test and shows that no finalizer is stuck.
    pub async fn delete(&self) -> Result<()> {
        let namespaces = Api::<v1::Namespace>::all(self.lab.client.clone());
        namespaces.delete(&self.name, &DeleteParams::default()).await?;
        eventually("its pods are gone", ROLLOUT, async || {
            ensure!(self.api::<v1::Pod>().list_metadata(&Default::default()).await?.items.is_empty());
            Ok(())
        })
        .await?;
        // Its controller would look again only after half of their grace period, unless the namespace changes.
        let poke = Patch::Merge(json!({"metadata": {"annotations": {"e2e.rackwright.io/empty": "true"}}}));
        let poked = namespaces.patch(&self.name, &Default::default(), &poke).await;
        ensure!(poked.is_ok() || namespaces.get_opt(&self.name).await?.is_none(), "{poked:?}");
        eventually("the namespace is gone", ROLLOUT, async || {
            let left = namespaces.get_opt(&self.name).await?;
            ensure!(left.is_none(), "{:?}", left.and_then(|namespace| namespace.status));
            Ok(())
        })
        .await
    }

    pub fn api<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>>(&self) -> Api<K> {
        Api::namespaced(self.lab.client.clone(), &self.name)
    }

    pub async fn kubectl(&self, arguments: &[&str]) -> Result<String> {
        command::run(self.lab.kubectl(&self.name).args(arguments), "").await
    }

    /// `kubectl apply`. The error of a rejected manifest is what the user would read.
    pub async fn apply(&self, manifest: &Value) -> Result<()> {
        command::run(self.lab.kubectl(&self.name).args(["apply", "--filename=-"]), &manifest.to_string()).await?;
        Ok(())
    }

    pub async fn secret(&self, name: &str) -> Result<BTreeMap<String, String>> {
        let data = self.api::<Secret>().get(name).await?.data.unwrap_or_default();
        data.into_iter().map(|(key, value)| Ok((key, String::from_utf8(value.0)?))).collect()
    }

    /// Creates the Secret, or replaces its entries.
    pub async fn put_secret(&self, name: &str, entries: &Value) -> Result<()> {
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": entries});
        let verb = if self.api::<Secret>().get_opt(name).await?.is_some() { "replace" } else { "create" };
        command::run(self.lab.kubectl(&self.name).args([verb, "--filename=-"]), &secret.to_string()).await.map(drop)
    }

    /// Every object of a kind that the operator makes or causes, as `kind/name`.
    pub async fn inventory(&self) -> Result<BTreeSet<String>> {
        let kinds = "rackwright,statefulsets,pods,pvc,services,pdb,networkpolicies,configmaps,secrets";
        let names = self.kubectl(&["get", kinds, "--output=name"]).await?;
        Ok(names.lines().filter(|name| *name != "configmap/kube-root-ca.crt").map(String::from).collect())
    }

    pub async fn await_inventory(&self, expected: &BTreeSet<String>) -> Result<()> {
        eventually("just the expected objects are left", ROLLOUT, async || {
            let found = self.inventory().await?;
            let difference: Vec<_> = found.symmetric_difference(expected).collect();
            ensure!(difference.is_empty(), "left over or missing: {difference:?}");
            Ok(())
        })
        .await
    }
}
