//! Who may change the ensemble.
//!
//! A server has one super user, which it learns as it starts. While a new password is rolled out the servers
//! disagree on it, so the operator also has a login of its own, in the ACLs of the two znodes that it writes.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use rackwright_core::cluster::Cluster;
use rackwright_core::engine::Chore;
use rackwright_core::secrets::{Credentials, OPERATOR_PASSWORD};
use rackwright_core::verdict::Checks;
use sha1::{Digest, Sha1};

use crate::ZooKeeper;
use crate::reconfigure::{self, Change, Command, META_ROOT_NOTE};

/// Stands for the operator's password that the ACLs have.
const NOTE: &str = "granted";

/// How ACLs and the super user's setting name a login.
pub fn digest(login: &Credentials) -> String {
    format!("{}:{}", login.username, STANDARD.encode(Sha1::digest(token(login))))
}

pub fn token(login: &Credentials) -> String {
    format!("{}:{}", login.username, login.password)
}

/// The note to make, unless it is there.
fn due(cluster: &Cluster<ZooKeeper>) -> Option<String> {
    cluster.secrets()?.digest(&[OPERATOR_PASSWORD]).filter(|digest| cluster.roster.notes.get(NOTE) != Some(digest))
}

pub fn grant(cluster: &Cluster<ZooKeeper>) -> Option<Chore<Command>> {
    let value = due(cluster).filter(|_| cluster.roster.notes.contains_key(META_ROOT_NOTE))?;
    Some(Chore::DoAndRemember { command: reconfigure::command(cluster, Change::Grant)?, key: NOTE.to_owned(), value })
}

pub fn may_change_administrator(cluster: &Cluster<ZooKeeper>) -> Checks {
    Checks::new().require("operator-granted", due(cluster).is_none(), || {
        "the administrator changes once the operator has given itself access, which needs a leader".to_owned()
    })
}
