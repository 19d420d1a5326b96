//! ECK's `Elasticsearch`.

use serde_json::{Value, json};

use super::{Read, Source};
use crate::draft::Draft;
use crate::layer::{Layer, Product};
use crate::pod::Pod;
use crate::reader::Field;
use crate::search::{self, HTTP_PORT};
use crate::{names, storage};

pub(super) const SOURCE: Source = Source {
    kind: "Elasticsearch",
    api_versions: &["elasticsearch.k8s.elastic.co/v1"],
    product: Product { kind: "ElasticsearchCluster", container: "elasticsearch", groups: "nodePools" },
    read: Read::Cluster(read),
};

/// The variables that ECK gives each pod, which a setting may name.
const VARIABLES: [(&str, &str); 4] = [
    ("NAMESPACE", "metadata.namespace"),
    ("NODE_NAME", "spec.nodeName"),
    ("POD_IP", "status.podIP"),
    ("POD_NAME", "metadata.name"),
];

fn read(draft: &mut Draft, root: &Field) {
    let spec = root.get("spec");
    search::version(draft, &spec.get("version"), &root.peek()["status"]["version"]);
    draft.spec.set("image", spec.get("image").text());
    node_sets(draft, &spec);
    administrator(draft, &spec.get("auth"));
    file_realm(draft, &spec.get("auth"));
    http(draft, &spec.get("http"));
    transport(draft, &spec.get("transport"));
    for source in spec.get("secureSettings").items() {
        let keys = source.get("entries").items().into_iter().filter_map(|entry| {
            let key = entry.get("key").required().text()?;
            Some((entry.get("path").text().unwrap_or(key), key))
        });
        search::secure_settings(draft, &source.get("secretName"), &Vec::from_iter(keys));
    }

    let policy = spec.get("volumeClaimDeletePolicy");
    if *policy.peek() == "DeleteOnScaledownOnly" {
        draft.spec.set("storage.retention.whenDeleted", policy.take().map(|_| "Retain"));
    } else {
        policy.leave("claims outlive the resource here, unless you set storage.retention.whenDeleted");
    }
    // An empty one turns ECK's off.
    let budget = spec.get("podDisruptionBudget");
    if [json!({}), json!({"metadata": {}, "spec": {}})].contains(budget.peek()) {
        draft.spec.set("disruptionBudget.enabled", budget.take().map(|_| false));
    } else {
        budget.leave("the disruption budget lets one member go at a time");
    }
    let strategy = "members restart one at a time, or by rack with rollout.strategy";
    spec.get("updateStrategy").leave_unless(json!({"changeBudget": {}}), strategy);
    spec.get("monitoring").leave_unless(json!({"logs": {}, "metrics": {}}), "each member serves Prometheus metrics");
    spec.get("remoteClusterServer").skip_default(json!({}));
}

fn node_sets(draft: &mut Draft, spec: &Field) {
    let sets = spec.get("nodeSets").required().items();
    let old_names = Vec::from_iter(sets.iter().map(|set| set.get("name").required().name().unwrap_or_default()));
    let selector = spec.peek()["http"]["service"]["spec"]["selector"].as_object();
    let old_labels = Vec::from_iter(selector.into_iter().flat_map(|labels| labels.keys()).map(String::as_str));
    let (mut pools, mut shares_hosts) = (Vec::new(), false);
    for set in &sets {
        let mut pool = draft.spec.inner();
        pool.set("replicas", set.get("count").count().unwrap_or(0));
        pool.resources(&set.get("resources"));
        volume(&mut pool, &set.get("volumeClaimTemplates"));
        zones(&mut pool, &set.get("zoneAwareness"));
        let mut pod = Pod::new(&mut pool, &old_labels);
        pod.template(&set.get("podTemplate"), |container| installs_plugins(draft, container));
        shares_hosts |= !pod.needs_own_host;
        config(pod, &set.get("config"));
        pools.push(pool);
    }
    search::name_pools(draft, &mut pools, &old_names, |name| old_names.contains(&name));
    if old_names.contains(&"members") {
        draft.need("Rename the old node set `members`. The operator needs the name of its Service.");
    }
    draft.spec.set("allowSharedHosts", shares_hosts);
    draft.spec.add_groups(pools);
}

