//! The files that follow from the CRDs and the RBAC rules. `UPDATE_EXPECT=1 cargo test` regenerates them.

mod reference;

use std::process::Command;

use serde_json::Value;

const ENGINES: [&str; 4] = ["zookeeper", "cassandra", "opensearch", "elasticsearch"];

/// They are printed in this order, after the engines'.
const REQUESTS: [&str; 2] = ["operation", "backup"];

fn print(command: &str, engine: &str) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_rackwright")).args([command, "--engines", engine]).output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

fn assert_file(path: &str, text: &str) {
    expect_test::expect_file![format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"))].assert_eq(text);
}

fn crd(name: &str) -> String {
    let request = REQUESTS.iter().position(|it| *it == name);
    let printed = print("crds", request.map_or(name, |_| ENGINES[0]));
    format!("---\n{}", printed.split("---\n").nth(request.map_or(1, |at| at + 2)).unwrap())
}

#[test]
fn the_files_are_what_the_binary_prints() {
    for engine in ENGINES.into_iter().chain(REQUESTS) {
        assert_file(&format!("crds/{engine}.yaml"), &crd(engine));
    }
    for engine in ENGINES {
        assert_file(&format!("deploy/helm/rackwright/rules/{engine}.yaml"), &print("rbac", engine));
    }
}

#[test]
fn the_reference_is_what_the_schemas_say() {
    let parsed = |name| serde_saphyr::from_str::<Value>(&crd(name)).unwrap();
    assert_file("docs/reference/fields.md", &reference::page(&ENGINES.map(parsed), &REQUESTS.map(parsed)));
}

#[test]
fn each_fits_the_annotation_of_a_plain_kubectl_apply() {
    for engine in ENGINES.into_iter().chain(REQUESTS) {
        let crd: Value = serde_saphyr::from_str(&crd(engine)).unwrap();
        assert!(crd.to_string().len() < 256 * 1024, "{engine}");
    }
}

#[test]
fn every_field_has_a_description_and_no_default() {
    fn check(schema: &Value, path: &str) {
        for (name, field) in
            schema["properties"].as_object().into_iter().flatten().filter(|(name, _)| *name != "metadata")
        {
            assert!(field["description"].is_string(), "{path}.{name} has no description");
            assert!(field["default"].is_null(), "{path}.{name} has a default");
            check(field, &format!("{path}.{name}"));
            check(&field["items"], &format!("{path}.{name}[]"));
        }
    }
    for engine in ENGINES.into_iter().chain(REQUESTS) {
        let crd: Value = serde_saphyr::from_str(&crd(engine)).unwrap();
        let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        assert!(schema["properties"]["spec"]["properties"].is_object());
        check(schema, engine);
    }
}
