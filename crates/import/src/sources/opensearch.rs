//! The OpenSearch operator's `OpenSearchCluster`.

use serde_json::json;

use super::{Read, Source};
use crate::draft::Draft;
use crate::layer::{Layer, Product, push};
use crate::pod::Pod;
use crate::reader::Field;
use crate::search::{self, HTTP_PORT};
use crate::{jvm, storage};

pub(super) const SOURCE: Source = Source {
    kind: "OpenSearchCluster",
    api_versions: &["opensearch.org/v1", "opensearch.opster.io/v1"],
    product: Product { kind: "OpenSearchCluster", container: "opensearch", groups: "nodePools" },
    read: Read::Cluster(read),
};

const OLD_LABELS: [&str; 1] = ["opensearch.role"];
const VOLUME_SOURCES: [&str; 8] =
    ["configMap", "csi", "emptyDir", "hostPath", "nfs", "persistentVolumeClaim", "projected", "secret"];

fn read(draft: &mut Draft, root: &Field) {
    let (spec, general) = (root.get("spec"), root.at("spec.general"));
    search::version(draft, &general.get("version"), &root.peek()["status"]["version"]);
    draft.spec.set("image", general.get("image").text());
    all_pods(&mut draft.spec, &general);
    node_pools(draft, &spec);
    for plugin in general.get("pluginsList").items() {
        search::plugin(draft, plugin.clone().required().text().unwrap_or_default(), &plugin);
    }
    for source in general.get("keystore").items() {
        let mappings = source.get("keyMappings").entries();
        let keys = Vec::from_iter(mappings.iter().map(|(key, setting)| (setting.text().unwrap_or(key), *key)));
        search::secure_settings(draft, &source.at("secret.name"), &keys);
    }
    logins(draft, &spec.at("security.config"));
    http(draft, &general, &spec.at("security.tls.http"));
    transport(draft, &spec.at("security.tls.transport"));

    general.get("vendor").skip_default("opensearch");
    general.get("defaultRepo").leave("set spec.image, or the operator's --image-repository");
    general.get("setVMMaxMapCount").leave("the members cannot set it; on a host where it is low they do without mmap");
    general.get("drainDataNodes").leave("the operator always drains a member that leaves, and none that restarts");
    general.get("snapshotRepositories").leave("the cluster keeps the repositories that it has; see spec.backup");
    general.get("monitoring").leave_unless(json!({}), "each member serves Prometheus metrics on port 9404");
    spec.get("dashboards").leave("the operator does not run OpenSearch Dashboards");
    for key in ["bootstrap", "confMgmt", "initHelper"] {
        spec.get(key).leave("is for the old operator's own workings");
    }
}

fn all_pods(layer: &mut Layer, general: &Field) {
    let mut pod = Pod::new(layer, &OLD_LABELS);
    pod.field("serviceAccountName", &general.get("serviceAccount"));
    pod.field("imagePullSecrets", &general.get("imagePullSecrets"));
    pod.field("hostAliases", &general.get("hostAliases"));
    pod.security_context(&general.get("podSecurityContext"));
    pod.main_field("securityContext", &general.get("securityContext"));
    pod.main_field("imagePullPolicy", &general.get("imagePullPolicy"));
    for volume in general.get("additionalVolumes").items() {
        let Some(kind) = VOLUME_SOURCES.into_iter().find(|kind| volume.get(kind).exists()) else { continue };
        let name = volume.get("name").required().name();
        let mut mount = json!({"name": name, "mountPath": volume.get("path").required().text()});
        if let Some(part) = volume.get("subPath").text() {
            mount["subPath"] = part.into();
        }
        if pod.item_as("volumes", json!({"name": name, kind: volume.get(kind).peek()}), &volume.get(kind)) {
            push(&mut pod.layer.main_container()["volumeMounts"], mount);
        }
    }
}

