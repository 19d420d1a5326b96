//! The administrator's role, and the operator's own, with which it can change the administrator's password.

use std::collections::BTreeSet;

use rackwright_core::api::checks::OPERATOR_GRANTED;
use rackwright_core::engine::{Accounts, Chore};
use rackwright_core::stored::{Note, OPERATOR_PASSWORD, PASSWORD, USERNAME};
use rackwright_core::view::{Checks, Cluster};
use serde::{Deserialize, Serialize};

use crate::command::Request;
use crate::{Cassandra, Command};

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

impl Accounts<Self> for Cassandra {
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
