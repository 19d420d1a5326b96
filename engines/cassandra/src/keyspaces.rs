//! The keyspaces and their replication.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// Those that are replicated, and that the operator keeps to fit the topology. The roles are altered last,
/// since their present copies decide the next step for all three.
pub const SYSTEM: [&str; 3] = ["system_traces", "system_distributed", AUTH];
pub const AUTH: &str = "system_auth";

#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Keyspaces(pub BTreeMap<String, Replication>);

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub enum Replication {
    /// Copies anywhere in the cluster.
    Simple(usize),
    /// Copies by datacenter. None has zero.
    ByDatacenter(BTreeMap<String, usize>),
}

impl Replication {
    /// Reads what `getKeyspaceReplicationInfo` says, such as `NetworkTopologyStrategy {dc1=3, dc2=1}`.
    pub fn parse(text: &str) -> Option<Self> {
        let (class, options) = text.split_once(' ')?;
        let options = options.strip_prefix('{')?.strip_suffix('}')?.split(", ").filter(|option| !option.is_empty());
        let factor = |option: &str| {
            let (key, value) = option.split_once('=')?;
            // With transient replicas it reads 3/1, of which the first is all the copies.
            Some((key.to_owned(), value.split('/').next()?.parse::<u16>().ok()?.into()))
        };
        let mut factors: BTreeMap<String, usize> = options.map(factor).collect::<Option<_>>()?;
        match class.rsplit('.').next()? {
            "SimpleStrategy" => factors.remove("replication_factor").map(Self::Simple),
            "NetworkTopologyStrategy" => {
                Some(Self::ByDatacenter(factors.into_iter().filter(|(_, copies)| *copies > 0).collect()))
            }
            _ => None,
        }
    }

    /// The copies that must be in this very datacenter.
    pub fn copies_in(&self, datacenter: &str) -> usize {
        match self {
            Self::Simple(_) => 0,
            Self::ByDatacenter(factors) => factors.get(datacenter).copied().unwrap_or(0),
        }
    }

    pub fn may_be_in(&self, datacenter: &str) -> bool {
        matches!(self, Self::Simple(_)) || self.copies_in(datacenter) > 0
    }

    /// The other datacenters' copies, if it has any in one that goes.
    pub fn without(&self, goes: impl Fn(&str) -> bool) -> Option<BTreeMap<String, usize>> {
        let Self::ByDatacenter(factors) = self else { return None };
        factors.keys().find(|datacenter| goes(datacenter))?;
        Some(factors.clone().into_iter().filter(|(datacenter, _)| !goes(datacenter)).collect())
    }

    /// These copies, with those that it has in the outsiders' datacenters.
    pub fn beside(&self, outside: &BTreeSet<String>, own: &BTreeMap<String, usize>) -> BTreeMap<String, usize> {
        let kept = outside.iter().map(|datacenter| (datacenter.clone(), self.copies_in(datacenter)));
        kept.filter(|(_, copies)| *copies > 0).chain(own.clone()).collect()
    }

    /// Whether some member may replicate a range under this that it did not under `before`.
    pub fn adds_to(&self, before: &Self) -> bool {
        match (self, before) {
            (Self::Simple(copies), Self::Simple(before)) => copies > before,
            (Self::ByDatacenter(factors), Self::ByDatacenter(_)) => {
                factors.iter().any(|(datacenter, copies)| *copies > before.copies_in(datacenter))
            }
            _ => true,
        }
    }
}

impl Keyspaces {
    pub fn of_users(&self) -> impl Iterator<Item = (&str, &Replication)> {
        self.0.iter().map(|(name, replication)| (name.as_str(), replication)).filter(|(name, _)| !SYSTEM.contains(name))
    }

    /// Those whose rows must not be lost: the users' and the roles.
    pub fn that_matter(&self) -> impl Iterator<Item = (&str, &Replication)> {
        self.of_users().chain(self.0.get(AUTH).map(|replication| (AUTH, replication)))
    }

    /// The users' keyspaces that cannot be kept whole by this many members of a datacenter, and of the cluster.
    pub fn needing_more_than(&self, datacenter: &str, local: usize, total: usize) -> Vec<&str> {
        let short = self.of_users().filter(|(_, replication)| match replication {
            Replication::Simple(copies) => *copies > total,
            by_datacenter => by_datacenter.copies_in(datacenter) > local,
        });
        short.map(|(name, _)| name).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replication_is_read_whole_or_not_at_all() {
        let by_datacenter = Replication::parse("NetworkTopologyStrategy {DC_1=3/1, gone=0, dc2=1}").unwrap();
        assert_eq!(by_datacenter, Replication::ByDatacenter([("DC_1".into(), 3), ("dc2".into(), 1)].into()));
        assert_eq!(Replication::parse("SimpleStrategy {replication_factor=2}"), Some(Replication::Simple(2)));
        for unknown in
            ["NetworkTopologyStrategy {dc1=3", "NetworkTopologyStrategy {dc1=x}", "EverywhereStrategy {}", ""]
        {
            assert_eq!(Replication::parse(unknown), None, "{unknown}");
        }
    }
}
