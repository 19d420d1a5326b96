//! A folder that all the lab's nodes have, as a claim in any namespace.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use anyhow::Result;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;

use super::Store;
use crate::namespace::Namespace;
use crate::{command, lab};

pub struct SharedFolder(TempDir);

impl SharedFolder {
    pub fn create() -> Result<Self> {
        let folder = Self(tempfile::tempdir_in(lab::setting("LAB_STATE")?)?);
        folder.let_pods_in(true).map(|()| folder)
    }

    pub async fn fill_from(&self, source: &str) -> Result<()> {
        let mut copy = Command::new("cp");
        command::run(copy.args(["--recursive", &format!("{source}/.")]).arg(self.0.path()), "").await.map(drop)
    }

    pub fn let_pods_in(&self, is_open: bool) -> Result<()> {
        Ok(fs::set_permissions(self.0.path(), Permissions::from_mode(if is_open { 0o777 } else { 0o700 }))?)
    }
}

impl Store for SharedFolder {
    /// The volume goes with the namespace, and its files stay.
    async fn offer(&self, namespace: &Namespace) -> Result<Value> {
        let (name, size, modes) = (&namespace.name, json!({"storage": "1Gi"}), ["ReadWriteMany"]);
        let uid = namespace.kubectl(&["get", "namespace", name, "--output=jsonpath={.metadata.uid}"]).await?;
        let owner = json!({"apiVersion": "v1", "kind": "Namespace", "name": name, "uid": uid});
        let volume = json!({
            "apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name, "ownerReferences": [owner]},
            "spec": {"capacity": size, "accessModes": modes, "hostPath": {"path": self.0.path()}},
        });
        let claim = json!({
            "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "backups"},
            "spec": {"resources": {"requests": size}, "accessModes": modes, "storageClassName": "", "volumeName": name},
        });
        namespace.apply(&json!({"apiVersion": "v1", "kind": "List", "items": [volume, claim]})).await?;
        Ok(json!({"claimName": "backups"}))
    }

    async fn objects(&self) -> Result<Vec<(String, u64)>> {
        let mut find = Command::new("find");
        let listed = command::run(
            find.arg(self.0.path()).args(["-ignore_readdir_race", "-type", "f", "-printf", "%s;%P\n"]),
            "",
        )
        .await?;
        super::parse_listing(&listed)
    }

    async fn flip_a_bit(&self, path: &str) -> Result<()> {
        super::flip_a_bit(&self.0.path().join(path))
    }
}
