//! Losing the contents of a volume.

use std::os::unix::fs::{MetadataExt, chown};
use std::path::PathBuf;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::PersistentVolume;
use kube::Api;
use tokio::fs;

use crate::cluster::Cluster;

/// Brings these members back in new pods, with their old claims and volumes but no files.
pub async fn wipe(cluster: &Cluster, members: &[&str]) -> Result<()> {
    // A running pod's mount follows its directory through a rename. So the dying server writes into the old
    // directory, and the next pod mounts the empty one.
    let mut discarded = Vec::new();
    for member in members {
        let directory = directory(cluster, member).await?;
        let original = fs::metadata(&directory).await.with_context(|| format!("no {}", directory.display()))?;
        let old = directory.with_added_extension("wiped");
        fs::rename(&directory, &old).await?;
        fs::create_dir(&directory).await?;
        chown(&directory, Some(original.uid()), Some(original.gid()))?;
        fs::set_permissions(&directory, original.permissions()).await?;
        discarded.push(old);
    }
    cluster.delete_pods(members).await?;
    for old in discarded {
        fs::remove_dir_all(old).await?;
    }
    Ok(())
}

/// Where the member's volume is on its node.
pub async fn directory(cluster: &Cluster, member: &str) -> Result<PathBuf> {
    let name = cluster.claim(member).await?.spec.and_then(|spec| spec.volume_name).context("the claim is unbound")?;
    let volume = Api::<PersistentVolume>::all(cluster.namespace.lab.client.clone()).get(&name).await?;
    Ok(volume.spec.and_then(|spec| spec.local).context("the volume is not local")?.path.into())
}
