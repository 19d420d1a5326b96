//! `rackwright plan`, as a user runs it.

use std::process::Command;

use serde_json::{Value, json};

const EXAMPLE: &str = include_str!("../../../deploy/examples/zookeeper.yaml");
const CASSANDRA: &str = include_str!("../../../deploy/examples/cassandra.yaml");

struct Printed {
    code: i32,
    text: String,
}

fn run(old: Option<&[u8]>, new: &[u8], format: &str) -> Printed {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_rackwright"));
    command.current_dir(&folder).args(["plan", "new.yaml", "-o", format]);
    std::fs::write(folder.path().join("new.yaml"), new).unwrap();
    if let Some(old) = old {
        std::fs::write(folder.path().join("old.yaml"), old).unwrap();
        command.args(["--from", "old.yaml"]);
    }
    let output = command.output().unwrap();
    Printed {
        code: output.status.code().unwrap(),
        text: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    }
}

fn edited(patch: Value) -> String {
    patched(EXAMPLE, patch)
}

/// An example with a JSON merge patch over its spec.
fn patched(example: &str, patch: Value) -> String {
    let mut manifest: Value = serde_saphyr::from_str(example).unwrap();
    json_patch::merge(&mut manifest["spec"], &patch);
    manifest.to_string()
}

fn plan(old: Option<&str>, new: &str) -> Value {
    let printed = run(old.map(str::as_bytes), new.as_bytes(), "json");
    let plan: Value = serde_json::from_str(&printed.text).unwrap_or_else(|_| panic!("{}", printed.text));
    assert_eq!(printed.code, if plan["accepted"] == true { 0 } else { 1 });
    plan
}

