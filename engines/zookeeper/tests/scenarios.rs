//! The conformance suite, and the scenarios, each of which is the file of its name in `scenarios/`.

use rackwright_simulator::simulation::Simulation;
use rackwright_testkit::{jvm, leaps};
use rackwright_zookeeper::Ensemble;
use serde_json::json;

/// Exploration spends a third of its time in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

rackwright_testkit::conformance!(Ensemble);

rackwright_testkit::scenarios! {
    Ensemble;
    a_backup_ends_whatever_befalls_it,
    a_bad_certificate_is_named_and_takes_nothing_down,
    a_bad_first_spec_heals_when_corrected,
    a_bad_operation_fails_by_field,
    a_bad_spec_takes_one_member_down_and_heals_when_reverted,
    a_canary_stops_the_rollout,
    a_cluster_comes_back_from_its_backup,
    a_cluster_comes_back_from_its_kept_volumes,
    a_cluster_of_the_first_release_keeps_its_defaults,
    a_copy_that_the_database_contradicts_is_not_restored,
    a_dead_member_can_leave,
    a_driver_that_needs_a_new_mount_gets_a_restart,
    a_dropped_rack_is_forgotten_only_once_it_has_no_pods,
    a_failing_write_is_named_and_holds_up_nothing_else,
    a_frozen_server_is_restarted_after_the_deadline,
    a_growth_that_cannot_happen_is_taken_back,
    a_join_is_taken_up_again_after_a_replacement,
    a_join_that_is_stuck_goes_on_after_a_stop,
    a_joiner_that_never_syncs_leaves_as_a_member_does,
    a_joiners_claim_goes_with_its_node,
    a_late_founder_and_a_wiped_one_found_nothing,
    a_log_volume_comes_and_goes_with_its_member,
    a_lost_administrator_is_not_made_up,
    a_lost_record_is_restored_from_the_members,
    a_record_that_is_lost_with_a_joiner_and_the_quorum_is_restored_for_a_recovery,
    a_pod_that_shows_a_copy_of_the_record_is_not_taken_for_a_joiner,
    a_member_that_is_gone_with_its_node_holds_up_no_record,
    a_member_gets_a_new_volume_on_request,
    a_member_that_dies_as_a_removal_starts_is_restored_first,
    a_member_that_has_just_left_comes_back_as_a_new_one,
    a_member_that_its_peers_call_down_is_made_again_after_the_deadline,
    a_member_whose_node_is_gone_is_replaced,
    a_move_is_called_off_by_deleting_the_resource,
    a_new_password_takes_effect,
    a_pause_holds_every_step,
    a_pod_from_a_hand_edited_template_is_made_again,
    a_pod_that_cannot_be_made_heals_when_reverted,
    a_rack_is_replaced_when_its_zone_is_lost,
    a_rack_restarts_together_within_the_quorum,
    a_rack_that_was_edited_by_hand_is_put_right_before_it_restarts,
    a_ready_pod_is_no_proof,
    a_recovery_carries_on_from_one_voter,
    a_recovery_ends_no_pod_that_keeps_a_deleted_claim,
    a_recovery_takes_the_newest_of_the_intact_voters,
    a_refused_edit_is_reverted_on_request,
    a_removal_begins_once_two_members_have_saved_the_record,
    a_removal_begins_only_once_no_eviction_can,
    a_removal_finishes_after_the_operator_dies,
    a_removed_server_that_comes_back_is_removed_again,
    a_replacement_can_be_called_off_until_the_claim_goes,
    a_replacement_does_not_count_a_voter_that_has_left,
    a_replacement_gives_way_to_a_cure_while_its_member_runs,
    a_replacement_that_fails_can_be_asked_for_again,
    a_restart_on_request_runs_once,
    a_restart_that_has_begun_ends_before_any_other,
    a_restart_that_is_stuck_gives_way_to_its_cure,
    a_restore_starts_no_server_on_a_missing_or_damaged_backup,
    a_round_ends_early_when_another_member_fails,
    a_round_leaves_a_group_one_member,
    a_round_leaves_out_a_member_with_an_unlock,
    a_round_that_has_begun_is_resumed_together,
    a_round_that_is_called_off_waits_for_those_that_have_gone,
    a_schedule_goes_on_past_failures_and_keeps_what_it_should,
    a_service_that_cannot_be_edited_is_made_again,
    a_spec_may_reach_each_limit,
    a_stale_smaller_size_removes_no_member,
    a_stale_view_of_a_deleted_cluster_harms_no_new_one,
    a_stop_waits_for_a_join_and_for_the_pods,
    a_stopped_cluster_starts_as_it_last_ran,
    a_stuck_join_gives_way_to_the_joiners_replacement,
    a_take_over_needs_as_many_votes_and_retires_the_dead,
    a_user_gets_a_secret_and_its_password_changes_with_an_overlap,
    an_edit_restarts_only_inside_a_maintenance_window,
    an_ensemble_is_joined_and_taken_over,
    an_image_of_another_version_is_not_the_spec,
    an_operation_ends_with_its_cluster,
    an_operation_spares_a_new_cluster_of_the_same_name,
    an_operation_takes_only_members_that_stay,
    an_unlock_is_for_the_members_that_it_names,
    an_unlock_passes_one_step,
    common_metadata_reaches_every_object_with_no_restart,
    controls_count_while_an_edit_is_refused,
    data_without_a_record_forbids_founding,
    dead_members_are_replaced_one_at_a_time,
    deleted_pods_return_without_the_operator,
    each_rollout_counts_towards_its_own_limit,
    either_spec_can_keep_the_volumes,
    expired_certificates_are_renewed_when_the_operator_returns,
    growing_over_retained_claims_sets_their_data_aside,
    growing_waits_for_terminating_claims,
    growth_that_cannot_be_scheduled_is_taken_back,
    healing_waits_for_no_maintenance_window,
    joiners_give_their_pods_up_before_any_joins,
    kept_claims_bind_a_rack_that_comes_back,
    life_cycle,
    members_join_from_the_emptiest_rack,
    members_move_to_another_class_and_a_smaller_size,
    no_member_joins_or_leaves_on_mixed_versions,
    no_setting_loses_in_silence,
    no_step_releases_a_deleted_claim,
    no_unlock_lets_a_volume_go,
    nothing_goes_until_the_ensemble_confirms_a_departure,
    nothing_is_deleted_without_a_quorum_or_a_view,
    observers_restart_first_and_alone_for_their_own_settings,
    one_voter_restarts_and_two_wait,
    one_voter_restarts_at_a_time,
    only_a_member_that_is_known_to_be_down_is_made_again,
    only_a_new_cluster_joins_another,
    only_members_that_stay_are_due_for_a_rollout,
    peer_tls_changes_one_mode_at_a_time,
    peers_move_to_another_authority_in_three_steps,
    risky_layouts_and_unknown_settings_are_warned_of,
    running_members_that_are_down_are_made_again_one_at_a_time,
    status_tells_progress_from_trouble,
    the_budget_opens_only_when_nothing_is_left_to_do,
    the_connection_secret_follows_the_servers,
    the_finalizer_always_lets_go,
    the_finalizer_lets_go_of_a_deleted_namespace,
    the_first_user_of_an_older_cluster_restarts_its_members,
    two_shrinks_that_the_operator_sees_as_one,
    volumes_grow_rack_by_rack,
    voters_that_freeze_together_are_restarted_in_turn,
    wiped_disks_refill_or_halt,
}

