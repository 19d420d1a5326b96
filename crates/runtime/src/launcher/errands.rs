//! Takes up the errand that the roster has for this member, tries it until it ends, and drops it when the roster does.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use rackwright_core::Engine;
use rackwright_core::engine::Setback;
use rackwright_core::internal::{Answer, ErrandReport};
use rackwright_core::stored::{Errand, Roster};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use tracing::{info, warn};

use super::duties::Worker;
use super::mounted;
use super::state::State;

const POLL: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
/// A server can finish a snapshot after the errand that asked for it was dropped.
const TIDYING_INTERVAL: Duration = Duration::from_secs(60);

pub type Report = watch::Sender<Option<ErrandReport>>;

pub async fn attend<E: Engine>(worker: &Worker<'_>, state: &watch::Sender<State>, report: &Report) -> Infallible {
    let mut roster = Arc::new(Roster::default());
    loop {
        let (own, volume) = (roster.errand_of(&worker.identity.name), state.borrow().stamp.volume.clone());
        report.send_replace(own.map(|errand| ErrandReport { id: errand.id.clone(), ..ErrandReport::default() }));
        let work = async {
            if let Some(errand) = own {
                let outcome = persist::<E>(worker, &roster, errand, state.subscribe(), report).await;
                report.send_modify(|report| report.get_or_insert_default().outcome = Some(outcome));
            }
            loop {
                if let Err(error) = worker.tidy::<E>(&roster).await {
                    warn!(?error, "failed to remove what a backup or a restore has left");
                }
                sleep(TIDYING_INTERVAL).await;
            }
        };
        let is_news = |next: &Roster| {
            let is_same = next.errand_of(&worker.identity.name) == own && next.restore == roster.restore;
            !is_same || next.format != roster.format || state.borrow().stamp.volume != volume
        };
        roster = tokio::select! {
            next = next_roster(is_news) => Arc::new(next),
            never = work => never,
        };
    }
}

/// While the record is missing, the errand goes on.
async fn next_roster(is_news: impl Fn(&Roster) -> bool) -> Roster {
    loop {
        sleep(POLL).await;
        if let Some(roster) = mounted::roster().ok().filter(|roster| *roster != Roster::default() && is_news(roster)) {
            return roster;
        }
    }
}

async fn persist<E: Engine>(
    worker: &Worker<'_>,
    roster: &Arc<Roster>,
    errand: &Errand,
    mut state: watch::Receiver<State>,
    report: &Report,
) -> Result<Answer, String> {
    // It fails only as the launcher ends.
    drop(state.wait_for(|state| state.seat.is_some() || !errand.duty.needs_server()).await);
    // A try that only gets as far as the last one is no progress.
    let progress = |done, total| {
        report.send_modify(|report| {
            if let Some(report) = report.as_mut().filter(|report| done > report.done) {
                (report.done, report.total, report.trouble) = (done, total, None);
            }
        });
    };
    let mut pause = POLL;
    loop {
        let start = Instant::now();
        // The server ends with its launcher, and no backup is worth that.
        let outcome = AssertUnwindSafe(worker.carry_out::<E>(roster, errand, &progress)).catch_unwind().await;
        match outcome.unwrap_or_else(|_| Err(Setback::Final("the launcher has a bug; its log says where".to_owned()))) {
            Ok(answer) => {
                info!(errand = errand.id, milliseconds = start.elapsed().as_millis(), "the errand is done");
                return Ok(answer);
            }
            Err(Setback::Final(error)) => {
                warn!(errand = errand.id, error, "the errand has failed");
                return Err(error);
            }
            Err(Setback::Passing(error)) => {
                warn!(errand = errand.id, error, "the errand is tried again");
                report.send_modify(|report| report.get_or_insert_default().trouble = Some(error));
            }
        }
        sleep(pause).await;
        pause = LONGEST_RETRY.min(pause * 2);
    }
}
