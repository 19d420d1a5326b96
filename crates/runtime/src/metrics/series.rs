//! The series that each cluster has.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use rackwright_core::internal::{ClusterStatus, Condition};

use crate::cache::ClusterKey;

/// Written straight to the page. Families of counters and gauges would hold a copy of every label.
#[derive(Debug)]
pub(super) struct Samples(pub Vec<Sample>);

#[derive(Debug)]
pub(super) struct Sample {
    pub key: ClusterKey,
    pub tally: Tally,
    pub status: Option<Arc<ClusterStatus>>,
    pub now: Timestamp,
}

/// One cluster's series of one metric: their further labels, and their values.
type Series = Vec<(Vec<(&'static str, String)>, i64)>;
type Reader = fn(&Sample) -> Option<Series>;

const COUNTERS: [(&str, &str, Reader); 3] = [
    ("passes", "Passes over a cluster.", |it| plain(it.tally.passes)),
    ("errors", "Passes and writes that failed.", |it| {
        by("stage", [("pass", it.tally.failed_passes), ("write", it.tally.failed_writes)])
    }),
    ("steps", "Steps taken, by action.", |it| by("action", it.tally.steps.clone())),
];

const GAUGES: [(&str, &str, Reader); 9] = [
    ("last_pass_timestamp_seconds", "When a pass or its launchers last vouched for a cluster.", |it| {
        plain(it.tally.checked_until.min(it.now).as_second())
    }),
    ("cluster_phase", "1 for a cluster's present phase.", |it| {
        by("phase", [(format!("{:?}", it.status.as_ref()?.phase), 1)])
    }),
    ("cluster_condition", "1 for each condition's present status.", |it| {
        let labels = |it: &Condition| vec![("condition", it.kind.clone()), ("status", format!("{:?}", it.status))];
        Some(it.status.as_ref()?.conditions.iter().map(|condition| (labels(condition), 1)).collect())
    }),
    ("cluster_members", "Members, by state.", |it| {
        let racks = it.status.as_ref()?.groups.iter().flat_map(|group| &group.racks);
        let mut counts = BTreeMap::new();
        racks.flat_map(|rack| &rack.members).for_each(|it| *counts.entry(format!("{:?}", it.state)).or_default() += 1);
        by("state", counts)
    }),
    ("cluster_unready_members", "Members whose pod is not ready.", |it| {
        plain(it.status.as_ref()?.members.unready.len() as i64)
    }),
    ("cluster_waiting_seconds", "How long a cluster has waited for its present check.", |it| {
        let waiting = it.status.as_ref()?.waiting.as_ref()?;
        by("check", [(&waiting.check, it.now.duration_since(waiting.since).as_secs().max(0))])
    }),
    ("cluster_certificate_expiry_timestamp_seconds", "When the first certificate expires.", |it| {
        plain(it.status.as_ref()?.certificates_expire_at?.as_second())
    }),
    ("cluster_backup_age_seconds", "How long ago the last backup began that has succeeded.", |it| {
        plain(it.now.duration_since(it.status.as_ref()?.backup.as_ref()?.last_success_time?).as_secs().max(0))
    }),
    ("cluster_oldest_unrepaired_seconds", "How long ago the range was repaired that has waited longest.", |it| {
        plain(it.now.duration_since(it.status.as_ref()?.repair.as_ref()?.oldest_range_time?).as_secs().max(0))
    }),
];

fn plain(value: i64) -> Option<Series> {
    Some(vec![(Vec::new(), value)])
}

fn by(label: &'static str, values: impl IntoIterator<Item = (impl ToString, i64)>) -> Option<Series> {
    Some(values.into_iter().map(|(text, value)| (vec![(label, text.to_string())], value)).collect())
}

impl Collector for Samples {
    fn encode(&self, mut page: DescriptorEncoder) -> fmt::Result {
        let counters = COUNTERS.map(|metric| (MetricType::Counter, metric));
        for (kind, (name, help, read)) in counters.into_iter().chain(GAUGES.map(|metric| (MetricType::Gauge, metric))) {
            let mut metric = page.encode_descriptor(name, help, None, kind)?;
            for sample @ Sample { key, .. } in &self.0 {
                // The resource is `name`, because many Prometheus setups keep `cluster` for the Kubernetes cluster.
                let own = [("engine", &key.engine), ("namespace", &key.namespace), ("name", &key.name)];
                for (more, value) in read(sample).unwrap_or_default() {
                    let labels: Vec<_> = own.into_iter().chain(more.iter().map(|(name, text)| (*name, text))).collect();
                    let series = metric.encode_family(&labels)?;
                    match kind {
                        MetricType::Counter => ConstCounter::new(value.unsigned_abs()).encode(series)?,
                        _ => ConstGauge::new(value).encode(series)?,
                    }
                }
            }
        }
        Ok(())
    }
}

/// What one cluster's passes have come to.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub passes: i64,
    pub failed_passes: i64,
    pub failed_writes: i64,
    /// By action.
    pub steps: BTreeMap<&'static str, i64>,
    /// The end of the last pass, or of the rest that follows it.
    pub checked_until: Timestamp,
}
