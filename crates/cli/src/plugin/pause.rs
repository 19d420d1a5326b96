//! `pause` and `resume`. A pause is an annotation, which a GitOps tool that owns the spec leaves alone.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use kube::api::{Patch, PatchParams};
use rackwright_core::api::names::PAUSED_ANNOTATION;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::clusters::{self, Cluster};
use super::connection::Session;
use super::print_json;
use crate::plan::Format;
use crate::terminal::{self, hang};

const PATIENCE: Duration = Duration::from_secs(15);

pub async fn set(session: &Session, name: &str, paused: bool, format: Format) -> Result<ExitCode> {
    let before = clusters::named(session, name).await?;
    let mut patch = json!({"metadata": {"annotations": {PAUSED_ANNOTATION: paused.then_some("true")}}});
    let edits_spec = !paused && before.is_paused_by_spec();
    if edits_spec {
        patch["spec"] = json!({"paused": null});
    }
    let (api, options) = (before.api(session), PatchParams::default());
    let patched = session.call(api.patch(&before.names.cluster, &options, &Patch::Merge(patch))).await?;

    let mut cluster = Cluster::new(&before.kind, patched)?;
    let confirmed = |cluster: &Cluster| cluster.status.as_ref().is_some_and(|status| status.is("Paused") == paused);
    let deadline = Instant::now() + PATIENCE;
    while !confirmed(&cluster) && Instant::now() < deadline {
        sleep(Duration::from_millis(250)).await;
        cluster = cluster.again(session).await?;
    }

    let mut text = format!("{} is {}.", cluster.short_name(), if paused { "paused" } else { "resumed" });
    if edits_spec {
        text += " That took spec.paused away; if the spec comes from Git, remove it there too.";
    }
    if !confirmed(&cluster) {
        text += " The operator has not confirmed it yet; see whether it runs.";
    }
    match format {
        Format::Json => print_json(&cluster.to_json())?,
        Format::Text => terminal::print(&hang("", &text))?,
    }
    Ok(ExitCode::SUCCESS)
}
