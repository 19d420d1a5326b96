//! Losing the contents of a volume, and filling one.

use std::os::unix::fs::{MetadataExt, chown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeClaim};
use kube::Api;
use tokio::fs;
use tokio::process::Command;

use crate::cluster::{Cluster, claim_name};
use crate::command;

/// Brings these members back in new pods, with their old claims and volumes but no files.
pub async fn wipe(cluster: &Cluster, members: &[&str]) -> Result<()> {
    renew(cluster, "data", members, async |_| Ok(())).await
}

/// The same for the volume of `storage.log` alone.
pub async fn wipe_log(cluster: &Cluster, members: &[&str]) -> Result<()> {
    renew(cluster, "log", members, async |_| Ok(())).await
}

async fn renew(
    cluster: &Cluster,
    role: &str,
    members: &[&str],
    prepare: impl AsyncFn(&Path) -> Result<()>,
) -> Result<()> {
    // A running pod's mount follows its directory through a rename. So the dying server writes into the old
    // directory, and the next pod mounts the empty one.
    let mut discarded = Vec::new();
    for member in members {
        let directory = of_claim(cluster, &format!("{role}-{member}")).await?;
        let original = fs::metadata(&directory).await.with_context(|| format!("no {}", directory.display()))?;
        let old = directory.with_added_extension("wiped");
        fs::rename(&directory, &old).await?;
        fs::create_dir(&directory).await?;
        chown(&directory, Some(original.uid()), Some(original.gid()))?;
        fs::set_permissions(&directory, original.permissions()).await?;
        prepare(&directory).await?;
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
    of_claim(cluster, &claim_name(member)).await
}

pub async fn of_claim(cluster: &Cluster, claim: &str) -> Result<PathBuf> {
    let name = cluster
        .namespace
        .api::<PersistentVolumeClaim>()
        .get(claim)
        .await?
        .spec
        .and_then(|spec| spec.volume_name)
        .context("the claim is unbound")?;
    let volume = Api::<PersistentVolume>::all(cluster.namespace.lab.client.clone()).get(&name).await?;
    Ok(volume.spec.and_then(|spec| spec.local).context("the volume is not local")?.path.into())
}

/// A volume with a file system of its own. The lab's others are folders on the machine's disk, which no test may fill.
pub struct Small(PathBuf);

impl Small {
    const MIB: u64 = 512;

    /// The member comes back empty on it.
    pub async fn mount(cluster: &Cluster, member: &str) -> Result<Self> {
        let options = format!("size={}m,mode=0777", Self::MIB);
        // A mount on the old directory would spread to the running pod's, and go when the kubelet unmounts that.
        let mount = async |directory: &Path| {
            let arguments = ["-t", "tmpfs", "-o", &options, "volume"];
            command::run(Command::new("mount").args(arguments).arg(directory), "").await.map(drop)
        };
        renew(cluster, "data", &[member], mount).await?;
        Ok(Self(directory(cluster, member).await?))
    }

    pub async fn fill_to(&self, percent: u64) -> Result<()> {
        let script = r#"want=$(($1 - $(df --block-size=1 --output=used . | tail -n 1)))
            [ $want -le 0 ] || head -c $want /dev/zero >>ballast || [ $(df --output=avail . | tail -n 1) = 0 ]"#;
        let bytes = ((Self::MIB << 20) * percent / 100).to_string();
        command::run(Command::new("sh").args(["-c", script, "fill", &bytes]).current_dir(&self.0), "").await.map(drop)
    }

    pub async fn free(&self) -> Result<()> {
        Ok(fs::remove_file(self.0.join("ballast")).await?)
    }

    /// The member comes back empty on an ordinary volume.
    pub async fn unmount(self, cluster: &Cluster, member: &str) -> Result<()> {
        command::run(Command::new("umount").arg("--lazy").arg(&self.0), "").await?;
        wipe(cluster, &[member]).await
    }
}
