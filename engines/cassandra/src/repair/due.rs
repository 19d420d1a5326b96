//! Which segment is next: one that other steps wait for, one of a cycle, or one of an operation.

use jiff::{SignedDuration, Timestamp};
use rackwright_core::engine::{Chore, Scheduled, Task};
use rackwright_core::view::{Cluster, Member, Wait};

use super::ledger::{self, Copies, Ledger};
use super::segment::{self, Goal, Segment, Span, WHOLE};
use super::settings::{ALL_TABLES, Class, RepairSpec};
use super::sweep::Sweep;
use crate::checks::REPAIR_SUCCEEDS;
use crate::spec::datacenter_of;
use crate::{Cassandra, Command, data};

/// From this share of its grace on, a cycle takes no pauses.
const LATE: f64 = 0.7;
/// A segment that took longer has mostly waited.
const LONGEST_WORK: SignedDuration = SignedDuration::from_mins(5);

pub fn urgent(cluster: &Cluster<Cassandra>) -> Option<Chore<Command>> {
    let mut failing = None;
    for (name, ledger) in ledger::all(cluster) {
        let Some((goal, member)) = urgent_goal(cluster, &name, &ledger) else { continue };
        let sweep = ledger.urgent.as_ref().filter(|sweep| sweep.goal == goal);
        let Some(failure) = sweep.filter(|sweep| sweep.is_backing_off(cluster.now())).and_then(Sweep::failure) else {
            return Some(Chore::Attempt(ledger.command(cluster, &name, goal, sweep, member)));
        };
        failing.get_or_insert(Wait::new(REPAIR_SUCCEEDS, format!("the repair of {name} is tried again; {failure}")));
    }
    failing.map(Chore::Wait)
}

fn urgent_goal<'a>(cluster: &Cluster<'a, Cassandra>, name: &str, ledger: &Ledger) -> Option<(Goal, &'a str)> {
    let anyone = cluster.permitted().next()?.name;
    // A rebuild brings most of the rows, and far faster.
    if ledger.copies == Copies::Unfilled && !data::awaits_rebuild(cluster, name, &ledger.replication) {
        return Some((Goal::Fill, anyone));
    }
    let has_streamed = |id: &u32| ledger::restreaming(cluster).all(|member| member.id != Some(*id));
    if let Some(id) = ledger.restreamed().find(has_streamed) {
        let member = cluster.permitted().find(|member| member.id == Some(id));
        return Some(member.map_or((Goal::Removal(id), anyone), |member| (Goal::Refill(id), member.name)));
    }
    let member = cluster.losing_volume().filter(|member| needs_handover(cluster, ledger, member))?;
    Some((Goal::Handover(member.id?), member.name))
}

pub fn needs_handover(cluster: &Cluster<Cassandra>, ledger: &Ledger, member: &Member) -> bool {
    ledger.handed_over != member.id
        && ledger.replication.may_be_in(datacenter_of(cluster, member))
        && ledger.is_repairable(cluster)
}

/// A cycle that has begun, or is due.
struct Open<'l> {
    name: &'l str,
    ledger: &'l Ledger,
    class: Class,
    sweep: Option<&'l Sweep>,
    /// Nothing else makes this keyspace's copies count.
    verifies: bool,
}

impl Open<'_> {
    fn late_at(&self) -> Timestamp {
        let since = self.ledger.waits_since(self.class.below);
        since.saturating_add(self.class.grace.mul_f64(LATE)).unwrap_or(since)
    }
}

pub fn scheduled(cluster: &Cluster<Cassandra>) -> Scheduled<Command> {
    let (ledgers, now) = (ledger::all(cluster), cluster.now());
    let classes = ledgers.iter().flat_map(|(name, it)| it.classes().into_iter().map(move |class| (name, it, class)));
    let open: Vec<Open> = classes.filter_map(|(name, ledger, class)| open(cluster, name, ledger, class)).collect();
    let Some(anyone) = cluster.permitted().next().filter(|_| !open.is_empty()) else { return Scheduled::Nothing };
    let ready = open.iter().filter(|cycle| cycle.sweep.is_none_or(|sweep| !sweep.is_backing_off(now)));
    match ready.min_by_key(|cycle| (now < cycle.late_at(), !cycle.verifies, cycle.late_at())) {
        Some(cycle) if now >= cycle.late_at() || !is_pausing(cluster, cycle) => {
            let goal = Goal::Cycle(cycle.class.below);
            Scheduled::Attempt(cycle.ledger.command(cluster, cycle.name, goal, cycle.sweep, anyone.name))
        }
        _ => Scheduled::Resting,
    }
}

fn open<'l>(cluster: &Cluster<Cassandra>, name: &'l str, ledger: &'l Ledger, class: Class) -> Option<Open<'l>> {
    let spec = RepairSpec::of(cluster);
    let has_waited = |since: Timestamp| cluster.now().duration_since(since) >= spec.interval(class);
    let verifies = class.below == ALL_TABLES
        && ledger.copies == Copies::Unverified
        && !data::awaits_rebuild(cluster, name, &ledger.replication);
    let begun = ledger.cycle(class.below);
    let is_due = verifies || (spec.covers(name) && (begun.is_some() || has_waited(ledger.waits_since(class.below))));
    // A range that keeps failing does not hold up the next cycle.
    let sweep = begun.filter(|sweep| !(sweep.is_retrying() && has_waited(sweep.started_at)));
    (is_due && ledger.is_repairable(cluster)).then_some(Open { name, ledger, class, sweep, verifies })
}

fn is_pausing(cluster: &Cluster<Cassandra>, next: &Open) -> bool {
    ledger::last_segment(cluster).filter(|last| matches!(last.command.goal, Goal::Cycle(_))).is_some_and(|last| {
        let work = last.ended_at.duration_since(last.began_at).min(LONGEST_WORK);
        cluster.now().duration_since(last.ended_at) < RepairSpec::of(cluster).pause_after(work, next.verifies)
    })
}

/// An operation takes these keyspaces in order, and each segment follows from the last.
pub fn requested(
    cluster: &Cluster<Cassandra>,
    task: &Task,
    keyspaces: &[&str],
    tables: Vec<String>,
) -> Option<Segment> {
    let goal = Goal::Operation { name: task.operation.to_owned(), tables };
    let last = task.last().and_then(ledger::segment_in).map(|it| (it.command, it.ended_at.duration_since(it.began_at)));
    let (keyspace, span) = match &last {
        Some((last, took)) if last.span.1 < WHOLE && keyspaces.contains(&last.keyspace.as_str()) => {
            (last.keyspace.as_str(), Span(last.span.1, WHOLE).take(segment::next_width(last.span.width(), *took)))
        }
        _ => {
            let is_later = |name: &&&str| last.as_ref().is_none_or(|(last, _)| **name > last.keyspace.as_str());
            (*keyspaces.iter().find(is_later)?, Span::ALL.take(goal.first_width(cluster)))
        }
    };
    Some(Segment::of_member(keyspace, goal, span))
}
