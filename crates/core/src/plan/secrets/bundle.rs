//! Keeps the generated Secrets: the administrator, the certificates, the pods' bundle and the connection details.

use super::{administrator, changeover, issued, named, sides, store, users};
use crate::api::checks::JOIN_POSSIBLE;
use crate::engine::contract::Engine;
use crate::plan::step::Next;
use crate::render;
use crate::stored::logins::Accounts;
use crate::stored::notes::SECRETS_NOTE;
use crate::stored::record::{BundleRecord, Record};
use crate::stored::secrets::{PASSWORD, SecretData, USERNAME, UserSecret};
use crate::stored::store_keys::StoreRole;
use crate::view::cluster::Cluster;
use crate::view::verdict::Wait;

pub(in crate::plan) fn next<E: Engine>(cluster: &Cluster<E>) -> Vec<Next<E>> {
    let names = cluster.names;
    let (admin, mut offers) = administrator::in_force(cluster);
    let issued = issued::Issued::of(cluster);
    offers.extend(issued::renewal(cluster, issued.as_ref()));
    let (Some(admin), Some(mut bundle)) = (admin, issued.and_then(issued::for_pods)) else { return offers };
    bundle.0.extend(SecretData::from(admin.clone()).0);
    let mut waits = Vec::new();
    let has_certificates = sides::add(cluster, &mut bundle, &mut waits);
    add_engines(cluster, &mut bundle, &mut waits);
    let stored = cluster.secrets().map(Accounts::of).unwrap_or_default();
    let change = changeover::of_administrator(cluster, stored.administrator, &admin);
    let users = users::all(cluster, stored.users, &bundle, &mut waits);
    let accounts = Accounts {
        administrator: change.as_ref().map(|change| change.account.clone()),
        users: users.iter().map(|(name, user)| (name.clone(), user.account.clone())).collect(),
    };
    accounts.put_into(&mut bundle);
    // The first members must not start without what the user meant them to have.
    if has_certificates && (waits.is_empty() || cluster.secrets().is_some() || cluster.has_formed()) {
        offers.extend(store::keep(cluster, names.bundle_secret(), &bundle));
    }
    let working = change.and_then(|change| change.working).unwrap_or(admin);
    if let Some(connection) =
        render::connection(cluster, &bundle, working).filter(|_| has_certificates && !cluster.is_restoring())
    {
        offers.extend(store::keep(cluster, names.connection_secret(), &connection));
        offers.extend(users::secrets(cluster, &users, &connection));
    }
    offers.extend(waits.into_iter().map(Err));
    offers
}

/// Notes a new bundle. A change of what the servers read only when they start begins a rollout.
pub(in crate::plan) fn note<E: Engine>(cluster: &Cluster<E>, record: &mut Record) {
    let Some(bundle) = cluster.secrets() else { return };
    if cluster.edition.as_ref() != record.bundle.as_ref().map(|noted| &noted.edition) {
        record.bundle = cluster.edition.clone().map(|edition| BundleRecord { edition, since: cluster.now() });
    }
    let secrets = for_pods(cluster);
    let mut prefixes: Vec<&str> = secrets.iter().filter(|secret| secret.restarts).map(|secret| secret.prefix).collect();
    prefixes
        .extend([USERNAME, PASSWORD].iter().filter(|_| E::ACCOUNTS.restarts_for_administrator(&cluster.topology.spec)));
    let mut digest = bundle.digest(&prefixes);
    if changeover::restarts_for_users(cluster) {
        digest.get_or_insert_default().push_str("+users");
    }
    // The first release's launcher does no errands.
    if !cluster.topology.spec.has_safe_defaults && cluster.topology.spec.shared.backup.is_some() {
        digest.get_or_insert_default().push_str("+backups");
    }
    if SECRETS_NOTE.get(&record.notes) != digest {
        record.notes.apply(&digest.map_or(SECRETS_NOTE.unset(), |digest| SECRETS_NOTE.set(&digest)));
        record.begin_rollout(cluster.now());
    }
}

fn for_pods<E: Engine>(cluster: &Cluster<E>) -> Vec<UserSecret> {
    named::for_pods(&cluster.topology.spec, cluster.is_restoring() || cluster.roster.open_outside().is_some())
}

/// Why the bundle may lack what the spec names, so that the first member would join on something else.
pub(in crate::plan) fn outside_wait<E: Engine>(cluster: &Cluster<E>) -> Option<Wait> {
    let unstored = || Wait::new(JOIN_POSSIBLE, "the cluster's Secrets are being brought up to date");
    next(cluster).into_iter().next().map(|offer| offer.err().unwrap_or_else(unstored))
}

/// Where a user's Secret cannot be used, the bundle keeps what it had.
fn add_engines<E: Engine>(cluster: &Cluster<E>, bundle: &mut SecretData, waits: &mut Vec<Wait>) {
    for secrets in for_pods(cluster).chunk_by(|one, other| one.prefix == other.prefix) {
        let prefix = secrets[0].prefix;
        let sources = secrets.iter().map(|secret| {
            store::read(cluster, &secret.field, &secret.name, |data| (secret.check)(data).map(|()| data))
        });
        let entries: Vec<(&str, &[u8])> = match sources.collect::<Result<Vec<_>, _>>() {
            Ok(sources) => sources.into_iter().flat_map(|source| source.under("")).collect(),
            Err(flaw) => {
                waits.push(flaw);
                cluster.secrets().into_iter().flat_map(|present| present.under(prefix)).collect()
            }
        };
        entries
            .into_iter()
            .filter(|(key, _)| StoreRole::admits(prefix, key))
            .for_each(|(key, value)| bundle.set(format!("{prefix}{key}"), value));
    }
}
