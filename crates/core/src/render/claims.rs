//! The shared claims that a pod mounts as backup stores.

use k8s_openapi::api::core::v1::{PersistentVolumeClaimVolumeSource, PodSpec, Volume, VolumeMount};

use crate::api::store::StoreSpec;
use crate::stored::backups::Restore;
use crate::stored::store_keys::StoreRole;

/// A restore's claim is no part of the revision, so no member restarts when the restore ends.
pub(super) fn mount_stores(pod: &mut PodSpec, backup: Option<&StoreSpec>, restore: Option<&Restore>) {
    let stores = [
        ("rackwright-backup", StoreRole::Backup, backup),
        ("rackwright-restore", StoreRole::Restore, restore.map(|restore| &restore.store)),
    ];
    let volumes = pod.volumes.get_or_insert_default();
    for (name, role, store) in stores {
        let Some(claim_name) = store.and_then(|store| store.claim_name.clone()) else { continue };
        let claim = Some(PersistentVolumeClaimVolumeSource { claim_name, read_only: None });
        // A pod with one claim in two volumes never starts.
        let name = volumes.iter().find(|it| it.persistent_volume_claim == claim).map_or(name, |it| &it.name).to_owned();
        if volumes.iter().all(|volume| volume.name != name) {
            volumes.push(Volume { name: name.clone(), persistent_volume_claim: claim, ..Volume::default() });
        }
        pod.containers[0].volume_mounts.get_or_insert_default().push(VolumeMount {
            name,
            mount_path: role.directory().to_owned(),
            read_only: (role == StoreRole::Restore).then_some(true),
            ..VolumeMount::default()
        });
    }
}
