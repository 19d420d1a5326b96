//! The cluster as one pass sees it: the spec resolved into racks, and each member as the record, Kubernetes and the
//! database have it.

pub(crate) mod calls;
pub(crate) mod cluster;
mod deleted_claims;
pub(crate) mod due;
pub(crate) mod errands;
pub(crate) mod member;
pub(crate) mod observation;
mod outsiders;
pub(crate) mod queue;
pub(crate) mod rack;
pub(crate) mod revisions;
#[expect(missing_docs, reason = "it is public only through `internal`")]
pub(crate) mod snapshot;
pub(crate) mod topologies;
pub(crate) mod topology;
pub(crate) mod verdict;
pub(crate) mod volumes;

pub use self::calls::Performed;
pub use self::cluster::Cluster;
pub use self::member::Member;
pub use self::observation::{Access, Liveness, MemberView, Observation, tunnel_entrance};
pub use self::rack::Rack;
pub use self::topology::{Fields, Group, RackPlan, Settings, Topology};
pub use self::verdict::{Checks, Progress, Wait};
