//! `credentials`: the connection Secret, and how to use it from outside.

use std::collections::BTreeMap;
use std::process::ExitCode;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use serde_json::json;

use super::connection::Session;
use super::{clusters, print_json};
use crate::plan::Format;
use crate::terminal::{self, BOLD, paint, printable};

pub async fn run(session: &Session, name: &str, format: Format) -> Result<ExitCode> {
    let cluster = clusters::named(session, name).await?;
    let secret = cluster.names.connection_secret();
    let api = Api::<Secret>::namespaced(session.client.clone(), &session.namespace);
    let found = session.find(api.get(&secret)).await?;
    let found =
        found.with_context(|| format!("there is no Secret {secret} yet; see `kubectl rackwright status {name}`"))?;
    let entries = found.data.into_iter().flatten();
    let mut data: BTreeMap<String, String> =
        entries.map(|(key, value)| (key, String::from_utf8_lossy(&value.0).into_owned())).collect();
    data.extend(cluster.status.and_then(|status| Some(("external".to_owned(), status.external_client_endpoint?))));
    match format {
        Format::Json => print_json(&json!(data))?,
        Format::Text => terminal::print(&describe(&data, &secret, &session.flags))?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Nothing here is wrapped, since it is there to be copied.
fn describe(data: &BTreeMap<String, String>, secret: &str, flags: &str) -> String {
    let keys = ["uri", "host", "port", "external", "username", "password"];
    let rows = keys.iter().filter_map(|key| Some(vec![paint(BOLD, key), printable(data.get(*key)?)]));
    let mut text = terminal::table(&rows.collect::<Vec<_>>());
    text += &format!("\nPods get these from the Secret {secret}.\n");
    if let Some(((service, _), port)) = data.get("host").and_then(|host| host.split_once('.')).zip(data.get("port")) {
        text += &printable(&format!("From this machine:\n  kubectl {flags} port-forward service/{service} {port}\n"));
    }
    if data.contains_key("ca.crt") {
        text += "Where the database serves TLS, trust this authority:\n";
        text +=
            &format!("  kubectl {flags} get secret {secret} \\\n    -o 'jsonpath={{.data.ca\\.crt}}' | base64 -d\n");
    }
    text
}
