//! The conformance suite, and the scenarios, each of which is the file of its name in `scenarios/`.

/// Exploration spends a third of its time in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

rackwright_testkit::conformance!(rackwright_etcd::Raft);

rackwright_testkit::scenarios! {
    rackwright_etcd::Raft;
    life_cycle,
    wiped_disks_refill_as_new_members,
}
