//! Which backups a sweep keeps.
//!
//! A launcher can act on an old roster at any time. So a sweep touches nothing of a backup that began after it was
//! declared, and keeps the backup from which the next one takes its unchanged files.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// `spec.backup.keep`, as of one moment.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Expiry {
    /// The id of the last backup that had begun, and ended.
    pub up_to: String,
    /// The id of the last that had succeeded.
    pub base: Option<String>,
    /// This many complete ones stay.
    pub last: Option<u32>,
    /// And so do those from this id on.
    pub since: Option<String>,
}

impl Expiry {
    /// Whether what was stored under this id goes, unless a backup that stays needs it.
    pub fn covers(&self, id: &str) -> bool {
        id <= self.up_to.as_str()
    }

    /// The ids that go, of those that have a manifest. Each comes with whether all its parts are there.
    pub fn expired<'a>(&self, manifests: &'a BTreeMap<String, bool>) -> Vec<&'a String> {
        let complete = Vec::from_iter(manifests.iter().rev().filter(|(id, is_whole)| **is_whole && self.covers(id)));
        let nth_newest = complete.get((self.last.unwrap_or(1) as usize).saturating_sub(1)).map(|(id, _)| *id);
        let Some(nth_newest) = nth_newest.filter(|_| self.last.is_some() || self.since.is_some()) else {
            return Vec::new();
        };
        let oldest_kept = self.base.iter().chain(&self.since).fold(nth_newest, Ord::min);
        manifests.keys().take_while(|id| *id < oldest_kept).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backup_stays_while_either_rule_holds_and_only_complete_ones_count() {
        let manifests = BTreeMap::from_iter((1..=7).map(|id| (id.to_string(), id != 4)));
        for (last, since, base, expired) in [
            (None, None, "5", ""),
            (Some(1), None, "5", "1234"),
            (Some(2), None, "5", "12"),
            (Some(9), None, "5", ""),
            (Some(1), None, "2", "1"),
            (Some(1), Some("3"), "5", "12"),
            (Some(3), Some("5"), "5", "1"),
            (None, Some("9"), "5", "1234"),
        ] {
            let expiry = Expiry { up_to: "5".into(), base: Some(base.into()), last, since: since.map(Into::into) };
            assert_eq!(String::from_iter(expiry.expired(&manifests).into_iter().cloned()), expired, "{expiry:?}");
        }
    }
}
