//! The calls that need a client session.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::try_join_all;
use rackwright_core::api::Endpoint;
use rackwright_core::stored::OPERATOR;
use rackwright_core::view::Access;
use rackwright_tunnel::{Dialer, Relay};
use zookeeper_client::{Acl, Acls, AuthId, Client, CreateMode, EnsembleUpdate, Error, Permission};

use crate::facts::{Door, MetaRoot};
use crate::membership::Membership;
use crate::reconfigure::{Change, Command, META_ROOT};
use crate::{CLIENT_PORT, logins};

const DEADLINE: Duration = Duration::from_secs(5);
/// Whoever may write to it may reconfigure.
const CONFIG_NODE: &str = "/zookeeper/config";

pub async fn read_meta_root(access: &Access, door: &Door) -> Option<MetaRoot> {
    let read = in_session(access, door, async |client| match client.get_data(META_ROOT).await {
        Ok((data, _)) => {
            Ok(MetaRoot::Present { confirmed: i64::from_str_radix(&String::from_utf8_lossy(&data), 16).ok() })
        }
        Err(Error::NoNode) => Ok(MetaRoot::Missing),
        Err(error) => Err(error),
    });
    read.await.ok()
}

pub async fn perform(access: &Access, command: &Command) -> Result<(), String> {
    let version = command.version;
    let operator = AuthId::new("digest", &logins::digest(&access.secrets.operator()?));
    let acls = [Acl::new(Permission::READ, AuthId::anyone()), Acl::new(Permission::ALL, operator)];
    in_session(access, &command.door, async |client| match &command.change {
        Change::Add { id, server } => reconfigure(client, *id, Some(&server.line(*id)), version).await,
        Change::Remove { id, .. } => reconfigure(client, *id, None, version).await,
        Change::Confirm => confirm(client, version, &acls).await,
        Change::Erase => erase(client).await,
        Change::Grant => grant(client, &acls).await,
        Change::Make { paths } => make(client, paths).await,
    })
    .await
}

/// Gives the zxid of a write that this member has applied, and so has every write that was acknowledged before.
pub async fn write_mark(access: &Access, member: &str, backup: &str) -> Result<i64, String> {
    let (path, options) = (format!("{META_ROOT}/backup"), CreateMode::Persistent.with_acls(Acls::anyone_read()));
    let write = async |client: &Client| match client.set_data(&path, backup.as_bytes(), None).await {
        Err(Error::NoNode) => client.create(&path, backup.as_bytes(), &options).await.map(|(stat, _)| stat),
        written => written,
    };
    in_session(access, &Door::Member(member.to_owned()), write).await.map(|stat| stat.mzxid)
}

/// Gives server `id` this line, or none. It sends the whole list, since an incremental change demands a client port.
async fn reconfigure(client: &Client, id: u32, line: Option<&str>, version: i64) -> Result<(), Error> {
    let (present, own) = (client.get_config().await?.0, format!("server.{id}="));
    let present = String::from_utf8_lossy(&present);
    if Membership::parse(&present).is_none_or(|membership| membership.version != version) {
        return Err(Error::BadVersion);
    }
    let others = present.lines().filter(|other| other.starts_with("server.") && !other.starts_with(&own));
    let ensemble = Vec::from_iter(others.chain(line)).into_iter();
    client.update_ensemble(EnsembleUpdate::New { ensemble }, Some(version)).await.map(drop)
}

/// Others' entries on the configuration stay.
async fn grant(client: &Client, ours: &[Acl]) -> Result<(), Error> {
    let (mut acls, stat) = client.get_acl(CONFIG_NODE).await?;
    acls.retain(|acl| !acl.id().starts_with(&format!("{OPERATOR}:")) && !ours.contains(acl));
    acls.extend_from_slice(ours);
    client.set_acl(CONFIG_NODE, &acls, Some(stat.aversion)).await?;
    match client.set_acl(META_ROOT, ours, None).await {
        Err(Error::NoNode) => Ok(()),
        set => set.map(drop),
    }
}

