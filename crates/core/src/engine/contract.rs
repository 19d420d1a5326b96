//! What every engine must say, and where it names what it can do besides.

use super::capabilities::accounts::Accounts;
use super::capabilities::admission::Admission;
use super::capabilities::backups::Backups;
use super::capabilities::healing::Healing;
use super::capabilities::jobs::Jobs;
use super::capabilities::joining::Joining;
use super::capabilities::layout::Layout;
use super::capabilities::recovery::Recovery;
use super::capabilities::reports::Reports;
use super::capabilities::restarts::Restarts;
use super::capabilities::tasks::Tasks;
use super::capabilities::upkeep::Upkeep;
use super::launch::{Launch, Start};
use super::lookout::Lookout;
use super::quorum;
use crate::api::check::Check;
use crate::api::checks::COPIES_ELSEWHERE;
use crate::api::crd::cluster_crd;
use crate::api::database::Database;
use crate::api::refusal::Refusal;
use crate::stored::roster::{Roster, Seat};
use crate::stored::secrets::SecretData;
use crate::view::calls::Performed;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::observation::{Access, Observation};
use crate::view::topology::Topology;
use crate::view::verdict::{Checks, Progress};

/// How a database is run. Only [`observe`](Self::observe), [`perform`](Self::perform), [`probe`](Self::probe),
/// [`reload`](Self::reload) and a [`Lookout`] do I/O; the rest are pure functions of what was observed.
///
/// The planner adds its own checks to an engine's: that the other members are healthy, that versions are not
/// mixed when a member joins or leaves, and that one step happens at a time.
///
/// Each constant but the first is an optional capability. To have one, implement its trait and name that value here.
pub trait Engine: Database {
    /// The checks that its own rules wait for, from [`checks!`](crate::checks).
    const CHECKS: &'static [&'static Check] = &[];
    /// Groups of members other than one of voters, and their Services.
    const LAYOUT: &'static dyn Layout<Self> = &Plain;
    /// A database that must be told of a member before it starts.
    const ADMISSION: &'static dyn Admission = &Plain;
    /// The order of restarts, what comes before one, and whole racks at once.
    const RESTARTS: &'static dyn Restarts<Self> = &Plain;
    /// Faults of a member that only this database knows.
    const HEALING: &'static dyn Healing<Self> = &Plain;
    /// The way back when too many members have lost their data.
    const RECOVERY: &'static dyn Recovery<Self> = &Plain;
    /// Backups, and founding a cluster from one.
    const BACKUPS: &'static dyn Backups<Self> = &Plain;
    /// Joining a cluster that runs elsewhere, and taking it over.
    const JOINING: &'static dyn Joining<Self> = &Plain;
    /// Logins, and the user's other Secrets.
    const ACCOUNTS: &'static dyn Accounts<Self> = &Plain;
    /// Work that nobody asks for, and notes.
    const UPKEEP: &'static dyn Upkeep<Self> = &Plain;
    /// Commands that can take hours.
    const JOBS: &'static dyn Jobs<Self> = &Plain;
    /// Types of operation of its own.
    const TASKS: &'static dyn Tasks<Self> = &Plain;
    /// Conditions and status fields of its own.
    const REPORTS: &'static dyn Reports<Self> = &Plain;

    /// What is wrong with one spec alone, such as an unsupported version or a setting that the operator owns.
    fn check_spec(_topology: &Topology<Self>) -> Vec<Refusal> {
        Vec::new()
    }

    /// Why the cluster cannot go from its accepted spec to `wanted`.
    fn check_change(_cluster: &Cluster<Self>, _wanted: &Topology<Self>) -> Vec<Refusal> {
        Vec::new()
    }

    /// The files and the command that start a member. Runs in the pod.
    fn launch(start: &Start) -> Result<Launch, String>;

    /// Whether the server in this pod should get clients. Runs in the pod.
    fn probe(seat: &Seat, secrets: &SecretData) -> impl Future<Output = bool> + Send;

    /// Ends once the server in this pod uses the certificates in its live files. Runs in the pod.
    fn reload(_secrets: &SecretData) -> impl Future<Output = Result<(), String>> + Send {
        async { Ok(()) }
    }

    /// What watches the server of this member, in its pod. With none, the operator keeps asking a cluster at rest.
    fn lookout(_member: &str, _secrets: &SecretData) -> Option<Lookout> {
        None
    }

    /// Asks the members, with a deadline on each call. A call that fails leaves its fact unknown.
    fn observe(access: &Access) -> impl Future<Output = Self::Facts> + Send;

    /// What the facts say about each member.
    fn interpret(facts: &Self::Facts, roster: &Roster) -> Observation;

    /// Carries out one command, which must be safe to repeat. It runs apart from the passes. Unless it is one of the
    /// [`JOBS`](Self::JOBS), it fails after five minutes.
    fn perform(access: &Access, command: &Self::Command) -> impl Future<Output = Result<Performed, String>> + Send;

    /// Whether a new member may start, or a known one start again on an empty volume.
    fn may_join(_cluster: &Cluster<Self>, _member: &Member) -> Checks {
        Checks::new()
    }

    /// What a started joiner still needs. By default it joins by itself.
    fn join(_cluster: &Cluster<Self>, _member: &Member) -> Progress<Self::Command> {
        Progress::Done
    }

    /// Whether a member may leave now.
    fn may_remove(cluster: &Cluster<Self>, member: &Member) -> Checks {
        quorum::survives_removal(cluster, member)
    }

    /// What a leaver still needs. `Done` must prove that it has left: its pod and volume go next.
    fn leave(cluster: &Cluster<Self>, member: &Member) -> Progress<Self::Command>;

    /// Whether each of these members of one rack, taken alone, may stop for a restart now. There can be hundreds, so
    /// what they have in common is best asked once.
    fn may_restart(cluster: &Cluster<Self>, members: &[&Member]) -> Checks {
        members.iter().fold(Checks::new(), |checks, member| checks.and(quorum::survives_restart(cluster, member)))
    }

    /// Whether a member's volume may be deleted now, for its peers to refill a new one. Data with no other copy
    /// must hold that back. The member may be down, and so may others.
    fn may_replace(_cluster: &Cluster<Self>, member: &Member) -> Checks {
        Checks::new().require(COPIES_ELSEWHERE, false, || {
            format!("this engine cannot tell whether the data of {} has other copies", member.name)
        })
    }
}

/// Every capability, with its defaults.
struct Plain;

impl<E: Database> Layout<E> for Plain {}
impl Admission for Plain {}
impl<E: Database> Restarts<E> for Plain {}
impl<E: Database> Healing<E> for Plain {}
impl<E: Database> Recovery<E> for Plain {}
impl<E: Database> Backups<E> for Plain {}
impl<E: Database> Joining<E> for Plain {}
impl<E: Database> Accounts<E> for Plain {}
impl<E: Database> Upkeep<E> for Plain {}
impl<E: Database> Jobs<E> for Plain {}
impl<E: Database> Tasks<E> for Plain {}
impl<E: Database> Reports<E> for Plain {}

/// The engine's CustomResourceDefinition.
pub fn crd<E: Engine>() -> serde_json::Value {
    cluster_crd::<E>(E::LAYOUT.crd_rules())
}
