//! `ClusterOperation`s and `ClusterBackup`s in the API server.

use rackwright_core::Database;
use rackwright_core::engine::model::Model;
use rackwright_core::internal::{
    BackupPhase, BackupRequest, BackupRequestSpec, BackupWrite, ClusterReference, Error, Operation, OperationSpec,
    OperationWrite, backups_without_their_cluster, without_their_cluster,
};

use super::World;

impl<M: Model> World<M> {
    /// What `kubectl apply` does: one that exists keeps its UID and its status.
    pub fn apply_operation(&mut self, name: &str, spec: OperationSpec) {
        let meta = self.new_meta(name);
        let new = Operation { meta: meta.clone(), created: self.now, spec: spec.clone(), status: None };
        let operation = self.objects.operations.entry(name.to_owned()).or_insert(new);
        (operation.spec.cancel, operation.spec.ttl_seconds_after_finished) =
            (spec.cancel, spec.ttl_seconds_after_finished);
        operation.meta.resource_version = meta.resource_version;
        self.requests.entry(operation.meta.uid.clone()).or_insert(spec);
    }

    pub fn write_operation(&mut self, write: &OperationWrite) -> Result<(), Error> {
        let version = self.next_version();
        self.operation_writes += 1;
        let operation = self.objects.operations.get_mut(&write.name);
        let operation = operation
            .filter(|operation| operation.meta.resource_version == write.seen.resource_version)
            .ok_or(Error::Outdated)?;
        match &write.status {
            // Through JSON, as a cluster's status is.
            Some(status) => {
                (operation.status, operation.meta.resource_version) =
                    (serde_json::from_value(status.to_json()).ok(), version)
            }
            None => drop(self.objects.operations.remove(&write.name)),
        }
        Ok(())
    }

    pub fn request_backup(&mut self, name: &str, is_scheduled: bool) {
        let cluster = ClusterReference { kind: M::Engine::INFO.kind.to_owned(), name: self.names.cluster.clone() };
        let (meta, spec) = (self.new_meta(name), BackupRequestSpec { cluster });
        self.objects.backups.entry(name.to_owned()).or_insert(BackupRequest {
            meta,
            created: self.now,
            is_scheduled,
            spec,
            status: None,
        });
    }

    pub fn write_backup(&mut self, write: &BackupWrite) -> Result<(), Error> {
        let version = self.next_version();
        let request = self.objects.backups.get_mut(&write.name);
        let request =
            request.filter(|it| it.meta.resource_version == write.seen.resource_version).ok_or(Error::Outdated)?;
        let Some(status) = &write.status else {
            self.objects.backups.remove(&write.name);
            return Ok(());
        };
        (request.status, request.meta.resource_version) = (serde_json::from_value(status.to_json()).ok(), version);
        if let Some(id) = status.id.as_ref().filter(|_| status.phase == BackupPhase::Succeeded) {
            let holder = self.store.folders.iter().find(|(_, folder)| folder.manifests.contains_key(id));
            let path = holder.map(|(path, _)| path.clone()).unwrap_or_default();
            self.store.folders.entry(path).or_default().reported.insert(id.clone());
        }
        Ok(())
    }

    /// What the controller does apart from the passes.
    pub fn attend_strays(&mut self) {
        if self.resource.is_none() {
            for write in without_their_cluster(&self.objects, self.now) {
                self.write_operation(&write).expect("it was just read");
            }
            for write in backups_without_their_cluster(&self.objects, self.now) {
                self.write_backup(&write).expect("it was just read");
            }
        }
    }
}
