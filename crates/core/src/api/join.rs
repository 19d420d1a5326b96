//! `spec.bootstrap.join` and `status.outsiders`. The doc comments are what `kubectl explain` prints.

use std::fmt;
use std::net::Ipv6Addr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::patterns::OBJECT_NAME;
use crate::api::refusal::Refusal;

/// The running cluster that this one's members join.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JoinSpec {
    /// Where its clients connect, each as `host:port`. One is enough. Default port: the database's.
    #[schemars(length(min = 1, max = 16), inner(length(max = 300)))]
    pub addresses: Vec<String>,
    /// A Secret with its administrator's `username` and `password`, or with one key that is named after that user.
    #[schemars(length(max = 253), pattern(OBJECT_NAME))]
    pub credentials_secret_name: Option<String>,
    /// A Secret whose `ca.crt` has signed the certificate at those addresses. Default: they take plaintext.
    #[schemars(length(max = 253), pattern(OBJECT_NAME))]
    pub ca_secret_name: Option<String>,
}

/// A host and a port, as a pod can reach them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Endpoint {
    /// A DNS name or an IP address, with no brackets.
    pub host: String,
    /// A TCP port.
    pub port: u16,
}

/// A member of the database that the operator does not manage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OutsiderStatus {
    /// What the database calls it.
    pub name: String,
    /// Where its peers reach it.
    pub address: String,
    /// Its datacenter, or its role.
    pub group: Option<String>,
    /// Whether it serves.
    pub state: OutsiderState,
}

/// What the database says of an outsider.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[expect(missing_docs, reason = "their comments would turn the schema's list of values into alternatives")]
pub enum OutsiderState {
    Up,
    Down,
    Unknown,
}

impl Endpoint {
    /// Reads `host`, `host:port` or `[address]:port`.
    pub fn parse(text: &str, default_port: u16) -> Option<Self> {
        if text.parse::<Ipv6Addr>().is_ok() {
            return Some(Self { host: text.to_owned(), port: default_port });
        }
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok().filter(|port| *port > 0)?),
            None => (text, default_port),
        };
        let is_name = |host: &&str| {
            host.starts_with(|letter: char| letter.is_ascii_alphanumeric())
                && host.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._".contains(letter))
        };
        let bracketed = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let host = bracketed.filter(|address| address.parse::<Ipv6Addr>().is_ok()).or(Some(host).filter(is_name))?;
        Some(Self { host: host.to_owned(), port })
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(out, "[{host}]:{port}") } else { write!(out, "{host}:{port}") }
    }
}

impl JoinSpec {
    pub(crate) const FIELD: &str = "spec.bootstrap.join";

    /// An entry may be a client's whole connection string, with commas, or a URL.
    pub(crate) fn endpoints(&self, default_port: u16) -> Result<Vec<Endpoint>, Refusal> {
        let mut endpoints = Vec::new();
        for (at, entry) in self.addresses.iter().enumerate() {
            let refusal = |message: String| Refusal::new(format!("{}.addresses[{at}]", Self::FIELD), message);
            for text in entry.split(',').map(str::trim) {
                let address = match (text.split_once("://"), &self.ca_secret_name) {
                    (Some(("https", _)), None) => return Err(refusal("is https, which needs caSecretName".to_owned())),
                    (Some(("http", _)), Some(_)) => return Err(refusal("is http, and caSecretName is set".to_owned())),
                    (Some(("http" | "https", rest)), _) => rest.trim_end_matches('/'),
                    _ => text,
                };
                let endpoint = Endpoint::parse(address, default_port);
                // The text is not quoted, since a URL may hold a password.
                endpoints.push(endpoint.ok_or_else(|| refusal("must be host:port, with no path or login".to_owned()))?);
            }
        }
        Ok(endpoints)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(address: &str, ca: Option<&str>) -> Result<String, String> {
        let spec = JoinSpec {
            addresses: vec![address.to_owned()],
            credentials_secret_name: None,
            ca_secret_name: ca.map(str::to_owned),
        };
        let endpoints = spec.endpoints(2181).map_err(|refusal| refusal.message)?;
        Ok(Vec::from_iter(endpoints.iter().map(ToString::to_string)).join(" "))
    }

    #[test]
    fn an_address_is_read_as_clients_spell_it() {
        for (typed, meant) in [
            ("old-0.old:2182", "old-0.old:2182"),
            (" old ", "old:2181"),
            ("a:1, b", "a:1 b:2181"),
            ("fd00::1", "[fd00::1]:2181"),
            ("[fd00::1]", "[fd00::1]:2181"),
            ("[fd00::1]:7", "[fd00::1]:7"),
            ("http://old:9200/", "old:9200"),
        ] {
            assert_eq!(read(typed, None).as_deref(), Ok(meant));
        }
        assert_eq!(read("https://old:9200", Some("ca")).as_deref(), Ok("old:9200"));
    }

    #[test]
    fn anything_else_is_refused() {
        for typed in [
            "",
            "a,",
            "old:0",
            "old:70000",
            "old:2181/app",
            "a b",
            "a\nb",
            "http://me:secret@old",
            "[old]:1",
            "zk://old",
        ] {
            assert!(read(typed, None).unwrap_err().starts_with("must be host:port"), "{typed}");
        }
        assert!(read("https://old", None).unwrap_err().contains("caSecretName"));
        assert!(read("http://old", Some("ca")).unwrap_err().contains("caSecretName"));
    }
}
