//! Where tests keep backups. A store outlasts the namespaces that use it.

mod bucket;
mod claim;
mod valve;

use anyhow::Result;
use serde_json::Value;

pub use self::bucket::Bucket;
pub use self::claim::SharedFolder;
use crate::namespace::Namespace;

#[expect(async_fn_in_trait, reason = "a test runs on one thread, so nothing needs these futures to be Send")]
pub trait Store {
    /// Makes the Secret or the claim that a cluster needs, and gives the store's fields for its spec.
    async fn offer(&self, namespace: &Namespace) -> Result<Value>;
    /// The path and the size of each object.
    async fn objects(&self) -> Result<Vec<(String, u64)>>;
    /// Doing it again mends the object.
    async fn flip_a_bit(&self, path: &str) -> Result<()>;
}

/// From lines of `SIZE;PATH`.
fn parse_listing(listed: &str) -> Result<Vec<(String, u64)>> {
    listed
        .lines()
        .filter_map(|line| line.split_once(';'))
        .map(|(size, path)| Ok((path.into(), size.parse()?)))
        .collect()
}

fn flip_a_bit(file: &std::path::Path) -> Result<()> {
    let mut bytes = std::fs::read(file)?;
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    Ok(std::fs::write(file, bytes)?)
}
