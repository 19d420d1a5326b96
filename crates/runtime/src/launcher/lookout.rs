//! Watches the server over loopback, and keeps the operator's call open for as long as there is nothing new.

use std::convert::Infallible;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use axum::body::Body;
use futures::{StreamExt, stream};
use rackwright_core::Engine;
use rackwright_core::internal::LauncherReport;
use tokio::sync::watch;
use tokio::time::{interval, sleep};

use super::mounted;

/// With the sight that the caller knows of.
pub const WATCH_PATH: &str = "/watch";
pub const HEARTBEAT: Duration = Duration::from_secs(15);
const BETWEEN_GLANCES: Duration = Duration::from_secs(3);

/// A digest of all that matters of the launcher and its server, while it has a lookout.
pub type Sight = watch::Sender<Option<u64>>;

pub async fn keep<E: Engine>(name: &str, report: impl Fn() -> LauncherReport, sight: &Sight) -> Infallible {
    let (mut bundle, mut lookout) = (None, None);
    loop {
        // A lookout keeps its connection, and with it the certificate and the login that it began with.
        let edition = mounted::bundle_edition().ok();
        if edition != bundle || lookout.is_none() {
            lookout = mounted::bundle().ok().and_then(|secrets| E::lookout(name, &secrets));
            bundle = edition;
        }
        let seen = match &lookout {
            Some(lookout) => Some((lookout.glance().await, report().at_a_glance())),
            None => None,
        };
        let seen = seen.map(|seen| BuildHasherDefault::<DefaultHasher>::default().hash_one(seen));
        sight.send_if_modified(|sight| std::mem::replace(sight, seen) != seen);
        sleep(BETWEEN_GLANCES).await;
    }
}

/// A byte for each heartbeat. Its end is the news.
pub fn until_news(mut sight: watch::Receiver<Option<u64>>, known: u64) -> Body {
    let beats = stream::unfold(interval(HEARTBEAT), async |mut ticks| {
        ticks.tick().await;
        Some((Ok::<_, Infallible>("."), ticks))
    });
    Body::from_stream(beats.take_until(async move { sight.wait_for(|sight| *sight != Some(known)).await.is_ok() }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_watch_beats_until_the_sight_changes_and_one_that_is_behind_ends_at_once() {
        let sight = Sight::new(Some(1));
        let mut watch = until_news(sight.subscribe(), 1).into_data_stream();
        assert_eq!(watch.by_ref().take(3).count().await, 3);
        sight.send_replace(Some(2));
        assert!(watch.next().await.is_none());
        assert!(until_news(sight.subscribe(), 1).into_data_stream().next().await.is_none());
    }
}
