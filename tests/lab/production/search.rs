//! Search with what teams bring along: another collector, variables, synonyms, a sniffing client and a web interface.

use std::fs;

use anyhow::{Context, Result, ensure};
use rackwright_e2e::database::Database;
use rackwright_e2e::manifest::racks;
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::search::manifest::{A0, A1, B0, C0, DISK_THRESHOLDS};
use rackwright_e2e::search::{Elasticsearch, HTTP_PORT, OpenSearch, Product, Search};
use rackwright_e2e::wait::{REACTION, ROLLOUT, eventually};
use rackwright_e2e::{http, lab, run};
use reqwest::{Certificate, Method};
use serde_json::{Value, json};

#[tokio::test]
async fn opensearch_runs_a_teams_spec_and_serves_its_dashboards() -> Result<()> {
    run::test("os-team", async |namespace| {
        try_out::<OpenSearch>(namespace, "opensearch", "opensearch-dashboards").await
    })
    .await
}

#[tokio::test]
async fn elasticsearch_runs_a_teams_spec_and_serves_kibana() -> Result<()> {
    run::test("es-team", async |namespace| try_out::<Elasticsearch>(namespace, "elasticsearch", "kibana").await).await
}

/// The full image's Query Insights makes such an index each day. It keeps a copy in each rack for as long as that has a node.
#[tokio::test]
async fn an_index_with_a_copy_in_each_rack_lets_a_rack_go() -> Result<()> {
    run::test("os-insights", async |namespace| {
        let search = <Search>::create(namespace, json!({"replicas": 4}), &[A0, A1, B0, C0]).await?;
        let writes = search.fill("top_queries", json!({"number_of_shards": 1, "auto_expand_replicas": "0-2"})).await?;
        let green = async || search.api().await?.get("_cluster/health?wait_for_status=green").await;
        green().await?;
        search.cluster.edit(json!({"replicas": 3, "racks": racks(2)})).await?;
        search.settles(&[A0, A1, B0]).await?;
        green().await?;
        search.read_back_from("top_queries", &writes).await
    })
    .await
}

async fn try_out<P: Product>(namespace: &Namespace, engine: &str, interface: &str) -> Result<()> {
    let example = fs::read(format!("{}/examples/interfaces/{interface}.yaml", lab::setting("RACKWRIGHT_DEPLOY")?))?;
    let example: Vec<Value> = serde_saphyr::read(&mut &example[..]).collect::<Result<_, _>>()?;
    let words = |text: &str| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "words"}, "data": {"synonyms.txt": text}});
    namespace.apply(&words("old")).await?;
    let container = json!({
        "name": engine,
        "env": [{"name": "HOST_NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}],
        "volumeMounts": [{"name": "words", "mountPath": format!("/usr/share/{engine}/config/analysis")}],
    });
    let spec = json!({
        "replicas": 1,
        "users": example[0]["spec"]["users"],
        "jvmOptions": ["-XX:+UseParallelGC"],
        "config": {DISK_THRESHOLDS: false, "node.attr.host": "${HOSTNAME} on ${HOST_NODE}", "http.port": HTTP_PORT},
        "podTemplate": {"spec": {"containers": [container], "volumes": [{"name": "words", "configMap": {"name": "words"}}]}},
    });
    let member = P::THREE[0];
    let search = Search::<P>::create(namespace, spec, &[member]).await?;
    namespace.apply(&words("new")).await?;
    search.ensure_setting(&[member], "node.attr.host", &format!("{member} on node-1")).await?;
    let server = search.server(member).await?;
    assert_eq!(server.about("jvm").await?["jvm"]["gc_collectors"], json!(["PS MarkSweep", "PS Scavenge"]));
    let protocol = ["get", "service", &search.cluster.prefix, "-ojsonpath={.spec.ports[0].appProtocol}"];
    assert_eq!(namespace.kubectl(&protocol).await?, "https");
    start_as(namespace, &example[1]["spec"]["template"]["spec"]).await?;

    eventually("the server has the new synonyms", ROLLOUT, async || {
        let copy =
            namespace.kubectl(&["exec", member, "--", "cat", "/run/rackwright/config/analysis/synonyms.txt"]).await?;
        ensure!(copy == "new", "it has {copy}");
        Ok(())
    })
    .await?;
    let log = namespace.kubectl(&["logs", member]).await?;
    assert!(!log.contains("[?local]"), "the probe uses a deprecated parameter");
    Ok(())
}

/// Neither interface has an image here. These are the calls that both begin with, made with what their pods are given.
async fn start_as(namespace: &Namespace, pod: &Value) -> Result<()> {
    let secret =
        namespace.secret(pod["volumes"][0]["secret"]["secretName"].as_str().context("it mounts no Secret")?).await?;
    let variable = async |suffix: &str| {
        let mut all = pod["containers"][0]["env"].as_array().into_iter().flatten();
        let found = all
            .find(|it| it["name"].as_str().is_some_and(|name| name.ends_with(suffix)))
            .context("no such variable")?;
        let source = &found["valueFrom"]["secretKeyRef"];
        match source["name"].as_str().zip(source["key"].as_str()) {
            Some((name, key)) => namespace.secret(name).await?.remove(key).context("no such key"),
            None => found["value"].as_str().map(str::to_owned).context("it has no value"),
        }
    };
    let (uri, username, password) =
        (variable("_HOSTS").await?, variable("_USERNAME").await?, variable("_PASSWORD").await?);
    let client = http::client(Certificate::from_pem_bundle(secret["ca.crt"].as_bytes())?).timeout(REACTION).build()?;
    let call = async |method: Method, url: String, body: Option<Value>| {
        let request = client.request(method, url).basic_auth(&username, Some(&password));
        let request = body.iter().fold(request, |request, body| request.json(body));
        anyhow::Ok(request.send().await?.error_for_status()?.json::<Value>().await?)
    };
    let sniff = async || call(Method::GET, format!("{uri}/_nodes/_all/http"), None).await;
    let nodes = eventually("the interface's user may ask for the nodes", REACTION, sniff).await?;

    // A client that sniffs goes on to the name before the slash, and checks the certificate against it.
    let node = nodes["nodes"].as_object().and_then(|nodes| nodes.values().next()).context("there is no node")?;
    let (host, _) = node["http"]["publish_address"]
        .as_str()
        .and_then(|it| it.split_once('/'))
        .with_context(|| format!("{node}"))?;
    let uri = format!("https://{host}:{HTTP_PORT}");
    call(
        Method::PUT,
        format!("{uri}/.kibana_1"),
        Some(json!({"settings": {"number_of_replicas": 0}, "mappings": {"dynamic": false}})),
    )
    .await?;
    call(Method::PUT, format!("{uri}/.kibana_1/_doc/config"), Some(json!({"type": "config"}))).await?;
    ensure!(call(Method::PUT, format!("{uri}/orders"), None).await.is_err(), "it may make any index");
    Ok(())
}
