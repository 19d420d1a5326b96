//! The roles of `spec.users`, and their permissions.

use std::collections::{BTreeMap, BTreeSet};

use rackwright_core::api::{Grant, Level, Refusal};
use rackwright_core::engine::{Advisory, Chore};
use rackwright_core::stored::{Login, Note, SecretData};
use rackwright_core::view::{Access, Cluster, Topology};
use serde::{Deserialize, Serialize};

use crate::command::Request;
use crate::cql::{self, Connection, STOCK_ROLE, identifier, literal};
use crate::{Cassandra, Command, observe, roles};

const WRITTEN: Note<Written> = Note::new("users");

/// What the operator has written, or may have.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Written {
    /// Each role with a digest of its password, once that is set.
    roles: BTreeMap<String, Option<String>>,
    /// Stands for the permissions.
    access: Option<String>,
    /// The schema that they were given under. Only a keyspace that exists has any, and it takes them along when it goes.
    schema: Option<String>,
}

pub fn check(topology: &Topology<Cassandra>) -> Vec<Refusal> {
    let stock = topology.spec.shared.users.iter().position(|user| user.name == STOCK_ROLE);
    Vec::from_iter(
        stock
            .map(|at| Refusal::new(format!("spec.users[{at}].name"), "is the stock superuser's, which stays disabled")),
    )
}

pub fn keyspace_flaw(name: &str) -> Option<&'static str> {
    if !name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_') {
        return Some("must be one keyspace's name, of letters, digits and underscores");
    }
    (name == "system_auth").then_some("holds everyone's password")
}

fn wanted(bundle: &SecretData, schema: Option<&str>) -> Written {
    let logins = bundle.logins();
    let role = |login: &Login| {
        (login.credentials.username.clone(), Some(bundle.digest_of(&login.credentials)[..12].to_owned()))
    };
    let access = Vec::from_iter(logins.iter().map(|login| (&login.credentials.username, &login.access)));
    let schema = schema.filter(|_| logins.iter().any(|login| !login.access.is_empty())).map(str::to_owned);
    Written {
        roles: logins.iter().map(role).collect(),
        access: (!logins.is_empty()).then(|| bundle.digest_of(&access)),
        schema,
    }
}

fn written(cluster: &Cluster<Cassandra>) -> Written {
    WRITTEN.get(&cluster.roster.notes).unwrap_or_default()
}

pub fn are_written(cluster: &Cluster<Cassandra>) -> bool {
    cluster.secrets().is_some_and(|bundle| wanted(bundle, None) == Written { schema: None, ..written(cluster) })
}

/// It waits for no member that is down, since a user's removal must not.
pub fn chore(cluster: &Cluster<Cassandra>) -> Option<Chore<Command>> {
    let (bundle, mut written) = (cluster.secrets()?, written(cluster));
    if written.roles.is_empty() && cluster.topology.spec.shared.users.is_empty() {
        return None;
    }
    let member = observe::schema_witness(&cluster.facts.nodes).filter(|_| roles::has_operator(cluster))?;
    let wanted = wanted(bundle, Some(&cluster.facts.nodes[member].schema));
    if wanted == written {
        return None;
    }
    let is_changed = |name: &&String| written.roles.get(*name) != wanted.roles.get(*name);
    let changed: BTreeSet<String> = wanted.roles.keys().filter(is_changed).cloned().collect();
    if changed.iter().any(|name| written.roles.get(name) != Some(&None)) {
        // First, so that what an attempt leaves halfway is still dropped, or set back, by the next.
        written.roles.extend(changed.into_iter().map(|name| (name, None)));
        return Some(Chore::Note(WRITTEN.set(&written)));
    }
    let is_former = |name: &String| !wanted.roles.contains_key(name) && !roles::is_administrator(bundle, name);
    let former = written.roles.into_keys().filter(is_former).collect();
    Some(Chore::DoAndNote(Command::to(member, Request::SetUsers { changed, former }), WRITTEN.set(&wanted)))
}

