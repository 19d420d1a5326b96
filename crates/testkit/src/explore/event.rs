//! What can happen next.

use std::fmt;

use rackwright_simulator::state::Mishap;
use rackwright_simulator::world::Watched;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// Terminating pods and claims go, and so does what has lost its owner.
    Collector,
    /// StatefulSets make and delete pods, and volumes grow.
    Controllers,
    /// One pod is scheduled, or its launcher takes a turn.
    Kubelet(String),
    /// The database runs until something about it is seen to change.
    Database,
    /// Readiness, and the disruption budget, catch up.
    Probes,
    /// The operator plans, and takes one step if it has one.
    Operator,
    /// Time passes while nothing else happens.
    Wait,
    /// One of the steps that are on their way arrives.
    Land(usize),
    /// A person deletes this pod, in which a job hangs that the operator will not stop.
    Intervention(String),
    /// A person asks for the recovery that status offers.
    Recovery,
    /// A person deletes the old cluster, as a `TakeOver` says that they may.
    OldSide,
    Edit(Edit),
    Fault(Fault),
    End(Fault),
}

/// What a user asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    /// This also creates the cluster.
    Resize(u32),
    Reconfigure,
    Upgrade,
    MissingImage,
    GrowVolumes,
    /// Another storage class, with `allowRefill`.
    MoveVolumes,
    /// A Service for each member, and common metadata.
    Publish,
    /// Stops the cluster, or starts it again.
    Stop,
    /// A `Replace` operation on the first member.
    Replace,
    /// An operation of the model's first type of task on the first member, or else its restart.
    Task,
    /// The same with the model's last type of task.
    OtherTask,
    /// The first member's files are corrupt. A task on every member is asked for, and then its replacement.
    Cure,
    /// Adds a rack of one in a zone with no nodes, or drops it again.
    EmptyZone,
    /// Another storage class, with `refusedChanges: Revert`.
    Refused,
    /// The first member's Node is deleted, and its volume with it.
    LoseNode,
    /// The volumes of the first members are wiped, so that no majority is left.
    LoseQuorum,
    /// A `ClusterBackup`, with a store that keeps only the last.
    Backup,
    /// The same, and one more member.
    BackupAndGrow,
    /// Creates a cluster of three from a backup.
    Restore,
    /// Creates a cluster of three, each with a volume for its log.
    WithLogs,
    /// Creates a cluster of three that joins the outsiders.
    MoveIn,
    /// Asks for that operation.
    TakeOver,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fault {
    Crash,
    CrashAfterStatus,
    FalseFailure,
    LateWrite,
    SecondOperator,
    SlowCommand,
    HungCommand,
    JobFailure(String),
    JobHang(String),
    /// The operation is deleted, and applied again.
    Resubmission,
    StaleCache(Watched),
    /// No pod answers the operator.
    Blind,
    /// The launchers answer, and the database does not.
    Mute,
    Unreachable(String),
    /// The database's answers stand still for the operator's next two steps.
    OutdatedAnswers,
    /// The pod's node is down.
    Death(String),
    Eviction(String),
    Wipe(String),
    /// Somebody deletes the pod's claim, which lasts as long as the pod does.
    ClaimDeletion(String),
    /// The pod's Node is deleted, and its volume with it.
    NodeLoss(String),
    /// The pod's server stands still.
    Freeze(String),
    /// Somebody deletes the record.
    RecordLoss,
    /// The pod goes, and no node takes the next.
    Unschedulable(String),
    /// The member is cut off from its peers.
    Partition(String),
    /// The last edit is taken back, or its operation is cancelled.
    Revert,
    /// The resource is deleted. At this fault's end it is applied again.
    Deletion,
    /// The backup store does not answer.
    StoreOutage,
    /// The outsider with this number is down.
    OutsiderDeath(usize),
    /// The progress deadline passes in an instant.
    Delay,
    /// A client changes the data or its replication, as the model's command with this number says.
    Client(usize),
}

impl Edit {
    /// No random history has these.
    pub const IN_CASES_ONLY: [Self; 6] =
        [Self::MoveVolumes, Self::BackupAndGrow, Self::Restore, Self::WithLogs, Self::MoveIn, Self::TakeOver];
    pub const OTHER_THAN_SIZE: [Self; 15] = [
        Self::Publish,
        Self::Reconfigure,
        Self::Upgrade,
        Self::MissingImage,
        Self::GrowVolumes,
        Self::Stop,
        Self::Replace,
        Self::Task,
        Self::OtherTask,
        Self::Cure,
        Self::EmptyZone,
        Self::Refused,
        Self::LoseNode,
        Self::LoseQuorum,
        Self::Backup,
    ];
}

