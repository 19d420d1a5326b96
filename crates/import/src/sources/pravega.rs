//! Pravega's `ZookeeperCluster`.

use serde_json::json;

use super::{Read, Source};
use crate::draft::{Draft, version_in_tag};
use crate::layer::{Layer, Product};
use crate::pod::Pod;
use crate::reader::Field;
use crate::storage;

pub(super) const SOURCE: Source = Source {
    kind: "ZookeeperCluster",
    api_versions: &["zookeeper.pravega.io/v1beta1"],
    product: Product { kind: "ZooKeeperCluster", container: "zookeeper", groups: "observers" },
    read: Read::Cluster(read),
};

const OLD_LABELS: [&str; 3] = ["app", "kind", "release"];
const PORTS: [(&str, u64); 5] =
    [("client", 2181), ("quorum", 2888), ("leader-election", 3888), ("metrics", 7000), ("admin-server", 8080)];
const SAME_SETTINGS: [&str; 12] = [
    "commitLogCount",
    "globalOutstandingLimit",
    "initLimit",
    "maxClientCnxns",
    "maxCnxns",
    "maxSessionTimeout",
    "minSessionTimeout",
    "preAllocSize",
    "snapCount",
    "snapSizeLimitInKb",
    "syncLimit",
    "tickTime",
];
const RENAMED_SETTINGS: [(&str, &str); 2] =
    [("autoPurgePurgeInterval", "autopurge.purgeInterval"), ("autoPurgeSnapRetainCount", "autopurge.snapRetainCount")];

fn read(draft: &mut Draft, root: &Field) {
    let spec = root.get("spec");
    image(draft, &spec.get("image"));
    draft.spec.set("replicas", spec.get("replicas").count().filter(|count| *count > 0).unwrap_or(3));
    let port = client_port(&spec.get("ports"));
    draft.join_at(&format!("{}-client", draft.name), draft.namespace, port);
    volume(&mut draft.spec, &spec);
    pods(draft, &spec);
    config(&mut draft.spec, &spec.get("config"));
    security(draft, &spec.at("config.additionalConfig"));

    spec.get("maxUnavailableReplicas").leave_unless(1, "the disruption budget lets one member go at a time");
    spec.get("kubernetesClusterDomain").leave_unless("cluster.local", "the operator finds the cluster's domain");
    spec.get("triggerRollingRestart").skip_default(false);
    for (probe, successes) in [("readinessProbe", 1), ("livenessProbe", 0)] {
        let default = json!({
            "failureThreshold": 3,
            "initialDelaySeconds": 10,
            "periodSeconds": 10,
            "successThreshold": successes,
            "timeoutSeconds": 10,
        });
        spec.get("probes").get(probe).leave_unless(default, "the operator has its own probes");
    }
    for service in ["adminServerService", "clientService", "headlessService"] {
        spec.get(service).leave_unless(json!({}), "add a Service of your own to spec.services");
    }
}

fn image(draft: &mut Draft, image: &Field) {
    image.get("repository").leave_unless("pravega/zookeeper", "the members run the official image");
    image.get("pullPolicy").leave_unless("Always", "the members run the official image");
    let tag = image.get("tag");
    // Pravega's own images are tagged as its operator is, with 0.x.
    let old = tag.text().and_then(version_in_tag).filter(|version| version.major >= 3);
    if old.is_none() {
        tag.leave("is not ZooKeeper's version");
        draft.note("The old ensemble must run ZooKeeper 3.6 or newer. The four-letter word srvr shows its version.");
    }
    let is_runnable = old.is_some_and(|old| draft.spec.flaw("version", old.to_string().into()).is_none());
    if is_runnable || draft.supplied.version.is_some() {
        draft.version(&tag, old, |old, _| old.line() >= (3, 6));
    } else {
        if let Some(old) = old {
            tag.leave(format!("the members cannot run {old}"));
        }
        if old.is_some_and(|old| old.line() < (3, 6)) {
            draft.need("Upgrade the old ensemble to ZooKeeper 3.6 or newer.");
        }
        draft.need("Choose the members' version of ZooKeeper, 3.8.x or 3.9.x, with --database-version.");
    }
}

