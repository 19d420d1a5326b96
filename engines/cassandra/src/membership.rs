//! When a member may join, leave or be replaced, and what that takes.

use rackwright_core::api::checks::{JOIN_POSSIBLE, MEMBERS_KNOWN, OLD_SIDE_ACTS};
use rackwright_core::stored::{MemberState, MoveStage};
use rackwright_core::view::{Checks, Cluster, Member, Progress, Wait};

use crate::checks::{
    COPIES_ELSEWHERE, DECOMMISSIONED, LEAVER_UP, NO_CLEANUP, OLD_NODE_DOWN, OLD_NODE_KNOWN, PEERS_ANSWER,
    REPLICATION_KEPT, RING_UP, SCHEMA_AGREED,
};
use crate::command::Request;
use crate::facts::{Compaction, Mode};
use crate::outside::{obstacles, parting};
use crate::spec::{datacenter_of, joined_in};
use crate::{Cassandra, Command, copies, data, identity, placement, upkeep};

const BY_RECOVERY: &str = "give those rows up with a Recover operation";

fn way_out<'a>(member: &Member, with_its_volume: &'a str) -> &'a str {
    if member.is_lost() { BY_RECOVERY } else { with_its_volume }
}

pub fn ring_is_quiet(cluster: &Cluster<Cassandra>) -> Checks {
    ring_is_idle(cluster).and(upkeep::done(cluster))
}

fn ring_is_idle(cluster: &Cluster<Cassandra>) -> Checks {
    let cleaning = cluster.facts.nodes.iter().find(|(_, node)| node.runs(Compaction::Cleanup));
    Checks::new().unless(SCHEMA_AGREED, cluster.facts.keyspaces.is_none().then(upkeep::disagreement)).unless(
        NO_CLEANUP,
        cleaning.map(|(name, _)| Wait::on(NO_CLEANUP, name, format!("{name} is running a cleanup"))),
    )
}

/// Streams come from particular members, and fail if one of them is down, a leaver too until it is out. Only a
/// replacement takes any replica, so it need not wait for another member that is lost.
pub fn ring_is_up(cluster: &Cluster<Cassandra>, member: &Member) -> Checks {
    let is_out = |other: &Member| other.is_dropped() || other.is_unlisted_leaver();
    let others =
        cluster.members.iter().filter(|other| other.name != member.name && other.is_joined() && !is_out(other));
    let is_replaced = member.view.listed == Some(true) && (member.is_lost() || member.is_down());
    let (lost, down): (Vec<&Member>, Vec<&Member>) =
        others.filter(|other| !other.is_up()).partition(|other| is_replaced && other.is_lost());
    let down = down.first().map(|other| {
        let message =
            format!("{} cannot get its data while {} is down; bring that back first", member.name, other.name);
        Wait::on(RING_UP, other.name, message)
    });
    let outsider = || cluster.absent_outsider().filter(|_| !is_replaced);
    Checks::new().unless(RING_UP, down.or_else(outsider).or_else(|| lacks_source(cluster, member, &lost)))
}

fn lacks_source(cluster: &Cluster<Cassandra>, member: &Member, others: &[&Member]) -> Option<Wait> {
    let (other, lost) = (others.first()?.name, [others, &[member]].concat());
    let mut keyspaces =
        cluster.facts.keyspaces.as_ref()?.0.iter().filter(|(_, it)| it.may_be_in(datacenter_of(cluster, member)));
    let (keyspace, _) = keyspaces.find(|(_, it)| !placement::can_stream_without(cluster, it, &lost))?;
    let message = format!(
        "{} and {other} may have had every copy of a range of {keyspace}; restore a volume, or drop that keyspace or give it more copies",
        member.name
    );
    Some(Wait::on(RING_UP, other, message))
}

/// All that the new node will need, asked while the old one's data is still there.
pub fn may_replace(cluster: &Cluster<Cassandra>, member: &Member) -> Checks {
    let name = member.name;
    let checks = ring_is_up(cluster, member).and(ring_is_quiet(cluster));
    if !copies::owns_ranges(member) {
        return checks;
    }
    let noted = cluster.roster.seat(name).and_then(|seat| identity::noted_host_id(&cluster.roster, seat));
    let way_out = way_out(member, "give those rows up: delete its claim and its pod, and then ask for a Recover");
    let at_risk = copies::obstacle(cluster, member, way_out).or_else(|| copies::handover(cluster, member));
    checks.unless(COPIES_ELSEWHERE, at_risk).require(
        OLD_NODE_KNOWN,
        noted.is_some() && member.view.listed == Some(true),
        || format!("the members do not agree on which node {name} is"),
    )
}