fn node_pools(draft: &mut Draft, spec: &Field) {
    let listed = spec.get("nodePools").required().items();
    let old_names = Vec::from_iter(listed.iter().map(|it| it.get("component").required().name().unwrap_or_default()));
    let is_before_three = draft.spec.get("version").as_str().is_some_and(|version| version.starts_with("2."));
    let (mut pools, mut shares_hosts) = (Vec::new(), false);
    for old in &listed {
        let mut pool = draft.spec.inner();
        pool.set("replicas", old.get("replicas").required().count());
        let roles = old.get("roles").items().into_iter().filter_map(|role| match role.text()? {
            "master" => Some("cluster_manager"),
            "warm" if is_before_three => Some("search"),
            role => Some(role),
        });
        pool.set("roles", Vec::from_iter(roles));
        volume(&mut pool, old);
        shares_hosts |= !pods(&mut pool, old);
        heap(&mut pool, old);
        pools.push(pool);
    }
    // A setting for all pools may name a variable that they each declare.
    draft.spec.variables = pools.iter().flat_map(|pool| pool.variables.clone()).collect();
    for (key, field) in spec.at("general.additionalConfig").entries() {
        search::setting(&mut draft.spec, key, &field);
    }
    search::name_pools(draft, &mut pools, &old_names, |name| old_names.contains(&format!("os-{name}").as_str()));
    draft.spec.set("allowSharedHosts", shares_hosts);
    draft.spec.add_groups(pools);
}

/// Whether the pool's pods had to be on different hosts.
fn pods(pool: &mut Layer, old: &Field) -> bool {
    let mut pod = Pod::new(pool, &OLD_LABELS);
    pod.tags("podTemplate.metadata", old);
    pod.placement(old, &["nodeSelector", "priorityClassName", "tolerations"]);
    pod.env(&old.get("env"));
    for (ours, theirs) in [("containers", "sidecarContainers"), ("initContainers", "initContainers")] {
        old.get(theirs).items().iter().for_each(|container| pod.container(ours, container));
    }
    let own = old.get("additionalConfig").entries().into_iter().map(|(key, field)| (key.to_owned(), field));
    for (key, field) in pod.settings.drain(..).chain(own) {
        search::setting(pod.layer, &key, &field);
    }
    old.get("pdb").leave("the disruption budget lets one member go at a time");
    old.get("probes").leave("the operator has its own probes");
    pod.needs_own_host
}

/// The old operator gives the heap half of the memory request, and Rackwright would give it half of the limit.
fn heap(pool: &mut Layer, old: &Field) {
    pool.resources(&old.get("resources"));
    jvm::line(pool, &old.get("jvm"));
    if let Some(request) = old.at("resources.requests.memory").quantity().filter(|_| pool.get("heap").is_null()) {
        pool.set("heap", jvm::mebibytes((request.units() / 2) >> 20));
    }
}

fn volume(pool: &mut Layer, old: &Field) {
    // The old operator writes 0 where it is not given.
    if !old.get("diskSize").skip_default("0") {
        storage::size(pool, &old.get("diskSize"));
    }
    storage::size_by_default(pool, "30Gi");
    storage::class(pool, &old.at("persistence.pvc.storageClass"));
    storage::access_modes(&old.at("persistence.pvc.accessModes"));
    ["emptyDir", "hostPath"].iter().for_each(|kind| old.get("persistence").get(kind).leave(storage::EPHEMERAL));
}

fn logins(draft: &mut Draft, config: &Field) {
    let given = config.at("adminCredentialsSecret.name").name();
    let old = given.map_or_else(|| format!("{}-admin-password", draft.name), str::to_owned);
    if given.is_some() {
        draft.spec.set("credentials.secretName", given);
    } else {
        draft.need_credentials(|draft, new| {
            let command = draft.copy_command(new, &old, &[("username", "username"), ("password", "password")]);
            format!("The old administrator must be the members' too:\n{command}")
        });
    }
    draft.spec.set("bootstrap.join.credentialsSecretName", old);
    if let Some(secret) = config.at("securityConfigSecret.name").name() {
        draft.spec.set("securityConfig.secretName", secret);
        draft.note(format!(
            "The Secret {secret} may have only the keys internal_users.yml, roles.yml, roles_mapping.yml, \
             action_groups.yml, tenants.yml and config.yml."
        ));
    }
    for key in ["adminSecret", "updateJob"] {
        config.get(key).leave("the operator has its own way into the security index");
    }
}

