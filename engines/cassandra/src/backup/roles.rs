//! The roles that were made with CQL, with their permissions and their passwords' hashes. Those that the operator keeps
//! are each cluster's own.

use std::collections::BTreeMap;

use rackwright_core::stored::OPERATOR;
use rackwright_core::view::Access;
use serde_json::Value;

use crate::cql::{self, Connection, STOCK_ROLE, identifier, literal};
use crate::keyspaces::AUTH;

/// By table of `system_auth`.
pub type Rows = BTreeMap<String, Vec<Value>>;

pub async fn read(session: &Connection, access: &Access) -> Result<Rows, String> {
    let (mut all, is_kept) = (Rows::new(), kept_by_operator(access)?);
    let tables = format!("SELECT table_name FROM system_schema.tables WHERE keyspace_name = '{AUTH}'");
    for (table,) in session.rows::<(String,)>(tables).await? {
        let rows = session.rows::<(String,)>(format!("SELECT JSON * FROM {AUTH}.{}", identifier(&table))).await?;
        let rows = rows
            .iter()
            .map(|(row,)| serde_json::from_str(row).map_err(|_| format!("{table} has a row that is no JSON")));
        all.insert(table.clone(), rows.filter(|row| !row.as_ref().is_ok_and(&is_kept)).collect::<Result<_, _>>()?);
    }
    Ok(all)
}

/// `CREATE ROLE` would take no hash but bcrypt's, and a `GRANT` on a table that has gone would fail.
pub async fn write(session: &Connection, access: &Access, all: &Rows) -> Result<(), String> {
    let is_kept = kept_by_operator(access)?;
    for (table, rows) in all {
        for row in rows.iter().filter(|row| !is_kept(row)) {
            let insert = format!("INSERT INTO {AUTH}.{} JSON {}", identifier(table), literal(&row.to_string()));
            // The server's answer may quote the row.
            cql::run(session, insert).await.map_err(|_| format!("it cannot write to {AUTH}.{table}"))?;
        }
    }
    Ok(())
}

fn kept_by_operator(access: &Access) -> Result<impl Fn(&Value) -> bool + use<>, String> {
    let names = [crate::roles::own_names(access)?, [OPERATOR, STOCK_ROLE].map(str::to_owned).into()].concat();
    Ok(move |row: &Value| names.iter().any(|name| *row.get("member").unwrap_or(&row["role"]) == **name))
}
