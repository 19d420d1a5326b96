//! A cluster's topology, and how clients reach it.

use crate::api::crd::Rule;
use crate::api::database::{Database, Port};
use crate::api::names::Names;
use crate::api::parse::Spec;
use crate::api::refusal::Refusal;
use crate::engine::quorum;
use crate::view::topology::{Group, Settings, Topology};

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

    /// What else the clients' Secrets say, by key.
    fn connection_details(&self, _topology: &Topology<E>) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// The share of these members' memory that is their heap, unless the spec gives one.
    fn heap_percent(&self, _settings: &Settings) -> u8 {
        50
    }

    /// The image's folders that a start changes, of which these members get a copy. Each start finds it as the image has it.
    fn copied_folders(&self, _settings: &Settings, _uses_bucket: bool) -> Vec<String> {
        Vec::new()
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
