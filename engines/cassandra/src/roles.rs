//! The administrator's role, and the operator's own, with which it can change the administrator's password.

use std::collections::BTreeSet;

use rackwright_core::api::checks::OPERATOR_GRANTED;
use rackwright_core::engine::{Accounts, Chore, Start};
use rackwright_core::stored::{
    Credentials, Note, NoteChange, OPERATOR, OPERATOR_PASSWORD, PASSWORD, Roster, SecretData, USERNAME,
};
use rackwright_core::view::{Access, Checks, Cluster};
use serde::{Deserialize, Serialize};

use crate::command::Request;
use crate::outside::hosts;
use crate::{CQL, Cassandra, Command, users};

const WRITTEN: Note<Written> = Note::new("administrator");

const GUEST: Note<Guest> = Note::new("guest");

/// The roles of a ring that was there before the members.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Guest {
    /// Another operator may have the usual name.
    operator: String,
    /// Those of the operator's own names that the ring had.
    found: BTreeSet<String>,
    /// Its applications may log in with the stock role.
    has_logins: bool,
}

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

pub fn as_guest(datacenter: &str, found: &BTreeSet<String>, has_logins: bool) -> NoteChange {
    GUEST.set(&Guest { operator: format!("{OPERATOR}_{datacenter}"), found: found.clone(), has_logins })
}

pub fn found_there(roster: &Roster) -> BTreeSet<String> {
    GUEST.get(&roster.notes).map(|guest| guest.found).unwrap_or_default()
}

/// The operator's login over CQL.
pub fn operator(access: &Access) -> Result<Credentials, String> {
    let login = access.secrets.operator()?;
    Ok(Credentials {
        username: GUEST.get(&access.roster.notes).map_or(login.username, |guest| guest.operator),
        ..login
    })
}

/// The roles that the operator writes.
pub fn own_names(access: &Access) -> Result<Vec<String>, String> {
    let logins = access.secrets.logins().into_iter().map(|login| login.credentials).chain(access.secrets.credentials());
    Ok(logins.chain([operator(access)?]).map(|login| login.username).collect())
}

/// Until the members have a copy of the roles, only an outsider takes a login.
pub fn is_guest_without_role(roster: &Roster) -> bool {
    hosts::came_first(roster) && WRITTEN.get(&roster.notes).is_none_or(|written| written.operator.is_none())
}

pub fn spares_stock_role(roster: &Roster) -> bool {
    GUEST.get(&roster.notes).is_some_and(|guest| guest.has_logins || roster.open_outside().is_some())
}

/// A ring that took no logins still has the stock superuser, with the password that everyone knows.
pub fn disable_unused_stock_role(cluster: &Cluster<Cassandra>) -> Option<NoteChange> {
    GUEST.get(&cluster.roster.notes).filter(|guest| !guest.has_logins)?;
    Some(WRITTEN.set(&Written { administrator: None, ..written(cluster) }))
}

pub fn chore(cluster: &Cluster<Cassandra>, coordinator: &str, lacks_quorum: bool) -> Option<Chore<Command>> {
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
    let request = Request::SetRoles { former: written.names, lacks_quorum };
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
    if is_known || hosts::came_first(start.roster) || !start.roster.founders.contains(&start.seat.name) {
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
