//! A cluster's topology, and how clients reach it.

use crate::api::crd::Rule;
use crate::api::database::{Database, Port};
use crate::api::names::Names;
use crate::api::parse::Spec;
use crate::api::refusal::Refusal;
use crate::engine::quorum;
use crate::view::topology::{Group, Topology};

/// The groups that a cluster has, such as datacenters or node pools.
pub trait Layout<E: Database> {
    /// The groups that a spec declares or implies. By default every member is a voter, and `replicas` counts them.
    fn groups(&self, spec: &Spec<E>) -> Result<Vec<Group>, Refusal> {
        Ok(vec![quorum::voters(spec)?])
    }

    /// CEL rules that reject a resource at `kubectl apply`. [`check_spec`](crate::Engine::check_spec) must refuse it
    /// too. The default goes with that of [`groups`](Self::groups).
    fn crd_rules(&self) -> Vec<Rule> {
        quorum::crd_rules(&E::INFO)
    }

    /// The Services for clients. The first is the one in status and in the connection Secret.
    fn services(&self, names: &Names, _topology: &Topology<E>) -> Vec<ClientService> {
        vec![ClientService { name: names.prefix.clone(), group: None, ports: vec![E::INFO.client_port] }]
    }

    /// The name of the action that deletes the racks of a group that the spec no longer has.
    fn group_removal(&self) -> &'static str {
        RACK_REMOVAL
    }
}

pub(crate) const RACK_REMOVAL: &str = "DeleteRack";

/// A Service that the operator makes for clients.
#[derive(Clone, Debug)]
pub struct ClientService {
    /// Its whole name, which should begin with [`Names::prefix`].
    pub name: String,
    /// Selects only this group's members.
    pub group: Option<String>,
    /// What it serves.
    pub ports: Vec<Port>,
}
