//! What is particular to one database: the traits that it implements, and the types in their signatures.

pub(crate) mod capabilities;
pub(crate) mod contract;
pub(crate) mod group_list;
pub(crate) mod launch;
pub(crate) mod lookout;
pub mod model;
pub(crate) mod permit;
pub mod quorum;
mod server_jobs;

pub use self::capabilities::accounts::Accounts;
pub use self::capabilities::admission::Admission;
pub use self::capabilities::backups::{Backups, LocalFile, RepositorySnapshot, Setback, Site, Taken, Work};
pub use self::capabilities::healing::Healing;
pub use self::capabilities::jobs::{JobState, Jobs, Sighting};
pub use self::capabilities::joining::Joining;
pub use self::capabilities::layout::{ClientService, Layout};
pub use self::capabilities::recovery::{Recovery, Way};
pub use self::capabilities::reports::{Advisory, Reports};
pub use self::capabilities::restarts::Restarts;
pub use self::capabilities::tasks::{Task, TaskType, Tasks};
pub use self::capabilities::upkeep::{Chore, Scheduled, Upkeep};
pub use self::contract::Engine;
pub use self::group_list::GroupList;
pub use self::launch::{
    BUNDLE_DIRECTORY, Container, LAUNCHER_DIRECTORY, Launch, PRIVATE_DIRECTORY, Setup, Start, Tunnel, share_folders,
};
pub use self::lookout::Lookout;