fn steps(plan: &Value) -> Vec<String> {
    let steps = plan["steps"].as_array().unwrap().iter();
    let main = steps.filter(|step| ["Found", "Join", "Remove", "Restart"].contains(&step["action"].as_str().unwrap()));
    let names = |step: &Value| {
        step["members"].as_array().unwrap().iter().map(|name| name.as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    main.map(|step| format!("{} {}", step["action"].as_str().unwrap(), names(step).replace("example-zk-", "")))
        .collect()
}

#[track_caller]
fn assert_refused(plan: &Value, field: &str, cause: &str) {
    let refusal = &plan["refusals"][0];
    assert_eq!(refusal["field"], field, "{plan}");
    assert!(refusal["message"].as_str().unwrap().contains(cause), "{plan}");
    assert_eq!(plan["steps"], json!([]));
}

#[test]
fn the_example_is_founded_by_one_member_of_each_rack() {
    assert_eq!(steps(&plan(None, EXAMPLE)), ["Found a-0 b-0 c-0"]);
    let text = run(None, EXAMPLE.as_bytes(), "text");
    assert_eq!(text.code, 0);
    assert!(text.text.contains("1. Found") && text.text.contains("example-zk-c-0"), "{}", text.text);
}

#[test]
fn an_edit_shows_its_steps_and_the_checks_that_it_assumes() {
    let four = edited(json!({"replicas": 4, "config": {"snapCount": 9}, "rollout": {"minReadySeconds": 900}}));
    let grown = plan(Some(EXAMPLE), &four);
    assert_eq!(steps(&grown), ["Join a-1", "Restart a-0", "Restart a-1", "Restart b-0", "Restart c-0"]);
    assert!(grown["assumed"].as_array().unwrap().contains(&json!("quorum-kept")));
    assert_eq!(steps(&plan(Some(&edited(json!({"replicas": 5}))), EXAMPLE)), ["Remove b-1", "Remove a-1"]);
    assert_eq!(plan(Some(EXAMPLE), EXAMPLE)["steps"], json!([]));
}

#[test]
fn volumes_grow_rack_by_rack_with_no_restart() {
    let grown = plan(Some(EXAMPLE), &edited(json!({"storage": {"size": "9Gi"}})));
    let actions: Vec<&Value> = grown["steps"].as_array().unwrap().iter().map(|step| &step["action"]).collect();
    assert_eq!(actions, ["GrowVolume", "Recreate"].repeat(3));
    assert_eq!(grown["steps"][2]["message"], "growing claim data-example-zk-b-0 to 9Gi");
    assert_eq!(grown["assumed"], json!(["class-expands"]));
}

#[test]
fn a_plan_says_where_it_would_stop_and_what_it_would_warn_of() {
    let two = |heap: &str| edited(json!({"replicas": 2, "heap": heap, "config": {"snapCoutn": 1}}));
    assert_eq!(plan(Some(&two("64Mi")), &two("96Mi"))["waiting"][0]["check"], "quorum-kept");
    assert!(plan(None, &two("64Mi"))["warnings"].to_string().contains("snapCoutn"));
}

#[test]
fn an_unsafe_edit_is_refused_by_field() {
    let moved =
        json!([{"name": "a", "zone": "zone-9"}, {"name": "b", "zone": "zone-2"}, {"name": "c", "zone": "zone-3"}]);
    for (patch, field, cause) in [
        (json!({"replicas": 2}), "spec.replicas", "keep 3"),
        (json!({"replicas": 1, "refusedChanges": "Revert"}), "spec.replicas", "keep 3"),
        (json!({"storage": {"size": "1Gi"}}), "spec.storage.size", "shrink"),
        (json!({"storage": {"storageClassName": "fast"}}), "spec.storage.storageClassName", "class"),
        (json!({"racks": moved}), "spec.racks[0].zone", "zone-1"),
        (json!({"tls": {"peer": {"mode": "Disabled"}}}), "spec.tls.peer.mode", "Optional first"),
        (json!({"paused": "yes"}), "spec.paused", "true or false"),
    ] {
        assert_refused(&plan(Some(EXAMPLE), &edited(patch)), field, cause);
    }
    assert_eq!(plan(Some(EXAMPLE), &edited(json!({"storage": {"size": "2048Mi"}})))["steps"], json!([]));
}

#[test]
fn an_invalid_spec_is_refused_by_field() {
    let container = |container: Value| json!({"podTemplate": {"spec": {"containers": [container]}}});
    let many = |count: usize| (0..count).map(|at| (format!("k{at}"), json!(1))).collect::<serde_json::Map<_, _>>();
    let racks: Vec<Value> = (0..17).map(|at| json!({"name": format!("r{at}")})).collect();
    for (patch, field, cause) in [
        (json!({"replicas": 0}), "spec.replicas", "stopped: true"),
        (json!({"replicas": null}), "spec.replicas", "required"),
        (json!({"replicas": "3"}), "spec.replicas", "whole number"),
        (json!({"replicas": -1}), "spec.replicas", "minimum"),
        (json!({"replicas": 200, "observers": {"replicas": 55}}), "spec.replicas", "254"),
        (json!({"replica": 3}), "spec.replica", "unknown field"),
        (json!({"version": 3.9}), "spec.version", "quotes"),
        (json!({"version": "3.9"}), "spec.version", "does not match"),
        (json!({"version": "3.7.2"}), "spec.version", "not supported"),
        (json!({"storage": null}), "spec.storage", "required"),
        (json!({"storage": {"size": "10GB"}}), "spec.storage.size", "not a quantity"),
        (json!({"storage": {"size": 10}}), "spec.storage.size", "unit"),
        (
            json!({"storage": {"retention": {"whenScaled": "retain"}}}),
            "spec.storage.retention.whenScaled",
            "Retain, Delete",
        ),
        (json!({"racks": [{"name": "a"}, {"name": "a"}]}), "spec.racks[1].name", "twice"),
        (json!({"racks": [{"name": "A"}]}), "spec.racks[0].name", "does not match"),
        (json!({"racks": [{"name": "a", "zoen": "z"}]}), "spec.racks[0].zoen", "unknown field"),
        (json!({"racks": [{"name": "a".repeat(42)}]}), "metadata.name", "52"),
        (json!({"racks": racks}), "spec.racks", "limit of 16"),
        (json!({"racks": [{"name": "a", "replicas": 2}]}), "spec.replicas", "add up to 2"),
        (
            json!({"racks": [{"name": "a", "replicas": 3}], "observers": {"replicas": 1}}),
            "spec.racks[0].replicas",
            "several",
        ),
        (
            json!({"racks": [{"name": "obs-a"}], "observers": {"replicas": 1, "racks": [{"name": "a"}]}}),
            "spec.observers.racks[0].name",
            "both",
        ),
        (json!({"heap": "512m"}), "spec.heap", "512Mi"),
        (json!({"heap": "1Gi", "resources": {"limits": {"memory": "1Gi"}}}), "spec.heap", "limit"),
        (json!({"resources": {"limits": {"memory": "512m"}}}), "spec.resources.limits.memory", "512Mi"),
        (
            json!({"resources": {"limits": {"cpu": 1}, "requests": {"cpu": 2}}}),
            "spec.resources.requests.cpu",
            "over the limit",
        ),
        (json!({"config": many(257)}), "spec.config", "limit of 256"),
        (json!({"config": {"snapCount": "1".repeat(192 << 10)}}), "spec.config", "limit of 196608"),
        (json!({"config": {"skipACL": "yes"}}), "spec.config.skipACL", "owns"),
        (json!({"config": {"server.9": "x"}}), "spec.config.server.9", "owns"),
        (json!({"config": {"snapCount": "1\nskipACL=yes"}}), "spec.config.snapCount", "line break"),
        (json!({"config": {"skipACL=yes #": 1}}), "spec.config.skipACL=yes #", "letters"),
        (json!({"config": {"server": {"9": "x"}}}), "spec.config.server.9", "owns"),
        (
            json!({"config": {"admin": {"idleTimeout": 1}, "admin.idleTimeout": 2}}),
            "spec.config.admin.idleTimeout",
            "twice",
        ),
        (json!({"observers": {"replicas": 1, "config": {"dataDir": "/x"}}}), "spec.observers.config.dataDir", "owns"),
        (json!({"jvmOptions": ["-Xmx1g"]}), "spec.jvmOptions[0]", "heap"),
        (json!({"jvmOptions": ["-Da=1 -Db=2"]}), "spec.jvmOptions[0]", "several"),
        (json!({"jvmOptions": ["-Dzookeeper.skipACL=yes"]}), "spec.jvmOptions[0]", "owns"),
        (json!({"podTemplate": {"spec": {"tolerattions": []}}}), "spec.podTemplate.spec.tolerattions", "unknown field"),
        (json!({"podTemplate": {"spec": {"tolerations": "x"}}}), "spec.podTemplate.spec.tolerations", "sequence"),
        (
            json!({"podTemplate": {"metadata": {"labels": {"rackwright.io/rack": "b"}}}}),
            "spec.podTemplate.metadata.labels.rackwright.io/rack",
            "operator",
        ),
        (
            container(json!({"name": "zookeeper", "command": ["sh"]})),
            "spec.podTemplate.spec.containers[0].command",
            "launcher",
        ),
        (container(json!({"name": "zk"})), "spec.podTemplate.spec.containers", "named zookeeper"),
        (json!({"services": [{"name": "example-zk"}]}), "spec.services[0].name", "itself"),
        (json!({"services": [{"name": "x", "group": "observers"}]}), "spec.services[0].group", "voters"),
        (
            json!({"services": [{"name": "x", "spec": {"typ": "NodePort"}}]}),
            "spec.services[0].spec.typ",
            "unknown field",
        ),
    ] {
        assert_refused(&plan(None, &edited(patch)), field, cause);
    }
}

#[test]
fn the_record_has_less_room_for_a_spec_the_more_members_there_are() {
    let bulky = |replicas: u32| {
        let annotations = json!({"bulk": "x".repeat(900 << 10)});
        edited(json!({"replicas": replicas, "podTemplate": {"metadata": {"annotations": annotations}}}))
    };
    assert_eq!(steps(&plan(None, &bulky(1))), ["Found a-0"]);
    assert_refused(&plan(None, &bulky(201)), "spec", "the record has room for 919936");
}

#[test]
fn a_restart_says_what_it_is_for() {
    let plan = plan(Some(EXAMPLE), &edited(json!({"config": {"snapCount": 1}})));
    assert_eq!(plan["steps"][0]["message"], "restarting example-zk-a-0 for UpdateConfig");
}

#[test]
fn a_manifest_as_people_save_it_gives_the_same_plan() {
    let clean = run(None, EXAMPLE.as_bytes(), "json").text;
    let other = "apiVersion: zookeeper.example.com/v1\nkind: ZooKeeperCluster\nspec: {size: 1}\n";
    let manifest: Value = serde_saphyr::from_str(EXAMPLE).unwrap();
    let utf16: Vec<u8> = format!("\u{feff}{EXAMPLE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut served = manifest.clone();
    let added = json!({
        "annotations": {"kubectl.kubernetes.io/last-applied-configuration": manifest.to_string()},
        "creationTimestamp": "2026-01-02T03:04:05Z", "generation": 3, "namespace": "default", "resourceVersion": "81",
        "uid": "0b1c", "managedFields": [{"manager": "kubectl", "fieldsV1": {"f:spec": {}}}],
    });
    json_patch::merge(&mut served, &json!({"metadata": added, "status": {"phase": "Running"}}));
    let anchored =
        EXAMPLE.replace("- name: a\n", "- &first\n      name: a\n").replace("- name: b", "- <<: *first\n      name: b");
    for variant in [
        serde_saphyr::to_string(&served).unwrap().into_bytes(),
        format!("{served:#}").replace("  ", "\t").into_bytes(),
        anchored.into_bytes(),
        EXAMPLE.replace("replicas: 3", "replicas: 3 # voters").replace("2Gi", "2G").into_bytes(),
        EXAMPLE.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{EXAMPLE}").into_bytes(),
        utf16,
        format!("---\n# nothing\n---\n{other}---\n{EXAMPLE}---\n").into_bytes(),
        format!("{EXAMPLE}  resources:\n  jvmOptions:\nstatus: {{phase: Running}}\n").into_bytes(),
        json!({"apiVersion": "v1", "kind": "List", "items": [manifest]}).to_string().into_bytes(),
    ] {
        assert_eq!(run(None, &variant, "json").text, clean, "{}", String::from_utf8_lossy(&variant));
    }
}

#[test]
fn nested_and_dotted_settings_are_the_same() {
    let nested = edited(json!({"config": {"autopurge": {"purgeInterval": 2}}}));
    assert_eq!(plan(Some(&edited(json!({"config": {"autopurge.purgeInterval": 2}}))), &nested)["steps"], json!([]));
}

#[test]
fn what_is_typed_with_another_meaning_is_named() {
    assert_refused(&plan(None, &CASSANDRA.replace("version: 5.0.9", "version: 5.0")), "spec.version", "5.0");
    let sized = |size: &str| EXAMPLE.replace("2Gi", size);
    assert_refused(&plan(Some(&sized("10Gi")), &sized("10G")), "spec.storage.size", "shrink");
    assert_eq!(plan(Some(&sized("10G")), &sized("10Gi"))["steps"][0]["action"], "GrowVolume");
}

#[test]
fn a_file_that_is_no_cluster_is_invalid_and_one_that_is_no_yaml_is_unreadable() {
    assert_refused(&plan(None, ""), "kind", "no ZooKeeperCluster");
    assert_refused(&plan(None, &EXAMPLE.replace("ZooKeeperCluster", "ZookeeperCluster")), "kind", "ZooKeeperCluster");
    assert_refused(&plan(None, &EXAMPLE.replace("v1alpha1", "v1")), "apiVersion", "v1alpha1");
    assert_refused(&plan(None, &EXAMPLE.replace("apiVersion:", "#")), "apiVersion", "v1alpha1");
    assert_refused(&plan(None, &EXAMPLE.replace("name: example", "name: 1st.try")), "metadata.name", "letter");
    assert_refused(&plan(None, &EXAMPLE.replace("name: example", "nam: example")), "metadata.nam", "unknown");
    assert_refused(&plan(None, &format!("{EXAMPLE}{}", "#\n".repeat(1 << 19))), "manifest", "1 MiB");
    assert_refused(&plan(Some(&edited(json!({"replicas": 0}))), EXAMPLE), "spec.replicas", "old manifest");
    for unreadable in ["spec: [", &format!("{EXAMPLE}  replicas: 5\n")] {
        let printed = run(None, unreadable.as_bytes(), "json");
        assert!(
            printed.code == 2 && printed.text.contains("new.yaml") && printed.text.contains("line"),
            "{}",
            printed.text
        );
    }
}

#[test]
fn a_cassandra_cluster_fills_datacenter_by_datacenter_and_rack_by_rack() {
    let datacenters =
        json!([{"name": "live", "replicas": 5}, {"name": "spare", "replicas": 1, "racks": [{"name": "b"}]}]);
    let planned = plan(None, &patched(CASSANDRA, json!({"replicas": null, "datacenters": datacenters})));
    let order: Vec<String> = steps(&planned).iter().map(|step| step.replace("example-cass-", "")).collect();
    assert_eq!(
        order,
        ["Found live-a-0", "Join live-b-0", "Join live-c-0", "Join live-a-1", "Join live-b-1", "Join spare-b-0"]
    );
}

#[test]
fn an_invalid_cassandra_spec_is_refused_by_field() {
    let listed = |datacenters: Value| json!({"replicas": null, "datacenters": datacenters});
    for (patch, field, cause) in [
        (json!({"datacenters": [{"name": "a", "replicas": 1}]}), "spec.replicas", "remove"),
        (json!({"replicas": null}), "spec.replicas", "required"),
        (listed(json!([{"name": "a", "replicas": 0}])), "spec.datacenters[0].replicas", "stopped: true"),
        (listed(json!([{"name": "members", "replicas": 1}])), "spec.datacenters[0].name", "two Services"),
        (
            listed(json!([{"name": "a", "replicas": 1}, {"name": "b", "nativeName": "a", "replicas": 1}])),
            "spec.datacenters[1].nativeName",
            "same name",
        ),
        (
            listed(json!([{"name": "a", "replicas": 1, "racks": [{"name": "r", "nativeName": "x\ndc=y"}]}])),
            "spec.datacenters[0].racks[0].nativeName",
            "match",
        ),
        (json!({"version": "4.0.17"}), "spec.version", "not supported"),
        (json!({"version": "4.1.10", "finalizedVersion": "5.0"}), "spec.version", "finalizedVersion"),
        (json!({"finalizedVersion": 5.0}), "spec.finalizedVersion", "quotes"),
        (json!({"config": {"seed_provider": []}}), "spec.config.seed_provider", "owns"),
        (
            json!({"config": {"audit_logging_options.enabled": true}}),
            "spec.config.audit_logging_options.enabled",
            "map",
        ),
        (json!({"jvmOptions": ["-Dcassandra.replace_address=10.0.0.1"]}), "spec.jvmOptions[0]", "owns"),
    ] {
        assert_refused(&plan(None, &patched(CASSANDRA, patch)), field, cause);
    }
}

#[test]
fn a_restore_has_its_steps_and_a_schedule_has_none() {
    let store = json!({"url": "s3://b/x", "secretName": "keys"});
    let backup = json!({"url": "s3://b/x", "schedule": "* * * * *", "keep": {"days": 1}});
    let planned = plan(None, &patched(CASSANDRA, json!({"bootstrap": {"restore": store}, "backup": backup})));
    let mut actions =
        Vec::from_iter(planned["steps"].as_array().unwrap().iter().map(|it| it["action"].as_str().unwrap()));
    actions.retain(|action| *action != "Command");
    assert_eq!(actions, ["Restore", "Found", "Join", "Join", "Load", "Load", "Restored"], "{planned}");
    assert_eq!(plan(Some(EXAMPLE), &edited(json!({"backup": backup})))["steps"], json!([]));
    assert_refused(&plan(None, &edited(json!({"backup": {"url": "b/x"}}))), "spec.backup.url", "s3://");
}
