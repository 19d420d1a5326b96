//! When a cluster's next pass is due.

use std::pin::pin;
use std::time::Duration;

use rackwright_core::internal::{Error, LONGEST_REST, Outcome, Waiting};
use tokio::sync::{Mutex, Semaphore, SemaphorePermit};
use tokio::time::{Instant, Interval, MissedTickBehavior, interval, timeout};

const FASTEST_POLL: Duration = Duration::from_millis(250);
/// Nobody waits for scheduled upkeep, and much of a fleet has some.
const FASTEST_POLL_OF_UPKEEP: Duration = Duration::from_secs(2);
pub const SLOWEST_POLL: Duration = Duration::from_secs(15);
/// Each pass holds several connections to each member, so a thousand at once would take more memory than all else.
const PASSES_AT_ONCE: usize = 16;
/// A pass that takes longer goes on without its place, so that clusters that hang cannot fill them all.
const LONGEST_HOLD: Duration = Duration::from_secs(1);
/// This bounds what the clusters that have to be asked can cost. Up to 75 are each asked every [`SLOWEST_POLL`].
const BETWEEN_PASSES_AT_REST: Duration = Duration::from_millis(200);

/// The passes that no event has asked for take turns: first come, first served. One that stops waiting drops out.
pub struct Turns {
    places: Semaphore,
    at_rest: Mutex<Interval>,
}

impl Default for Turns {
    fn default() -> Self {
        let mut ticks = interval(BETWEEN_PASSES_AT_REST);
        // Idle time is not saved up for a burst.
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self { places: Semaphore::new(PASSES_AT_ONCE), at_rest: Mutex::new(ticks) }
    }
}

impl Turns {
    pub async fn place(&self) -> Place<'_> {
        Place(self.places.acquire().await.ok())
    }

    pub async fn turn_at_rest(&self) {
        self.at_rest.lock().await.tick().await;
    }
}

/// Among the passes that run at once after a start, or on news from launchers. The default is none.
#[derive(Default)]
pub struct Place<'a>(Option<SemaphorePermit<'a>>);

impl Place<'_> {
    pub async fn hold_during<T>(&mut self, pass: impl Future<Output = T>) -> T {
        let mut pass = pin!(pass);
        if let Some(_held) = self.0.take()
            && let Ok(outcome) = timeout(LONGEST_HOLD, &mut pass).await
        {
            return outcome;
        }
        pass.await
    }
}

/// One cluster's.
pub struct Pace {
    last_change: Instant,
    /// When it last changed, or a launcher had news.
    last_stir: Option<Instant>,
    /// The first rest is cut at random, so that a fleet's do not all end together.
    longest_rest: Duration,
    /// How many passes in a row have failed or met a conflict.
    setbacks: u32,
}

#[derive(Clone, Copy)]
pub enum Due {
    /// No watch event brings it forward.
    Backoff(Duration),
    Poll(Duration),
    /// After this long, in its turn.
    AtRest(Duration),
    /// The same, if its launchers are watching. Else it is asked as any other.
    Watched(Duration),
}

impl Pace {
    pub fn new() -> Self {
        let longest_rest = rand::random_range(SLOWEST_POLL..LONGEST_REST);
        Self { last_change: Instant::now(), last_stir: None, longest_rest, setbacks: 0 }
    }

    pub fn note_news(&mut self) {
        self.last_stir = Some(Instant::now());
    }

    /// The pass after a change may have seen a state that fell between two glances, or have lost a reply. So it is checked
    /// a few times, further and further apart.
    fn rest(&mut self) -> Duration {
        let longest = std::mem::replace(&mut self.longest_rest, LONGEST_REST);
        self.last_stir.map_or(longest, |stir| (stir.elapsed() * 3).max(SLOWEST_POLL))
    }

    pub fn after(&mut self, outcome: &Result<Outcome, Error>) -> Due {
        if let Err(_) | Ok(Outcome::Acted { result: Err(Error::Outdated), .. }) = outcome {
            self.setbacks += 1;
            return Due::Backoff((Duration::from_millis(10) * 2_u32.pow(self.setbacks.min(12))).min(SLOWEST_POLL));
        }
        self.setbacks = 0;
        if let Ok(Outcome::Acted { result: Ok(()), .. } | Outcome::Idle { status_changed: true, .. }) = outcome {
            self.last_change = Instant::now();
            self.note_news();
        }
        match outcome {
            Ok(Outcome::Acted { .. }) => Due::Poll(Duration::ZERO),
            Ok(Outcome::Idle { rest: Some(rest), .. }) => Due::Watched(self.rest().min(*rest)),
            Ok(Outcome::Idle { waiting: Some(Waiting { until: Some(_), .. }), has_scheduled_work: false, .. }) => {
                Due::AtRest(SLOWEST_POLL)
            }
            // No watch tells of the database. The longer nothing has changed, the less often it is asked.
            Ok(Outcome::Idle { waiting: Some(_), .. }) => {
                Due::Poll((self.last_change.elapsed() / 10).clamp(FASTEST_POLL, SLOWEST_POLL))
            }
            Ok(Outcome::Idle { has_scheduled_work: true, .. }) => {
                Due::AtRest((self.last_change.elapsed() / 2).clamp(FASTEST_POLL_OF_UPKEEP, SLOWEST_POLL))
            }
            _ => Due::AtRest(SLOWEST_POLL),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use futures::FutureExt;
    use futures::future::join_all;

    use super::*;

    async fn all_places(turns: &Turns) -> Vec<Place<'_>> {
        let places = join_all((0..PASSES_AT_ONCE).map(|_| turns.place())).await;
        assert!(turns.place().now_or_never().is_none());
        places
    }

    #[tokio::test(start_paused = true)]
    async fn after_news_the_rests_grow_back_to_the_longest() {
        let (mut pace, mut rests) = (Pace::new(), Vec::new());
        let (waiting, refusals, rest) = (None, Vec::new(), Some(LONGEST_REST));
        let idle = Ok(Outcome::Idle { waiting, has_scheduled_work: false, status_changed: false, refusals, rest });
        pace.note_news();
        for _ in 0..6 {
            let Due::Watched(rest) = pace.after(&idle) else { panic!("it is polled") };
            rests.push(rest.as_secs());
            tokio::time::sleep(rest).await;
        }
        assert_eq!(rests, [15, 45, 180, 720, 1800, 1800]);
    }

    #[tokio::test]
    async fn a_pass_that_ends_makes_room_for_another() {
        let turns = Turns::default();
        let mut places = all_places(&turns).await;
        places[0].hold_during(async {}).await;
        assert!(turns.place().now_or_never().is_some());
    }

    #[tokio::test]
    async fn a_pass_that_hangs_gives_its_place_up_and_goes_on() {
        let turns = Turns::default();
        let mut places = all_places(&turns).await;
        tokio::select! {
            () = places[0].hold_during(pending()) => panic!("the pass was cut short"),
            place = timeout(Duration::from_secs(60), turns.place()) => assert!(place.is_ok()),
        }
    }
}
