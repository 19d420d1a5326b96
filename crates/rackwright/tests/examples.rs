//! The manifests in `deploy/examples`.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

#[test]
fn each_engine_has_examples_that_reach_their_spec_with_no_warning() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy/examples");
    for engine in ["zookeeper", "cassandra", "opensearch", "elasticsearch"] {
        for setting in [".", "laptop", "production"] {
            let mut plan = Command::new(env!("CARGO_BIN_EXE_rackwright"));
            plan.args(["plan", "--output=json"]).arg(folder.join(format!("{setting}/{engine}.yaml")));
            let plan: Value = serde_json::from_slice(&plan.output().unwrap().stdout).unwrap();
            let troubles = json!([plan["refusals"], plan["waiting"], plan["warnings"]]);
            assert_eq!(troubles, json!([[], [], []]), "{setting}/{engine}");
        }
    }
}
