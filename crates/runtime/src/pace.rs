//! When a cluster's next pass is due.

use std::pin::pin;
use std::time::Duration;

use rackwright_core::internal::{Error, Outcome, Waiting};
use tokio::sync::{Mutex, Semaphore, SemaphorePermit};
use tokio::time::{Instant, Interval, MissedTickBehavior, interval, timeout};

const FASTEST_POLL: Duration = Duration::from_millis(250);
/// Nobody waits for scheduled upkeep, and much of a fleet has some.
const FASTEST_POLL_OF_UPKEEP: Duration = Duration::from_secs(2);
const SLOWEST_POLL: Duration = Duration::from_secs(15);
/// Each pass holds several connections to each member, so a thousand at once would take more memory than all else.
const FIRST_PASSES_AT_ONCE: usize = 16;
/// A first pass that takes longer goes on without its place, so that clusters that hang cannot fill them all.
const LONGEST_HOLD: Duration = Duration::from_secs(1);
/// This bounds what any number of clusters at rest can cost. Up to 75 are each asked every [`SLOWEST_POLL`].
const BETWEEN_PASSES_AT_REST: Duration = Duration::from_millis(200);

/// The passes that no event has asked for take turns: first come, first served. One that stops waiting drops out.
pub struct Turns {
    first: Semaphore,
    at_rest: Mutex<Interval>,
}

impl Default for Turns {
    fn default() -> Self {
        let mut ticks = interval(BETWEEN_PASSES_AT_REST);
        // Idle time is not saved up for a burst.
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self { first: Semaphore::new(FIRST_PASSES_AT_ONCE), at_rest: Mutex::new(ticks) }
    }
}

impl Turns {
    pub async fn place_for_first_pass(&self) -> Place<'_> {
        Place(self.first.acquire().await.ok())
    }

    pub async fn turn_at_rest(&self) {
        self.at_rest.lock().await.tick().await;
    }
}

/// Among the first passes that run at once. The default is none.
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
}

impl Pace {
    pub fn new() -> Self {
        Self { last_change: Instant::now(), setbacks: 0 }
    }

    pub fn after(&mut self, outcome: &Result<Outcome, Error>) -> Due {
        if let Err(_) | Ok(Outcome::Acted { result: Err(Error::Outdated), .. }) = outcome {
            self.setbacks += 1;
            return Due::Backoff((Duration::from_millis(10) * 2_u32.pow(self.setbacks.min(12))).min(SLOWEST_POLL));
        }
        self.setbacks = 0;
        if let Ok(Outcome::Acted { result: Ok(()), .. } | Outcome::Idle { status_changed: true, .. }) = outcome {
            self.last_change = Instant::now();
        }
        match outcome {
            Ok(Outcome::Acted { .. }) => Due::Poll(Duration::ZERO),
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
        let places = join_all((0..FIRST_PASSES_AT_ONCE).map(|_| turns.place_for_first_pass())).await;
        assert!(turns.place_for_first_pass().now_or_never().is_none());
        places
    }

    #[tokio::test]
    async fn a_first_pass_that_ends_makes_room_for_another() {
        let turns = Turns::default();
        let mut places = all_places(&turns).await;
        places[0].hold_during(async {}).await;
        assert!(turns.place_for_first_pass().now_or_never().is_some());
    }

    #[tokio::test]
    async fn a_first_pass_that_hangs_gives_its_place_up_and_goes_on() {
        let turns = Turns::default();
        let mut places = all_places(&turns).await;
        tokio::select! {
            () = places[0].hold_during(pending()) => panic!("the pass was cut short"),
            place = timeout(Duration::from_secs(60), turns.place_for_first_pass()) => assert!(place.is_ok()),
        }
    }
}
