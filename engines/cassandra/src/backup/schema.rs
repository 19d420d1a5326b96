//! The users' schema, as the server describes it: with each table's id, and with the columns that were dropped, which
//! SSTables may still hold.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::deal::Mapping;
use crate::cql::{self, Connection, identifier, literal};
use crate::keyspaces::Replication;

#[derive(Default, Serialize, Deserialize)]
pub struct Schema {
    pub keyspaces: BTreeMap<String, Keyspace>,
    /// Each comes after what it needs.
    pub elements: Vec<Element>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Keyspace {
    replication: BTreeMap<String, String>,
    durable_writes: bool,
}

/// A type, a function, a table, an index or a view.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Element {
    pub keyspace: String,
    pub kind: String,
    pub name: String,
    cql: String,
}

impl Schema {
    pub async fn read(session: &Connection) -> Result<Self, String> {
        let described = session.rows::<(String, String, String, String)>("DESCRIBE SCHEMA WITH INTERNALS".to_owned());
        let all = described.await?.into_iter().map(|(keyspace, kind, name, cql)| Element { keyspace, kind, name, cql });
        let (of_users, elements): (Vec<_>, _) = all.partition(|element| element.kind == "keyspace");
        let query = "SELECT keyspace_name, replication, durable_writes FROM system_schema.keyspaces";
        let keyspaces = session.rows::<(String, HashMap<String, String>, bool)>(query.to_owned()).await?.into_iter();
        let keyspaces = keyspaces.filter(|(name, ..)| of_users.iter().any(|it| it.keyspace == *name)).map(
            |(name, options, durable_writes)| {
                (name, Keyspace { replication: options.into_iter().collect(), durable_writes })
            },
        );
        Ok(Self { keyspaces: keyspaces.collect(), elements })
    }

    /// Goes on from the last element that is there, which may lack its later statements.
    pub async fn create(
        &self,
        session: &Connection,
        mapping: &Mapping,
        progress: impl Fn(u64, u64),
    ) -> Result<(), String> {
        let present = Self::read(session).await?.elements;
        let present = HashSet::<_>::from_iter(present.iter().map(Element::key));
        for (name, keyspace) in &self.keyspaces {
            cql::run(session, keyspace.statement(name, mapping)?)
                .await
                .map_err(|why| format!("keyspace {name}: {why}"))?;
        }
        let last = self.elements.iter().rposition(|element| present.contains(&element.key()));
        for (at, element) in self.elements.iter().enumerate().skip(last.unwrap_or(0)) {
            let is_begun = last == Some(at);
            for statement in element.statements().into_iter().skip(is_begun.into()) {
                match cql::run(session, statement.to_owned()).await {
                    Err(why) if is_begun && why.contains("was not found") => {}
                    run => {
                        run.map_err(|why| format!("{} {}.{}: {why}", element.kind, element.keyspace, element.name))?
                    }
                }
            }
            progress(at as u64 + 1, self.elements.len() as u64);
        }
        Ok(())
    }
}

impl Element {
    fn key(&self) -> [&str; 3] {
        [&self.keyspace, &self.kind, &self.name]
    }

    /// A table's description goes on to drop columns, and to add some of them again.
    fn statements(&self) -> Vec<&str> {
        let mut quote = None;
        let ends = |letter: char| {
            match quote {
                None if "'\"".contains(letter) => quote = Some(letter),
                Some(open) if open == letter => quote = None,
                _ => {}
            }
            letter == ';' && quote.is_none() && self.kind == "table"
        };
        self.cql.split(ends).map(str::trim).filter(|statement| !statement.is_empty()).collect()
    }
}

impl Keyspace {
    fn statement(&self, name: &str, mapping: &Mapping) -> Result<String, String> {
        let options = self.replication.iter().filter(|(key, _)| *key != "class").map(|(key, it)| format!("{key}={it}"));
        let class = self.replication.get("class").map_or("", String::as_str);
        let replication = Replication::parse(&format!("{class} {{{}}}", Vec::from_iter(options).join(", ")));
        let options = match mapping
            .fit(&replication.ok_or_else(|| format!("keyspace {name} has the strategy {class}"))?)
        {
            Replication::Simple(copies) => format!("'SimpleStrategy', 'replication_factor': {copies}"),
            Replication::ByDatacenter(factors) => {
                let factors = factors.iter().map(|(datacenter, copies)| format!(", {}: {copies}", literal(datacenter)));
                format!("'NetworkTopologyStrategy'{}", String::from_iter(factors))
            }
        };
        let (name, is_durable) = (identifier(name), self.durable_writes);
        Ok(format!(
            "CREATE KEYSPACE IF NOT EXISTS {name} WITH replication = {{'class': {options}}} AND durable_writes = {is_durable}"
        ))
    }
}

/// Stands for what an SSTable depends on. Unlike the schema's version, it is the same on 4.1 and 5.0.
pub async fn fingerprint(session: &Connection) -> Result<String, String> {
    let mut hash = Sha256::new();
    for (columns, table) in [
        ("table_name, id", "tables"),
        ("table_name, column_name, type", "columns"),
        ("type_name, field_types", "types"),
    ] {
        let rows =
            session.rows::<(String,)>(format!("SELECT JSON keyspace_name, {columns} FROM system_schema.{table}"));
        let is_the_servers =
            |row: &str| cql::OWN_KEYSPACES.iter().any(|it| row.starts_with(&format!("{{\"keyspace_name\": \"{it}\"")));
        rows.await?.into_iter().filter(|(row,)| !is_the_servers(row)).for_each(|(row,)| hash.update(row));
    }
    Ok(format!("{:x}", hash.finalize()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_semicolon_in_a_name_a_comment_or_a_function_ends_no_statement() {
        let element = |kind: &str, cql: &str| Element {
            keyspace: "k".into(),
            kind: kind.into(),
            name: "t".into(),
            cql: cql.into(),
        };
        let create = "CREATE TABLE k.t (\"a;'\" int) WITH comment = 'it''s \";\nALTER TABLE'";
        let drop = "ALTER TABLE k.t DROP \"a;'\" USING TIMESTAMP 1";
        assert_eq!(element("table", &format!("{create};\n{drop};")).statements(), [create, drop]);
        let function = "CREATE FUNCTION k.t() AS $$ return 1; $$;";
        assert_eq!(element("function", function).statements(), [function]);
    }
}
