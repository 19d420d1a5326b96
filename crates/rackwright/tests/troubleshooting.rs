//! The tables of `docs/troubleshooting.md` are made from the checks' definitions. `UPDATE_EXPECT=1` rewrites them.

use std::collections::BTreeSet;

use rackwright_cassandra::Cassandra;
use rackwright_core::Engine;
use rackwright_core::api::{Check, checks};
use rackwright_search::{OpenSearch, Search};
use rackwright_zookeeper::ZooKeeper;

const MANUAL: &str = include_str!("../../../docs/troubleshooting.md");
const START: &str = "<!-- These tables are made from the checks' definitions. -->\n";
const END: &str = "<!-- End of the tables. -->\n";

const SHARED: [(&str, &[&Check]); 5] = [
    ("Pods and Kubernetes", checks::OF_KUBERNETES),
    ("Members", checks::OF_MEMBERS),
    ("The spec, the record and Secrets", checks::OF_THE_SPEC),
    ("Backups and restores", checks::OF_BACKUPS),
    ("Moving in", checks::OF_MOVING_IN),
];
const OWN: [(&str, &[&Check]); 3] = [
    ("ZooKeeper", ZooKeeper::CHECKS),
    ("Cassandra", Cassandra::CHECKS),
    ("OpenSearch and Elasticsearch", Search::<OpenSearch>::CHECKS),
];

fn table((title, checks): (&str, &[&Check])) -> String {
    let row = |Check { name, meaning, remedy, unlockable }: &Check| {
        format!("| `{name}`{} | {meaning} | {remedy} |\n", if *unlockable { " (unlockable)" } else { "" })
    };
    let rows: String = checks.iter().copied().map(row).collect();
    format!("\n## {title}\n\n| Check | Meaning | What to do |\n|---|---|---|\n{rows}")
}

#[test]
fn the_manual_has_every_check() {
    let (before, after) = (MANUAL.split_once(START).unwrap().0, MANUAL.split_once(END).unwrap().1);
    let tables: String = SHARED.into_iter().chain(OWN).map(table).collect();
    expect_test::expect_file!["../../../docs/troubleshooting.md"]
        .assert_eq(&format!("{before}{START}{tables}\n{END}{after}"));
}

#[test]
fn no_two_checks_of_an_engine_have_one_name() {
    for (engine, own) in OWN {
        let mut names = BTreeSet::new();
        assert!(checks::with_shared(own).all(|check| names.insert(check.name)), "{engine}");
    }
}
