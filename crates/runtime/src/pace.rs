//! When a cluster's next pass is due.

use std::time::Duration;

use rackwright_core::pass::{Error, Outcome};
use tokio::sync::Mutex;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval};

const FASTEST_POLL: Duration = Duration::from_millis(250);
const SLOWEST_POLL: Duration = Duration::from_secs(15);
/// Each pass holds several connections to each member, so a thousand at once would take more memory than all else.
const BETWEEN_FIRST_PASSES: Duration = Duration::from_millis(20);
/// This bounds what any number of clusters at rest can cost. Up to 120 are each asked every [`SLOWEST_POLL`].
const BETWEEN_PASSES_AT_REST: Duration = Duration::from_millis(125);

/// The passes that no event has asked for take turns. A cluster that hangs delays no turn.
pub struct Rota {
    pub first: Turns,
    pub at_rest: Turns,
}

/// First come, first served. One that stops waiting gives its place up.
pub struct Turns(Mutex<Interval>);

impl Default for Rota {
    fn default() -> Self {
        Self { first: Turns::every(BETWEEN_FIRST_PASSES), at_rest: Turns::every(BETWEEN_PASSES_AT_REST) }
    }
}

impl Turns {
    fn every(gap: Duration) -> Self {
        let mut ticks = interval(gap);
        // Idle time is not saved up for a burst.
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self(Mutex::new(ticks))
    }

    pub async fn wait(&self) {
        self.0.lock().await.tick().await;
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
            // No watch tells of the database. The longer nothing has changed, the less often it is asked.
            Ok(Outcome::Idle { waiting: Some(_), .. }) => {
                Due::Poll((self.last_change.elapsed() / 10).clamp(FASTEST_POLL, SLOWEST_POLL))
            }
            _ => Due::AtRest(SLOWEST_POLL),
        }
    }
}
