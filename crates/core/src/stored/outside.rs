//! The members of the database that the operator does not manage, and how far the move in from them is.
//!
//! Running launchers read these from the roster, so there can never be another stage.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::api::join::{Endpoint, JoinSpec};
use crate::stored::secrets::{CA, Credentials, PASSWORD, SecretData, USERNAME, UserSecret};

const LOGIN_PREFIX: &str = "outside-login.";
pub(crate) const TRUST_PREFIX: &str = "outside-trust.";

/// What a cluster with `bootstrap.join` knows of the other side.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outside {
    /// How far the move is.
    pub stage: MoveStage,
    /// Whether the outsiders were there first. If not, they have joined a cluster that was founded here.
    pub is_older: bool,
    /// The spec's.
    pub addresses: Vec<Endpoint>,
    /// Whether the members call their peers over TLS.
    pub has_peer_tls: bool,
    /// As last seen.
    pub members: Vec<Outsider>,
}

/// ```text
///   Scouting ─> Joined ─> TakingOver ─> TakenOver
///                 └─────> Leaving ─> Farewell ─> Left
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MoveStage {
    /// No member has started, and the other side is only looked at.
    Scouting,
    /// Members and outsiders are one cluster.
    Joined,
    /// The outsiders are being retired, and the move can no longer be called off.
    TakingOver,
    /// There are none left.
    TakenOver,
    /// The move is called off, and the members leave.
    Leaving,
    /// They have left. One pod with no server is the way to undo what the operator did to the other side.
    Farewell,
    /// That is done.
    Left,
}

/// A member that the operator does not manage.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Outsider {
    /// What people know it by.
    pub name: String,
    /// What the database knows it by. No member is given an id that is an outsider's.
    pub id: String,
    /// Where its peers reach it.
    pub address: Endpoint,
    /// Whether it counts for a majority.
    pub voter: bool,
    /// Its datacenter, or its role.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// Whatever else a member needs to call it, in the engine's own words.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub own: String,
}

impl Outside {
    /// Whether there may be outsiders.
    pub fn is_open(&self) -> bool {
        !matches!(self.stage, MoveStage::TakenOver | MoveStage::Left)
    }

    /// Whether the members leave, or have left.
    pub fn is_called_off(&self) -> bool {
        matches!(self.stage, MoveStage::Leaving | MoveStage::Farewell | MoveStage::Left)
    }

    /// Whether the operator has a member in the database, or is giving it one.
    pub fn is_entered(&self) -> bool {
        !matches!(self.stage, MoveStage::Scouting | MoveStage::Farewell | MoveStage::Left)
    }

    /// The user's Secrets that a spec names.
    pub(crate) fn secrets(join: &JoinSpec) -> impl Iterator<Item = UserSecret> {
        let secret = |key: &str, name: &Option<String>, prefix, sample, check| {
            let field = format!("{}.{key}", JoinSpec::FIELD);
            Some(UserSecret { field, name: name.clone()?, prefix, restarts: false, sample, check })
        };
        let check: fn(&SecretData) -> Result<(), String> = |data| login_in(data.under("")).map(drop);
        let login = secret(
            "credentialsSecretName",
            &join.credentials_secret_name,
            LOGIN_PREFIX,
            &[USERNAME, PASSWORD][..],
            check,
        );
        let check: fn(&SecretData) -> Result<(), String> =
            |data| data.text(CA.certificate).map(drop).ok_or_else(|| format!("lacks {}", CA.certificate));
        login.into_iter().chain(secret("caSecretName", &join.ca_secret_name, TRUST_PREFIX, &[CA.certificate], check))
    }
}

fn login_in<'a>(entries: impl Iterator<Item = (&'a str, &'a [u8])>) -> Result<Credentials, String> {
    let texts: BTreeMap<&str, &str> =
        entries.filter_map(|(key, value)| Some((key, str::from_utf8(value).ok()?))).collect();
    let (username, password) = match (texts.get(USERNAME).zip(texts.get(PASSWORD)), texts.first_key_value()) {
        (Some(login), _) => login,
        (None, Some(sole)) if texts.len() == 1 && ![USERNAME, PASSWORD].contains(sole.0) => sole,
        _ => return Err("needs `username` and `password`, or one key that is the user's name".to_owned()),
    };
    if username.contains(char::is_control) || password.contains(char::is_control) {
        return Err("has a line break or another control character in it; `echo` without -n adds one".to_owned());
    }
    Ok(Credentials { username: (*username).to_owned(), password: (*password).to_owned() })
}

impl SecretData {
    /// The administrator of the cluster that is joined, from a bundle.
    pub fn outside_login(&self) -> Option<Credentials> {
        login_in(self.under(LOGIN_PREFIX)).ok()
    }

    /// The authorities of that cluster's client port, in PEM, if it has TLS.
    pub fn outside_authority(&self) -> Option<&str> {
        self.text(&format!("{TRUST_PREFIX}{}", CA.certificate))
    }
}
