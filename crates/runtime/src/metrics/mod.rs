//! The operator's metrics. Each scrape is made afresh, so a cluster that has gone leaves no series behind.

mod series;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use prometheus_client::encoding::text;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;
use rackwright_core::internal::{ClusterStatus, Error, Outcome};

use self::series::{Sample, Samples, Tally};
use crate::cache::ClusterKey;

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub struct Metrics {
    clusters: Mutex<HashMap<ClusterKey, Tally>>,
    pass_seconds: Histogram,
}

impl Default for Metrics {
    fn default() -> Self {
        Self { clusters: Mutex::default(), pass_seconds: Histogram::new(exponential_buckets(0.005, 3.0, 9)) }
    }
}

impl Metrics {
    fn clusters(&self) -> MutexGuard<'_, HashMap<ClusterKey, Tally>> {
        self.clusters.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn count(&self, key: &ClusterKey, outcome: &Result<Outcome, Error>, took: Duration) {
        self.pass_seconds.observe(took.as_secs_f64());
        let mut clusters = self.clusters();
        let tally = clusters.entry(key.clone()).or_default();
        tally.passes += 1;
        tally.checked_until = Timestamp::now();
        // A conflict is no error: the next pass plans from what is there.
        match outcome {
            Ok(Outcome::Acted { milestone: Some(step), .. }) => *tally.steps.entry(step.action).or_default() += 1,
            Ok(Outcome::Acted { result: Err(Error::Failed(_)), .. }) => tally.failed_writes += 1,
            Err(Error::Failed(_)) => tally.failed_passes += 1,
            _ => {}
        }
    }

    /// Its launchers are watching, so it counts as checked until its next pass is due.
    pub fn vouch_for(&self, key: &ClusterKey, rest: Duration) {
        self.clusters().entry(key.clone()).or_default().checked_until = Timestamp::now() + rest;
    }

    pub fn forget(&self, key: &ClusterKey) {
        self.clusters().remove(key);
    }

    pub fn scrape(
        &self,
        leads: bool,
        status_of: impl Fn(&ClusterKey) -> Option<Arc<ClusterStatus>>,
        now: Timestamp,
    ) -> String {
        let mut registry = Registry::with_prefix("rackwright");
        registry.register("build", "The operator's release", Info::new([("version", env!("CARGO_PKG_VERSION"))]));
        registry.register("pass_duration_seconds", "How long passes take", self.pass_seconds.clone());
        registry.register("leader", "1 on the replica that acts", ConstGauge::new(i64::from(leads)));
        let tallies = self.clusters().clone();
        let sample = |(key, tally)| Sample { status: status_of(&key), key, tally, now };
        registry.register_collector(Box::new(Samples(tallies.into_iter().map(sample).collect())));
        let mut page = String::new();
        text::encode(&mut page, &registry).expect("a String takes every write");
        page
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_hours(1);

    #[test]
    fn a_watched_cluster_counts_as_checked_until_its_pass_is_due() {
        let (metrics, start) = (Metrics::default(), Timestamp::now());
        metrics.vouch_for(&ClusterKey { engine: "db".into(), namespace: "shop".into(), name: "one".into() }, HOUR);
        let age_in_minutes = |now: Timestamp| {
            let page = metrics.scrape(true, |_| None, now);
            let line = page.lines().find(|line| line.starts_with("rackwright_last_pass_timestamp_seconds{")).unwrap();
            (now.as_second() - line.rsplit(' ').next().unwrap().parse::<i64>().unwrap() + 30) / 60
        };
        assert_eq!([age_in_minutes(start + HOUR / 2), age_in_minutes(start + HOUR * 2)], [0, 60]);
    }

    #[test]
    fn failures_count_and_conflicts_do_not_and_a_cluster_that_is_gone_leaves_nothing() {
        let (metrics, now) = (Metrics::default(), Timestamp::now());
        let key = ClusterKey { engine: "db".into(), namespace: "shop".into(), name: "one".into() };
        let wrote = |error| Ok(Outcome::Acted { key: String::new(), milestone: None, result: Err(error) });
        let failed = || Error::Failed(String::new());
        for outcome in [Err(failed()), Err(Error::Outdated), wrote(failed()), wrote(failed()), wrote(Error::Outdated)] {
            metrics.count(&key, &outcome, Duration::ZERO);
        }
        let page = metrics.scrape(true, |_| None, now);
        for line in [
            r#"rackwright_passes_total{engine="db",namespace="shop",name="one"} 5"#,
            r#"rackwright_errors_total{engine="db",namespace="shop",name="one",stage="pass"} 1"#,
            r#"rackwright_errors_total{engine="db",namespace="shop",name="one",stage="write"} 2"#,
        ] {
            assert!(page.lines().any(|served| served == line), "{line} is not in:\n{page}");
        }
        metrics.forget(&key);
        assert!(!metrics.scrape(true, |_| None, now).contains("shop"));
    }
}
