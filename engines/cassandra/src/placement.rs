//! How many copies of a row one rack can hold, and so how many of its members may be down together.

use rackwright_core::api::checks::SAFE_TOGETHER;
use rackwright_core::engine::quorum::majority;
use rackwright_core::stored::MemberState;
use rackwright_core::view::{Checks, Cluster, Member, Wait};

use crate::keyspaces::Replication;
use crate::spec::{datacenter_of, joined_in};
use crate::{Cassandra, copies};

pub fn survives_round(cluster: &Cluster<Cassandra>, round: &[&Member]) -> Checks {
    Checks::new().unless(SAFE_TOGETHER, obstacle(cluster, round).map(|why| Wait::new(SAFE_TOGETHER, why)))
}

fn obstacle(cluster: &Cluster<Cassandra>, round: &[&Member]) -> Option<String> {
    // A range that changes hands needs one more replica for each write.
    let is_settled = |it: &Member| it.state == MemberState::Joined && (it.is_up() || it.is_among(round));
    if let Some(unsettled) = cluster.permitted().find(|member| !is_settled(member)) {
        return Some(format!("{} is down, or is joining or leaving", unsettled.name));
    }
    let Some(keyspaces) = &cluster.facts.keyspaces else {
        return Some("the keyspaces' replication is not known".to_owned());
    };
    let datacenter = datacenter_of(cluster, round[0]);
    if let Some((name, _)) = copies::unrepaired(cluster).find(|(_, it)| it.replication.may_be_in(datacenter)) {
        return Some(format!("the copies of keyspace {name} are yet to be repaired"));
    }
    let mut racks: Vec<&str> = joined_in(cluster, datacenter).map(|member| cluster.rack_of(member).id).collect();
    racks.dedup();
    let at_risk = |replication| !keeps_quorum(replication, datacenter, racks.len(), round.len());
    let (name, _) = keyspaces.0.iter().find(|(_, replication)| at_risk(replication))?;
    Some(format!("one rack may hold more copies of a row of keyspace {name} than its quorum can spare"))
}

/// Losing one copy is what a restart of one member costs as well.
fn keeps_quorum(replication: &Replication, datacenter: &str, racks: usize, down: usize) -> bool {
    let (copies, in_one_rack) = match replication {
        Replication::Simple(copies) => (*copies, *copies),
        // Every rack gets a copy, and any rack may get all of those that are left over.
        by_datacenter => {
            let copies = by_datacenter.copies_in(datacenter);
            (copies, copies.saturating_sub(racks) + 1)
        }
    };
    in_one_rack.min(down) <= copies.saturating_sub(majority(copies)).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_round_costs_no_more_copies_than_a_quorum_can_spare() {
        let most_down = |text: &str, racks| {
            let replication = Replication::parse(text).unwrap();
            (1..=9).take_while(|down| keeps_quorum(&replication, "dc1", racks, *down)).count()
        };
        for (copies, racks, most) in [(3, 3, 9), (3, 2, 1), (3, 1, 1), (2, 3, 9), (4, 3, 1), (5, 3, 2), (5, 4, 9)] {
            let text = format!("NetworkTopologyStrategy {{dc1={copies}}}");
            assert_eq!(most_down(&text, racks), most, "{copies} copies in {racks} racks");
        }
        assert_eq!(most_down("NetworkTopologyStrategy {dc2=3}", 1), 9);
        assert_eq!(most_down("SimpleStrategy {replication_factor=3}", 3), 1);
        assert_eq!(most_down("SimpleStrategy {replication_factor=5}", 5), 2);
    }
}
