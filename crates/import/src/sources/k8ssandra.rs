//! K8ssandra's `K8ssandraCluster`. What it says of all datacenters goes to the top of our spec.

use serde_json::json;

use super::cass_operator::leave_own_container;
use super::{Read, Source};
use crate::cassandra::{self, CASSANDRA, CQL_PORT, NUMBERED_OPTIONS, OTHER_DATACENTERS, Ring};
use crate::draft::{Draft, version_in};
use crate::jvm;
use crate::layer::Layer;
use crate::pod::{OLD_IMAGE, Pod};
use crate::reader::Field;

pub(super) const SOURCE: Source = Source {
    kind: "K8ssandraCluster",
    api_versions: &["k8ssandra.io/v1alpha1"],
    product: CASSANDRA,
    read: Read::Cluster(read),
};

const NO_STARGATE: &str = "the operator does not run Stargate";

fn read(draft: &mut Draft, root: &Field) {
    let (spec, all) = (root.get("spec"), root.at("spec.cassandra").required());
    let has_auth = spec.get("auth").flag().unwrap_or(true);
    let mut ring = Ring::with_passwords(has_auth);
    let mut top = draft.spec.inner();
    options(draft, &mut ring, &mut top, &all);
    draft.spec = top;

    let cluster_name = all.get("clusterName").text().unwrap_or(draft.name);
    draft.spec.set("clusterName", cluster_name);
    cassandra::superuser(draft, &all.at("superuserSecretRef.name"), cluster_name);
    let datacenters = all.get("datacenters").required().items();
    let old_names = Vec::from_iter(datacenters.iter().map(|old| {
        let resource = old.at("metadata.name").required().name();
        old.get("datacenterName").text().or(resource).unwrap_or_default()
    }));
    let mut groups = Vec::new();
    for (old, name) in datacenters.iter().zip(cassandra::new_names(draft, &old_names)) {
        let mut group = draft.spec.inner();
        group.set("name", name);
        group.set("replicas", old.get("size").required().count());
        options(draft, &mut ring, &mut group, old);
        whole_cluster(draft, old, &all);
        address(draft, old, cluster_name, root);
        groups.push(group);
    }
    draft.spec.add_groups(groups);
    ring.finish(draft, if has_auth { "CassandraAuthorizer" } else { "AllowAllAuthorizer" });
    draft.note(
        "K8ssandra sets the replication of the system keyspaces. List the new datacenters in its \
         spec.externalDatacenters, or it takes them out again.",
    );

    spec.get("secretsProvider").leave_unless("internal", "the logins must be in Secrets");
    spec.get("externalDatacenters").leave(OTHER_DATACENTERS);
    all.get("additionalSeeds").leave(OTHER_DATACENTERS);
    spec.get("reaper").leave("the operator repairs by itself; see spec.repair");
    spec.get("medusa").leave("set spec.backup, which cannot read Medusa's backups");
    spec.get("stargate").leave(NO_STARGATE);
    for stores in ["serverEncryptionStores", "clientEncryptionStores"] {
        all.get(stores).leave("spec.tls takes certificates as PEM, not as keystores");
    }
}

/// What a datacenter may say, and is said once here.
fn whole_cluster(draft: &mut Draft, old: &Field, all: &Field) {
    let either = |key| old.get(key).or(all.get(key));
    cassandra::version(draft, &all.get("serverType"), &either("serverVersion"), version_in);
    cassandra::stopped(draft, &old.get("stopped"));
    let shares = either("softPodAntiAffinity");
    draft.agree("allowSharedHosts", shares.flag().unwrap_or(false), &shares);
}

fn address(draft: &mut Draft, old: &Field, cluster_name: &str, root: &Field) {
    let resource = old.at("metadata.name").name().unwrap_or_default();
    let namespace = old.at("metadata.namespace").name().unwrap_or(draft.namespace);
    let status = &root.peek()["status"]["datacenters"][resource]["cassandra"];
    draft.join_at(&cassandra::service(cluster_name, resource, status), namespace, CQL_PORT);
    if old.get("k8sContext").text().is_some() {
        old.get("k8sContext").leave("all the members run in one Kubernetes cluster");
        draft.note("Keep only the addresses in spec.bootstrap.join that this Kubernetes cluster can resolve.");
    }
}

/// The fields that the cluster and each datacenter have alike.
fn options(draft: &mut Draft, ring: &mut Ring, layer: &mut Layer, from: &Field) {
    cassandra::racks(layer, &from.get("racks"));
    cassandra::storage_config(layer, &from.get("storageConfig"));
    let mut pod = Pod::new(layer, &[]);
    pod.tags("podTemplate.metadata", &from.at("metadata.pods"));
    pod.map("podTemplate.metadata.labels", &from.at("metadata.commonLabels"));
    pod.map("podTemplate.metadata.annotations", &from.at("metadata.commonAnnotations"));
    pod.field("tolerations", &from.get("tolerations"));
    pod.field("priorityClassName", &from.get("podPriorityClassName"));
    pod.field("serviceAccountName", &from.get("serviceAccount"));
    pod.security_context(&from.get("podSecurityContext"));
    pod.volumes(&from.at("extraVolumes.volumes"));
    for list in ["containers", "initContainers"] {
        for container in from.get(list).items().iter().filter(|container| !leave_own_container(container)) {
            pod.container(list, container);
        }
    }
    layer.resources(&from.get("resources"));
    ring.settings(draft, layer, &from.at("config.cassandraYaml"));
    jvm_options(layer, &from.at("config.jvmOptions"));

    from.get("serverImage").leave(OLD_IMAGE);
    from.get("telemetry").leave("each member serves Prometheus metrics on port 9404");
    from.get("networking").leave("spec.memberServices reaches members from outside Kubernetes");
    from.get("stargate").leave(NO_STARGATE);
    from.get("perNodeConfigMapRef").leave_unless(json!({}), "settings are by rack here, and a ConfigMap is not read");
    from.get("perNodeConfigInitContainerImage").skip_default("mikefarah/yq:4");
    for key in ["managementApiAuth", "mgmtAPIHeap"] {
        from.get(key).leave("the members have no management API");
    }
}

fn jvm_options(layer: &mut Layer, from: &Field) {
    let size = |field: &Field| field.quantity().map(|size| jvm::mebibytes(size.units() >> 20));
    layer.set("heap", size(&from.get("heap_max_size").or(from.get("heapSize"))));
    let initial = from.get("heap_initial_size");
    jvm::initial_heap(layer, &initial, size(&initial));
    cassandra::collector(layer, &from.get("gc"));
    NUMBERED_OPTIONS.iter().for_each(|(_, key, option)| cassandra::numbered_option(layer, option, &from.get(key)));
    for list in ["additionalOptions", "additionalJvmServerOptions", "additionalJvm11ServerOptions"] {
        jvm::list(layer, &from.get(list));
    }
}
