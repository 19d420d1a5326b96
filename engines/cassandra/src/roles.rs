//! The administrator's role, and the operator's own, with which it can change the administrator's password.

use std::collections::BTreeSet;

use rackwright_core::cluster::Cluster;
use rackwright_core::engine::Chore;
use rackwright_core::secrets::{OPERATOR_PASSWORD, PASSWORD, USERNAME};
use rackwright_core::verdict::Checks;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::command::Request;
use crate::{Cassandra, Command};

const NOTE: &str = "administrator";

/// What the operator has written, or may have.
#[derive(Default, Serialize, Deserialize)]
struct Written {
    administrator: Option<String>,
    operator: Option<String>,
    names: BTreeSet<String>,
}

fn written(cluster: &Cluster<Cassandra>) -> Written {
    cluster.roster.notes.get(NOTE).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

pub fn chore(cluster: &Cluster<Cassandra>, coordinator: &str) -> Option<Chore<Command>> {
    let (bundle, mut written) = (cluster.secrets()?, written(cluster));
    let (administrator, operator) = (bundle.digest(&[USERNAME, PASSWORD]), bundle.digest(&[OPERATOR_PASSWORD]));
    let name = bundle.text(USERNAME)?;
    if written.names.insert(name.to_owned()) {
        // First, so that the role of an attempt that fails halfway is still disabled by the next.
        written.administrator = None;
        return Some(Chore::Remember { key: NOTE.to_owned(), value: json!(written).to_string() });
    }
    if written.administrator == administrator {
        return None;
    }
    written.names.remove(name);
    let request = Request::SetRoles { former: written.names, digest: administrator.clone() };
    let value = json!(Written { administrator, operator, names: [name.to_owned()].into() }).to_string();
    Some(Chore::DoAndRemember { command: Command::to(coordinator, request), key: NOTE.to_owned(), value })
}

/// With a new password of its own, the operator gets in only as the administrator that Cassandra has.
pub fn may_change_administrator(cluster: &Cluster<Cassandra>) -> Checks {
    let (known, present) =
        (written(cluster).operator, cluster.secrets().and_then(|bundle| bundle.digest(&[OPERATOR_PASSWORD])));
    Checks::new().require("operator-granted", known.is_none() || known == present, || {
        "the administrator changes once the operator has given itself access, which needs every member up".to_owned()
    })
}
