//! Reading a user's Secret, and writing one of the operator's.

use crate::api::checks::SECRET_USABLE;
use crate::engine::contract::Engine;
use crate::plan::objects;
use crate::plan::step::Next;
use crate::render;
use crate::stored::secrets::SecretData;
use crate::view::cluster::Cluster;
use crate::view::verdict::Wait;

pub(super) fn keep<E: Engine>(cluster: &Cluster<E>, name: String, data: &SecretData) -> Option<Next<E>> {
    let present = cluster.snapshot.objects.secrets.get(&name);
    let same = present.is_some_and(|secret| secret.data == *data);
    if same && present.is_some_and(|secret| secret.meta.applied.is_some() && !secret.meta.terminating) {
        return None;
    }
    Some(objects::apply::<E>(render::secret(cluster.names, &name, data), present.map(|secret| &secret.meta)))
}

/// Reads the user's Secret that `field` names.
pub(super) fn read<'a, E: Engine, T>(
    cluster: &Cluster<'a, E>,
    field: &str,
    name: &str,
    parse: impl FnOnce(&'a SecretData) -> Result<T, String>,
) -> Result<T, Wait> {
    let data = cluster.snapshot.objects.user_secrets.get(name).ok_or_else(|| "does not exist".to_owned());
    data.and_then(parse).map_err(|problem| Wait::new(SECRET_USABLE, format!("{field}: Secret {name} {problem}")))
}
