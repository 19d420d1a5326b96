//! The checks that several steps share, on every engine.

use super::addresses;
use crate::api::checks::{
    CLAIM_OURS, CLUSTER_SERVING, MAINTENANCE_WINDOW, MEMBERS_KNOWN, MEMBERS_PLANNED, ONE_VERSION, OTHERS_HEALTHY,
    OUTSIDERS_UP, PLACE_FREE, POD_CURRENT, SERVER_IDLE, VERSION_MATCHES,
};
use crate::api::names;
use crate::engine::contract::Engine;
use crate::stored::outside::MoveStage;
use crate::stored::roster::Stamp;
use crate::view::cluster::Cluster;
use crate::view::due;
use crate::view::member::Member;
use crate::view::verdict::{Checks, Wait};

/// The cluster serves, and every staying member but this one is healthy.
pub(super) fn others_healthy<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Checks {
    healthy_besides(cluster, &[member])
}

pub(super) fn healthy_besides<E: Engine>(cluster: &Cluster<E>, these: &[&Member]) -> Checks {
    // Two members with a bad sidecar must not each wait for the other to be put right.
    let is_repairable = |other: &Member| other.is_up() && other.fault().is_some() && due::needs_restart(cluster, other);
    // One that the database has dropped joins again only on one version, and after any other that it has dropped.
    let goes_later =
        |other: &Member| other.is_dropped() && (cluster.mixed_versions || these.iter().any(|it| it.is_dropped()));
    let excused = |other: &Member| is_repairable(other) || goes_later(other);
    let others = cluster.permitted().filter(|other| other.wanted && !other.is_healthy() && !other.is_among(these));
    let unwell = others.filter(|other| !excused(other)).filter_map(Member::trouble);
    let in_doubt = these.iter().filter(|it| it.is_unseen() && !it.is_up()).filter_map(|it| it.pod_trouble());
    let checks = Checks::new().unless(OTHERS_HEALTHY, unwell.chain(in_doubt)).and(serving(cluster));
    // Those that are being retired go down for good. The checks of the quorum and of the copies count them still.
    let needs_outsiders = cluster.has_outsiders() && cluster.move_stage() != Some(MoveStage::TakingOver);
    if needs_outsiders { checks.unless(OUTSIDERS_UP, cluster.absent_outsider()) } else { checks }
}

/// The cluster serves, with no member that the record lacks.
pub(super) fn serving<E: Engine>(cluster: &Cluster<E>) -> Checks {
    let strangers = &cluster.observation.strangers;
    Checks::new()
        .require(CLUSTER_SERVING, cluster.observation.serving == Some(true), || {
            "the database is not seen to serve; see the members' logs, and check that the operator can reach them"
                .to_owned()
        })
        .require(MEMBERS_KNOWN, strangers.is_empty(), || {
            format!(
                "the database lists {}, which the record lacks; restore the right record, or remove them",
                strangers.join(", ")
            )
        })
}

/// What a member's joining or leaving needs besides.
pub(super) fn may_change_members<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Checks {
    others_healthy(cluster, member).unless(MEMBERS_PLANNED, unplanned(cluster)).require(
        ONE_VERSION,
        !cluster.mixed_versions,
        || "no member joins or leaves while versions are mixed; let the version change finish, or revert it".to_owned(),
    )
}

/// A member that the spec wants, and whose place is still taken by what went before it.
pub(super) fn unplanned<E: Engine>(cluster: &Cluster<E>) -> Option<Wait> {
    let name = due::unplanned(cluster).next()?;
    let message = format!("{name} is made once its old pod and its old claim {} have gone", names::claim(&name));
    Some(Wait::on(PLACE_FREE, &name, message))
}

/// The volume of a member that is all set to be given its first permit.
pub(super) fn ready_for_permit<'a, E: Engine>(cluster: &Cluster<E>, member: &Member<'a>) -> Result<&'a Stamp, Wait> {
    let name = member.name;
    member.pod_trouble().map_or(Ok(()), Err)?;
    if member.revision != cluster.rack_of(member).template.revision {
        return Err(Wait::on(POD_CURRENT, name, format!("{name} is to be made again from its rack's template")));
    }
    let mut roles = cluster.rack_of(member).plan().volumes().map(|volume| volume.role);
    if let Some(role) = roles.find(|role| member.claim_for(*role).is_none_or(|claim| claim.meta.terminating)) {
        let (claim, labels) = (role.claim(name), cluster.names.selector_text());
        let message =
            format!("claim {claim} is not this cluster's, or is being deleted; remove it, or label it {labels}");
        return Err(Wait::on(CLAIM_OURS, name, message));
    }
    addresses::awaited(cluster, member).map_or(Ok(()), Err)?;
    let message = || format!("{name} runs a server that the record gave no permit; restore the right record");
    member.idle_volume().ok_or_else(|| Wait::on(SERVER_IDLE, name, message()))
}

pub(super) fn closed_window<E: Engine>(cluster: &Cluster<E>) -> Option<Wait> {
    let message = format!("restarts begin when the next maintenance window opens, at {}", cluster.window_opens_at?);
    Some(Wait::new(MAINTENANCE_WINDOW, message))
}

/// Its image has another version than its pod was made for.
pub(crate) fn wrong_version(member: &Member) -> Option<Wait> {
    let (name, meant) = (member.name, member.revision.version);
    let version = member.view.version.filter(|version| *version != meant && member.is_healthy())?;
    let message = format!("{name} runs {version} and spec.version is {meant}; make spec.image and spec.version agree");
    Some(Wait::on(VERSION_MATCHES, name, message))
}
