//! What Secrets hold, and the keys of those that the operator makes.
//!
//! Pods never mount a user's Secret. The operator checks it and copies it into the cluster's *bundle*, so one that
//! goes missing or is spoiled stops no pod.

use std::collections::BTreeMap;
use std::fmt;

use jiff::{SignedDuration, Timestamp};
use rustls::crypto::{CryptoProvider, ring};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::support::json;

/// The administrator's.
pub const USERNAME: &str = "username";
/// The administrator's.
pub const PASSWORD: &str = "password";
/// The operator's own name in a database, and the common name of its certificate.
pub const OPERATOR: &str = "rackwright";
/// The key of the operator's own password in the bundle.
pub const OPERATOR_PASSWORD: &str = "operator-password";
/// The common name of the certificate that the operator issues to the members.
pub const MEMBER: &str = "rackwright-member";
/// The [`Terms`] of the issued certificates, as JSON.
pub const TERMS: &str = "terms.json";

/// The keys of a certificate chain and its PKCS#8 private key, both in PEM.
#[derive(Clone, Copy, Debug)]
pub struct Pair {
    /// The chain's key.
    pub certificate: &'static str,
    /// The private key's key.
    pub key: &'static str,
}

/// The cluster's own authority. The bundle has its certificate, and not its key.
pub const CA: Pair = Pair { certificate: "ca.crt", key: "ca.key" };
/// What it issues to the members.
pub const MEMBER_PAIR: Pair = Pair { certificate: "member.crt", key: "member.key" };
/// What it issues to the operator.
pub const OPERATOR_PAIR: Pair = Pair { certificate: "operator.crt", key: "operator.key" };

/// When those two expire, in the bundle.
pub const ISSUED_EXPIRY: &str = "member.expiry";

/// The keys in the bundle of what a server shows on one port, and of the authorities that it trusts there.
#[derive(Clone, Copy, Debug)]
pub struct Side {
    /// What the server shows.
    pub pair: Pair,
    /// What others must trust to accept the pair. A public authority's certificate comes without it.
    pub authority: &'static str,
    /// When that expires.
    pub expiry: &'static str,
    /// The authorities that the server trusts.
    pub trusted: &'static str,
}

/// Between members.
pub const PEER: Side = Side {
    pair: Pair { certificate: "peer.crt", key: "peer.key" },
    authority: "peer.authority",
    expiry: "peer.expiry",
    trusted: "peer.trusted",
};
/// For clients.
pub const CLIENT: Side = Side {
    pair: Pair { certificate: "client.crt", key: "client.key" },
    authority: "client.authority",
    expiry: "client.expiry",
    trusted: "client.trusted",
};

/// The one source of cryptography, for every TLS connection.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, which the databases' JVMs lack too")]
pub fn cryptography() -> CryptoProvider {
    ring::default_provider()
}

/// A Secret's content. `Debug` shows only its keys.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct SecretData(pub BTreeMap<String, Vec<u8>>);

/// A login. `Debug` leaves the password out.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Credentials {
    /// The user's name.
    pub username: String,
    /// Its password.
    pub password: String,
}

impl Credentials {
    /// Why a user's credentials cannot be used.
    pub(crate) fn flaw(&self) -> Option<&'static str> {
        if self.username.contains(char::is_control) || self.password.contains(char::is_control) {
            Some("has a line break or another control character in it; `echo` without -n adds one")
        } else if !self.username.is_ascii() || !self.password.is_ascii() {
            Some("has a character outside ASCII, with which not every database can log in")
        } else if self.password.len() > 72 {
            Some("has a password of over 72 characters, whose rest bcrypt would ignore")
        } else if self.username == OPERATOR {
            Some("has the operator's own name as its username")
        } else {
            self.username.contains([':', ',', ' ']).then_some("has a colon, a comma or a space in its username")
        }
    }
}

impl From<Credentials> for SecretData {
    fn from(credentials: Credentials) -> Self {
        Self::from([(USERNAME, credentials.username.as_str()), (PASSWORD, &credentials.password)])
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Credentials").field("username", &self.username).finish_non_exhaustive()
    }
}

/// A Secret of the user's that an engine needs in its pods.
#[derive(Clone, Debug)]
pub struct UserSecret {
    /// The field that names it, such as `spec.securityConfig.secretName`.
    pub field: String,
    /// The Secret's name.
    pub name: String,
    /// Put before each of its keys in the bundle. Secrets with one prefix are merged, and the later wins.
    pub prefix: &'static str,
    /// Whether a server reads it only when it starts, so that a change restarts the members.
    pub restarts: bool,
    /// The keys of the stand-in that a preview uses.
    pub sample: &'static [&'static str],
    /// Says what is wrong with it, quoting none of its content.
    pub check: fn(&SecretData) -> Result<(), String>,
}

