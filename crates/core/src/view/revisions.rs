//! The revision that settings give. Pods carry it, so computing it differently would restart every database.

use std::collections::BTreeMap;

use serde_json::json;

use super::topology::Settings;
use crate::api::quantity::Quantity;
use crate::stored::revision::{Release, Revision};
use crate::support::json;

pub(crate) fn of(settings: &Settings, release: &Release) -> Revision {
    // By amount, so that respelling 0.5 as 500m restarts nothing.
    let amounts = |quantities: &BTreeMap<String, Quantity>| -> BTreeMap<String, String> {
        quantities.iter().map(|(name, quantity)| (name.clone(), quantity.millis().to_string())).collect()
    };
    let image =
        release.stage.as_ref().map_or_else(|| json::hash(&release.image), |stage| json::hash(&(&release.image, stage)));
    let resources = json::hash(&json!({
        "requests": amounts(&settings.resources.requests),
        "limits": amounts(&settings.resources.limits),
        "heap": settings.heap.as_ref().map(|heap| heap.units().to_string()),
    }));
    let config = json::hash(&json!({
        // As text, because an empty list or map in these two means something.
        "config": json::text(&settings.config),
        "podTemplates": json::text(&settings.pod_templates),
        "jvmOptions": settings.jvm_options,
        "zone": settings.zone,
        "nodeSelector": settings.node_selector,
        "allowSharedHosts": settings.allow_shared_hosts,
        "own": settings.own,
        "secrets": release.secrets,
        "clientTls": settings.client_tls,
        "store": settings.store,
    }));
    Revision::new(release, [image, resources, config])
}
