//! The members that the operator does not manage.

use crate::api::checks::OUTSIDERS_UP;
use crate::api::database::Database;
use crate::stored::operation::OperationType;
use crate::stored::outside::{MoveStage, Outsider};
use crate::view::cluster::Cluster;
use crate::view::observation::Liveness;
use crate::view::verdict::Wait;

impl<'a, E: Database> Cluster<'a, E> {
    /// How far the move is, for a cluster that has joined another or was joined by one.
    pub fn move_stage(&self) -> Option<MoveStage> {
        self.record.outside.as_ref().map(|outside| outside.stage)
    }

    /// Each as last seen, with what the database says of it now.
    pub fn outsiders(&self) -> impl Iterator<Item = (&Outsider, Liveness)> + Clone {
        let seen = self.observation.outsiders.as_deref().unwrap_or_default();
        self.roster.outsiders().iter().enumerate().map(move |(at, outsider)| {
            let same = seen.get(at).filter(|(seen, _)| seen == outsider);
            (outsider, same.map_or(Liveness::Unknown, |(_, liveness)| *liveness))
        })
    }

    /// Whether there are any, up or down.
    pub fn has_outsiders(&self) -> bool {
        !self.roster.outsiders().is_empty()
    }

    /// One that is not seen to be up.
    pub fn absent_outsider(&self) -> Option<Wait> {
        let (outsider, _) = self.outsiders().find(|(_, liveness)| *liveness != Liveness::Up)?;
        let message = format!("the outsider {} at {} is not seen to be up", outsider.name, outsider.address);
        Some(Wait::new(OUTSIDERS_UP, message))
    }

    /// Whether a `TakeOver` has the turn.
    pub fn is_asked_to_take_over(&self) -> bool {
        self.operation_to(&OperationType::TakeOver).is_some()
    }

    /// Whether outsiders make a majority together with the members.
    pub(crate) fn shares_quorum(&self) -> bool {
        self.roster.outsiders().iter().any(|outsider| outsider.voter)
    }

    pub(crate) fn is_called_off(&self) -> bool {
        self.record.outside.as_ref().is_some_and(|outside| outside.is_called_off())
    }
}
