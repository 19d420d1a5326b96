//! An ensemble that has no quorum.

use rackwright_core::engine::{Healing, Recovery, Way};
use rackwright_core::view::{Cluster, Member};

use crate::ZooKeeper;

impl Healing<Self> for ZooKeeper {
    fn replies(&self, cluster: &Cluster<Self>, member: &Member) -> bool {
        cluster.facts.replies.contains_key(member.name)
    }
}

impl Recovery<Self> for ZooKeeper {
    /// An empty server that is told to vote makes up the majority, and loses the election to any that has data.
    fn way(&self) -> Option<Way> {
        Some(Way::EmptyVotes)
    }

    fn loss(&self, _cluster: &Cluster<Self>) -> String {
        "the last writes, if the intact voters were behind".to_owned()
    }
}
