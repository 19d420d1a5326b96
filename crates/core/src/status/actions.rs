//! Each rack's last action, and the cluster's. Racks keep no to-do flags: what is due is derived each time.

use jiff::Timestamp;

use super::basis::Basis;
use crate::api::status::{ActionState, GroupStatus, LastAction};
use crate::engine::contract::Engine;
use crate::plan::{agenda, checks, found, tidy, volumes};
use crate::stored::life::MemberState;
use crate::stored::slot::SlotAction;
use crate::view::cluster::Cluster;
use crate::view::due::{self, GROW_VOLUMES};
use crate::view::member::Member;
use crate::view::rack::Rack;

const CORRECT_CONFIG: &str = "CorrectConfig";
const REJOIN: &str = "RejoinMember";
const STOP: &str = "Stop";
const START: &str = "Start";

/// The racks that hold the current step, by index, with its name.
pub(super) struct InHand(Vec<(usize, String)>);

pub(super) fn in_hand<E: Engine>(cluster: &Cluster<E>) -> InHand {
    let held = cluster.controls.paused || cluster.record.stopped || !cluster.is_stored;
    if held && cluster.record.slot.is_none() {
        return InHand(Vec::new());
    }
    let mut members: Vec<&Member> = match cluster.record.founders.is_empty() {
        true => found::founders(cluster),
        false => cluster.permitted().filter(|member| member.state == MemberState::Founding).collect(),
    };
    members.extend(cluster.members.iter().filter(|member| member.state == MemberState::Replacing));
    if members.is_empty() && cluster.record.slot.is_none() {
        members.extend(cluster.members.iter().find(|member| member.state == MemberState::Left));
    }
    if !members.is_empty() {
        return InHand(
            members
                .into_iter()
                .filter_map(|member| Some((member.rack, due_for(cluster, member)?.to_owned())))
                .collect(),
        );
    }
    let is_early = |member| cluster.record.slot.is_none() && due::awaits_window(cluster, member);
    let turn = agenda::current(cluster).filter(|(action, member)| *action != SlotAction::Restart || !is_early(member));
    let turn = turn.map(|(action, member)| {
        let cause = cluster.record.slot.as_ref().and_then(|slot| slot.cause.as_deref());
        let name = if action == SlotAction::Remove { Some("ScaleDown") } else { cause.or(due_for(cluster, member)) };
        (member.rack, name.unwrap_or("ScaleUp").to_owned())
    });
    InHand(turn.into_iter().collect())
}

fn due_for<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Option<&'static str> {
    let rack = cluster.rack_of(member);
    match member.state {
        MemberState::Replacing => Some("ReplaceMember"),
        MemberState::Joining if member.wanted && member.has_held_data() => Some(REJOIN),
        MemberState::Joined if member.wanted && member.is_dropped() => Some(REJOIN),
        MemberState::Left if rack.dropped => Some(tidy::rack_action::<E>(rack)),
        MemberState::Leaving | MemberState::Left => Some("ScaleDown"),
        MemberState::Planned | MemberState::Founding | MemberState::Joining if member.wanted => {
            Some(if rack.entry.came_up { "ScaleUp" } else { "Initialize" })
        }
        _ => due::restart_cause(cluster, member)
            .or((!member.wanted).then_some("ScaleDown"))
            .or_else(|| due::needs_new_volume(cluster, member).then_some("ReplaceMember")),
    }
}

pub(super) fn of_rack<E: Engine>(
    cluster: &Cluster<E>,
    rack: &Rack,
    in_hand: &InHand,
    previous: Option<&LastAction>,
    now: Timestamp,
) -> Option<LastAction> {
    let members = cluster.members_of(rack);
    // Members that have no status yet were there before this resource was, and are coming back.
    let returning =
        LastAction { name: START.to_owned(), state: ActionState::Ongoing, start_time: Some(now), end_time: None };
    let previous = previous.or(members.clone().any(Member::is_joined).then_some(&returning));
    let was_stopped = previous
        .is_some_and(|before| before.name == STOP || (before.name == START && before.state != ActionState::Done));
    let due = if cluster.record.stopped {
        members.clone().any(|member| member.pod.is_some()).then_some((STOP, ActionState::Ongoing))
    } else if was_stopped && members.clone().any(|member| member.is_joined() && !member.is_healthy()) {
        Some((START, ActionState::Ongoing))
    } else if let Some((_, name)) = in_hand.0.iter().find(|(index, _)| *index == rack.index) {
        Some((name.as_str(), ActionState::Ongoing))
    } else {
        // Joiners and leavers have the highest ordinals, and go before restarts.
        let name = members.clone().rev().find_map(|member| due_for(cluster, member));
        let short = members.count() < rack.wanted as usize;
        let name = name.or(rack.dropped.then_some(tidy::rack_action::<E>(rack))).or(short.then_some("ScaleUp"));
        name.map(|name| (name, ActionState::ToDo))
            .or_else(|| growth(cluster, rack))
            .or_else(|| {
                cluster.members_of(rack).find_map(checks::wrong_version).map(|_| (CORRECT_CONFIG, ActionState::ToDo))
            })
            .or_else(|| E::REPORTS.activity(cluster, rack))
    };
    follow(previous, due, now)
}

fn growth<E: Engine>(cluster: &Cluster<E>, rack: &Rack) -> Option<(&'static str, ActionState)> {
    let state = || match volumes::turn(cluster) {
        Some(turn) if turn.index == rack.index && !cluster.controls.paused => ActionState::Ongoing,
        _ => ActionState::ToDo,
    };
    volumes::is_due(cluster, rack).then(|| (GROW_VOLUMES, state()))
}

/// The cluster's action is done only when every rack's is.
pub(super) fn rolled_up(groups: &[GroupStatus], basis: &Basis) -> Option<LastAction> {
    let actions = || groups.iter().flat_map(|group| &group.racks).filter_map(|rack| rack.last_action.as_ref());
    let previous = basis.previous.last_action.as_ref();
    let open = [ActionState::Ongoing, ActionState::Configuring, ActionState::Finalizing, ActionState::ToDo]
        .into_iter()
        .find_map(|state| actions().find(|action| action.state == state));
    let due = open.map(|action| {
        let under_way =
            previous.is_some_and(|before| before.name == action.name && before.state == ActionState::Ongoing);
        (action.name.as_str(), if under_way { ActionState::Ongoing } else { action.state })
    });
    follow(previous.or(actions().next()), due, basis.now)
}

/// A refused spec is the user's to correct.
pub(super) fn correction(basis: &Basis) -> Option<LastAction> {
    basis.refusals.first()?;
    follow(basis.previous.last_action.as_ref(), Some((CORRECT_CONFIG, ActionState::Ongoing)), basis.now)
}

fn follow(previous: Option<&LastAction>, due: Option<(&str, ActionState)>, now: Timestamp) -> Option<LastAction> {
    let Some((name, state)) = due else {
        let before = previous?;
        return Some(LastAction {
            state: ActionState::Done,
            end_time: before.end_time.or(Some(now)),
            ..before.clone()
        });
    };
    let started = previous
        .filter(|before| before.name == name && before.state != ActionState::Done)
        .and_then(|before| before.start_time);
    let start_time = started.or((state != ActionState::ToDo).then_some(now));
    Some(LastAction { name: name.to_owned(), state, start_time, end_time: None })
}
