//! The conformance suite, and the scenarios, each of which is the file of its name in `scenarios/`.

use rackwright_cassandra::Ring;
use rackwright_core::engine::model::Model;
use rackwright_testkit::jvm;
use rackwright_testkit::leaps::{self, manifest, preview};
use serde_json::{Value, json};

/// Exploration spends a third of its time in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

rackwright_testkit::conformance!(Ring);

rackwright_testkit::scenarios! {
    Ring;
    a_backup_and_a_change_of_the_ring_take_turns,
    a_bad_spec_takes_one_member_down_and_heals_when_reverted,
    a_changed_replication_is_filled_in,
    a_chore_that_fails_is_sent_again,
    a_chore_yields_to_a_replacement,
    a_cleanup_is_done_again_if_a_member_joins_meanwhile,
    a_cluster_comes_back_from_its_backup,
    a_cluster_comes_back_from_its_kept_volumes,
    a_datacenter_is_added_rebuilt_and_removed,
    a_dead_leaver_is_removed_only_where_its_data_has_other_copies,
    a_dead_leaver_stays_while_its_rows_have_no_real_copy,
    a_dead_members_replacement_overtakes_at_the_deadline,
    a_decommission_is_resumed_after_a_restart,
    a_decommission_that_hangs_is_named_and_never_stopped,
    a_decommissioned_member_that_gossip_brings_back_is_removed,
    a_drained_member_goes_whatever_befalls_the_others,
    a_dropped_member_joins_again_under_an_unlock,
    a_frozen_seed_list_reports_its_drift,
    a_job_ends_with_its_server,
    a_job_is_stopped_on_its_server,
    a_job_outlives_the_operator,
    a_job_that_cannot_be_seen_is_not_taken_for_hung,
    a_joiner_that_loses_its_volume_unseen_replaces_itself,
    a_leaver_is_dead_only_by_its_own_time_down,
    a_leavers_time_down_counts_from_before_it_leaves,
    a_live_member_hands_its_rows_over_before_its_volume_goes,
    a_member_that_dies_as_a_removal_starts_is_restored_first,
    a_member_that_has_just_left_comes_back_as_a_new_one,
    a_member_that_the_ring_has_dropped_joins_again,
    a_move_is_called_off_with_what_was_written_here,
    a_new_password_takes_effect,
    a_rack_restarts_together_if_replication_allows,
    a_range_that_hangs_or_fails_holds_no_other_up,
    a_range_with_no_copy_left_is_named,
    a_ready_pod_is_no_proof,
    a_refill_counts_as_a_copy_once_it_is_repaired,
    a_removal_finishes_after_the_operator_dies,
    a_repair_begins_no_upgrade_while_a_member_joins,
    a_replacement_overtakes_the_task_that_waits_for_it,
    a_replacement_waits_for_other_copies,
    a_restore_that_does_not_fit_or_loses_a_volume_halts,
    a_result_belongs_to_one_request,
    a_ring_is_joined_and_taken_over,
    a_ring_keeps_outsiders_for_good,
    a_stale_session_on_a_replica_is_named_and_ended,
    a_stale_smaller_size_removes_no_member,
    a_stale_view_of_a_deleted_cluster_harms_no_new_one,
    a_stopped_cluster_starts_as_it_last_ran,
    a_take_over_gives_up_no_copy,
    a_task_yields_to_a_replacement,
    a_user_is_granted_its_keyspace_once_that_exists,
    a_volume_that_is_lost_during_a_removal_is_refilled,
    an_empty_volume_does_not_refill_from_an_empty_copy,
    an_empty_volume_replaces_its_member_or_halts,
    an_interrupted_removal_goes_on_when_it_is_taken_back,
    an_owned_setting_may_be_given_its_own_value,
    an_upgrade_can_go_back_until_it_is_finalized,
    controls_count_while_an_edit_is_refused,
    deleted_pods_return_without_the_operator,
    expired_certificates_are_renewed_when_the_operator_returns,
    growing_over_retained_claims_sets_their_data_aside,
    growing_waits_for_terminating_claims,
    growth_that_cannot_be_scheduled_is_taken_back,
    life_cycle,
    logins_work_after_one_of_two_members_is_removed_as_dead,
    members_move_to_another_class_one_at_a_time,
    members_tell_clients_the_addresses_of_their_services,
    no_member_joins_or_leaves_on_mixed_versions,
    nothing_goes_until_the_ring_confirms_a_departure,
    nothing_is_deleted_without_a_quorum_or_a_view,
    one_of_two_members_refills_from_the_other,
    peer_tls_changes_one_mode_at_a_time,
    repair_comes_round_by_itself,
    repair_pauses_and_yields_and_outlives_the_operator,
    snapshots_are_listed_and_cleared,
    swapped_addresses_heal_without_a_replacement,
    tasks_run_member_by_member,
    the_broken_one_of_two_members_is_named_and_can_leave,
    the_finalizer_always_lets_go,
    the_finalizer_lets_go_of_a_deleted_namespace,
    the_only_datacenter_with_the_data_stays,
    two_lost_volumes_refill_where_a_quorum_had_another_copy,
    two_racks_of_two_all_join,
    two_shrinks_that_the_operator_sees_as_one,
    what_a_node_with_data_cannot_change_is_refused,
}

