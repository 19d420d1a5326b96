//! cass-operator's `CassandraDatacenter`s of one ring.

use serde_json::{Value, json};

use super::{Read, Source};
use crate::cassandra::{self, CASSANDRA, CQL_PORT, OTHER_DATACENTERS, Ring};
use crate::draft::{Draft, version_in};
use crate::layer::Layer;
use crate::pod::{OLD_IMAGE, Pod};
use crate::reader::Field;

pub(super) const SOURCE: Source = Source {
    kind: "CassandraDatacenter",
    api_versions: &["cassandra.datastax.com/v1beta1"],
    product: CASSANDRA,
    read: Read::Datacenters(read),
};

const OWN_CONTAINERS: [&str; 4] = ["medusa", "server-config-init", "server-config-init-base", "server-system-logger"];

fn read(draft: &mut Draft, resources: &[Field]) {
    let old_names = Vec::from_iter(
        resources
            .iter()
            .map(|root| root.at("spec.datacenterName").text().or(root.at("metadata.name").text()).unwrap_or_default()),
    );
    let (mut ring, mut groups) = (Ring::default(), Vec::new());
    for (root, name) in resources.iter().zip(cassandra::new_names(draft, &old_names)) {
        let mut group = draft.spec.inner();
        group.set("name", name);
        whole_cluster(draft, root);
        datacenter(&mut group, &root.get("spec"));
        ring.config(draft, &mut group, &root.at("spec.config"));
        groups.push(group);
    }
    draft.spec.add_groups(groups);
    ring.finish(draft, "AllowAllAuthorizer");
    draft.note("A TakeOver retires every old datacenter of the ring, also one that is not named above.");
}

/// What each datacenter says, and is said once here.
fn whole_cluster(draft: &mut Draft, root: &Field) {
    let spec = root.get("spec");
    let cluster_name = spec.get("clusterName").required().text().unwrap_or_default();
    draft.spec.set("clusterName", cluster_name);
    let resource = root.at("metadata.name").text().unwrap_or_default();
    draft.join_at(&cassandra::service(cluster_name, resource, &root.peek()["status"]), draft.namespace, CQL_PORT);
    cassandra::version(draft, &spec.get("serverType"), &spec.get("serverVersion").required(), version_in);
    cassandra::superuser(draft, &spec.get("superuserSecretName"), cluster_name);
    cassandra::stopped(draft, &spec.get("stopped"));

    let shares = spec.get("allowMultipleNodesPerWorker");
    draft.agree("allowSharedHosts", shares.flag().unwrap_or(false), &shares);
    let ready = spec.get("minReadySeconds");
    draft.agree("rollout.minReadySeconds", ready.count(), &ready);
    let (canary, count) = (spec.get("canaryUpgrade"), spec.get("canaryUpgradeCount"));
    match (canary.flag(), count.count().filter(|count| *count > 0)) {
        (Some(true), Some(limit)) => draft.agree("rollout.limit", limit, &count),
        (Some(true), None) => canary.leave("rollout.limit counts members; set it to the size of a rack"),
        (_, Some(_)) => count.leave("counts only with canaryUpgrade"),
        (_, None) => {}
    }
    let mut top = Pod::new(&mut draft.spec, &[]);
    top.map("commonMetadata.labels", &spec.get("additionalLabels"));
    top.map("commonMetadata.annotations", &spec.get("additionalAnnotations"));
    if spec.get("configSecret").text().is_some() {
        spec.get("configSecret").leave("a Secret is not read");
        draft.need("The settings are in a Secret. Put them into the file as spec.config, in place of configSecret.");
    }
}

fn datacenter(group: &mut Layer, spec: &Field) {
    group.set("replicas", spec.get("size").required().count());
    cassandra::racks(group, &spec.get("racks"));
    cassandra::storage_config(group, &spec.get("storageConfig"));
    let mut pod = Pod::new(group, &[]);
    pod.template(&spec.get("podTemplateSpec"), leave_own_container);
    spec.get("tolerations").items().iter().for_each(|toleration| pod.item("tolerations", toleration));
    pod.field("serviceAccountName", &spec.get("serviceAccountName").or(spec.get("serviceAccount")));
    cassandra::node_labels(group, &spec.get("nodeSelector"));
    cassandra::node_labels(group, &spec.get("nodeAffinityLabels"));
    group.resources(&spec.get("resources"));

    spec.get("serverImage").leave(OLD_IMAGE);
    spec.get("additionalSeeds").leave(OTHER_DATACENTERS);
    spec.get("users").leave("the ring keeps its roles; after the TakeOver, spec.users can manage logins");
    spec.get("networking").leave("spec.memberServices reaches members from outside Kubernetes");
    let services = ["additionalSeedService", "allpodsService", "dcService", "nodePortService", "seedService"];
    spec.get("additionalServiceConfig").skip_default(Value::from_iter(services.map(|name| (name, json!({})))));
    for key in ["configBuilderResources", "systemLoggerResources"] {
        spec.get(key).skip_default(json!({}));
    }
    spec.get("managementApiAuth").leave("the members have no management API");
}

pub(super) fn leave_own_container(container: &Field) -> bool {
    let is_own = OWN_CONTAINERS.iter().any(|name| container.peek()["name"] == *name);
    if is_own {
        container.leave("is a container of the old operator");
    }
    is_own
}
