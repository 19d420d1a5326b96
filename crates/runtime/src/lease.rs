//! Leader election on a Lease.
//!
//! No clock is compared with another machine's: a standby counts from when it saw the Lease change, and the leader
//! gives up well before that count can end. A Lease fences nothing, so every write keeps its own precondition.

use std::time::Duration;

use futures::StreamExt;
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::{ObjectMeta, PostParams};
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::watch_object;
use kube::{Api, Client};
use rackwright_core::internal::Error;
use rand::distr::{Alphanumeric, SampleString};
use tokio::time::{Instant, sleep_until, timeout_at};
use tracing::warn;

use crate::api::call;

const DURATION_SECONDS: u16 = 15;
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
const INTERVAL: Duration = Duration::from_secs(2);

pub struct Candidate {
    api: Api<Lease>,
    name: String,
    identity: String,
}

/// The Lease as its holder last wrote it.
pub struct Tenure {
    lease: Lease,
    /// When that write was sent.
    renewed: Instant,
}

impl Candidate {
    pub fn new(client: Client, name: &str, instance: &str) -> Self {
        // Two processes may have been given one name.
        let identity = format!("{instance}_{}", Alphanumeric.sample_string(&mut rand::rng(), 8));
        Self { api: Api::default_namespaced(client), name: name.to_owned(), identity }
    }

    /// Waits until the Lease is free or has stood still for its duration, and takes it.
    pub async fn campaign(&self) -> Tenure {
        let mut changes = watch_object(self.api.clone(), &self.name).default_backoff().boxed();
        // The Lease as last seen, if there is one, and when it may be taken.
        let mut chance: Option<(Option<Lease>, Instant)> = None;
        loop {
            let due = chance.as_ref().map(|(_, due)| *due);
            tokio::select! {
                Some(change) = changes.next() => match change {
                    Ok(lease) if chance.as_ref().is_some_and(|(seen, _)| *seen == lease) => {}
                    Ok(lease) => {
                        let last = chance.as_ref().and_then(|(seen, _)| seen.as_ref());
                        // The holder of a Lease that was deleted does not know that yet.
                        let due = Instant::now() + lease.as_ref().or(last).map_or(Duration::ZERO, patience);
                        chance = Some((lease, due));
                    }
                    Err(error) => warn!(%error, "the watch of the Lease failed, and is tried again"),
                },
                () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {
                    let Some((seen, due)) = &mut chance else { continue };
                    match self.write(seen.as_ref()).await {
                        Ok(tenure) => return tenure,
                        Err(Error::Failed(error)) => warn!(error, "cannot take the Lease"),
                        Err(_) => {}
                    }
                    *due = Instant::now() + INTERVAL;
                }
            }
        }
    }

    /// Renews the Lease, and ends when it is lost.
    pub async fn hold(&self, tenure: &mut Tenure) {
        while let Ok(Some(renewed)) = timeout_at(tenure.renewed + RENEW_DEADLINE, self.renew(tenure)).await {
            *tenure = renewed;
        }
    }

    /// `None` if the Lease is another's.
    async fn renew(&self, tenure: &Tenure) -> Option<Tenure> {
        let (mut lease, mut due) = (tenure.lease.clone(), tenure.renewed + INTERVAL);
        loop {
            sleep_until(due).await;
            due = Instant::now() + INTERVAL;
            match self.write(Some(&lease)).await {
                Ok(renewed) => return Some(renewed),
                Err(error) => warn!(%error, "cannot renew the Lease"),
            }
            // The write may have landed all the same.
            if let Ok(present) = call(self.api.get_opt(&self.name)).await {
                lease = present.filter(|present| self.holds(present))?;
            }
        }
    }

    /// Lets a standby take over at once. Nothing may be written afterwards.
    pub async fn resign(&self) -> Result<(), Error> {
        let mut lease = call(self.api.get(&self.name)).await?;
        if self.holds(&lease) {
            lease.spec.get_or_insert_default().holder_identity = None;
            call(self.api.replace(&self.name, &PostParams::default(), &lease)).await?;
        }
        Ok(())
    }

    fn holds(&self, lease: &Lease) -> bool {
        holder(lease) == Some(&self.identity)
    }

    /// Takes or renews the Lease, if it is still as it was seen.
    async fn write(&self, seen: Option<&Lease>) -> Result<Tenure, Error> {
        let (renewed, now) = (Instant::now(), Some(MicroTime(Timestamp::now())));
        let mut spec = seen.and_then(|seen| seen.spec.clone()).unwrap_or_default();
        if !seen.is_some_and(|seen| self.holds(seen)) {
            spec.acquire_time.clone_from(&now);
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        let spec = Some(LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(DURATION_SECONDS.into()),
            renew_time: now,
            ..spec
        });
        let options = PostParams::default();
        let lease = match seen {
            Some(seen) => {
                call(self.api.replace(&self.name, &options, &Lease { metadata: seen.metadata.clone(), spec })).await?
            }
            None => {
                let metadata = ObjectMeta { name: Some(self.name.clone()), ..ObjectMeta::default() };
                call(self.api.create(&options, &Lease { metadata, spec })).await?
            }
        };
        Ok(Tenure { lease, renewed })
    }
}

fn holder(lease: &Lease) -> Option<&String> {
    lease.spec.as_ref()?.holder_identity.as_ref().filter(|holder| !holder.is_empty())
}

/// How long a Lease must stand still before it is taken.
fn patience(lease: &Lease) -> Duration {
    let stated = lease.spec.as_ref().and_then(|spec| u16::try_from(spec.lease_duration_seconds?).ok());
    Duration::from_secs(holder(lease).map_or(0, |_| stated.unwrap_or(DURATION_SECONDS)).into())
}
