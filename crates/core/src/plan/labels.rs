//! Brings `spec.commonMetadata` to the objects whose metadata is set only as they are made.

use std::sync::Arc;

use super::step::{Next, Step, Write};
use crate::engine::contract::Engine;
use crate::render::common_metadata;
use crate::render::object::Kind;
use crate::view::cluster::Cluster;
use crate::view::snapshot::Meta;

pub(super) fn next<'c, E: Engine>(cluster: &'c Cluster<E>) -> impl Iterator<Item = Next<E>> + 'c {
    let (objects, mark) = (&cluster.snapshot.objects, common_metadata::mark(cluster));
    let maps = objects.config_maps.iter().map(|(name, map)| (Kind::ConfigMap, name, &map.meta));
    let secrets = objects.secrets.iter().map(|(name, secret)| (Kind::Secret, name, &secret.meta));
    let claims = objects.claims.iter().map(|(name, claim)| (Kind::PersistentVolumeClaim, name, &claim.meta));
    let ours = maps.chain(secrets).filter(|(_, _, meta)| meta.applied.is_some()).chain(claims);
    let pods = cluster.racks.iter().flat_map(move |rack| {
        let mark = common_metadata::for_pods(cluster, rack).mark().map(Arc::from);
        cluster.members_of(rack).filter_map(move |member| label(Kind::Pod, member.name, &member.pod?.meta, &mark))
    });
    ours.filter_map(move |(kind, name, meta)| label(kind, name, meta, &mark)).chain(pods).map(Ok)
}

fn label<Command>(kind: Kind, name: &str, meta: &Meta, mark: &Option<Arc<str>>) -> Option<Step<Command>> {
    (meta.common != *mark && !meta.terminating).then(|| {
        let (from, to) = (meta.common.clone(), mark.clone());
        Step::new(Write::Label { kind, name: name.to_owned(), uid: meta.uid.clone(), from, to })
    })
}
