//! What makes a member out of date: the user's settings for it, and nothing of how the operator renders them.

use std::collections::BTreeMap;
use std::fmt;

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
    image: String,
    resources: String,
    config: String,
}

impl Revision {
    pub(crate) fn of(settings: &Settings, release: &Release) -> Self {
        // By amount, so that respelling 0.5 as 500m restarts nothing.
        let amounts = |quantities: &BTreeMap<String, Quantity>| -> BTreeMap<String, String> {
            quantities.iter().map(|(name, quantity)| (name.clone(), quantity.millis().to_string())).collect()
        };
        Self {
            version: release.version,
            peer_tls: release.peer_tls,
            image: release.stage.as_ref().map_or_else(|| hash(&release.image), |stage| hash(&(&release.image, stage))),
            resources: hash(&json!({
                "requests": amounts(&settings.resources.requests),
                "limits": amounts(&settings.resources.limits),
                "heap": settings.heap.as_ref().map(|heap| heap.units().to_string()),
            })),
            config: hash(&json!({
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
            })),
        }
    }

    #[doc(hidden)]
    pub fn parse(text: &str) -> Option<Self> {
        let [version, image, resources, config, peer_tls] = text.split('/').collect::<Vec<_>>()[..] else {
            return None;
        };
        let (image, resources, config) = (image.to_owned(), resources.to_owned(), config.to_owned());
        let peer_tls = PeerTls::LADDER.into_iter().find(|rung| format!("{rung:?}") == peer_tls)?;
        Some(Self { version: version.parse().ok()?, peer_tls, image, resources, config })
    }

    /// The name of the action that takes a member from this revision to `target`.
    pub(crate) fn action_towards(&self, target: &Self) -> &'static str {
        if (self.version, &self.image) != (target.version, &target.image) {
            "UpdateVersion"
        } else if self.resources != target.resources {
            "UpdateResources"
        } else {
            "UpdateConfig"
        }
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}/{}/{}/{:?}", self.version, self.image, self.resources, self.config, self.peer_tls)
    }
}