/// The condition keeps its last value while the keyspaces are unknown.
pub fn advisory(cluster: &Cluster<Cassandra>) -> Option<Advisory> {
    let keyspaces = cluster.facts.keyspaces.as_ref()?;
    let named =
        cluster.topology.spec.shared.users.iter().flat_map(|user| &user.access).map(|grant| grant.resource.as_str());
    let missing =
        BTreeSet::from_iter(named.filter(|name| !keyspaces.0.contains_key(*name) && !name.starts_with("system")));
    let warning = (!missing.is_empty()).then(|| {
        format!(
            "users get their access to {} once the administrator creates it, in just that spelling",
            Vec::from_iter(missing).join(", ")
        )
    });
    Some(Advisory { kind: "KeyspaceMissing", warning })
}

pub async fn write(
    access: &Access,
    member: &str,
    changed: &BTreeSet<String>,
    former: &BTreeSet<String>,
) -> Result<(), String> {
    let session = cql::connect(access, member, &crate::roles::operator(access)?).await?;
    for name in former {
        cql::run(&session, format!("DROP ROLE IF EXISTS {}", literal(name))).await?;
    }
    let keyspaces = session.rows::<(String,)>("SELECT keyspace_name FROM system_schema.keyspaces".to_owned()).await?;
    for Login { credentials, access: mut grants, .. } in access.secrets.logins() {
        if changed.contains(&credentials.username) {
            cql::set_role(&session, &credentials, false).await?;
        }
        grants.retain(|grant| keyspaces.iter().any(|(name,)| *name == grant.resource));
        set_permissions(&session, &credentials.username, &grants).await?;
    }
    Ok(())
}

fn permissions(level: Level) -> &'static [&'static str] {
    match level {
        Level::Read => &["SELECT"],
        Level::Write => &["SELECT", "MODIFY"],
        Level::Admin => &["SELECT", "MODIFY", "CREATE", "ALTER", "DROP"],
    }
}

/// Also takes back what Cassandra gives to whoever creates a table, which would outlast the user's access.
async fn set_permissions(session: &Connection, role: &str, grants: &[Grant]) -> Result<(), String> {
    let role = literal(role);
    let on_keyspace = |grant: &Grant| format!("KEYSPACE {}", identifier(&grant.resource));
    let wanted = grants
        .iter()
        .flat_map(|grant| permissions(grant.level).iter().map(|it| format!("{it} ON {}", on_keyspace(grant))));
    let wanted: BTreeSet<String> = wanted.collect();

    let query = format!("SELECT resource, permissions FROM system_auth.role_permissions WHERE role = {role}");
    let mut present = BTreeSet::new();
    for (resource, permissions) in session.rows::<(String, Option<Vec<String>>)>(query).await? {
        let Some(data) = data_in(&resource) else { continue };
        present.extend(permissions.into_iter().flatten().map(|permission| format!("{permission} ON {data}")));
    }
    for permission in wanted.difference(&present) {
        cql::run(session, format!("GRANT {permission} TO {role}")).await?;
    }
    for permission in present.difference(&wanted) {
        cql::run(session, format!("REVOKE {permission} FROM {role}")).await?;
    }
    Ok(())
}

/// From a resource as Cassandra stores it to CQL.
fn data_in(resource: &str) -> Option<String> {
    Some(match resource.split('/').collect::<Vec<_>>()[..] {
        ["data"] => "ALL KEYSPACES".to_owned(),
        ["data", keyspace] => format!("KEYSPACE {}", identifier(keyspace)),
        ["data", keyspace, "*"] => format!("ALL TABLES IN KEYSPACE {}", identifier(keyspace)),
        ["data", keyspace, table] => format!("TABLE {}.{}", identifier(keyspace), identifier(table)),
        _ => return None,
    })
}
