//! Turns another operator's resource into one of ours that joins the old cluster.
//!
//! A source is read only through `reader`, which reports whatever was not taken. No list of the settings that an
//! engine owns is kept here: each setting is put to the engine, and is left behind for the reason that it gives.

mod cassandra;
mod draft;
mod jvm;
mod layer;
mod names;
mod pod;
mod reader;
mod search;
mod sources;
mod storage;

use rackwright_core::api::{Refusal, Version};
use serde_json::Value;

pub use self::names::is_object_name;
pub use self::sources::import;

/// What the user knows, and the old resource does not say.
#[derive(Clone, Debug, Default)]
pub struct Supplied {
    /// For a resource that names none.
    pub namespace: Option<String>,
    /// The version that the members are to run.
    pub version: Option<Version>,
    /// For `spec.credentials`.
    pub credentials_secret: Option<String>,
    /// For `spec.tls.peer`.
    pub peer_tls_secret: Option<String>,
    /// For `spec.tls.client`.
    pub client_tls_secret: Option<String>,
}

/// The engines of the executable.
pub trait Engines {
    /// Whether one of them serves this kind.
    fn has(&self, kind: &str) -> bool;

    /// Why no cluster of this kind and name could have the spec.
    fn refusals(&self, kind: &str, name: &str, spec: Value) -> Vec<Refusal>;
}

/// All that a file comes to.
#[derive(Debug)]
pub struct Import {
    /// In the file's order.
    pub clusters: Vec<Cluster>,
    /// The documents that are no part of any, each with the reason.
    pub passed_over: Vec<String>,
}

/// One cluster of ours. Only the manifest holds values that may be secret.
#[derive(Debug)]
pub struct Cluster {
    /// The resources that it was made from.
    pub origin: String,
    /// Our resource.
    pub manifest: Value,
    /// Each field that is not carried over, by its path and with the reason.
    pub left: Vec<String>,
    /// The fields that have the old operator's default, which means nothing here.
    pub defaults: Vec<String>,
    /// What will be different.
    pub notes: Vec<String>,
    /// What the user must supply or upgrade before the members can join.
    pub needs: Vec<String>,
}