/// Open to all, since the provider holds users to their paths.
async fn make(client: &Client, paths: &BTreeSet<String>) -> Result<(), Error> {
    let options = CreateMode::Persistent.with_acls(Acls::anyone_all());
    try_join_all(paths.iter().map(|path| client.mkdir(path, &options))).await.map(drop)
}

async fn erase(client: &Client) -> Result<(), Error> {
    for child in client.list_children(META_ROOT).await? {
        client.delete(&format!("{META_ROOT}/{child}"), None).await?;
    }
    client.delete(META_ROOT, None).await
}

/// No command says whether it is on. So it is asked for the servers that it has, under a version that no configuration has.
pub async fn takes_reconfiguration(access: &Access, door: &Door) -> Result<bool, String> {
    let probe = async |client: &Client| {
        let present = String::from_utf8_lossy(&client.get_config().await?.0).into_owned();
        let ensemble = Vec::from_iter(present.lines().filter(|line| line.starts_with("server."))).into_iter();
        match client.update_ensemble(EnsembleUpdate::New { ensemble }, Some(i64::MAX)).await {
            Err(Error::ReconfigDisabled) => Ok(false),
            Ok(_) | Err(Error::BadVersion) => Ok(true),
            Err(error) => Err(error),
        }
    };
    in_session(access, door, probe).await
}

pub async fn takes_anonymous_clients(relay: &Relay, server: &Endpoint) -> bool {
    let Ok(bridge) = relay.bridge(server).await else { return false };
    let read = async {
        Client::connector().with_fail_eagerly().connect(&bridge.address.to_string()).await?.check_stat("/").await
    };
    matches!(tokio::time::timeout(DEADLINE, read).await, Ok(Ok(_)))
}

async fn confirm(client: &Client, version: i64, acls: &[Acl]) -> Result<(), Error> {
    let data = format!("{version:x}");
    match client.set_data(META_ROOT, data.as_bytes(), None).await {
        Err(Error::NoNode) => {
            let options = CreateMode::Persistent.with_acls(Acls::new(acls));
            client.create(META_ROOT, data.as_bytes(), &options).await.map(drop)
        }
        written => written.map(drop),
    }
}

async fn in_session<T>(
    access: &Access,
    door: &Door,
    call: impl AsyncFnOnce(&Client) -> Result<T, Error>,
) -> Result<T, String> {
    let (member, bridge, administrator) = match door {
        Door::Member(member) => {
            let bridge = Dialer::new(&access.secrets)?.bridge(access.socket(member, CLIENT_PORT)?).await;
            (member.clone(), bridge.map_err(|error| error.to_string())?, Some(access.administrator()?))
        }
        Door::Outsider(server) => {
            (server.to_string(), Relay::of(access)?.bridge(server).await?, access.secrets.outside_login())
        }
    };
    let tokens = Vec::from_iter(
        [access.secrets.operator()?].into_iter().chain(administrator).map(|login| logins::token(&login)),
    );
    let exchange = async {
        let connector = Client::connector().with_fail_eagerly();
        let connector =
            tokens.iter().fold(connector, |connector, token| connector.with_auth("digest", token.as_bytes()));
        call(&connector.connect(&bridge.address.to_string()).await?).await
    };
    match tokio::time::timeout(DEADLINE, exchange).await {
        Ok(Ok(answer)) => Ok(answer),
        Ok(Err(Error::NoAuth)) => Err(format!("{member} takes neither the operator's login nor the administrator's")),
        Ok(Err(Error::UnexpectedErrorCode(-13))) => Err("the new configuration would have no quorum".to_owned()),
        Ok(Err(Error::UnexpectedErrorCode(-14))) => Err("another reconfiguration is in progress".to_owned()),
        Ok(Err(error)) => Err(format!("{member} answered: {error}")),
        Err(_) => Err(format!("{member} did not answer within {DEADLINE:?}")),
    }
}
