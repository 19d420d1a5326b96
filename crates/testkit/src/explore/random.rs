//! Seeded random histories, with more members or more faults than a search can take.
//!
//! An edit is played in a random order. Each history leaves that trunk at a random point, with faults and perhaps
//! another edit in quick succession, and then takes its course.

use std::collections::HashSet;
use std::mem::discriminant;
use std::ops::RangeInclusive;

use rackwright_core::engine::model::Model;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};

use super::disturbance::Origin;
use super::event::{Edit, Event};
use super::history::{History, LARGEST, LONGEST};
use super::report::Tally;
use super::situation::Situation;

pub const LARGE: RangeInclusive<u32> = 6..=LARGEST;
/// Two faults are enough to cost one of these its quorum.
pub const SMALL: RangeInclusive<u32> = 3..=5;
/// These have a rack of several members.
pub const WITH_ROUNDS: RangeInclusive<u32> = 5..=LARGEST;
const MOST_FAULTS: usize = 4;
const HISTORIES_PER_TRUNK: u64 = 25;

pub fn walk<M: Model>(origin: Origin, histories: u64, seed: u64) -> Tally {
    // Each history draws from a generator of its own, so that a change of the planner alters only those that it touches.
    let (start, mut seeds) = (History::from(Situation::<M>::at(origin)), StdRng::seed_from_u64(seed));
    let (mut tally, mut finished) = (Tally::default(), HashSet::new());
    let sizes = if SMALL.contains(&origin.members) { SMALL } else { *SMALL.end()..=LARGEST };
    let edit = |random: &mut StdRng| {
        let resize = Edit::Resize(random.random_range(sizes.clone()));
        *Edit::OTHER_THAN_SIZE.choose(random).filter(|_| random.random_ratio(2, 3)).unwrap_or(&resize)
    };
    while tally.histories < histories {
        let mut random = StdRng::from_rng(&mut seeds);
        let rollout = [Edit::Reconfigure, Edit::Upgrade, Edit::MissingImage];
        let first = if origin.by_rack { *rollout.choose(&mut random).expect("a constant") } else { edit(&mut random) };
        let trunk = trunk(start.clone(), first, &mut random);
        for _ in 0..HISTORIES_PER_TRUNK.min(histories - tally.histories) {
            let mut random = StdRng::from_rng(&mut seeds);
            let mut history = trunk.choose(&mut random).expect("a trunk has its edit").clone();
            let second_edit = random.random_ratio(1, 3).then(|| edit(&mut random));
            let outcome = disturb(&mut history, second_edit, &mut random, &mut tally);
            let outcome = outcome.and_then(|()| history.finish(&mut finished));
            tally.histories += 1;
            tally.events += history.events().len() as u64;
            outcome.unwrap_or_else(|violation| tally.note_failure(history.failure(origin, violation)));
        }
    }
    tally
}

/// The history after each event. A violation ends it, and is met again by those that branch off before.
fn trunk<M: Model>(mut history: History<M>, edit: Edit, random: &mut StdRng) -> Vec<History<M>> {
    let mut points = vec![history.clone()];
    let mut moved = history.take(Event::Edit(edit));
    while moved == Ok(true) && points.len() < LONGEST {
        points.push(history.clone());
        moved = take_motion(&mut history, random);
    }
    points
}

fn take_motion<M: Model>(history: &mut History<M>, random: &mut StdRng) -> Result<bool, String> {
    let mut motions = history.situation.motions();
    motions.shuffle(random);
    history.take_any(motions)
}

fn disturb<M: Model>(
    history: &mut History<M>,
    edit: Option<Edit>,
    random: &mut StdRng,
    tally: &mut Tally,
) -> Result<(), String> {
    let mut edits_or_faults = vec![None; random.random_range(1..=MOST_FAULTS)];
    edits_or_faults.extend(edit.map(Some));
    edits_or_faults.shuffle(random);
    for edit in edits_or_faults {
        let event = edit.map_or_else(|| fault(&history.situation, random, tally), Event::Edit);
        history.take(event)?;
        // Short gaps make disturbances overlap, and long ones reach the recovery.
        let longest_gap = *[2, 8, 32].choose(random).expect("a constant");
        for _ in 0..random.random_range(0..longest_gap) {
            let tries_motion = history.situation.pending().is_empty() || !random.random_ratio(1, 12);
            if tries_motion && take_motion(history, random)? {
                continue;
            }
            let mut others = history.situation.pending();
            others.extend((tries_motion && history.situation.may_wait()?).then_some(Event::Wait));
            let Some(event) = others.choose(random) else { break };
            history.take(event.clone())?;
        }
    }
    Ok(())
}

/// Each kind is as likely as any other, however many pods or caches it could befall.
fn fault<M: Model>(situation: &Situation<M>, random: &mut StdRng, tally: &mut Tally) -> Event {
    let step = situation.clone().apply(&Event::Operator).ok().and_then(|effect| effect.attempt).map(|step| step.kind);
    let mut faults = situation.faults();
    faults.retain(|fault| fault.can_meet(step));
    let kinds: Vec<_> = faults.chunk_by(|one, other| discriminant(one) == discriminant(other)).collect();
    let fault = kinds.choose(random).and_then(|kind| kind.choose(random)).expect("time can always jump");
    tally.note(fault, step);
    Event::Fault(fault.clone())
}
