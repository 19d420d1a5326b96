//! Sessions, and writes that can be read back.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use zookeeper_client::{Acls, Client, CreateMode, CreateOptions, EnsembleUpdate, Error};

use super::membership::Membership;
use crate::writer::{self, Key, Writes};

const ROOT: &str = "/e2e";
const OPEN: CreateOptions<'static> = CreateMode::Persistent.with_acls(Acls::anyone_all());

/// Opens a session, as `username:password` or else anonymously.
pub async fn connect(endpoint: &str, credentials: Option<&str>) -> Result<Client> {
    let mut connector = Client::connector().with_session_timeout(Duration::from_secs(10));
    if let Some(credentials) = credentials {
        connector = connector.with_auth("digest", credentials.as_bytes());
    }
    connector.connect(endpoint).await.with_context(|| format!("cannot connect to {endpoint}"))
}

/// `None` if the server has turned the session or the request away for want of a login or a permission.
pub fn unless_refused<T>(outcome: Result<T>) -> Result<Option<T>> {
    const LOGIN_REQUIRED: i32 = -124;
    match outcome.as_ref().err().and_then(|error| error.downcast_ref()) {
        Some(Error::NoAuth | Error::AuthFailed | Error::UnexpectedErrorCode(LOGIN_REQUIRED)) => Ok(None),
        _ => outcome.map(Some),
    }
}

/// Makes the parent of all that [`write`] creates.
pub async fn prepare(client: &Client) -> Result<()> {
    Ok(client.mkdir(ROOT, &OPEN).await?)
}

/// Creates a znode that is named after a new key and holds it.
pub async fn write(client: &Client) -> Result<Key> {
    let key = writer::next_key();
    client.create(&format!("{ROOT}/{key}"), key.to_string().as_bytes(), &OPEN).await?;
    Ok(key)
}

/// Fails unless the server behind this session has every write.
pub async fn read_back(client: &Client, writes: &Writes) -> Result<()> {
    let last = writes.last().context("nothing was written")?.to_string();
    client.sync(ROOT).await?;
    let found = client.list_children(ROOT).await?.iter().map(|name| name.parse()).collect::<Result<Writes, _>>()?;
    writer::ensure_none_lost(writes, &found)?;
    ensure!(client.get_data(&format!("{ROOT}/{last}")).await?.0 == last.as_bytes(), "{last} has other data");
    Ok(())
}

/// Whether this session may write to a znode that nobody may write to.
pub async fn is_super_user(client: &Client) -> Result<bool> {
    let (path, options) =
        (format!("/read-only-{}", writer::next_key()), CreateMode::Ephemeral.with_acls(Acls::anyone_read()));
    client.create(&path, b"", &options).await?;
    match client.set_data(&path, b"changed", None).await {
        Ok(_) => Ok(true),
        Err(Error::NoAuth) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// Whether this session may reconfigure the ensemble.
///
/// The server checks permission last, so the request must be valid: it lists the members that there are.
pub async fn may_reconfigure(client: &Client) -> Result<bool> {
    let membership = Membership::parse(&String::from_utf8(client.get_config().await?.0)?)?;
    let update = EnsembleUpdate::New { ensemble: membership.members.values().map(|member| member.line.as_str()) };
    match client.update_ensemble(update, None).await {
        Ok(_) => Ok(true),
        Err(Error::NoAuth) => Ok(false),
        Err(error) => Err(error.into()),
    }
}
