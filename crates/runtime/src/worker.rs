//! One task for each cluster, so that a hung database or a bad spec holds up no other.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use rackwright_core::Engine;
use rackwright_core::internal::Platform;
use rackwright_core::internal::{Error, Memory, Outcome, run_pass};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};
use tracing::{debug, error, info, warn};

use crate::cache::ClusterKey;
use crate::lookouts::Lookouts;
use crate::pace::{Due, Pace, Place, SLOWEST_POLL};
use crate::platform::Kubernetes;
use crate::shared::Shared;

/// Each launcher of a cluster tells of the same change.
const BETWEEN_NEWS: Duration = Duration::from_secs(1);

#[tracing::instrument(name = "worker", skip_all, fields(engine = key.engine, namespace = key.namespace, cluster = key.name))]
pub async fn run<E: Engine>(shared: Arc<Shared>, key: ClusterKey, wake: Arc<Notify>) {
    let mut place = shared.stopping.run_until_cancelled(first_turn(&shared, &wake)).await.unwrap_or_default();
    let platform = Kubernetes::<E>::new(shared.clone(), key.clone(), wake.clone());
    let mut memory = Memory::default();
    let mut pace = Pace::new();
    while !shared.stopping.is_cancelled() && !shared.cache.retire_worker(&key) {
        let start = Instant::now();
        // On the heap, so that a cluster between passes does not hold the room for one.
        let pass = AssertUnwindSafe(Box::pin(run_pass(&platform, &mut memory))).catch_unwind();
        let outcome = place.hold_during(pass).await.unwrap_or_else(|_| {
            error!("a pass panicked; this is a bug");
            Err(Error::Failed("the pass panicked".to_owned()))
        });
        log(&outcome);
        shared.metrics.count(&key, &outcome, start.elapsed());
        let due = pace.after(&outcome);
        match due {
            Due::Watched(_) => platform.memo().forget_all(),
            _ => platform.memo().forget_unused(),
        }
        match shared.stopping.run_until_cancelled(next_turn(&shared, &key, &wake, &platform.lookouts, due)).await {
            // News for a cluster that waits mostly leads to a write, so a look at the caches first would be time lost.
            Some(Cause::Watch) => memory.reads_live |= matches!(due, Due::Poll(_)),
            Some(Cause::Launcher(turn)) => {
                pace.note_news();
                place = turn;
            }
            Some(Cause::Time) | None => {}
        }
    }
    shared.metrics.forget(&key);
}

async fn first_turn<'a>(shared: &'a Shared, wake: &Notify) -> Place<'a> {
    shared.acting.cancelled().await;
    // The watches' first lists are no news.
    wake.notified().now_or_never();
    tokio::select! {
        place = shared.turns.place() => place,
        () = wake.notified() => Place::default(),
    }
}

/// Why a pass begins.
enum Cause<'a> {
    Time,
    Watch,
    Launcher(Place<'a>),
}

async fn next_turn<'a>(
    shared: &'a Shared,
    key: &ClusterKey,
    wake: &Notify,
    lookouts: &Lookouts,
    due: Due,
) -> Cause<'a> {
    let (is_watched, heeds_news) = (lookouts.follow(), !matches!(due, Due::Backoff(_)));
    let unprompted = async {
        match due {
            Due::Backoff(delay) | Due::Poll(delay) => return sleep(delay).await,
            Due::AtRest(delay) => sleep(delay).await,
            Due::Watched(delay) if is_watched.await => {
                shared.metrics.vouch_for(key, delay);
                sleep(delay).await;
            }
            Due::Watched(delay) => sleep(delay.min(SLOWEST_POLL)).await,
        }
        shared.turns.turn_at_rest().await;
    };
    let from_a_launcher = async {
        sleep(BETWEEN_NEWS).await;
        lookouts.news.notified().await;
        shared.turns.place().await
    };
    tokio::select! {
        () = unprompted => Cause::Time,
        () = wake.notified(), if heeds_news => Cause::Watch,
        place = from_a_launcher, if heeds_news => Cause::Launcher(place),
    }
}

fn log(outcome: &Result<Outcome, Error>) {
    match outcome {
        Ok(Outcome::Acted { key, milestone: Some(milestone), .. }) => {
            info!(write = key, action = milestone.action, "{}", milestone.message);
        }
        Ok(Outcome::Acted { key, result: Err(Error::Failed(error)), .. }) => {
            warn!(write = key, error, "a write failed")
        }
        Ok(Outcome::Acted { key, result, .. }) => debug!(write = key, ?result, "wrote"),
        Ok(Outcome::Idle { waiting: Some(waiting), status_changed: true, .. }) => {
            info!(check = waiting.check, member = waiting.member, "waiting: {}", waiting.message);
        }
        Err(Error::Failed(error)) => warn!(error, "a pass failed"),
        Ok(Outcome::Idle { .. } | Outcome::Gone) | Err(Error::Outdated) => {}
    }
}
