//! Whether a backup fits a spec, and who then gets which part of it.

use crate::api::database::BackupMethod;
use crate::api::parse::Spec;
use crate::api::refusal::Refusal;
use crate::engine::contract::Engine;
use crate::stored::backups::Shares;
use crate::stored::manifest::Manifest;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::topology::Topology;

const FIELD: &str = "spec.bootstrap.restore";

/// For both of a spec's stores.
pub(in crate::plan) fn check_spec<E: Engine>(spec: &Spec<E>) -> Vec<Refusal> {
    let (backup, restore) = (spec.shared.backup.as_ref(), spec.shared.bootstrap.restore.as_ref());
    if E::INFO.backups.is_none() {
        let fields = backup.map(|_| "spec.backup").into_iter().chain(restore.map(|_| FIELD));
        return fields.map(|field| Refusal::new(field, "this engine has no backups")).collect();
    }
    backup.into_iter().flat_map(|it| it.check()).chain(restore.and_then(|it| it.store.check(FIELD))).collect()
}

/// Once servers have started, the backup has been dealt out for good.
pub(in crate::plan) fn check_change<E: Engine>(cluster: &Cluster<E>, wanted: &Topology<E>) -> Option<Refusal> {
    let sizes = |it: &Topology<E>| Vec::from_iter(it.racks.iter().map(|rack| (rack.id.clone(), rack.replicas)));
    let field = match wanted.spec.shared.bootstrap == cluster.topology.spec.shared.bootstrap {
        _ if !cluster.is_restoring() || cluster.record.founders.is_empty() => return None,
        false => FIELD.to_owned(),
        true if sizes(wanted) == sizes(cluster.topology) => return None,
        true => format!("{}.replicas", wanted.groups.first()?.field),
    };
    Some(Refusal::new(field, "neither the backup nor the members can change until the restore has ended"))
}

pub(super) fn deal<E: Engine>(
    cluster: &Cluster<E>,
    manifest: &Manifest,
    founders: &[&Member],
) -> Result<Shares, Refusal> {
    if manifest.kind != E::INFO.kind {
        return Err(Refusal::new(format!("{FIELD}.cluster"), format!("that was a {}", manifest.kind)));
    }
    let mut shares = E::BACKUPS.deal(cluster, manifest)?;
    if E::INFO.backups == Some(BackupMethod::OneMember) {
        shares.parts = founders.iter().map(|founder| (founder.name.to_owned(), vec![0])).collect();
    }
    for member in &cluster.members {
        let parts = shares.parts.get(member.name).into_iter().flatten().filter_map(|at| manifest.parts.get(*at));
        let (bytes, plan): (u128, _) = (parts.map(|part| u128::from(part.bytes)).sum(), cluster.rack_of(member).plan());
        if bytes > plan.size.units() {
            let message =
                format!("is {}, and {} gets {}Mi of the backup", plan.size, member.name, bytes.div_ceil(1 << 20));
            return Err(Refusal::new(&plan.fields.size, message));
        }
    }
    Ok(shares)
}

/// A declared user is no part of the data, so it comes back only if the new spec declares it too.
pub(super) fn missing_users<E: Engine>(cluster: &Cluster<E>, manifest: &Manifest) -> Option<String> {
    let former = manifest.spec["users"].as_array()?.iter().filter_map(|user| user["name"].as_str());
    let missing =
        Vec::from_iter(former.filter(|name| cluster.topology.spec.shared.users.iter().all(|it| it.name != *name)));
    (!missing.is_empty()).then(|| format!("the backup's spec had users that this one lacks: {}", missing.join(", ")))
}
