//! A backup is one member's newest snapshot, and its log from there up to a write that the launcher makes itself.

mod files;
pub mod restore;

use std::io;
use std::path::Path;
use std::time::Duration;

use rackwright_core::api::Refusal;
use rackwright_core::engine::{Backups, Setback, Site, Taken, Work};
use rackwright_core::stored::{Manifest, Shares};
use rackwright_core::view::Cluster;
use serde_json::json;
use tokio::time::{Instant, sleep};

use self::files::Links;
use crate::{ZooKeeper, session};

/// A follower can hear that a write is committed before its own disk has it.
const LOG_DEADLINE: Duration = Duration::from_secs(30);
const LOG_POLL: Duration = Duration::from_millis(200);

impl Backups<Self> for ZooKeeper {
    fn take<'a>(&self, site: &'a Site<'a>, backup: &'a str) -> Work<'a, Taken> {
        Box::pin(take(site, backup))
    }

    fn release(&self, directory: &Path) -> io::Result<()> {
        Links(directory.to_owned()).release()
    }

    fn deal(&self, _cluster: &Cluster<Self>, manifest: &Manifest) -> Result<Shares, Refusal> {
        Ok(Shares {
            own: manifest.parts.first().map(|part| part.facts.clone()).unwrap_or_default(),
            ..Shares::default()
        })
    }
}

/// A snapshot has some writes from after it began, so it must have ended before the last write that counts.
async fn take(site: &Site<'_>, backup: &str) -> Result<Taken, Setback> {
    let links = Links(site.directory.to_owned());
    let snapshots = aside(&links, Links::hold_snapshots).await?;
    let zxid = session::write_mark(site.access, &site.seat.name, backup).await?;
    let give_up_at = Instant::now() + LOG_DEADLINE;
    loop {
        let snapshots = snapshots.clone();
        match aside(&links, move |links| links.files_up_to(&snapshots, zxid)).await? {
            Some(files) => return Ok(Taken { files, facts: json!({"zxid": zxid}), ..Taken::default() }),
            None if Instant::now() < give_up_at => sleep(LOG_POLL).await,
            None => {
                return Err("its transaction log lags behind the writes that it has acknowledged".to_owned().into());
            }
        }
    }
}

async fn aside<T: Send + 'static>(
    links: &Links,
    work: impl FnOnce(&Links) -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let links = links.clone();
    tokio::task::spawn_blocking(move || work(&links)).await?
}
