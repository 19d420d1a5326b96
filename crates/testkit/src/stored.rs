//! What an earlier release stored must open whole, and must not make its pods look out of date.

use std::fs;
use std::path::Path;

use rackwright_core::engine::model::Model;
use rackwright_core::internal::{ConfigMap, Record, Secret, roster_of};
use rackwright_core::stored::{Credentials, Roster};
use rackwright_simulator::state::State;
use rackwright_simulator::world::CLUSTER_DOMAIN;
use serde_json::{Value, json};

/// Enough for the operator to write each of a small cluster's objects.
const PASSES: usize = 40;

/// Checks each file in the folder. One has a cluster's `name`, `namespace`, `record` and `roster`, and by
/// StatefulSet the `revisions` of the pods that were not being replaced.
///
/// # Panics
/// If there is none, or if this release makes anything else of one.
pub fn check<M: Model>(folder: impl AsRef<Path>) {
    let files: Vec<_> = fs::read_dir(folder).expect("the folder is there").flatten().collect();
    assert!(!files.is_empty(), "there is no stored cluster");
    for file in files {
        let text = fs::read_to_string(file.path()).expect("the file is text");
        check_one::<M>(&serde_json::from_str(&text).expect("the file is JSON"));
    }
}

fn check_one<M: Model>(stored: &Value) {
    let text = |key: &str| stored[key].as_str().expect("the cluster has a name and a namespace");
    let mut state = State::<M>::new(text("name"), text("namespace"));
    let record = Record::parse(&stored["record"].to_string()).expect("the record opens");
    assert_eq!(json!(record), stored["record"], "the record is not written back as it was");
    let roster: Roster = serde_json::from_value(stored["roster"].clone()).expect("the roster opens");
    assert_eq!(json!(roster), stored["roster"], "the roster is not written back as it was");
    assert_eq!(json!(roster_of(&record, &state.world.names, CLUSTER_DOMAIN)), stored["roster"]);

    // No pod runs here, so there is nothing to hold the promises against.
    state.is_checked = false;
    let world = &mut state.world;
    world.set_spec(Value::clone(record.accepted().1));
    let administrator = Credentials { username: "admin".to_owned(), password: "secret".to_owned() };
    world
        .objects
        .secrets
        .insert(world.names.admin_secret(), Secret { meta: Default::default(), data: administrator.into() });
    world.objects.config_maps.insert(world.names.record(), ConfigMap { meta: Default::default(), record: Ok(record) });
    (0..PASSES).for_each(|_| drop(state.pass(None)));
    for (name, revision) in stored["revisions"].as_object().expect("there are revisions") {
        let rendered = json!(state.world.objects.stateful_sets[name].revision.as_ref().map(ToString::to_string));
        assert_eq!(rendered, *revision, "an upgrade of the operator would restart the pods of {name}");
    }
}
