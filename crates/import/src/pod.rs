//! What the old resources say about pods, as `podTemplate`.

use serde_json::{Value, json};

use crate::layer::{GIVEN_TWICE, Layer, push};
use crate::reader::Field;
use crate::{jvm, storage};

/// The old operators select pods by keys under these, or set them themselves.
const OLD_DOMAINS: [&str; 6] =
    ["app.kubernetes.io", "cassandra.datastax.com", "k8s.elastic.co", "k8ssandra.io", "opensearch.org", "opster.io"];
/// The fields of a pod's spec that mean the same around our container.
const PLAIN_FIELDS: [&str; 12] = [
    "automountServiceAccountToken",
    "dnsConfig",
    "dnsPolicy",
    "hostAliases",
    "imagePullSecrets",
    "nodeSelector",
    "priorityClassName",
    "runtimeClassName",
    "schedulerName",
    "serviceAccountName",
    "terminationGracePeriodSeconds",
    "tolerations",
];
const OPTION_VARIABLES: [&str; 6] =
    ["ES_JAVA_OPTS", "JVMFLAGS", "JVM_EXTRA_OPTS", "JVM_OPTS", "OPENSEARCH_JAVA_OPTS", "SERVER_JVMFLAGS"];
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
pub const OLD_IMAGE: &str = "the members run the official image, unless you set spec.image";
const SELECTS_OLD_PODS: &str = "selects the old pods; racks and allowSharedHosts spread the members";
const RUNS_AS_ROOT: &str = "needs root or privileges, which the members' pods do not have";

/// Fills one layer's `podTemplate`. Volumes must come before what mounts them.
pub struct Pod<'l, 'a> {
    pub layer: &'l mut Layer<'a>,
    /// Further keys by which the old operator or its Services select pods.
    old_labels: &'l [&'l str],
    /// Whether the old pods had to be on different hosts.
    pub needs_own_host: bool,
    /// The variables with dots in their names, which a search image takes for settings.
    pub settings: Vec<(String, Field<'l>)>,
}

