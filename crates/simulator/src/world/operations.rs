//! `ClusterOperation`s in the API server.

use rackwright_core::engine::model::Model;
use rackwright_core::internal::{Error, Operation, OperationSpec, OperationWrite, without_their_cluster};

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

    /// What the controller does apart from the passes.
    pub fn attend_strays(&mut self) {
        if self.resource.is_none() {
            for write in without_their_cluster(&self.objects, self.now) {
                self.write_operation(&write).expect("it was just read");
            }
        }
    }
}
