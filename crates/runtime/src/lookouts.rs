//! One cluster's open calls to its launchers. A call that ends or falls silent is news.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::FutureExt;
use futures::future::{Shared, try_join_all};
use rackwright_core::internal::REPORT_PORT;
use rackwright_core::stored::SecretData;
use rackwright_core::view::tunnel_entrance;
use rackwright_tunnel::{Dialer, Stream};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::{Notify, oneshot};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::launcher::{HEARTBEAT, WATCH_PATH};

const OPENING_DEADLINE: Duration = Duration::from_secs(5);
/// Two heartbeats are missed.
const SILENCE: Duration = HEARTBEAT.saturating_mul(2).saturating_add(Duration::from_secs(5));

#[derive(Default)]
pub struct Lookouts {
    pub news: Arc<Notify>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// What each launcher that this pass has asked has seen. `None` if it keeps no lookout, or did not answer.
    asked: BTreeMap<IpAddr, Option<u64>>,
    dialer: Option<Dialer>,
    calls: BTreeMap<IpAddr, Call>,
}

struct Call {
    sight: u64,
    opening: Shared<oneshot::Receiver<()>>,
    task: AbortOnDropHandle<()>,
}

impl Call {
    fn is_open_for(&self, sight: Option<u64>) -> bool {
        sight == Some(self.sight) && !self.task.is_finished()
    }
}

impl Lookouts {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A pass asks the launchers before the database, so its facts are no older than their sights.
    pub fn note(&self, pod: IpAddr, sight: Option<u64>, bundle: &SecretData) {
        let mut state = self.state();
        state.asked.insert(pod, sight);
        let is_called = state.calls.get(&pod).is_some_and(|call| call.is_open_for(sight));
        if sight.is_some() && !is_called && state.dialer.is_none() {
            state.dialer = Dialer::new(bundle).ok();
        }
    }

    pub fn are_all_kept(&self) -> bool {
        self.state().asked.values().all(Option::is_some)
    }

    /// Ends a pass. Its result says whether each launcher that the pass has asked is going to tell of any change.
    pub fn follow(&self) -> impl Future<Output = bool> + use<> {
        let State { asked, dialer, calls } = &mut *self.state();
        let (asked, dialer) = (std::mem::take(asked), dialer.take());
        calls.retain(|pod, call| call.is_open_for(asked.get(pod).copied().flatten()));
        for (pod, sight) in &asked {
            if let (Some(sight), Some(dialer)) = (sight, &dialer) {
                calls.entry(*pod).or_insert_with(|| self.call(dialer.clone(), *pod, *sight));
            }
        }
        let are_all_called = calls.len() == asked.len();
        try_join_all(calls.values().map(|call| call.opening.clone())).map(move |all| all.is_ok() && are_all_called)
    }

    fn call(&self, dialer: Dialer, pod: IpAddr, sight: u64) -> Call {
        let (entrance, (opened, opening)) = (SocketAddr::new(pod, tunnel_entrance(REPORT_PORT)), oneshot::channel());
        // On the heap, so that a call that is open does not hold the room for a handshake.
        let open = Box::pin(open(dialer, entrance, sight));
        let task = AbortOnDropHandle::new(tokio::spawn(listen(open, opened, self.news.clone())));
        Call { sight, opening: opening.shared(), task }
    }
}

/// A call that cannot be opened is no news, or it would be made again without a pause.
async fn listen(open: impl Future<Output = io::Result<impl Stream>>, opened: oneshot::Sender<()>, news: Arc<Notify>) {
    let Ok(Ok(mut stream)) = timeout(OPENING_DEADLINE, open).await else { return };
    // It fails only as the call is dropped.
    let _ = opened.send(());
    while let Ok(Ok(1..)) = timeout(SILENCE, stream.read(&mut [0; 128])).await {}
    news.notify_one();
}

/// In HTTP/1.0 a reply ends with its connection, and only that end matters. So once the launcher has answered, nothing
/// more is decrypted: the state of TLS would be a third of all that is kept of a cluster. Forged beats could only delay a pass.
async fn open(dialer: Dialer, entrance: SocketAddr, sight: u64) -> io::Result<TcpStream> {
    let mut stream = dialer.connect(entrance).await?;
    stream.write_all(format!("GET {WATCH_PATH}/{sight} HTTP/1.0\r\n\r\n").as_bytes()).await?;
    stream.flush().await?;
    stream.read_u8().await?;
    Ok(stream.into_inner().0)
}

#[cfg(test)]
mod tests {
    use tokio::io::{DuplexStream, duplex};
    use tokio::time::{Instant, sleep};

    use super::*;

    async fn opened_call() -> (DuplexStream, Arc<Notify>) {
        let ((ours, launcher), (opened, opening), news) = (duplex(64), oneshot::channel(), Arc::<Notify>::default());
        tokio::spawn(listen(async { Ok(ours) }, opened, news.clone()));
        opening.await.unwrap();
        (launcher, news)
    }

    #[tokio::test(start_paused = true)]
    async fn heartbeats_are_no_news_and_silence_is() {
        let (mut launcher, news) = opened_call().await;
        for _ in 0..10 {
            sleep(HEARTBEAT).await;
            launcher.write_all(b".").await.unwrap();
        }
        assert!(news.notified().now_or_never().is_none());
        let last_beat = Instant::now();
        news.notified().await;
        assert_eq!(last_beat.elapsed(), SILENCE);
    }

    #[tokio::test(start_paused = true)]
    async fn the_end_of_a_call_is_news_at_once() {
        let ((launcher, news), start) = (opened_call().await, Instant::now());
        drop(launcher);
        news.notified().await;
        assert_eq!(start.elapsed(), Duration::ZERO);
    }

    #[tokio::test(start_paused = true)]
    async fn a_call_that_is_never_answered_is_not_open_and_no_news() {
        let ((opened, opening), news) = (oneshot::channel(), Arc::<Notify>::default());
        listen(std::future::pending::<io::Result<DuplexStream>>(), opened, news.clone()).await;
        assert!(opening.await.is_err());
        assert!(news.notified().now_or_never().is_none());
    }

    #[tokio::test]
    async fn a_launcher_with_no_lookout_leaves_its_cluster_unwatched() {
        let lookouts = Lookouts::default();
        lookouts.note([127, 0, 0, 1].into(), None, &SecretData::default());
        assert!(!lookouts.are_all_kept());
        assert!(!lookouts.follow().await);
    }
}
