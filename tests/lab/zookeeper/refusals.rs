//! Specs that the API server rejects or the operator refuses.

use std::time::Duration;

use anyhow::{Result, ensure};
use k8s_openapi::api::core::v1::Service;
use rackwright_e2e::cluster::Cluster;
use rackwright_e2e::database::Database;
use rackwright_e2e::run;
use rackwright_e2e::wait::{REACTION, eventually, throughout};
use rackwright_e2e::zookeeper::Ensemble;
use rackwright_e2e::zookeeper::manifest::{self, A0, B0, C0, THREE};
use serde_json::json;

#[tokio::test]
async fn short_malformed_specs_are_rejected_at_apply() -> Result<()> {
    run::test("rejected", async |namespace| {
        let twice = json!([{"name": "a", "zone": "zone-1"}, {"name": "a", "zone": "zone-2"}]);
        let cases = [
            (manifest::coord(json!({"replicas": 0}))?, ["spec.replicas", "stopped"].as_slice()),
            (manifest::coord(json!({"racks": twice}))?, &["spec.racks"]),
            (manifest::named(&"n".repeat(60), json!({}))?, &["metadata.name"]),
        ];
        for (manifest, words) in cases {
            let message = namespace.apply(&manifest).await.expect_err(&format!("{manifest} passed")).to_string();
            assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
        }
        assert_eq!(namespace.inventory().await?, [].into());
        Ok(())
    })
    .await
}

#[tokio::test]
async fn short_unsafe_edits_are_refused_by_field_and_leave_the_ensemble_untouched() -> Result<()> {
    run::test("refused", async |namespace| {
        let storage = json!({"size": "1Gi", "storageClassName": "standard"});
        let ensemble = Ensemble::create(namespace, json!({"storage": storage}), THREE).await?;
        let cluster = &ensemble.cluster;
        let writes = ensemble.write().await?;
        let (pods, claims) = (cluster.incarnations().await?, cluster.claim_uids(THREE).await?);
        let membership = ensemble.membership().await?;

        assert!(cluster.edit(json!({"replicas": 0})).await.is_err(), "a running ensemble took a size of zero");
        for (field, edit) in [
            ("spec.storage.storageClassName", json!({"storage": {"storageClassName": "fast"}})),
            ("spec.storage.size", json!({"storage": {"size": "512Mi"}})),
            ("spec.replicas", json!({"replicas": 2})),
        ] {
            cluster.edit(edit).await?;
            await_refusal(cluster, field).await?;
            throughout("the refusal stands and the ensemble serves", Duration::from_secs(3), async || {
                let status = cluster.status().await?;
                status.require("Accepted", false)?;
                status.require("Available", true).map(drop)
            })
            .await?;
            ensemble.change(json!({"replicas": 3, "storage": storage}), THREE).await?;
        }

        ensemble.change(json!({"refusedChanges": "Revert"}), THREE).await?;
        cluster.edit(json!({"storage": {"size": "512Mi"}})).await?;
        eventually("the operator has written the accepted size back", REACTION, async || {
            let spec = cluster.spec().await?;
            ensure!(spec["storage"]["size"] == "1Gi" && spec["refusedChanges"] == "Revert", "the spec is {spec}");
            Ok(())
        })
        .await?;
        ensemble.settles(THREE).await?;

        assert_eq!(cluster.incarnations().await?, pods);
        assert_eq!(cluster.claim_uids(THREE).await?, claims);
        assert_eq!(ensemble.membership().await?, membership);
        ensemble.read_back(&writes).await
    })
    .await
}

#[tokio::test]
async fn short_invalid_resources_do_not_keep_a_neighbour_from_being_scaled() -> Result<()> {
    run::test("neighbours", async |namespace| {
        let ensemble = Ensemble::create(namespace, json!({"replicas": 1}), &[A0]).await?;
        for (name, field, spec) in [
            ("ancient", "spec.version", json!({"version": "3.4.0"})),
            ("misshapen", "spec.podTemplate", json!({"podTemplate": {"spec": {"containers": "none"}}})),
        ] {
            let invalid = Cluster::apply(namespace, &manifest::named(name, spec)?).await?;
            await_refusal(&invalid, field).await?;
        }

        let scale = async {
            namespace.kubectl(&["scale", "rwzk/coord", "--replicas=3"]).await?;
            ensemble.settles(THREE).await
        };
        let history = ensemble.watch(scale).await?;
        assert_eq!(history.joins, [[B0], [C0]]);
        assert!(history.outages.is_empty(), "{:?} went down", history.outages);

        let scale = namespace.kubectl(&["get", "rwzk/coord", "--subresource=scale", "-ojsonpath={.status.replicas}"]);
        assert_eq!(scale.await?, "3");
        let pods = namespace.kubectl(&["get", "pods", "--output=name"]).await?;
        assert_eq!(pods.lines().count(), 3, "an invalid resource got pods: {pods}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn short_a_foreign_service_with_the_client_name_is_reported_and_left_alone() -> Result<()> {
    run::test("clash", async |namespace| {
        let foreign = json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"name": "coord-zk"},
            "spec": {"selector": {"app": "other"}, "ports": [{"port": 80}]},
        });
        namespace.apply(&foreign).await?;
        let services = namespace.api::<Service>();
        let before = services.get("coord-zk").await?;

        let ensemble = Ensemble::apply(namespace, &manifest::coord(json!({"replicas": 1}))?).await?;
        let reported = ensemble.cluster.await_status("status names the Service", REACTION, |status| {
            status.require("Ready", false)?;
            let conditions = status.conditions.iter().map(|condition| condition.message.as_str());
            let messages: Vec<_> = conditions.chain(status.waiting_message()).collect();
            ensure!(messages.iter().any(|text| text.contains("Service") && text.contains("coord-zk")), "{messages:?}");
            Ok(())
        });
        reported.await?;
        throughout("the Service is left alone", Duration::from_secs(10), async || {
            ensure!(services.get("coord-zk").await? == before, "it was changed");
            ensemble.cluster.status().await?.require("Ready", false).map(drop)
        })
        .await?;

        namespace.kubectl(&["delete", "service", "coord-zk"]).await?;
        ensemble.settles(&[A0]).await
    })
    .await
}

async fn await_refusal(cluster: &Cluster, field: &str) -> Result<()> {
    let refused = cluster.await_status("the spec is refused", REACTION, |s| s.require("Accepted", false).map(drop));
    let status = refused.await?;
    let message = &status.condition("Accepted")?.message;
    assert!(message.starts_with(field), "{message:?} does not start with {field}");
    status.require("Ready", false)?;
    assert_eq!(status.last_action.as_ref().map(|action| action.name.as_str()), Some("CorrectConfig"));
    let row = cluster.namespace.kubectl(&["get", "rwzk", &cluster.name]).await?;
    assert!(row.contains("SpecRefused"), "{row}");
    cluster.await_warning(field).await
}
