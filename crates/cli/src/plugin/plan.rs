//! `plan`: the offline preview, started from the spec that the live cluster has accepted.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use rackwright_core::api::Names;
use rackwright_core::internal::{Phase, RECORD_KEY, Record};
use rackwright_simulator::preview::Manifest;
use serde_json::Value;

use super::clusters::{self, Cluster};
use super::connection::Session;
use super::drawing;
use super::kinds::Kind;
use crate::Registered;
use crate::plan::outcome::Outcome;
use crate::plan::{self, Format, manifests};

pub async fn run(engines: &[Registered], session: &Session, file: &Path, format: Format) -> Result<ExitCode> {
    let found = match manifests::read(engines, file, &session.namespace)? {
        Ok(found) => found,
        Err(refusal) => return plan::conclude(&Outcome::refused(vec![refusal]), format),
    };
    let mut outcome = Outcome::refused(Vec::new());
    for wanted in &found {
        let Manifest { name, namespace, .. } = &wanted.manifest;
        ensure!(
            !session.namespace_given || *namespace == session.namespace,
            "metadata.namespace of {name} is {namespace}, and --namespace is {}",
            session.namespace
        );
        let mut origin = None;
        // The preview says what is wrong with any other name.
        if clusters::is_name(name) {
            let kind = Kind::of(&wanted.engine.info);
            let live = clusters::get(session, &kind, namespace, name).await?;
            let record = record(session, &kind.names(name, namespace)).await?;
            let caveats = caveats(live.as_ref(), record.is_some(), namespace);
            outcome.caveats.extend(caveats.iter().map(|caveat| format!("{name} {caveat}")));
            origin = record.map(|record| accepted(&record, &wanted.manifest));
        }
        plan::preview(&mut outcome, origin.as_ref(), wanted, found.len() > 1)?;
    }
    plan::conclude(&outcome, format)
}

async fn record(session: &Session, names: &Names) -> Result<Option<Record>> {
    let (api, name) = (Api::<ConfigMap>::namespaced(session.client.clone(), &names.namespace), names.record());
    let Some(stored) = session.find(api.get(&name)).await? else { return Ok(None) };
    let text = stored.data.unwrap_or_default().remove(RECORD_KEY).ok_or_else(|| format!("it lacks {RECORD_KEY}"));
    let record = text.and_then(|text| Record::parse(&text));
    record.map(Some).map_err(|why| anyhow!("ConfigMap {name}, the cluster's record, cannot be used: {why}"))
}

/// The record keeps the switches apart from the spec, or not at all.
fn accepted(record: &Record, wanted: &Manifest) -> Manifest {
    let mut spec = Value::clone(record.accepted().1);
    if let Some(fields) = spec.as_object_mut() {
        if record.stopped || wanted.spec["stopped"] == false {
            fields.insert("stopped".to_owned(), record.stopped.into());
        }
        if wanted.spec["paused"] == false {
            fields.insert("paused".to_owned(), false.into());
        }
        fields.extend(wanted.spec.get("refusedChanges").map(|mode| ("refusedChanges".to_owned(), mode.clone())));
    }
    Manifest { spec, paused_by_annotation: false, is_of_first_release: !record.safe_defaults, ..wanted.clone() }
}

/// How the cluster differs from the healthy one at rest that the preview starts from. Each follows its name.
fn caveats(live: Option<&Cluster>, has_record: bool, namespace: &str) -> Vec<String> {
    let Some(cluster) = live else {
        return vec![match has_record {
            true => "was deleted, and its record was kept. It first comes back from its volumes.".to_owned(),
            false => format!("does not exist in the namespace {namespace}, so this creates it."),
        }];
    };
    let status = cluster.status.clone().unwrap_or_default();
    let waiting =
        status.waiting.as_ref().map(|waiting| format!(" It waits for {}: {}.", waiting.check, waiting.message));
    let waiting = waiting.unwrap_or_default();
    if !has_record {
        return vec![format!("has no record of an accepted spec, so the steps are those of a new cluster.{waiting}")];
    }
    let mut caveats = Vec::new();
    if cluster.object.metadata.deletion_timestamp.is_some() {
        caveats.push("is being deleted, and takes no edit.".to_owned());
    }
    if !cluster.is_observed() {
        caveats.push("has an edit that the operator has not seen. The steps start from the spec before it.".to_owned());
    } else if drawing::refusal(&status).is_some() {
        caveats.push("has a refused spec. The steps start from the last accepted one.".to_owned());
    }
    if cluster.is_paused() {
        caveats.push("is paused. No step is taken until it is resumed.".to_owned());
    }
    if let Some(action) = drawing::open_action(&status) {
        caveats.push(format!(
            "is in the middle of {}. The steps start from where that would end, so members that it has not \
             reached may take other steps, or none.",
            action.name
        ));
    }
    let resting = !status.is("Progressing") && status.phase != Phase::Stopped;
    if status.phase == Phase::Degraded || status.is("Error") || (resting && !status.is("Available")) {
        let ready = &status.ready_of_desired;
        caveats.push(format!("is not healthy ({ready} ready), and the steps assume that it is.{waiting}"));
    }
    caveats
}
