//! One task for each cluster, so that a hung database or a bad spec holds up no other.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use rackwright_core::Engine;
use rackwright_core::internal::Platform;
use rackwright_core::internal::{Error, Memory, Outcome, run_pass};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};
use tracing::{debug, error, info, warn};

use crate::cache::ClusterKey;
use crate::pace::{Due, Pace, Place};
use crate::platform::Kubernetes;
use crate::shared::Shared;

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
        platform.memo().forget_unused();
        log(&outcome);
        shared.metrics.count(&key, &outcome, start.elapsed());
        let due = pace.after(&outcome);
        let is_news = shared.stopping.run_until_cancelled(next_turn(&shared, &wake, due)).await == Some(true);
        // News for a cluster that waits mostly leads to a write, so a look at the caches first would be time lost.
        memory.reads_live |= is_news && matches!(due, Due::Poll(_));
    }
    shared.metrics.forget(&key);
}

async fn first_turn<'a>(shared: &'a Shared, wake: &Notify) -> Place<'a> {
    shared.acting.cancelled().await;
    // The watches' first lists are no news.
    wake.notified().now_or_never();
    tokio::select! {
        place = shared.turns.place_for_first_pass() => place,
        () = wake.notified() => Place::default(),
    }
}

/// Says whether a watch event brought it forward.
async fn next_turn(shared: &Shared, wake: &Notify, due: Due) -> bool {
    let (Due::Backoff(delay) | Due::Poll(delay) | Due::AtRest(delay)) = due;
    let unprompted = async {
        sleep(delay).await;
        if let Due::AtRest(_) = due {
            shared.turns.turn_at_rest().await;
        }
    };
    tokio::select! {
        () = unprompted => false,
        () = wake.notified(), if !matches!(due, Due::Backoff(_)) => true,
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
