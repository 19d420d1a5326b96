//! The user's Secrets that a spec names.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::sides;
use crate::api::database::BackupMethod;
use crate::api::parse::Spec;
use crate::engine::contract::Engine;
use crate::stored::outside::Outside;
use crate::stored::record::Record;
use crate::stored::secrets::{PASSWORD, SecretData, USERNAME, UserSecret};
use crate::stored::store_keys::StoreRole;
use crate::support::memo::Memo;
use crate::view::snapshot::Resource;

/// Those that go into the bundle as they are: the engine's, the stores' and the outsiders'. Those of `bootstrap`
/// count only while the cluster begins, so they can be deleted afterwards.
pub(super) fn for_pods<E: Engine>(spec: &Spec<E>, is_beginning: bool) -> Vec<UserSecret> {
    let mut secrets = E::ACCOUNTS.secrets(spec);
    // A JVM reads its authorities once.
    let restarts = E::INFO.backups == Some(BackupMethod::Repository);
    secrets.extend(spec.shared.backup.iter().flat_map(|it| StoreRole::Backup.secrets(&it.store, restarts)));
    let restore = spec.shared.bootstrap.restore.iter().filter(|_| is_beginning);
    secrets.extend(spec.shared.bootstrap.join.iter().filter(|_| is_beginning).flat_map(Outside::secrets));
    secrets.extend(restore.flat_map(|it| StoreRole::Restore.secrets(&it.store, false)));
    secrets
}

/// The user's Secrets that the live spec or the accepted one names.
pub(crate) fn referenced<E: Engine>(
    memo: &Memo,
    resource: &Resource,
    record: Option<&Record>,
) -> Arc<BTreeSet<String>> {
    let specs = [record.map(|record| record.accepted().1), Some(&resource.spec)];
    memo.get(("referenced Secrets", specs), || {
        let mut names = BTreeSet::new();
        for spec in specs.into_iter().flatten().filter_map(|spec| Spec::<E>::parse(spec).ok()) {
            names.extend(sides::secret_names(&spec.shared.tls).cloned());
            names.extend(for_pods(&spec, true).into_iter().map(|secret| secret.name));
            names.extend(spec.shared.credentials.map(|credentials| credentials.secret_name));
            names.extend(spec.shared.users.into_iter().filter_map(|user| user.secret_name));
        }
        names
    })
}

/// A usable stand-in for each Secret that a spec names. `certificate` stands in for those of `spec.tls`.
pub fn sample_secrets<E: Engine>(spec: &Value, certificate: &SecretData) -> BTreeMap<String, SecretData> {
    let Ok(spec) = Spec::<E>::parse(spec) else { return BTreeMap::new() };
    let mut samples =
        BTreeMap::from_iter(sides::secret_names(&spec.shared.tls).map(|name| (name.clone(), certificate.clone())));
    let own = for_pods(&spec, true).into_iter().map(|secret| (secret.name, secret.sample));
    let join = spec.shared.bootstrap.join.as_ref();
    samples.extend(join.and_then(|join| join.ca_secret_name.clone()).map(|name| (name, certificate.clone())));
    // Search only joins a cluster that has the same administrator.
    if let Some(name) = join.and_then(|join| join.credentials_secret_name.as_ref()) {
        let same = spec.shared.credentials.as_ref().map_or(name, |credentials| &credentials.secret_name);
        let sample = samples.entry(name.clone()).or_default();
        [USERNAME, PASSWORD].into_iter().for_each(|key| sample.set(key, format!("sample-{same}")));
    }
    let administrator = spec.shared.credentials.map(|credentials| (credentials.secret_name, &[USERNAME, PASSWORD][..]));
    let users = spec.shared.users.into_iter().filter_map(|user| Some((user.secret_name?, &[PASSWORD][..])));
    for (name, keys) in own.chain(administrator).chain(users) {
        let sample = samples.entry(name.clone()).or_default();
        for key in keys {
            if sample.text(key).is_none() {
                sample.set(*key, format!("sample-{name}"));
            }
        }
    }
    samples
}
