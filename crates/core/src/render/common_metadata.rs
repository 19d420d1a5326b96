//! What each kind of object gets of `spec.commonMetadata`.

use std::sync::Arc;

use crate::api::common_metadata::CommonMetadata;
use crate::engine::contract::Engine;
use crate::view::cluster::Cluster;
use crate::view::rack::Rack;

pub(crate) fn mark<E: Engine>(cluster: &Cluster<E>) -> Option<Arc<str>> {
    let common = &cluster.topology.spec.shared.common_metadata;
    if *common == CommonMetadata::default() {
        return None;
    }
    Arc::unwrap_or_clone(cluster.derive("common metadata", || common.mark().map(Arc::from)))
}

/// A key that a pod template sets is that template's.
pub(crate) fn for_pods<E: Engine>(cluster: &Cluster<E>, rack: &Rack) -> CommonMetadata {
    let mut common = cluster.topology.spec.shared.common_metadata.clone();
    for own in rack.plan().settings.pod_templates.iter().flat_map(|template| &template.metadata) {
        for (common, own) in [(&mut common.labels, &own.labels), (&mut common.annotations, &own.annotations)] {
            common.retain(|key, _| own.as_ref().is_none_or(|own| !own.contains_key(key)));
        }
    }
    common
}
