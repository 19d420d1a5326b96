//! A member's volume.

use serde_json::json;

use crate::layer::Layer;
use crate::reader::Field;

pub const EPHEMERAL: &str = "each member has a PersistentVolumeClaim here; check storage.size";

pub fn size(layer: &mut Layer, field: &Field) {
    layer.set("storage.size", field.quantity().map(|size| size.to_string()));
}

pub fn class(layer: &mut Layer, field: &Field) {
    if *field.peek() == "" {
        field.leave("is empty, which asks for a volume of no class; the members get the default class");
    }
    layer.set("storage.storageClassName", field.name());
}

pub fn access_modes(field: &Field) {
    field.leave_unless(json!(["ReadWriteOnce"]), "claims are ReadWriteOnce here");
}

/// From a PersistentVolumeClaim's `spec`.
pub fn claim(layer: &mut Layer, claim: &Field) {
    size(layer, &claim.at("resources.requests.storage"));
    class(layer, &claim.get("storageClassName"));
    access_modes(&claim.get("accessModes"));
    claim.get("volumeMode").skip_default("Filesystem");
}

pub fn size_by_default(layer: &mut Layer, size: &str) {
    if layer.get("storage.size").is_null() {
        layer.set("storage.size", size);
    }
}
