//! The API server: what a write does, and when its precondition fails.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, ServiceSpec};
use k8s_openapi::serde::Deserialize;
use rackwright_core::Database;
use rackwright_core::api::CommonMetadata;
use rackwright_core::api::names::{LAUNCH_ANNOTATION, REVISION_ANNOTATION, TEMPLATE_ANNOTATION};
use rackwright_core::engine::model::{Model, OutsideEvent};
use rackwright_core::internal::{
    Budget, CA, ClaimTemplate, ClusterStatus, ConfigMap, Error, Kind, MEMBER_PAIR, Meta, OPERATOR_PAIR, Object, Origin,
    RECORD_KEY, ROSTER_KEY, Record, Resource, Secret, Service, ServiceIdentity, StatefulSet, TERMS, Terms, Write,
    render_record, render_secret, roster_of,
};
use rackwright_core::stored::{Credentials, OPERATOR_PASSWORD, Revision, SecretData};
use rackwright_core::view::{Access, Performed};
use serde_json::Value;

use super::{CLUSTER_DOMAIN, World};

fn through_json(status: &ClusterStatus) -> Option<ClusterStatus> {
    serde_json::from_value(status.to_json()).ok()
}

/// A user's annotations can be nearly all of a manifest, and each of 256 racks would keep a copy. Nothing here reads them.
fn abridged(body: &Arc<Value>) -> Arc<Value> {
    const PATH: &str = "/spec/template/metadata/annotations";
    let is_bulk =
        |key: &String, value: &Value| key != LAUNCH_ANNOTATION && value.as_str().is_some_and(|it| it.len() > 1024);
    let mut body = body.clone();
    if body.pointer(PATH).and_then(Value::as_object).is_some_and(|all| all.iter().any(|(key, it)| is_bulk(key, it))) {
        let annotations = Arc::make_mut(&mut body).pointer_mut(PATH).and_then(Value::as_object_mut);
        annotations.into_iter().for_each(|all| all.retain(|key, value| !is_bulk(key, value)));
    }
    body
}

impl<M: Model> World<M> {
    /// What `kubectl apply` does.
    pub fn set_spec(&mut self, spec: Value) {
        if let Some(version) = spec["version"].as_str().and_then(|text| text.parse().ok())
            && spec["bootstrap"]["join"].is_object()
        {
            self.database.befall_outsiders(OutsideEvent::Found(version));
        }
        let uid = if self.resource.is_none() { self.unique("resource") } else { String::new() };
        let resource_version = self.next_version();
        let (name, namespace) = (self.names.cluster.clone(), self.names.namespace.clone());
        let resource = self.resource.get_or_insert_with(|| Resource { name, namespace, uid, ..Resource::default() });
        resource.generation += i64::from(*resource.spec != spec);
        (resource.spec, resource.resource_version) = (spec.into(), resource_version);
    }

    pub fn delete_resource(&mut self) {
        self.change_resource(|resource| resource.deleting = true);
    }

    pub fn change_resource(&mut self, change: impl FnOnce(&mut Resource)) {
        let version = self.next_version();
        if let Some(resource) = &mut self.resource {
            change(resource);
            resource.resource_version = version;
        }
        self.resource.take_if(|resource| resource.deleting && resource.finalizers.is_empty());
    }

    fn is_current(&self, seen: &Resource) -> bool {
        self.resource.as_ref().is_some_and(|resource| resource.resource_version == seen.resource_version)
    }

