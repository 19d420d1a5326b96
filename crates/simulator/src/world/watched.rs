//! The kinds that the operator has a cache of, each of which can be stale by itself.

use rackwright_core::internal::{Objects, Resource};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Watched {
    Resources,
    ConfigMaps,
    Secrets,
    Services,
    StatefulSets,
    Budgets,
    Pods,
    Claims,
    Operations,
}

impl Watched {
    pub const ALL: [Self; 9] = [
        Self::Resources,
        Self::ConfigMaps,
        Self::Secrets,
        Self::Services,
        Self::StatefulSets,
        Self::Budgets,
        Self::Pods,
        Self::Claims,
        Self::Operations,
    ];

    /// Puts what an old view has of this kind into another.
    pub fn restore(self, (resource, objects): &mut (Option<Resource>, Objects), old: &(Option<Resource>, Objects)) {
        match self {
            Self::Resources => resource.clone_from(&old.0),
            Self::ConfigMaps => objects.config_maps.clone_from(&old.1.config_maps),
            Self::Secrets => objects.secrets.clone_from(&old.1.secrets),
            // Nothing follows from either, so the two stand still together.
            Self::Services => (objects.services, objects.policies) = (old.1.services.clone(), old.1.policies.clone()),
            Self::StatefulSets => objects.stateful_sets.clone_from(&old.1.stateful_sets),
            Self::Budgets => objects.budgets.clone_from(&old.1.budgets),
            Self::Pods => objects.pods.clone_from(&old.1.pods),
            Self::Claims => objects.claims.clone_from(&old.1.claims),
            Self::Operations => {
                (objects.operations, objects.backups) = (old.1.operations.clone(), old.1.backups.clone())
            }
        }
    }
}