fn config<'l>(mut pod: Pod<'l, '_>, config: &Field<'l>) {
    for (key, field) in std::mem::take(&mut pod.settings).into_iter().chain(search::flatten(config)) {
        if key == "node.roles" {
            pod.layer.set("roles", field.parse("must be a list of roles", roles).or(Some(Vec::new())));
            continue;
        }
        let text = field.peek().to_string();
        for (name, path) in VARIABLES.into_iter().filter(|(name, _)| text.contains(&format!("${{{name}}}"))) {
            if key != "node.attr.k8s_node_name" && !pod.layer.variables.iter().any(|declared| declared == name) {
                pod.declare(json!({"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}));
            }
        }
        search::setting(pod.layer, &key, &field);
    }
}

/// Elasticsearch takes a list as text with commas too.
fn roles(value: &Value) -> Option<Vec<&str>> {
    match value {
        Value::Array(items) => items.iter().map(Value::as_str).collect(),
        _ => Some(value.as_str()?.split([',', '[', ']', '"', ' ']).filter(|role| !role.is_empty()).collect()),
    }
}

fn volume(pool: &mut Layer, claims: &Field) {
    for claim in claims.items() {
        if *claim.at("metadata.name").peek() == "elasticsearch-data" {
            claim.at("metadata.name").take();
            claim.get("status").take();
            storage::claim(pool, &claim.get("spec"));
        } else {
            claim.leave("a member has one claim here, which is for its data");
        }
    }
    storage::size_by_default(pool, "1Gi");
}

fn zones(pool: &mut Layer, awareness: &Field) {
    if awareness.peek()["zones"].is_null() {
        return awareness.leave("list the zones in racks, each named as its zone");
    }
    let key = awareness.get("topologyKey").text().filter(|key| *key != "topology.kubernetes.io/zone");
    for zone in awareness.get("zones").items().iter().filter_map(Field::text) {
        let name = names::label(zone);
        pool.push(
            "racks",
            key.map_or(json!({"name": name, "zone": zone}), |key| json!({"name": name, "nodeSelector": {key: zone}})),
        );
    }
}

/// ECK's way to install plugins is an init container that runs the product's tool.
fn installs_plugins(draft: &mut Draft, container: &Field) -> bool {
    let parts = ["command", "args"].into_iter().filter_map(|key| container.peek()[key].as_array()).flatten();
    let script = Vec::from_iter(parts.filter_map(Value::as_str)).join(" ").replace("\\\n", " ");
    let mut installs = false;
    for command in script.split(['\n', ';', '&', '|']).filter(|command| !command.trim_start().starts_with('#')) {
        let words = command.split_whitespace().skip_while(|word| !word.ends_with("elasticsearch-plugin"));
        let plugins = words.skip_while(|word| *word != "install").skip(1).filter(|word| !word.starts_with('-'));
        for plugin in plugins.take_while(|word| !word.contains(['>', '#'])) {
            search::plugin(draft, plugin.trim_matches(['"', '\'']), container);
            installs = true;
        }
    }
    if installs {
        container.leave("spec.plugins installs its plugins, on every member; nothing else of it is carried over");
    }
    installs
}

fn administrator(draft: &mut Draft, auth: &Field) {
    let old = format!("{}-es-elastic-user", draft.name);
    if auth.get("disableElasticUser").flag() == Some(true) {
        let secret = draft.need_credentials(|_, _| "It has a superuser's username and password.".to_owned());
        return draft.spec.set("bootstrap.join.credentialsSecretName", secret);
    }
    draft.need_credentials(|draft, new| {
        let command = draft.copy_command(new, &old, &[("password", "elastic")]);
        format!("The old administrator must be the members' too:\n{command} \\\n  --from-literal=username=elastic")
    });
    draft.spec.set("bootstrap.join.credentialsSecretName", old);
}

fn file_realm(draft: &mut Draft, auth: &Field) {
    let sources = ["fileRealm", "roles"].into_iter().flat_map(|list| auth.get(list).items());
    let mut secrets = Vec::from_iter(sources.filter_map(|source| source.get("secretName").required().name()));
    secrets.sort_unstable();
    secrets.dedup();
    let keys = "the keys users, users_roles and roles.yml";
    match secrets[..] {
        [] => {}
        [only] => {
            draft.spec.set("securityConfig.secretName", only);
            draft.note(format!(
                "The Secret {only} must have {keys}, or some of them. A username and password will not do."
            ));
        }
        _ => {
            let new = format!("{}-security-config", draft.name);
            draft.need(format!("Merge the Secrets {} into one named {new}, with {keys}.", secrets.join(", ")));
            draft.spec.set("securityConfig.secretName", new);
        }
    }
}

fn http(draft: &mut Draft, http: &Field) {
    let service = format!("{}-es-http", draft.name);
    let ports = http.peek()["service"]["spec"]["ports"].as_array().into_iter().flatten();
    let port = ports.filter(|port| port.get("targetPort").unwrap_or(&port["port"]) == HTTP_PORT);
    draft.join_at(&service, draft.namespace, port.filter_map(|it| it["port"].as_u64()).next().unwrap_or(HTTP_PORT));
    leave_service(&http.get("service"));

    let issued = http.at("tls.selfSignedCertificate");
    match (http.at("tls.certificate.secretName").name(), issued.get("disabled").flag()) {
        (None, Some(true)) => return search::plaintext_clients(draft),
        (Some(secret), _) => search::own_client_certificate(draft, secret),
        (None, _) => search::issued_client_certificate(draft),
    }
    draft.spec.set("bootstrap.join.caSecretName", format!("{service}-certs-public"));
    for name in issued.get("subjectAltNames").items() {
        ["dns", "ip"]
            .iter()
            .filter_map(|key| name.get(key).text())
            .for_each(|it| draft.spec.push("tls.extraNames", it));
    }
}

fn transport(draft: &mut Draft, transport: &Field) {
    leave_service(&transport.get("service"));
    let tls = transport.get("tls");
    let (given, trusted) = (tls.at("certificate.secretName"), tls.at("certificateAuthorities.configMapName"));
    let authority = match given.name() {
        _ if tls.at("selfSignedCertificates.disabled").flag() == Some(true) => "that signs the old nodes'".to_owned(),
        Some(secret) => format!("in the Secret {secret}"),
        None => format!("in the Secret {}-es-transport-ca-internal", draft.name),
    };
    given.leave("the members need a certificate from this authority, in tls.peer.secretName");
    trusted.leave("put further authorities into a Secret, for tls.peer.trustedCASecretName");
    draft.need_peer_certificate(|_, _| {
        format!(
            "It has tls.crt, tls.key and ca.crt: a certificate for server and client authentication, from the \
             authority {authority}."
        )
    });
}

fn leave_service(service: &Field) {
    service.leave_unless(json!({"metadata": {}, "spec": {}}), "add a Service of your own to spec.services");
}