/// What the members' and the operator's certificates were issued for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Terms {
    /// The names that the members' certificate covers.
    pub hosts: Vec<String>,
    /// When they became valid.
    pub issued_at: Timestamp,
    /// For how long.
    pub lifetime_seconds: u32,
}

impl Terms {
    /// For how long they are valid.
    pub fn lifetime(&self) -> SignedDuration {
        SignedDuration::from_secs(self.lifetime_seconds.into())
    }
}

impl SecretData {
    /// A value that is text and is not empty.
    pub fn text(&self, key: &str) -> Option<&str> {
        str::from_utf8(self.0.get(key)?).ok().filter(|text| !text.is_empty())
    }

    /// As [`text`](Self::text), for a key that the operator always puts into the bundle.
    pub fn require(&self, key: &str) -> Result<&str, String> {
        self.text(key).ok_or_else(|| format!("the cluster's Secrets lack {key}"))
    }

    /// Adds an entry, or replaces it.
    pub fn set(&mut self, key: impl Into<String>, value: impl Into<Vec<u8>>) {
        self.0.insert(key.into(), value.into());
    }

    /// The administrator's login, from a bundle.
    pub fn credentials(&self) -> Option<Credentials> {
        Some(Credentials { username: self.text(USERNAME)?.to_owned(), password: self.text(PASSWORD)?.to_owned() })
    }

    /// The operator's own login, from a bundle.
    pub fn operator(&self) -> Result<Credentials, String> {
        Ok(Credentials { username: OPERATOR.to_owned(), password: self.require(OPERATOR_PASSWORD)?.to_owned() })
    }

    pub(crate) fn terms(&self) -> Option<Terms> {
        serde_json::from_str(self.text(TERMS)?).ok()
    }

    /// When the first of a bundle's certificates expires.
    pub(crate) fn first_expiry(&self) -> Option<Timestamp> {
        [ISSUED_EXPIRY, PEER.expiry, CLIENT.expiry].iter().filter_map(|key| self.text(key)?.parse().ok()).min()
    }

    /// The entries whose keys have this prefix, without it.
    pub fn under<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a [u8])> {
        self.0.iter().filter_map(move |(key, value)| Some((key.strip_prefix(prefix)?, value.as_slice())))
    }

    /// Stands for the entries with any of these prefixes, if there are any. It is keyed with the operator's
    /// random password, so it can be shown to those who may not read the Secret.
    pub fn digest(&self, prefixes: &[&str]) -> Option<String> {
        let mut entries =
            self.0.iter().filter(|(key, _)| prefixes.iter().any(|prefix| key.starts_with(prefix))).peekable();
        entries.peek()?;
        let mut hash = Sha256::new_with_prefix(self.0.get(OPERATOR_PASSWORD)?);
        for part in entries.flat_map(|(key, value)| [key.as_bytes(), value]) {
            hash.update((part.len() as u64).to_be_bytes());
            hash.update(part);
        }
        Some(format!("{:.12x}", hash.finalize()))
    }

    /// Stands for anything else that is secret, in the same way. It has 128 bits.
    pub fn digest_of(&self, value: &impl Serialize) -> String {
        let key = self.text(OPERATOR_PASSWORD);
        format!("{:.32x}", Sha256::digest(json::text(&(key, value))))
    }

    /// Stands for the whole of a bundle.
    pub fn edition(&self) -> Option<String> {
        self.digest(&[""])
    }
}

impl<const N: usize> From<[(&str, &str); N]> for SecretData {
    fn from(entries: [(&str, &str); N]) -> Self {
        Self(entries.map(|(key, value)| (key.to_owned(), value.into())).into())
    }
}

impl fmt::Debug for SecretData {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.0.keys()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_follows_its_entries_and_the_key_alone() {
        let digest = |key, a, b| SecretData::from([(OPERATOR_PASSWORD, key), ("a.x", a), ("b.x", b)]).digest(&["a."]);
        assert_eq!(digest("key", "1", "1"), digest("key", "1", "2"));
        assert_ne!(digest("key", "1", "1"), digest("key", "2", "1"));
        assert_ne!(digest("key", "1", "1"), digest("other", "1", "1"));
        assert_eq!(SecretData::from([(OPERATOR_PASSWORD, "key")]).digest(&["a."]), None);
    }
}
