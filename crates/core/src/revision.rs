//! What makes a member out of date: the user's settings for it, and nothing of how the operator renders them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde_json::json;

use crate::api::Quantity;
use crate::json::{hash, text};
use crate::record::Release;
use crate::tls::PeerTls;
use crate::topology::Settings;
use crate::version::Version;

/// Pods carry this, so changing how it is computed would restart every database.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Revision {
    /// The database's.
    pub version: Version,
    /// How the member talks to its peers.
    pub peer_tls: PeerTls,
    /// The hashes of the image, the resources and the rest, with slashes between them. A rack's members share them.
    hashes: Arc<str>,
}

impl Revision {
    pub(crate) fn of(settings: &Settings, release: &Release) -> Self {
        // By amount, so that respelling 0.5 as 500m restarts nothing.
        let amounts = |quantities: &BTreeMap<String, Quantity>| -> BTreeMap<String, String> {
            quantities.iter().map(|(name, quantity)| (name.clone(), quantity.millis().to_string())).collect()
        };
        let image = release.stage.as_ref().map_or_else(|| hash(&release.image), |stage| hash(&(&release.image, stage)));
        let resources = hash(&json!({
            "requests": amounts(&settings.resources.requests),
            "limits": amounts(&settings.resources.limits),
            "heap": settings.heap.as_ref().map(|heap| heap.units().to_string()),
        }));
        let config = hash(&json!({
            // As text, because an empty list or map in these two means something.
            "config": text(&settings.config),
            "podTemplates": text(&settings.pod_templates),
            "jvmOptions": settings.jvm_options,
            "zone": settings.zone,
            "nodeSelector": settings.node_selector,
            "allowSharedHosts": settings.allow_shared_hosts,
            "own": settings.own,
            "secrets": release.secrets,
            "clientTls": settings.client_tls,
        }));
        let hashes = [image, resources, config].join("/").into();
        Self { version: release.version, peer_tls: release.peer_tls, hashes }
    }

    #[doc(hidden)]
    pub fn parse(text: &str) -> Option<Self> {
        let [version, image, resources, config, peer_tls] = text.split('/').collect::<Vec<_>>()[..] else {
            return None;
        };
        let peer_tls = PeerTls::LADDER.into_iter().find(|rung| format!("{rung:?}") == peer_tls)?;
        Some(Self { version: version.parse().ok()?, peer_tls, hashes: [image, resources, config].join("/").into() })
    }

    /// The name of the action that takes a member from this revision to `target`.
    pub(crate) fn action_towards(&self, target: &Self) -> &'static str {
        let alike = self.hashes.split('/').zip(target.hashes.split('/')).take_while(|(own, other)| own == other);
        match (self.version == target.version, alike.count()) {
            (false, _) | (_, 0) => "UpdateVersion",
            (_, 1) => "UpdateResources",
            _ => "UpdateConfig",
        }
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}/{:?}", self.version, self.hashes, self.peer_tls)
    }
}