impl<'l, 'a> Pod<'l, 'a> {
    pub fn new(layer: &'l mut Layer<'a>, old_labels: &'l [&'l str]) -> Self {
        Self { layer, old_labels, needs_own_host: false, settings: Vec::new() }
    }

    /// A whole pod template. `is_dealt_with` is offered each container first.
    pub fn template(&mut self, template: &Field<'l>, mut is_dealt_with: impl FnMut(&Field) -> bool) {
        self.tags("podTemplate.metadata", &template.get("metadata"));
        let spec = template.get("spec");
        self.placement(&spec, &PLAIN_FIELDS);
        self.security_context(&spec.get("securityContext"));
        spec.get("hostNetwork").leave_unless(false, "the members have addresses of their own");
        self.volumes(&spec.get("volumes"));
        for list in ["containers", "initContainers"] {
            for container in spec.get(list).items() {
                if !is_dealt_with(&container) {
                    self.container(list, &container);
                }
            }
        }
    }

    /// The `labels` and `annotations` of `from`, into the map at `keys`.
    pub fn tags(&mut self, keys: &str, from: &Field) {
        self.map(&format!("{keys}.labels"), &from.get("labels"));
        self.map(&format!("{keys}.annotations"), &from.get("annotations"));
    }

    /// Labels or annotations.
    pub fn map(&mut self, keys: &str, from: &Field) {
        for (key, field) in from.entries() {
            let earlier = &self.layer.get(keys)[key];
            if self.is_old(key) {
                field.leave("the old operator or its Services could take the members for their own by it");
            } else if !earlier.is_null() && earlier != field.peek() {
                field.leave(GIVEN_TWICE);
            } else {
                self.layer.place(keys)[key] = field.text().unwrap_or_default().into();
            }
        }
    }

    fn is_old(&self, key: &str) -> bool {
        let domain = key.split_once('/').map_or("", |(domain, _)| domain);
        self.old_labels.contains(&key) || OLD_DOMAINS.iter().any(|old| domain.ends_with(old))
    }

    /// Affinities, spread constraints and these plain fields, from a map that names them as a pod's spec does.
    pub fn placement(&mut self, from: &Field, plain: &[&str]) {
        plain.iter().for_each(|key| self.field(key, &from.get(key)));
        self.affinity(&from.get("affinity"));
        for constraint in from.get("topologySpreadConstraints").items() {
            if self.selects_old_pods(constraint.peek()) {
                constraint.leave(SELECTS_OLD_PODS);
            } else {
                self.item("topologySpreadConstraints", &constraint);
            }
        }
    }

    pub fn affinity(&mut self, affinity: &Field) {
        self.field("affinity.nodeAffinity", &affinity.get("nodeAffinity"));
        for kind in ["podAffinity", "podAntiAffinity"] {
            for strength in [REQUIRED, PREFERRED] {
                for item in affinity.get(kind).get(strength).items() {
                    let term = item.peek().get("podAffinityTerm").unwrap_or(item.peek());
                    if self.selects_old_pods(term) {
                        let is_by_host = term["topologyKey"] == "kubernetes.io/hostname";
                        self.needs_own_host |= is_by_host && (kind, strength) == ("podAntiAffinity", REQUIRED);
                        item.leave(SELECTS_OLD_PODS);
                    } else {
                        self.item(&format!("affinity.{kind}.{strength}"), &item);
                    }
                }
            }
        }
    }

    fn selects_old_pods(&self, term: &Value) -> bool {
        let selector = &term["labelSelector"];
        let labels = selector["matchLabels"].as_object().into_iter().flat_map(|labels| labels.keys());
        let expressions = selector["matchExpressions"].as_array().into_iter().flatten();
        labels.map(String::as_str).chain(expressions.filter_map(|it| it["key"].as_str())).any(|key| self.is_old(key))
    }

    /// One field of the pod's spec, as it is.
    pub fn field(&mut self, keys: &str, field: &Field) {
        let place = format!("podTemplate.spec.{keys}");
        if !self.layer.get(&place).is_null() {
            field.leave(GIVEN_TWICE);
        } else if self.accepts(keys, field.peek().clone(), field) {
            self.layer.set(&place, field.peek().clone());
        }
    }

    /// One item of a list in the pod's spec, as it is.
    pub fn item(&mut self, keys: &str, field: &Field) {
        self.item_as(keys, field.peek().clone(), field);
    }

    /// Whether the item, which stands for the field, is carried over.
    pub fn item_as(&mut self, keys: &str, item: Value, field: &Field) -> bool {
        let is_accepted = self.accepts(keys, json!([item]), field);
        if is_accepted {
            self.layer.push(&format!("podTemplate.spec.{keys}"), item);
        }
        is_accepted
    }

    /// Takes the field, or leaves it for the engine's reason.
    fn accepts(&self, keys: &str, value: Value, field: &Field) -> bool {
        if field.take().is_none_or(|given| *given == "") {
            return false;
        }
        let spec = keys.rsplit('.').fold(value, |inner, key| json!({key: inner}));
        self.layer.flaw("podTemplate", json!({"spec": spec})).map(|flaw| field.leave(flaw)).is_none()
    }

    fn accepts_in_main(&self, key: &str, value: Value, field: &Field) -> bool {
        self.accepts("containers", json!([{"name": self.layer.product.container, key: value}]), field)
    }

    pub fn security_context(&mut self, context: &Field) {
        if needs_root(context.peek()) { context.leave(RUNS_AS_ROOT) } else { self.field("securityContext", context) }
    }

    pub fn volumes(&mut self, volumes: &Field) {
        for volume in volumes.items() {
            match volume.peek()["name"].as_str() {
                Some("data" | "elasticsearch-data" | "server-data") => volume.leave(storage::EPHEMERAL),
                _ => self.item("volumes", &volume),
            }
        }
    }

    fn has_volume(&self, mount: &Value) -> bool {
        let volumes = self.layer.get("podTemplate.spec.volumes").as_array();
        volumes.into_iter().flatten().any(|volume| volume["name"] == mount["name"])
    }

    /// `list` is `containers` or `initContainers`.
    pub fn container(&mut self, list: &str, container: &Field<'l>) {
        let given = container.peek();
        if list == "containers" && given["name"] == self.layer.product.container {
            self.main(container);
        } else if needs_root(&given["securityContext"]) {
            container.leave(RUNS_AS_ROOT);
        } else if given["image"].is_null() {
            container.leave("has no image, so it is the old operator's or runs in the old image");
        } else if !given["volumeMounts"].as_array().into_iter().flatten().all(|mount| self.has_volume(mount)) {
            container.leave("mounts a volume of the old operator, and the members' files are laid out differently");
        } else {
            self.item(list, container);
        }
    }

    fn main(&mut self, container: &Field<'l>) {
        container.get("name").take();
        container.get("image").leave(OLD_IMAGE);
        self.layer.resources(&container.get("resources"));
        self.env(&container.get("env"));
        self.mounts(&container.get("volumeMounts"));
        for key in ["envFrom", "imagePullPolicy", "securityContext"] {
            self.main_field(key, &container.get(key));
        }
        if container.get("envFrom").exists() {
            container.get("envFrom").leave("is copied, but a heap, options or settings in it are not read");
        }
    }

    /// One field of the database's container, as it is.
    pub fn main_field(&mut self, key: &str, field: &Field) {
        if needs_root(field.peek()) {
            field.leave(RUNS_AS_ROOT);
        } else if self.accepts_in_main(key, field.peek().clone(), field) {
            self.layer.main_container()[key] = field.peek().clone();
        }
    }

    pub fn mounts(&mut self, mounts: &Field) {
        for mount in mounts.items() {
            if !self.has_volume(mount.peek()) {
                mount.leave("its volume is not carried over");
            } else if self.accepts_in_main("volumeMounts", json!([mount.peek()]), &mount) {
                push(&mut self.layer.main_container()["volumeMounts"], mount.peek().clone());
            }
        }
    }

    /// The images' start scripts take the heap, options and settings from variables. Ours do not run.
    pub fn env(&mut self, env: &Field<'l>) {
        for variable in env.items() {
            let (name, value) = (variable.get("name").required().text().unwrap_or_default(), variable.get("value"));
            let is_heap = ["ZK_SERVER_HEAP", "MAX_HEAP_SIZE"].contains(&name);
            let is_setting = name.contains('.') && self.layer.product.groups == "nodePools";
            if (is_heap || is_setting || OPTION_VARIABLES.contains(&name)) && !value.exists() {
                variable
                    .leave(format!("the resource does not have the value of {name:?}; set it in the spec yourself"));
            } else if is_heap {
                let unit = if name == "ZK_SERVER_HEAP" { "m" } else { "" };
                let size = |value: &Value| jvm::size(&format!("{}{unit}", value.as_str()?));
                jvm::heap(self.layer, &value, value.parse("must be a size of the heap, in quotes", size));
            } else if OPTION_VARIABLES.contains(&name) {
                jvm::line(self.layer, &value);
            } else if is_setting {
                self.settings.push((name.to_owned(), value));
            } else if self.accepts_in_main("env", json!([variable.peek()]), &variable) {
                self.declare(variable.peek().clone());
            }
        }
    }

    pub fn declare(&mut self, variable: Value) {
        self.layer.variables.extend(variable["name"].as_str().map(str::to_owned));
        push(&mut self.layer.main_container()["env"], variable);
    }
}

fn needs_root(context: &Value) -> bool {
    context["privileged"] == true || context["runAsUser"] == 0
}
