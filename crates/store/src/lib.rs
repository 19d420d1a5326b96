//! Backups in a bucket or a folder. It is there for the launcher and the commands, and may change in any release.
//!
//! The layout is a stored format:
//!
//! ```text
//!   <cluster>/<namespace>.<founding>/manifests/<id>.json                 written last
//!                                    parts/<id>/<member>/<sha256>.json   one member's list of files
//!                                    chunks/<member>/<id>/<sha256>       under the backup that first sent it
//!                                    snapshots/                          a search cluster's own repository
//! ```

#![expect(missing_docs, reason = "no engine uses this crate")]

mod catalog;
mod chunks;
mod fetch;
mod folder;
mod part;
mod repository;
mod seal;
mod send;
mod store;
mod sweep;
mod verify;

pub use catalog::Listed;
pub use folder::Folder;
pub use store::Store;

/// Takes how much is done, and of how much.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);