    /// Whether a write's precondition holds.
    pub fn admits(&mut self, seen: &Resource, write: &Write<<M::Engine as Database>::Command>) -> bool {
        let is_as_seen = |present: Option<&mut Meta>, over: &Option<Meta>| {
            present.map(|meta| &meta.resource_version) == over.as_ref().map(|meta| &meta.resource_version)
        };
        let has_uid = |present: Option<&mut Meta>, uid: &str| present.is_some_and(|meta| meta.uid == uid);
        match write {
            Write::Apply { object, over } => is_as_seen(self.meta(object.kind, &object.name), over),
            Write::Store { name, over, .. } => is_as_seen(self.meta(Kind::ConfigMap, name), over),
            Write::Delete { kind, name, uid, version } => {
                let unchanged = |meta: &&mut Meta| version.as_ref().is_none_or(|seen| *seen == meta.resource_version);
                has_uid(self.meta(*kind, name).filter(unchanged), uid)
            }
            Write::Orphan { name, uid } => has_uid(self.meta(Kind::StatefulSet, name), uid),
            Write::GrowClaim { name, uid, .. } => has_uid(self.meta(Kind::PersistentVolumeClaim, name), uid),
            Write::Label { kind, name, uid, .. } => has_uid(self.meta(*kind, name), uid),
            Write::Nudge { pod, uid } => has_uid(self.meta(Kind::Pod, pod), uid),
            Write::GenerateAdministrator => !self.objects.secrets.contains_key(&self.names.admin_secret()),
            Write::Issue { over, .. } => is_as_seen(self.meta(Kind::Secret, &self.names.ca_secret()), over),
            Write::Request { name, .. } => !self.objects.operations.contains_key(name),
            Write::RequestBackup { name, .. } => !self.objects.backups.contains_key(name),
            Write::SetFinalizers(_) | Write::RevertSpec(_) => self.is_current(seen),
            Write::Perform { .. } => true,
        }
    }

    pub fn write_status(&mut self, seen: &Resource, status: &ClusterStatus) -> Result<(), Error> {
        self.is_current(seen).then_some(()).ok_or(Error::Outdated)?;
        self.change_resource(|resource| resource.status = Some(Arc::new(status.clone())));
        Ok(())
    }

    /// Through JSON, so that a status that does not read back as it was written shows as endless writes.
    pub fn read_status_back(&mut self) {
        if let Some(resource) = &mut self.resource {
            resource.status = resource.status.as_deref().and_then(through_json).map(Arc::new);
        }
    }

    /// Carries out a write that it [`admits`](Self::admits).
    pub fn write(
        &mut self,
        access: &Access,
        write: &Write<<M::Engine as Database>::Command>,
    ) -> Result<Option<Performed>, Error> {
        let key = write.key();
        if self.faults.rejected.iter().any(|text| key.contains(text)) {
            return Err(Error::Failed("rejected".to_owned()));
        }
        match write {
            Write::Apply { object, .. } => self.apply(object)?,
            Write::Store { name, record, .. } => self.store(name, record),
            Write::Delete { kind, name, .. } => self.delete(*kind, name),
            Write::Orphan { name, .. } => {
                self.meta(Kind::StatefulSet, name).ok_or(Error::Outdated)?.terminating = true;
                self.orphaned.insert(name.clone());
            }
            Write::GrowClaim { name, size, .. } => self.grow_claim(name, size)?,
            Write::GenerateAdministrator => {
                let credentials =
                    Credentials { username: M::Engine::INFO.admin.to_owned(), password: "random".to_owned() };
                self.apply(&render_secret(&self.names, &self.names.admin_secret(), &credentials.into()))?;
            }
            Write::Issue { terms, authority, .. } => {
                let issued = self.issue(terms, authority.as_ref());
                self.apply(&render_secret(&self.names, &self.names.ca_secret(), &issued))?;
            }
            Write::Nudge { pod, .. } => {
                self.objects.pods.get_mut(pod).ok_or(Error::Outdated)?.nudged_at = Some(self.now)
            }
            Write::Label { kind, name, to, .. } => {
                let version = self.next_version();
                let meta = self.meta(*kind, name).ok_or(Error::Outdated)?;
                (meta.common, meta.resource_version) = (to.clone(), version);
            }
            Write::Request { name, spec } => self.apply_operation(name, spec.clone()),
            Write::RequestBackup { name, .. } => self.request_backup(name, true),
            Write::SetFinalizers(finalizers) => {
                self.change_resource(|resource| resource.finalizers.clone_from(finalizers))
            }
            Write::RevertSpec(spec) => self.set_spec(spec.clone()),
            Write::Perform { .. } if self.faults.blind || self.faults.mute => {
                return Err(Error::Failed("no route".to_owned()));
            }
            Write::Perform { command, .. } => {
                return self
                    .with_hosts(|database, hosts| database.perform(access, command, hosts))
                    .map(Some)
                    .map_err(Error::Failed);
            }
        }
        Ok(None)
    }

