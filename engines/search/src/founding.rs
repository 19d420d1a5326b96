//! A cluster is founded once. A node with the bootstrap list forms one with any empty nodes that bear enough
//! of those names, whether they have the list or not.

use rackwright_core::engine::{Chore, Start};
use rackwright_core::stored::{MemberState, Note};
use rackwright_core::view::{Checks, Cluster, Member, Wait};

use crate::checks::FOUNDERS_JOINED;
use crate::{Command, Product, Search};

pub const UUID: Note<String> = Note::new("clusterUUID");

pub fn bootstrap_list<'a>(start: &Start<'a>) -> Option<&'a [String]> {
    let founding = start.seat.state == MemberState::Founding && UUID.text(&start.roster.notes).is_none();
    founding.then_some(&start.roster.founders)
}

pub fn note_uuid<P: Product>(cluster: &Cluster<Search<P>>) -> Option<Chore<Command>> {
    let state = cluster.facts.state.as_ref().filter(|_| UUID.text(&cluster.roster.notes).is_none())?;
    Some(Chore::Note(UUID.set(&state.uuid)))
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
        Wait::on(FOUNDERS_JOINED, late.name, message)
    });
    Checks::new().unless(FOUNDERS_JOINED, late)
}
