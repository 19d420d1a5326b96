//! The database's own part of a backup and of a restore. The launcher does all that concerns the store.

use std::io;
use std::path::{Path, PathBuf};

use futures::future::BoxFuture;
use serde_json::Value;

use crate::api::database::Database;
use crate::api::refusal::Refusal;
use crate::api::store::StoreSpec;
use crate::stored::backups::Shares;
use crate::stored::manifest::Manifest;
use crate::stored::notes::NoteChange;
use crate::stored::roster::Seat;
use crate::view::cluster::Cluster;
use crate::view::observation::Access;

/// Work in a pod. It can be cut off anywhere and begun again, so it must be safe to repeat.
pub type Work<'a, T> = BoxFuture<'a, Result<T, Setback>>;

/// [`Info::backups`](crate::api::Info::backups) says which of these are called. Those that take a [`Site`] or a
/// directory run in the pod.
pub trait Backups<E: Database> {
    /// Makes this member's part, with every write that it must have.
    fn take<'a>(&self, _site: &'a Site<'a>, _backup: &'a str) -> Work<'a, Taken> {
        Box::pin(async { Err(Setback::Final("this engine takes no backups".to_owned())) })
    }

    /// Removes all that [`take`](Self::take) may have left in the server's directory.
    fn release(&self, _directory: &Path) -> io::Result<()> {
        Ok(())
    }

    /// For a repository: checks that every server can use it, and deletes the snapshots of the backups that go.
    fn prune<'a>(&self, _site: &'a Site<'a>, _goes: &'a (dyn Fn(&str) -> bool + Sync)) -> Work<'a, ()> {
        Box::pin(async { Ok(()) })
    }

    /// Deals a backup out, or says why it does not fit. Where one member has all the data, the planner deals.
    fn deal(&self, _cluster: &Cluster<E>, _manifest: &Manifest) -> Result<Shares, Refusal> {
        Ok(Shares::default())
    }

    /// What a restore needs once, on one member of the cluster that has formed.
    fn prepare<'a>(&self, _site: &'a Site<'a>) -> Work<'a, ()> {
        Box::pin(async { Ok(()) })
    }

    /// Gives this member's [share](crate::engine::share_folders) to its server.
    fn load<'a>(&self, _site: &'a Site<'a>) -> Work<'a, ()> {
        Box::pin(async { Ok(()) })
    }

    /// Drops the notes that a restore has made untrue.
    fn outdated_notes(&self) -> Vec<NoteChange> {
        Vec::new()
    }
}

/// Where a launcher does its errand.
pub struct Site<'a> {
    /// The way to this member's server, and to no other.
    pub access: &'a Access,
    /// This member.
    pub seat: &'a Seat,
    /// The server's [directory](crate::engine::Start::directory).
    pub directory: &'a Path,
    /// The store.
    pub store: &'a StoreSpec,
    /// The folder there that the servers may use as a repository.
    pub repository: &'a str,
    /// Takes how much is done, and of how much.
    pub progress: &'a (dyn Fn(u64, u64) + Sync),
}

/// One member's part of a backup, before it is sent.
#[derive(Clone, Debug, Default)]
pub struct Taken {
    /// What the launcher is to send.
    pub files: Vec<LocalFile>,
    /// For [`deal`](Backups::deal). They go into the manifest, so they are few and none is secret.
    pub facts: Value,
    /// What must be the same in every part, such as a hash of the schema.
    pub schema: String,
    /// What the servers have written themselves.
    pub snapshot: Option<RepositorySnapshot>,
}

/// A file that does not change any longer, up to its length.
#[derive(Clone, Debug)]
pub struct LocalFile {
    /// Where it is in a restored share. The same file has the same path in each backup.
    pub path: String,
    /// Where it is now.
    pub source: PathBuf,
    /// How much of it counts.
    pub length: u64,
}

/// A snapshot in the repository format of OpenSearch and Elasticsearch.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct RepositorySnapshot {
    /// Its files are named after this.
    pub uuid: String,
    /// How many it has.
    pub shards: usize,
    /// Its size.
    pub bytes: u64,
    /// How much of that was new.
    pub sent: u64,
}

/// Why work has ended early. Users are shown the text.
#[derive(Clone, Debug, PartialEq)]
pub enum Setback {
    /// It is tried again.
    Passing(String),
    /// Another try would fail too.
    Final(String),
}

impl From<String> for Setback {
    fn from(message: String) -> Self {
        Self::Passing(message)
    }
}

impl From<io::Error> for Setback {
    fn from(error: io::Error) -> Self {
        Self::Passing(format!("on the volume: {error}"))
    }
}
