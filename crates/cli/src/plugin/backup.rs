//! `backup`: making a `ClusterBackup`, and following it to its end.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use kube::ResourceExt;
use kube::api::{DynamicObject, PostParams};
use rackwright_core::internal::{API_GROUP, API_VERSION, BACKUP_KIND, BACKUP_PLURAL, BackupPhase, BackupStatus};
use serde_json::json;

use super::connection::{Session, denial};
use super::follow::{Following, INTERVAL, Log};
use super::{clusters, print_json};
use crate::plan::Format;
use crate::terminal::{self, BAD, GOOD, hang, labelled, size};

pub async fn run(session: &Session, name: &str, following: &Following, format: Format) -> Result<ExitCode> {
    let cluster = clusters::named(session, name).await?;
    cluster.store()?;
    let manifest = json!({
        "apiVersion": format!("{API_GROUP}/{API_VERSION}"),
        "kind": BACKUP_KIND,
        "metadata": {"generateName": format!("{}-", cluster.names.prefix)},
        "spec": {"cluster": {"kind": cluster.kind.name, "name": cluster.names.cluster}},
    });
    let (api, object) = (
        clusters::api(session, BACKUP_KIND, BACKUP_PLURAL, Some(&session.namespace)),
        serde_json::from_value(manifest)?,
    );
    let created = session.find(api.create(&PostParams::default(), &object)).await?;
    let mut backup = created.context("the CRD of ClusterBackup is not installed; apply the operator's CRDs")?;
    let (name, mut log) = (backup.name_any(), Log::new(format));
    if format == Format::Text {
        terminal::print(&format!("Created rwbk/{name}\n"))?;
    }
    let way_out = format!("it goes on until `kubectl delete rwbk/{name} {}`", session.flags);
    if following.wait {
        eprint!("{}", hang("", &format!("Ctrl-C only stops following; {way_out}.")));
    }
    while following.wait && !tell_progress(&backup, &mut log)? {
        ensure!(
            log.start.elapsed() < following.timeout,
            "{name} has not ended within {:?}; {way_out}",
            following.timeout
        );
        tokio::time::sleep(INTERVAL).await;
        match session.find(api.get(&name)).await {
            Ok(found) => backup = found.with_context(|| format!("{name} was deleted before it was seen to end"))?,
            Err(error) if denial(&error).is_some() => return Err(error),
            Err(error) => log.say("", format!("{error:#}; trying again"))?,
        }
    }
    conclude(&backup, format)
}

fn status(backup: &DynamicObject) -> Result<Option<BackupStatus>> {
    serde_json::from_value(backup.data["status"].clone())
        .context("cannot read its status; use the plugin of the operator's release")
}

/// Gives whether it has ended.
fn tell_progress(backup: &DynamicObject, log: &mut Log) -> Result<bool> {
    let Some(status) = status(backup)? else { return log.note_silence().map(|()| false) };
    let parts = Vec::from_iter(
        status.percent_done.map(|percent| format!("{percent}% is stored")).into_iter().chain(status.message),
    );
    if !status.phase.is_final() && !parts.is_empty() {
        log.say("", parts.join("; "))?;
    }
    Ok(status.phase.is_final())
}

fn conclude(backup: &DynamicObject, format: Format) -> Result<ExitCode> {
    let BackupStatus { phase, id, message, bytes_stored, bytes_sent, .. } = status(backup)?.unwrap_or_default();
    let [stored, sent] = [bytes_stored, bytes_sent].map(|bytes| size(bytes.unwrap_or_default()));
    match (format, phase) {
        (Format::Json, _) => print_json(
            &json!({"name": backup.name_any(), "spec": backup.data["spec"], "status": backup.data["status"]}),
        )?,
        (_, BackupPhase::Succeeded) => {
            let summary = format!("backup {} has {stored}, of which {sent} were new", id.unwrap_or_default());
            terminal::print(&labelled(GOOD, "Succeeded", &summary))?;
        }
        (_, BackupPhase::Failed) => terminal::print(&labelled(BAD, "Failed", &message.unwrap_or_default()))?,
        _ => {}
    }
    Ok(if phase == BackupPhase::Failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
