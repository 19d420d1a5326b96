//! Finds the other operators' resources among documents, and has each cluster read.

mod cass_operator;
mod casskop;
mod eck;
mod k8ssandra;
mod opensearch;
mod pravega;

use rackwright_core::api::Refusal;
use serde_json::Value;

use crate::draft::Draft;
use crate::layer::Product;
use crate::reader::{Document, Field};
use crate::{Cluster, Engines, Import, Supplied, names};

const SOURCES: [&Source; 6] =
    [&pravega::SOURCE, &cass_operator::SOURCE, &k8ssandra::SOURCE, &casskop::SOURCE, &eck::SOURCE, &opensearch::SOURCE];
/// What the API server and controllers write.
const SERVER_METADATA: [&str; 7] =
    ["creationTimestamp", "finalizers", "generation", "managedFields", "resourceVersion", "selfLink", "uid"];

/// One kind of another operator.
struct Source {
    kind: &'static str,
    api_versions: &'static [&'static str],
    product: Product,
    read: Read,
}

enum Read {
    /// The resource is a cluster, and ours takes its name.
    Cluster(fn(&mut Draft, &Field)),
    /// The resources with one `spec.clusterName` are a cluster together.
    Datacenters(fn(&mut Draft, &[Field])),
}

/// The resources of one old cluster.
struct Found<'a> {
    source: &'static Source,
    namespace: Option<&'a str>,
    /// The database's own name for it.
    cluster_name: &'a str,
    resources: Vec<(&'a str, &'a Value)>,
}

/// Makes a resource of ours for each cluster in the documents, which may be Lists.
///
/// # Errors
///
/// Names each field that is not valid, or says that there is no cluster.
pub fn import(documents: &[Value], supplied: &Supplied, engines: &dyn Engines) -> Result<Import, Vec<Refusal>> {
    let (found, passed_over) = find(documents, supplied).map_err(|refusal| vec![refusal])?;
    let mut clusters: Vec<Cluster> = Vec::new();
    for old in &found {
        let mut cluster = convert(old, supplied, engines)?;
        if matches!(old.source.read, Read::Datacenters(_)) && found.iter().any(|other| other.is_namesake(old)) {
            let note = "Another namespace has a ring of this name. If the two are one, merge the results into one.";
            cluster.notes.push(note.to_owned());
        }
        let is_twin =
            |other: &&Cluster| ["kind", "metadata"].iter().all(|it| other.manifest[it] == cluster.manifest[it]);
        if let Some(twin) = clusters.iter().find(is_twin) {
            let message = format!("{} and {} would be one resource; import one of them", twin.origin, cluster.origin);
            return Err(vec![Refusal::new("metadata.name", message)]);
        }
        clusters.push(cluster);
    }
    Ok(Import { clusters, passed_over })
}

fn find<'a>(documents: &'a [Value], supplied: &'a Supplied) -> Result<(Vec<Found<'a>>, Vec<String>), Refusal> {
    let items = documents.iter().flat_map(|it| it["items"].as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
    let (mut found, mut passed_over): (Vec<Found>, _) = Default::default();
    let mut pass_over = |document: &Value, reason: &str| {
        let [kind, name] = [&document["kind"], &document["metadata"]["name"]].map(|it| it.as_str().unwrap_or("?"));
        Vec::push(&mut passed_over, format!("{} {}: {reason}", kind.escape_debug(), name.escape_debug()));
    };
    for document in items.filter(|document| !document.is_null()) {
        let Some(source) = source_of(document)? else {
            pass_over(document, "is not a cluster of another operator");
            continue;
        };
        let new = identify(source, document, supplied)?;
        let is_same = |old: &&mut Found| old.source.kind == source.kind && old.is_same_cluster(&new);
        match found.iter_mut().find(is_same) {
            None => found.push(new),
            Some(old) if matches!(source.read, Read::Datacenters(_)) && !old.has(new.resources[0].0) => {
                old.resources.extend(new.resources);
            }
            Some(_) => return Err(Refusal::new("metadata.name", format!("{} is in the file twice", new.origin()))),
        }
    }
    let made = Vec::from_iter(found.iter().map(|old| found.iter().any(|other| other.makes(old))));
    let mut kept = Vec::new();
    for (old, is_made) in found.into_iter().zip(made) {
        if is_made {
            old.resources.iter().for_each(|(_, it)| pass_over(it, "its K8ssandraCluster is imported in its place"));
        } else {
            kept.push(old);
        }
    }
    if kept.is_empty() {
        let known = SOURCES.map(|source| format!("{} of {}", source.kind, source.api_versions.join(" or ")));
        return Err(Refusal::new("kind", format!("the file has none of these: {}", known.join(", "))));
    }
    Ok((kept, passed_over))
}

/// Some of the kinds are ours too, so the group decides.
fn source_of(document: &Value) -> Result<Option<&'static Source>, Refusal> {
    let Some(source) = SOURCES.into_iter().find(|source| document["kind"] == source.kind) else { return Ok(None) };
    let given = document["apiVersion"].as_str().unwrap_or_default();
    let is_of_its_group = |known: &&str| known.split('/').next() == given.split('/').next();
    if source.api_versions.contains(&given) {
        Ok(Some(source))
    } else if !given.contains('/') || source.api_versions.iter().any(is_of_its_group) {
        Err(Refusal::new("apiVersion", format!("must be {} for {}", source.api_versions.join(" or "), source.kind)))
    } else {
        Ok(None)
    }
}

