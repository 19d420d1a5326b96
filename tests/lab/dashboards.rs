//! A real Prometheus, which scrapes as the chart's PodMonitors say, has the chart's alerts, and is asked each query of
//! each dashboard.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rackwright_e2e::cassandra::{self, Ring};
use rackwright_e2e::database::Database;
use rackwright_e2e::lab::{self, OPERATOR_NAMESPACE};
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::search::{Elasticsearch, OpenSearch, Product, Search};
use rackwright_e2e::store::{SharedFolder, Store};
use rackwright_e2e::wait::{REACTION, eventually};
use rackwright_e2e::zookeeper::{self, Ensemble};
use rackwright_e2e::{command, http, plugin, run};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::monitoring::{monitoring_objects, named};

const ADDRESS: &str = "127.0.0.1:19090";

#[tokio::test]
async fn every_query_of_every_dashboard_returns_data() -> Result<()> {
    let store = SharedFolder::create()?;
    run::test("dashboards", async |namespace| {
        let (chart, folder) = (monitoring_objects().await?, tempfile::tempdir()?);
        configure(&chart, folder.path()).await?;
        run_each_engine(namespace, &store).await?;
        let log = File::create(folder.path().join("log"))?;
        let mut prometheus = tool("prometheus", folder.path())?;
        prometheus.args([
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            &format!("--web.listen-address={ADDRESS}"),
        ]);
        let _prometheus = prometheus.stderr(log).kill_on_drop(true).spawn()?;

        let queries = queries(&chart, &namespace.name)?;
        eventually("every query returns data", REACTION, async || {
            let mut empty = Vec::new();
            for query in &queries {
                empty.extend((ask("query", query).await?["result"] == json!([])).then_some(query));
            }
            ensure!(empty.is_empty(), "these return nothing: {empty:#?}");
            Ok(())
        })
        .await?;
        println!("{} queries return data", queries.len());
        eventually("the refused spec is about to raise its alert", REACTION, async || {
            let rules = ask("rules", "").await?["groups"][0]["rules"].take();
            let rules = rules.as_array().context("it has no rules")?;
            ensure!(rules.iter().all(|rule| rule["health"] == "ok"), "{rules:?}");
            ensure!(rules.iter().any(|rule| rule["name"] == "RackwrightSpecRefused" && rule["state"] == "pending"));
            Ok(())
        })
        .await
    })
    .await
}

/// One has a backup and waits for something, so that the operator has all its series.
async fn run_each_engine(namespace: &Namespace, store: &SharedFolder) -> Result<()> {
    let spec = json!({"replicas": 1, "backup": store.offer(namespace).await?});
    let ensemble = Ensemble::create(namespace, spec, &[zookeeper::manifest::A0]).await?;
    plugin::run(namespace, "backup coord").await?.assert(0, &[]);
    ensemble.cluster.edit(json!({"storage": {"size": "500Mi"}})).await?;
    let spec = json!({"replicas": 2, "metrics": {"byTable": true}});
    Ring::create(namespace, spec, &cassandra::manifest::THREE[..2]).await?.fill(&[("dc1", 2)]).await?;
    <Search>::create(namespace, json!({"replicas": 1}), &OpenSearch::THREE[..1]).await?;
    Search::<Elasticsearch>::create(namespace, json!({"replicas": 1}), &Elasticsearch::THREE[..1]).await.map(drop)
}

fn tool(name: &str, folder: &Path) -> Result<Command> {
    let mut command = Command::new(format!("{}/{name}", lab::setting("PROMETHEUS_TOOLS")?));
    command.current_dir(folder);
    Ok(command)
}

async fn configure(chart: &[Value], folder: &Path) -> Result<()> {
    let monitors = chart.iter().filter(|object| object["kind"] == "PodMonitor");
    let settings = json!({
        "global": {"scrape_interval": "5s", "evaluation_interval": "5s"},
        "rule_files": ["rules.yml"],
        "scrape_configs": monitors.map(job).collect::<Result<Vec<_>>>()?,
    });
    fs::write(folder.join("prometheus.yml"), settings.to_string())?;
    fs::write(folder.join("rules.yml"), named(chart, "PrometheusRule", "rackwright")?["spec"].to_string())?;
    command::run(tool("promtool", folder)?.args(["check", "rules", "--lint-fatal", "rules.yml"]), "").await.map(drop)
}

/// What the Prometheus operator makes of a PodMonitor.
fn job(monitor: &Value) -> Result<Value> {
    let (spec, endpoint) = (&monitor["spec"], &monitor["spec"]["podMetricsEndpoints"][0]);
    let selector: k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector =
        serde_json::from_value(spec["selector"].clone())?;
    let selector = kube::core::Selector::try_from(selector)?.to_string();
    let copy =
        |from: &str, to: &str| json!({"source_labels": [format!("__meta_kubernetes_{from}")], "target_label": to});
    let mut relabelings = vec![
        json!({"action": "keep", "source_labels": ["__meta_kubernetes_pod_container_port_name"], "regex": endpoint["port"]}),
        copy("namespace", "namespace"),
        copy("pod_name", "pod"),
    ];
    for label in spec["podTargetLabels"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        let label = label.replace(['.', '/'], "_");
        relabelings.push(copy(&format!("pod_label_{label}"), &label));
    }
    let kubeconfig = lab::setting("RACKWRIGHT_LAB_KUBECONFIG")?;
    Ok(json!({
        "job_name": format!("{OPERATOR_NAMESPACE}/{}", monitor["metadata"]["name"].as_str().context("it has no name")?),
        "honor_labels": endpoint["honorLabels"] == true,
        "kubernetes_sd_configs": [{"role": "pod", "kubeconfig_file": kubeconfig, "selectors": [{"role": "pod", "label": selector}]}],
        "relabel_configs": relabelings,
    }))
}

/// Those of the panels and of the variables, with the variables filled in as Grafana would.
fn queries(chart: &[Value], namespace: &str) -> Result<Vec<String>> {
    let files = named(chart, "ConfigMap", "rackwright-dashboards")?["data"].as_object().context("it has no files")?;
    ensure!(files.len() == 5, "the dashboards are {:?}", Vec::from_iter(files.keys()));
    let mut queries = Vec::new();
    for text in files.values().filter_map(Value::as_str) {
        let dashboard: Value = serde_json::from_str(text)?;
        let list = |value: &Value| value.as_array().filter(|all| !all.is_empty()).cloned().context("a list is empty");
        for panel in list(&dashboard["panels"])? {
            queries.extend(list(&panel["targets"])?.iter().filter_map(|it| it["expr"].as_str().map(str::to_owned)));
        }
        let variables = list(&dashboard["templating"]["list"])?;
        let choices = variables.iter().filter_map(|it| {
            it["query"].as_str()?.strip_prefix("label_values(")?.strip_suffix(')')?.rsplit_once("}, ")
        });
        queries.extend(choices.map(|(series, label)| format!("{series}, {label}!=\"\"}}")));
    }
    let fill_in = |query: &String| {
        query.replace("$namespace", namespace).replace("$name", ".*").replace("$__rate_interval", "1m")
    };
    Ok(queries.iter().map(fill_in).collect())
}

async fn ask(path: &str, query: &str) -> Result<Value> {
    let url = reqwest::Url::parse_with_params(&format!("http://{ADDRESS}/api/v1/{path}"), [("query", query)])?;
    let mut reply: Value = http::client([]).build()?.get(url).send().await?.json().await?;
    ensure!(reply["status"] == "success", "{query}: {reply}");
    Ok(reply["data"].take())
}
