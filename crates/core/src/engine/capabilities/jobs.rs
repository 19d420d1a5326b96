//! Commands that can take hours, and go on in the server whatever becomes of the operator.

use crate::api::database::Database;

/// A job is written into the record before it is sent. The planner follows it there, sends it only while the server
/// is not running it, and stops it if it is cancelled or hangs.
pub trait Jobs<E: Database> {
    /// The member that runs this command, if it is a job. Every command of a task is one.
    fn member<'c>(&self, _command: &'c E::Command) -> Option<&'c str> {
        None
    }

    /// What the facts say of a job. `receipt` is what [`Performed::Begun`](crate::view::Performed::Begun) gave.
    fn sight(&self, _facts: &E::Facts, _command: &E::Command, _receipt: Option<&str>) -> Sighting {
        Sighting { state: JobState::Idle, mark: 0 }
    }

    /// The members that a job is waiting for, where it involves several. They are named if it hangs.
    fn stuck_on(&self, _facts: &E::Facts, _command: &E::Command) -> Vec<String> {
        Vec::new()
    }

    /// The command that stops it. Without one, its member is restarted.
    fn stop(&self, _command: &E::Command) -> Option<E::Command> {
        None
    }

    /// The command to send where an earlier run of the operator may have sent this one.
    fn again(&self, command: E::Command) -> E::Command {
        command
    }
}

/// What a database says of one job.
#[derive(Clone, Debug, PartialEq)]
pub struct Sighting {
    /// Whether it runs.
    pub state: JobState,
    /// Any number that changes while the job, or what it is queued behind, makes progress.
    pub mark: u32,
}

/// Whether a job runs.
#[derive(Clone, Debug, PartialEq)]
pub enum JobState {
    /// Its member does not say.
    Unknown,
    /// Its member runs nothing of the kind.
    Idle,
    /// Its member runs it, or other work of its kind that it must wait for.
    Running,
    /// The job with this receipt has this result.
    Ended(Result<(), String>),
}