fn client_port(ports: &Field) -> u64 {
    let mut client = PORTS[0].1;
    for port in ports.items() {
        let (name, number) = (&port.peek()["name"], port.get("containerPort"));
        if name == "client" {
            client = number.count().unwrap_or(client);
        }
        let usual = PORTS.iter().find(|(known, _)| name == known).map(|(_, number)| number);
        let mut default = json!({"name": name, "containerPort": usual});
        if port.get("protocol").exists() {
            default["protocol"] = "TCP".into();
        }
        port.leave_unless(default, "the members' ports are fixed, and clients connect to 2181");
    }
    client
}

fn volume(layer: &mut Layer, spec: &Field) {
    let persistence = spec.get("persistence");
    spec.get("storageType").leave_unless("persistence", storage::EPHEMERAL);
    spec.get("ephemeral").leave(storage::EPHEMERAL);
    storage::claim(layer, &persistence.get("spec"));
    storage::size_by_default(layer, "20Gi");
    let policy = persistence.get("reclaimPolicy");
    if let Some(policy) =
        policy.parse("must be Retain or Delete", |it| (it == "Retain" || it == "Delete").then_some(it))
    {
        layer.set("storage.retention", json!({"whenDeleted": policy, "whenScaled": policy}));
    }
}

fn pods(draft: &mut Draft, spec: &Field) {
    let (old, name) = (spec.get("pod"), draft.name);
    draft.spec.resources(&old.get("resources"));
    let mut pod = Pod::new(&mut draft.spec, &OLD_LABELS);
    for (keys, labels) in
        [("commonMetadata.labels", spec.get("labels")), ("podTemplate.metadata.labels", old.get("labels"))]
    {
        if !labels.skip_default(json!({"app": name, "release": name})) {
            pod.map(keys, &labels);
        }
    }
    pod.map("podTemplate.metadata.annotations", &old.get("annotations"));
    pod.placement(&old, &["imagePullSecrets", "nodeSelector", "tolerations"]);
    pod.security_context(&old.get("securityContext"));
    pod.env(&old.get("env"));
    pod.volumes(&spec.get("volumes"));
    pod.mounts(&spec.get("volumeMounts"));
    for list in ["containers", "initContainers"] {
        spec.get(list).items().iter().for_each(|container| pod.container(list, container));
    }
    if !old.get("terminationGracePeriodSeconds").skip_default(30) {
        pod.field("terminationGracePeriodSeconds", &old.get("terminationGracePeriodSeconds"));
    }
    let reason = "Pravega's operator makes this account, and it goes with the old resource; name one in podTemplate";
    old.get("serviceAccountName").leave_unless("default", reason);
    let shares_hosts = !pod.needs_own_host;
    draft.spec.set("allowSharedHosts", shares_hosts);
}

fn config(layer: &mut Layer, config: &Field) {
    // These come after `additionalConfig` in the old file, and so win. For each, 0 stands for the default.
    for (old, new) in SAME_SETTINGS.map(|key| (key, key)).into_iter().chain(RENAMED_SETTINGS) {
        let field = config.get(old);
        if !field.skip_default(0) && field.parse("must be a whole number", |value| value.as_i64()).is_some() {
            layer.setting(new, &field);
        }
    }
    let listens = config.get("quorumListenOnAllIPs");
    listens.leave_unless(false, "the members do so by default, since a new pod's name does not resolve at once");
    for (key, field) in config.get("additionalConfig").entries() {
        layer.setting(key, &field);
    }
}

fn security(draft: &mut Draft, additional: &Field) {
    let quorum_tls = &additional.peek()["sslQuorum"];
    if quorum_tls == "true" || quorum_tls == true {
        draft.need_peer_certificate(|_, _| {
            "It has tls.crt, tls.key and ca.crt, as PEM: a certificate that the old servers trust, and their authority."
                .to_owned()
        });
    } else {
        draft.spec.set("tls.peer.mode", "Disabled");
    }
    draft.spec.set("tls.client.mode", "Disabled");
    draft.spec.set("allowAnonymous", true);
    draft.note(
        "Clients get in with no TLS and no login, as they do to the old ensemble. Change spec.tls and \
         spec.allowAnonymous after the TakeOver.",
    );
    draft.note("The old servers skip ACLs, and the members enforce them. Check the znodes' ACLs before clients move.");
}