fn is_on(tls: &Field) -> bool {
    tls.exists() && tls.get("enabled").flag() != Some(false)
}

fn http(draft: &mut Draft, general: &Field, tls: &Field) {
    let (name, namespace) = (draft.name, draft.namespace);
    let mut service = general.get("serviceName").required().name().unwrap_or_default();
    if ["", "-members"].iter().any(|suffix| service == format!("{name}-os{suffix}")) {
        draft.need(format!("Change the old general.serviceName. The members need a Service named {service}."));
    }
    let port = general.get("httpPort").count().filter(|port| *port > 0).unwrap_or(HTTP_PORT);
    if port != HTTP_PORT {
        general.get("httpPort").leave("the members serve clients on 9200");
    }
    if !is_on(tls) {
        search::plaintext_clients(draft);
    } else if tls.get("generate").flag() == Some(true) {
        search::issued_client_certificate(draft);
        draft.spec.set("bootstrap.join.caSecretName", format!("{name}-http-cert"));
        tls.get("customFQDN").text().into_iter().for_each(|name| draft.spec.push("tls.extraNames", name));
        if service != name {
            draft.need(format!(
                "The old certificate names {name}.{namespace}.svc, and not the Service {service} in that way. Add a \
                 Service of that name:\nkubectl -n {namespace} expose service {service} --name {name} --port {port}"
            ));
            service = name;
        }
    } else if let Some(secret) = tls.at("secret.name").required().name() {
        let authority = tls.at("caSecret.name").name();
        search::own_client_certificate(draft, secret);
        draft.spec.set("tls.client.trustedCASecretName", authority);
        draft.spec.set("bootstrap.join.caSecretName", authority.unwrap_or(secret));
    }
    draft.join_at(service, namespace, port);
    leave_issuing(tls);
}

fn transport(draft: &mut Draft, tls: &Field) {
    if !is_on(tls) {
        return draft.need("Turn the old cluster's security.tls.transport on, or move its data by a snapshot.");
    }
    let (is_generated, is_per_node) =
        (tls.get("generate").flag() == Some(true), tls.get("perNode").flag() == Some(true));
    if is_per_node {
        draft.need(
            "Set the old cluster's security.tls.transport.perNode to false, and let its pods restart. Until then they \
             check their peers' host names, which the members' certificate does not have.",
        );
    }
    if is_generated {
        let old = format!("{}-transport-cert", draft.name);
        draft.need_peer_certificate(|draft, new| {
            let command = draft.copy_command(new, &old, &["tls.crt", "tls.key", "ca.crt"].map(|key| (key, key)));
            format!(
                "The members show the old nodes' certificate, whose own Secret goes with the old resource:\n{command}"
            )
        });
    } else {
        draft.spec.set("tls.peer.secretName", tls.at("secret.name").required().name());
        draft.spec.set("tls.peer.trustedCASecretName", tls.at("caSecret.name").name());
    }
    tls.get("nodesDn").leave("whatever the peers' authority has signed is a node here");
    leave_issuing(tls);
}

fn leave_issuing(tls: &Field) {
    tls.get("adminDn").leave("the operator has its own way into the security index");
    tls.get("duration").skip_default("8760h0m0s");
    tls.get("duration").skip_default("8760h");
    tls.get("rotateDaysBeforeExpiry").skip_default(-1);
    for reference in ["secret", "caSecret"] {
        tls.get(reference).skip_default(json!({}));
    }
}
