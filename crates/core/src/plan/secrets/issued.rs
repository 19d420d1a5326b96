//! The cluster's own authority, and what it issues.

use jiff::Timestamp;

use crate::api::checks::AUTHORITY_EXISTS;
use crate::engine::contract::Engine;
use crate::plan::step::{Next, Step, Write};
use crate::render;
use crate::stored::secrets::{CA, ISSUED_EXPIRY, MEMBER_PAIR, OPERATOR_PAIR, OPERATOR_PASSWORD, SecretData, Terms};
use crate::view::cluster::Cluster;
use crate::view::verdict::Wait;

const DEFAULT_LIFETIME_SECONDS: u32 = 365 * 24 * 60 * 60;

/// Certificates are renewed halfway through their life, and when the names that they must cover change.
pub(super) fn renewal<E: Engine>(cluster: &Cluster<E>, issued: Option<&Issued>) -> Option<Next<E>> {
    let name = cluster.names.ca_secret();
    let lifetime_seconds = cluster.topology.spec.shared.tls.lifetime_seconds.unwrap_or(DEFAULT_LIFETIME_SECONDS);
    let hosts = cluster.derive("hosts", || render::hosts(cluster));
    let present = cluster.snapshot.objects.secrets.get(&name);
    let has_authority = present.is_some_and(|secret| {
        [CA.certificate, CA.key, OPERATOR_PASSWORD].iter().all(|key| secret.data.text(key).is_some())
    });
    let stand = issued.map(|issued| &issued.terms).is_some_and(|issued| {
        (&issued.hosts, issued.lifetime_seconds) == (&*hosts, lifetime_seconds)
            && cluster.now().duration_since(issued.issued_at) < issued.lifetime() / 2
    });
    if has_authority && stand {
        return None;
    }
    // A running member would not trust a new authority.
    if !has_authority && cluster.secrets().is_some() && cluster.permitted().any(|member| member.pod.is_some()) {
        let message = format!(
            "Secret {name} is missing or damaged, so certificates cannot be renewed; restore it, with the labels {}, \
             or set stopped: true for a moment to get a new authority",
            cluster.names.selector_text()
        );
        return Some(Err(Wait::new(AUTHORITY_EXISTS, message)));
    }
    let terms = Terms { hosts: hosts.to_vec(), issued_at: cluster.now(), lifetime_seconds };
    let authority = present.filter(|_| has_authority).map(|secret| secret.data.clone());
    Some(Ok(Step::new(Write::Issue { terms, authority, over: present.map(|secret| secret.meta.clone()) })))
}

/// The beginnings of a bundle: all that was issued, without the authority's key.
pub(super) fn for_pods(Issued { data, terms }: Issued) -> Option<SecretData> {
    let mut bundle = SecretData::default();
    for key in keys_for_pods() {
        bundle.set(key, data.text(key)?);
    }
    bundle.set(ISSUED_EXPIRY, expiry(&terms)?.to_string());
    Some(bundle)
}

fn keys_for_pods() -> impl Iterator<Item = &'static str> {
    let pairs = [MEMBER_PAIR, OPERATOR_PAIR].into_iter().flat_map(|pair| [pair.certificate, pair.key]);
    pairs.chain([CA.certificate, OPERATOR_PASSWORD])
}

fn expiry(terms: &Terms) -> Option<Timestamp> {
    Timestamp::from_second(terms.issued_at.as_second() + i64::from(terms.lifetime_seconds)).ok()
}

/// The authority's Secret, if it has all that the pods need.
pub(super) struct Issued<'a> {
    data: &'a SecretData,
    terms: Terms,
}

impl<'a> Issued<'a> {
    pub fn of<E: Engine>(cluster: &Cluster<'a, E>) -> Option<Self> {
        let data = &cluster.snapshot.objects.secrets.get(&cluster.names.ca_secret())?.data;
        let terms = data.terms().filter(|terms| expiry(terms).is_some())?;
        keys_for_pods().all(|key| data.text(key).is_some()).then_some(Self { data, terms })
    }
}
