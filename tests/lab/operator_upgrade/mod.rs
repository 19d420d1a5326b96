//! Clusters that the last release founded, through an upgrade of the operator to the working tree.

mod halfway;
mod takeover;
mod veteran;

use anyhow::{Context, Result, ensure};
use futures::try_join;
use rackwright_e2e::cassandra::Ring;
use rackwright_e2e::cassandra::client::KEYSPACE;
use rackwright_e2e::faults::operator;
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::run::Alone;
use rackwright_e2e::search::{Elasticsearch, OpenSearch, Search};
use rackwright_e2e::wait::{ROLLOUT, eventually};
use rackwright_e2e::zookeeper::Ensemble;
use rackwright_e2e::{lab, run};
use serde_json::{Value, json};

use self::halfway::Halfway;
use self::veteran::Veteran;

#[tokio::test]
async fn clusters_of_the_last_release_carry_on_undisturbed() -> Result<()> {
    run::test_alone("operator-upgrade", async |namespace, alone| {
        let (old, new) = (&lab::setting("RACKWRIGHT_RELEASED_TAG")?, &operator::tag(alone).await?);
        ensure!(old != new, "the released operator is installed already");

        println!("== the released operator founds the clusters");
        install(namespace, alone, &lab::setting("RACKWRIGHT_RELEASED_DEPLOY")?, old).await?;
        // In two batches, since fifteen servers that start together would starve each other.
        let (mut cassandra, mut opensearch) = try_join!(
            Box::pin(Veteran::<Ring>::found(namespace, old)),
            Box::pin(Veteran::<Search<OpenSearch>>::found(namespace, old)),
        )?;
        let (mut elasticsearch, mut zookeeper, mut halfway) = try_join!(
            Box::pin(Veteran::<Search<Elasticsearch>>::found(namespace, old)),
            Box::pin(Veteran::<Ensemble>::found(namespace, old)),
            Box::pin(Halfway::found(namespace)),
        )?;

        println!("== the operator is upgraded, in the middle of a rollout");
        let upgrade = async {
            try_join!(
                zookeeper.keep_writing(),
                cassandra.keep_writing(),
                opensearch.keep_writing(),
                elasticsearch.keep_writing(),
            )?;
            install(namespace, alone, &lab::setting("RACKWRIGHT_DEPLOY")?, new).await
        };
        Box::pin(halfway.rolls_through(Box::pin(upgrade), new)).await?;

        println!("== the ring is repaired, unasked");
        let repaired = eventually("the keyspace has been repaired", ROLLOUT, async || {
            let repair = cassandra.database.cluster.get().await?.data["status"]["repair"].take();
            let mut keyspaces = repair["keyspaces"].as_array().into_iter().flatten();
            ensure!(keyspaces.any(|it| it["name"] == KEYSPACE && it["lastRepairTime"].is_string()), "{repair}");
            Ok(())
        });
        repaired.await?;

        println!("== nothing else has restarted, and nothing is lost");
        try_join!(
            Box::pin(zookeeper.is_undisturbed(new)),
            Box::pin(cassandra.is_undisturbed(new)),
            Box::pin(opensearch.is_undisturbed(new)),
            Box::pin(elasticsearch.is_undisturbed(new)),
        )?;

        println!("== the new operator rolls each cluster");
        try_join!(
            Box::pin(zookeeper.rolls(new)),
            Box::pin(cassandra.rolls(new)),
            Box::pin(opensearch.rolls(new)),
            Box::pin(elasticsearch.rolls(new)),
        )?;
        Ok(())
    })
    .await
}

/// `helm upgrade`, which must bring the chart's CRDs along.
async fn install(namespace: &Namespace, alone: &Alone, deploy: &str, tag: &str) -> Result<()> {
    operator::install_from(alone, deploy, tag).await?;
    let crds = format!("--filename={deploy}/helm/rackwright/definitions");
    let compared = namespace.kubectl(&["diff", "--server-side", "--force-conflicts", &crds]).await;
    compared.map(drop).with_context(|| format!("the installed CRDs are not those of {deploy}"))
}

/// An edit that restarts every member of any engine.
fn rollout() -> Value {
    json!({"podTemplate": {"metadata": {"annotations": {"rolled": "once"}}}})
}
