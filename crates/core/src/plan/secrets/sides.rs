//! What the servers show and whom they trust, towards their peers and towards clients.
//!
//! Members load a bundle at different times. So peers move to another authority in three steps, each once every
//! member has the last: trust both, show the new certificate, trust the new one alone.

use std::collections::BTreeSet;

use super::given::{self, Identity};
use super::store;
use crate::api::checks::CERTIFICATES_LOADED;
use crate::api::tls::{TlsSide, TlsSpec};
use crate::engine::contract::Engine;
use crate::stored::secrets::{CA, CLIENT, ISSUED_EXPIRY, MEMBER_PAIR, PEER, SecretData, Side};
use crate::view::cluster::Cluster;

use crate::view::verdict::Wait;

#[derive(Clone)]
struct Stance {
    identity: Identity,
    trusted: String,
}

pub(super) fn secret_names(tls: &TlsSpec) -> impl Iterator<Item = &String> {
    [&tls.peer, &tls.client].into_iter().flat_map(|side| [&side.secret_name, &side.trusted_ca_secret_name]).flatten()
}

/// False if a side has neither a usable Secret nor an earlier certificate to keep.
pub(super) fn add<E: Engine>(cluster: &Cluster<E>, bundle: &mut SecretData, waits: &mut Vec<Wait>) -> bool {
    let ours = identity_in(bundle, [MEMBER_PAIR.certificate, MEMBER_PAIR.key, CA.certificate, ISSUED_EXPIRY]);
    let [present_peer, present_client] = [PEER, CLIENT].map(|side| present(cluster, side, &ours));
    let mut usable = |asked: Result<Stance, Wait>| asked.map_err(|flaw| waits.push(flaw)).ok();
    let (peer, client) = (usable(for_peers(cluster, &ours)), usable(for_clients(cluster, &ours)));
    let (peer, moving) = match (peer, present_peer) {
        (Some(wanted), Some(present)) => {
            let moving = present.identity.authority != wanted.identity.authority || present.trusted != wanted.trusted;
            (Some(step_towards(present, wanted, cluster.behind_on_bundle().is_none())), moving)
        }
        (wanted, present) => (wanted.or(present), false),
    };
    let overdue = cluster.record.bundle.as_ref().is_some_and(|noted| cluster.is_overdue(noted.since));
    waits.extend(cluster.behind_on_bundle().filter(|member| moving || (overdue && member.is_running())).map(
        |member| {
            let message = format!("{} has yet to load the present certificates", member.name);
            Wait::on(CERTIFICATES_LOADED, member.name, message)
        },
    ));
    let (Some(peer), Some(client)) = (peer, client.or(present_client)) else { return false };
    for (side, Stance { identity, trusted }) in [(PEER, peer), (CLIENT, client)] {
        bundle.set(side.pair.certificate, identity.certificate);
        bundle.set(side.pair.key, identity.key);
        bundle.set(side.authority, identity.authority);
        bundle.set(side.expiry, identity.expiry);
        bundle.set(side.trusted, trusted);
    }
    true
}

fn step_towards(present: Stance, wanted: Stance, loaded: bool) -> Stance {
    let same_authority = present.identity.authority == wanted.identity.authority;
    if same_authority && loaded {
        return wanted;
    }
    let trusted_already = each(&wanted.identity.authority).is_subset(&each(&present.trusted));
    Stance {
        trusted: union(&present.trusted, &wanted.trusted),
        identity: if same_authority || (loaded && trusted_already) { wanted.identity } else { present.identity },
    }
}

/// What the bundle has. A certificate of the operator's goes on being renewed for as long as it is kept.
fn present<E: Engine>(cluster: &Cluster<E>, side: Side, ours: &Identity) -> Option<Stance> {
    let bundle = cluster.secrets()?;
    let shown = identity_in(bundle, [side.pair.certificate, side.pair.key, side.authority, side.expiry]);
    let identity = if shown.authority == ours.authority { ours.clone() } else { shown };
    Some(Stance { identity, trusted: bundle.text(side.trusted)?.to_owned() })
}

fn identity_in(bundle: &SecretData, keys: [&str; 4]) -> Identity {
    let [certificate, key, authority, expiry] = keys.map(|key| bundle.text(key).unwrap_or_default().to_owned());
    Identity { certificate, key, authority, expiry }
}

fn for_peers<E: Engine>(cluster: &Cluster<E>, ours: &Identity) -> Result<Stance, Wait> {
    let check = |identity: &Identity| given::check_for_peers(identity, cluster.now());
    let Stance { identity, trusted } = named(cluster, "peer", &cluster.topology.spec.shared.tls.peer, ours, check)?;
    Ok(Stance { trusted: union(&identity.authority, &trusted), identity })
}

/// The operator is a client too. Whoever signed the server's certificate may be a public authority, and is not trusted.
fn for_clients<E: Engine>(cluster: &Cluster<E>, ours: &Identity) -> Result<Stance, Wait> {
    let Stance { identity, trusted } =
        named(cluster, "client", &cluster.topology.spec.shared.tls.client, ours, |_| Ok(()))?;
    Ok(Stance { trusted: union(&ours.authority, &trusted), identity })
}

fn named<E: Engine>(
    cluster: &Cluster<E>,
    side: &str,
    spec: &TlsSide,
    ours: &Identity,
    check: impl Fn(&Identity) -> Result<(), String>,
) -> Result<Stance, Wait> {
    let trusted = match &spec.trusted_ca_secret_name {
        Some(name) => store::read(cluster, &format!("spec.tls.{side}.trustedCASecretName"), name, given::authorities)?,
        None => String::new(),
    };
    let identity = match &spec.secret_name {
        Some(name) => store::read(cluster, &format!("spec.tls.{side}.secretName"), name, |data| {
            given::identity(data, &trusted, cluster.now()).and_then(|identity| check(&identity).map(|()| identity))
        })?,
        None => ours.clone(),
    };
    Ok(Stance { identity, trusted })
}

fn each(certificates: &str) -> BTreeSet<&str> {
    certificates.split_inclusive("-----END CERTIFICATE-----\n").collect()
}

fn union(one: &str, other: &str) -> String {
    (&each(one) | &each(other)).into_iter().collect()
}
