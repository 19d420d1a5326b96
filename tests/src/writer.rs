//! An application that keeps writing while a test disturbs the cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use tokio::sync::oneshot::error::TryRecvError;
use tokio::sync::oneshot::{self};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use crate::database::Database;

pub type Key = i64;
/// The keys of acknowledged writes.
pub type Writes = BTreeSet<Key>;

/// No key is used twice, so a later write cannot stand in for a lost one.
pub(crate) fn next_key() -> Key {
    static NEXT: AtomicI64 = AtomicI64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

pub(crate) fn ensure_none_lost(writes: &Writes, found: &Writes) -> Result<()> {
    ensure!(!writes.is_empty(), "nothing was written");
    let lost: Vec<_> = writes.difference(found).collect();
    ensure!(lost.is_empty(), "{} of {} acknowledged writes are lost: {lost:?}", lost.len(), writes.len());
    Ok(())
}

/// A client of the client Service. A call that fails may or may not have happened, and promises nothing.
pub trait Application: Send + 'static {
    const INTERVAL: Duration;
    /// How long it may go unserved.
    const LONGEST_PAUSE: Duration;

    fn write(&mut self) -> impl Future<Output = Result<Key>> + Send;

    /// Whether a read right after a write finds it, for a client that makes one.
    fn finds(&mut self, _: Key) -> impl Future<Output = Result<bool>> + Send {
        async { Ok(true) }
    }
}

/// Dropping it stops it.
pub struct Writer {
    stop: oneshot::Sender<()>,
    task: JoinHandle<Result<BTreeMap<Key, Timestamp>>>,
}

impl Writer {
    /// The table or index must exist: see [`Database::write`].
    pub async fn start(database: &impl Database) -> Result<Self> {
        Self::with_patience(database, Duration::ZERO).await
    }

    /// It may go unserved for so much longer.
    pub async fn with_patience(database: &impl Database, patience: Duration) -> Result<Self> {
        Ok(Self::of(database.application().await?, patience))
    }

    pub fn of(application: impl Application, patience: Duration) -> Self {
        let (stop, stopped) = oneshot::channel();
        Self { stop, task: tokio::spawn(keep_writing(application, patience, stopped)) }
    }

    /// Stops after one more acknowledged write, and returns them all. Fails if a read ever missed one, or if service
    /// ever paused for long.
    pub async fn finish(self) -> Result<Writes> {
        self.finish_with_those_before(Timestamp::MAX).await
    }

    pub async fn finish_with_those_before(self, time: Timestamp) -> Result<Writes> {
        drop(self.stop);
        Ok(self.task.await??.into_iter().filter(|(_, acknowledged)| *acknowledged < time).map(|(key, _)| key).collect())
    }
}

async fn keep_writing<A: Application>(
    mut application: A,
    patience: Duration,
    mut stopped: oneshot::Receiver<()>,
) -> Result<BTreeMap<Key, Timestamp>> {
    let mut writes = BTreeMap::new();
    let mut last_success = Instant::now();
    loop {
        let round = async {
            let key = application.write().await?;
            writes.insert(key, Timestamp::now());
            anyhow::Ok((key, application.finds(key).await?))
        };
        let outcome = round.await;
        let pause = last_success.elapsed();
        ensure!(
            pause < A::LONGEST_PAUSE + patience,
            "the client was not served for {pause:.1?}; the last try gave {outcome:?}"
        );
        if let Ok((key, found)) = outcome {
            ensure!(found, "a read missed the acknowledged write {key}");
            last_success = Instant::now();
            if stopped.try_recv() != Err(TryRecvError::Empty) {
                return Ok(writes);
            }
        }
        sleep(A::INTERVAL).await;
    }
}
