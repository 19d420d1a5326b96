//! Which copies are real. Every check that restarts, removes, replaces or refills a member asks here.
//!
//! A keyspace's replication only says where its rows should be. They are known to be there once they were repaired.

use rackwright_core::view::{Cluster, Member, Wait};

use crate::checks::COPIES_ELSEWHERE;
use crate::definitions::Definitions;
use crate::keyspaces::{AUTH, Replication};
use crate::outside::spread;
use crate::repair::due;
use crate::repair::ledger::{self, Copies, Ledger};
use crate::spec::{datacenter_of, joined_in};
use crate::{Cassandra, data, placement};

/// The keyspaces of which a member may have rows that no other has.
#[derive(Default)]
pub struct AtRisk {
    /// They have one copy, or their rows are only in a datacenter that they have left.
    pub single: Vec<String>,
    /// They have several, which are not known to be filled.
    pub unrepaired: Vec<String>,
}

/// A keyspace has no more copies in a datacenter than that has nodes. One that no member has is the outsiders' concern.
pub fn has_several(cluster: &Cluster<Cassandra>, replication: &Replication) -> bool {
    match replication {
        // Some of its ranges have no copy on any member, so none could repair them.
        Replication::Simple(_) if cluster.has_outsiders() => false,
        Replication::Simple(copies) => {
            cluster.members.iter().filter(|it| it.is_joined()).take(*copies).nth(1).is_some()
        }
        Replication::ByDatacenter(factors) => {
            let mut placed =
                factors.iter().flat_map(|(datacenter, copies)| joined_in(cluster, datacenter).take(*copies));
            placed.next().is_some() && (placed.next().is_some() || spread::copies_outside(cluster, replication) > 0)
        }
    }
}

/// A joiner takes writes for its ranges as soon as it is in the ring, which is before the record says so.
pub fn owns_ranges(member: &Member) -> bool {
    member.is_joined() || member.view.listed == Some(true)
}

/// Whether a row that a quorum has acknowledged outlives the loss of this member, with those that are lost already or
/// have refilled and not been repaired.
fn are_real(cluster: &Cluster<Cassandra>, keyspace: &str, ledger: &Ledger, member: &Member) -> bool {
    let is_current = keyspace == AUTH || !matches!(cluster.facts.definitions, Definitions::Unknown);
    let has_nothing = |it: &&Member| it.is_lost() || it.id.is_some_and(|id| ledger.refilled.contains(&id));
    let others = cluster.members.iter().filter(|it| owns_ranges(it) && it.name != member.name).filter(has_nothing);
    let lost = Vec::from_iter(others.chain([member]));
    // Any member may have taken over the ranges of one that has gone.
    let is_placed =
        |id: u32| Some(id) == member.id || (!ledger.dead.contains(&id) && lost.iter().any(|it| it.id == Some(id)));
    let survives = lost.len() == 1 || placement::outlives(cluster, &ledger.replication, &lost);
    is_current && ledger.copies == Copies::Real && ledger.restreamed().all(is_placed) && survives
}

pub fn at_risk(cluster: &Cluster<Cassandra>, member: &Member) -> AtRisk {
    let (datacenter, mut at_risk) = (datacenter_of(cluster, member), AtRisk::default());
    for (name, ledger) in ledger::all(cluster).into_iter().filter(|(_, it)| it.replication.may_be_in(datacenter)) {
        let is_handed_over =
            ledger.handed_over == member.id && !matches!(cluster.facts.definitions, Definitions::Unknown);
        if !has_several(cluster, &ledger.replication) {
            at_risk.single.push(name);
        } else if !is_handed_over && !are_real(cluster, &name, &ledger, member) {
            at_risk.unrepaired.push(name);
        }
    }
    at_risk.single.extend(data::held_only_by(cluster, datacenter).map(str::to_owned));
    at_risk
}

/// Why the member's rows cannot be done without. `way_out` is for one that cannot be brought back.
pub fn obstacle(cluster: &Cluster<Cassandra>, member: &Member, way_out: &str) -> Option<Wait> {
    let (name, AtRisk { single, unrepaired }) = (member.name, at_risk(cluster, member));
    let (risk, remedy) = match (single.join(", "), unrepaired.join(", ")) {
        (single, _) if !single.is_empty() => {
            (format!("has the only copy of rows in {single}"), "give them more copies, or drop the keyspace")
        }
        (_, unrepaired) if !unrepaired.is_empty() => {
            (format!("may have the only copy of rows in {unrepaired}"), "the other copies are repaired first")
        }
        _ => return None,
    };
    let message = match member.is_up() {
        true => format!("{name} {risk}; {remedy}"),
        false => format!("{name} {risk}; bring it back with its volume, drop the keyspace, or {way_out}"),
    };
    Some(Wait::on(COPIES_ELSEWHERE, name, message))
}

/// A member that is alive may have writes that the others missed, however real their copies are.
pub fn handover(cluster: &Cluster<Cassandra>, member: &Member) -> Option<Wait> {
    let mut ledgers = ledger::all(cluster).into_iter().filter(|_| !member.is_down());
    let (keyspace, _) = ledgers.find(|(_, ledger)| due::needs_handover(cluster, ledger, member))?;
    let message = format!("what {} has of {keyspace} has yet to be repaired out to the others", member.name);
    Some(Wait::on(COPIES_ELSEWHERE, member.name, message))
}

/// The keyspaces that have a replica which is not known to be filled.
pub fn unrepaired(cluster: &Cluster<Cassandra>) -> impl Iterator<Item = (String, Ledger)> {
    ledger::all(cluster).into_iter().filter(|(_, it)| it.copies != Copies::Real || it.restreamed().next().is_some())
}

pub fn is_restored(cluster: &Cluster<Cassandra>, member: &Member) -> bool {
    member.id.is_none_or(|id| ledger::all(cluster).values().all(|ledger| !ledger.refilled.contains(&id)))
}
