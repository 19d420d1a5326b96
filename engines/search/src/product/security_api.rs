//! `securityConfig` for OpenSearch, whose servers read such files only into a new security index.

use std::collections::{BTreeMap, BTreeSet};

use rackwright_core::engine::Chore;
use rackwright_core::stored::{Note, SecretData};
use rackwright_core::view::{Cluster, Member};
use rackwright_tunnel::http::{Method, StatusCode, Url};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{OpenSearch, SECURITY_PREFIX, known_files, yaml_entries};
use crate::client::Server;
use crate::command::Request;
use crate::{Command, Search, spec, users};

pub const WRITTEN: Note<Written> = Note::new("security");
pub(super) const USERS: &str = "internalusers";
pub(super) const ROLES: &str = "roles";
/// Its one entry can be replaced, and never deleted.
const SETTINGS: &str = "securityconfig";
/// Each file with its part of the API. What an entry refers to comes before it.
const FILES: [(&str, &str); 6] = [
    ("config.yml", SETTINGS),
    ("action_groups.yml", "actiongroups"),
    ("tenants.yml", "tenants"),
    ("roles.yml", ROLES),
    ("roles_mapping.yml", "rolesmapping"),
    ("internal_users.yml", USERS),
];
/// Their names are kept in the record.
const MOST_ENTRIES: usize = 1000;

/// A part of the API, and a name in it.
pub type Key = (String, String);

pub fn entries(files: &SecretData) -> Result<Vec<(Key, Value)>, String> {
    let files = BTreeMap::from_iter(known_files(files, &FILES.map(|(file, _)| file))?);
    let mut entries = Vec::new();
    for (file, part) in FILES {
        let found = files.get(file).map(|text| yaml_entries(file, text)).transpose()?.unwrap_or_default();
        for (name, mut body) in found.into_iter().filter(|(name, _)| name != "_meta") {
            let fields = body.as_object_mut().ok_or_else(|| format!("has an entry in {file} that is not a map"))?;
            // The files may have these, and the API rejects them.
            fields.retain(|field, _| !["static", "hidden"].contains(&field.as_str()));
            entries.push(((part.to_owned(), name), body));
        }
    }
    match entries.len() {
        count if count > MOST_ENTRIES => Err(format!("has {count} entries, over the limit of {MOST_ENTRIES}")),
        _ => Ok(entries),
    }
}

/// The administrator and `spec.users` stay the operator's, whatever the files say.
fn entries_in(bundle: &SecretData) -> Result<Vec<(Key, Value)>, String> {
    let files = bundle.under(SECURITY_PREFIX).map(|(name, bytes)| (name.to_owned(), bytes.to_vec()));
    let (mut entries, owned) = (entries(&SecretData(files.collect()))?, owned_keys(bundle));
    entries.retain(|(key, _)| !owned.contains(key));
    Ok(entries)
}

/// The entries of the administrator and of `spec.users`.
pub fn owned_keys(bundle: &SecretData) -> BTreeSet<Key> {
    let of_users = bundle
        .logins()
        .into_iter()
        .flat_map(|it| [(USERS, it.credentials.username), (ROLES, users::role_of(&it.user))]);
    let administrator = bundle.credentials().map(|login| (USERS, login.username));
    of_users.chain(administrator).map(|(part, name)| (part.to_owned(), name)).collect()
}

pub fn chore(cluster: &Cluster<Search<OpenSearch>>) -> Option<Chore<Command>> {
    let bundle = cluster.secrets()?;
    let digest = bundle.digest(&[SECURITY_PREFIX]).map(|files| bundle.digest_of(&(files, owned_keys(bundle))));
    let keys = || Some(entries_in(bundle).ok()?.into_iter().map(|(key, _)| key).collect());
    let secret =
        cluster.topology.spec.own.security_config.as_ref().map(|it| it.secret_name.clone()).unwrap_or_default();
    chore_for(cluster, &WRITTEN, digest, keys, |remove| Request::WriteSecurity {
        remove: &remove - &owned_keys(bundle),
        secret,
    })
}

/// What the operator has written, or may have.
#[derive(Default, Serialize, Deserialize)]
pub struct Written {
    pub digest: Option<String>,
    keys: BTreeSet<Key>,
}

/// Writes the entries that `digest` stands for, and removes those that the note has beside them.
pub(super) fn chore_for(
    cluster: &Cluster<Search<OpenSearch>>,
    note: &Note<Written>,
    digest: Option<String>,
    keys: impl FnOnce() -> Option<BTreeSet<Key>>,
    request: impl FnOnce(BTreeSet<Key>) -> Request,
) -> Option<Chore<Command>> {
    let written = note.get(&cluster.roster.notes).unwrap_or_default();
    let keys = (written.digest != digest).then(keys).flatten()?;
    if !keys.is_subset(&written.keys) {
        // First, so that an entry of a write that fails halfway is still removed with the next.
        return Some(Chore::Note(note.set(&Written { digest: Some(String::new()), keys: &written.keys | &keys })));
    }
    // A data node is ready only once there is a security index.
    let member =
        cluster.permitted().find(|member: &&Member| member.is_healthy() && spec::holds_data(cluster, member))?;
    Some(Chore::DoAndNote(
        Command::to(member.name, request(&written.keys - &keys)),
        note.set(&Written { digest, keys }),
    ))
}

pub(super) fn url(server: &Server, (part, name): &Key) -> Url {
    server.url_of(&["_plugins", "_security", "api", part, name])
}

/// An entry that is rejected holds up no other, and above all no user's removal. `secret` is where the files are from.
pub async fn write(server: &Server, bundle: &SecretData, remove: &BTreeSet<Key>, secret: &str) -> Result<(), String> {
    let failed = |(part, name): &Key, why: String| {
        let file = FILES.iter().find(|(_, of_file)| of_file == part).map_or("", |(file, _)| file);
        format!("Secret {secret}, file {file}, entry {name}: {why}")
    };
    let mut outcome = Ok(());
    for key in remove.iter().filter(|(part, _)| part != SETTINGS) {
        let removed = server.send(Method::DELETE, url(server, key), None, &[StatusCode::NOT_FOUND]).await;
        outcome = outcome.and(removed.map(drop).map_err(|why| failed(key, why)));
    }
    for (key, body) in entries_in(bundle)? {
        let written = server.send(Method::PUT, url(server, &key), Some(&body), &[]).await;
        outcome = outcome.and(written.map(drop).map_err(|why| failed(&key, why)));
    }
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spoiled_file_is_named_and_not_quoted() {
        for text in ["al: {hash: 'sesame'", "al: sesame", "- sesame"] {
            let flaw = entries(&SecretData::from([("internal_users.yml", text)])).unwrap_err();
            assert!(flaw.contains("internal_users.yml") && !flaw.contains("sesame"), "{flaw}");
        }
        assert!(entries(&SecretData::from([("users.yml", "")])).unwrap_err().contains("users.yml, which is none"));
        assert_eq!(entries(&SecretData::from([("roles.yml", "# none yet\n")])), Ok(Vec::new()));
    }
}
