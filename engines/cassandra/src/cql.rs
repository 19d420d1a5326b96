//! The calls that need CQL.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::TryStreamExt;
use rackwright_core::api::Endpoint;
use rackwright_core::stored::Credentials;
use rackwright_core::view::Access;
use rackwright_tunnel::{Bridge, Dialer, Relay};
use scylla::client::session::Session;
use scylla::client::session_builder::SessionBuilder;
use scylla::cluster::metadata::Peer;
use scylla::deserialize::row::DeserializeRow;
use scylla::errors::TranslationError;
use scylla::policies::address_translator::{AddressTranslator, UntranslatedPeer};
use scylla::policies::host_filter::HostFilter;
use tokio::time::{Instant, sleep, timeout};

use crate::command::Alteration;
use crate::keyspaces::SYSTEM;
use crate::{CQL, observe, roles};

pub const STOCK_ROLE: &str = "cassandra";
/// Cassandra's own.
pub const OWN_KEYSPACES: [&str; 5] = ["system", "system_auth", "system_distributed", "system_schema", "system_traces"];
const DEADLINE: Duration = Duration::from_secs(30);
/// Each pass may wait for this long.
const OUTSIDE_DEADLINE: Duration = Duration::from_secs(10);
/// A new cluster gets its first role just after it starts to serve, and says nothing when it has.
const FIRST_ROLE_DEADLINE: Duration = Duration::from_secs(60);

pub struct Connection {
    session: Session,
    _bridge: Bridge,
}

impl Connection {
    /// All the rows of a query.
    pub async fn rows<Row: for<'a, 'b> DeserializeRow<'a, 'b> + 'static>(
        &self,
        query: String,
    ) -> Result<Vec<Row>, String> {
        let pages = self.session.query_iter(query, ()).await.map_err(|error| error.to_string())?;
        let rows = pages.rows_stream::<Row>().map_err(|error| error.to_string())?;
        rows.try_collect().await.map_err(|error| error.to_string())
    }
}

pub async fn set_roles(access: &Access, member: &str, former: &BTreeSet<String>) -> Result<(), String> {
    let (session, administrator) = (as_operator(access, member).await?, access.administrator()?);
    set_role(&session, &administrator, true).await?;
    for name in former
        .iter()
        .map(String::as_str)
        .chain((!roles::spares_stock_role(&access.roster)).then_some(STOCK_ROLE))
        .filter(|name| *name != administrator.username)
    {
        run(&session, format!("ALTER ROLE IF EXISTS {} WITH SUPERUSER = false AND LOGIN = false", literal(name)))
            .await?;
    }
    Ok(())
}

/// Sets the operator's role first if need be, with whichever other login works.
async fn as_operator(access: &Access, member: &str) -> Result<Connection, String> {
    let stock = Credentials { username: STOCK_ROLE.to_owned(), password: STOCK_ROLE.to_owned() };
    let (operator, mut others) = (roles::operator(access)?, vec![stock, access.administrator()?]);
    others.extend(access.secrets.outside_login());
    let give_up_at = Instant::now() + FIRST_ROLE_DEADLINE;
    loop {
        match connect(access, member, &operator).await {
            Err(_) if Instant::now() < give_up_at => sleep(Duration::from_millis(500)).await,
            outcome => return outcome,
        }
        for login in others.clone() {
            if let Ok(session) = connect(access, member, &login).await {
                set_role(&session, &operator, true).await?;
                // The server remembers the refused login for a moment, so only the operator's is tried from here.
                others.clear();
                break;
            }
        }
    }
}

/// A password may change only every few seconds, and one given at creation counts as a change.
pub async fn set_role(session: &Connection, role: &Credentials, is_superuser: bool) -> Result<(), String> {
    let (name, password) = (literal(&role.username), literal(&role.password));
    run(session, format!("CREATE ROLE IF NOT EXISTS {name}")).await?;
    run(
        session,
        format!("ALTER ROLE {name} WITH PASSWORD = {password} AND SUPERUSER = {is_superuser} AND LOGIN = true"),
    )
    .await
}

pub async fn replicate(
    session: &Connection,
    access: &Access,
    member: &str,
    copies: &BTreeMap<String, usize>,
    outside: &BTreeSet<String>,
) -> Result<(), String> {
    let present = observe::keyspaces(access, member).await?;
    for (keyspace, present) in SYSTEM.into_iter().filter_map(|name| present.0.get_key_value(name)) {
        run(
            session,
            format!("ALTER KEYSPACE {keyspace} WITH replication = {}", strategy(&present.beside(outside, copies))),
        )
        .await?;
    }
    Ok(())
}

