//! The checks that ZooKeeper adds.

rackwright_core::checks! {
    /// All of them.
    ALL;

    LEADER_ELECTED "leader-elected" {
        meaning: "No leader with a quorum answers.",
        remedy: "Bring back the voters that are down, and check ports 2888 and 3888 between them.",
    }

    JOINER_IN_SYNC "joiner-in-sync" {
        meaning: "A joiner gets its vote only once it has synced.",
        remedy: "Read its log. A large tree may need a higher `initLimit`.",
    }

    REMOVAL_CONFIRMED "removal-confirmed" {
        meaning: "The operator cannot note a removal in the record, or open a session to confirm it.",
        remedy: "Read the leader's log, and check `maxClientCnxns`.",
    }

    SUCCESSOR_RESOLVES "successor-resolves" {
        meaning: "A voter's name does not lead to its present pod, so the leader stays.",
        remedy: "Check the cluster's DNS, and that the operator may use it.",
    }
}
