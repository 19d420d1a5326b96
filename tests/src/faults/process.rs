//! Signalling the processes of pods. The lab has a PID namespace of its own, so these are its processes alone.

use std::fs;

use anyhow::{Context, Result, ensure};
use kube::ResourceExt;
use tokio::process::Command;

use crate::cluster::Cluster;
use crate::command;

/// Sends a signal, such as `STOP`, to a member's server and not to its launcher.
pub async fn signal_server(cluster: &Cluster, member: &str, signal: &str) -> Result<()> {
    send(signal, &named(cluster, member, "java").await?)
        .await
        .with_context(|| format!("cannot signal the server of {member}"))
}

/// The container ends with its launcher, and the kubelet starts it again.
pub async fn kill_launcher(cluster: &Cluster, member: &str) -> Result<()> {
    println!("killing {member}");
    signal_launcher(cluster, member, "KILL").await
}

/// Sends a signal to a member's launcher and not to its server.
pub async fn signal_launcher(cluster: &Cluster, member: &str, signal: &str) -> Result<()> {
    send(signal, &named(cluster, member, "rackwright").await?).await
}

/// A member's processes of one program.
pub async fn named(cluster: &Cluster, member: &str, program: &str) -> Result<Vec<String>> {
    let uid = cluster.pod(member).await?.uid().context("the pod has no UID")?;
    let mut pids = with_variable(&format!("RACKWRIGHT_POD_UID={uid}"))?;
    pids.retain(|pid| fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|name| name.trim() == program));
    Ok(pids)
}

/// The processes that have this `NAME=value` in their environment.
pub(super) fn with_variable(variable: &str) -> Result<Vec<String>> {
    let processes = fs::read_dir("/proc")?.flatten().filter(|process| {
        let environment = fs::read(process.path().join("environ")).unwrap_or_default();
        environment.split(|byte| *byte == 0).any(|found| found == variable.as_bytes())
    });
    Ok(processes.map(|process| process.file_name().to_string_lossy().into_owned()).collect())
}

pub(super) async fn send(signal: &str, pids: &[String]) -> Result<()> {
    ensure!(!pids.is_empty(), "there is no such process");
    command::run(Command::new("kill").args(["-s", signal]).args(pids), "").await.map(drop)
}
