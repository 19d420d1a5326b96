//! Who joined, left or went down, worked out from successive looks at a cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use crate::pod::{self, Incarnation};
use crate::status::Status;

/// How long an undisturbed server may refuse clients before it counts as down. During an election all of them do, and
/// a ZooKeeper server that wrongly takes itself for the winner can go on for `initLimit`, which is 20 seconds.
const ELECTION: Duration = Duration::from_secs(30);

/// What the database itself says, by pod name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct View {
    /// `None` when no server could say.
    pub members: Option<BTreeSet<String>>,
    /// The version of each server that serves clients.
    pub serving: BTreeMap<String, String>,
}

/// Only the database's members count: a pod that has yet to join, or has left, is never down.
///
/// A member is down from when its pod is deleted or its container stops until it serves again. Pod readiness plays no
/// part, since it is the operator's own claim.
#[derive(Debug, Default)]
pub struct History {
    /// The members that joined, in order; those that were first seen together share an entry.
    pub joins: Vec<Vec<String>>,
    /// The same for those that left.
    pub departures: Vec<Vec<String>>,
    /// A member's name for each time that it went down, in order.
    pub outages: Vec<String>,
    /// Each distinct status, with what the database said just after.
    pub looks: Vec<(Status, View)>,
    members: BTreeMap<String, Member>,
}

#[derive(Debug)]
struct Member {
    incarnation: Option<Incarnation>,
    last_served: Instant,
    down: bool,
}

impl History {
    pub fn statuses(&self) -> impl Iterator<Item = &Status> {
        self.looks.iter().map(|(status, _)| status)
    }

    /// The values that a field of the member's entry in a report went through.
    pub fn stages(&self, report: &str, member: &str, field: &str) -> Vec<&str> {
        let mut stages: Vec<_> = self.statuses().filter_map(|status| status.report_on(report, member, field)).collect();
        stages.dedup();
        stages
    }

    /// Fails unless status announced the version change, and called it done only when it was.
    pub fn ensure_upgrade_reported(&self, old: &str, new: &str) -> Result<()> {
        let announced = self.statuses().any(|status| {
            status.require("Upgrading", true).is_ok()
                && status.current_version.as_deref() == Some(old)
                && status.target_version.as_deref() == Some(new)
        });
        ensure!(announced, "status never showed an upgrade from {old} to {new}");
        for (_, view) in self.looks.iter().filter(|(status, _)| status.current_version.as_deref() == Some(new)) {
            ensure!(view.serving.values().all(|version| version == new), "currentVersion moved early: {view:?}");
        }
        Ok(())
    }

    pub(crate) fn record(&mut self, status: Status, pods: &[Pod], view: View) -> Result<()> {
        let incarnation = |name: &str| pods.iter().find(|pod| pod.name_any() == name).and_then(pod::incarnation);
        if self.looks.is_empty() {
            let members = view.members.as_ref().context("no server answers as the watch begins")?;
            self.members = members.iter().map(|name| (name.clone(), Member::up(incarnation(name)))).collect();
        } else if let Some(members) = &view.members {
            let joined: Vec<_> = members.iter().filter(|name| !self.members.contains_key(*name)).cloned().collect();
            let left: Vec<_> = self.members.keys().filter(|name| !members.contains(*name)).cloned().collect();
            self.members.retain(|name, _| members.contains(name));
            self.members.extend(joined.iter().map(|name| (name.clone(), Member::up(incarnation(name)))));
            self.joins.extend((!joined.is_empty()).then_some(joined));
            self.departures.extend((!left.is_empty()).then_some(left));
        }

        for (name, member) in &mut self.members {
            let incarnation = incarnation(name);
            let disturbed = incarnation.is_none() || incarnation != member.incarnation;
            let serves = incarnation.is_some() && view.serving.contains_key(name);
            if !member.down && (disturbed || (!serves && member.last_served.elapsed() > ELECTION)) {
                member.down = true;
                self.outages.push(name.clone());
            }
            if serves {
                *member = Member::up(incarnation);
            }
        }

        let look = (status, view);
        if self.looks.last() != Some(&look) {
            self.looks.push(look);
        }
        let down: Vec<_> = self.members.iter().filter(|(_, member)| member.down).map(|(name, _)| name).collect();
        ensure!(down.len() < 2, "{down:?} are down together; the outages so far: {:?}", self.outages);
        Ok(())
    }
}

impl Member {
    fn up(incarnation: Option<Incarnation>) -> Self {
        Self { incarnation, last_served: Instant::now(), down: false }
    }
}
