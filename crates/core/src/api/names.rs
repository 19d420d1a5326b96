//! The names and labels of a cluster's objects. Users rely on them.

use std::collections::BTreeMap;

use super::database::Database;

/// On every object: the resource's name.
pub const CLUSTER_LABEL: &str = "rackwright.io/cluster";
/// On every object: the engine's name.
pub const ENGINE_LABEL: &str = "rackwright.io/engine";
pub(crate) const GROUP_LABEL: &str = "rackwright.io/group";
pub(crate) const POD_NAME_LABEL: &str = "statefulset.kubernetes.io/pod-name";
pub(crate) const RACK_LABEL: &str = "rackwright.io/rack";

/// On a `ClusterBackup` that the schedule has made.
pub const SCHEDULED_LABEL: &str = "rackwright.io/scheduled";
/// On the resource: pauses it, as `spec.paused` does.
pub const PAUSED_ANNOTATION: &str = "rackwright.io/paused";
/// On an applied object: the hash of what was applied.
pub const APPLIED_ANNOTATION: &str = "rackwright.io/applied";
/// On a pod and its template: the [`Revision`](crate::stored::Revision) of the user's settings.
pub const REVISION_ANNOTATION: &str = "rackwright.io/revision";
/// On a pod and its template: the hash of the template as the operator rendered it.
pub const TEMPLATE_ANNOTATION: &str = "rackwright.io/template";
/// On a pod and its template: what the launcher needs to know of those settings.
pub const LAUNCH_ANNOTATION: &str = "rackwright.io/launch";
/// On a pod: a time, changed to make the kubelet refresh the mounted roster at once.
pub const NUDGE_ANNOTATION: &str = "rackwright.io/nudged-at";

/// On an object: what it has been given of `spec.commonMetadata`.
pub const COMMON_ANNOTATION: &str = "rackwright.io/common-metadata";
const CLAIM_PREFIX: &str = "data-";
pub(crate) const FINALIZER: &str = "rackwright.io/delete-volumes";
/// Holds a resource's deletion until its members have left the cluster that they joined.
pub(crate) const LEAVE_FINALIZER: &str = "rackwright.io/leave-outsiders";

/// A StatefulSet with a longer name is accepted and never gets a pod: its revision label passes 63 characters.
pub(crate) const MAX_RACK_OBJECT_NAME: usize = 52;

/// What a cluster's objects are named after.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Names {
    /// The resource's name.
    pub cluster: String,
    /// Its namespace.
    pub namespace: String,
    /// The engine's name.
    pub engine: &'static str,
    /// `<cluster>-<code>`, which begins every name, and is the budget's.
    pub prefix: String,
}

impl Names {
    /// Those of the resource with this name.
    pub fn new<E: Database>(cluster: &str, namespace: &str) -> Self {
        Self {
            cluster: cluster.to_owned(),
            namespace: namespace.to_owned(),
            engine: E::INFO.name,
            prefix: format!("{cluster}-{}", E::INFO.code),
        }
    }

    /// The ConfigMap with the record and the roster.
    pub fn record(&self) -> String {
        format!("{}-record", self.prefix)
    }

    /// The Secret with the administrator's login.
    pub fn admin_secret(&self) -> String {
        format!("{}-admin", self.prefix)
    }

    /// The Secret for applications.
    pub fn connection_secret(&self) -> String {
        format!("{}-connection", self.prefix)
    }

    /// The same for one of `spec.users`.
    pub fn user_secret(&self, user: &str) -> String {
        format!("{}-user-{user}", self.prefix)
    }

    /// The cluster's authority, and what it has issued.
    pub fn ca_secret(&self) -> String {
        format!("{}-ca", self.prefix)
    }

    /// All that the pods need of every other Secret.
    pub(crate) fn bundle_secret(&self) -> String {
        format!("{}-bundle", self.prefix)
    }

    pub(crate) fn members_service(&self) -> String {
        format!("{}-members", self.prefix)
    }

    pub(crate) fn service_host(&self, service: &str, cluster_domain: &str) -> String {
        format!("{service}.{}.svc.{cluster_domain}", self.namespace)
    }

    /// Selects everything of this cluster.
    pub fn selector(&self) -> BTreeMap<String, String> {
        [(CLUSTER_LABEL, self.cluster.as_str()), (ENGINE_LABEL, self.engine)]
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .into()
    }

    /// The selector as `kubectl -l` takes it.
    pub fn selector_text(&self) -> String {
        format!("{CLUSTER_LABEL}={},{ENGINE_LABEL}={}", self.cluster, self.engine)
    }

    /// There is no `app.kubernetes.io/instance`: Argo CD takes what carries it for its own, and prunes it.
    pub fn labels(&self) -> BTreeMap<String, String> {
        let mut labels = self.selector();
        labels.insert("app.kubernetes.io/name".to_owned(), self.engine.to_owned());
        labels.insert("app.kubernetes.io/managed-by".to_owned(), "rackwright".to_owned());
        labels
    }
}

/// A member's pod, from its StatefulSet's name.
pub fn pod(rack: &str, ordinal: u32) -> String {
    format!("{rack}-{ordinal}")
}

/// The rack's object name and the ordinal in a pod's name.
pub fn split_pod(pod: &str) -> Option<(&str, u32)> {
    let (rack, ordinal) = pod.rsplit_once('-')?;
    Some((rack, ordinal.parse().ok()?))
}

/// A member's PersistentVolumeClaim.
pub fn claim(pod: &str) -> String {
    [CLAIM_PREFIX, pod].concat()
}

/// As [`claim`], into a buffer that serves for many.
pub(crate) fn write_claim(pod: &str, buffer: &mut String) {
    buffer.clear();
    buffer.extend([CLAIM_PREFIX, pod]);
}

/// The member whose claim this is.
pub fn pod_of_claim(claim: &str) -> Option<&str> {
    claim.strip_prefix(CLAIM_PREFIX)
}

/// What one of a member's volumes is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VolumeRole {
    /// All that no other holds.
    Data,
    /// `storage.log`.
    Log,
}

impl VolumeRole {
    /// In the order of a StatefulSet's claim templates.
    pub const ALL: [Self; 2] = [Self::Data, Self::Log];

    /// Its claim template's.
    pub fn name(self) -> &'static str {
        match self {
            Self::Data => "data",
            Self::Log => "log",
        }
    }

    /// The name of this pod's claim.
    pub fn claim(self, pod: &str) -> String {
        [self.name(), "-", pod].concat()
    }

    /// The role and the pod in a claim's name.
    pub fn split_claim(claim: &str) -> Option<(Self, &str)> {
        let (name, pod) = claim.split_once('-')?;
        Some((Self::ALL.into_iter().find(|role| role.name() == name)?, pod))
    }
}