fn identify<'a>(source: &'static Source, document: &'a Value, supplied: &'a Supplied) -> Result<Found<'a>, Refusal> {
    let name_at = |key: &str| {
        let name = document["metadata"][key].as_str().filter(|name| names::is_object_name(name));
        let message = format!("each {} needs one, of lower-case letters, digits, dashes and dots", source.kind);
        name.ok_or_else(|| Refusal::new(format!("metadata.{key}"), message))
    };
    let name = name_at("name")?;
    let has_namespace = !document["metadata"]["namespace"].is_null();
    let namespace = if has_namespace { Some(name_at("namespace")?) } else { supplied.namespace.as_deref() };
    let cluster_name = match source.read {
        // Only a K8ssandraCluster has this field.
        Read::Cluster(_) => document["spec"]["cassandra"]["clusterName"].as_str().unwrap_or(name),
        Read::Datacenters(_) => document["spec"]["clusterName"].as_str().unwrap_or(name),
    };
    Ok(Found { source, namespace, cluster_name, resources: vec![(name, document)] })
}

impl Found<'_> {
    fn namespace(&self) -> &str {
        self.namespace.unwrap_or("default")
    }

    fn is_same_cluster(&self, other: &Self) -> bool {
        (self.namespace(), self.cluster_name) == (other.namespace(), other.cluster_name)
    }

    fn is_namesake(&self, other: &Self) -> bool {
        self.source.kind == other.source.kind && self.cluster_name == other.cluster_name && !self.is_same_cluster(other)
    }

    /// K8ssandra makes CassandraDatacenters, in any namespace, which `kubectl get` may list beside it.
    fn makes(&self, other: &Self) -> bool {
        let label = other.resources[0].1["metadata"]["labels"]["k8ssandra.io/cluster-namespace"].as_str();
        (self.source.kind, other.source.kind) == (k8ssandra::SOURCE.kind, cass_operator::SOURCE.kind)
            && (self.namespace(), self.cluster_name) == (label.unwrap_or(other.namespace()), other.cluster_name)
    }

    fn has(&self, name: &str) -> bool {
        self.resources.iter().any(|(other, _)| *other == name)
    }

    fn origin(&self) -> String {
        let names = Vec::from_iter(self.resources.iter().map(|(name, _)| format!("{}/{name}", self.namespace())));
        format!("{} {}", self.source.kind, names.join(", "))
    }
}

fn convert(old: &Found, supplied: &Supplied, engines: &dyn Engines) -> Result<Cluster, Vec<Refusal>> {
    let (product, origin) = (old.source.product, old.origin());
    if !engines.has(product.kind) {
        let message = format!("{origin} needs the engine {}, which this executable does not have", product.container);
        return Err(vec![Refusal::new("kind", message)]);
    }
    let documents = Vec::from_iter(old.resources.iter().map(|(_, value)| Document::new(value)));
    let roots = Vec::from_iter(documents.iter().map(Document::root));
    roots.iter().for_each(read_envelope);
    let name = match old.source.read {
        Read::Cluster(_) => old.resources[0].0.to_owned(),
        Read::Datacenters(_) => names::label(old.cluster_name),
    };
    let mut draft = Draft::new(product, engines, &name, old.namespace(), supplied);
    if old.namespace.is_none() {
        draft.note("The resource names no namespace, and is taken to be in default. --namespace gives another.");
    }
    match old.source.read {
        Read::Cluster(read) => read(&mut draft, &roots[0]),
        Read::Datacenters(read) => read(&mut draft, &roots),
    }

    let (mut left, mut defaults, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    for (document, (name, _)) in documents.iter().zip(&old.resources) {
        let remainder = document.remainder();
        let lead = if documents.len() > 1 { format!("{name}: ") } else { String::new() };
        for (path, reasons) in remainder.left {
            left.extend(reasons.iter().map(|reason| format!("{lead}{path}: {reason}")));
        }
        defaults.extend(remainder.defaults.iter().map(|path| format!("{lead}{path}")));
        let place =
            |error: Refusal| Refusal { message: format!("{} ({} {name})", error.message, old.source.kind), ..error };
        errors.extend(remainder.errors.into_iter().map(place));
    }
    if !errors.is_empty() {
        return Err(errors);
    }
    let (notes, needs) = (std::mem::take(&mut draft.notes), std::mem::take(&mut draft.needs));
    Ok(Cluster { origin, manifest: draft.manifest(), left, defaults, notes, needs })
}

/// All of a resource but its spec.
fn read_envelope(root: &Field) {
    let metadata = root.get("metadata");
    root.get("spec").required();
    let known = ["apiVersion", "kind", "status", "metadata.name", "metadata.namespace"].map(|keys| root.at(keys));
    for field in known.into_iter().chain(SERVER_METADATA.map(|key| metadata.get(key))) {
        field.take();
    }
    metadata.get("ownerReferences").leave("something else manages the old resource, and may undo your edits to it");
    for (key, field) in ["labels", "annotations"].into_iter().flat_map(|map| metadata.get(map).entries()) {
        if key.ends_with("/last-applied-configuration") {
            field.take();
        } else {
            field.leave("belongs to the old resource");
        }
    }
}
