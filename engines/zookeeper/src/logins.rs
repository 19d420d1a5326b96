//! Who may change the ensemble.
//!
//! A server of the first release has one super user, which it learns as it starts. While a new password is rolled out
//! those servers disagree on it, so the operator's own login is also in the ACLs of the two znodes that it writes.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use rackwright_core::api::Spec;
use rackwright_core::api::checks::OPERATOR_GRANTED;
use rackwright_core::engine::{Accounts, Chore};
use rackwright_core::stored::{Credentials, Note, OPERATOR_PASSWORD};
use rackwright_core::view::{Checks, Cluster};
use sha1::{Digest, Sha1};

use crate::reconfigure::{self, Change, Command};
use crate::{ZooKeeper, users};

/// Stands for the operator's password that the ACLs have.
const GRANTED: Note<String> = Note::new("granted");

/// How ACLs and the super user's setting name a login.
pub fn digest(login: &Credentials) -> String {
    format!("{}:{}", login.username, STANDARD.encode(Sha1::digest(token(login))))
}

pub fn token(login: &Credentials) -> String {
    format!("{}:{}", login.username, login.password)
}

/// The note to make, unless it is there. The ACL of the outsiders' configuration stays as it is.
fn due(cluster: &Cluster<ZooKeeper>) -> Option<String> {
    if cluster.roster.open_outside().is_some() {
        return None;
    }
    cluster.secrets()?.digest(&[OPERATOR_PASSWORD]).filter(|digest| GRANTED.text(&cluster.roster.notes) != Some(digest))
}

pub fn grant(cluster: &Cluster<ZooKeeper>) -> Option<Chore<Command>> {
    let digest = due(cluster).filter(|_| reconfigure::has_meta_root(&cluster.roster))?;
    Some(Chore::DoAndNote(reconfigure::command(cluster, Change::Grant)?, GRANTED.set(&digest)))
}

impl Accounts<ZooKeeper> for ZooKeeper {
    /// The pods of such an ensemble carry its administrator in their revision.
    fn restarts_for_administrator(&self, spec: &Spec<ZooKeeper>) -> bool {
        !spec.has_safe_defaults
    }

    fn has_users(&self) -> bool {
        true
    }

    fn has_users_in_files(&self) -> bool {
        true
    }

    fn resource_flaw(&self, resource: &str) -> Option<&'static str> {
        users::path_flaw(resource)
    }

    fn takes_two_passwords(&self) -> bool {
        true
    }

    fn has_logins(&self, cluster: &Cluster<ZooKeeper>) -> bool {
        cluster.behind_on_bundle().is_none() && users::have_their_paths(cluster)
    }

    fn may_change_administrator(&self, cluster: &Cluster<ZooKeeper>) -> Checks {
        Checks::new().require(OPERATOR_GRANTED, due(cluster).is_none(), || {
            "the administrator changes once the operator has given itself access, which needs a leader".to_owned()
        })
    }
}