#[test]
fn what_the_last_release_stored_opens_whole() {
    rackwright_testkit::stored::check::<Ensemble>(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored"));
}

#[test]
fn a_plan_that_leaps_has_the_same_steps() {
    leaps::check::<Ensemble>(&[(json!({}), json!({"observers": {"replicas": 9}}))]);
}

#[test]
fn writes_grow_with_the_queue_of_operations_and_not_with_its_square() {
    let mut simulation = Simulation::<Ensemble>::new("test", "lab", false);
    simulation.world().set_spec(json!({"version": "3.9.5", "replicas": 3, "storage": {"size": "1Gi"}}));
    simulation.settle().unwrap();
    let restart = json!({"cluster": {"kind": "ZooKeeperCluster", "name": "test"}, "type": "Restart"});
    for at in 0..300 {
        simulation
            .world()
            .apply_operation(&format!("restart-{at:03}"), serde_json::from_value(restart.clone()).unwrap());
    }
    let mut writes_until_ended = |operation: &str| {
        let before = simulation.world().operation_writes;
        while simulation.world().objects.operations[operation].status.as_ref().is_none_or(|it| !it.phase.is_final()) {
            assert!(simulation.run(|_| true).unwrap());
        }
        simulation.world().operation_writes - before
    };
    let writes = [writes_until_ended("restart-000"), writes_until_ended("restart-004")];
    assert!((300..350).contains(&writes[0]) && writes[1] < 100, "{writes:?}");
}

#[test]
fn each_difference_from_the_stock_jvm_options_has_its_reason() {
    let launch = jvm::launch_of::<Ensemble>(json!({"version": "3.9.6", "replicas": 1, "storage": {"size": "1Gi"}}));
    let options = launch.arguments.iter().map(String::as_str).take_while(|argument| *argument != "-cp");
    assert_eq!(jvm::unexplained(options, include_str!("jvm-options.txt")), [""; 0]);
}

#[test]
fn rare_histories_keep_the_promises() {
    rackwright_testkit::explore::replay_each::<Ensemble>(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/histories"));
}
