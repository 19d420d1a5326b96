//! When a member may join, leave or stop, and what that takes.

use rackwright_core::cluster::{Cluster, Member, SlotAction};
use rackwright_core::engine::Chore;
use rackwright_core::roster::MemberState;
use rackwright_core::verdict::{Checks, Progress, Wait};

use crate::command::Request;
use crate::facts::Mode;
use crate::keyspaces::{AUTH, Replication, SYSTEM};
use crate::spec::{datacenter_of, datacenters, joined_in};
use crate::{Cassandra, Command, data, identity, schema, seeds, upgrade};

/// The next piece of work that must not overlap a change of the ring, or be cut short by a restart.
/// None of it is safe unless every member is up and on one version.
pub fn upkeep(cluster: &Cluster<Cassandra>) -> Option<Chore<Command>> {
    let mut members = cluster.permitted().peekable();
    let whole = members.peek().is_some() && members.all(|member| member.is_joined() && member.is_up());
    if !whole || cluster.mixed_versions {
        return None;
    }
    let Some(keyspaces) = &cluster.facts.keyspaces else {
        // What is due is unknown, as after each change of the schema. One that lasts may need a restart to cure it.
        return (!cluster.is_stalled()).then(|| Chore::Wait(disagreement()));
    };
    schema::next(cluster, keyspaces).or_else(|| data::next(cluster, keyspaces)).or_else(|| upgrade::next_stage(cluster))
}

/// A removal or a replacement that has the slot waits for upkeep as well, so that goes on while its member serves.
pub fn has_room_for_upkeep(cluster: &Cluster<Cassandra>) -> bool {
    cluster.disruption().is_none_or(|(action, member)| {
        let mode = cluster.facts.nodes.get(member).map(|node| node.mode);
        matches!(action, SlotAction::Remove | SlotAction::Replace)
            && matches!(mode, Some(Mode::Normal | Mode::DecommissionFailed))
    })
}

/// The planner asks only after the members that stay. One that is to leave has its share of each quorum until it has.
pub fn may_restart(cluster: &Cluster<Cassandra>, members: &[&Member]) -> Checks {
    let leavers = cluster.members.iter().filter(|other| other.is_joined() && !other.wanted);
    let holds_back = |leaver: &&Member| !leaver.is_up() && members.iter().any(|member| member.name != leaver.name);
    let down = leavers.filter(holds_back).map(|leaver| {
        let message = format!("{} still has its share of the data, and is not up; bring it back", leaver.name);
        Wait::on("replicas-up", leaver.name, message)
    });
    Checks::new().unless("replicas-up", down).and(upkeep_done(cluster))
}

fn upkeep_done(cluster: &Cluster<Cassandra>) -> Checks {
    let due = seeds::chore(cluster).or_else(|| upkeep(cluster)).map(|chore| match chore {
        Chore::Wait(wait) => wait.message,
        Chore::Do(command) | Chore::DoAndRemember { command, .. } => format!("first: {command}"),
        _ => "the record is being brought up to date".to_owned(),
    });
    Checks::new().unless("upkeep-done", due.map(|message| Wait::new("upkeep-done", message)))
}

fn disagreement() -> Wait {
    let message =
        "the members do not agree on the schema yet, or a keyspace has a strategy that the operator does not know";
    Wait::new("schema-agreed", message)
}

pub fn ring_is_quiet(cluster: &Cluster<Cassandra>) -> Checks {
    let cleaning = cluster.facts.nodes.iter().find(|(_, node)| node.cleaning);
    Checks::new()
        .unless("schema-agreed", cluster.facts.keyspaces.is_none().then(disagreement))
        .unless(
            "no-cleanup",
            cleaning.map(|(name, _)| Wait::on("no-cleanup", name, format!("{name} is running a cleanup"))),
        )
        .and(upkeep_done(cluster))
}

