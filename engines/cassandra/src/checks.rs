//! The checks that Cassandra adds.

rackwright_core::checks! {
    /// All of them.
    ALL;

    RING_UP "ring-up" {
        meaning: "A member cannot stream its data while another is down.",
        remedy: "Bring that member back. If the lost members had every copy of a range, restore one of their \
                 volumes.",
    }

    REPLICAS_UP "replicas-up" (unlockable: true) {
        meaning: "A restart waits for a member that is to leave, and is down.",
        remedy: "Bring that member back. If it is gone for good, unlock this check; requests at `QUORUM` can then \
            fail during the restart.",
    }

    SCHEMA_AGREED "schema-agreed" (unlockable: true) {
        meaning: "The members' schemas differ, or a keyspace has an unknown strategy.",
        remedy: "Run `nodetool describecluster`, and restart the member that stays apart.",
    }

    UPKEEP_DONE "upkeep-done" (unlockable: true) {
        meaning: "A cleanup, a rebuild, a repair or a change of seeds goes first.",
        remedy: "Let it finish. The message says which it is.",
    }

    NO_CLEANUP "no-cleanup" (unlockable: true) {
        meaning: "A member is running a cleanup.",
        remedy: "Let it finish; `nodetool compactionstats` shows how far it is.",
    }

    SEEDS_STAGED "seeds-staged" {
        meaning: "A member has not been given the new seed list.",
        remedy: "Check that its pod runs and that the operator can reach it.",
    }

    OLD_NODE_KNOWN "old-node-known" {
        meaning: "The members disagree on which node an empty one replaces.",
        remedy: "Compare `nodetool status` on each, and restart the one that differs.",
    }

    OLD_NODE_DOWN "old-node-down" {
        meaning: "The node that is being replaced is still seen as up.",
        remedy: "Gossip takes a moment. Check that the old pod is not running on a node that is cut off.",
    }

    COPIES_ELSEWHERE "copies-elsewhere" (unlockable: true) {
        meaning: "The member has the only copy of some rows, or may have until the other copies are repaired.",
        remedy: "Bring it back with its volume, or give the keyspace more copies. If its volume is gone for good, \
            ask for a `Recover`: it then refills, without the rows that only it had.",
    }

    REPAIR_SUCCEEDS "repair-succeeds" {
        meaning: "A repair that other steps wait for has failed, and is tried again.",
        remedy: "Read the log of the member that the message names. If that member is to be replaced because its \
            files are corrupt, run `nodetool drain` in it: one that is down is replaced without this repair.",
    }

    REPLICATION_KEPT "replication-kept" {
        meaning: "A keyspace needs the member that is to leave, or the outsiders.",
        remedy: "Change its replication as the message says, or revert the shrink.",
    }

    CLIENTS_MOVED "clients-moved" {
        meaning: "Clients still use a datacenter that a move takes out of the keyspaces.",
        remedy: "Give each driver a datacenter that stays as its local one, and stop tools such as Reaper on the other.",
    }
    PEERS_ANSWER "peers-answer" {
        meaning: "A departure cannot be confirmed while a member is silent.",
        remedy: "Bring that member back, or let the operator reach port 18778.",
    }

    LEAVER_UP "leaver-up" {
        meaning: "The leaver is down.",
        remedy: "Bring it back. After the progress deadline it is removed as dead.",
    }

    DECOMMISSIONED "decommissioned" {
        meaning: "The leaver is streaming its data away, or is still in the ring.",
        remedy: "Follow it with `nodetool netstats`.",
    }

    DRAINED "drained" {
        meaning: "The member is flushing before a restart.",
        remedy: "Read the member's log.",
    }
}
