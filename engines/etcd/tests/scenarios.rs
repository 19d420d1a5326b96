//! The conformance suite, and the scenarios, each of which is the file of its name in `scenarios/`.

/// Exploration spends a third of its time in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

rackwright_testkit::conformance!(rackwright_etcd::Raft);

rackwright_testkit::scenarios! {
    rackwright_etcd::Raft;
    life_cycle,
    two_lost_disks_hold_an_upgrade_up_until_they_are_refilled,
    wiped_disks_refill_as_new_members,
}

#[test]
fn what_the_last_release_stored_opens_whole() {
    rackwright_testkit::stored::check::<rackwright_etcd::Raft>(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored"));
}

#[test]
fn rare_histories_keep_the_promises() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/histories");
    rackwright_testkit::explore::replay_each::<rackwright_etcd::Raft>(folder);
}
