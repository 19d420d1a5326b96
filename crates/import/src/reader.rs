//! Reads a resource and remembers what was taken, so that no field is lost in silence.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use rackwright_core::api::{Quantity, Refusal, setting_text};
use serde_json::Value;

use crate::names;

/// One resource of another operator.
pub struct Document<'a> {
    root: &'a Value,
    ledger: RefCell<Ledger>,
}

/// What has become of each path.
#[derive(Default)]
struct Ledger {
    /// With all that is under them.
    taken: BTreeSet<String>,
    /// Maps and lists that were looked into, and so may be empty.
    opened: BTreeSet<String>,
    reasons: BTreeMap<String, Vec<String>>,
    overridden: BTreeSet<String>,
    defaults: BTreeSet<String>,
    errors: BTreeMap<String, &'static str>,
}

/// A place in a document, which need not have a value. A value of the wrong type reads as none, and is an error.
#[derive(Clone)]
pub struct Field<'a> {
    ledger: &'a RefCell<Ledger>,
    path: String,
    value: &'a Value,
}

/// What was not taken from a document.
pub struct Remainder {
    pub left: BTreeMap<String, Vec<String>>,
    pub defaults: BTreeSet<String>,
    pub errors: Vec<Refusal>,
}

impl<'a> Document<'a> {
    pub fn new(root: &'a Value) -> Self {
        Self { root, ledger: RefCell::default() }
    }

    pub fn root(&self) -> Field<'_> {
        Field { ledger: &self.ledger, path: String::new(), value: self.root }
    }

    pub fn remainder(&self) -> Remainder {
        let ledger = self.ledger.take();
        let mut left = ledger.reasons.clone();
        ledger.add_untaken("", self.root, &mut left);
        let errors = ledger.errors.into_iter().map(|(path, message)| Refusal::new(path, message)).collect();
        Remainder { left, defaults: ledger.defaults, errors }
    }
}

impl Ledger {
    fn add_untaken(&self, path: &str, value: &Value, left: &mut BTreeMap<String, Vec<String>>) {
        let mut report = |reason: &str| drop(left.insert(path.to_owned(), vec![reason.to_owned()]));
        match value {
            _ if value.is_null() || self.taken.contains(path) => {}
            _ if self.overridden.contains(path) && !self.opened.contains(path) => report("another field overrides it"),
            Value::Object(fields) if !fields.is_empty() => {
                fields.iter().for_each(|(key, field)| self.add_untaken(&join(path, key), field, left));
            }
            Value::Array(items) if !items.is_empty() => {
                items.iter().enumerate().for_each(|(at, item)| self.add_untaken(&format!("{path}[{at}]"), item, left));
            }
            Value::Object(_) | Value::Array(_) if self.opened.contains(path) => {}
            _ => report("has no counterpart"),
        }
    }
}

/// An odd key is quoted, so that no two places have one path, and no key can start a line of the report.
fn join(path: &str, key: &str) -> String {
    if key.is_empty() || !key.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter)) {
        format!("{path}[{key:?}]")
    } else if path.is_empty() {
        key.to_owned()
    } else {
        format!("{path}.{key}")
    }
}

/// Moving about, which takes nothing.
impl<'a> Field<'a> {
    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn peek(&self) -> &'a Value {
        self.value
    }

    pub fn exists(&self) -> bool {
        !self.value.is_null()
    }

    pub fn get(&self, key: &str) -> Self {
        self.open(self.value.is_object(), "must be a map");
        Self { ledger: self.ledger, path: join(&self.path, key), value: &self.value[key] }
    }

    /// Follows keys that are joined by dots.
    pub fn at(&self, keys: &str) -> Self {
        keys.split('.').fold(self.clone(), |field, key| field.get(key))
    }

    pub fn entries(&self) -> Vec<(&'a str, Self)> {
        self.open(self.value.is_object(), "must be a map");
        let keys = self.value.as_object().into_iter().flat_map(|fields| fields.keys());
        keys.map(|key| (key.as_str(), self.get(key))).filter(|(_, field)| field.exists()).collect()
    }

    pub fn items(&self) -> Vec<Self> {
        self.open(self.value.is_array(), "must be a list");
        let item = |(at, value)| Self { ledger: self.ledger, path: format!("{}[{at}]", self.path), value };
        self.value.as_array().into_iter().flatten().enumerate().map(item).collect()
    }

    /// This field if it has a value, and otherwise the wider one.
    pub fn or(self, wider: Self) -> Self {
        if !self.exists() && wider.exists() {
            return wider;
        }
        self.ledger.borrow_mut().overridden.insert(wider.path);
        self
    }

    fn open(&self, has_that_shape: bool, otherwise: &'static str) {
        if has_that_shape {
            self.ledger.borrow_mut().opened.insert(self.path.clone());
        } else if self.exists() {
            self.reject(otherwise);
        }
    }
}

/// Taking. Whoever takes a value answers for it.
impl<'a> Field<'a> {
    pub fn take(&self) -> Option<&'a Value> {
        self.ledger.borrow_mut().taken.insert(self.path.clone());
        self.exists().then_some(self.value)
    }

    pub fn parse<T>(&self, otherwise: &'static str, read: impl FnOnce(&'a Value) -> Option<T>) -> Option<T> {
        // The old operators are written in Go, where empty text is no value.
        let read = read(self.take().filter(|value| **value != "")?);
        if read.is_none() {
            self.reject(otherwise);
        }
        read
    }

    pub fn text(&self) -> Option<&'a str> {
        self.parse("must be text; put it in quotes", Value::as_str)
    }

    /// It is safe in a host name and in a shell command.
    pub fn name(&self) -> Option<&'a str> {
        let otherwise = "must be a Kubernetes name: lower-case letters, digits, dashes and dots";
        self.parse(otherwise, |value| value.as_str().filter(|text| names::is_object_name(text)))
    }

    pub fn count(&self) -> Option<u64> {
        self.parse("must be a whole number, 0 or more", |value| value.as_u64().filter(|it| *it <= u32::MAX.into()))
    }

    pub fn flag(&self) -> Option<bool> {
        self.parse("must be true or false", Value::as_bool)
    }

    pub fn quantity(&self) -> Option<Quantity> {
        self.parse("must be a quantity, such as 10Gi or 500m", |value| Quantity::parse(&setting_text(value)).ok())
    }

    pub fn required(self) -> Self {
        if !self.exists() || *self.value == "" || self.value.as_array().is_some_and(Vec::is_empty) {
            self.reject("is required");
        }
        self
    }

    pub fn reject(&self, message: &'static str) {
        self.ledger.borrow_mut().errors.entry(self.path.clone()).or_insert(message);
    }

    /// Reports that it is not carried over, or that a part of it is not.
    pub fn leave(&self, reason: impl Into<String>) {
        if self.take().is_some() {
            let (mut ledger, reason) = (self.ledger.borrow_mut(), reason.into());
            let reasons = ledger.reasons.entry(self.path.clone()).or_default();
            if !reasons.contains(&reason) {
                reasons.push(reason);
            }
        }
    }

    /// Whether it has the value that the old operator fills in. It is then listed among the defaults.
    pub fn skip_default(&self, default: impl Into<Value>) -> bool {
        let is_default = *self.value == default.into();
        if is_default {
            self.take();
            self.ledger.borrow_mut().defaults.insert(self.path.clone());
        }
        is_default
    }

    pub fn leave_unless(&self, default: impl Into<Value>, reason: &str) {
        if !self.skip_default(default) {
            self.leave(reason);
        }
    }
}
