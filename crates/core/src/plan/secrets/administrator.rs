//! The administrator follows the Secret that the spec names, or else the generated one.

use super::store;
use crate::api::checks::{CREDENTIALS_EXIST, SECRET_USABLE};
use crate::engine::contract::Engine;

use crate::plan::step::{Next, Step, Write};
use crate::stored::secrets::{Credentials, SecretData};
use crate::view::cluster::Cluster;
use crate::view::verdict::Wait;

/// Who the bundle should have as the administrator. One that cannot be used leaves the last one in force.
pub(super) fn in_force<E: Engine>(cluster: &Cluster<E>) -> (Option<Credentials>, Vec<Next<E>>) {
    let (names, objects) = (cluster.names, &cluster.snapshot.objects);
    let stored = objects.credentials(names);
    let copies = [names.bundle_secret(), names.connection_secret()];
    let last = copies.iter().find_map(|name| objects.secrets.get(name)?.data.credentials());
    let asked = match (&cluster.topology.spec.shared.credentials, stored.clone().or(last.clone())) {
        (Some(named), _) => store::read(cluster, "spec.credentials.secretName", &named.secret_name, usable),
        (None, Some(own)) => usable(&own.into())
            .map_err(|problem| Wait::new(SECRET_USABLE, format!("Secret {} {problem}", names.admin_secret()))),
        // A new random password is no cure for a lost one: its users would be shut out unasked.
        (None, None) if cluster.record.founders.is_empty() && !objects.secrets.contains_key(&names.admin_secret()) => {
            return (None, vec![Ok(Step::new(Write::GenerateAdministrator))]);
        }
        (None, None) => Err(lost(cluster)),
    };
    let asked = match asked {
        Ok(asked) => asked,
        Err(wait) => return (last.or(stored.filter(|stored| stored.flaw().is_none())), vec![Err(wait)]),
    };
    let mut offers = Vec::new();
    if stored.as_ref() != Some(&asked) {
        offers.extend(store::keep(cluster, names.admin_secret(), &asked.clone().into()));
    }
    let changes = last.as_ref().is_some_and(|last| *last != asked) && cluster.permitted().next().is_some();
    let held = changes.then(|| E::ACCOUNTS.may_change_administrator(cluster).verdict().err()).flatten();
    let administrator = if held.is_some() { last } else { Some(asked) };
    offers.extend(held.map(Err));
    (administrator, offers)
}

fn usable(data: &SecretData) -> Result<Credentials, String> {
    let credentials = data.credentials().ok_or("needs text under `username` and `password`")?;
    credentials.flaw().map_or(Ok(credentials), |flaw| Err(flaw.to_owned()))
}

fn lost<E: Engine>(cluster: &Cluster<E>) -> Wait {
    let (name, labels) = (cluster.names.admin_secret(), cluster.names.selector_text());
    let message =
        format!("Secret {name} is missing or lacks `username` and `password`; restore it, with the labels {labels}");
    Wait::new(CREDENTIALS_EXIST, message)
}
