//! The benchmarks that need the lab. `cargo xtask bench` runs each part there, and collects the rows that it prints.

mod backup;
mod figures;
mod fleet;
mod racks;
mod repair;
mod timeline;
mod zookeeper;

use anyhow::{Result, bail};

#[tokio::main]
async fn main() -> Result<()> {
    match std::env::args().nth(1).as_deref() {
        Some("cassandra") => Box::pin(racks::cassandra()).await,
        Some("opensearch") => Box::pin(racks::opensearch()).await,
        Some("zookeeper") => Box::pin(zookeeper::run()).await,
        Some("backup") => Box::pin(backup::run()).await,
        Some("repair") => Box::pin(repair::run()).await,
        Some("fleet") => Box::pin(fleet::run()).await,
        Some("functions") => Box::pin(fleet::functions::record()).await,
        other => bail!("{other:?} is no part of the benchmarks"),
    }
}
