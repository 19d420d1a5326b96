//! `Recover`, when the quorum is lost just after a change of members that the record does not have yet.
//!
//! That moment is too short to aim at, so the record is made to look as it does then.

use anyhow::Result;
use rackwright_e2e::database::Database;
use rackwright_e2e::faults::disk;
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::status::Status;
use rackwright_e2e::wait::{REACTION, ROLLOUT};
use rackwright_e2e::writer::Writes;
use rackwright_e2e::zookeeper::Ensemble;
use rackwright_e2e::zookeeper::manifest::{A0, A1, B0, C0, THREE};
use rackwright_e2e::{plugin, run};
use serde_json::{Value, json};
use zookeeper_client::EnsembleUpdate;

const FOUR: &[&str] = &[A0, A1, B0, C0];

#[tokio::test]
async fn a_lost_joiner_that_has_its_vote_uses_it() -> Result<()> {
    run::test("zk-recover-joiner", async |namespace| {
        let (ensemble, writes) = paused_with_fourth(namespace, "Joining").await?;
        disk::wipe(&ensemble.cluster, &[A1, B0, C0]).await?;
        recover(&ensemble, FOUR).await?;
        ensemble.read_back(&writes).await
    })
    .await
}

#[tokio::test]
async fn a_leaver_that_is_out_brings_the_last_data_back() -> Result<()> {
    run::test("zk-recover-leaver", async |namespace| {
        let (ensemble, writes) = paused_with_fourth(namespace, "Leaving").await?;
        let members = ensemble.membership().await?.members;
        let staying = EnsembleUpdate::New { ensemble: THREE.iter().map(|name| members[*name].line.as_str()) };
        let through = ensemble.survey().await?.serving.remove(A0);
        let session =
            ensemble.session_with(&through.expect("it serves"), Some(&ensemble.connection().await?.1)).await?;
        session.update_ensemble(staying, None).await?;

        disk::wipe(&ensemble.cluster, THREE).await?;
        recover(&ensemble, THREE).await?;
        ensemble.read_back(&writes).await
    })
    .await
}

async fn paused_with_fourth(namespace: &Namespace, state: &str) -> Result<(Ensemble, Writes)> {
    let ensemble = Ensemble::create(namespace, json!({"replicas": 4, "allowSharedHosts": true}), FOUR).await?;
    let (cluster, writes) = (&ensemble.cluster, ensemble.write().await?);
    ensemble.read_back(&writes).await?;
    cluster.edit(json!({"paused": true})).await?;
    cluster.await_status("it is paused", REACTION, |status| status.require("Paused", true).map(drop)).await?;

    let text = namespace.kubectl(&["get", "configmap", "coord-zk-record", r"-ojsonpath={.data.record\.json}"]).await?;
    let mut record: Value = serde_json::from_str(&text)?;
    record["members"][A1]["state"] = json!(state);
    let patch = json!({"data": {"record.json": record.to_string()}}).to_string();
    namespace.kubectl(&["patch", "configmap", "coord-zk-record", "--patch", &patch]).await?;
    Ok((ensemble, writes))
}

async fn recover(ensemble: &Ensemble, members: &[&str]) -> Result<()> {
    let cluster = &ensemble.cluster;
    let offers = |status: &Status| status.require("RecoveryNeeded", true).map(drop);
    cluster.await_status("status offers a recovery", ROLLOUT, offers).await?;
    cluster.edit(json!({"paused": null, "replicas": members.len()})).await?;
    let request = plugin::submit(&cluster.namespace, "recover coord --yes").await?;
    ensemble.recovers(members).await?;
    plugin::await_phase(&cluster.namespace, &request, "Succeeded").await.map(drop)
}