#[test]
fn what_the_last_release_stored_opens_whole() {
    rackwright_testkit::stored::check::<Ring>(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored"));
}

#[test]
fn rare_histories_keep_the_promises() {
    rackwright_testkit::explore::replay_each::<Ring>(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/histories"));
}

#[test]
fn a_plan_that_leaps_has_the_same_steps() {
    let datacenters = |sizes: &[u32]| {
        let each = sizes.iter().zip(["x", "y"]).map(|(replicas, name)| json!({"name": name, "replicas": replicas}));
        json!({"replicas": null, "datacenters": Value::from_iter(each)})
    };
    leaps::check::<Ring>(&[
        (json!({}), json!({"version": Ring::UPGRADE[1], "finalizedVersion": "5.0"})),
        (json!({}), json!({"heap": "99Mi", "rollout": {"strategy": "Rack"}})),
        (datacenters(&[12]), datacenters(&[12, 15])),
    ]);
}

#[test]
fn three_racks_of_a_hundred_restart_in_three_rounds() {
    let large = json!({"replicas": 300, "rollout": {"strategy": "Rack"}});
    let (old, new) = (manifest::<Ring>(&[&large]), manifest::<Ring>(&[&large, &json!({"heap": "99Mi"})]));
    let steps = preview::<Ring>(Some(&old), &new, Default::default()).unwrap().steps;
    let sizes = |action| Vec::from_iter(steps.iter().filter(|it| it.action == action).map(|it| it.members.len()));
    assert_eq!((sizes("Round"), sizes("Restart")), (vec![100; 3], vec![1; 300]));
}

#[test]
fn a_thousand_members_are_planned_and_one_more_is_refused() {
    let sized = |replicas: u32| manifest::<Ring>(&[&json!({"replicas": replicas})]);
    let steps = preview::<Ring>(None, &sized(1000), Default::default()).unwrap().steps;
    let joins = Vec::from_iter(steps.iter().filter(|step| ["Found", "Join"].contains(&step.action)));
    assert_eq!((joins.len(), &joins[999].members), (1000, &vec!["test-cass-dc1-a-333".to_owned()]));
    let refused = preview::<Ring>(Some(&sized(1000)), &sized(1001), Default::default()).unwrap().refusals;
    assert_eq!(refused[0].to_string(), "spec.replicas: 1001 is over the limit of 1000");
}

#[test]
fn each_difference_from_the_stock_jvm_options_has_its_reason() {
    let launch =
        jvm::launch_of::<Ring>(json!({"version": "5.0.9", "heap": "8Gi", "replicas": 1, "storage": {"size": "1Gi"}}));
    let options = launch.arguments.iter().map(String::as_str).take_while(|argument| *argument != "-cp");
    assert_eq!(jvm::unexplained(options, include_str!("jvm-options.txt")), [""; 0]);
}
