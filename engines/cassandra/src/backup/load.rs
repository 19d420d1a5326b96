//! Giving a backup to the ring that has formed: first the schema and the roles, and then each member's SSTables.

use std::fs;
use std::path::{Path, PathBuf};

use glob::{Pattern, glob};
use rackwright_core::engine::{Setback, Site, Start, share_folders};
use rackwright_core::stored::Roster;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::fs::{remove_dir_all, rename};

use super::deal::Mapping;
use super::{CONTENTS_FILE, Contents, SSTABLES, roles};
use crate::jolokia::{self, Agent, exec};
use crate::{cql, identity};

fn mapping(roster: &Roster) -> Mapping {
    roster.source().and_then(|source| Mapping::deserialize(&source.shares.own).ok()).unwrap_or_default()
}

/// A replacement has the tokens of the node that it replaces, which are the same.
pub fn initial_token(start: &Start) -> Result<Option<String>, String> {
    let takes_tokens =
        mapping(start.roster).has_same_tokens && identity::replaced_address(start.roster, start.seat).is_none();
    let Some(share) = start.shares().pop().filter(|_| takes_tokens) else { return Ok(None) };
    Ok(Some(parse(start.container.read(&share.join(CONTENTS_FILE).to_string_lossy()))?.tokens.join(",")))
}

fn parse(contents: Option<String>) -> Result<Contents, String> {
    serde_json::from_str(&contents.unwrap_or_default())
        .map_err(|_| format!("the backup's {CONTENTS_FILE} cannot be read"))
}

fn shares(site: &Site) -> Result<(Vec<PathBuf>, Contents), String> {
    let shares = share_folders(&site.access.roster, &site.seat.name, site.directory);
    let contents = parse(shares.first().and_then(|share| fs::read_to_string(share.join(CONTENTS_FILE)).ok()))?;
    Ok((shares, contents))
}

pub async fn prepare(site: &Site<'_>) -> Result<(), Setback> {
    let (access, (_, contents)) = (site.access, shares(site)?);
    let session = cql::connect(access, &site.seat.name, &crate::roles::operator(access)?).await?;
    contents.schema.create(&session, &mapping(&access.roster), site.progress).await?;
    Ok(roles::write(&session, access, &contents.roles).await?)
}

/// A table's files go once it is loaded. Loading them twice would only add rows that are the same.
pub async fn load(site: &Site<'_>) -> Result<(), Setback> {
    let ((shares, Contents { schema, .. }), agent) = (shares(site)?, Agent::of(site.access, &site.seat.name)?);
    let has_same_tokens = mapping(&site.access.roster).has_same_tokens;
    let tables = shares.iter().map(|share| tables_in(share)).collect::<Result<Vec<_>, _>>()?.concat();
    let total = (schema.elements.len() * shares.len()).max(tables.len());
    for (done, folder) in (total - tables.len()..).zip(&tables) {
        let name =
            |path: Option<&Path>| path.and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned();
        let (keyspace, table) = (name(folder.parent()), name(Some(folder)));
        let table = table.rsplit_once('-').map_or(table.as_str(), |(name, _id)| name);
        let is_view = schema
            .elements
            .iter()
            .any(|it| it.kind == "materialized_view" && it.keyspace == keyspace && it.name == table);
        let loaded = match (has_same_tokens, is_view) {
            (true, _) => import(&agent, &keyspace, table, folder).await,
            // Rows that are streamed to a table fill its views.
            (false, true) => Ok(()),
            (false, false) => {
                agent.call::<Value>(exec(jolokia::STREAM_SSTABLES, json!([folder])), None).await.map(drop)
            }
        };
        loaded.map_err(|why| format!("cannot load {keyspace}.{table}: {why}"))?;
        // In one step, so that no later try finds half an SSTable.
        let bin = shares[0].join(format!("loaded-{done}"));
        rename(folder, &bin).await?;
        remove_dir_all(bin).await?;
        (site.progress)(done as u64 + 1, total as u64);
    }
    Ok(())
}

fn tables_in(share: &Path) -> Result<Vec<PathBuf>, String> {
    let found = glob(&format!("{}/{SSTABLES}/*/*", Pattern::escape(&share.to_string_lossy()))).expect("it is escaped");
    found.map(|folder| folder.map_err(|error| error.to_string())).collect()
}

async fn import(agent: &Agent, keyspace: &str, table: &str, folder: &Path) -> Result<(), String> {
    let failed: Vec<String> =
        agent.call(exec(jolokia::IMPORT_SSTABLES, json!([keyspace, table, folder])), None).await?;
    failed.is_empty().then_some(()).ok_or_else(|| "the server's log says why".to_owned())
}
