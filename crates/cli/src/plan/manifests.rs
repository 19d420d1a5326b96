//! Finds the clusters in a file of manifests.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result};
use rackwright_core::api::Refusal;
use rackwright_core::api::names::PAUSED_ANNOTATION;
use rackwright_core::internal::{API_GROUP, API_VERSION, OPERATION_KIND, Resource, read_metadata};
use rackwright_simulator::preview::Manifest;
use serde_json::Value;

use crate::Registered;

const LARGEST_FILE: u64 = 1 << 20;
const TOP_LEVEL_FIELDS: [&str; 5] = ["apiVersion", "kind", "metadata", "spec", "status"];

pub struct Found {
    pub engine: Registered,
    pub manifest: Manifest,
}

impl Found {
    pub fn is_same_cluster(&self, other: &Self) -> bool {
        let key =
            |found: &Self| (found.engine.info.name, found.manifest.name.clone(), found.manifest.namespace.clone());
        key(self) == key(other)
    }
}

/// The outer error is a file that cannot be read, and the inner one a file that is not valid.
/// `namespace` is for the manifests that name none.
pub fn read(engines: &[Registered], path: &Path, namespace: &str) -> Result<Result<Vec<Found>, Refusal>> {
    Ok(documents(path)?.and_then(|documents| clusters(engines, &documents, namespace)))
}

/// The errors are those of [`read`].
pub fn documents(path: &Path) -> Result<Result<Vec<Value>, Refusal>> {
    let context = || format!("cannot read {}", path.display());
    let source: Box<dyn Read> =
        if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path).with_context(context)?) };
    let mut bytes = Vec::new();
    source.take(LARGEST_FILE + 1).read_to_end(&mut bytes).with_context(context)?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Ok(Err(Refusal::new("manifest", "is over the limit of 1 MiB")));
    }
    serde_saphyr::read(&mut bytes.as_slice()).collect::<Result<_, _>>().map(Ok).with_context(context)
}

pub fn clusters(engines: &[Registered], documents: &[Value], namespace: &str) -> Result<Vec<Found>, Refusal> {
    // `kubectl get -o yaml` wraps what it finds in a List.
    let items = documents.iter().flat_map(|document| match document["items"].as_array() {
        Some(items) => items.as_slice(),
        None => std::slice::from_ref(document),
    });
    let mut clusters: Vec<Found> = Vec::new();
    for document in items {
        let Some(found) = cluster(engines, document, namespace)? else { continue };
        if clusters.iter().any(|earlier| earlier.is_same_cluster(&found)) {
            return Err(Refusal::new("metadata.name", format!("{} is in the file twice", found.manifest.name)));
        }
        clusters.push(found);
    }
    if clusters.is_empty() {
        return Err(Refusal::new(
            "kind",
            format!("there is no {} of {API_GROUP}/{API_VERSION} in the file", kinds(engines)),
        ));
    }
    Ok(clusters)
}

fn cluster(engines: &[Registered], document: &Value, namespace: &str) -> Result<Option<Found>, Refusal> {
    let engine = engines.iter().copied().find(|engine| document["kind"] == engine.info.kind);
    let api = document["apiVersion"].as_str().unwrap_or_default();
    // Other operators have kinds of the same names, so the group decides wherever there is one.
    if !api.starts_with(API_GROUP) && (engine.is_none() || api.contains('/')) {
        return Ok(None);
    }
    if api.split_once('/') != Some((API_GROUP, API_VERSION)) {
        return Err(Refusal::new("apiVersion", format!("must be {API_GROUP}/{API_VERSION}")));
    }
    if document["kind"] == OPERATION_KIND {
        return Ok(None);
    }
    let engine =
        engine.ok_or_else(|| Refusal::new("kind", format!("{} is not {}", document["kind"], kinds(engines))))?;
    let mut fields = document.as_object().into_iter().flat_map(|fields| fields.keys());
    if let Some(unknown) = fields.find(|field| !TOP_LEVEL_FIELDS.contains(&field.as_str())) {
        return Err(Refusal::new(unknown, "unknown field"));
    }
    if let Some(missing) = ["metadata", "spec"].into_iter().find(|field| document[field].is_null()) {
        return Err(Refusal::new(missing, "is required"));
    }
    let metadata = read_metadata(&document["metadata"])?;
    let manifest = Manifest {
        name: metadata.name.ok_or_else(|| Refusal::new("metadata.name", "is required"))?,
        namespace: metadata.namespace.unwrap_or_else(|| namespace.to_owned()),
        paused_by_annotation: metadata
            .annotations
            .unwrap_or_default()
            .get(PAUSED_ANNOTATION)
            .is_some_and(|value| Resource::pauses(value)),
        is_of_first_release: false,
        spec: document["spec"].clone(),
    };
    Ok(Some(Found { engine, manifest }))
}

fn kinds(engines: &[Registered]) -> String {
    engines.iter().map(|engine| engine.info.kind).collect::<Vec<_>>().join(" or ")
}