pub fn may_join(cluster: &Cluster<Cassandra>, member: &Member) -> Checks {
    let name = member.name;
    let checks = ring_is_up(cluster, member).and(ring_is_quiet(cluster));
    if let Some(clash) = obstacles::clash(cluster, datacenter_of(cluster, member)) {
        return checks.require(JOIN_POSSIBLE, false, || clash);
    }
    if !member.has_lost_volume() {
        return checks;
    }
    // Only a joiner that never got into the ring may simply start again.
    let (listed, strangers) = (member.view.listed == Some(true), &cluster.observation.strangers);
    let lost_rows = copies::obstacle(cluster, member, BY_RECOVERY);
    let known = listed || member.state == MemberState::Joining;
    checks
        .require(MEMBERS_KNOWN, listed || strangers.is_empty(), || {
            format!(
                "the ring has {}, which the record lacks; if that is the old {name}, run `nodetool removenode` on it",
                strangers.join(", ")
            )
        })
        .require(OLD_NODE_KNOWN, known && identity::note_replacement(cluster, member).is_none(), || {
            format!("the members do not agree on which node {name} replaces")
        })
        .require(OLD_NODE_DOWN, member.view.listed != Some(true) || member.is_down(), || {
            format!("the members have yet to see the old {name} as down")
        })
        .unless(COPIES_ELSEWHERE, lost_rows.filter(|_| copies::owns_ranges(member)))
}

pub fn join(cluster: &Cluster<Cassandra>, member: &Member) -> Progress<Command> {
    match bootstrap_failed(cluster, member) {
        true => Progress::Do(Command::to(member.name, Request::ResumeBootstrap)),
        false => Progress::Done,
    }
}

/// 4.1 has no mode for it: the node ends its start, stays joining, and streams nothing. Until then it may be just as
/// quiet and be well, as while it repairs Paxos.
fn bootstrap_failed(cluster: &Cluster<Cassandra>, member: &Member) -> bool {
    cluster.facts.nodes.get(member.name).is_some_and(|node| {
        node.mode == Mode::JoiningFailed
            || (node.mode == Mode::Joining && !node.is_starting_up && !node.is_streaming() && cluster.is_stalled())
    })
}

/// The keyspaces may have changed since the shrink was accepted.
pub fn replication_obstacle(cluster: &Cluster<Cassandra>, member: &Member) -> Option<Wait> {
    let datacenter = datacenter_of(cluster, member);
    let others = |other: &&Member| other.is_joined() && other.name != member.name;
    let (local, total) =
        (joined_in(cluster, datacenter).filter(others).count(), cluster.members.iter().filter(others).count());
    let mut needing =
        cluster.facts.keyspaces.as_ref().filter(|_| member.is_joined())?.needing_more_than(datacenter, local, total);
    needing.extend(data::held_only_by(cluster, datacenter).filter(|_| local == 0));
    let message = format!(
        "keyspace {} needs {} in {datacenter}; change its replication, or revert the shrink",
        needing.join(", "),
        member.name
    );
    (!needing.is_empty()).then(|| Wait::on(REPLICATION_KEPT, member.name, message))
}

pub fn may_remove(cluster: &Cluster<Cassandra>, member: &Member) -> Checks {
    let is_called_off = cluster.move_stage() == Some(MoveStage::Leaving);
    let parting = is_called_off.then(|| parting::obstacle(cluster)).flatten();
    // No chore runs while the ring has a node as leaving, which on 4.1 it still does after a decommission has failed.
    let is_resumed = cluster.facts.nodes.get(member.name).is_some_and(|node| node.mode == Mode::Leaving);
    let checks = if is_resumed { ring_is_idle(cluster) } else { ring_is_quiet(cluster) };
    checks.unless(REPLICATION_KEPT, parting.or_else(|| replication_obstacle(cluster, member)))
}

