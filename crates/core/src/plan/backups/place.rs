//! Where a cluster's backups go, and which members can work there.

use crate::api::checks::{BACKUP_READY, CLUSTER_SERVING};
use crate::api::database::BackupMethod;
use crate::api::store::StoreSpec;
use crate::engine::contract::Engine;
use crate::stored::errand::{Duty, Errand};
use crate::stored::manifest::Manifest;
use crate::support::json;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::verdict::Wait;

/// Each cluster that was ever founded has a folder of its own, so none sweeps the backups of a namesake.
pub(super) fn errand<E: Engine>(
    cluster: &Cluster<E>,
    id: String,
    who: &[&Member],
    store: &StoreSpec,
    duty: Duty,
) -> Errand {
    let (names, founding) = (cluster.names, json::hash(&cluster.record.founders));
    let folder = format!("{}/{}.{founding}", names.cluster, names.namespace);
    Errand {
        id,
        members: who.iter().map(|member| member.name.to_owned()).collect(),
        store: store.clone(),
        folder,
        duty,
    }
}

/// The id of the last backup that has succeeded in this store.
pub(super) fn base<E: Engine>(cluster: &Cluster<E>, store: &StoreSpec) -> Option<String> {
    let success = cluster.record.backups.success.as_ref().filter(|it| it.store == store.to_string())?;
    Some(Manifest::id_at(success.started_at))
}

/// The same one each time, since a member shares files only with its own earlier parts.
pub(super) fn one_member<'c, 'a, E: Engine>(cluster: &'c Cluster<'a, E>) -> Result<&'c Member<'a>, Wait> {
    let healthy = cluster.permitted().filter(|member| member.is_joined() && member.is_healthy() && member.is_running());
    let best = healthy.clone().min_by_key(|it| (lack(cluster, it).is_some(), !it.wanted, !it.voter));
    let best = best.ok_or_else(|| Wait::new(CLUSTER_SERVING, "no member is seen to be healthy"))?;
    // Every server writes to a repository.
    let lacking = match E::INFO.backups {
        Some(BackupMethod::Repository) => healthy.into_iter().find_map(|member| lack(cluster, member)),
        _ => lack(cluster, best),
    };
    lacking.map_or(Ok(best), Err)
}

pub(super) fn lack<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Option<Wait> {
    let lacks = match cluster.is_equipped(member) {
        false => "has yet to restart for spec.backup",
        true if member.bundle_edition() != cluster.edition.as_deref() => "has yet to load the store's present keys",
        true => return None,
    };
    Some(Wait::on(BACKUP_READY, member.name, format!("{} {lacks}", member.name)))
}

/// Gives an errand for one member to another, if the first cannot do it.
pub(super) fn handed_over<E: Engine>(cluster: &Cluster<E>, errand: &Errand) -> Option<Errand> {
    errand.members.iter().find_map(|name| cluster.absence(name, true))?;
    Some(Errand { members: [one_member(cluster).ok()?.name.to_owned()].into(), ..errand.clone() })
}
