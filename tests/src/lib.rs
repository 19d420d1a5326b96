//! The harness of the end-to-end tests, which `cargo xtask e2e` runs inside the lab.
//!
//! It knows the operator only as a user does: through the Kubernetes API and the database's own ports. A test is a
//! closure given to [`run::test`], which lends it a [`namespace::Namespace`]. Only [`cassandra`], [`etcd`],
//! [`search`] and [`zookeeper`] name an engine; a test that takes a [`database::Database`] serves them all.

#![expect(missing_docs, reason = "it is no API, and only its own tests call it")]

pub mod argocd;
pub mod audit;
pub mod authority;

pub mod capture;
pub mod cassandra;
pub mod cluster;
pub mod command;
mod compare;
pub mod database;
mod diagnostics;
pub mod etcd;
pub mod faults;
pub mod history;
pub mod http;
pub mod lab;
mod leaks;
pub mod manifest;
pub mod manual;
pub mod mishaps;
pub mod namespace;
pub mod namespace_backup;
pub mod plugin;
pub mod pod;
mod policies;
pub mod refusal;
pub mod rest;
pub mod run;
pub mod search;
pub mod status;
pub mod store;
pub mod tls;
mod truth;
pub mod wait;
pub mod watcher;
pub mod writer;
pub mod zookeeper;
