//! The Kubernetes objects of a cluster. Most passes need only the hash that an object would be applied with.

pub(crate) mod budget;
mod claims;
pub(crate) mod common_metadata;
mod mesh;
mod mounts;
mod network_policy;
pub(crate) mod object;
mod pod;
pub(crate) mod record;
pub(crate) mod secrets;
mod services;
mod stateful_set;

pub(crate) use self::budget::Budget;
pub(crate) use self::network_policy::network_policy;
pub(crate) use self::secrets::{connection, hosts, secret};
pub(crate) use self::services::{client_address, services, services_applied};
pub(crate) use self::stateful_set::{stateful_set, stateful_set_applied, with_old_claims};
