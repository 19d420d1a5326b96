//! When a member may stop, and what comes before.

use rackwright_core::engine::Restarts;
use rackwright_core::view::{Checks, Cluster, Member, Progress, Wait};

use crate::checks::{DRAINED, REPLICAS_UP};
use crate::command::Request;
use crate::copies::{self, AtRisk};
use crate::facts::Mode;
use crate::keyspaces::AUTH;
use crate::{Cassandra, Command, placement, upkeep};

/// The planner asks only after the members that stay. One that is to leave has its share of each quorum until it has.
pub fn may_restart(cluster: &Cluster<Cassandra>, members: &[&Member]) -> Checks {
    let leavers = cluster.members.iter().filter(|other| other.is_joined() && !other.wanted);
    let holds_back = |leaver: &&Member| !leaver.is_up() && members.iter().any(|member| member.name != leaver.name);
    let down = leavers.filter(holds_back).map(|leaver| {
        let message = format!("{} still has its share of the data, and is not up; bring it back", leaver.name);
        Wait::on(REPLICAS_UP, leaver.name, message)
    });
    // The upkeep that is due may be the very job that hangs.
    let stops_job = members.iter().all(|member| cluster.restarts_to_stop_job(member));
    Checks::new().unless(REPLICAS_UP, down).and(if stops_job { Checks::new() } else { upkeep::done(cluster) })
}

impl Restarts<Self> for Cassandra {
    fn may_go_together(&self, cluster: &Cluster<Self>, members: &[&Member]) -> Checks {
        placement::survives_round(cluster, members)
    }

    fn prepare(&self, cluster: &Cluster<Self>, member: &Member) -> Progress<Command> {
        match cluster.facts.nodes.get(member.name).map(|node| node.mode) {
            Some(Mode::Draining) => {
                Progress::Wait(Wait::on(DRAINED, member.name, format!("{} is draining", member.name)))
            }
            Some(Mode::Normal | Mode::DecommissionFailed) => Progress::Do(Command::to(member.name, Request::Drain)),
            // One that is not serving has nothing to drain, and one that does not answer drains when it is told to stop.
            _ => Progress::Done,
        }
    }

    fn warning(&self, cluster: &Cluster<Self>, member: &Member) -> Option<String> {
        cluster.facts.keyspaces.as_ref()?.of_users().next()?;
        let AtRisk { single, unrepaired } = copies::at_risk(cluster, member);
        let have = if unrepaired.is_empty() { "have" } else { "may have" };
        let mut keyspaces = [single, unrepaired].concat();
        keyspaces.retain(|name| name != AUTH);
        (!keyspaces.is_empty()).then(|| {
            format!(
                "some rows of {} {have} their only copy on {}, and are away until it is back",
                keyspaces.join(", "),
                member.name
            )
        })
    }
}
