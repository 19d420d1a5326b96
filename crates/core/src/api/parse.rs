//! From a resource's JSON to a typed spec.

use serde_json::Value;

use super::database::Database;
use super::embedded::read;
use super::refusal::Refusal;
use super::spec::SharedSpec;
use super::tls::TlsMode;
use super::{conform, crd, network, services};

/// A cluster's spec. The shared fields and the engine's own stand side by side in the resource.
pub struct Spec<E: Database> {
    /// The fields that every engine has.
    pub shared: SharedSpec,
    /// The engine's own.
    pub own: E::Spec,
    /// Whether what it leaves unset has the safe default. A cluster of the first release keeps that release's.
    pub has_safe_defaults: bool,
}

impl<E: Database> Spec<E> {
    pub(crate) fn parse(spec: &Value) -> Result<Self, Refusal> {
        Ok(Self { shared: SharedSpec::read(spec)?, own: read(spec, "spec")?, has_safe_defaults: true })
    }

    /// How the members talk to clients.
    pub fn client_tls(&self) -> TlsMode {
        let modes = E::INFO.tls.client;
        let is_required = self.has_safe_defaults && modes.contains(&TlsMode::Required);
        self.shared.tls.client.mode.unwrap_or(if is_required { TlsMode::Required } else { modes[0] })
    }

    pub(crate) fn peer_tls(&self) -> TlsMode {
        self.shared.tls.peer.mode.unwrap_or(E::INFO.tls.peer[0])
    }

    /// Policies only add to each other, so a new one could open an older cluster that its own policy keeps closed.
    pub(crate) fn has_network_policy(&self) -> bool {
        self.shared.network_policy.enabled.unwrap_or(self.has_safe_defaults)
    }

    /// Everything that is wrong with a spec's shape, each with its exact field.
    pub(crate) fn check_shape(spec: &Value) -> Vec<Refusal> {
        let mut refusals = conform::check(spec, &crd::spec_schema::<E>(), "spec");
        refusals.extend(services::check_shape(spec));
        refusals.extend(network::check_shape(spec));
        refusals
    }
}

// Reading Kubernetes' types takes much code, which a generic function would compile again for each engine.
impl SharedSpec {
    fn read(spec: &Value) -> Result<Self, Refusal> {
        read(spec, "spec")
    }
}