    pub(super) fn store(&mut self, name: &str, record: &Arc<Record>) {
        self.accept_loss(record);
        self.note_unloaded(record);
        let uid = self.meta(Kind::ConfigMap, name).map(|present| present.uid.clone());
        let uid = uid.unwrap_or_else(|| self.unique(name));
        let meta = Meta {
            uid,
            resource_version: self.next_version(),
            applied: Some(String::new()),
            common: self.common_of(Kind::ConfigMap, name),
            ..Meta::default()
        };
        let seats = |record: &'_ Record| {
            (
                record.members.clone(),
                record.notes.clone(),
                record.rescue.clone(),
                record.errand.clone(),
                record.restore.clone(),
            )
        };
        if self.record().is_none_or(|stored| seats(stored) != seats(record)) {
            self.roster = Arc::new(roster_of(record, &self.names, CLUSTER_DOMAIN));
        }
        let mut stored = record.clone();
        if self.is_of_first_release {
            Arc::make_mut(&mut stored).safe_defaults = false;
        }
        let record = Record::clone(self.stored.insert(stored));
        self.objects.config_maps.insert(name.to_owned(), ConfigMap { meta, record: Ok(record) });
    }

    /// An object is made with the resource's common metadata, and a later write leaves that as it is.
    fn common_of(&mut self, kind: Kind, name: &str) -> Option<Arc<str>> {
        let present = self.meta(kind, name).map(|meta| meta.common.clone());
        present.unwrap_or_else(|| CommonMetadata::of(&self.resource.as_ref()?.spec).mark().map(Arc::from))
    }

    /// Through JSON, as the API server has them. What does not read back as it was written makes a scenario fail.
    pub fn read_record_back(&mut self) {
        let Some(record) = self.record() else { return };
        let body = render_record(&self.names, record, CLUSTER_DOMAIN).body;
        let text = |key: &str| body["data"][key].as_str().unwrap_or_default();
        self.roster = Arc::new(serde_json::from_str(text(ROSTER_KEY)).unwrap_or_default());
        self.objects.config_maps.values_mut().for_each(|map| map.record = Record::parse(text(RECORD_KEY)));
    }

    /// Nothing here reads a certificate, so each is only text that differs from the last.
    fn issue(&mut self, terms: &Terms, authority: Option<&SecretData>) -> SecretData {
        let serial =
            format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", self.unique("certificate"));
        let new =
            || SecretData::from([(CA.certificate, serial.as_str()), (CA.key, &serial), (OPERATOR_PASSWORD, "random")]);
        let mut issued = authority.cloned().unwrap_or_else(new);
        for key in [MEMBER_PAIR, OPERATOR_PAIR].into_iter().flat_map(|pair| [pair.certificate, pair.key]) {
            issued.set(key, serial.as_str());
        }
        issued.set(TERMS, serde_json::json!(terms).to_string());
        issued
    }

    pub fn meta(&mut self, kind: Kind, name: &str) -> Option<&mut Meta> {
        let objects = &mut self.objects;
        match kind {
            Kind::ConfigMap => objects.config_maps.get_mut(name).map(|object| &mut object.meta),
            Kind::Secret => objects.secrets.get_mut(name).map(|object| &mut object.meta),
            Kind::Service => objects.services.get_mut(name).map(|object| &mut object.meta),
            Kind::StatefulSet => objects.stateful_sets.get_mut(name).map(|object| &mut object.meta),
            Kind::PodDisruptionBudget => objects.budgets.get_mut(name).map(|object| &mut object.meta),
            Kind::NetworkPolicy => objects.policies.get_mut(name),
            Kind::Pod => objects.pods.get_mut(name).map(|object| &mut object.meta),
            Kind::PersistentVolumeClaim => objects.claims.get_mut(name).map(|object| &mut object.meta),
        }
    }

    /// Somebody changes every object of this name in a way that the model has no field for.
    pub fn edit_by_hand(&mut self, name: &str) {
        for kind in [Kind::ConfigMap, Kind::Service, Kind::StatefulSet, Kind::PodDisruptionBudget, Kind::NetworkPolicy]
        {
            let version = self.next_version();
            if let Some(meta) = self.meta(kind, name) {
                (meta.edited, meta.resource_version) = (true, version);
            }
        }
        if let Some(origin) = self.objects.stateful_sets.get_mut(name).and_then(|set| set.origin.as_mut()) {
            origin.stored += "-edited";
        }
    }

    pub fn delete(&mut self, kind: Kind, name: &str) {
        self.bodies.remove(&(kind, name.to_owned()));
        let objects = &mut self.objects;
        match kind {
            Kind::ConfigMap => drop(objects.config_maps.remove(name)),
            Kind::Secret => drop(objects.secrets.remove(name)),
            Kind::Service => drop(objects.services.remove(name)),
            Kind::StatefulSet => drop(objects.stateful_sets.remove(name)),
            Kind::PodDisruptionBudget => drop(objects.budgets.remove(name)),
            Kind::NetworkPolicy => drop(objects.policies.remove(name)),
            Kind::PersistentVolumeClaim => objects.claims.entry(name.to_owned()).or_default().meta.terminating = true,
            Kind::Pod => {
                if let Some(pod) = objects.pods.get_mut(name).filter(|pod| !pod.meta.terminating) {
                    (pod.meta.terminating, pod.since) = (true, self.now);
                }
                self.stop_server(name);
            }
        }
    }

    fn apply(&mut self, object: &Object) -> Result<(), Error> {
        let Object { kind, name, body, .. } = object;
        let present = self.meta(*kind, name).cloned();
        let before = self.bodies.get(&(*kind, name.clone())).filter(|_| *kind == Kind::StatefulSet);
        if before.is_some_and(|before| before["spec"]["selector"] != body["spec"]["selector"]) {
            return Err(Error::Failed("a StatefulSet's selector is immutable".to_owned()));
        }
        let claim_templates = |body: &Value| {
            let claims = Vec::<PersistentVolumeClaim>::deserialize(&body["spec"]["volumeClaimTemplates"]);
            Vec::from_iter(claims.iter().flatten().filter_map(ClaimTemplate::of))
        };
        if before.is_some_and(|before| claim_templates(before) != claim_templates(body)) {
            return Err(Error::Failed("a StatefulSet's claim templates are immutable".to_owned()));
        }
        if *kind == Kind::Service && self.objects.services.get(name).is_some_and(|it| !it.identity.can_become(body)) {
            return Err(Error::Failed("a Service's cluster IP is immutable".to_owned()));
        }
        let uid = present.map_or_else(|| self.unique(&format!("{kind:?}-{name}")), |present| present.uid);
        let meta = Meta {
            uid,
            resource_version: self.next_version(),
            applied: Some(object.hash.clone()),
            common: self.common_of(*kind, name),
            ..Meta::default()
        };
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let count = |value: &Value| value.as_u64().and_then(|count| u32::try_from(count).ok());
        let (objects, name) = (&mut self.objects, name.clone());
        match kind {
            Kind::Secret => {
                let entries = BTreeMap::<String, ByteString>::deserialize(&body["data"]).unwrap_or_default();
                let data = SecretData(entries.into_iter().map(|(key, value)| (key, value.0)).collect());
                objects.secrets.insert(name, Secret { meta, data });
            }
            Kind::Service => {
                let spec = ServiceSpec::deserialize(&body["spec"]).unwrap_or_default();
                let address = (!self.faults.assigns_no_addresses).then(|| meta.uid.clone());
                objects.services.insert(
                    name,
                    Service { meta, external_endpoint: None, address, identity: ServiceIdentity::of(&spec) },
                );
            }
            Kind::StatefulSet => {
                let revision =
                    Revision::parse(&text(&body["spec"]["template"]["metadata"]["annotations"][REVISION_ANNOTATION]));
                let rendered = text(&body["spec"]["template"]["metadata"]["annotations"][TEMPLATE_ANNOTATION]);
                let origin = Some(Origin { stored: rendered.clone(), rendered });
                let replicas = count(&body["spec"]["replicas"]).unwrap_or(0);
                self.orphaned.remove(&name);
                objects.stateful_sets.insert(
                    name,
                    StatefulSet {
                        meta,
                        replicas,
                        revision,
                        origin,
                        settled: false,
                        claim_templates: claim_templates(body),
                    },
                );
            }
            Kind::PodDisruptionBudget => {
                objects
                    .budgets
                    .insert(name, Budget { meta, min_available: count(&body["spec"]["minAvailable"]), holds: false });
            }
            Kind::NetworkPolicy => drop(objects.policies.insert(name, meta)),
            Kind::ConfigMap | Kind::Pod | Kind::PersistentVolumeClaim => {
                return Err(Error::Failed(format!("the operator applies no {kind:?}")));
            }
        }
        self.bodies.insert((*kind, object.name.clone()), abridged(body));
        Ok(())
    }
}
