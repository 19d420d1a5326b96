//! CassKop's `CassandraCluster`.

use rackwright_core::api::Version;
use serde_json::json;

use super::{Read, Source};
use crate::cassandra::{self, CASSANDRA, CQL_PORT, Ring};
use crate::draft::{Draft, version_in_tag};
use crate::layer::Layer;
use crate::pod::{OLD_IMAGE, Pod};
use crate::reader::Field;
use crate::{jvm, storage};

pub(super) const SOURCE: Source = Source {
    kind: "CassandraCluster",
    api_versions: &["db.orange.com/v2", "db.orange.com/v1alpha1"],
    product: CASSANDRA,
    read: Read::Cluster(read),
};

fn read(draft: &mut Draft, root: &Field) {
    let spec = root.get("spec");
    let mut ring = Ring::default();
    let mut top = draft.spec.inner();
    pods(&mut top, &spec);
    tuning(draft, &mut ring, &mut top, &spec);
    draft.spec = top;
    let has_heap = !draft.spec.get("heap").is_null();
    default_heap(&mut draft.spec, &spec.get("resources"));

    version(draft, &spec);
    draft.spec.set("clusterName", draft.name);
    draft.join_at(draft.name, draft.namespace, CQL_PORT);
    draft.spec.set("allowSharedHosts", spec.get("hardAntiAffinity").flag() != Some(true));
    let deletes = spec.get("deletePVC").flag();
    draft.spec.set("storage.retention.whenDeleted", deletes.map(|deletes| if deletes { "Delete" } else { "Retain" }));
    datacenters(draft, &mut ring, &spec, has_heap);
    if ring.has_passwords {
        let secret = draft.need_credentials(|_, _| "It has a superuser's username and password.".to_owned());
        draft.spec.set("bootstrap.join.credentialsSecretName", secret);
    }
    if spec.get("configMapName").text().is_some() {
        spec.get("configMapName").leave("a ConfigMap is not read");
        draft
            .note("The ConfigMap may turn passwords or TLS on. If it does, say so in spec.config of the file instead.");
    }
    ring.finish(draft, "AllowAllAuthorizer");
    leave_the_rest(&spec);
}

fn version(draft: &mut Draft, spec: &Field) {
    let (image, stated) = (spec.get("cassandraImage"), spec.get("serverVersion"));
    let tag = image.text().and_then(|image| image.split('@').next()?.rsplit_once(':')).map(|(_, tag)| tag);
    image.leave(OLD_IMAGE);
    // `serverVersion` only picks the templates of the configuration, so the image knows better.
    let (field, old): (_, Option<Version>) = match tag.and_then(version_in_tag) {
        Some(version) => {
            stated.leave("the image's tag gives the version");
            (&image, Some(version))
        }
        None => (&stated, stated.text().and_then(version_in_tag)),
    };
    cassandra::version(draft, &spec.get("serverType"), field, |_| old);
}

fn datacenters(draft: &mut Draft, ring: &mut Ring, spec: &Field, has_heap: bool) {
    let per_rack = |from: &Field| from.get("nodesPerRacks").or(spec.get("nodesPerRacks")).count().unwrap_or(1);
    let listed = spec.at("topology.dc").items();
    let old_names = Vec::from_iter(listed.iter().map(|old| old.get("name").required().text().unwrap_or_default()));
    let names = cassandra::new_names(draft, if listed.is_empty() { &["dc1"] } else { &old_names });
    let mut groups = Vec::from_iter(names.into_iter().map(|name| {
        let mut group = draft.spec.inner();
        group.set("name", name);
        group
    }));
    if listed.is_empty() {
        groups[0].set("replicas", per_rack(spec));
    }
    for (group, old) in groups.iter_mut().zip(&listed) {
        let racks = old.get("rack").items();
        group.set("replicas", per_rack(old) * racks.len().max(1) as u64);
        cassandra::node_labels(group, &old.get("labels"));
        tuning(draft, ring, group, old);
        if !has_heap {
            default_heap(group, &old.get("resources"));
        }
        for old in racks {
            let mut rack = cassandra::rack(group, old.get("name").required().text().unwrap_or_default());
            cassandra::rack_labels(&mut rack, &old.get("labels"));
            ring.config(draft, &mut rack, &old.get("config"));
            old.get("rollingPartition").leave_unless(0, "rollout.limit stops a rollout, for the whole cluster");
            group.push("racks", rack.into_value());
        }
    }
    draft.spec.add_groups(groups);
}

/// The fields that the cluster and each datacenter have alike.
fn tuning(draft: &mut Draft, ring: &mut Ring, layer: &mut Layer, from: &Field) {
    layer.resources(&from.get("resources"));
    storage::size(layer, &from.get("dataCapacity"));
    storage::class(layer, &from.get("dataStorageClass"));
    ring.config(draft, layer, &from.get("config"));
}

/// CassKop gives the heap a quarter of the memory, and Rackwright would give it half.
fn default_heap(layer: &mut Layer, resources: &Field) {
    let memory = |side| resources.get(side).get("memory").quantity();
    if let Some(memory) = memory("limits").or_else(|| memory("requests")).filter(|_| layer.get("heap").is_null()) {
        layer.set("heap", jvm::mebibytes((memory.units() / 4) >> 20));
    }
}

fn pods(layer: &mut Layer, spec: &Field) {
    let mut pod = Pod::new(layer, &[]);
    pod.map("podTemplate.metadata.annotations", &spec.at("pod.annotations"));
    pod.field("tolerations", &spec.at("pod.tolerations"));
    pod.env(&spec.get("envVars"));
    spec.get("sidecarConfigs").items().iter().for_each(|sidecar| pod.container("containers", sidecar));
    if !spec.get("serviceAccountName").skip_default("cassandra-cluster-node") {
        pod.field("serviceAccountName", &spec.get("serviceAccountName"));
    }
    if !spec.get("imagePullSecret").skip_default(json!({})) {
        pod.item("imagePullSecrets", &spec.get("imagePullSecret"));
    }
}

fn leave_the_rest(spec: &Field) {
    spec.get("autoUpdateSeedList").leave("the members' seed list must follow the move; it can be fixed afterwards");
    spec.get("autoPilot").leave("the operator always cleans up after a growth");
    spec.get("backRestSidecar").leave("set spec.backup, which cannot read CassKop's backups");
    spec.get("storageConfigs").leave("use storage.log for a commit log, and podTemplate for any other volume");
    spec.get("service").leave("add a Service of your own to spec.services");
    spec.get("maxPodUnavailable").leave_unless(1, "the disruption budget lets one member go at a time");
    spec.get("imageJolokiaSecret").leave_unless(json!({}), "the operator has its own login for Jolokia");
    for key in ["bootstrapImage", "configBuilderImage"] {
        spec.get(key).leave("is an image of the old operator");
    }
    for (key, default) in [
        ("fsGroup", json!(1)),
        ("imagepullpolicy", json!("Always")),
        ("livenessHealthCheckPeriod", json!(10)),
        ("livenessHealthCheckTimeout", json!(20)),
        ("livenessInitialDelaySeconds", json!(120)),
        ("readOnlyRootFilesystem", json!(true)),
        ("readinessHealthCheckPeriod", json!(10)),
        ("readinessHealthCheckTimeout", json!(10)),
        ("readinessInitialDelaySeconds", json!(60)),
        ("runAsUser", json!(999)),
    ] {
        spec.get(key).skip_default(default);
    }
}
