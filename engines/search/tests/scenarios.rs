//! The conformance suite, and the scenarios, each of which is the file of its name in `scenarios/`.

use rackwright_core::engine::model::Model;
use rackwright_search::{Elasticsearch, Nodes, OpenSearch};
use rackwright_testkit::{jvm, leaps};
use serde_json::json;

/// Exploration spends a third of its time in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

rackwright_testkit::conformance!(Nodes<OpenSearch>);

rackwright_testkit::scenarios! {
    Nodes<OpenSearch>;
    a_bad_spec_takes_one_member_down_and_heals_when_reverted,
    a_cluster_comes_back_from_its_backup,
    a_cluster_comes_back_from_its_kept_volumes,
    a_cluster_is_joined_and_taken_over,
    a_dead_member_can_leave,
    a_drain_is_stalled_throttled_or_called_off,
    a_late_founder_and_a_wiped_one_found_nothing,
    a_leaver_is_not_restarted_and_keeps_its_only_copy,
    a_leaver_that_does_not_return_holds_an_upgrade_up,
    a_lost_joiner_that_may_have_the_only_copy_holds_the_record_up,
    a_lost_joiner_that_a_restored_record_presumes_brings_its_data_back,
    a_member_that_dies_as_a_removal_starts_is_restored_first,
    a_member_that_has_just_left_comes_back_as_a_new_one,
    a_move_is_called_off_and_leaves_no_setting,
    a_new_password_takes_effect,
    a_pool_is_renamed_in_one_edit,
    a_rack_restarts_together_if_shards_are_elsewhere,
    a_rack_with_every_copy_of_a_shard_takes_two_rounds,
    a_ready_pod_is_no_proof,
    a_recovery_carries_on_from_one_manager,
    a_recovery_takes_the_newest_of_the_intact_managers,
    a_record_from_an_old_backup_costs_no_shard,
    a_record_from_the_middle_of_a_join_costs_no_shard,
    a_refill_that_a_restored_record_has_missed_keeps_its_data,
    a_removal_finishes_after_the_operator_dies,
    a_replacement_waits_for_other_copies,
    a_restart_is_held_by_a_named_check,
    a_sole_node_restarts_and_grows_and_keeps_its_roles,
    a_stale_smaller_size_removes_no_member,
    a_stale_view_of_a_deleted_cluster_harms_no_new_one,
    a_stopped_cluster_starts_as_it_last_ran,
    a_store_is_used_once_every_member_has_it,
    a_stranded_member_comes_back_upgraded,
    a_users_password_changes_under_a_second_name,
    an_upgrade_is_refused_for_an_old_index_and_can_be_taken_back_until_it_starts,
    controls_count_while_an_edit_is_refused,
    deleted_pods_return_without_the_operator,
    expired_certificates_are_renewed_when_the_operator_returns,
    growing_over_retained_claims_sets_their_data_aside,
    growing_waits_for_terminating_claims,
    growth_that_cannot_be_scheduled_is_taken_back,
    life_cycle,
    managers_leave_through_voting_exclusions,
    no_member_joins_or_leaves_on_mixed_versions,
    no_setting_loses_in_silence,
    old_data_of_unknown_origin_stays_while_an_index_is_red,
    nothing_goes_until_the_cluster_confirms_a_drain,
    nothing_is_deleted_without_a_quorum_or_a_view,
    old_volumes_are_taken_back_one_at_a_time,
    one_voter_restarts_at_a_time,
    secrets_reach_the_members_and_a_spoiled_one_stops_none,
    the_finalizer_always_lets_go,
    the_finalizer_lets_go_of_a_deleted_namespace,
    tls_is_never_optional,
    two_shrinks_that_the_operator_sees_as_one,
    wiped_disks_refill_or_halt,
}

#[test]
fn what_the_last_release_stored_opens_whole() {
    rackwright_testkit::stored::check::<Nodes<OpenSearch>>(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/stored/opensearch"
    ));
    rackwright_testkit::stored::check::<Nodes<Elasticsearch>>(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/stored/elasticsearch"
    ));
}

#[test]
fn a_plan_that_leaps_has_the_same_steps() {
    let pools = |data: u32| {
        let managers = json!({"name": "m", "replicas": 3, "roles": ["cluster_manager"]});
        json!({"replicas": null, "nodePools": [{"name": "d", "replicas": data, "roles": ["data"]}, managers]})
    };
    leaps::check::<Nodes<OpenSearch>>(&[
        (pools(9), pools(24)),
        (pools(24), json!({"version": Nodes::<OpenSearch>::UPGRADE[1]})),
        (pools(24), json!({"heap": "99Mi", "rollout": {"strategy": "Rack"}})),
    ]);
}

#[test]
fn each_difference_from_the_stock_jvm_options_has_its_reason() {
    let spec = |version: &str| json!({"version": version, "replicas": 1, "storage": {"size": "1Gi"}});
    let launches = [
        ("opensearch", jvm::launch_of::<Nodes<OpenSearch>>(spec("3.4.0"))),
        ("es", jvm::launch_of::<Nodes<Elasticsearch>>(spec("9.2.8"))),
    ];
    for (product, launch) in launches {
        let (_, options) = launch.files.iter().find(|(path, _)| path.ends_with(".options")).unwrap();
        assert_eq!(
            jvm::unexplained(options.lines(), &include_str!("jvm-options.txt").replace("PRODUCT", product)),
            [""; 0]
        );
    }
}

#[test]
fn rare_histories_keep_the_promises() {
    rackwright_testkit::explore::replay_each::<Nodes<OpenSearch>>(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/histories"
    ));
}
