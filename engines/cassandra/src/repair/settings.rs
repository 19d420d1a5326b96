//! `spec.repair`, and how often that and `gc_grace_seconds` have each table repaired.

use std::collections::BTreeSet;

use jiff::SignedDuration;
use rackwright_core::api::{Refusal, duration};
use rackwright_core::view::Cluster;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Cassandra;

/// The bound of the class that has every table.
pub const ALL_TABLES: u32 = u32::MAX;
const DEFAULT_GRACE_SECONDS: u32 = 864_000;
const DEFAULT_INTENSITY: f64 = 0.25;
/// Until such a cycle ends, a lost volume cannot be refilled unasked.
const VERIFYING_INTENSITY: f64 = 0.5;
const SHORTEST_INTERVAL: SignedDuration = SignedDuration::from_secs(10);
/// Tables whose graces are within this factor are repaired together.
const CLASS_SPREAD: u32 = 4;

/// Continuous repair.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct RepairSpec {
    /// Default: true. With false, rows that were deleted can come back unless something else repairs them.
    pub enabled: Option<bool>,
    /// From the start of one cycle to the start of the next, such as `3d` or `12h`. Default, and at most: half of each
    /// table's `gc_grace_seconds`.
    #[schemars(length(max = 64))]
    pub interval: Option<String>,
    /// The share of the time that a cycle is busy. Default: 0.25, or 0.5 while the keyspace's copies are not known to be
    /// filled. One that is running late takes no pauses.
    #[schemars(range(min = 0.01, max = 1))]
    pub intensity: Option<f64>,
    /// Keyspaces that get no cycles.
    #[schemars(length(max = 1000), inner(pattern("^[A-Za-z0-9_]+$")))]
    pub exclude_keyspaces: Vec<String>,
}

impl RepairSpec {
    pub(crate) fn of<'a>(cluster: &Cluster<'a, Cassandra>) -> &'a Self {
        &cluster.topology.spec.own.repair
    }

    pub(crate) fn check(&self) -> Option<Refusal> {
        let text = self.interval.as_ref()?;
        let problem = match duration(text) {
            None => "is no duration such as 3d, 12h or 30m",
            Some(interval) if interval < SHORTEST_INTERVAL => "is under 10s",
            Some(_) => return None,
        };
        Some(Refusal::new("spec.repair.interval", format!("{text:?} {problem}")))
    }

    pub(crate) fn covers(&self, keyspace: &str) -> bool {
        self.enabled != Some(false) && !self.exclude_keyspaces.iter().any(|excluded| excluded == keyspace)
    }

    /// A range waits for the interval and then for its turn in the cycle, and both must fit into the grace.
    pub(crate) fn interval(&self, class: Class) -> SignedDuration {
        let longest = (class.grace / 2).max(SHORTEST_INTERVAL);
        self.interval.as_deref().and_then(duration).map_or(longest, |asked| asked.min(longest))
    }

    pub(crate) fn pause_after(&self, work: SignedDuration, verifies: bool) -> SignedDuration {
        let default = if verifies { VERIFYING_INTENSITY } else { DEFAULT_INTENSITY };
        work.mul_f64(1.0 / self.intensity.unwrap_or(default) - 1.0)
    }
}

/// The tables of a keyspace that share a cycle. It takes in those with a shorter grace as well, so a table whose grace
/// is changed misses none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Class {
    /// The shortest among its own.
    pub grace: SignedDuration,
    /// The `gc_grace_seconds` at which the next class begins.
    pub below: u32,
}

/// No cycle could fit a grace of 0, which is for tables that nobody deletes from. Those go with the last class.
pub fn classes(graces: &BTreeSet<u32>) -> Vec<Class> {
    let mut starts: Vec<u32> = graces.iter().copied().filter(|grace| *grace > 0).collect();
    starts.dedup_by(|later, first| *later < first.saturating_mul(CLASS_SPREAD));
    if starts.is_empty() {
        starts.push(DEFAULT_GRACE_SECONDS);
    }
    let bounds = starts.iter().copied().skip(1).chain([ALL_TABLES]);
    let class = |(grace, below): (&u32, u32)| Class { grace: SignedDuration::from_secs((*grace).into()), below };
    starts.iter().zip(bounds).map(class).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_with_a_short_grace_does_not_set_the_pace_of_the_others() {
        let of = |graces: &[u32]| {
            let classes = classes(&graces.iter().copied().collect());
            Vec::from_iter(classes.iter().map(|class| (class.grace.as_secs(), class.below)))
        };
        assert_eq!(of(&[0, 3600, 7200, 864_000]), [(3600, 864_000), (864_000, ALL_TABLES)]);
        assert_eq!(of(&[432_000, 864_000]), [(432_000, ALL_TABLES)]);
        assert_eq!(of(&[0]), [(864_000, ALL_TABLES)]);
    }

    #[test]
    fn an_interval_is_read_or_refused_and_always_fits_the_grace() {
        let spec = |text: &str| RepairSpec { interval: Some(text.to_owned()), ..RepairSpec::default() };
        let hours = |text| spec(text).interval(classes(&[864_000].into())[0]).as_hours();
        assert_eq!(["3d", "12h", " P1D", "1w", "9999d"].map(hours), [72, 12, 24, 120, 120]);
        for text in ["3", "", "1 month", "-3d", "5s"] {
            assert_eq!(spec(text).check().unwrap().field, "spec.repair.interval", "{text}");
        }
    }
}
