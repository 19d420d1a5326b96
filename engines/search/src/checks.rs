//! The checks that search adds.

rackwright_core::checks! {
    /// All of them.
    ALL;

    DATA_TIER_ORDER "data-tier-order" {
        meaning: "A colder tier restarts first.",
        remedy: "See what the member that goes first waits for.",
    }

    MANAGERS_LAST "managers-last" {
        meaning: "The other nodes restart before the managers.",
        remedy: "See what the member that goes first waits for.",
    }

    ELECTED_MANAGER_LAST "elected-manager-last" {
        meaning: "The elected manager restarts last.",
        remedy: "See what the member that goes first waits for.",
    }

    SHARDS_KNOWN "shards-known" {
        meaning: "The elected manager does not say where the shards are.",
        remedy: "Read its log, and check its heap.",
    }

    NOT_RED "not-red" (unlockable: true) {
        meaning: "A shard has no primary.",
        remedy: "Bring its node back, or restore or delete the index.",
    }

    SHARDS_SETTLED "shards-settled" (unlockable: true) {
        meaning: "Copies that were lost are being restored.",
        remedy: "Follow them in `_cat/recovery?active_only`.",
    }

    GREEN_OR_UPGRADING "green-or-upgrading" (unlockable: true) {
        meaning: "A replica is unassigned.",
        remedy: "Ask `_cluster/allocation/explain` why, or lower `number_of_replicas`.",
    }

    VOTING_QUORUM "voting-quorum" (unlockable: true) {
        meaning: "The voting configuration would lose its majority.",
        remedy: "Bring the other managers back.",
    }

    VOTE_GIVEN_UP "vote-given-up" {
        meaning: "A leaving manager is still in the voting configuration.",
        remedy: "Read the elected manager's log. The staying managers must all be up.",
    }

    INDICES_COMPATIBLE "indices-compatible" {
        meaning: "The new version cannot open an index.",
        remedy: "Reindex or delete it, or revert the version.",
    }

    NO_DOWNGRADE "no-downgrade" {
        meaning: "The member runs a newer version than the spec's, or may have before a revert.",
        remedy: "Set `version` to the newer one. If a member does not stay up, first see in its log whether that is \
            why.",
    }

    SETTINGS_VISIBLE "settings-visible" {
        meaning: "A transient setting hides the operator's persistent one.",
        remedy: "Set the transient one to `null`.",
    }

    FOUNDERS_JOINED "founders-joined" {
        meaning: "An empty founder waits for a founder that has never joined.",
        remedy: "Bring that founder up first.",
    }

    COPIES_ELSEWHERE "copies-elsewhere" (unlockable: true) {
        meaning: "The member has, or may have, the only copy of a shard.",
        remedy: "Bring it back with its volume, or let the other copies recover. Deleting the index gives the data \
            up.",
    }

    DRAINED "drained" {
        meaning: "The leaver's shards are moving away.",
        remedy: "If a shard has nowhere to go, make room, lower its replicas or revert the shrink.",
    }
}
