//! A ring needs no majority, so a recovery only gives up the rows that kept the lost members from refilling.

use std::collections::BTreeSet;

use rackwright_core::engine::{Recovery, Way};
use rackwright_core::view::Cluster;

use crate::Cassandra;
use crate::copies::{self, AtRisk};

impl Recovery<Self> for Cassandra {
    fn way(&self) -> Option<Way> {
        Some(Way::Refill)
    }

    fn loss(&self, cluster: &Cluster<Self>) -> String {
        let risks =
            cluster.permitted().filter(|member| member.is_lost()).map(|member| copies::at_risk(cluster, member));
        let keyspaces =
            BTreeSet::from_iter(risks.flat_map(|AtRisk { single, unrepaired }| [single, unrepaired].concat()));
        format!("the rows of {} that no other member has", Vec::from_iter(keyspaces).join(", "))
    }
}
