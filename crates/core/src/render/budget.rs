//! The disruption budget, which keeps node drains from taking a second member down.

use std::sync::Arc;

use k8s_openapi::api::policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::object::{self, Kind, Object};
use crate::api::names::POD_NAME_LABEL;
use crate::engine::contract::Engine;
use crate::view::cluster::Cluster;

#[derive(Hash)]
pub(crate) struct Budget<'a> {
    /// By name: a pod that waits for a permit must neither count as available nor block a drain.
    guarded: Vec<&'a str>,
    pub min_available: u32,
}

impl<'a> Budget<'a> {
    /// It is closed while the operator has a disruptive step of its own, until the database has recovered, and
    /// while an eviction would destroy a volume.
    pub fn of<E: Engine>(cluster: &Cluster<'a, E>) -> Option<Self> {
        let closed = Self::closed(cluster)?;
        let busy = cluster.record.slot.is_some()
            || cluster.doomed().next().is_some()
            || cluster.observation.recovering
            || cluster.first_endangered_volume().is_some();
        Some(Self { min_available: closed.min_available - u32::from(!busy), ..closed })
    }

    pub fn closed<E: Engine>(cluster: &Cluster<'a, E>) -> Option<Self> {
        let joined = || cluster.members.iter().filter(|member| member.is_joined());
        let guarded: Vec<&str> =
            joined().filter(|member| member.strange_volume().is_none()).map(|member| member.name).collect();
        if guarded.is_empty() || cluster.topology.spec.shared.disruption_budget.enabled == Some(false) {
            return None;
        }
        Some(Self { guarded, min_available: joined().count() as u32 })
    }

    pub fn object<E: Engine>(&self, cluster: &Cluster<E>) -> Object {
        let by_name = LabelSelectorRequirement {
            key: POD_NAME_LABEL.to_owned(),
            operator: "In".to_owned(),
            values: Some(self.guarded.iter().map(|name| (*name).to_owned()).collect()),
        };
        let selector =
            LabelSelector { match_labels: Some(cluster.names.selector()), match_expressions: Some(vec![by_name]) };
        let spec = Some(PodDisruptionBudgetSpec {
            min_available: Some(IntOrString::Int(self.min_available.cast_signed())),
            selector: Some(selector),
            ..PodDisruptionBudgetSpec::default()
        });
        let body = PodDisruptionBudget { spec, ..PodDisruptionBudget::default() };
        object::owned(cluster, Kind::PodDisruptionBudget, &cluster.names.prefix, body)
    }

    pub fn applied<E: Engine>(&self, cluster: &Cluster<E>) -> Arc<String> {
        cluster.derive(("budget", self), || self.object(cluster).hash)
    }
}
