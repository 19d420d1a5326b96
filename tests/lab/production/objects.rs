//! What a spec says of the objects around the servers.

use anyhow::{Context, Result, ensure};
use rackwright_e2e::database::Database;
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::tls::Caller;
use rackwright_e2e::wait::{REACTION, eventually};
use rackwright_e2e::zookeeper::manifest::A0;
use rackwright_e2e::zookeeper::{CLIENT_PORT, Ensemble};
use rackwright_e2e::{audit, run};
use serde_json::{Value, json};

#[tokio::test]
async fn short_metadata_services_and_names_follow_the_spec_with_no_restart() -> Result<()> {
    run::test("objects", async |namespace| {
        let spec = json!({
            "replicas": 1,
            "commonMetadata": {"labels": {"team": "a"}, "annotations": {"example.com/owner": "first, of all"}},
            "services": [{"name": "front"}],
            "memberServices": {},
        });
        let ensemble = Ensemble::create(namespace, spec, &[A0]).await?;
        let (cluster, pods) = (&ensemble.cluster, ensemble.cluster.incarnations().await?);
        all_have(namespace, json!(["a", null, "first, of all"])).await?;

        let edit = json!({
            "commonMetadata": {"labels": {"team": null, "tier": "b"}, "annotations": null},
            "services": [{"name": "front", "spec": {"clusterIP": "None"}}],
            "tls": {"extraNames": ["coord.example.com", "192.0.2.7"]},
        });
        ensemble.change(edit, &[A0]).await?;
        eventually("every object has the new metadata", REACTION, async || {
            all_have(namespace, json!([null, "b", null])).await
        })
        .await?;
        assert_eq!(namespace.kubectl(&["get", "service/front", "-ojsonpath={.spec.clusterIP}"]).await?, "None");
        for host in ["coord.example.com", "192.0.2.7"] {
            let caller =
                Caller { host: host.to_owned(), ..Caller::if_offered(cluster).await?.context("there is no TLS")? };
            let own_service = format!("{A0}.{}.svc.cluster.local:{CLIENT_PORT}", namespace.name);
            eventually("the certificate has the name", REACTION, async || caller.connect(&own_service).await).await?;
        }
        assert_eq!(cluster.secret("connection").await?["tls"], "true");
        assert_eq!(cluster.incarnations().await?, pods);
        assert!(
            namespace
                .kubectl(&["exec", A0, "--", "touch", "/conf/file"])
                .await
                .is_err_and(|it| it.to_string().contains("Read-only"))
        );
        audit::stays_silent(namespace).await
    })
    .await
}

/// The labels `team` and `tier`, and the annotation `example.com/owner`.
async fn all_have(namespace: &Namespace, expected: Value) -> Result<()> {
    let names = namespace.inventory().await?;
    let made = names.iter().map(String::as_str).filter(|name| !name.contains("rackwright.io"));
    let list: Value =
        serde_json::from_str(&namespace.kubectl(&Vec::from_iter(["get", "-ojson"].into_iter().chain(made))).await?)?;
    for object in list["items"].as_array().context("there are no objects")? {
        let (labels, annotations) = (&object["metadata"]["labels"], &object["metadata"]["annotations"]);
        let found = json!([labels["team"], labels["tier"], annotations["example.com/owner"]]);
        ensure!(found == expected, "{} {} has {found}", object["kind"], object["metadata"]["name"]);
    }
    Ok(())
}
