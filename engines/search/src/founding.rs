//! A cluster is founded once. A node with the bootstrap list forms one with any empty nodes that bear enough
//! of those names, whether they have the list or not.

use rackwright_core::cluster::{Cluster, Member};
use rackwright_core::engine::Chore;
use rackwright_core::launch::Start;
use rackwright_core::roster::MemberState;
use rackwright_core::verdict::{Checks, Wait};

use crate::{Command, Product, Search};

pub const UUID_NOTE: &str = "clusterUUID";

pub fn bootstrap_list<'a>(start: &Start<'a>) -> Option<&'a [String]> {
    let founding = start.seat.state == MemberState::Founding && !start.roster.notes.contains_key(UUID_NOTE);
    founding.then_some(&start.roster.founders)
}

pub fn note_uuid<P: Product>(cluster: &Cluster<Search<P>>) -> Option<Chore<Command>> {
    let state = cluster.facts.state.as_ref().filter(|_| !cluster.roster.notes.contains_key(UUID_NOTE))?;
    Some(Chore::Remember { key: UUID_NOTE.to_owned(), value: state.uuid.clone() })
}

pub fn may_join<P: Product>(cluster: &Cluster<Search<P>>, member: &Member) -> Checks {
    let may_have_list = |other: &&Member| other.state == MemberState::Founding && !other.has_lost_volume();
    let late = cluster
        .permitted()
        .find(may_have_list)
        .filter(|_| cluster.roster.founders.iter().any(|founder| founder == member.name));
    let late = late.map(|late| {
        let message =
            format!("{} has yet to join, and could found a second cluster with the empty {}", late.name, member.name);
        Wait::on("founders-joined", late.name, message)
    });
    Checks::new().unless("founders-joined", late)
}
