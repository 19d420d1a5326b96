//! Carries a step out on the API server.

use kube::api::ApiResource;
use rackwright_core::api::names::SCHEDULED_LABEL;
use rackwright_core::internal::{BackupRequest, Error, Operation, Resource, Write, render_record};
use serde_json::json;

use crate::requests;
use crate::writes::Writer;

impl Writer {
    pub async fn carry_out<Command>(&self, resource: &Resource, write: &Write<Command>) -> Result<(), Error> {
        match write {
            Write::Apply { object, over } => self.put(resource, object, over.as_ref()).await,
            Write::Store { record, over, .. } => {
                self.put(resource, &render_record(&self.names, record, &self.cluster_domain), over.as_ref()).await
            }
            Write::Delete { kind, name, uid, version } => self.delete(*kind, name, uid, version.clone()).await,
            Write::Orphan { name, uid } => self.orphan(name, uid).await,
            Write::GrowClaim { name, uid, size } => self.grow_claim(name, uid, size).await,
            Write::GenerateAdministrator => self.generate_administrator(resource).await,
            Write::Issue { terms, authority, over } => {
                self.issue(resource, terms, authority.as_ref(), over.as_ref()).await
            }
            Write::Nudge { pod, uid } => self.nudge(pod, uid).await,
            Write::Label { kind, name, uid, from, to } => {
                self.label(*kind, name, uid, [from.as_deref(), to.as_deref()]).await
            }
            Write::Request { name, spec } => {
                requests::create::<Operation>(&self.client, resource, json!({"name": name}), spec).await
            }
            Write::RequestBackup { name, spec } => {
                let ApiResource { api_version, kind, .. } = &self.kind;
                let owner =
                    json!({"apiVersion": api_version, "kind": kind, "name": resource.name, "uid": resource.uid});
                let metadata = json!({"name": name, "labels": {SCHEDULED_LABEL: "true"}, "ownerReferences": [owner]});
                requests::create::<BackupRequest>(&self.client, resource, metadata, spec).await
            }
            Write::SetFinalizers(finalizers) => self.set_finalizers(resource, finalizers).await,
            Write::RevertSpec(spec) => self.set_spec(resource, spec).await,
            Write::Perform { .. } => Err(Error::Failed("a command is for the database".to_owned())),
        }
    }
}

#[cfg(test)]
mod api_server;
#[cfg(test)]
mod tests;
