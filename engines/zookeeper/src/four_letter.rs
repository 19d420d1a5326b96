//! The four-letter words `srvr`, `mntr` and `conf`.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use futures::future::join_all;
use rackwright_core::view::Access;
use rackwright_tunnel::Dialer;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::CLIENT_PORT;
use crate::facts::{Mode, Reply, Serving};
use crate::membership::Membership;

pub const WORDS: &str = "srvr,mntr,conf,ruok";

const DEADLINE: Duration = Duration::from_secs(2);
/// `mntr` grows with the number of top-level znodes.
const LONGEST_REPLY: u64 = 16 << 20;
const NOT_SERVING: &str = "not currently serving requests";

pub async fn ask_all(access: &Access) -> BTreeMap<String, Reply> {
    let Ok(dialer) = &Dialer::new(&access.secrets) else { return BTreeMap::new() };
    let questions = access.addresses.keys().map(|name| async move {
        let address = access.socket(name, CLIENT_PORT).ok()?;
        Some((name.clone(), ask_each(|| dialer.connect(address)).await?))
    });
    join_all(questions).await.into_iter().flatten().collect()
}

pub async fn ask_each<S, Connecting>(connect: impl Fn() -> Connecting) -> Option<Reply>
where
    S: AsyncRead + AsyncWrite + Unpin,
    Connecting: Future<Output = io::Result<S>>,
{
    let (srvr, mntr, conf) = futures::join!(ask(connect(), "srvr"), ask(connect(), "mntr"), ask(connect(), "conf"));
    parse(&srvr?, &mntr?, &conf?)
}

/// What the server in this pod says, less what every write and every second changes. The epoch tells of an election.
pub async fn glance() -> Option<Reply> {
    match ask_each(|| TcpStream::connect(("127.0.0.1", CLIENT_PORT))).await? {
        Reply::Serving(serving) => Some(Reply::Serving(Serving { zxid: serving.zxid >> 32, seconds: 0, ..serving })),
        Reply::NotServing => Some(Reply::NotServing),
    }
}

/// A joiner and a removed server serve as well, but are not in their own configuration. `ruok` proves nothing.
pub async fn serves_as_member(id: u32) -> bool {
    let ask = |word| ask(TcpStream::connect(("127.0.0.1", CLIENT_PORT)), word);
    let conf = ask("conf").await;
    let listed =
        conf.as_deref().and_then(Membership::parse).is_some_and(|membership| membership.servers.contains_key(&id));
    listed && ask("srvr").await.is_some_and(|srvr| mode(&srvr).is_some())
}

async fn ask<S: AsyncRead + AsyncWrite + Unpin>(
    connect: impl Future<Output = io::Result<S>>,
    word: &str,
) -> Option<String> {
    let exchange = async {
        let mut stream = connect.await?;
        stream.write_all(word.as_bytes()).await?;
        stream.flush().await?;
        let mut reply = Vec::new();
        let length = stream.take(LONGEST_REPLY).read_to_end(&mut reply).await? as u64;
        io::Result::Ok((length < LONGEST_REPLY).then(|| String::from_utf8_lossy(&reply).into_owned()))
    };
    tokio::time::timeout(DEADLINE, exchange).await.ok()?.ok()?
}

fn parse(srvr: &str, mntr: &str, conf: &str) -> Option<Reply> {
    if [srvr, mntr, conf].iter().any(|reply| reply.contains(NOT_SERVING)) {
        return Some(Reply::NotServing);
    }
    // With the Prometheus provider every number is printed as a float.
    let count = |name: &str| Some(usize::from(field(mntr, name)?.parse::<f64>().ok()? as u16));
    let mode = mode(srvr)?;
    let (followers, non_voting) = match mode {
        Mode::Leader => (count("zk_synced_followers\t")?, count("zk_synced_non_voting_followers\t")?),
        Mode::Follower | Mode::Observer => (0, 0),
    };
    Some(Reply::Serving(Serving {
        id: field(conf, "serverId=")?.parse().ok()?,
        mode,
        broadcasting: field(mntr, "zk_peer_state\t")?.ends_with("broadcast"),
        zxid: i64::from_str_radix(field(srvr, "Zxid: 0x")?, 16).ok()?,
        version: field(srvr, "Zookeeper version: ")?.split(['-', ',']).next()?.parse().ok(),
        membership: Membership::parse(conf)?,
        synced_voters: followers.checked_sub(non_voting)?,
        synced_non_voters: non_voting + count("zk_synced_observers\t").unwrap_or(0),
        seconds: field(mntr, "zk_uptime\t")
            .and_then(|text| text.parse::<f64>().ok())
            .map_or(u64::MAX, |millis| millis as u64 / 1000),
        diverged: count("zk_digest_mismatches_count\t").is_some_and(|count| count > 0),
    }))
}

/// `standalone` and `read-only` are not membership of a quorum.
fn mode(srvr: &str) -> Option<Mode> {
    match field(srvr, "Mode: ")? {
        "leader" => Some(Mode::Leader),
        "follower" => Some(Mode::Follower),
        "observer" => Some(Mode::Observer),
        _ => None,
    }
}

fn field<'a>(reply: &'a str, prefix: &str) -> Option<&'a str> {
    reply.lines().find_map(|line| line.strip_prefix(prefix)).map(str::trim)
}

#[cfg(test)]
mod tests;
