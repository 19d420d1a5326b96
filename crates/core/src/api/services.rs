//! `spec.services` and `spec.memberServices`. The doc comments are what `kubectl explain` prints.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1 as kubernetes;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::database::Info;
use super::embedded::read_strictly;
use super::refusal::Refusal;

const SERVICE_NAME: &str = "^[a-z]([-a-z0-9]*[a-z0-9])?$";
pub(crate) const HEADLESS: &str = "None";
const LOAD_BALANCER: &str = "LoadBalancer";
const NODE_PORT: &str = "NodePort";

/// An extra Service for clients.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ServiceSpec {
    /// The Service's name, exactly.
    #[schemars(length(max = 63), pattern(SERVICE_NAME))]
    pub name: String,
    /// The group whose members it selects. Default: those that serve clients.
    pub group: Option<String>,
    /// The Service's annotations.
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
    /// A Service spec, without a selector. Default ports: the database's client ports.
    #[serde(default)]
    #[schemars(schema_with = "super::embedded::free_form_object")]
    pub spec: kubernetes::ServiceSpec,
}

/// A Service for each member, named as its pod is.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct MemberServices {
    /// Each Service's annotations.
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
    /// A Service spec, without a selector. Default ports: the database's client port.
    #[serde(default)]
    #[schemars(schema_with = "super::embedded::free_form_object")]
    pub spec: kubernetes::ServiceSpec,
}

/// What Kubernetes lets no edit of a Service change.
#[derive(Clone, Debug, Default)]
pub struct ServiceIdentity {
    /// Its cluster IP, or `None` in so many words.
    pub cluster_ip: Option<String>,
    family: Option<String>,
    /// The class, of one that is a load balancer.
    balancer: Option<Option<String>>,
}

impl ServiceIdentity {
    /// That of a stored Service, or of one that is asked for.
    pub fn of(spec: &kubernetes::ServiceSpec) -> Self {
        Self {
            cluster_ip: spec
                .cluster_ip
                .clone()
                .or_else(|| spec.cluster_ips.as_ref()?.first().cloned())
                .filter(|ip| !ip.is_empty()),
            family: spec.ip_families.as_ref().and_then(|families| families.first()).cloned(),
            balancer: is_of_type(spec, LOAD_BALANCER).then(|| spec.load_balancer_class.clone()),
        }
    }

    /// Whether the stored Service can be edited into the one of this manifest.
    pub fn can_become(&self, manifest: &Value) -> bool {
        let wanted = Self::of(&Deserialize::deserialize(&manifest["spec"]).unwrap_or_default());
        let agree = |own: &Option<String>, other: &Option<String>| own.is_none() || other.is_none() || own == other;
        self.is_headless() == wanted.is_headless()
            && agree(&self.cluster_ip, &wanted.cluster_ip)
            && agree(&self.family, &wanted.family)
            // A webhook can fill the class in.
            && wanted.balancer.flatten().zip(self.balancer.as_ref()).is_none_or(|(class, own)| *own == Some(class))
    }

    fn is_headless(&self) -> bool {
        self.cluster_ip.as_deref() == Some(HEADLESS)
    }
}

fn is_of_type(spec: &kubernetes::ServiceSpec, kind: &str) -> bool {
    spec.type_.as_deref() == Some(kind)
}

/// Where clients reach it: a load balancer's address once it has one, and else the cluster IP.
pub fn service_address(service: &kubernetes::Service) -> Option<String> {
    let spec = service.spec.as_ref()?;
    if !is_of_type(spec, LOAD_BALANCER) {
        return spec.cluster_ip.clone().filter(|ip| ip != HEADLESS);
    }
    let ingress = service.status.as_ref()?.load_balancer.as_ref()?.ingress.as_ref()?.first()?;
    ingress.ip.clone().or(ingress.hostname.clone())
}

pub(super) fn check_shape(spec: &Value) -> Vec<Refusal> {
    let extra = spec["services"].as_array().into_iter().flatten().enumerate();
    let all = extra.map(|(at, service)| (format!("spec.services[{at}].spec"), &service["spec"]));
    let all = all.chain([("spec.memberServices.spec".to_owned(), &spec["memberServices"]["spec"])]);
    let given = all.filter(|(_, spec)| spec.is_object());
    given
        .filter_map(|(field, spec)| read_strictly(spec, &field).map_or_else(Some, |spec| check(&spec, &field)))
        .collect()
}

fn check(spec: &kubernetes::ServiceSpec, field: &str) -> Option<Refusal> {
    let is_exposed = is_of_type(spec, LOAD_BALANCER) || is_of_type(spec, NODE_PORT);
    (is_exposed && ServiceIdentity::of(spec).is_headless())
        .then(|| Refusal::new(format!("{field}.clusterIP"), "only a Service of the type ClusterIP can be headless"))
}

impl MemberServices {
    pub(crate) fn check(&self, info: &Info) -> Vec<Refusal> {
        const ONE_EACH: &str = "no two Services can share this";
        let (spec, identity) = (&self.spec, ServiceIdentity::of(&self.spec));
        let ports = || spec.ports.iter().flatten();
        let (announces, port) = (info.announces_address, i32::from(info.client_port.number));
        let announced = format!("each member tells clients its Service's own address, and the port {port}");
        let flaws = [
            ("selector", spec.selector.is_some(), "the operator sets the selector"),
            ("clusterIP", identity.cluster_ip.is_some() && !identity.is_headless(), ONE_EACH),
            ("externalIPs", spec.external_ips.is_some(), ONE_EACH),
            ("loadBalancerIP", spec.load_balancer_ip.is_some(), ONE_EACH),
            ("healthCheckNodePort", spec.health_check_node_port.is_some(), ONE_EACH),
            ("ports", ports().any(|it| it.node_port.is_some()), "no two Services can share a nodePort"),
            ("clusterIP", announces && identity.is_headless(), &announced),
            ("type", announces && (is_of_type(spec, NODE_PORT) || is_of_type(spec, "ExternalName")), &announced),
            ("ports", announces && spec.ports.is_some() && ports().all(|it| it.port != port), &announced),
        ];
        let found = flaws.into_iter().filter(|(_, holds, _)| *holds);
        found.map(|(field, _, message)| Refusal::new(format!("spec.memberServices.spec.{field}"), message)).collect()
    }
}
