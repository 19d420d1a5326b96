//! The commands that can take hours, and what the nodes say of them.

use rackwright_core::engine::{JobState, Jobs, Sighting};

use crate::command::{Job, Request, Stoppable};
use crate::facts::{Compaction, Facts, Mode, Node, Repair};
use crate::{Cassandra, Command};

impl Jobs<Self> for Cassandra {
    fn member<'c>(&self, command: &'c Command) -> Option<&'c str> {
        let is_long = matches!(
            command.request,
            Request::CleanUp { .. }
                | Request::Rebuild { .. }
                | Request::Repair(_)
                | Request::RepairRoles { .. }
                | Request::Decommission { .. }
                | Request::RemoveDead { .. }
                | Request::Task { .. }
        );
        is_long.then_some(&command.member)
    }

    fn sight(&self, facts: &Facts, command: &Command, receipt: Option<&str>) -> Sighting {
        let Some(node) = facts.nodes.get(&command.member).filter(|node| node.mode != Mode::Starting) else {
            return Sighting { state: JobState::Unknown, mark: 0 };
        };
        let everywhere = |mark: &dyn Fn(&Node) -> u32| sum(facts.nodes.values().map(mark));
        match (&command.request, command.request.stoppable()) {
            (_, Some(Stoppable::Cleanup)) => compacting(node, Compaction::Cleanup),
            (_, Some(Stoppable::Upgrade)) => compacting(node, Compaction::Upgrade),
            (_, Some(Stoppable::Repair)) => Sighting { state: repair(facts, receipt), mark: everywhere(&repair_mark) },
            // Indexes are built from what has arrived before its stream ends.
            (request, _) if request.is_rebuild() => {
                let mark = sum([streamed(node), compacted(node, |kind| kind == Compaction::Other)]);
                seen(node.streams.iter().any(|stream| stream.is_rebuild), mark)
            }
            (Request::Decommission { .. }, _) => {
                seen(node.mode == Mode::Leaving && node.is_streaming(), streamed(node))
            }
            (Request::RemoveDead { .. }, _) => seen(node.is_removing, everywhere(&streamed)),
            _ => seen(false, 0),
        }
    }

    fn stuck_on(&self, facts: &Facts, command: &Command) -> Vec<String> {
        let is_repair = command.request.stoppable() == Some(Stoppable::Repair);
        facts.nodes.iter().filter(|(_, node)| is_repair && node.is_repairing()).map(|(name, _)| name.clone()).collect()
    }

    fn stop(&self, command: &Command) -> Option<Command> {
        Some(Command::to(&command.member, Request::Stop(command.request.stoppable()?)))
    }

    fn again(&self, mut command: Command) -> Command {
        if let Request::Task { job: Job::Snapshot { may_exist, .. }, .. } = &mut command.request {
            *may_exist = true;
        }
        command
    }
}

fn seen(is_running: bool, mark: u32) -> Sighting {
    Sighting { state: if is_running { JobState::Running } else { JobState::Idle }, mark }
}

/// Until it shows, it may be queued behind any other compaction.
fn compacting(node: &Node, kind: Compaction) -> Sighting {
    let is_running = node.runs(kind);
    seen(is_running, compacted(node, |other| other == kind || !is_running))
}

fn repair(facts: &Facts, receipt: Option<&str>) -> JobState {
    let Some(receipt) = receipt else { return JobState::Idle };
    match facts.repairs.get(receipt) {
        Some(Repair::Running) => JobState::Running,
        Some(Repair::Ended(result)) => JobState::Ended(result.clone()),
        // Its coordinator tells of it again when it ends.
        Some(Repair::Forgotten) if facts.nodes.values().any(Node::is_repairing) => JobState::Running,
        Some(Repair::Forgotten) => JobState::Idle,
        None => JobState::Unknown,
    }
}

fn repair_mark(node: &Node) -> u32 {
    sum([node.validations, streamed(node), compacted(node, |kind| kind == Compaction::Validation)])
}

fn streamed(node: &Node) -> u32 {
    sum(node.streams.iter().map(|stream| stream.mark))
}

fn compacted(node: &Node, counts: impl Fn(Compaction) -> bool) -> u32 {
    sum(node.compactions.iter().filter(|(kind, _)| counts(*kind)).map(|(_, mark)| *mark))
}

fn sum(marks: impl IntoIterator<Item = u32>) -> u32 {
    marks.into_iter().fold(0, u32::wrapping_add)
}
