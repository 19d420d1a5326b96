//! One member's part: a snapshot, of which the launcher sends the files.

use std::path::{Path, PathBuf};
use std::{fs, io};

use glob::{Pattern, glob};
use rackwright_core::engine::{LocalFile, Setback, Site, Taken};
use serde_json::{Value, json};

use super::schema::{self, Schema};
use super::{CONTENTS_FILE, Contents, PartFacts, SSTABLES, roles};
use crate::cql;
use crate::jolokia::{self, Agent, STORAGE_SERVICE, exec, read};

/// No `Snapshot` operation can have this name.
const TAG: &str = "_rackwright-backup";
/// Cassandra puts these into each table's snapshot.
const NO_SSTABLES: [&str; 2] = ["manifest.json", "schema.cql"];

pub async fn take(site: &Site<'_>) -> Result<Taken, Setback> {
    let Site { access, seat, directory, .. } = site;
    let session = cql::connect(access, &seat.name, &crate::roles::operator(access)?).await?;
    let (agent, fingerprint) = (Agent::of(access, &seat.name)?, schema::fingerprint(&session).await?);
    let schema = Schema::read(&session).await?;
    // With none, it would take all.
    if !schema.keyspaces.is_empty() {
        let keyspaces = Vec::from_iter(schema.keyspaces.keys());
        agent.call::<Value>(exec(jolokia::SNAPSHOT, json!([TAG, {}, keyspaces])), None).await?;
    }
    if schema::fingerprint(&session).await? != fingerprint {
        return Err("the schema changed while it took its snapshot".to_owned().into());
    }
    let tokens: Vec<String> = agent.call(read(STORAGE_SERVICE, "Tokens"), None).await?;
    let own = session.rows::<(String,)>("SELECT data_center FROM system.local".to_owned()).await?;
    let facts = PartFacts { datacenter: String::from_iter(own.into_iter().map(|(name,)| name)), tokens: tokens.len() };
    let contents = Contents { tokens, schema, roles: roles::read(&session, access).await? };
    let directory = directory.to_path_buf();
    let files = tokio::task::spawn_blocking(move || files(&directory, &contents)).await.map_err(io::Error::from)??;
    Ok(Taken { files, facts: json!(facts), schema: fingerprint, snapshot: None })
}

/// A classic index is in a folder of its own, and is built again from its table.
fn files(directory: &Path, contents: &Contents) -> io::Result<Vec<LocalFile>> {
    let (source, text) = (contents_file(directory), serde_json::to_vec(contents)?);
    fs::write(&source, &text)?;
    let mut files = vec![LocalFile { path: CONTENTS_FILE.to_owned(), source, length: text.len() as u64 }];
    for snapshot in snapshots(directory)? {
        let table = snapshot.ancestors().nth(2).and_then(|table| table.strip_prefix(directory.join("data")).ok());
        let table = table.expect("the pattern has it").display();
        for entry in fs::read_dir(&snapshot)? {
            let entry = entry?;
            let (name, metadata) = (entry.file_name().to_string_lossy().into_owned(), entry.metadata()?);
            if metadata.is_file() && !NO_SSTABLES.contains(&name.as_str()) {
                files.push(LocalFile {
                    path: format!("{SSTABLES}/{table}/{name}"),
                    source: entry.path(),
                    length: metadata.len(),
                });
            }
        }
    }
    files.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(files)
}

/// It needs no server, so that it works after a crash too.
pub fn release(directory: &Path) -> io::Result<()> {
    snapshots(directory)?.into_iter().try_for_each(fs::remove_dir_all)?;
    Some(contents_file(directory)).filter(|file| file.exists()).map_or(Ok(()), fs::remove_file)
}

fn contents_file(directory: &Path) -> PathBuf {
    directory.join("backup.json")
}

fn snapshots(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let pattern = format!("{}/data/*/*/snapshots/{TAG}", Pattern::escape(&directory.to_string_lossy()));
    glob(&pattern).map_err(io::Error::other)?.map(|found| found.map_err(io::Error::other)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_backups_own_snapshot_is_sent_and_removed() {
        let volume = tempfile::tempdir().unwrap();
        let table = volume.path().join("data/shop/orders-1");
        let ours =
            ["nb-1-big-Data.db", "manifest.json", ".by_day/nb-1-big-Data.db"].map(|it| format!("snapshots/{TAG}/{it}"));
        let others = ["nb-2-big-Data.db", "snapshots/monday/nb-1-big-Data.db"];
        for file in ours.iter().map(String::as_str).chain(others) {
            fs::create_dir_all(table.join(file).parent().unwrap()).unwrap();
            fs::write(table.join(file), "rows").unwrap();
        }
        let contents = Contents { tokens: Vec::new(), schema: Schema::default(), roles: Default::default() };
        let files = files(volume.path(), &contents).unwrap();
        assert_eq!(
            Vec::from_iter(files.iter().map(|it| &it.path)),
            [CONTENTS_FILE, "data/shop/orders-1/nb-1-big-Data.db"]
        );
        release(volume.path()).unwrap();
        assert!(files.iter().all(|file| !file.source.exists()) && others.iter().all(|file| table.join(file).exists()));
    }
}
