//! Checks of the ways into a healthy cluster of three, which the life cycles share.

use std::time::Duration;

use anyhow::{Context, Result};
use rackwright_e2e::cassandra::client::Login;
use rackwright_e2e::cassandra::jolokia::{Jolokia, STORAGE_SERVICE};
use rackwright_e2e::cassandra::manifest::{A0, THREE};
use rackwright_e2e::cassandra::{METRICS_PORT, Ring};
use rackwright_e2e::http;
use rackwright_e2e::tls::Caller;
use rackwright_e2e::wait::{REACTION, eventually};
use scylla::errors::NewSessionError;
use serde_json::json;

pub async fn only_the_administrator_logs_in(ring: &Ring) -> Result<()> {
    let stock = Login { username: "cassandra".into(), password: "cassandra".into() };
    for member in THREE {
        ring.session_on(member).await?;
        let attempt = ring.session_as(member, &stock).await;
        let error = attempt.err().with_context(|| format!("the stock login works on {member}"))?;
        let error = format!("{:?}", error.downcast::<NewSessionError>()?);
        assert!(error.contains("AuthenticationError"), "on {member} the stock login fails otherwise: {error}");
    }
    Ok(())
}

pub async fn the_metrics_service_answers(ring: &Ring) -> Result<()> {
    let host = format!("orders-cass-dc1-metrics.{}.svc.cluster.local", ring.cluster.namespace.name);
    let http = http::client([]).timeout(Duration::from_secs(30)).build()?;
    let page = eventually("the metrics Service answers", REACTION, async || {
        Ok(http.get(format!("http://{host}:{METRICS_PORT}/metrics")).send().await?.error_for_status()?.text().await?)
    });
    let page = page.await?;
    assert!(page.lines().any(|line| line.starts_with("cassandra_")), "the page is {page:.300}");
    Ok(())
}

pub async fn jolokia_is_guarded(ring: &Ring) -> Result<()> {
    let address = ring.address(A0).await?;
    let read = json!({"type": "read", "mbean": STORAGE_SERVICE, "attribute": "OperationMode"});
    assert_eq!(ring.jolokia.send(address, &read).await?["value"], "NORMAL");
    let operator = Caller::operator(&ring.cluster).await?;
    for password in [None, Some("wrong"), Some(&ring.login.password)] {
        let answer = Jolokia::send_as(&operator, password, address, &read).await?;
        assert_eq!(answer["status"], 401, "with the password {password:?}: {answer}");
    }
    let stop = json!({"type": "exec", "mbean": STORAGE_SERVICE, "operation": "stopGossiping", "arguments": []});
    let answer = ring.jolokia.send(address, &stop).await?;
    assert_eq!(answer["status"], 403, "a call that the operator never makes gave {answer}");
    Ok(())
}

pub async fn nodetool_works(ring: &Ring) -> Result<()> {
    let output = ring.nodetool(A0, &["status"]).await?;
    let up_and_normal = output.lines().filter(|line| line.starts_with("UN "));
    let mut racks: Vec<_> = up_and_normal.filter_map(|line| line.split_whitespace().last()).collect();
    racks.sort_unstable();
    assert_eq!(racks, ["a", "b", "c"], "{output}");
    assert!(output.contains("Datacenter: dc1"), "{output}");
    Ok(())
}
