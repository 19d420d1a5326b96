//! ZooKeeper's dynamic configuration: who the members are.

use std::collections::BTreeMap;

use rackwright_core::api::Endpoint;
use rackwright_core::stored::{Outsider, Roster, Seat};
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
    pub quorum_port: u16,
    pub election_port: u16,
    /// Only an outsider's line has one.
    pub client_port: Option<u16>,
}

impl Server {
    pub fn of(seat: &Seat) -> Self {
        Self {
            host: seat.host.clone(),
            voter: seat.voter,
            quorum_port: QUORUM_PORT,
            election_port: ELECTION_PORT,
            client_port: None,
        }
    }

    /// As a member must list it to find the leader.
    pub fn outside(outsider: &Outsider) -> Option<(u32, Self)> {
        let Endpoint { host, port } = outsider.address.clone();
        let server = Self {
            host,
            voter: outsider.voter,
            quorum_port: port,
            election_port: outsider.own.parse().ok()?,
            client_port: None,
        };
        Some((outsider.id.parse().ok()?, server))
    }

    pub fn outsider(&self, id: u32) -> Outsider {
        Outsider {
            name: outsider_name(id),
            id: id.to_string(),
            address: self.at(self.quorum_port),
            voter: self.voter,
            group: Some(self.role().to_owned()),
            own: self.election_port.to_string(),
        }
    }

    pub fn at(&self, port: u16) -> Endpoint {
        Endpoint { host: self.host.clone(), port }
    }

    pub fn role(&self) -> &'static str {
        if self.voter { "participant" } else { "observer" }
    }

    /// With no client port, which differs by TLS mode and so is in each member's own settings.
    pub fn line(&self, id: u32) -> String {
        format!("server.{id}={}:{}:{}", self.at(self.quorum_port), self.election_port, self.role())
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
        let (peer, client) = rest.split_once(';').unwrap_or((rest, ""));
        // A server may have several addresses.
        let first = peer.trim_end_matches(":participant").trim_end_matches(":observer").split('|').next()?;
        let (address, election_port) = first.rsplit_once(':')?;
        let Endpoint { host, port: quorum_port } = Endpoint::parse(address, QUORUM_PORT)?;
        let (election_port, client_port) = (election_port.parse().ok()?, client.rsplit(':').next()?.parse().ok());
        Some((
            id.parse().ok()?,
            Server { host, voter: !peer.ends_with(":observer"), quorum_port, election_port, client_port },
        ))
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

    pub fn outsiders<'a>(&'a self, roster: &'a Roster) -> impl Iterator<Item = (u32, &'a Server)> {
        self.servers.iter().filter(|(_, server)| roster.is_outsiders(&server.host)).map(|(id, server)| (*id, server))
    }

    pub fn voters(&self) -> impl Iterator<Item = u32> {
        self.servers.iter().filter(|(_, server)| server.voter).map(|(id, _)| *id)
    }
}

/// No pod has a dot in its name.
pub fn outsider_name(id: u32) -> String {
    format!("server.{id}")
}
