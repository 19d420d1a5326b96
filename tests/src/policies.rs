//! Holding every connection between pods against the NetworkPolicies, which the lab's network does not enforce.
//!
//! The tests and the kubelets call from the nodes, which Kubernetes always lets in.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use futures::StreamExt;
use futures::stream::select_all;
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use k8s_openapi::api::networking::v1::{NetworkPolicy, NetworkPolicyIngressRule, NetworkPolicyPeer};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::core::{Selector, SelectorExt};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, ResourceExt};
use regex_lite::Regex;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use crate::lab::OPERATOR_NAMESPACE;
use crate::namespace::Namespace;
use crate::pod;

/// Runs `body`, and then fails if a policy forbids a connection that was made. The error names each.
pub(crate) async fn uphold(namespace: &Namespace, body: impl Future<Output = Result<()>>) -> Result<()> {
    let mut seen = Seen::default();
    tokio::select! {
        outcome = body => outcome?,
        outcome = seen.gather(namespace) => outcome?,
    }
    let between_pods = seen
        .connections
        .iter()
        .filter_map(|(from, to, port, changes)| Some((seen.pods.get(from)?, seen.pods.get(to)?, *port, *changes)));
    println!(
        "{} kinds of connection between pods were held against {} versions of policies",
        between_pods.clone().count(),
        seen.policies.len()
    );
    let forbidden = between_pods.filter(|(from, to, port, changes)| {
        !seen.allows(from, to, *port, *changes) && !seen.is_retired(from, *changes)
    });
    let forbidden = BTreeSet::from_iter(
        forbidden.map(|(from, to, port, _)| format!("{} to {}:{port}", from.name_any(), to.name_any())),
    );
    ensure!(forbidden.is_empty(), "a NetworkPolicy forbids: {forbidden:#?}");
    Ok(())
}

#[derive(Default)]
struct Seen {
    /// Those of the test and of the operator.
    pods: BTreeMap<IpAddr, Pod>,
    /// Every version of each, oldest first.
    policies: Vec<NetworkPolicy>,
    /// The caller, the address and port behind any Service, and how many `policies` there were by then.
    connections: BTreeSet<(IpAddr, IpAddr, u16, usize)>,
    /// The resource version of the first record that has no outsiders any longer.
    taken_over_at: Option<u64>,
}

impl Seen {
    /// Returns only with an error.
    async fn gather(&mut self, namespace: &Namespace) -> Result<()> {
        let mut pods = select_all([&namespace.name, OPERATOR_NAMESPACE].map(|name| {
            let api = Api::<Pod>::namespaced(namespace.lab.client.clone(), name);
            watcher(api, Default::default()).default_backoff().applied_objects().boxed()
        }));
        let policies = watcher(namespace.api::<NetworkPolicy>(), Default::default());
        let mut policies = policies.default_backoff().applied_objects().boxed();
        let records = watcher(namespace.api::<ConfigMap>(), Default::default());
        let mut records = records.default_backoff().applied_objects().boxed();
        let mut conntrack = Command::new("conntrack");
        conntrack.args(["--event", "--event-mask=NEW", "--proto=tcp", "--buffer-size=16777216"]);
        let mut conntrack = conntrack.stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true).spawn()?;
        let mut events = BufReader::new(conntrack.stdout.take().context("no standard output")?).lines();
        // Each has the request's addresses, and then the reply's.
        let ends = Regex::new(r"src=(\S+) .* src=(\S+) dst=\S+ sport=(\d+)")?;
        loop {
            tokio::select! {
                Some(Ok(pod)) = pods.next() => self.pods.extend(pod::address(&pod).map(|address| (address, pod))),
                Some(Ok(policy)) = policies.next() => self.policies.push(policy),
                Some(Ok(record)) = records.next() => self.taken_over_at = self.taken_over_at.or(taken_over_at(&record)),
                event = events.next_line() => {
                    let event = event?.context("conntrack has ended")?;
                    let (_, [from, to, port]) = ends.captures(&event).with_context(|| format!("conntrack says {event}"))?.extract();
                    self.connections.insert((from.parse()?, to.parse()?, port.parse()?, self.policies.len()));
                }
            }
        }
    }

    /// An old server goes on calling its former peers until it is deleted, and a policy is right to keep it out.
    fn is_retired(&self, caller: &Pod, changes: usize) -> bool {
        let is_old_server = caller.owner_references().iter().any(|owner| owner.kind == "StatefulSet")
            && !caller.labels().contains_key("rackwright.io/cluster");
        let policy = self.policies[..changes].last().and_then(version);
        is_old_server && self.taken_over_at.zip(policy).is_some_and(|(taken_over, policy)| taken_over < policy)
    }

    fn allows(&self, from: &Pod, to: &Pod, port: u16, changes: usize) -> bool {
        // A policy that came later counts in its first version, since its news may have been slower than the connection's.
        let (earlier, later) = self.policies.split_at(changes);
        let current = BTreeMap::from_iter(later.iter().rev().chain(earlier).map(|policy| (policy.name_any(), policy)));
        let in_namespace = current.into_values().filter(|policy| policy.namespace() == to.namespace());
        let specs = in_namespace.filter_map(|policy| policy.spec.as_ref());
        let selecting = Vec::from_iter(specs.filter(|spec| selects(&spec.pod_selector, to.labels())));
        selecting.is_empty()
            || selecting.iter().flat_map(|spec| spec.ingress.iter().flatten()).any(|rule| admits(rule, from, to, port))
    }
}

fn taken_over_at(record: &ConfigMap) -> Option<u64> {
    let stored: Value = serde_json::from_str(record.data.as_ref()?.get("record.json")?).ok()?;
    version(record).filter(|_| stored["outside"]["stage"] == "TakenOver")
}

/// The lab has one etcd, so these are in order across kinds.
fn version(object: &impl ResourceExt) -> Option<u64> {
    object.resource_version()?.parse().ok()
}

/// A list that is missing or empty stands for all.
fn admits(rule: &NetworkPolicyIngressRule, from: &Pod, to: &Pod, port: u16) -> bool {
    let (ports, peers) = (rule.ports.as_deref().unwrap_or_default(), rule.from.as_deref().unwrap_or_default());
    let namespace = [("kubernetes.io/metadata.name".to_owned(), from.namespace().unwrap_or_default())].into();
    let is_caller = |peer: &NetworkPolicyPeer| {
        let is_in_scope = peer.namespace_selector.is_some() || from.namespace() == to.namespace();
        peer.ip_block.is_none()
            && is_in_scope
            && selects(&peer.namespace_selector, &namespace)
            && selects(&peer.pod_selector, from.labels())
    };
    (ports.is_empty() || ports.iter().any(|it| it.port == Some(IntOrString::Int(port.into()))))
        && (peers.is_empty() || peers.iter().any(is_caller))
}

fn selects(selector: &Option<LabelSelector>, labels: &BTreeMap<String, String>) -> bool {
    Selector::try_from(selector.clone().unwrap_or_default()).is_ok_and(|selector| selector.matches(labels))
}
