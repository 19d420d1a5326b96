//! `spec.users`: each one's password, and its Secret.

use std::collections::BTreeMap;

use super::changeover::{self, Changeover};
use super::store;
use crate::api::checks::SECRET_USABLE;
use crate::api::parse::Spec;
use crate::api::refusal::Refusal;
use crate::api::users::UserSpec;
use crate::engine::contract::Engine;
use crate::plan::step::{Milestone, Next, Step};
use crate::render::object::Kind;
use crate::stored::logins::Account;
use crate::stored::secrets::{Credentials, OPERATOR, PASSWORD, SecretData};
use crate::support::ascending;
use crate::view::cluster::Cluster;
use crate::view::verdict::Wait;

/// No user's own name has an underscore.
const SECOND_NAME: &str = "_alt";

pub(in crate::plan) fn check<E: Engine>(spec: &Spec<E>) -> Vec<Refusal> {
    if !spec.shared.users.is_empty() && !E::ACCOUNTS.has_users() {
        return vec![Refusal::new("spec.users", "this engine has only its administrator")];
    }
    let mut refusals = Vec::new();
    for (at, user) in spec.shared.users.iter().enumerate() {
        if user.name == OPERATOR || (user.name == E::INFO.admin && spec.shared.credentials.is_none()) {
            refusals.push(Refusal::new(format!("spec.users[{at}].name"), "is the operator's or the administrator's"));
        }
        if let Some(role) = user.roles.iter().find(|role| !E::ACCOUNTS.roles().contains(&role.as_str())) {
            let field = format!("spec.users[{at}].roles");
            refusals.push(match E::ACCOUNTS.roles() {
                [] => Refusal::new(field, "this database has none to give; use `access`"),
                known => Refusal::not_among(&field, role, known.iter().copied()),
            });
        }
        for (place, grant) in user.access.iter().enumerate() {
            let flaw = E::ACCOUNTS.resource_flaw(&grant.resource);
            refusals.extend(flaw.map(|flaw| Refusal::new(format!("spec.users[{at}].access[{place}].resource"), flaw)));
        }
    }
    refusals
}

/// By name. `bundle` is the next one, with its administrator. A user whose password cannot be used keeps the last.
pub(super) fn all<E: Engine>(
    cluster: &Cluster<E>,
    mut stored: BTreeMap<String, Account>,
    bundle: &SecretData,
    waits: &mut Vec<Wait>,
) -> BTreeMap<String, Changeover> {
    let (mut users, administrator) = (BTreeMap::new(), bundle.credentials().map(|login| login.username));
    for (at, user) in cluster.topology.spec.shared.users.iter().enumerate() {
        if administrator.as_ref().is_some_and(|name| name.trim_end_matches(SECOND_NAME) == user.name) {
            let message = format!("spec.users[{at}].name: {} is the administrator's name", user.name);
            waits.push(Wait::new(SECRET_USABLE, message));
            continue;
        }
        let account = stored.remove(&user.name);
        let asked = asked_password(cluster, at, user, account.as_ref(), bundle).map_err(|wait| waits.push(wait));
        if let Some(mut next) = follow(cluster, user, account, asked.ok().flatten()) {
            next.account.access.clone_from(&user.access);
            next.account.roles.clone_from(&user.roles);
            users.insert(user.name.clone(), next);
        }
    }
    users
}

fn secret_of<'a, E: Engine>(cluster: &Cluster<'a, E>, user: &str) -> Option<&'a SecretData> {
    cluster.snapshot.objects.secrets.get(&cluster.names.user_secret(user)).map(|secret| &secret.data)
}

/// A generated password is changed by an edit of its Secret. With the key taken out, another is generated.
fn asked_password<E: Engine>(
    cluster: &Cluster<E>,
    at: usize,
    user: &UserSpec,
    account: Option<&Account>,
    bundle: &SecretData,
) -> Result<Option<String>, Wait> {
    let usable = |data: &SecretData| {
        let password = data.text(PASSWORD).ok_or("needs text under `password`")?.to_owned();
        let login = Credentials { username: user.name.clone(), password };
        login.flaw().map_or(Ok(Some(login.password)), |flaw| Err(flaw.to_owned()))
    };
    if let Some(name) = &user.secret_name {
        return store::read(cluster, &format!("spec.users[{at}].secretName"), name, usable);
    }
    let (secret, former) = (secret_of(cluster, &user.name), account.and_then(|account| account.former.as_ref()));
    match secret.filter(|data| data.text(PASSWORD).is_some()) {
        Some(data) if former.is_some_and(|former| data.text(PASSWORD) == Some(&former.password)) => Ok(None),
        Some(data) => usable(data).map_err(|flaw| {
            Wait::new(SECRET_USABLE, format!("Secret {} {flaw}", cluster.names.user_secret(&user.name)))
        }),
        None if account.is_some_and(|account| secret.is_none() || account.published_at.is_none()) => Ok(None),
        // The bundle's random key makes this as hard to guess as that is.
        None => Ok(Some(bundle.digest_of(&(&user.name, cluster.now(), account.map(|account| &account.current))))),
    }
}

fn follow<E: Engine>(
    cluster: &Cluster<E>,
    user: &UserSpec,
    account: Option<Account>,
    asked: Option<String>,
) -> Option<Changeover> {
    let shown = secret_of(cluster, &user.name).and_then(SecretData::credentials);
    let second_name = format!("{}{SECOND_NAME}", user.name);
    let Some(account) = account else {
        // The Secret outlives a lost bundle.
        let username = shown.map(|login| login.username).filter(|name| *name == second_name);
        return Some(Changeover::begin(
            Credentials { username: username.unwrap_or(user.name.clone()), password: asked? },
            None,
        ));
    };
    let Some(password) = asked.filter(|password| *password != account.current.password) else {
        return Some(Changeover::advance(cluster, account, shown.as_ref()));
    };
    if !changeover::is_out(&account, shown.as_ref()) {
        return Some(Changeover::begin(Credentials { password, ..account.current }, account.former));
    }
    let is_taken = account.current.username == user.name && !E::ACCOUNTS.takes_two_passwords();
    let username = if is_taken { second_name } else { user.name.clone() };
    Some(Changeover::begin(Credentials { username, password }, Some(account.current)))
}

/// `connection` has the keys that all of them share.
pub(super) fn secrets<E: Engine>(
    cluster: &Cluster<E>,
    users: &BTreeMap<String, Changeover>,
    connection: &SecretData,
) -> Vec<Next<E>> {
    let (specs, mut offers) = (&cluster.topology.spec.shared.users, Vec::new());
    for user in specs {
        let Some(Changeover { account, working: Some(working) }) = users.get(&user.name) else { continue };
        // The edit that asks for a password is not written over while the database has yet to take it.
        let is_edited = user.secret_name.is_none() && secret_of(cluster, &user.name).is_some();
        if *working == account.current || !is_edited {
            let mut data = connection.clone();
            data.0.extend(SecretData::from(working.clone()).0);
            offers.extend(store::keep(cluster, cluster.names.user_secret(&user.name), &data));
        }
    }
    let prefix = cluster.names.user_secret("");
    for (name, secret) in ascending::with_prefix(&cluster.snapshot.objects.secrets, prefix.clone()) {
        let user = &name[prefix.len()..];
        if secret.meta.applied.is_some() && !secret.meta.terminating && specs.iter().all(|it| it.name != user) {
            let milestone = Milestone::new("DeleteUser", format!("deleting the Secret of the former user {user}"));
            offers.push(Ok(Step::delete(Kind::Secret, name, &secret.meta).telling(milestone)));
        }
    }
    offers
}
