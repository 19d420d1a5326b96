//! The end of each tour: the cluster is deleted with all that it has, and comes back from its backup.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::cluster::{CLAIM, Cluster};
use crate::lab::Lab;
use crate::process::Run;

/// The lab's nodes share one disk, so a folder there does for a file server.
pub fn make_claim(lab: &Lab) -> Result<()> {
    let folder = lab.command("sh")?.args(["-c", "mkdir -p -m 777 demo-backups && realpath demo-backups"]).read()?;
    let (size, modes) = (json!({"storage": "1Gi"}), ["ReadWriteMany"]);
    let volume = json!({"capacity": size, "accessModes": modes, "hostPath": {"path": folder.trim()}});
    let claim =
        json!({"resources": {"requests": size}, "accessModes": modes, "storageClassName": "", "volumeName": CLAIM});
    let objects = [("PersistentVolume", volume), ("PersistentVolumeClaim", claim)]
        .map(|(kind, spec)| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": CLAIM}, "spec": spec}));
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string();
    lab.kubectl(&["apply", "--filename=-"])?.feed(|stdin| Ok(stdin.write_all(list.as_bytes())?)).map(drop)
}

/// `spec` is what the cluster was created with.
pub fn lose_and_restore(cluster: &Cluster, mut spec: Value) -> Result<()> {
    println!("\nBacking up to the claim {CLAIM}");
    cluster.lab.kubectl(&["rackwright", "backup", cluster.resource])?.run().context("the backup failed")?;
    cluster.remove()?;
    println!("\nThe next cluster has spec.bootstrap.restore, and so begins with the backup");
    spec["bootstrap"] = json!({"restore": {"claimName": CLAIM}});
    cluster.create(spec)
}