/// Streams come from particular members, and fail if one of them is down, a leaver too until it is out.
pub fn ring_is_up(cluster: &Cluster<Cassandra>, name: &str) -> Checks {
    let is_out = |other: &Member| other.state == MemberState::Leaving && other.view.listed == Some(false);
    let others = cluster.members.iter().filter(|other| other.name != name && other.is_joined() && !is_out(other));
    // In a ring of two, nobody is left to speak for the other.
    let speaks_for_itself = |other: &Member| {
        others.clone().count() == 1 && cluster.facts.nodes.get(other.name).is_some_and(|node| node.is_witness())
    };
    let down = others.clone().find(|other| !other.is_up() && !speaks_for_itself(other));
    let down = down.map(|other| {
        Wait::on(
            "ring-up",
            other.name,
            format!("{name} cannot get its data while {} is down; bring that back first", other.name),
        )
    });
    Checks::new().unless("ring-up", down)
}

/// All that the new node will need, asked while the old one's data is still there.
pub fn may_replace(cluster: &Cluster<Cassandra>, member: &Member) -> Checks {
    let (name, datacenter) = (member.name, datacenter_of(cluster, member));
    let checks = ring_is_up(cluster, name).and(ring_is_quiet(cluster));
    if !member.is_joined() {
        return checks;
    }
    // A keyspace has no more copies in a datacenter than that has members, and none where it is yet to be rebuilt.
    let unbuilt =
        cluster.facts.keyspaces.as_ref().map(|keyspaces| data::not_rebuilt(cluster, keyspaces)).unwrap_or_default();
    let copies = |keyspace: &str, replication: &Replication| -> usize {
        let holding = datacenters(cluster).into_iter().filter(|other| !unbuilt.contains(&(keyspace, *other)));
        holding.map(|other| replication.copies_in(other).min(joined_in(cluster, other).count())).sum()
    };
    let sole = cluster.facts.keyspaces.iter().flat_map(|keyspaces| &keyspaces.0).filter(|(keyspace, replication)| {
        let only_here = match replication {
            Replication::Simple(copies) => *copies == 1,
            _ => replication.copies_in(datacenter) > 0 && copies(keyspace, replication) == 1,
        };
        only_here && (*keyspace == AUTH || !SYSTEM.contains(&keyspace.as_str()))
    });
    let sole: Vec<&str> =
        sole.map(|(keyspace, _)| keyspace.as_str()).chain(data::held_only_by(cluster, datacenter)).collect();
    let noted = cluster.roster.seat(name).and_then(|seat| identity::noted_host_id(&cluster.roster, seat));
    checks
        .require("copies-elsewhere", sole.is_empty(), || {
            format!(
                "{name} has the only copy of rows in {}; give them more copies and repair them, or drop the keyspace",
                sole.join(", ")
            )
        })
        .require("old-node-known", noted.is_some() && member.view.listed == Some(true), || {
            format!("the members do not agree on which node {name} is")
        })
}

pub fn may_join(cluster: &Cluster<Cassandra>, member: &Member) -> Checks {
    let name = member.name;
    let checks = ring_is_up(cluster, name).and(ring_is_quiet(cluster));
    if !member.has_lost_volume() {
        return checks;
    }
    // Only a joiner that never got into the ring may simply start again.
    let (listed, strangers) = (member.view.listed == Some(true), &cluster.observation.strangers);
    let known = listed || member.state == MemberState::Joining;
    checks
        .require("members-known", listed || strangers.is_empty(), || {
            format!(
                "the ring has {}, which the record lacks; if that is the old {name}, run `nodetool removenode` on it",
                strangers.join(", ")
            )
        })
        .require("old-node-known", known && identity::note_replacement(cluster, member).is_none(), || {
            format!("the members do not agree on which node {name} replaces")
        })
        .require("old-node-down", member.view.listed != Some(true) || member.is_down(), || {
            format!("the members have yet to see the old {name} as down")
        })
        .unless("copies-elsewhere", sole_copies(cluster, member).filter(|_| member.is_joined()))
}

pub fn join(cluster: &Cluster<Cassandra>, member: &Member) -> Progress<Command> {
    match bootstrap_failed(cluster, member) {
        true => Progress::Do(Command::to(member.name, Request::ResumeBootstrap)),
        false => Progress::Done,
    }
}

/// 4.1 has no mode for it: the node stays joining, and streams nothing.
fn bootstrap_failed(cluster: &Cluster<Cassandra>, member: &Member) -> bool {
    cluster.facts.nodes.get(member.name).is_some_and(|node| {
        node.mode == Mode::JoiningFailed || (node.mode == Mode::Joining && !node.streaming && cluster.is_stalled())
    })
}

