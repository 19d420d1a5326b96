//! What is measured on the fleet.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::api::PostParams;
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::wait::{REACTION, eventually};
use serde_json::{from_value, json};
use tokio::time::sleep;

use super::copies::Fleet;
use super::operator::{Installed, Operator};
use super::real::Real;
use super::servers::Servers;
use crate::figures::{percentile, row};

/// Each launcher beats twice in this time.
const SHORT_REST: Duration = Duration::from_secs(35);
/// The passes that end the longest rests are spread evenly, so this time has its share of them.
const LONG_REST: Duration = Duration::from_secs(140);
const STRANGERS: usize = 10_000;
const HUNG: usize = 50;
const EDITS: usize = 200;

pub struct ColdStart {
    seconds: f64,
    peak_mib: f64,
}

pub async fn cold_start(installed: &Installed, fleet: &Fleet) -> Result<ColdStart> {
    let operator = installed.start(false).await?;
    let seconds = operator.await_checked(fleet.size).await?.as_secs_f64();
    sleep(SHORT_REST).await;
    let (peak_mib, heap) = (operator.process.peak_mib()?, operator.process.heap_mib()?);
    println!("{} clusters: {seconds:.1} s, {peak_mib:.1} MiB, {heap:.1} of it heap", fleet.size);
    operator.stop().await.map(|()| ColdStart { seconds, peak_mib })
}

pub fn growth(small: &ColdStart, large: &ColdStart) {
    let (memory, time) = (large.peak_mib / small.peak_mib, large.seconds / small.seconds);
    let measured = format!(
        "{memory:.1} times, {:.0} MiB against {:.0}; {time:.1} times, {:.1} s against {:.1}",
        large.peak_mib, small.peak_mib, large.seconds, small.seconds
    );
    let target = "peak memory and cold start grow at most 10 times";
    row("From 300 to 3,000 clusters", target, &measured, memory <= 10.0 && time <= 10.0);
}

pub async fn few(installed: &Installed, fleet: &Fleet) -> Result<()> {
    let alone = cold_start(installed, fleet).await?.peak_mib;
    row("Peak memory, all engines on, 10 clusters", "24 MiB", &format!("{alone:.1} MiB"), alone <= 24.0);
    create_strangers(fleet).await?;
    let more = cold_start(installed, fleet).await?.peak_mib - alone;
    row("10,000 pods and Secrets that are not ours", "under 5 MiB more", &format!("{more:+.1} MiB"), more < 5.0);
    Ok(())
}

async fn create_strangers(fleet: &Fleet) -> Result<()> {
    let (namespace, post) = (Namespace { lab: fleet.lab.clone(), name: "default".to_owned() }, PostParams::default());
    let create_pair = async |number| {
        let metadata = json!({"name": format!("stranger-{number}"), "labels": {"app": "other"}});
        let pod = json!({"metadata": metadata, "spec": {"containers": [{"name": "app", "image": "other"}]}});
        let secret = json!({"metadata": metadata, "stringData": {"key": "x".repeat(2048)}});
        namespace.api::<Pod>().create(&post, &from_value(pod)?).await?;
        namespace.api::<Secret>().create(&post, &from_value(secret)?).await?;
        Ok(())
    };
    stream::iter(0..STRANGERS / 2).map(create_pair).buffer_unordered(16).try_collect().await
}

pub async fn many(installed: &Installed, fleet: &Fleet, servers: &Servers, real: &Real) -> Result<()> {
    let operator = installed.start(true).await?;
    let seconds = operator.await_checked(fleet.size).await?.as_secs_f64();
    let writes = writes_among(&operator.requests()?);
    row(
        "Cold start at 1,000 clusters",
        "every cluster checked within 30 s, and none written to",
        &format!("{seconds:.1} s, {writes} writes"),
        seconds < 30.0 && writes == 0,
    );
    at_rest(&operator).await?;
    let process = &operator.process;
    println!("at rest it has {:.1} MiB, {:.1} of it heap", process.resident_mib()?, process.heap_mib()?);
    real.measure_noticing().await?;
    edit_beside_hung_ones(fleet, servers).await?;
    let peak = process.peak_mib()?;
    row("Peak memory, 1,000 clusters", "128 MiB", &format!("{peak:.1} MiB"), peak < 128.0);
    operator.stop().await
}

fn writes_among(verbs: &[String]) -> usize {
    verbs.iter().filter(|verb| !["get", "list"].contains(&verb.as_str())).count()
}

async fn at_rest(operator: &Operator) -> Result<()> {
    let earlier = operator.requests()?.len();
    let percent = operator.process.cpu_percent(LONG_REST).await?;
    let requests = operator.requests()?.split_off(earlier);
    let writes = writes_among(&requests);
    row(
        "At rest, 1,000 clusters",
        "no write but the Lease, no read but the watches; 2% of a core",
        &format!("{writes} writes, {} reads; {percent:.1}%", requests.len() - writes),
        requests.is_empty() && percent <= 2.0,
    );
    Ok(())
}

/// The first action is the write that puts the new spec into the record.
async fn edit_beside_hung_ones(fleet: &Fleet, servers: &Servers) -> Result<()> {
    for number in 0..HUNG {
        servers.hang(number);
        fleet.patch(number, json!({"metadata": {"annotations": {"bench": "look now"}}})).await?;
    }
    eventually("the operator has met the hung databases", REACTION, async || {
        for number in 0..HUNG {
            ensure!(!fleet.is_ready(number).await?, "cluster {number} is still Ready");
        }
        Ok(())
    })
    .await?;
    let mut delays = Vec::new();
    for number in HUNG..HUNG + EDITS {
        let start = Instant::now();
        fleet.patch(number, json!({"spec": {"rollout": {"minReadySeconds": 1}}})).await?;
        fleet.await_in_record(number, "minReadySeconds").await?;
        delays.push(start.elapsed());
    }
    let (median, slow) = (percentile(&delays, 50), percentile(&delays, 99));
    row(
        "An edit to one of 1,000 clusters, while 50 others' databases hang",
        "first action within 1 s at the 99th percentile",
        &format!("{slow:.2} s; the median is {median:.2} s"),
        slow < 1.0,
    );
    Ok(())
}
