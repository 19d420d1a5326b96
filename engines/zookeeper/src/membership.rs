//! ZooKeeper's dynamic configuration: who the members are.

use std::collections::BTreeMap;

use rackwright_core::stored::Seat;
use serde::{Deserialize, Serialize};

use crate::{ELECTION_PORT, QUORUM_PORT};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Membership {
    /// The zxid of the change that made it. A reconfiguration is conditional on it.
    pub version: i64,
    pub servers: BTreeMap<u32, Server>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Server {
    pub host: String,
    pub voter: bool,
}

impl Server {
    pub fn of(seat: &Seat) -> Self {
        Self { host: seat.host.clone(), voter: seat.voter }
    }

    pub fn role(&self) -> &'static str {
        if self.voter { "participant" } else { "observer" }
    }

    /// With no client port, which differs by TLS mode and so is in each member's own settings.
    pub fn line(&self, id: u32) -> String {
        format!("server.{id}={}:{QUORUM_PORT}:{ELECTION_PORT}:{}", self.host, self.role())
    }

    /// The pod's name, which begins its host name.
    pub fn pod(&self) -> &str {
        self.host.split('.').next().unwrap_or_default()
    }
}

/// The `server.N` lines of a dynamic file or of `conf`. One that cannot be read spoils them all.
pub fn parse_servers(text: &str) -> Option<BTreeMap<u32, Server>> {
    let server = |line: &str| {
        let (id, rest) = line.split_once('=')?;
        let peer: Vec<&str> = rest.split(';').next()?.split(':').collect();
        Some((id.parse().ok()?, Server { host: (*peer.first()?).to_owned(), voter: peer.last() != Some(&"observer") }))
    };
    text.lines().filter_map(|line| line.strip_prefix("server.")).map(server).collect()
}

pub fn to_lines(servers: &BTreeMap<u32, Server>) -> String {
    servers.iter().map(|(id, server)| server.line(*id) + "\n").collect()
}

impl Membership {
    /// The version comes last, so a reply that was cut short is no membership at all.
    pub fn parse(text: &str) -> Option<Self> {
        let version = i64::from_str_radix(text.lines().last()?.strip_prefix("version=")?, 16).ok()?;
        Some(Self { version, servers: parse_servers(text).filter(|servers| !servers.is_empty())? })
    }

    pub fn voters(&self) -> impl Iterator<Item = u32> {
        self.servers.iter().filter(|(_, server)| server.voter).map(|(id, _)| *id)
    }
}
