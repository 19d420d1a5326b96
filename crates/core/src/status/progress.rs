//! The upscale, upgrade and downscale reports.

use super::basis::Basis;
use crate::api::checks::{ONE_AT_A_TIME, SAFE_TOGETHER};
use crate::api::status::{
    DownscaleNode, DownscaleReport, InProgress, Report, ShutdownStatus, UpgradeNode, UpgradeStatus, UpscaleNode,
    UpscaleStatus,
};
use crate::engine::contract::Engine;
use crate::plan::agenda::{self, Turn};
use crate::plan::round;
use crate::stored::life::MemberState;
use crate::stored::slot::SlotAction;
use crate::view::cluster::Cluster;
use crate::view::due;
use crate::view::member::Member;
use crate::view::verdict::Wait;

/// Each member's checks look at every other, so a larger cluster reports only those of the member that is next.
const ALL_JUDGED_UP_TO: usize = 50;

pub(super) fn reports<E: Engine>(cluster: &Cluster<E>, basis: &Basis) -> InProgress {
    let reporter = Reporter { cluster, turn: agenda::current(cluster), wait: basis.wait };
    let mut members: Vec<&Member> = cluster.members.iter().collect();
    members.sort_by_key(|member| member.name);
    let previous = &basis.previous.in_progress;

    let mut joining: Vec<UpscaleNode> = members.iter().filter_map(|member| reporter.upscale(member)).collect();
    joining.extend(due::unplanned(cluster).map(|name| UpscaleNode {
        name,
        status: UpscaleStatus::Pending,
        message: Some("its old pod and claim have yet to go".to_owned()),
    }));
    joining.sort_by(|left, right| left.name.cmp(&right.name));
    let restarting = members.iter().filter_map(|member| reporter.upgrade(member)).collect();

    let before = previous.downscale.as_ref().map(|downscale| &downscale.report);
    let leaving: Vec<DownscaleNode> = members.iter().filter_map(|member| reporter.downscale(member, before)).collect();
    let stalled = leaving.iter().any(|node| node.shutdown_status == ShutdownStatus::Stalled).then_some(true);
    InProgress {
        upscale: Some(stamp(joining, previous.upscale.as_ref(), basis)),
        upgrade: Some(stamp(restarting, previous.upgrade.as_ref(), basis)),
        downscale: Some(DownscaleReport { report: stamp(leaving, before, basis), stalled }),
    }
}

fn stamp<Node: PartialEq>(nodes: Vec<Node>, previous: Option<&Report<Node>>, basis: &Basis) -> Report<Node> {
    let unchanged = previous.filter(|before| before.nodes == nodes);
    Report { last_updated_time: unchanged.map_or(basis.now, |before| before.last_updated_time), nodes }
}

struct Reporter<'c, 'a, E: Engine> {
    cluster: &'c Cluster<'a, E>,
    turn: Option<Turn<'c, 'a>>,
    wait: Option<&'c Wait>,
}

impl<E: Engine> Reporter<'_, '_, E> {
    fn has_turn(&self, member: &Member) -> bool {
        self.turn.is_some_and(|(_, holder)| holder.name == member.name)
            || self.cluster.record.slot.as_ref().is_some_and(|slot| slot.has(member.name))
    }

    /// What the planner waits for, if it is this member's turn.
    fn holdup(&self, member: &Member) -> Option<Wait> {
        let is_of_the_rack = self.turn.is_some_and(|(_, holder)| holder.rack == member.rack && member.is_joined());
        match self.cluster.record.slot.as_ref().and_then(|slot| slot.left_out.as_ref()) {
            _ if self.has_turn(member) => self.wait.cloned(),
            Some(why) if is_of_the_rack => Some(Wait::new(SAFE_TOGETHER, why)),
            _ => Some(Wait::new(ONE_AT_A_TIME, "it waits for its turn")),
        }
    }

    fn upscale(&self, member: &Member) -> Option<UpscaleNode> {
        let (status, wait) = match member.state {
            MemberState::Planned => {
                (UpscaleStatus::Pending, member.pod.and_then(|_| member.pod_trouble()).or(self.holdup(member)))
            }
            MemberState::Founding | MemberState::Joining if member.wanted => {
                (UpscaleStatus::Expected, member.trouble())
            }
            _ => return None,
        };
        Some(UpscaleNode { name: member.name.to_owned(), status, message: wait.map(|wait| wait.message) })
    }

    fn upgrade(&self, member: &Member) -> Option<UpgradeNode> {
        let slot = self.cluster.record.slot.as_ref();
        let own_slot = slot.filter(|slot| slot.action == SlotAction::Restart && slot.has(member.name));
        let deleted = own_slot.is_some_and(|slot| !member.is_in_old_pod(slot));
        let name = member.name.to_owned();
        if deleted {
            let message = self.holdup(member).map(|wait| wait.message);
            return Some(UpgradeNode { name, status: UpgradeStatus::Deleted, predicate: None, message });
        }
        if !due::needs_restart(self.cluster, member) {
            return None;
        }
        let is_judged = slot.is_none() && (self.cluster.members.len() <= ALL_JUDGED_UP_TO || self.has_turn(member));
        let own_check = is_judged.then(|| round::may_restart(self.cluster, member).verdict().err()).flatten();
        let (predicate, message) =
            own_check.or(self.holdup(member)).map(|wait| (wait.check.name.to_owned(), wait.message)).unzip();
        Some(UpgradeNode { name, status: UpgradeStatus::Pending, predicate, message })
    }

    fn downscale(&self, member: &Member, previous: Option<&Report<DownscaleNode>>) -> Option<DownscaleNode> {
        let held = || self.holdup(member).map(|wait| wait.message);
        let (shutdown_status, explanation) = match member.state {
            MemberState::Left => (ShutdownStatus::Complete, None),
            MemberState::Planned => return None,
            state if member.wanted && state != MemberState::Leaving => return None,
            state => {
                // A hand-over cannot be seen while the database does not answer.
                let before = previous.and_then(|report| report.nodes.iter().find(|node| node.name == member.name));
                if let Some(before) = before.filter(|_| self.cluster.observation.serving.is_none()) {
                    return Some(before.clone());
                }
                let stuck = self.has_turn(member) && self.cluster.is_stalled();
                match E::REPORTS.departure(self.cluster, member) {
                    Some((status, explanation)) => (status, Some(explanation)),
                    None if stuck && !self.cluster.controls.paused => (ShutdownStatus::Stalled, held()),
                    None if state == MemberState::Leaving => (ShutdownStatus::InProgress, held()),
                    None => (ShutdownStatus::NotStarted, held()),
                }
            }
        };
        Some(DownscaleNode { name: member.name.to_owned(), shutdown_status, explanation })
    }
}
