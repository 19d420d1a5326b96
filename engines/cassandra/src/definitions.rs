//! What only the schema's own tables say of a keyspace: when it was last changed, and its tables' `gc_grace_seconds`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use rackwright_core::stored::{Note, NoteChange};
use rackwright_core::view::{Access, Cluster};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use crate::keyspaces::Keyspaces;
use crate::{Cassandra, cql};

/// The schema's version when the definitions in the ledgers were read.
const READ_AT: Note<String> = Note::new("schema");
const DEADLINE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default, Hash)]
pub enum Definitions {
    #[default]
    Unknown,
    /// The schema has not changed since they were noted. Reading them takes a login, so it is not done on each pass.
    AsNoted,
    Read {
        schema: String,
        keyspaces: BTreeMap<String, Definition>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Definition {
    /// In microseconds. Cassandra writes a keyspace's row anew when it, or anything in it, changes.
    pub written_at: i64,
    /// A table, a view or a type was written at that moment too, so that change was no `ALTER KEYSPACE`.
    #[serde(skip)]
    pub with_a_table: bool,
    pub tables: usize,
    pub graces: BTreeSet<u32>,
}

impl Definition {
    /// Whether nothing suggests that the replication was changed, and changed back, since `earlier`. Only the last change
    /// can be seen, so one that the operator finds late may hide others.
    pub fn follows(&self, earlier: &Self, cluster: &Cluster<Cassandra>) -> bool {
        let is_prompt = || Timestamp::from_microsecond(self.written_at).is_ok_and(|at| cluster.has_watched_since(at));
        self.written_at == earlier.written_at || ((self.with_a_table || self.tables < earlier.tables) && is_prompt())
    }
}

impl Definitions {
    pub fn of(&self, keyspace: &str) -> Option<&Definition> {
        let Self::Read { keyspaces, .. } = self else { return None };
        keyspaces.get(keyspace)
    }

    pub fn are_noted(access: &Access, keyspaces: &Keyspaces, schema: &str) -> bool {
        keyspaces.of_users().next().is_none() || READ_AT.text(&access.roster.notes) == Some(schema)
    }

    /// It must be written together with the ledgers.
    pub fn note(&self) -> Option<NoteChange> {
        let Self::Read { schema, .. } = self else { return None };
        Some(READ_AT.set(schema))
    }
}

/// `schema` was read first, so a change meanwhile has them read again.
pub async fn observe(access: &Access, member: &str, keyspaces: &Keyspaces, schema: &str) -> Definitions {
    if Definitions::are_noted(access, keyspaces, schema) {
        return Definitions::AsNoted;
    }
    match timeout(DEADLINE, read(access, member)).await {
        Ok(Ok(mut all)) => {
            all.retain(|name, _| keyspaces.of_users().any(|(user, _)| user == name));
            Definitions::Read { schema: schema.to_owned(), keyspaces: all }
        }
        _ => Definitions::Unknown,
    }
}

async fn read(access: &Access, member: &str) -> Result<BTreeMap<String, Definition>, String> {
    let session = cql::connect(access, member, &crate::roles::operator(access)?).await?;
    let written = async |column: &str, table: &str| {
        session
            .rows::<(String, i64)>(format!("SELECT keyspace_name, WRITETIME({column}) FROM system_schema.{table}"))
            .await
    };
    let keyspaces = written("durable_writes", "keyspaces").await?.into_iter();
    let mut all: BTreeMap<String, Definition> =
        keyspaces.map(|(name, written_at)| (name, Definition { written_at, ..Definition::default() })).collect();
    for (column, table) in [("gc_grace_seconds", "tables"), ("gc_grace_seconds", "views"), ("field_names", "types")] {
        for (name, written_at) in written(column, table).await? {
            all.entry(name).and_modify(|it| it.with_a_table |= it.written_at == written_at);
        }
    }
    for (name, _, grace) in tables(&session).await? {
        let Some(definition) = all.get_mut(&name) else { continue };
        definition.tables += 1;
        definition.graces.insert(grace.unsigned_abs());
    }
    Ok(all)
}

/// Each table and view after its keyspace, and with its `gc_grace_seconds`.
async fn tables(session: &cql::Connection) -> Result<Vec<(String, String, i32)>, String> {
    let query = |kind: &str| format!("SELECT keyspace_name, {kind}_name, gc_grace_seconds FROM system_schema.{kind}s");
    Ok([session.rows(query("table")).await?, session.rows(query("view")).await?].concat())
}

/// The keyspace's tables that have a `gc_grace_seconds`, and one below this.
pub async fn tables_below(access: &Access, member: &str, keyspace: &str, below: u32) -> Result<Vec<String>, String> {
    let all = tables(&cql::connect(access, member, &crate::roles::operator(access)?).await?).await?;
    let due = all.into_iter().filter(|(name, _, grace)| name == keyspace && (1..below).contains(&grace.unsigned_abs()));
    Ok(due.map(|(_, table, _)| table).collect())
}
