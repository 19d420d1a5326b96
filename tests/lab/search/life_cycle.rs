//! One cluster from creation to deletion, under an indexing client.

use std::collections::BTreeSet;

use anyhow::Result;
use rackwright_e2e::database::Database;
use rackwright_e2e::search::manifest::{A0, C0, THREE};
use rackwright_e2e::search::{Elasticsearch, OpenSearch, Product, Search};
use rackwright_e2e::writer::Writer;
use rackwright_e2e::{manifest, pod, run};
use serde_json::json;

use super::{SETTING, VALUE, access};

#[tokio::test]
async fn short_a_guarded_cluster_restarts_grows_and_shrinks_by_one_and_keeps_every_document() -> Result<()> {
    under_load("os-short", async |search: &Search| {
        let mut racks = manifest::racks(3);
        racks[2]["config"] = json!({SETTING: VALUE});
        assert_eq!(search.change(json!({ "racks": racks }), THREE).await?.outages, [C0]);
        search.ensure_setting(&[C0], SETTING, VALUE).await?;
        assert!(search.ensure_setting(&[A0], SETTING, VALUE).await.is_err(), "one rack's setting reached another");
        grow(search).await?;
        shrink(search).await
    })
    .await
}

#[tokio::test]
async fn opensearch_grows_restarts_and_shrinks_in_order_and_keeps_every_document() -> Result<()> {
    under_load("os-life-cycle", grow_restart_and_shrink::<OpenSearch>).await
}

#[tokio::test]
async fn elasticsearch_grows_restarts_and_shrinks_in_order_and_keeps_every_document() -> Result<()> {
    under_load("es-life-cycle", grow_restart_and_shrink::<Elasticsearch>).await
}

#[tokio::test]
async fn elasticsearch_goes_from_8_to_9_and_keeps_every_document() -> Result<()> {
    run::test("es-major", async |namespace| {
        let (old, new, members) = (Elasticsearch::old_version()?, Elasticsearch::new_version()?, Elasticsearch::THREE);
        let search = Search::<Elasticsearch>::create(namespace, json!({"version": old}), members).await?;
        let mut writes = search.write().await?;
        let writer = Writer::start(&search).await?;
        search.change(json!({"version": new}), members).await?.ensure_upgrade_reported(&old, &new)?;
        grow(&search).await?;
        shrink(&search).await?;
        writes.extend(writer.finish().await?);
        search.read_back(&writes).await
    })
    .await
}

/// Creates three racks, makes the changes under a writer, reads everything back and deletes.
async fn under_load<P: Product>(label: &str, changes: impl AsyncFnOnce(&Search<P>) -> Result<()>) -> Result<()> {
    run::test(label, async |namespace| {
        let spec = json!({"storage": {"size": "1Gi", "retention": {"whenDeleted": "Delete"}}});
        let search = Search::<P>::create(namespace, spec, P::THREE).await?;
        let cluster = &search.cluster;
        for (member, zone) in P::THREE.iter().zip(1..) {
            assert_eq!(pod::zone(&cluster.pod(member).await?), Some(zone), "the zone of {member}");
        }
        access::the_secrets_agree(cluster).await?;
        access::the_client_service_leads_to(cluster, P::THREE).await?;
        access::only_the_administrator_logs_in(&search, P::THREE[0]).await?;
        let mut writes = search.write().await?;
        let writer = Writer::start(&search).await?;

        changes(&search).await?;

        writes.extend(writer.finish().await?);
        search.read_back(&writes).await?;
        cluster.delete().await?;
        namespace.await_inventory(&BTreeSet::new()).await
    })
    .await
}

async fn grow_restart_and_shrink<P: Product>(search: &Search<P>) -> Result<()> {
    grow(search).await?;
    change_a_setting(search).await?;
    shrink(search).await
}

fn four<P: Product>() -> Vec<&'static str> {
    vec![P::THREE[0], P::FOURTH, P::THREE[1], P::THREE[2]]
}

async fn grow<P: Product>(search: &Search<P>) -> Result<()> {
    let history = search.change(json!({"replicas": 4}), &four::<P>()).await?;
    assert_eq!(history.joins, [[P::FOURTH]]);
    assert!(history.departures.is_empty() && history.outages.is_empty(), "{history:?}");
    assert_eq!(history.stages("upscale", P::FOURTH, "status").last(), Some(&"Expected"));
    Ok(())
}

async fn change_a_setting<P: Product>(search: &Search<P>) -> Result<()> {
    let (mut order, elected) = (four::<P>(), search.elected().await?);
    order.sort_by_key(|member| *member == elected);
    let history = search.change(json!({"config": {SETTING: VALUE}}), &order).await?;
    assert_eq!(history.outages, order, "rack by rack, and the elected manager last");
    assert!(history.joins.is_empty() && history.departures.is_empty(), "a restart changed the membership");
    search.ensure_setting(&order, SETTING, VALUE).await?;
    // A restart must not bring the stock users back.
    access::only_the_administrator_logs_in(search, &elected).await
}

async fn shrink<P: Product>(search: &Search<P>) -> Result<()> {
    let history = search.change(json!({"replicas": 3}), P::THREE).await?;
    assert_eq!(history.departures, [[P::FOURTH]]);
    assert!(history.joins.is_empty() && history.outages.is_empty(), "{history:?}");
    assert!(!history.stages("downscale", P::FOURTH, "shutdownStatus").is_empty(), "no downscale report");
    let excluded = search.api().await?.settings().await?["cluster.routing.allocation.exclude._name"].take();
    assert!(excluded.is_null(), "{excluded} is still excluded");
    search.cluster.await_gone(&[P::FOURTH]).await
}
