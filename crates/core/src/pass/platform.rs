//! What a pass needs of the world. The controller has the real one, and the simulator another.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use crate::api::quantity::Quantity;
use crate::api::status::ClusterStatus;
use crate::engine::contract::Engine;
use crate::plan::step::{BackupWrite, Event, OperationWrite, Write};
use crate::stored::record::Record;
use crate::stored::roster::LauncherReport;
use crate::stored::secrets::SecretData;
use crate::support::memo::Memo;
use crate::view::calls::Performed;
use crate::view::observation::Access;
use crate::view::snapshot::{Claim, Expansion, Installation, Objects, Resource};

/// The world around one cluster: Kubernetes, the pods and the clock.
pub trait Platform<E: Engine>: Sync {
    /// A command that has been sent. Dropping it gives up on its result.
    type Call: Send;

    fn now(&self) -> Timestamp;
    fn installation(&self) -> &Installation;
    fn memo(&self) -> &Arc<Memo>;
    /// The resource and its objects, or `None` if the resource is gone.
    fn read(&self, source: Source) -> impl Future<Output = Result<Option<(Resource, Objects)>, Error>> + Send;
    /// Those of these Secrets that exist.
    fn read_secrets(
        &self,
        source: Source,
        names: &BTreeSet<String>,
    ) -> impl Future<Output = Result<BTreeMap<String, SecretData>, Error>> + Send;

    /// Asks whether a claim could grow to this size, and changes nothing.
    fn try_expansion(&self, claim: &str, size: &Quantity) -> impl Future<Output = Expansion> + Send;

    /// Whether a claim's volume was on Nodes that no longer exist, if that can be looked up.
    fn is_volume_gone(&self, claim: &Claim) -> impl Future<Output = Option<bool>> + Send;

    /// The copy of the record on a launcher's volume.
    fn ask_for_record(&self, address: &str, bundle: &SecretData) -> impl Future<Output = Option<Record>> + Send;

    fn ask_launcher(&self, address: &str, bundle: &SecretData) -> impl Future<Output = Option<LauncherReport>> + Send;
    /// Whether the launchers that this pass has asked can all tell of a change by themselves.
    fn has_lookouts(&self) -> bool {
        false
    }

    fn observe(&self, access: &Access) -> impl Future<Output = E::Facts> + Send;
    /// Gives a call for [`Write::Perform`], once that has had a moment to end.
    fn write(
        &self,
        resource: &Resource,
        access: &Access,
        write: &Write<E::Command>,
    ) -> impl Future<Output = Result<Option<Self::Call>, Error>> + Send;
    /// A call's result, once it has one. It is not asked again after that.
    fn reply(&self, call: &mut Self::Call) -> Option<Result<Performed, String>>;
    /// Replaces the status, if the resource has not changed since it was read.
    fn write_status(
        &self,
        resource: &Resource,
        status: &ClusterStatus,
    ) -> impl Future<Output = Result<(), Error>> + Send;
    fn write_operation(&self, write: &OperationWrite) -> impl Future<Output = Result<(), Error>> + Send;

    fn write_backup(&self, write: &BackupWrite) -> impl Future<Output = Result<(), Error>> + Send;

    fn publish(&self, resource: &Resource, event: Event) -> impl Future<Output = ()> + Send;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The watches' copy, which may be of any age.
    Cache,
    Live,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A precondition failed. The next pass plans from what is there now.
    #[error("the object changed since it was read")]
    Outdated,
    #[error("{0}")]
    Failed(String),
}
