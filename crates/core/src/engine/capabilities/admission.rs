//! For a database that must be told of a member before it starts.

use crate::stored::roster::{Roster, Seat, Stamp};

/// A second condition for a start, beside the permit.
pub trait Admission {
    /// Whether a member that has its permit may start yet. The answer must not turn false for a volume that is in
    /// use. Runs in the pod.
    fn may_start(&self, _seat: &Seat, _stamp: &Stamp, _roster: &Roster) -> bool {
        true
    }
}
