//! How many copies of a row one rack can hold, and so how many members may be down or lost together.

use std::collections::BTreeSet;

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
    let racks = racks_in(cluster, datacenter).len();
    let at_risk = |replication| !keeps_quorum(replication, datacenter, racks, round.len());
    let (name, _) = keyspaces.0.iter().find(|(_, replication)| at_risk(replication))?;
    Some(format!("one rack may hold more copies of a row of keyspace {name} than its quorum can spare"))
}

fn racks_in<'a>(cluster: &Cluster<'a, Cassandra>, datacenter: &str) -> BTreeSet<&'a str> {
    joined_in(cluster, datacenter).map(|member| cluster.rack_of(member).id).collect()
}

/// How many copies a row has in one datacenter or in the whole ring, and how many of them some members can hold.
struct Share {
    copies: usize,
    held: usize,
}

/// For each datacenter, and then for the ring.
fn shares(cluster: &Cluster<Cassandra>, replication: &Replication, members: &[&Member]) -> Vec<Share> {
    let factors = match replication {
        Replication::ByDatacenter(factors) => factors,
        Replication::Simple(copies) => {
            let copies = cluster.members.iter().filter(|member| member.is_joined()).take(*copies).count();
            return vec![Share { copies, held: members.len().min(copies) }];
        }
    };
    let share = |(datacenter, copies): (&String, &usize)| {
        let (racks, copies) = (racks_in(cluster, datacenter), joined_in(cluster, datacenter).take(*copies).count());
        let in_rack = |rack: &&str| members.iter().filter(|member| cluster.rack_of(member).id == *rack).count();
        let held: usize = racks.iter().map(|rack| in_rack(rack).min(most_in_one_rack(copies, racks.len()))).sum();
        Share { copies, held: held.min(copies) }
    };
    let mut shares = Vec::from_iter(factors.iter().map(share));
    shares.push(Share { copies: shares.iter().map(|it| it.copies).sum(), held: shares.iter().map(|it| it.held).sum() });
    shares
}

/// Whether every quorum that acknowledged a row, local or not, had a member beside these.
pub fn outlives(cluster: &Cluster<Cassandra>, replication: &Replication, lost: &[&Member]) -> bool {
    shares(cluster, replication, lost).iter().all(|share| share.held < majority(share.copies).max(2))
}

/// A new node refuses to join if a range with several copies has none to stream from.
pub fn can_stream_without(cluster: &Cluster<Cassandra>, replication: &Replication, lost: &[&Member]) -> bool {
    shares(cluster, replication, lost).last().is_some_and(|ring| ring.held < ring.copies.max(2))
}

/// Every rack gets a copy, and any rack may get all of those that are left over.
fn most_in_one_rack(copies: usize, racks: usize) -> usize {
    copies.saturating_sub(racks) + 1
}

/// Losing one copy is what a restart of one member costs as well.
fn keeps_quorum(replication: &Replication, datacenter: &str, racks: usize, down: usize) -> bool {
    let (copies, in_one_rack) = match replication {
        Replication::Simple(copies) => (*copies, *copies),
        by_datacenter => {
            let copies = by_datacenter.copies_in(datacenter);
            (copies, most_in_one_rack(copies, racks))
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
