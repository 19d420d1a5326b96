//! The administrator's role, and the operator's own, with which it can change the administrator's password.

use std::collections::BTreeSet;

use rackwright_core::api::checks::OPERATOR_GRANTED;
use rackwright_core::engine::{Accounts, Chore, Start};
use rackwright_core::stored::{Credentials, Note, OPERATOR_PASSWORD, PASSWORD, SecretData, USERNAME};
use rackwright_core::view::{Checks, Cluster};
use serde::{Deserialize, Serialize};

use crate::command::Request;
use crate::{CQL, Cassandra, Command, users};

const WRITTEN: Note<Written> = Note::new("administrator");

/// What the operator has written, or may have.
#[derive(Default, Serialize, Deserialize)]
struct Written {
    administrator: Option<String>,
    operator: Option<String>,
    names: BTreeSet<String>,
}

fn written(cluster: &Cluster<Cassandra>) -> Written {
    WRITTEN.get(&cluster.roster.notes).unwrap_or_default()
}

pub fn chore(cluster: &Cluster<Cassandra>, coordinator: &str) -> Option<Chore<Command>> {
    let (bundle, mut written) = (cluster.secrets()?, written(cluster));
    let (administrator, operator) = (bundle.digest(&[USERNAME, PASSWORD]), bundle.digest(&[OPERATOR_PASSWORD]));
    let name = bundle.text(USERNAME)?;
    if written.names.insert(name.to_owned()) {
        // First, so that the role of an attempt that fails halfway is still disabled by the next.
        written.administrator = None;
        return Some(Chore::Note(WRITTEN.set(&written)));
    }
    if written.administrator == administrator {
        return None;
    }
    written.names.remove(name);
    let request = Request::SetRoles { former: written.names };
    let done = Written { administrator, operator, names: [name.to_owned()].into() };
    Some(Chore::DoAndNote(Command::to(coordinator, request), WRITTEN.set(&done)))
}

/// Whether the operator's role is known to exist.
pub fn has_operator(cluster: &Cluster<Cassandra>) -> bool {
    written(cluster).operator.is_some()
}

pub fn is_administrator(bundle: &SecretData, name: &str) -> bool {
    bundle.text(USERNAME) == Some(name)
}

/// What the agent in `java/` needs, on the starts of a founder that may have no role yet.
pub fn first_role(start: &Start) -> Result<Option<String>, String> {
    let is_known = WRITTEN.get(&start.roster.notes).is_some_and(|written| written.operator.is_some());
    if is_known || !start.roster.founders.contains(&start.seat.name) {
        return Ok(None);
    }
    let Credentials { username, password } = start.secrets.operator()?;
    Ok(Some(format!("{}\n{username}\n{}\n", CQL.number, start.container.bcrypt(&password)?)))
}

impl Accounts<Self> for Cassandra {
    fn has_users(&self) -> bool {
        true
    }

    fn resource_flaw(&self, resource: &str) -> Option<&'static str> {
        users::keyspace_flaw(resource)
    }

    fn has_logins(&self, cluster: &Cluster<Self>) -> bool {
        let administrator = cluster.secrets().and_then(|bundle| bundle.digest(&[USERNAME, PASSWORD]));
        written(cluster).administrator == administrator && users::are_written(cluster)
    }

    /// With a new password of its own, the operator gets in only as the administrator that Cassandra has.
    fn may_change_administrator(&self, cluster: &Cluster<Self>) -> Checks {
        let (known, present) =
            (written(cluster).operator, cluster.secrets().and_then(|bundle| bundle.digest(&[OPERATOR_PASSWORD])));
        Checks::new().require(OPERATOR_GRANTED, known.is_none() || known == present, || {
            "the administrator changes once the operator has given itself access, which needs every member up"
                .to_owned()
        })
    }
}
