//! What a client's Secret says works at every moment. So a new password reaches the database first, then the Secret,
//! and the former one is dropped only once clients have had the time to read that.

use crate::api::checks::LOGINS_LOADED;
use crate::engine::contract::Engine;
use crate::stored::logins::{Account, Accounts};
use crate::stored::secrets::Credentials;
use crate::view::cluster::Cluster;
use crate::view::verdict::Wait;

/// A mounted Secret is refreshed within two minutes, and a restart of its readers takes a few more.
const DEFAULT_OVERLAP_SECONDS: u32 = 600;

/// An account as it is to be stored, and the login that its Secret should have.
pub(super) struct Changeover {
    pub account: Account,
    pub working: Option<Credentials>,
}

impl Changeover {
    /// `current` takes the place of the login that clients have.
    pub fn begin(current: Credentials, former: Option<Credentials>) -> Self {
        Self {
            working: former.clone(),
            account: Account { current, former, published_at: None, access: Vec::new(), roles: Vec::new() },
        }
    }

    /// For an account of the stored bundle. `shown` is what its Secret has.
    pub fn advance<E: Engine>(cluster: &Cluster<E>, mut account: Account, shown: Option<&Credentials>) -> Self {
        if account.published_at.is_none() && !database_has_logins(cluster) {
            return Self { working: account.former.clone(), account };
        }
        if shown == Some(&account.current) {
            let overlap = cluster.topology.spec.shared.password_overlap_seconds.unwrap_or(DEFAULT_OVERLAP_SECONDS);
            let since = *account.published_at.get_or_insert(cluster.now());
            account.former.take_if(|_| cluster.seconds_since(since) >= overlap.into());
        }
        Self { working: Some(account.current.clone()), account }
    }
}

/// Whether clients have been given the account's present login.
pub(super) fn is_out(account: &Account, shown: Option<&Credentials>) -> bool {
    account.published_at.is_some() || shown == Some(&account.current)
}

/// Whether the cluster has users, and may have pods that are too old to give them to their servers.
pub(super) fn restarts_for_users<E: Engine>(cluster: &Cluster<E>) -> bool {
    let spec = &cluster.topology.spec;
    !spec.has_safe_defaults && !spec.shared.users.is_empty() && E::ACCOUNTS.has_users_in_files()
}

fn database_has_logins<E: Engine>(cluster: &Cluster<E>) -> bool {
    let restarts = E::ACCOUNTS.restarts_for_administrator(&cluster.topology.spec) || restarts_for_users(cluster);
    E::ACCOUNTS.has_logins(cluster) && (!restarts || cluster.is_up_to_date())
}

/// `None` while the connection Secret simply has the bundle's administrator.
pub(super) fn of_administrator<E: Engine>(
    cluster: &Cluster<E>,
    stored: Option<Account>,
    wanted: &Credentials,
) -> Option<Changeover> {
    let last = cluster.secrets()?.credentials().filter(|_| cluster.permitted().next().is_some())?;
    let shown = cluster.snapshot.objects.secrets.get(&cluster.names.connection_secret());
    let shown = shown.and_then(|secret| secret.data.credentials());
    if last != *wanted {
        let unfinished = stored.filter(|account| !is_out(account, shown.as_ref())).and_then(|account| account.former);
        return Some(Changeover::begin(wanted.clone(), unfinished.or(Some(last))));
    }
    Some(Changeover::advance(cluster, stored?, shown.as_ref())).filter(|it| it.account.former.is_some())
}

/// The gate asks for this last, since any other wait says more.
pub(in crate::plan) fn awaited<E: Engine>(cluster: &Cluster<E>) -> Option<Wait> {
    let Accounts { administrator, users } = Accounts::of(cluster.secrets()?);
    let unpublished = administrator.iter().chain(users.values()).find(|account| account.published_at.is_none())?;
    Some(Wait::new(
        LOGINS_LOADED,
        format!("the database has yet to take the login of {}", unpublished.current.username),
    ))
}