/// The keyspaces that only this member's own data could keep whole.
fn sole_copies(cluster: &Cluster<Cassandra>, member: &Member) -> Option<Wait> {
    let mut keyspaces = cluster.facts.keyspaces.as_ref()?.unreplicated_in(datacenter_of(cluster, member));
    keyspaces.retain(|name| *name == AUTH || !SYSTEM.contains(name));
    let message = format!(
        "{} had the only copy of rows in {}; bring it back with its volume, or give those rows up by dropping the keyspace",
        member.name,
        keyspaces.join(", ")
    );
    (!keyspaces.is_empty()).then(|| Wait::on("copies-elsewhere", member.name, message))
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
    (!needing.is_empty()).then(|| Wait::on("replication-kept", member.name, message))
}

pub fn may_remove(cluster: &Cluster<Cassandra>, member: &Member) -> Checks {
    ring_is_quiet(cluster).unless("replication-kept", replication_obstacle(cluster, member))
}

/// A call that returns proves nothing. A member has left when none of the others lists its host ID.
pub fn leave(cluster: &Cluster<Cassandra>, member: &Member) -> Progress<Command> {
    let (name, facts) = (member.name, cluster.facts);
    let wait = |check, message: String| Progress::Wait(Wait::on(check, name, message));
    let answers = |other: &Member| facts.nodes.get(other.name).is_some_and(|node| node.is_witness());
    let mut staying = cluster.members.iter().filter(|other| other.name != name && other.is_joined() && other.wanted);
    let witnesses = facts.witnesses(&cluster.roster, name);
    if let Some(silent) = staying.find(|other| !answers(other)).map(|other| other.name).or(witnesses
        .clone()
        .next()
        .is_none()
        .then_some("its peers"))
    {
        return wait(
            "peers-answer",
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
        Some(Mode::Leaving) if own.is_some_and(|node| node.streaming) => {
            wait("decommissioned", format!("{name} is streaming its data away"))
        }
        // A restart ends a decommission, and on 4.1 a failed one still reads as leaving. Asking again resumes both.
        Some(Mode::Normal | Mode::Leaving | Mode::DecommissionFailed) if listed => {
            // The last member of a datacenter must still be listed for `system_auth`, which Cassandra would count.
            let force = joined_in(cluster, datacenter_of(cluster, member)).count() == 1;
            Progress::Do(Command::to(name, Request::Decommission { force }))
        }
        _ if bootstrap_failed(cluster, member) => Progress::Do(Command::to(name, Request::ResumeBootstrap)),
        None if member.is_down() && member.view.listed == Some(true) => remove_dead(cluster, member, host),
        _ => wait("decommissioned", format!("{name} has yet to leave the ring; if that lasts, see its log")),
    }
}

/// The other copies are streamed in its place. That loses what only it had, so it gets the deadline to come back.
fn remove_dead(cluster: &Cluster<Cassandra>, member: &Member, host: Option<&str>) -> Progress<Command> {
    let name = member.name;
    match sole_copies(cluster, member) {
        Some(wait) => Progress::Wait(wait),
        None if cluster.is_stalled() || member.has_lost_volume() => {
            send_about_dead(cluster, member, host, |host, _| Request::RemoveDead {
                pod: name.to_owned(),
                host_id: host.to_owned(),
            })
        }
        None => {
            let message = format!(
                "{name} is down; if it is not back by spec.rollout.progressDeadlineSeconds, it is removed as dead"
            );
            Progress::Wait(Wait::on("leaver-up", name, message))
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
    let unseen = || {
        Progress::Wait(Wait::on("decommissioned", member.name, format!("the ring has yet to see {} go", member.name)))
    };
    command.map_or_else(unseen, Progress::Do)
}

pub fn drain(cluster: &Cluster<Cassandra>, member: &Member) -> Progress<Command> {
    match cluster.facts.nodes.get(member.name).map(|node| node.mode) {
        Some(Mode::Draining) => {
            Progress::Wait(Wait::on("drained", member.name, format!("{} is draining", member.name)))
        }
        Some(Mode::Normal | Mode::DecommissionFailed) => Progress::Do(Command::to(member.name, Request::Drain)),
        // One that is not serving has nothing to drain, and one that does not answer drains when it is told to stop.
        _ => Progress::Done,
    }
}
