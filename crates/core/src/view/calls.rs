//! The commands that this run of the operator has sent, and what has come of them.

use jiff::Timestamp;

use crate::stored::job::JobId;
use crate::stored::notes::NoteChange;

/// What the database made of a command.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Performed {
    /// It is carried out.
    Done,
    /// It is carried out, and this is its answer. A task's is shown in its operation's status.
    Told(String),
    /// It is a job, which goes on in the server under this name. [`Access::receipts`](crate::view::Access::receipts)
    /// has the name from then on, also after the operator restarts.
    Begun(String),
}

/// What a call belongs to. Its result is given to nothing else.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Request {
    /// The job with this id.
    Job(JobId),
    /// A job that the record no longer has.
    Ended,
    /// A short command as JSON, with the note that follows from it.
    Command(String, Option<NoteChange>),
}

/// One sending of a command.
#[derive(Clone, Debug)]
pub struct Call {
    /// What it belongs to.
    pub request: Request,
    /// Its step's key.
    pub key: String,
    /// When it was sent.
    pub since: Timestamp,
    /// `None` while it is open.
    pub result: Option<Result<Performed, String>>,
}

impl Call {
    pub(crate) fn is_job(&self) -> bool {
        matches!(self.request, Request::Job(_))
    }

    /// It has no result yet.
    pub fn is_open(&self) -> bool {
        self.result.is_none()
    }

    /// Its command is carried out.
    pub fn has_succeeded(&self) -> bool {
        matches!(self.result, Some(Ok(Performed::Done | Performed::Told(_))))
    }
}
