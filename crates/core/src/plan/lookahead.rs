//! What the rules have queued up beyond their next step, so that a preview need not plan each of a thousand like
//! steps. Nothing here orders a step: each function takes a run from the queue that the rule itself goes by.

use std::cell::RefCell;

use super::step::{Milestone, Offers, Step, Write};
use super::{agenda, checks, command, decide, labels, objects, restart, volumes};
use crate::engine::capabilities::upkeep::Chore;
use crate::engine::contract::Engine;
use crate::render::object::Kind;
use crate::stored::life::{LifeEvent, MemberState};
use crate::stored::slot::{Slot, SlotAction};
use crate::view::cluster::Cluster;
use crate::view::due;
use crate::view::member::Member;
use crate::view::observation::Answers;
use crate::view::snapshot::Snapshot;

/// The members that come after the one in the slot, for as long as nothing tells their turns from its own.
pub fn like_turns<E: Engine>(snapshot: &Snapshot, answers: &Answers<E>, member: &str) -> Vec<String> {
    with_cluster(snapshot, answers, |cluster| {
        let (slot, member) = (cluster.record.slot.as_ref()?, cluster.member(member)?);
        let queue = match slot.action {
            SlotAction::Join => like_joins(cluster, member),
            SlotAction::Restart => like_restarts(cluster, slot, member),
            SlotAction::Remove | SlotAction::Replace => Vec::new(),
        };
        Some(queue.iter().map(|member| member.name.to_owned()).collect())
    })
}

fn like_joins<'c, 'a, E: Engine>(cluster: &'c Cluster<'a, E>, joiner: &Member) -> Vec<&'c Member<'a>> {
    let is_like = |other: &&Member| {
        cluster.rack_of(other).group == cluster.rack_of(joiner).group
            && checks::ready_for_permit(cluster, other).is_ok_and(|stamp| !stamp.used)
    };
    agenda::joiners(cluster).into_iter().take_while(is_like).collect()
}

fn like_restarts<'c, 'a, E: Engine>(cluster: &'c Cluster<'a, E>, slot: &Slot, member: &Member) -> Vec<&'c Member<'a>> {
    // By now it may have its new pod, so its own rank and cause are gone. The next member stands in for it.
    let mut queue = agenda::restarts(cluster).filter(|other| other.name != member.name).peekable();
    let kind = |it: &Member| {
        let role = (it.voter, it.view.leader, cluster.rack_of(it).plan().internal);
        let is_in_round = cluster.rolls_by_rack().then(|| slot.has(it.name));
        (role, is_in_round, E::RESTARTS.rank(cluster, it), due::restart_cause(cluster, it))
    };
    let first = queue.peek().filter(|next| !cluster.rolls_by_rack() || slot.has(next.name)).map(|next| kind(next));
    let is_like = |it: &&Member| Some(kind(it)) == first && restart::warning(cluster, it).is_none();
    let limit = cluster.topology.spec.shared.rollout.limit.filter(|_| !cluster.rolls_by_rack());
    let room = limit.map_or(usize::MAX, |limit| (limit as usize).saturating_sub(cluster.record.restarted.len()));
    queue.take_while(is_like).take(room).collect()
}

/// The record as it would be had these members had their turns: joined, or due for no restart once they have new pods.
pub fn skip_turns<E: Engine>(snapshot: &Snapshot, answers: &Answers<E>, names: &[String]) -> Option<Write<E::Command>> {
    with_cluster(snapshot, answers, |cluster| {
        let step = cluster.write(|record| {
            for member in names.iter().filter_map(|name| cluster.member(name)) {
                match member.idle_volume().filter(|_| member.state == MemberState::Planned) {
                    Some(stamp) => {
                        record.permit(member.name, LifeEvent::Admit, &stamp.volume, E::INFO.max_members);
                        record.member_mut(member.name).undergo(LifeEvent::Confirm);
                    }
                    None => restart::count_in(cluster, &[member], record),
                }
            }
        });
        Some(Some(step.write))
    })
}

/// Every member without a permit, in the order in which they join.
pub fn all_joiners<E: Engine>(snapshot: &Snapshot, answers: &Answers<E>) -> Vec<String> {
    with_cluster(snapshot, answers, |cluster| {
        let ready = agenda::joiners(cluster).into_iter().take_while(|it| checks::ready_for_permit(cluster, it).is_ok());
        Some(ready.map(|member| member.name.to_owned()).collect())
    })
}

/// The steps that a rule offers side by side with this one, none of which waits for another. `take` gets each in turn.
pub fn steps_beside<E: Engine>(
    snapshot: &Snapshot,
    answers: &Answers<E>,
    kind: Kind,
    take: impl FnMut(Step<E::Command>),
) {
    let take = RefCell::new(take);
    with_cluster(snapshot, answers, |cluster| {
        let offers: Offers<E> = match kind {
            Kind::StatefulSet => Box::new(objects::stateful_sets(cluster)),
            Kind::Service => Box::new(objects::services(cluster).into_iter()),
            Kind::PersistentVolumeClaim => Box::new(volumes::next(cluster).into_iter().chain(labels::next(cluster))),
            _ => return None,
        };
        let is_alike = |step: &Step<E::Command>| {
            matches!(step.write, Write::Apply { .. } | Write::GrowClaim { .. } | Write::Label { .. })
        };
        offers.flatten().filter(is_alike).for_each(&mut *take.borrow_mut());
        Some(())
    });
}

/// The jobs that the engine's chores have queued up behind the one that runs, and the record as it is after them.
pub fn queued_jobs<E: Engine>(
    snapshot: &Snapshot,
    answers: &Answers<E>,
) -> Option<(Vec<Milestone>, Write<E::Command>)> {
    with_cluster(snapshot, answers, |cluster| {
        let running = &cluster.record.jobs.values().next()?.description;
        let jobs = E::UPKEEP.chores(cluster).into_iter().filter_map(|chore| match chore {
            Chore::DoAndNote(command, note) if E::JOBS.member(&command).is_some() => Some((command, note)),
            _ => None,
        });
        let (commands, notes): (Vec<_>, Vec<_>) = jobs.skip_while(|(it, _)| it.to_string() != *running).skip(1).unzip();
        let step = cluster.write(|record| notes.iter().for_each(|note| record.note(note, cluster.now())));
        Some(Some((commands.iter().map(|command| command::milestone(command, None)).collect(), step.write)))
    })
}

/// Nothing follows while the cluster is paused.
fn with_cluster<E: Engine, T: Default>(
    snapshot: &Snapshot,
    answers: &Answers<E>,
    look: impl Fn(&Cluster<E>) -> Option<T>,
) -> T {
    decide::decide(snapshot, answers, |decided| {
        decided.cluster.ok().filter(|cluster| !cluster.controls.paused).and_then(&look).unwrap_or_default()
    })
}
