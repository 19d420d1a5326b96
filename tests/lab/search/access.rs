//! Checks of the ways into a healthy cluster, which several tests share.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::api::ListParams;
use rackwright_e2e::cluster::Cluster;
use rackwright_e2e::search::{HTTP_PORT, Product, Search};
use rackwright_e2e::wait::{REACTION, eventually};
use rackwright_e2e::{http, pod};
use reqwest::{Method, StatusCode};

/// The users of OpenSearch's demo configuration, whose passwords are their names.
const DEMO_USERS: [&str; 7] =
    ["admin", "anomalyadmin", "kibanaro", "kibanaserver", "logstash", "readall", "snapshotrestore"];

pub async fn only_the_administrator_logs_in<P: Product>(search: &Search<P>, member: &str) -> Result<()> {
    let server = search.server(member).await?;
    server.get("_nodes/_local/process").await?;
    let stock = DEMO_USERS.map(|name| Some((name, name)));
    for login in stock.into_iter().chain([Some(("elastic", "changeme")), None]) {
        let (status, answer) = server.as_user(login).send(Method::GET, "_nodes/_local/process", None).await?;
        assert_eq!(status, StatusCode::UNAUTHORIZED, "as {login:?}: {answer}");
    }

    let address = pod::address(&search.cluster.pod(member).await?).context("the pod has no address")?;
    let plain = http::client([]).timeout(Duration::from_secs(10)).build()?;
    let answer = plain.get(format!("http://{}", SocketAddr::new(address, HTTP_PORT))).send().await;
    assert!(answer.is_err(), "plain HTTP gave {answer:?}");
    Ok(())
}

pub async fn the_secrets_agree(cluster: &Cluster) -> Result<()> {
    let connection = cluster.namespace.secret(&format!("{}-connection", cluster.prefix)).await?;
    let admin = cluster.namespace.secret(&format!("{}-admin", cluster.prefix)).await?;
    assert!(["username", "password"].iter().all(|key| connection[*key] == admin[*key]), "the two Secrets disagree");

    let endpoint = format!("{}:{}", connection["host"], connection["port"]);
    assert_eq!(connection["uri"].trim_end_matches('/'), format!("https://{endpoint}"));
    assert_eq!(cluster.status().await?.internal_client_endpoint, Some(endpoint));
    Ok(())
}

pub async fn the_client_service_leads_to(cluster: &Cluster, members: &[&str]) -> Result<()> {
    let ours = ListParams::default().labels(&format!("kubernetes.io/service-name={}", cluster.prefix));
    eventually(&format!("the client Service leads to just {members:?}"), REACTION, async || {
        let slices = cluster.namespace.api::<EndpointSlice>().list(&ours).await?;
        // A pod that lacks the named port is selected too, but into a slice without that port.
        let routed =
            slices.iter().filter(|slice| slice.ports.iter().flatten().any(|port| port.port == Some(HTTP_PORT.into())));
        let mut targets = BTreeSet::new();
        for slice in routed {
            let endpoints = slice.endpoints.iter();
            targets.extend(endpoints.filter_map(|endpoint| endpoint.target_ref.as_ref()?.name.as_deref()));
        }
        ensure!(targets == members.iter().copied().collect(), "it leads to {targets:?}");
        Ok(())
    })
    .await
}
