//! Using the database as an application does, with one table of numbers.

use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use scylla::client::execution_profile::ExecutionProfile;
use scylla::client::session::Session;
use scylla::client::session_builder::SessionBuilder;
use scylla::errors::TranslationError;
use scylla::policies::address_translator::{AddressTranslator, UntranslatedPeer};
use scylla::policies::host_filter::AllowListHostFilter;
use scylla::policies::load_balancing::DefaultPolicy;
use scylla::response::query_result::QueryResult;
use scylla::statement::Consistency;
use scylla::statement::unprepared::Statement;
use tokio::sync::Mutex;

use super::CQL_PORT;
use crate::tls::Caller;
use crate::writer::{self, Key, Writes};

pub const KEYSPACE: &str = "shop";

/// Datacenters, each with its replication factor.
pub type Factors<'a> = &'a [(&'a str, usize)];

#[derive(Clone, PartialEq)]
pub struct Login {
    pub username: String,
    pub password: String,
}

/// A session that finds and uses every member.
pub async fn connect(endpoint: &str, login: &Login) -> Result<Session> {
    Ok(builder(login).known_node(endpoint).build().await?)
}

/// A session whose every request goes to this datacenter.
pub async fn connect_in(datacenter: &str, endpoint: &str, login: &Login) -> Result<Session> {
    let policy = DefaultPolicy::builder().prefer_datacenter(datacenter.to_owned()).build();
    let profile = ExecutionProfile::builder().load_balancing_policy(policy).build();
    Ok(builder(login).known_node(endpoint).default_execution_profile_handle(profile.into_handle()).build().await?)
}

/// As [`connect`], with every connection over TLS.
pub async fn connect_over_tls(endpoint: &str, login: &Login, caller: Caller) -> Result<Session> {
    let first = caller.relay(endpoint.into()).await?;
    let relays = Arc::new(Relays { caller, known: Mutex::default() });
    Ok(builder(login).known_node_addr(first).address_translator(relays).build().await?)
}

/// A session whose every request goes to this one server.
///
/// The driver knows a server by its own address, with the port that it was first reached on.
pub(super) async fn connect_only_at(address: IpAddr, endpoint: SocketAddr, login: &Login) -> Result<Session> {
    let server = SocketAddr::new(address, endpoint.port());
    let (only, route) = (Arc::new(AllowListHostFilter::new([server])?), Arc::new(HashMap::from([(server, endpoint)])));
    Ok(builder(login).known_node_addr(endpoint).host_filter(only).address_translator(route).build().await?)
}

/// Gives the driver a relay in place of each member that it discovers.
struct Relays {
    caller: Caller,
    known: Mutex<BTreeMap<SocketAddr, SocketAddr>>,
}

#[async_trait::async_trait]
impl AddressTranslator for Relays {
    async fn translate_address(&self, peer: &UntranslatedPeer) -> Result<SocketAddr, TranslationError> {
        let member = SocketAddr::new(peer.untranslated_address().ip(), CQL_PORT);
        let mut known = self.known.lock().await;
        if let Some(relay) = known.get(&member) {
            return Ok(*relay);
        }
        let relay =
            self.caller.relay(member.to_string()).await.map_err(|error| TranslationError::IoError(error.into()))?;
        known.insert(member, relay);
        Ok(relay)
    }
}

fn builder(login: &Login) -> SessionBuilder {
    SessionBuilder::new()
        .user(&login.username, &login.password)
        .fetch_schema_metadata(false)
        // Checking a password is slow on a busy machine.
        .connection_timeout(Duration::from_secs(15))
        // Every restart gives a member a new address.
        .cluster_metadata_refresh_interval(Duration::from_secs(10))
}

async fn run(session: &Session, text: String, consistency: Consistency) -> Result<QueryResult> {
    let mut statement = Statement::new(&text);
    statement.set_consistency(consistency);
    statement.set_is_idempotent(true);
    session.query_unpaged(statement, ()).await.context(text)
}

pub async fn create_table(session: &Session, factors: Factors<'_>) -> Result<()> {
    let keyspace = format!("CREATE KEYSPACE IF NOT EXISTS {KEYSPACE} WITH replication = {}", strategy(factors));
    run(session, keyspace, Consistency::Quorum).await?;
    let table = format!("CREATE TABLE IF NOT EXISTS {KEYSPACE}.writes (id bigint PRIMARY KEY)");
    run(session, table, Consistency::Quorum).await.map(drop)
}

pub async fn replicate(session: &Session, factors: Factors<'_>) -> Result<()> {
    let alter = format!("ALTER KEYSPACE {KEYSPACE} WITH replication = {}", strategy(factors));
    run(session, alter, Consistency::Quorum).await.map(drop)
}

fn strategy(factors: Factors) -> String {
    let factors: Vec<_> = factors.iter().map(|(datacenter, factor)| format!("'{datacenter}': {factor}")).collect();
    format!("{{'class': 'NetworkTopologyStrategy', {}}}", factors.join(", "))
}

/// Writes a new key and returns it.
pub async fn write(session: &Session, consistency: Consistency) -> Result<Key> {
    let key = writer::next_key();
    run(session, format!("INSERT INTO {KEYSPACE}.writes (id) VALUES ({key})"), consistency).await?;
    Ok(key)
}

pub async fn write_many(session: &Session, rows: usize, consistency: Consistency) -> Result<Writes> {
    let mut writes = Writes::new();
    for _ in 0..rows {
        writes.insert(write(session, consistency).await?);
    }
    Ok(writes)
}

pub async fn delete(session: &Session, key: Key, consistency: Consistency) -> Result<()> {
    run(session, format!("DELETE FROM {KEYSPACE}.writes WHERE id = {key}"), consistency).await.map(drop)
}

pub async fn exists(session: &Session, key: Key, consistency: Consistency) -> Result<bool> {
    let result = run(session, format!("SELECT id FROM {KEYSPACE}.writes WHERE id = {key}"), consistency).await?;
    Ok(result.into_rows_result()?.rows_num() == 1)
}

pub async fn read_back(session: &Session, writes: &Writes, consistency: Consistency) -> Result<()> {
    let rows = run(session, format!("SELECT id FROM {KEYSPACE}.writes"), consistency).await?.into_rows_result()?;
    let found = rows.rows::<(i64,)>()?.map(|row| Ok(row?.0)).collect::<Result<Writes>>()?;
    writer::ensure_none_lost(writes, &found)
}

/// A keyspace's replication options, with the strategy under `class`.
pub async fn replication(session: &Session, keyspace: &str) -> Result<BTreeMap<String, String>> {
    let select = format!("SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = '{keyspace}'");
    let rows = run(session, select, Consistency::One).await?.into_rows_result()?;
    Ok(rows.single_row::<(BTreeMap<String, String>,)>()?.0)
}

/// A setting as the server that takes the request runs with it.
pub async fn setting(session: &Session, name: &str) -> Result<String> {
    let select = format!("SELECT value FROM system_views.settings WHERE name = '{name}'");
    Ok(run(session, select, Consistency::One).await?.into_rows_result()?.single_row::<(String,)>()?.0)
}
