//! Real faults, one after another on one cluster of each engine, under a client that records its acknowledged writes.

mod control_plane;
mod hand_edits;
mod losses;
mod network;
mod nodes;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rackwright_e2e::cassandra::Ring;
use rackwright_e2e::database::Database;
use rackwright_e2e::history::History;
use rackwright_e2e::lab;
use rackwright_e2e::pod;
use rackwright_e2e::run;
use rackwright_e2e::search::{Elasticsearch, OpenSearch, Search};
use rackwright_e2e::wait::eventually;
use rackwright_e2e::writer::{Writer, Writes};
use rackwright_e2e::zookeeper::Ensemble;
use serde_json::{Value, json};

#[tokio::test]
async fn zookeeper() -> Result<()> {
    every_drill::<Ensemble>().await
}

#[tokio::test]
async fn cassandra() -> Result<()> {
    every_drill::<Ring>().await
}

#[tokio::test]
async fn opensearch() -> Result<()> {
    every_drill::<Search<OpenSearch>>().await
}

#[tokio::test]
async fn elasticsearch() -> Result<()> {
    every_drill::<Search<Elasticsearch>>().await
}

async fn every_drill<D: Database>() -> Result<()> {
    run::test_alone("drill", async |namespace, alone| {
        let database = &D::create(namespace, json!({"allowSharedHosts": true}), D::THREE).await?;
        let mut drills = Drills { database, writes: database.write().await?, ran: 0 };
        drills.run("hand edits", hand_edits::edit_and_delete(database)).await?;
        drills.run("an edited template", hand_edits::make_a_pod_from_an_edit(database, alone)).await?;
        drills.run("a deleted record", losses::delete_record_and_pod(database, alone)).await?;
        drills
            .run_with_patience("a frozen server", losses::UNTIL_FOUND_FROZEN, losses::freeze_server(database))
            .await?;
        drills.run("a full volume", losses::fill_volume(database)).await?;
        drills.run("a wiped volume", losses::wipe_volume_in_a_rollout(database)).await?;
        drills.run("a killed operator", control_plane::kill_operator(database, alone)).await?;
        drills.run("a restarted API server", control_plane::restart_api_server(database, alone)).await?;
        drills.run("a partitioned member", network::partition_member(database, alone)).await?;
        drills.run("a partitioned operator", network::partition_operator(database, alone)).await?;
        drills.run("a lost node", nodes::lose_one(database, alone)).await?;
        drills.run("drained nodes", nodes::drain_each(database, alone)).await?;
        drills.run("drained nodes in a rollout", nodes::drain_each_in_a_rollout(database, alone)).await?;
        drills.run("an upgraded operator", control_plane::upgrade_operator(database, alone)).await?;
        ensure!(drills.ran > 0, "RACKWRIGHT_DRILLS names no drill");
        Ok(())
    })
    .await
}

struct Drills<'a, D> {
    database: &'a D,
    writes: Writes,
    ran: usize,
}

impl<D: Database> Drills<'_, D> {
    async fn run(&mut self, name: &str, drill: impl Future<Output = Result<()>>) -> Result<()> {
        self.run_with_patience(name, Duration::ZERO, drill).await
    }

    /// A drill ends with the three members at their spec, and with every write so far in place.
    async fn run_with_patience(
        &mut self,
        name: &str,
        patience: Duration,
        drill: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        if lab::setting("RACKWRIGHT_DRILLS").is_ok_and(|chosen| !chosen.split(',').any(|text| name.contains(text))) {
            println!("== {name}: not among those chosen");
            return Ok(());
        }
        println!("== {name}");
        self.ran += 1;
        let start = Instant::now();
        let checked = async {
            let writer = Writer::with_patience(self.database, patience).await?;
            Box::pin(drill).await?;
            self.database.recovers(D::THREE).await?;
            self.writes.extend(writer.finish().await?);
            self.database.read_back(&self.writes).await
        };
        Box::pin(checked).await.with_context(|| format!("in the drill of {name}"))?;
        println!("== {name}: passed in {:.0?}, with {} writes so far", start.elapsed(), self.writes.len());
        Ok(())
    }
}

/// An edit that restarts every member of any engine.
fn rollout(reason: &str) -> Value {
    json!({"podTemplate": {"metadata": {"annotations": {"drill": reason}}}})
}

/// Makes that edit, and returns when the first member's pod is on its way out.
async fn begin_rollout<D: Database>(database: &D, reason: &str) -> Result<()> {
    let cluster = database.cluster();
    let before = cluster.incarnations().await?;
    cluster.edit(rollout(reason)).await?;
    eventually("a member is restarting", D::CHANGE, async || {
        ensure!(cluster.incarnations().await? != before, "none is");
        Ok(())
    })
    .await
}

/// Healing waits for the progress deadline, which is ten minutes by default.
async fn impatiently(database: &impl Database, drill: impl Future<Output = Result<()>>) -> Result<()> {
    database.cluster().edit(json!({"rollout": {"progressDeadlineSeconds": 30}})).await?;
    drill.await?;
    database.cluster().edit(json!({"rollout": null})).await
}

#[track_caller]
fn assert_each_went_down_once<D: Database>(mut history: History) {
    history.outages.sort();
    assert_eq!(history.outages, D::THREE);
}

async fn zone_of(database: &impl Database, member: &str) -> Result<u8> {
    pod::zone(&database.cluster().pod(member).await?).with_context(|| format!("{member} is on no node"))
}
