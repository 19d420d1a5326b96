//! The users' passwords, and a change of any password from its request until the former one stops working.
//!
//! This is a stored format, in the bundle.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::secrets::{Credentials, SecretData};
use crate::api::users::Grant;
use crate::support::json;

const ACCOUNTS: &str = "accounts.json";

/// A name and a password that the database must take for one of `spec.users`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Login {
    /// The user's name in the spec. While its password changes it has two logins.
    pub user: String,
    /// What a client gives.
    pub credentials: Credentials,
    /// What it may do with the data.
    pub access: Vec<Grant>,
    /// Its share of the engine's [`roles`](crate::engine::Accounts::roles).
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub roles: Vec<String>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Accounts {
    /// Only from a change until the end of its overlap.
    pub administrator: Option<Account>,
    pub users: BTreeMap<String, Account>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Account {
    pub current: Credentials,
    pub former: Option<Credentials>,
    /// When its Secret was first seen to have `current`.
    pub published_at: Option<Timestamp>,
    pub access: Vec<Grant>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub roles: Vec<String>,
}

impl Accounts {
    pub fn of(bundle: &SecretData) -> Self {
        bundle.text(ACCOUNTS).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    pub fn put_into(&self, bundle: &mut SecretData) {
        if *self != Self::default() {
            bundle.set(ACCOUNTS, json::text(self));
        }
    }
}

impl SecretData {
    /// The users' logins, from a bundle. A name comes twice only if the engine
    /// [takes two passwords](crate::engine::Accounts::takes_two_passwords).
    pub fn logins(&self) -> Vec<Login> {
        let mut logins = Vec::new();
        for (user, Account { current, former, access, roles, .. }) in Accounts::of(self).users {
            // Some clients know the user's own name, and read only the password from a Secret.
            let by_own_name =
                (current.username != user).then(|| Credentials { username: user.clone(), ..current.clone() });
            let login =
                |credentials| Login { user: user.clone(), credentials, access: access.clone(), roles: roles.clone() };
            logins.extend([current].into_iter().chain(former.or(by_own_name)).map(login));
        }
        logins
    }

    /// The administrator that clients may still be using, from a bundle.
    pub fn former_administrator(&self) -> Option<Credentials> {
        Accounts::of(self).administrator?.former
    }
}
