//! Scenario files: commands, each followed by the transcript that it must give.
//!
//! A line that starts with `>` holds commands, separated by `;`. The simulation then runs until the operator
//! is at rest, unless the last command is `until ACTION [MEMBER]`. Lines that start with `#` are comments.
//! All other lines are the expected transcript; `UPDATE_EXPECT=1 cargo test` rewrites them.
//! `docs/design/testing.md` lists the commands.

mod commands;
mod transcript;

use std::fs;
use std::path::Path;

use rackwright_core::engine::model::Model;
use rackwright_core::internal::Kind;
use rackwright_simulator::simulation::Simulation;
use regex_lite::Regex;
use serde_json::Value;

use self::commands::Script;

const NAME: &str = "test";
const NAMESPACE: &str = "lab";

/// Plays a scenario twice, the second time with the operator restarted after each of its writes.
///
/// # Panics
/// If an invariant is broken, or if either transcript is not the one in the file.
pub fn check<M: Model>(path: impl AsRef<Path>) {
    let path = path.as_ref();
    let script = fs::read_to_string(path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()));
    let steady = play::<M>(&script, false);
    expect_test::expect_file![path].assert_eq(&steady);
    let crashing = play::<M>(&script, true);
    // These follow a pod's or a StatefulSet's going, or a recovery's last part, whatever else happens meanwhile.
    let floats = |line: &String| ["  DeleteClaim", "  Recovered", "  Recreate"].iter().any(|it| line.starts_with(it));
    let in_order = |text: &str| {
        let (mut floating, fixed) = text.lines().map(str::to_owned).partition::<Vec<_>, _>(floats);
        floating.sort();
        (floating, fixed)
    };
    assert!(
        in_order(&crashing) == in_order(&steady),
        "with the operator restarted after each write, the transcript is:\n{crashing}"
    );
}

/// Makes a `#[test]` of each named file in the crate's `tests/scenarios`, and one that fails if any is left out.
#[macro_export]
macro_rules! scenarios {
    ($model:ty; $($name:ident,)*) => {
        const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scenarios");

        $(
            #[test]
            fn $name() {
                $crate::scenario::check::<$model>(format!("{FOLDER}/{}.txt", stringify!($name)));
            }
        )*

        #[test]
        fn every_scenario_file_is_listed() {
            assert_eq!(std::fs::read_dir(FOLDER).unwrap().count(), [$(stringify!($name)),*].len());
        }
    };
}

fn play<M: Model>(text: &str, crash_after_each_write: bool) -> String {
    let mut script = Script::new(Simulation::<M>::new(NAME, NAMESPACE, crash_after_each_write));
    let mut played = String::new();
    // A backup's tells the time, which a restart of the operator changes.
    let id = Regex::new("[0-9]{8}-[0-9]{6}").expect("a constant");
    for line in text.lines().filter(|line| line.is_empty() || line.starts_with(['#', '>'])) {
        played += &format!("{line}\n");
        let Some(commands) = line.strip_prefix('>') else { continue };
        let outcome = script.run(commands);
        let prefix = format!("{}-", script.simulation.world().names.prefix);
        let lines = script.output.drain(..).map(|line| id.replace_all(&line.replace(&prefix, ""), "ID").into_owned());
        played.extend(lines.map(|line| format!("  {line}\n")));
        if let Err(violation) = outcome {
            panic!("{played}\nfailed (operator restarted after each write: {crash_after_each_write}): {violation}");
        }
    }
    assert_same_as_afresh(&mut script.simulation);
    played
}

/// Reaching a spec by edits gives the objects that creating it would.
fn assert_same_as_afresh<M: Model>(edited: &mut Simulation<M>) {
    let Some(resource) = edited
        .world()
        .resource
        .clone()
        .filter(|resource| resource.status.as_ref().is_some_and(|status| status.is("Ready")))
    else {
        return;
    };
    // One that is created afresh has outsiders still.
    if edited.world().roster.outside.as_ref().is_some_and(|outside| !outside.is_open()) {
        return;
    }
    let mut afresh = Simulation::<M>::new(NAME, NAMESPACE, false);
    *afresh.installation() = edited.installation().clone();
    afresh.world().user_secrets = edited.world().user_secrets.clone();
    afresh.world().is_of_first_release = edited.world().is_of_first_release;
    afresh.world().store.has_any_backup = true;
    afresh.world().set_spec(Value::clone(&resource.spec));
    afresh.settle().unwrap_or_else(|violation| panic!("creating the last spec afresh: {violation}"));
    let specs = |simulation: &mut Simulation<M>| -> Vec<((Kind, String), Value)> {
        simulation.world().bodies.iter().map(|(key, body)| (key.clone(), body["spec"].clone())).collect()
    };
    assert_eq!(specs(edited), specs(&mut afresh), "the objects differ from those of the same spec, created afresh");
}
