//! Work that disrupts nothing, and so takes no turn.

use super::{Next, agenda};
use crate::Engine;
use crate::cluster::{Cluster, Member};
use crate::engine::{Chore, STAGE_NOTE};
use crate::snapshot::Sent;
use crate::step::{Milestone, Step, Write, command_id};

/// The kubelet's copy of the roster can be older than a nudge, so one that did not help is repeated, ever more rarely.
const NUDGE_SECONDS: i64 = 2;

/// Hurries the roster and the bundle to each launcher that has something in them to act on.
pub(super) fn nudge<E: Engine>(cluster: &Cluster<E>) -> Vec<Next<E>> {
    let (progress_at, bundle) = (cluster.record.progress_at, cluster.record.bundle.as_ref());
    let news_at = bundle.map_or(progress_at, |bundle| bundle.since.max(progress_at));
    let interval = NUDGE_SECONDS.max(cluster.seconds_since(news_at) / 2);
    let is_behind = |member: &&Member| match (member.idle_volume(), member.launcher) {
        (Some(stamp), _) => cluster.roster.permit::<E>(member.name, stamp).is_some(),
        (None, Some(_)) => {
            member.is_running()
                && member.state.is_permitted()
                && (member.staged() != cluster.roster.live_note::<E>().map(String::as_str)
                    || member.bundle_edition() != bundle.map(|bundle| bundle.edition.as_str()))
        }
        // A launcher whose certificate has expired cannot say that it lacks the new one.
        (None, None) => {
            member.live_pod().zip(bundle).is_some_and(|(pod, bundle)| pod.running && pod.created < bundle.since)
        }
    };
    let nudges = cluster.members.iter().filter(is_behind).filter_map(|member| {
        let pod =
            member.pod.filter(|pod| pod.nudged_at.is_none_or(|at| cluster.seconds_since(at).abs() >= interval))?;
        Some(Ok(Step::new(Write::Nudge { pod: member.name.to_owned(), uid: pod.meta.uid.clone() })))
    });
    nudges.collect()
}

/// Each note's step is a whole record, and there can be one for each member, so none is made before it is asked for.
pub(super) fn next<E: Engine>(cluster: &Cluster<E>) -> impl Iterator<Item = Next<E>> {
    // Moving data is progress. It is written down only as often as the deadline needs.
    let stale = cluster.seconds_since(cluster.record.progress_at) * 2 > cluster.deadline_seconds();
    let progress = cluster.observation.moving_data && stale && agenda::current(cluster).is_some();
    let chores = E::chores(cluster).into_iter().filter_map(|chore| take_up(cluster, chore));
    chores.chain(progress.then(|| Ok(cluster.advance(|_| ()))))
}

fn take_up<E: Engine>(cluster: &Cluster<E>, chore: Chore<E::Command>) -> Option<Next<E>> {
    let step = match chore {
        Chore::Wait(wait) => return Some(Err(wait)),
        Chore::Forget { key } if !cluster.record.notes.contains_key(&key) => return None,
        Chore::Forget { key } => cluster.write(|record| drop(record.notes.remove(&key))),
        Chore::Remember { key, value } | Chore::DoAndRemember { key, value, .. }
            if cluster.record.notes.get(&key) == Some(&value) =>
        {
            return None;
        }
        Chore::Remember { key, value } if key == STAGE_NOTE => cluster.advance(|record| {
            record.restarted.clear();
            record.notes.insert(key, value);
        }),
        Chore::Remember { key, value } => cluster.write(|record| drop(record.notes.insert(key, value))),
        Chore::DoAndRemember { command, key, value }
            if cluster.snapshot.commands.get(&command_id(&command)) == Some(&Sent::Succeeded) =>
        {
            cluster.advance(|record| drop(record.notes.insert(key, value)))
        }
        Chore::Do(command) | Chore::DoAndRemember { command, .. } => {
            let milestone = Milestone::new("Command", command.to_string());
            Step::new(Write::Perform(command)).telling(milestone)
        }
    };
    Some(Ok(step))
}