/// A call that returns proves nothing. A member has left when none of the others lists its host ID.
pub fn leave(cluster: &Cluster<Cassandra>, member: &Member) -> Progress<Command> {
    let (name, facts) = (member.name, cluster.facts);
    let wait = |check, message: String| Progress::Wait(Wait::on(check, name, message));
    let answers = |other: &Member| facts.nodes.get(other.name).is_some_and(|node| node.is_witness());
    let mut staying = cluster.members.iter().filter(|other| other.name != name && other.is_joined() && other.wanted);
    let witnesses = facts.witnesses(name);
    // The last member to leave the outsiders speaks for itself, until one of them is asked.
    let is_unwitnessed = match cluster.has_outsiders() {
        true => witnesses.clone().next().is_none(),
        false => !facts.nodes.iter().any(|(other, node)| other != name && node.is_witness()),
    };
    // A node that is decommissioned does not start again, and the outsiders can only be asked through a pod that runs.
    // No keyspace is kept on this one any longer, and the farewell's pod looks whether the ring still has it.
    let is_last =
        cluster.move_stage() == Some(MoveStage::Leaving) && cluster.permitted().all(|other| other.name == name);
    if is_last && is_unwitnessed && member.is_crashing() && cluster.is_stalled() {
        return Progress::Done;
    }
    if let Some(silent) =
        staying.find(|other| !answers(other)).map(|other| other.name).or(is_unwitnessed.then_some("its peers"))
    {
        return wait(
            PEERS_ANSWER,
            format!("whether {name} has left is unknown while there is no answer from {silent}"),
        );
    }
    let host = cluster.roster.seat(name).and_then(|seat| facts.host_id(&cluster.roster, seat));
    let own = facts.nodes.get(name);
    // Unless it says who it is now, it may be in the ring under a host ID that the operator has never heard.
    let may_be_a_stranger = own.is_none_or(|node| node.host_id.is_none()) && !cluster.observation.strangers.is_empty();
    let listed = may_be_a_stranger
        || host.is_some_and(|host| witnesses.clone().any(|node| node.gossip.hosts.contains_key(host)));
    match own.map(|node| node.mode) {
        Some(Mode::Decommissioned) if !listed => Progress::Done,
        // Gossip about an address that it had before a restart can put it back into the ring, dead, with its data gone.
        // Often only some members have it, and then a removal would wait for ever for the others to confirm.
        Some(Mode::Decommissioned) => send_about_dead(cluster, member, host, |_, address| Request::Forget {
            pod: name.to_owned(),
            address: address.to_owned(),
        }),
        // A server that runs may be about to announce itself.
        _ if !listed && (!member.may_be_running() || cluster.is_stalled()) => Progress::Done,
        Some(Mode::Leaving) if own.is_some_and(|node| node.is_streaming()) => {
            wait(DECOMMISSIONED, format!("{name} is streaming its data away"))
        }
        // A restart ends a decommission, and on 4.1 a failed one still reads as leaving. Asking again resumes both.
        Some(Mode::Normal | Mode::Leaving | Mode::DecommissionFailed) if listed => {
            // The last member of a datacenter must still be listed for `system_auth`, which Cassandra would count.
            let force = joined_in(cluster, datacenter_of(cluster, member)).count() == 1;
            Progress::Do(Command::to(name, Request::Decommission { force }))
        }
        _ if bootstrap_failed(cluster, member) => Progress::Do(Command::to(name, Request::ResumeBootstrap)),
        None if member.is_down() && member.view.listed == Some(true) => remove_dead(cluster, member, host),
        _ => wait(DECOMMISSIONED, format!("{name} has yet to leave the ring")),
    }
}

/// The other copies are streamed in its place. That loses what only it had, so it gets the deadline to come back.
fn remove_dead(cluster: &Cluster<Cassandra>, member: &Member, host: Option<&str>) -> Progress<Command> {
    let name = member.name;
    let by_hand = format!("give those rows up with `nodetool removenode {}`", host.unwrap_or_default());
    let at_risk = || copies::obstacle(cluster, member, way_out(member, &by_hand)).filter(|_| !cluster.gives_up(member));
    match cluster.facts.keyspaces.as_ref().map_or(Some(upkeep::disagreement()), |_| at_risk()) {
        Some(wait) => Progress::Wait(wait),
        None if cluster.permitted().all(|other| other.name == name)
            && (member.is_down_for_long || member.has_lost_volume()) =>
        {
            let message = format!(
                "{name} is dead, and no member is left to remove it; run `nodetool removenode {}` on an outsider",
                host.unwrap_or_default()
            );
            Progress::Wait(Wait::on(OLD_SIDE_ACTS, name, message))
        }
        None if member.is_down_for_long || member.has_lost_volume() => {
            send_about_dead(cluster, member, host, |host, _| Request::RemoveDead {
                pod: name.to_owned(),
                host_id: host.to_owned(),
            })
        }
        None => {
            let message = format!(
                "{name} is down; if it is not back by spec.rollout.progressDeadlineSeconds, it is removed as dead"
            );
            Progress::Wait(Wait::on(LEAVER_UP, name, message))
        }
    }
}

/// Sends a request, made from the leaver's host ID and address, to a member that has it in the ring as dead.
fn send_about_dead(
    cluster: &Cluster<Cassandra>,
    member: &Member,
    host: Option<&str>,
    request: impl Fn(&str, &str) -> Request,
) -> Progress<Command> {
    let mut staying = cluster.members.iter().filter(|other| other.name != member.name && other.is_up());
    let command = staying.find_map(|other| {
        let (host, node) = (host?, cluster.facts.nodes.get(other.name)?);
        let address = node.gossip.hosts.get(host).filter(|address| !node.gossip.live.contains(*address))?;
        Some(Command::to(other.name, request(host, address)))
    });
    let unseen =
        || Progress::Wait(Wait::on(DECOMMISSIONED, member.name, format!("the ring has yet to see {} go", member.name)));
    command.map_or_else(unseen, Progress::Do)
}
