//! The system keyspaces' replication, which follows the roles that it needs.

use std::collections::{BTreeMap, BTreeSet};

use rackwright_core::engine::Chore;
use rackwright_core::stored::{MemberState, NoteFamily};
use rackwright_core::view::{Cluster, Member};

use crate::command::Request;
use crate::keyspaces::{AUTH, Keyspaces, Replication, SYSTEM};
use crate::outside::hosts;
use crate::spec::{datacenter_of, datacenters, joined_in};
use crate::{Cassandra, Command};

const MOST_COPIES: usize = 3;
/// By datacenter, how many of its copies of the roles have been repaired.
const REPAIRED: NoteFamily<String, usize> = NoteFamily::new("roles/");

pub fn next(cluster: &Cluster<Cassandra>, keyspaces: &Keyspaces) -> Option<Vec<Chore<Command>>> {
    let roles = keyspaces.0.get(AUTH)?;
    // The oldest datacenter that stays has the roles for certain.
    let seniority = |member: &&Member| (!member.wanted, member.id);
    let oldest = cluster.permitted().min_by_key(seniority)?;
    // After the removal of a dead member, its datacenter may have too few left for a login's quorum.
    let takes_logins = |member: &&Member| {
        let datacenter = datacenter_of(cluster, member);
        let copies = roles.copies_in(datacenter);
        joined_in(cluster, datacenter).count() > copies / 2 && (copies > 0 || !cluster.has_outsiders())
    };
    let other = || cluster.permitted().filter(takes_logins).min_by_key(seniority);
    let able = Some(oldest).filter(takes_logins).or_else(other);
    let (coordinator, lacks_quorum) = (able.unwrap_or(oldest).name, able.is_none());
    // Creating a role reads at LOCAL_ONE whatever is configured, so a guest first needs its copy.
    if let Some(chore) = crate::roles::chore(cluster, coordinator, lacks_quorum).filter(|_| has_roles(cluster)) {
        return Some(vec![chore]);
    }
    let repairs =
        Vec::from_iter(datacenters(cluster).into_iter().filter_map(|name| repair_roles(cluster, roles, name)));
    if !repairs.is_empty() {
        return Some(repairs);
    }
    let copies = wanted_copies(cluster, roles);
    let outside: BTreeSet<String> = hosts::datacenters(&cluster.roster).into_iter().map(str::to_owned).collect();
    let fits = |present: &Replication| *present == Replication::ByDatacenter(present.beside(&outside, &copies));
    // A stranger may be of a datacenter that would lose its logins.
    let stays =
        SYSTEM.iter().filter_map(|name| keyspaces.0.get(*name)).all(fits) || !cluster.observation.strangers.is_empty();
    (!stays).then(|| vec![Chore::Do(Command::to(coordinator, Request::Replicate { copies, outside, lacks_quorum }))])
}

/// Whether the members take logins, which those of a joined ring do once they have a copy of its roles.
fn has_roles(cluster: &Cluster<Cassandra>) -> bool {
    !hosts::came_first(&cluster.roster) || REPAIRED.all(&cluster.roster.notes).any(|(_, copies)| copies != "0")
}

/// One more copy at a time, each repaired before the next: a login's quorum then always includes a full copy.
/// One fewer before a member leaves, because Cassandra lets none go that a keyspace needs.
fn wanted_copies(cluster: &Cluster<Cassandra>, roles: &Replication) -> BTreeMap<String, usize> {
    let growing = cluster.members.iter().any(|member| member.state == MemberState::Planned);
    let leaves = |member: &Member| member.state == MemberState::Leaving || (!member.wanted && !growing);
    let copies = |datacenter: &str| {
        let members = joined_in(cluster, datacenter);
        let staying = members.clone().count() - usize::from(members.clone().any(leaves));
        (datacenter.to_owned(), staying.min(roles.copies_in(datacenter) + 1).clamp(1, MOST_COPIES))
    };
    datacenters(cluster).into_iter().map(copies).collect()
}

/// Copies are added while a datacenter has just that many members, so one member's repair covers every range.
fn repair_roles(cluster: &Cluster<Cassandra>, roles: &Replication, datacenter: &str) -> Option<Chore<Command>> {
    let (note, copies) = (REPAIRED.of(datacenter), roles.copies_in(datacenter));
    let repaired = note.get(&cluster.roster.notes).unwrap_or(0);
    if copies > repaired && (cluster.permitted().count() > 1 || cluster.has_outsiders()) {
        let newest = joined_in(cluster, datacenter).max_by_key(|member| member.id)?;
        return Some(Chore::DoAndNote(Command::to(newest.name, Request::RepairRoles { copies }), note.set(&copies)));
    }
    (copies != repaired).then(|| Chore::Note(note.set(&copies)))
}
