//! What the operators of Elasticsearch and OpenSearch have in common.

use serde_json::{Value, json};

use crate::draft::{Draft, version_in};
use crate::layer::Layer;
use crate::names;
use crate::reader::Field;

pub const HTTP_PORT: u64 = 9200;
const ZONE: &str = "node.attr.zone";

/// By their beginnings: what the engine would take, and would be at odds with what it sets.
const UNFIT: [(&[&str], &str); 2] = [
    (
        &["cluster.routing.allocation.awareness.attributes", "node.attr.k8s_node_name"],
        "the members take the old cluster's awareness attributes over by themselves",
    ),
    (
        &["plugins.security.ssl.", "xpack.security.http.ssl.", "xpack.security.transport.ssl."],
        "spec.tls takes its place",
    ),
];

pub fn version(draft: &mut Draft, field: &Field, running: &Value) {
    let version = version_in(&field.clone().required());
    draft.version(field, version, |old, ours| old == ours);
    let running = running.as_str().and_then(|text| text.parse().ok());
    if let Some((wanted, running)) = version.zip(running).filter(|(wanted, running)| wanted != running) {
        draft.need(format!("The old cluster is on its way from {running} to {wanted}. Let that upgrade finish."));
    }
}

/// Nested maps as names with dots.
pub fn flatten<'a>(config: &Field<'a>) -> Vec<(String, Field<'a>)> {
    let flat = config.entries().into_iter().flat_map(|(key, field)| match field.peek() {
        Value::Object(_) => flatten(&field).into_iter().map(|(rest, it)| (format!("{key}.{rest}"), it)).collect(),
        _ => vec![(key.to_owned(), field)],
    });
    flat.collect()
}

pub fn setting(layer: &mut Layer, key: &str, field: &Field) {
    if let Some((_, reason)) = UNFIT.iter().find(|(starts, _)| starts.iter().any(|start| key.starts_with(start))) {
        field.leave(*reason);
    } else if key == ZONE {
        // The attribute is the rack's name here.
        match field.peek().as_str().filter(|zone| names::is_label(zone) && layer.get("racks").is_null()) {
            Some(_) => layer.push("racks", json!({"name": field.text()})),
            None => field.leave("this attribute is the rack's name here; list each zone in racks, under its old name"),
        }
    } else if field.peek().as_str().is_some_and(|text| text.contains("$(")) {
        field.leave("names a variable as $(NAME); add it to config with ${NAME}");
    } else {
        layer.setting(key, field);
    }
}

/// Names each pool as before, unless one of its StatefulSets would then have the name of an old one.
/// `is_old` is asked about `<pool>-<rack>`.
pub fn name_pools(draft: &mut Draft, pools: &mut [Layer], old: &[&str], is_old: impl Fn(&str) -> bool) {
    draft.note("The resource must keep the old cluster's name. If a name is too long, shorten a pool's or a rack's.");
    let mut given: Vec<String> = Vec::new();
    for (pool, old_name) in pools.iter_mut().zip(old) {
        let racks = [pool.get("racks"), draft.spec.get("racks")].into_iter().find_map(Value::as_array);
        let racks = racks.map_or(vec!["default"], |racks| racks.iter().filter_map(|it| it["name"].as_str()).collect());
        let name = names::free(&names::label(old_name), |name| {
            given.iter().any(|other| other == name) || racks.iter().any(|rack| is_old(&format!("{name}-{rack}")))
        });
        if name != *old_name {
            draft.note(format!("The pool {old_name} is named {name}, so that its objects' names are free."));
        }
        pool.set("name", name.as_str());
        given.push(name);
    }
}

/// A plugin, as the product's own tool is given it.
pub fn plugin(draft: &mut Draft, plugin: &str, field: &Field) {
    let item = json!({"name": plugin});
    if draft.spec.flaw("plugins", json!([item])).is_some() {
        field.leave("a plugin that is not installed by its name needs a checksum");
        draft.need(format!("Add the plugin of {} to spec.plugins, with its url and sha256.", field.path()));
    } else if !draft.spec.get("plugins").as_array().is_some_and(|plugins| plugins.contains(&item)) {
        draft.spec.push("plugins", item);
    }
}

/// A Secret for the keystore. `keys` has each setting with its key, if the old resource picks or renames them.
pub fn secure_settings(draft: &mut Draft, secret: &Field, keys: &[(&str, &str)]) {
    let Some(old) = secret.clone().required().name() else { return };
    if keys.is_empty() {
        return draft.spec.push("secureSettings", json!({"secretName": old}));
    }
    if !keys.iter().all(|(setting, key)| names::is_secret_key(setting) && names::is_secret_key(key)) {
        return secret.reject("its keys may hold only letters, digits, dashes, dots and underscores");
    }
    let listed = draft.spec.get("secureSettings").as_array().cloned().unwrap_or_default();
    let new = names::free(&format!("{old}-settings"), |name| listed.iter().any(|it| it["secretName"] == name));
    let command = draft.copy_command(&new, old, keys);
    draft.need(format!("Make the Secret {new}, in which each key is a setting's name:\n{command}"));
    draft.spec.push("secureSettings", json!({"secretName": new}));
}

pub fn plaintext_clients(draft: &mut Draft) {
    draft.spec.set("tls.client.mode", "Disabled");
    draft.note("Clients connect with no TLS, as they do to the old cluster.");
}

pub fn own_client_certificate(draft: &mut Draft, secret: &str) {
    draft.spec.set("tls.client.secretName", secret);
    draft.note(format!(
        "The Secret {secret} needs tls.crt, tls.key and an authority. Its certificate must name the host in \
         spec.bootstrap.join.addresses, and the members' Service too."
    ));
}

pub fn issued_client_certificate(draft: &mut Draft) {
    if draft.supplied.client_tls_secret.is_none() {
        draft.note("The members show clients a certificate from a new authority: ca.crt in the connection Secret.");
    }
}
