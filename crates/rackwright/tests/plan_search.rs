//! `rackwright plan` on the search kinds.

use std::process::Command;

use serde_json::{Value, json};

const OPENSEARCH: &str = include_str!("../../../deploy/examples/opensearch.yaml");
const ELASTICSEARCH: &str = include_str!("../../../deploy/examples/elasticsearch.yaml");

/// The plan from the example under one merge patch to the example under another.
fn plan(example: &str, old: &Value, new: &Value) -> Value {
    let folder = tempfile::tempdir().unwrap();
    for (file, patch) in [("old.yaml", old), ("new.yaml", new)] {
        let mut manifest: Value = serde_saphyr::from_str(example).unwrap();
        json_patch::merge(&mut manifest["spec"], patch);
        std::fs::write(folder.path().join(file), manifest.to_string()).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_rackwright"));
    let output = command.current_dir(&folder).args(["plan", "--from=old.yaml", "new.yaml", "-ojson"]).output().unwrap();
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

fn pools(pools: &[(&str, &[&str])]) -> Value {
    let pools = pools.iter().map(|(name, roles)| json!({"name": name, "roles": roles, "replicas": 1}));
    json!({"replicas": null, "nodePools": Value::from_iter(pools)})
}

#[test]
fn an_upgrade_goes_from_the_coldest_tier_to_the_managers() {
    let old = pools(&[
        ("masters", &["master"]),
        ("router", &[]),
        ("hot", &["data_hot", "data_content"]),
        ("frozen", &["data_frozen"]),
        ("warm", &["data_warm", "data_cold"]),
    ]);
    let mut new = old.clone();
    new["version"] = json!("9.2.9");
    let planned = plan(ELASTICSEARCH, &old, &new);
    let restarts = planned["steps"].as_array().unwrap().iter().filter(|step| step["action"] == "Restart");
    let order: Vec<&str> =
        restarts.map(|step| step["members"][0].as_str().unwrap().split('-').nth(2).unwrap()).collect();
    assert_eq!(order, ["frozen", "warm", "hot", "router", "masters"]);
}

#[test]
fn secrets_are_taken_to_exist_and_secure_settings_restart_the_members() {
    let secrets = json!({"secureSettings": [{"secretName": "s3"}], "securityConfig": {"secretName": "users"}});
    let planned = plan(OPENSEARCH, &json!({}), &secrets);
    assert_eq!(planned["steps"].as_array().unwrap().iter().filter(|step| step["action"] == "Restart").count(), 3);
    assert_eq!(planned["waiting"], json!([]));
}

#[test]
fn an_invalid_or_unsafe_spec_is_refused_by_field() {
    let config = |config: Value| json!({"config": config});
    let older = ELASTICSEARCH.replace("version: 9.2.8", "version: 8.19.21");
    for (example, patch, field, cause) in [
        (OPENSEARCH, json!({"version": "2.18.0"}), "spec.version", "not supported"),
        (OPENSEARCH, json!({"version": "3.3.0"}), "spec.version", "no way back"),
        (&*older, json!({"version": "9.0.1"}), "spec.version", "only from 8.18"),
        (OPENSEARCH, pools(&[("a", &["master", "data"])]), "spec.nodePools[0].roles", "cluster_manager"),
        (OPENSEARCH, pools(&[("a", &["data"])]), "spec.nodePools", "cluster_manager"),
        (ELASTICSEARCH, pools(&[("a", &["master"])]), "spec.nodePools", "data"),
        (OPENSEARCH, json!({"plugins": [{"url": "https://example.com/a.zip"}]}), "spec.plugins[0]", "sha256"),
        (OPENSEARCH, json!({"plugins": [{"name": "--purge"}]}), "spec.plugins[0].name", "match"),
        (OPENSEARCH, config(json!({"node": {"name": "x"}})), "spec.config.node.name", "owns"),
        (
            OPENSEARCH,
            config(json!({"plugins.security.disabled": true})),
            "spec.config.plugins.security.disabled",
            "owns",
        ),
        (
            ELASTICSEARCH,
            config(json!({"xpack": {"security.enabled": false}})),
            "spec.config.xpack.security.enabled",
            "owns",
        ),
        (OPENSEARCH, config(json!({"a.b": "${HOME}"})), "spec.config.a.b", "name of a variable"),
        (OPENSEARCH, config(json!({"a.b": 1, "a": {"b": 2}})), "spec.config.a.b", "twice"),
        (OPENSEARCH, json!({"jvmOptions": ["-Da=b c"]}), "spec.jvmOptions[0]", "space"),
    ] {
        let refusal = plan(example, &json!({}), &patch)["refusals"][0].take();
        assert!(
            refusal["field"] == field && refusal["message"].as_str().unwrap().contains(cause),
            "{patch}: {refusal}"
        );
    }
}
