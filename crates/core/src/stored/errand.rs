//! Work on the backup store. The roster declares it, the launchers do it, and their reports say how far it is.
//!
//! Running launchers read these from the roster, so there can never be another duty.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::expiry::Expiry;
use super::manifest::Manifest;
use crate::api::store::StoreSpec;

/// A cluster has one at a time. Doing it twice, or late, harms nothing.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Errand {
    /// A report counts only under this.
    pub id: String,
    /// Those whose launchers do it.
    pub members: BTreeSet<String>,
    /// Where.
    pub store: StoreSpec,
    /// The folder there of the cluster that is or was backed up.
    pub folder: String,
    /// What.
    pub duty: Duty,
}

/// What an errand is for.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub enum Duty {
    /// Stores this member's part of a backup.
    Send {
        /// Its id.
        backup: String,
        /// The one whose files it may share.
        base: Option<String>,
    },
    /// Writes the manifest, if every part is there.
    Seal {
        /// It lacks only the spec and the parts.
        manifest: Manifest,
        /// Whose parts it needs.
        senders: BTreeSet<String>,
    },
    /// Checks that the store can be used, and deletes what is no longer needed.
    Sweep(Expiry),
    /// Finds the backup to restore, among all that clusters of one name have written.
    Choose {
        /// Only a cluster's in this namespace.
        namespace: Option<String>,
        /// Without one, the newest.
        backup: Option<String>,
    },
    /// Brings this member's share of that backup onto its volume.
    Fetch,
    /// Does what the restore needs once for the whole cluster.
    Prepare,
    /// Gives this member's share to its server.
    Load,
}

/// What a launcher says of its errand.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ErrandReport {
    /// The errand's.
    pub id: String,
    /// How much of `total` is done.
    pub done: u64,
    /// In a unit of the duty's own.
    pub total: u64,
    /// Why the last try failed, until another makes progress.
    pub trouble: Option<String>,
    /// An error here is final.
    pub outcome: Option<Result<Answer, String>>,
}

/// What has come of an errand.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Answer {
    /// There is no more to say.
    Done,
    /// The backup exists.
    Sealed {
        /// Its size.
        bytes: u64,
        /// How much of that was new.
        sent: u64,
    },
    /// This is the backup to restore.
    Chosen {
        /// Its cluster's.
        folder: String,
        /// What it is.
        manifest: Box<Manifest>,
    },
}

impl Duty {
    /// Whether it is part of a restore.
    pub fn restores(&self) -> bool {
        !matches!(self, Self::Send { .. } | Self::Seal { .. } | Self::Sweep(_))
    }

    /// Whether the volume's stamp says that it is done. It is then never done again, whatever record asks for it.
    pub fn is_stamped(&self) -> bool {
        matches!(self, Self::Fetch | Self::Prepare | Self::Load)
    }

    /// Whether it waits until the member's server has started.
    pub fn needs_server(&self) -> bool {
        !matches!(self, Self::Choose { .. } | Self::Fetch)
    }
}
