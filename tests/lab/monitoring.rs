//! The metrics, the chart's alerts and the Argo CD health check, against one cluster as things go wrong with it.

use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::Pod;
use rackwright_e2e::argocd::Settings;
use rackwright_e2e::database::Database;
use rackwright_e2e::lab::{self, OPERATOR_NAME, OPERATOR_NAMESPACE};
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::status::Status;
use rackwright_e2e::wait::{REACTION, eventually};
use rackwright_e2e::zookeeper::Ensemble;
use rackwright_e2e::zookeeper::manifest::{self, A0};
use rackwright_e2e::{command, http, plugin, pod, run};
use regex_lite::Regex;
use serde_json::{Value, json};
use tokio::process::Command;

/// Only a cluster that is repaired, or that is backed up, has their series.
const OF_SOME_CLUSTERS: [&str; 2] = ["Repair", "Backup"];

#[tokio::test]
async fn short_the_alerts_name_what_the_operator_serves() -> Result<()> {
    run::test("alerts", async |namespace| {
        let ensemble = Ensemble::create(namespace, json!({"replicas": 1}), &[A0]).await?;
        let chart = monitoring_objects().await?;
        let (operator, databases) =
            (named(&chart, "PodMonitor", "rackwright")?, named(&chart, "PodMonitor", "rackwright-databases")?);
        let ours = format!(r#"engine="zookeeper",namespace="{}",name="coord""#, namespace.name);
        assert!(scrape(namespace, &namespace.name, databases).await?.contains("znode_count"));

        ensemble.cluster.edit(json!({"storage": {"size": "500Mi"}})).await?;
        let page = eventually("the metrics have the refusal", REACTION, async || {
            let page = scrape(namespace, OPERATOR_NAMESPACE, operator).await?;
            ensure!(value(&page, &format!(r#"cluster_waiting_seconds{{{ours},check="spec-accepted"}}"#))? >= 2);
            Ok(page)
        });
        let page = page.await?;
        for (series, expected) in [
            (format!(r#"cluster_condition{{{ours},condition="Accepted",status="False"}}"#), 1),
            (format!(r#"cluster_members{{{ours},state="Joined"}}"#), 1),
            (format!("cluster_unready_members{{{ours}}}"), 0),
            (format!(r#"steps_total{{{ours},action="Found"}}"#), 1),
        ] {
            assert_eq!(value(&page, &series)?, expected, "{series}");
        }
        assert!(value(&page, &format!("passes_total{{{ours}}}"))? > 1);
        let leaders = |value| page.lines().filter(|line| *line == format!("rackwright_leader {value}")).count();
        assert_eq!((leaders(1), leaders(0)), (1, 1));

        for rule in rules(&chart)?.iter().filter(|rule| !OF_SOME_CLUSTERS.iter().any(|subject| is_about(rule, subject)))
        {
            ensure_served(rule, &page).with_context(|| format!("in {}", rule["alert"]))?;
        }

        ensemble.cluster.delete().await?;
        eventually("the deleted cluster has no series", REACTION, async || {
            ensure!(!scrape(namespace, OPERATOR_NAMESPACE, operator).await?.contains(&ours));
            Ok(())
        })
        .await
    })
    .await
}

fn is_about(rule: &Value, subject: &str) -> bool {
    rule["alert"].as_str().is_some_and(|name| name.contains(subject))
}

pub async fn ensure_alerts_are_served(namespace: &Namespace, subject: &str) -> Result<()> {
    let chart = monitoring_objects().await?;
    let page = scrape(namespace, OPERATOR_NAMESPACE, named(&chart, "PodMonitor", "rackwright")?).await?;
    let own = Vec::from_iter(rules(&chart)?.iter().filter(|rule| is_about(rule, subject)));
    ensure!(!own.is_empty(), "there is no such alert");
    own.into_iter().try_for_each(|rule| ensure_served(rule, &page))
}

fn rules(chart: &[Value]) -> Result<&Vec<Value>> {
    let rules = named(chart, "PrometheusRule", "rackwright")?["spec"]["groups"][0]["rules"].as_array();
    rules.filter(|rules| !rules.is_empty()).context("the chart has no alerts")
}

pub async fn monitoring_objects() -> Result<Vec<Value>> {
    let mut helm = Command::new("helm");
    helm.args(["template", OPERATOR_NAME, &format!("{}/helm/rackwright", lab::setting("RACKWRIGHT_DEPLOY")?)]);
    helm.args([
        "--namespace",
        OPERATOR_NAMESPACE,
        "--set=image.repository=r,monitoring.podMonitors=true,monitoring.alerts=true,monitoring.dashboards=true",
    ]);
    let text = command::run(&mut helm, "").await?;
    Ok(serde_saphyr::read(&mut text.as_bytes()).collect::<Result<_, _>>()?)
}

pub fn named<'a>(objects: &'a [Value], kind: &str, name: &str) -> Result<&'a Value> {
    let found = objects.iter().find(|object| object["kind"] == kind && object["metadata"]["name"] == name);
    found.with_context(|| format!("the chart has no {kind} {name}"))
}

/// What Prometheus would get from the pods that a PodMonitor selects in a namespace.
async fn scrape(own: &Namespace, namespace: &str, monitor: &Value) -> Result<String> {
    let selector: k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector =
        serde_json::from_value(monitor["spec"]["selector"].clone())?;
    let selected = kube::api::ListParams::default().labels_from(&selector.try_into()?);
    let pods = kube::Api::<Pod>::namespaced(own.lab.client.clone(), namespace).list(&selected).await?;
    ensure!(!pods.items.is_empty(), "the PodMonitor selects no pod");
    let wanted = monitor["spec"]["podMetricsEndpoints"][0]["port"].as_str();
    let mut pages = String::new();
    for pod in &pods {
        let mut ports =
            pod.spec.iter().flat_map(|spec| &spec.containers).flat_map(|container| &container.ports).flatten();
        let port = ports.find(|port| port.name.as_deref() == wanted).context("the pod lacks the PodMonitor's port")?;
        let address =
            SocketAddr::new(pod::address(pod).context("the pod has no address")?, port.container_port.try_into()?);
        let url = format!("http://{address}/metrics");
        pages += &http::client([]).timeout(REACTION).build()?.get(url).send().await?.error_for_status()?.text().await?;
    }
    Ok(pages)
}

fn value(page: &str, series: &str) -> Result<i64> {
    let found = page.lines().find_map(|line| line.strip_prefix("rackwright_")?.strip_prefix(series));
    Ok(found.with_context(|| format!("{series} is not in:\n{page}"))?.trim().parse()?)
}

/// Each metric of the rule is served, with the labels that the rule selects by or quotes.
fn ensure_served(rule: &Value, page: &str) -> Result<()> {
    let expression = rule["expr"].as_str().context("it has no expression")?;
    let (selector, matcher) = (Regex::new(r"(\w+)\{([^}]*)\}")?, Regex::new(r#"(\w+)(=|!=|=~|!~)"([^"]*)""#)?);
    let mut seen = String::new();
    for selected in selector.captures_iter(expression) {
        let series: String = page.lines().filter(|line| line.split(['{', ' ']).next() == Some(&selected[1])).collect();
        ensure!(!series.is_empty(), "{} is not served", &selected[1]);
        // Prometheus adds `job`. A condition's status is the one value that the rule waits for and so may not see.
        for found in matcher.captures_iter(&selected[2]).filter(|found| &found[1] != "job") {
            let exact = &found[2] == "=" && !["status", "phase"].contains(&&found[1]);
            let label = if exact { found[0].to_owned() } else { format!("{}=", &found[1]) };
            ensure!(series.contains(&label), "{} has no {label}", &selected[1]);
        }
        seen += &series;
    }
    ensure!(selector.find_iter(expression).count() == expression.matches("rackwright_").count() && !seen.is_empty());
    for quoted in Regex::new(r"\$labels\.(\w+)")?.captures_iter(&rule["annotations"].to_string()) {
        ensure!(seen.contains(&format!("{}=", &quoted[1])), "there is no label {}", &quoted[1]);
    }
    Ok(())
}

#[tokio::test]
async fn short_argo_cd_reads_real_statuses() -> Result<()> {
    run::test("argocd", async |namespace| {
        let argo = Settings::install(namespace).await?;
        // The chart's own, because another test may have installed the example engine's.
        let crds = format!("--filename={}/helm/rackwright/definitions", lab::setting("RACKWRIGHT_DEPLOY")?);
        let kinds = namespace.kubectl(&["get", &crds, "--output=jsonpath={.items[*].spec.names.kind}"]).await?;
        for kind in kinds.split(' ') {
            argo.script(kind)?;
        }
        let manifest = manifest::coord(json!({"replicas": 1}))?;
        assert!(argo.health_of(&manifest).await?.starts_with("Progressing"));
        let ensemble = Ensemble::apply(namespace, &manifest).await?;
        let cluster = &ensemble.cluster;
        let health_once = async |check: &dyn Fn(&Status) -> Result<()>| {
            cluster.await_status("status has caught up", REACTION, check).await?;
            argo.health(namespace, "rwzk/coord").await
        };
        let is = |condition: &'static str, value| move |status: &Status| status.require(condition, value).map(drop);
        assert!(health_once(&is("Progressing", true)).await?.starts_with("Progressing"));
        ensemble.settles(&[A0]).await?;
        assert_eq!(health_once(&is("Ready", true)).await?, "Healthy: 1/1 members are ready");

        let mut edited = serde_json::to_value(cluster.get().await?)?;
        edited["metadata"]["generation"] = json!(99);
        assert!(argo.health_of(&edited).await?.starts_with("Progressing"), "an old Ready counts for a new spec");

        let failed = plugin::submit(namespace, "run coord defragment").await?;
        plugin::await_phase(namespace, &failed, "Failed").await?;
        assert!(argo.health(namespace, &format!("rwop/{failed}")).await?.starts_with("Degraded"));

        cluster.edit(json!({"storage": {"size": "500Mi"}})).await?;
        assert!(health_once(&is("Accepted", false)).await?.starts_with("Degraded: spec.storage.size"));
        cluster.edit(json!({"storage": {"size": "1Gi"}, "paused": true})).await?;
        assert_eq!(health_once(&is("Paused", true)).await?, "Suspended: The cluster is paused");
        let held = plugin::submit(namespace, "restart coord").await?;
        assert!(argo.health(namespace, &format!("rwop/{held}")).await?.starts_with("Progressing"));
        cluster.edit(json!({"paused": null})).await?;
        plugin::await_phase(namespace, &held, "Succeeded").await?;
        assert!(argo.health(namespace, &format!("rwop/{held}")).await?.starts_with("Healthy"));

        cluster
            .edit(json!({"image": "lab.local/zookeeper:missing", "rollout": {"progressDeadlineSeconds": 5}}))
            .await?;
        assert!(health_once(&is("Error", true)).await?.starts_with("Degraded: no progress"));
        cluster.edit(json!({"stopped": true})).await?;
        let stopped = |status: &Status| (status.phase == "Stopped").then_some(()).context("it has not stopped");
        assert_eq!(health_once(&stopped).await?, "Suspended: The cluster is stopped");
        Ok(())
    })
    .await
}
