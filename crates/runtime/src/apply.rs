//! Creating and updating the objects that the planner renders, and never one that belongs to something else.

use kube::ResourceExt;
use kube::api::{DynamicObject, ObjectMeta, Patch, PatchParams, PostParams};
use rackwright_core::api::CommonMetadata;
use rackwright_core::internal::{Error, Kind, Meta, Object, Resource, name_taken};
use serde_json::{Value, json};

use crate::api::{FIELD_MANAGER, call, call_on_seen};
use crate::edits::{self, SEAL_ANNOTATION};
use crate::writes::{Writer, patch_options, set_field};

impl Writer {
    pub async fn put(&self, resource: &Resource, object: &Object, over: Option<&Meta>) -> Result<(), Error> {
        let mut body = Value::clone(&object.body);
        if object.kind == Kind::ConfigMap {
            // Data has no defaults, so its seal can go with it.
            body["metadata"]["annotations"][SEAL_ANNOTATION] = json!(edits::seal(&body["data"]));
        }
        match over {
            Some(seen) => self.update(object, body, seen).await,
            None => self.create(resource, object, body).await,
        }
    }

    async fn create(&self, resource: &Resource, object: &Object, mut body: Value) -> Result<(), Error> {
        if let Some(present) = self.unlisted(object.kind, &object.name).await? {
            return self.relabel(object, &present).await;
        }
        if !matches!(object.kind, Kind::ConfigMap | Kind::Secret) {
            // No object has this version, and it is ignored when there is none. So a late apply overwrites nothing.
            body["metadata"]["resourceVersion"] = json!("1");
            return self.apply(object, body).await;
        }
        // That is not a documented promise, and a record or a password must never be overwritten.
        let mut body: DynamicObject = serde_json::from_value(body).expect("a rendered object is a manifest");
        CommonMetadata::of(&resource.spec).add_to(&mut body.metadata);
        let options = PostParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..PostParams::default() };
        call(self.objects(object.kind).create(&options, &body)).await.map(drop)
    }

    /// The caches and lists see only what has this cluster's labels, so a name must be asked for to be known free.
    async fn unlisted(&self, kind: Kind, name: &str) -> Result<Option<ObjectMeta>, Error> {
        let Some(present) = call(self.objects(kind).get_metadata_opt(name)).await? else { return Ok(None) };
        let ours = self.names.selector().iter().all(|(key, value)| present.labels().get(key) == Some(value));
        if ours { Err(Error::Outdated) } else { Ok(Some(present.metadata)) }
    }

    /// Brings an object back into view if the cluster owns it, and its labels were changed.
    async fn relabel(&self, object: &Object, present: &ObjectMeta) -> Result<(), Error> {
        let wanted = &object.body["metadata"];
        if !present.owner_references.iter().flatten().any(|owner| wanted["ownerReferences"][0]["uid"] == owner.uid) {
            return Err(Error::Failed(name_taken(object.kind, &object.name)));
        }
        let patch = Patch::Merge(json!({"metadata": {"uid": present.uid, "labels": wanted["labels"]}}));
        call_on_seen(self.objects(object.kind).patch(&object.name, &patch_options(), &patch)).await
    }

    async fn update(&self, object: &Object, mut body: Value, seen: &Meta) -> Result<(), Error> {
        if object.kind == Kind::Secret {
            // An apply would leave the keys that the Secret was created with.
            let patch = set_field(&seen.resource_version, "/data", &body["data"]);
            return call_on_seen(self.objects(object.kind).patch(&object.name, &patch_options(), &patch)).await;
        }
        let reclaimed = if seen.edited { self.reclaim(object, seen).await? } else { None };
        body["metadata"]["uid"] = json!(seen.uid);
        body["metadata"]["resourceVersion"] = json!(reclaimed.as_ref().unwrap_or(&seen.resource_version));
        self.apply(object, body).await
    }

    /// Gives the object's new resource version, if there was anything to take.
    async fn reclaim(&self, object: &Object, seen: &Meta) -> Result<Option<String>, Error> {
        let api = self.objects(object.kind);
        let present = call(api.get_metadata_opt(&object.name)).await?.ok_or(Error::Outdated)?;
        let Some(owners) = present.metadata.managed_fields.and_then(edits::take_from_kubectl) else { return Ok(None) };
        let patch = set_field(&seen.resource_version, "/metadata/managedFields", &json!(owners));
        Ok(call(api.patch(&object.name, &patch_options(), &patch)).await?.resource_version())
    }

    async fn apply(&self, object: &Object, body: Value) -> Result<(), Error> {
        for claim in &object.new_claims {
            if self.unlisted(Kind::PersistentVolumeClaim, claim).await?.is_some() {
                return Err(Error::Failed(name_taken(Kind::PersistentVolumeClaim, claim)));
            }
        }
        let (api, options) = (self.objects(object.kind), PatchParams::apply(FIELD_MANAGER).force());
        let stored = call(api.patch(&object.name, &options, &Patch::Apply(body))).await?;
        let metadata = stored.metadata.clone();
        let seal = edits::seal_of_spec(object.kind, stored).filter(|seal| !edits::bears(&metadata, seal));
        // If this is lost or late, the object only looks edited, and is applied again.
        let Some(seal) = seal else { return Ok(()) };
        let patch = Patch::Merge(json!({"metadata": {"uid": metadata.uid, "annotations": {SEAL_ANNOTATION: seal}}}));
        call_on_seen(api.patch(&object.name, &patch_options(), &patch)).await
    }
}
