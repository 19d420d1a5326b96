//! Work that disrupts nothing, and so takes no turn.

use std::iter::from_fn;

use super::step::{Next, Step, Write};
use super::{agenda, command, jobs, record_copies};
use crate::api::checks::{COMMAND_DONE, ONE_AT_A_TIME};
use crate::engine::capabilities::upkeep::{Chore, Scheduled};
use crate::engine::contract::Engine;
use crate::engine::permit;
use crate::stored::job::Purpose;
use crate::stored::notes::NoteChange;
use crate::view::calls::Call;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::verdict::Wait;

/// The kubelet's copy of the roster can be older than a nudge, so one that did not help is repeated, ever more rarely.
const NUDGE_SECONDS: i64 = 2;

/// Hurries the record, the roster and the bundle to each launcher that has something in them to act on.
pub(super) fn nudge<E: Engine>(cluster: &Cluster<E>) -> Vec<Next<E>> {
    let (progress_at, bundle) = (cluster.record.progress_at, cluster.record.bundle.as_ref());
    let news_at =
        bundle.map(|bundle| bundle.since).into_iter().chain(cluster.record.errand_at).fold(progress_at, Ord::max);
    let interval = NUDGE_SECONDS.max(cluster.seconds_since(news_at) / 2);
    let live_note = permit::live_note::<E>(&cluster.roster);
    let witnesses = record_copies::awaited(cluster);
    let is_behind = |member: &&Member| match (member.idle_volume(), member.launcher) {
        _ if cluster.is_behind_on_errand(member) || member.is_among(&witnesses) => true,
        (Some(stamp), _) => permit::permit::<E>(&cluster.roster, member.name, stamp).is_some(),
        (None, Some(_)) => {
            member.is_running()
                && member.state.is_permitted()
                && (member.live_note() != live_note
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

/// A database that the operator has no member in is only looked at.
pub(super) fn is_welcome<E: Engine>(cluster: &Cluster<E>) -> bool {
    cluster.record.outside.as_ref().is_none_or(|outside| outside.is_entered())
}

/// There can be a chore for each member, so none is taken up before it is asked for.
pub(super) fn next<E: Engine>(cluster: &Cluster<E>) -> impl Iterator<Item = Next<E>> {
    let is_due = |chore: &Chore<E::Command>| match chore {
        Chore::Note(note) | Chore::DoAndNote(_, note) => !cluster.record.notes.reflect(note),
        Chore::Do(_) | Chore::Attempt(_) | Chore::Wait(_) => true,
    };
    let mut chores = E::UPKEEP.chores(cluster).into_iter().filter(is_due).peekable();
    let offers = from_fn(move || {
        let offer = match chores.next()? {
            // Notes that stand together are one write.
            Chore::Note(first) => Ok(cluster.write(|record| {
                record.note(&first, cluster.now());
                while let Some(Chore::Note(next)) = chores.next_if(|chore| matches!(chore, Chore::Note(_))) {
                    record.note(&next, cluster.now());
                }
            })),
            Chore::Do(command) => carry_out(cluster, command, None),
            Chore::DoAndNote(command, note) => {
                let is_job = |command: &E::Command| E::JOBS.member(command).is_some();
                // Jobs that stand together run in that order, so the later ones wait whatever becomes of this.
                while chores
                    .next_if(|it| is_job(&command) && matches!(it, Chore::DoAndNote(next, _) if is_job(next)))
                    .is_some()
                {}
                carry_out(cluster, command, Some(note))
            }
            Chore::Attempt(command) => as_job(cluster, Purpose::Attempt, &command),
            Chore::Wait(wait) => Err(wait),
        };
        Some(offer)
    });
    // Moving data is progress. It is written down only as often as the deadline needs.
    let stale = cluster.seconds_since(cluster.record.progress_at) * 2 > cluster.deadline_seconds();
    let progress = cluster.observation.moving_data && stale && agenda::current(cluster).is_some();
    offers.chain(progress.then(|| Ok(cluster.advance(|_| ()))))
}

/// Its waits are told to nobody. They only say that the cluster is not at rest.
pub(super) fn scheduled<E: Engine>(cluster: &Cluster<E>) -> Option<Next<E>> {
    if cluster.record.slot.is_some()
        || cluster.controls.paused
        || cluster.is_restoring()
        || cluster.is_called_off()
        || !is_welcome(cluster)
    {
        return None;
    }
    match E::UPKEEP.scheduled(cluster) {
        Scheduled::Nothing => None,
        Scheduled::Resting => Some(Err(Wait::new(COMMAND_DONE, "scheduled upkeep goes on after a pause"))),
        Scheduled::Attempt(command) => Some(as_job(cluster, Purpose::Scheduled, &command)),
    }
}

fn as_job<E: Engine>(cluster: &Cluster<E>, purpose: Purpose, command: &E::Command) -> Next<E> {
    let member = E::JOBS.member(command).unwrap_or_default();
    if cluster.has_urgent_replacement() {
        return Err(Wait::on(ONE_AT_A_TIME, member, format!("a member is replaced first, and then: {command}")));
    }
    jobs::send::next(cluster, purpose, member, command)
}

fn carry_out<E: Engine>(cluster: &Cluster<E>, command: E::Command, note: Option<NoteChange>) -> Next<E> {
    if E::JOBS.member(&command).is_some() {
        let note_was = note.as_ref().and_then(|note| cluster.record.notes.before(note)).cloned();
        return as_job(cluster, Purpose::Chore { note, note_was }, &command);
    }
    let has_succeeded =
        cluster.snapshot.call(&command::request(&command, note.clone())).is_some_and(Call::has_succeeded);
    Ok(match note {
        Some(note) if has_succeeded => cluster.advance(|record| record.note(&note, cluster.now())),
        note => command::send(command, None, note),
    })
}
