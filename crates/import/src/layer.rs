//! One place in our spec that tunes members: its top, a group or a rack.

use rackwright_core::api::Refusal;
use serde_json::{Map, Value, json};

use crate::Engines;
use crate::reader::Field;

pub const GIVEN_TWICE: &str = "another field gives this too, and is carried over";

/// One of our kinds.
#[derive(Clone, Copy, PartialEq)]
pub struct Product {
    pub kind: &'static str,
    /// The database's container.
    pub container: &'static str,
    /// The spec's list of groups.
    pub groups: &'static str,
}

pub struct Layer<'a> {
    pub product: Product,
    engines: &'a dyn Engines,
    cluster: &'a str,
    fields: Value,
    /// The variables that its settings may name.
    pub variables: Vec<String>,
}

impl<'a> Layer<'a> {
    pub fn new(product: Product, engines: &'a dyn Engines, cluster: &'a str) -> Self {
        Self { product, engines, cluster, fields: json!({}), variables: Vec::new() }
    }

    /// An empty one for a group or a rack.
    pub fn inner(&self) -> Self {
        Self { fields: json!({}), variables: self.variables.clone(), ..*self }
    }

    pub fn into_value(self) -> Value {
        self.fields
    }

    /// `keys` are joined by dots.
    pub fn get(&self, keys: &str) -> &Value {
        keys.split('.').fold(&self.fields, |value, key| &value[key])
    }

    /// Makes the place, so it must then be filled.
    pub fn place(&mut self, keys: &str) -> &mut Value {
        keys.split('.').fold(&mut self.fields, |value, key| &mut value[key])
    }

    /// `None` sets nothing.
    pub fn set(&mut self, keys: &str, value: impl Into<Value>) {
        let value = value.into();
        if !value.is_null() {
            *self.place(keys) = value;
        }
    }

    pub fn push(&mut self, keys: &str, item: impl Into<Value>) {
        push(self.place(keys), item.into());
    }

    /// The database's container in `podTemplate`, which is the first.
    pub fn main_container(&mut self) -> &mut Value {
        let name = self.product.container;
        let containers = self.place("podTemplate.spec.containers");
        if containers[0]["name"] != name {
            let others = containers.as_array().into_iter().flatten().cloned();
            *containers = [json!({"name": name})].into_iter().chain(others).collect();
        }
        &mut containers[0]
    }

    /// Why the engine would refuse this value of a field at the top of a spec.
    pub fn flaw(&self, field: &str, value: Value) -> Option<String> {
        let env = Vec::from_iter(self.variables.iter().map(|name| json!({"name": name})));
        let mut spec = json!({"version": "0.0.0", "replicas": 3, "storage": {"size": "1Gi"}});
        spec["podTemplate"] = json!({"spec": {"containers": [{"name": self.product.container, "env": env}]}});
        spec[field] = value;
        let refusals = self.engines.refusals(self.product.kind, self.cluster, spec);
        let Refusal { field, message } =
            refusals.into_iter().find(|it| it.field.starts_with(&format!("spec.{field}")))?;
        Some(match message.as_str() {
            "unknown field" => format!("{:?} is an unknown field", field.rsplit('.').next().unwrap_or_default()),
            // These quote the value, which may be a password.
            _ if message.starts_with("invalid ") => "holds a value of the wrong type".to_owned(),
            _ => message,
        })
    }

    /// Carries one of the database's settings over, unless the engine would refuse it.
    pub fn setting(&mut self, key: &str, field: &Field) {
        let Some(value) = field.take() else { return };
        let earlier = &self.get("config")[key];
        if !earlier.is_null() && earlier != value {
            return field.leave(GIVEN_TWICE);
        }
        match self.flaw("config", json!({key: value})) {
            Some(flaw) => field.leave(flaw),
            None => self.place("config")[key] = value.clone(),
        }
    }

    pub fn resources(&mut self, resources: &Field) {
        for side in ["limits", "requests"] {
            for (name, amount) in resources.get(side).entries() {
                if !self.get("resources")[side][name].is_null() {
                    amount.leave(GIVEN_TWICE);
                } else if let Some(amount) = amount.quantity() {
                    self.place("resources")[side][name] = json!(amount);
                }
            }
        }
    }

    /// Adds the groups, with all that they agree on moved up to this layer.
    pub fn add_groups(&mut self, groups: Vec<Self>) {
        let mut groups = Vec::from_iter(groups.into_iter().map(Self::into_value));
        for key in ["heap", "jvmOptions", "podTemplate", "resources"] {
            hoist(&mut self.fields, Vec::from_iter(&mut groups), key);
        }
        for map in ["config", "storage"] {
            let keys = groups.first().and_then(|group| group[map].as_object()).into_iter().flat_map(Map::keys);
            for key in Vec::from_iter(keys.cloned()) {
                hoist(&mut self.fields[map], groups.iter_mut().map(|group| &mut group[map]).collect(), &key);
            }
        }
        // The top needs a size even if each group has its own.
        if self.get("storage.size").is_null() {
            let size = groups.first_mut().and_then(|group| group["storage"].as_object_mut()?.remove("size"));
            self.set("storage.size", size);
        }
        for layer in groups.iter_mut().chain([&mut self.fields]).filter_map(Value::as_object_mut) {
            layer.retain(|_, value| !value.is_null() && *value != json!({}));
        }
        self.set(self.product.groups, groups);
    }
}

pub fn push(list: &mut Value, item: Value) {
    match list.as_array_mut() {
        Some(items) => items.push(item),
        None => *list = json!([item]),
    }
}

fn hoist(top: &mut Value, groups: Vec<&mut Value>, key: &str) {
    let Some(first) = groups.first().and_then(|group| group.get(key)).cloned() else { return };
    if top.get(key).is_none() && groups.iter().all(|group| group[key] == first) {
        groups.into_iter().filter_map(Value::as_object_mut).for_each(|group| drop(group.remove(key)));
        top[key] = first;
    }
}