impl Fault {
    const MISHAPS: [Self; 7] = [
        Self::Crash,
        Self::CrashAfterStatus,
        Self::FalseFailure,
        Self::LateWrite,
        Self::SecondOperator,
        Self::SlowCommand,
        Self::HungCommand,
    ];
    const OF_A_POD: [fn(String) -> Self; 11] = [
        Self::Unreachable,
        Self::Death,
        Self::Eviction,
        Self::Wipe,
        Self::ClaimDeletion,
        Self::NodeLoss,
        Self::Freeze,
        Self::Unschedulable,
        Self::Partition,
        Self::JobFailure,
        Self::JobHang,
    ];

    /// Every fault that there is for these pods and this many of a client's commands, with those of one kind together.
    pub fn all<'a>(pods: impl Iterator<Item = &'a String> + Clone, clients: usize) -> Vec<Self> {
        let mut faults = Vec::from(Self::MISHAPS);
        faults.extend(Watched::ALL.map(Self::StaleCache));
        faults.extend([
            Self::Blind,
            Self::Mute,
            Self::OutdatedAnswers,
            Self::Revert,
            Self::Deletion,
            Self::Delay,
            Self::RecordLoss,
            Self::Resubmission,
            Self::StoreOutage,
        ]);
        faults.extend(Self::OF_A_POD.into_iter().flat_map(|fault| pods.clone().cloned().map(fault)));
        // The first is retired first, and the last leads.
        faults.extend([0, 2].map(Self::OutsiderDeath));
        faults.extend((0..clients).map(Self::Client));
        faults
    }

    pub fn mishap(&self) -> Option<Mishap> {
        match self {
            Self::Crash => Some(Mishap::CrashAfterStep),
            Self::CrashAfterStatus => Some(Mishap::CrashAfterAnyWrite),
            Self::FalseFailure => Some(Mishap::FalseFailure),
            Self::LateWrite => Some(Mishap::Late),
            Self::SecondOperator => Some(Mishap::Rival),
            Self::SlowCommand => Some(Mishap::SlowCommand),
            Self::HungCommand => Some(Mishap::HungCommand),
            _ => None,
        }
    }

    /// Whether it can strike when the operator's next step, if it has one, is of this kind.
    pub fn can_meet(&self, step: Option<&str>) -> bool {
        match self {
            Self::SlowCommand | Self::HungCommand => step == Some("Command"),
            _ => step.is_some() || self.mishap().is_none(),
        }
    }

    pub fn needs_job(&self) -> bool {
        matches!(self, Self::JobFailure(_) | Self::JobHang(_))
    }

    /// Whether it can strike before every kind of step. The others need a command, a job, an operation, a store,
    /// outsiders or data.
    pub fn is_general(&self) -> bool {
        !self.needs_job()
            && !matches!(
                self,
                Self::SlowCommand
                    | Self::HungCommand
                    | Self::Resubmission
                    | Self::StoreOutage
                    | Self::OutsiderDeath(_)
                    | Self::Client(_)
            )
    }

    /// Whether what it befalls cannot be there at this kind of step.
    pub fn lacks_victim_at(&self, step: &str) -> bool {
        match self {
            Self::RecordLoss => step == "RestoreRecord",
            Self::Deletion => step == "CalledOff",
            // The edit that creates a cluster is not taken back.
            Self::Revert => ["CalledOff", "Load", "Restore", "Restored"].contains(&step),
            // No pod is ready.
            Self::Freeze(_) => ["CalledOff", "Found", "Recover", "Restore"].contains(&step),
            _ => false,
        }
    }

    /// Its name, without what it befalls.
    pub fn kind(&self) -> String {
        format!("{self:?}").split('(').take(1).collect()
    }
}

impl Event {
    /// Whether it takes a user or bad luck.
    pub fn is_disturbance(&self) -> bool {
        matches!(self, Self::Edit(_) | Self::Fault(_))
    }
}

/// A line of a transcript, such as `Fault Wipe test-zk-a-0`.
impl fmt::Display for Event {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").replace('(', " ").replace([')', '"'], ""))
    }
}
