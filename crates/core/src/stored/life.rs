//! A member's life: where it can stand, what can befall it, and the one table that leads from one to the other.
//!
//! Running launchers read these states from the roster, so there can never be another.

use serde::{Deserialize, Serialize};

/// Where a member stands, by the record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MemberState {
    /// Has a pod and no permit.
    Planned,
    /// May form the cluster, on an empty volume.
    Founding,
    /// Has its permit, and is not known to be a member yet.
    Joining,
    /// Was seen to be a healthy member.
    Joined,
    /// Is known to the database, and is filling a new volume.
    Replacing,
    /// Is being taken out of the database.
    Leaving,
    /// Is out of the database, or was never in it. Its pod and claim have yet to go.
    Left,
}

/// What changes a member's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LifeEvent {
    /// Its empty volume is named as one of those that form the cluster.
    Found,
    /// Its empty volume is given its first permit.
    Admit,
    /// The spec no longer wants it, and it never had a permit.
    Withdraw,
    /// It is seen to be a healthy member.
    Confirm,
    /// It has lost its volume, and an empty one is given its permit.
    Refill,
    /// The database has dropped it, and it has passed the checks of a join.
    Readmit,
    /// It begins to leave.
    Dismiss,
    /// The database confirms that it has left.
    Release,
}

impl MemberState {
    /// Where an event takes a member from here, if it can befall one that stands here.
    pub(crate) fn after(self, event: LifeEvent) -> Option<Self> {
        use LifeEvent::*;
        use MemberState::*;
        Some(match (self, event) {
            (Planned, Found) => Founding,
            (Planned, Admit) => Joining,
            (Planned, Withdraw) => Left,
            (Founding | Joining | Replacing, Confirm) => Joined,
            (Founding | Joined | Replacing, Refill) => Replacing,
            (Joining, Refill) => Joining,
            (Joined | Replacing, Readmit) => Joining,
            (Founding | Joining | Joined | Replacing, Dismiss) => Leaving,
            (Leaving, Release) => Left,
            _ => return None,
        })
    }

    /// Whether its server may run.
    pub fn is_permitted(self) -> bool {
        !matches!(self, Self::Planned | Self::Left)
    }

    /// Whether it is getting its data, as a new member or as an old one on a new volume.
    pub fn is_entering(self) -> bool {
        matches!(self, Self::Joining | Self::Replacing)
    }

    /// Whether the database counts it as a member.
    pub fn is_joined(self) -> bool {
        self.is_permitted() && self != Self::Joining
    }
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use super::LifeEvent::*;
    use super::MemberState::*;

    #[test]
    fn the_manual_draws_the_table() {
        let mut diagram = "stateDiagram-v2\n    [*] --> Planned\n".to_owned();
        for state in [Planned, Founding, Joining, Joined, Replacing, Leaving, Left] {
            for event in [Found, Admit, Withdraw, Confirm, Refill, Readmit, Dismiss, Release] {
                if let Some(next) = state.after(event) {
                    writeln!(diagram, "    {state:?} --> {next:?}: {event:?}").unwrap();
                }
            }
        }
        diagram += "    Left --> [*]\n```";
        let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/design/architecture.md"));
        assert!(manual.unwrap().contains(&diagram), "docs/design/architecture.md must have:\n{diagram}");
    }
}
