//! The storage driver, and what the API server lets it be asked.

use rackwright_core::api::Quantity;
use rackwright_core::api::names::VolumeRole;
use rackwright_core::engine::model::Model;
use rackwright_core::internal::{Error, Expansion};

use super::World;

/// How volumes grow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Driver {
    /// Under a running pod.
    #[default]
    Online,
    /// The file system grows only when a new pod mounts it.
    Remount,
    /// Requests are taken, and never met.
    Stuck,
    /// The class does not allow expansion.
    Fixed,
}

impl<M: Model> World<M> {
    pub fn try_expansion(&self) -> Expansion {
        match self.faults.driver {
            Driver::Fixed => Expansion::Denied("the class does not support resizing".to_owned()),
            _ => Expansion::Allowed,
        }
    }

    pub(super) fn grow_claim(&mut self, name: &str, size: &Quantity) -> Result<(), Error> {
        if let Expansion::Denied(why) = self.try_expansion() {
            return Err(Error::Failed(why));
        }
        let claim = self.objects.claims.get_mut(name).ok_or(Error::Outdated)?;
        if claim.capacity.as_ref().is_none_or(|capacity| capacity.units() >= size.units()) {
            return Err(Error::Failed("only a bound claim can be resized, and only to above its capacity".to_owned()));
        }
        claim.requested = Some(size.clone());
        Ok(())
    }

    pub fn run_resizer(&mut self) {
        let growing = self
            .objects
            .claims
            .iter_mut()
            .filter(|(_, claim)| claim.capacity.is_some() && claim.capacity != claim.requested);
        for (name, claim) in growing.filter(|_| matches!(self.faults.driver, Driver::Online | Driver::Remount)) {
            let since = *claim.resize_pending_since.get_or_insert(self.now);
            let pod =
                VolumeRole::split_claim(name).and_then(|(_, pod)| self.objects.pods.get(pod)).filter(|pod| pod.running);
            let mounts = pod.is_some_and(|pod| self.faults.driver == Driver::Online || pod.created > since);
            if mounts && since < self.now {
                (claim.capacity, claim.resize_pending_since) = (claim.requested.clone(), None);
            }
        }
    }
}
