//! Moving in from a plain StatefulSet that is configured as another operator configures its own.

mod cassandra;
mod elasticsearch;
mod old_side;
mod zookeeper;

use std::time::Duration;

use anyhow::{Result, ensure};
use rackwright_e2e::cassandra::CHANGE;
use rackwright_e2e::cluster::Cluster;
use rackwright_e2e::faults::operator;
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::plugin;
use rackwright_e2e::run::Alone;
use rackwright_e2e::wait::eventually;

/// Where a move is called off.
#[derive(Clone, Copy)]
enum Halfway {
    FirstMember,
    AllMembers,
}

/// Time for a step or two between the kills.
const LONGEST_RESPITE_SECONDS: u64 = 30;

async fn with_the_operator_killed(alone: &Alone, body: impl Future<Output = Result<()>>) -> Result<()> {
    let kills = async {
        loop {
            operator::kill_at_random(alone).await?;
            tokio::time::sleep(Duration::from_secs(rand::random_range(0..LONGEST_RESPITE_SECONDS))).await;
        }
    };
    tokio::select! {
        outcome = Box::pin(body) => outcome,
        outcome = kills => outcome,
    }
}

/// Waits until status names all of these, and fails if any member has a permit by then.
async fn is_kept_out(cluster: &Cluster, obstacles: &[&str]) -> Result<()> {
    let status = cluster.await_status("the obstacles are named", CHANGE, |status| {
        let message = status.waiting_message()?;
        ensure!(obstacles.iter().all(|obstacle| message.contains(obstacle)), "it says: {message}");
        Ok(())
    });
    let status = status.await?;
    println!("{}", status.waiting_message()?);
    ensure!(status.present_members().all(|(_, _, member)| member.state == "Pending"), "{status:?}");
    Ok(())
}

/// Waits until the members are at their spec, beside so many outsiders that are up.
async fn is_ready_beside(cluster: &Cluster, outsiders: usize) -> Result<()> {
    eventually(&format!("the cluster is Ready, with {outsiders} outsiders"), CHANGE, async || {
        cluster.status().await?.require("Ready", true)?;
        let listed = cluster.get().await?.data["status"]["outsiders"].take();
        let states = Vec::from_iter(listed.as_array().into_iter().flatten().map(|outsider| &outsider["state"]));
        ensure!(states == vec!["Up"; outsiders], "{listed}");
        Ok(())
    })
    .await
}

async fn gets(cluster: &Cluster, halfway: Halfway, outsiders: usize) -> Result<()> {
    if let Halfway::AllMembers = halfway {
        return is_ready_beside(cluster, outsiders).await;
    }
    let joined = cluster.await_status("a member has joined", CHANGE, |status| {
        ensure!(
            status.present_members().any(|(_, _, member)| member.state == "Joined"),
            "{:?}",
            status.waiting_message()
        );
        Ok(())
    });
    joined.await.map(drop)
}

/// Deletes the resource, and waits until it has gone with its pods and its claims.
async fn call_off(cluster: &Cluster) -> Result<()> {
    let namespace = &cluster.namespace;
    namespace.kubectl(&["delete", "rackwright", "--all", "--wait=false"]).await?;
    eventually("the move is called off", CHANGE, async || {
        let left = namespace
            .kubectl(&["get", "pods,pvc", "-oname", &format!("-lrackwright.io/cluster={}", cluster.name)])
            .await?;
        let status = cluster.status().await;
        ensure!(
            status.is_err() && left.is_empty(),
            "{left} is left, and it says: {:?}",
            status.map(|it| it.waiting_message().map(str::to_owned))
        );
        Ok(())
    })
    .await
}

async fn take_over(cluster: &Cluster) -> Result<String> {
    plugin::submit(&cluster.namespace, &format!("take-over {} --yes", cluster.name)).await
}

/// Waits until the operation's phase or message has this text.
async fn says(namespace: &Namespace, operation: &str, text: &str) -> Result<()> {
    eventually(&format!("the TakeOver says {text}"), CHANGE, async || {
        let told =
            namespace.kubectl(&["get", "rwop", operation, "-ojsonpath={.status.phase} {.status.message}"]).await?;
        ensure!(told.contains(text), "it says: {told}");
        println!("{told}");
        Ok(())
    })
    .await
}
