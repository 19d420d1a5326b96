//! The volumes that a rack's members are to have, and how a claim can differ from that.

use super::snapshot::Claim;
use crate::api::names::VolumeRole;
use crate::api::quantity::Quantity;
use crate::api::storage::LogStorage;

/// `storage.log`, once every level of the spec is merged.
#[derive(Clone, Debug)]
pub(crate) struct LogPlan {
    pub field: String,
    size: Quantity,
    size_field: String,
    /// With the field that names it.
    class: Option<(String, String)>,
}

impl LogPlan {
    /// A log that names no class has the data's.
    pub fn beside<'a>(&'a self, data: VolumePlan<'a>) -> VolumePlan<'a> {
        let own = self.class.as_ref().map(|(class, field)| (Some(class), field.as_str()));
        let (class, class_field) = own.unwrap_or((data.class, data.class_field));
        VolumePlan { role: VolumeRole::Log, size: &self.size, size_field: &self.size_field, class, class_field }
    }

    pub fn of(layer: &str, log: &LogStorage, wider: Option<Self>) -> Self {
        let field = format!("{layer}.storage.log");
        let class = log.storage_class_name.clone().map(|class| (class, format!("{field}.storageClassName")));
        let class = class.or(wider.and_then(|wider| wider.class));
        Self { size: log.size.clone(), size_field: format!("{field}.size"), class, field }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct VolumePlan<'a> {
    pub role: VolumeRole,
    pub size: &'a Quantity,
    pub size_field: &'a str,
    pub class: Option<&'a String>,
    pub class_field: &'a str,
}

impl VolumePlan<'_> {
    /// Kubernetes writes its default class into a claim that names none.
    pub fn has_other_class(&self, claim: &Claim) -> bool {
        self.class.is_some_and(|class| claim.class.as_ref() != Some(class))
    }

    /// A driver may give more than was asked for, and a growth that has not happened can be taken back.
    pub fn is_smaller_than(&self, claim: &Claim) -> bool {
        [&claim.requested, &claim.capacity]
            .iter()
            .all(|size| size.as_ref().is_some_and(|it| it.units() > self.size.units()))
    }

    /// Whether only a new volume can be as planned.
    pub fn outdates(&self, claim: &Claim) -> bool {
        self.has_other_class(claim) || self.is_smaller_than(claim)
    }
}
