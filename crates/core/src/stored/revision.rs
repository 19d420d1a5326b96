//! What makes a member out of date: the user's settings for it, and nothing of how the operator renders them.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::peer_tls::PeerTls;
use crate::api::version::Version;

/// What a rack's pods run, beside the settings in their spec.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Release {
    pub version: Version,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// The engine's [`STAGE_NOTE`](crate::stored::STAGE_NOTE).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<String>,
    /// Stands for the Secrets that a server reads only when it starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secrets: Option<String>,
    pub peer_tls: PeerTls,
}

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
    /// From the hashes of the image, of the resources and of the rest.
    pub(crate) fn new(release: &Release, hashes: [String; 3]) -> Self {
        Self { version: release.version, peer_tls: release.peer_tls, hashes: hashes.join("/").into() }
    }

    /// Reads what its `Display` wrote.
    pub fn parse(text: &str) -> Option<Self> {
        let [version, image, resources, config, peer_tls] = text.split('/').collect::<Vec<_>>()[..] else {
            return None;
        };
        let peer_tls = PeerTls::LADDER.into_iter().find(|level| format!("{level:?}") == peer_tls)?;
        Some(Self { version: version.parse().ok()?, peer_tls, hashes: [image, resources, config].join("/").into() })
    }

    /// One that no spec gives, for a pod whose template somebody has edited.
    pub(crate) fn altered(&self) -> Self {
        Self { hashes: format!("{}/edited", self.hashes).into(), ..self.clone() }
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