pub async fn alter(access: &Access, member: &str, keyspaces: &BTreeMap<String, Alteration>) -> Result<(), String> {
    let (session, present) =
        (connect(access, member, &roles::operator(access)?).await?, observe::keyspaces(access, member).await?);
    for (name, Alteration { to, .. }) in keyspaces.iter().filter(|(name, it)| present.0.get(*name) == Some(&it.from)) {
        run(&session, format!("ALTER KEYSPACE {} WITH replication = {}", identifier(name), strategy(to))).await?;
    }
    Ok(())
}

pub fn strategy(copies: &BTreeMap<String, usize>) -> String {
    let factors: String =
        copies.iter().map(|(datacenter, copies)| format!(", {}: {copies}", literal(datacenter))).collect();
    format!("{{'class': 'NetworkTopologyStrategy'{factors}}}")
}

/// Role and schema statements take no bound values.
pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A session with one member only: another may not have the roles yet.
pub async fn connect(access: &Access, member: &str, login: &Credentials) -> Result<Connection, String> {
    let entrance = access.socket(member, CQL.number)?;
    let bridge = Dialer::new(&access.secrets)?.bridge(entrance).await.map_err(|error| error.to_string())?;
    // The address that a node gives may be its pod's or its Service's, so the driver is told which host it is.
    let host_id = observe::host_id(access, member).await?.into();
    timeout(DEADLINE, open(bridge, host_id, Some(login))).await.map_err(|_| format!("{member} did not answer"))?
}

/// A session with whichever outsider answers at this address.
pub async fn connect_outside(
    relay: &Relay,
    address: &Endpoint,
    login: Option<&Credentials>,
) -> Result<Connection, String> {
    let opened = timeout(OUTSIDE_DEADLINE, open(relay.bridge(address).await?, OnceLock::new(), login)).await;
    // The driver's own words name the bridge, whose port changes.
    opened.unwrap_or(Err(String::new())).map_err(|why| match login {
        Some(login) if why.contains("password are incorrect") => {
            format!(
                "{address} refuses the password of {}; correct the Secret of spec.bootstrap.join.credentialsSecretName",
                login.username
            )
        }
        None if why.contains("uthentication") => {
            format!("{address} needs a login; set spec.bootstrap.join.credentialsSecretName")
        }
        _ => format!(
            "{address} gives no CQL session; see its log, and set spec.bootstrap.join.caSecretName if it needs TLS"
        ),
    })
}

/// With one connection, so that every statement goes to the same node even through a Service.
async fn open(bridge: Bridge, host_id: OnceLock<String>, login: Option<&Credentials>) -> Result<Connection, String> {
    let only = Arc::new(Only { host_id, through: bridge.address });
    let builder = SessionBuilder::new()
        .known_node_addr(bridge.address)
        .host_filter(only.clone())
        .address_translator(only)
        .fetch_schema_metadata(false)
        .fetch_full_schema_metadata(false)
        .refresh_metadata_on_auto_schema_agreement(false)
        .auto_await_schema_agreement(false);
    let builder = login.into_iter().fold(builder, |builder, login| builder.user(&login.username, &login.password));
    Ok(Connection { session: builder.build().await.map_err(|error| error.to_string())?, _bridge: bridge })
}

struct Only {
    /// If it is not given, the first that the driver finds stands for the node at the bridge's end.
    host_id: OnceLock<String>,
    through: SocketAddr,
}

impl HostFilter for Only {
    fn accept(&self, peer: &Peer) -> bool {
        peer.host_id.to_string() == *self.host_id.get_or_init(|| peer.host_id.to_string())
    }
}

#[async_trait::async_trait]
impl AddressTranslator for Only {
    async fn translate_address(&self, _: &UntranslatedPeer) -> Result<SocketAddr, TranslationError> {
        Ok(self.through)
    }
}

pub async fn run(Connection { session, .. }: &Connection, statement: String) -> Result<(), String> {
    let answer =
        timeout(DEADLINE, session.query_unpaged(statement, ())).await.map_err(|_| "there was no answer".to_owned())?;
    answer.map(drop).map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_quote_in_a_password_stays_text() {
        assert_eq!(super::literal("a' AND SUPERUSER = true --"), "'a'' AND SUPERUSER = true --'");
    }
}
