//! A rack's StatefulSet. Kubernetes keeps its pods in being; only the operator restarts them.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::Arc;

use k8s_openapi::DeepMerge;
use k8s_openapi::api::core::v1::PodTemplateSpec;
use serde_json::{Value, json};

use crate::api::{Quantity, Resources};
use crate::cluster::{Cluster, Rack};
use crate::engine::Port;
use crate::launch::{
    BUNDLE_DIRECTORY, LAUNCHER_DIRECTORY, LAUNCHER_PORT, LaunchSettings, MOUNTED_DIRECTORY, PRIVATE_DIRECTORY,
    SETTINGS_FILE,
};
use crate::names::{GROUP_LABEL, LAUNCH_ANNOTATION, Names, RACK_LABEL, REVISION_ANNOTATION};
use crate::record::RECORD_KEY;
use crate::roster::ROSTER_KEY;
use crate::step::{Kind, Object};
use crate::topology::Settings;
use crate::{Engine, json, jvm, names};

pub(crate) fn stateful_set<E: Engine>(cluster: &Cluster<E>, rack: &Rack, replicas: u32) -> Object {
    let unclaimed = cluster.members_of(rack).filter(|member| member.ordinal < replicas && member.claim.is_none());
    let new_claims = unclaimed.map(|member| names::claim(member.name)).collect();
    Object { new_claims, ..Object::clone(&derived(cluster, rack, replicas)) }
}

/// The object itself is not kept for this, as it is larger than all else that is kept of a cluster.
pub(crate) fn stateful_set_applied<E: Engine>(cluster: &Cluster<E>, rack: &Rack, replicas: u32) -> Arc<String> {
    cluster.derive(inputs(cluster, rack, replicas), || render(cluster, rack, replicas).hash)
}

fn derived<E: Engine>(cluster: &Cluster<E>, rack: &Rack, replicas: u32) -> Arc<Object> {
    cluster.derive(inputs(cluster, rack, replicas), || render(cluster, rack, replicas))
}

fn inputs<E: Engine>(cluster: &Cluster<E>, rack: &Rack, replicas: u32) -> impl Hash {
    let (place, size) = ((rack.id, &rack.entry.group, &rack.entry.name), claim_size(cluster, rack).to_string());
    ("StatefulSet", place, &rack.template.source, size, replicas)
}

fn render<E: Engine>(cluster: &Cluster<E>, rack: &Rack, replicas: u32) -> Object {
    let of_rack = |mut labels: BTreeMap<String, String>| {
        labels.insert(GROUP_LABEL.to_owned(), rack.entry.group.clone());
        labels.insert(RACK_LABEL.to_owned(), rack.entry.name.clone());
        labels
    };
    let (labels, plan) = (of_rack(cluster.names.labels()), rack.template.plan);
    let template = overlaid(pod_template(cluster, rack, &labels), &plan.settings.pod_templates);
    let body = json!({
        "metadata": {"labels": labels},
        "spec": {
            "replicas": replicas,
            "serviceName": cluster.names.members_service(),
            "selector": {"matchLabels": of_rack(cluster.names.selector())},
            "podManagementPolicy": "Parallel",
            "updateStrategy": {"type": "OnDelete"},
            // `Delete` here would also fire on a stop, or on a scale by hand.
            "persistentVolumeClaimRetentionPolicy": {"whenScaled": "Retain", "whenDeleted": "Retain"},
            "template": template,
            "volumeClaimTemplates": [{
                "metadata": {"name": "data"},
                "spec": {
                    "accessModes": ["ReadWriteOnce"],
                    "storageClassName": plan.class,
                    "resources": {"requests": {"storage": claim_size(cluster, rack)}},
                },
            }],
        },
    });
    super::owned(cluster, Kind::StatefulSet, rack.id.to_owned(), body)
}

/// A claim template cannot be patched, so a new size waits until the StatefulSet is made again.
fn claim_size<'a, E: Engine>(cluster: &Cluster<'a, E>, rack: &Rack<'a>) -> &'a Quantity {
    let present = cluster.snapshot.objects.stateful_sets.get(rack.id).and_then(|set| set.claim_size.as_ref());
    present.filter(|size| **size != rack.target.plan.size).unwrap_or(&rack.target.plan.size)
}

fn overlaid(ours: Value, overlays: &[PodTemplateSpec]) -> Value {
    let mut template: PodTemplateSpec = serde_json::from_value(ours).expect("the generated template is well formed");
    for overlay in overlays {
        template.merge_from(overlay.clone());
    }
    json::value(&template)
}

fn pod_template<E: Engine>(cluster: &Cluster<E>, rack: &Rack, labels: &BTreeMap<String, String>) -> Value {
    let (names, installation) = (cluster.names, &cluster.snapshot.installation);
    let (settings, release) = (&rack.template.plan.settings, &rack.template.source.release);
    let resources = resources::<E>(settings);
    let launch = LaunchSettings {
        version: release.version,
        stage: release.stage.clone(),
        heap_mib: jvm::heap_mib(settings.heap.as_ref(), &resources),
        peer_tls: release.peer_tls,
        client_tls: settings.client_tls,
        config: settings.config.clone(),
        jvm_options: settings.jvm_options.clone(),
        own: settings.own.clone(),
    };
    let image = release.image.clone().unwrap_or_else(|| {
        let repository = installation.repository.as_deref().unwrap_or(E::INFO.repository);
        format!("{repository}:{}{}", E::INFO.tag_prefix, release.version)
    });
    let mut node_selector = settings.node_selector.clone();
    node_selector.extend(settings.zone.clone().map(|zone| ("topology.kubernetes.io/zone".to_owned(), zone)));
    let user = (!installation.platform_assigns_user).then_some(E::INFO.user);
    let own_host = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
        {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": names.selector()}},
    ]}});

    json!({
        "metadata": {
            "labels": labels,
            "annotations": {
                REVISION_ANNOTATION: rack.template.revision.to_string(),
                LAUNCH_ANNOTATION: json::text(&launch),
                "kubectl.kubernetes.io/default-container": E::INFO.name,
            },
        },
        "spec": {
            "nodeSelector": (!node_selector.is_empty()).then_some(node_selector),
            "affinity": (!settings.allow_shared_hosts).then_some(own_host),
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "terminationGracePeriodSeconds": E::INFO.grace_seconds,
            "securityContext": {
                "runAsNonRoot": true,
                "runAsUser": user,
                "runAsGroup": user,
                "fsGroup": user,
                "fsGroupChangePolicy": "OnRootMismatch",
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "initContainers": [{
                "name": "launcher",
                "image": installation.launcher_image,
                "args": (["install-launcher"].iter().chain(E::INFO.agents).collect::<Vec<_>>()),
                // The same as the server's, which costs nothing and keeps the pod's class of service.
                "resources": resources,
                "securityContext": unprivileged(),
                "volumeMounts": [{"name": "rackwright-launcher", "mountPath": LAUNCHER_DIRECTORY}],
            }],
            "containers": [server::<E>(&image, &resources, rack.template.plan.internal)],
            "volumes": volumes::<E>(names),
        },
    })
}

fn volumes<E: Engine>(names: &Names) -> Vec<Value> {
    let settings_field = format!("metadata.annotations['{LAUNCH_ANNOTATION}']");
    let ours = [
        json!({"name": "rackwright-launcher", "emptyDir": {}}),
        // In memory, because it holds private keys.
        json!({"name": "rackwright-private", "emptyDir": {"medium": "Memory"}}),
        json!({"name": "rackwright-secrets", "secret": {"secretName": names.bundle_secret()}}),
        json!({"name": "rackwright", "projected": {"sources": [
            {"configMap": {"name": names.record(), "items": [{"key": ROSTER_KEY, "path": ROSTER_KEY}]}},
            // Optional, since a server can start without it.
            {"configMap": {"name": names.record(), "items": [{"key": RECORD_KEY, "path": RECORD_KEY}], "optional": true}},
            {"downwardAPI": {"items": [{"path": SETTINGS_FILE, "fieldRef": {"fieldPath": settings_field}}]}},
        ]}}),
    ];
    let scratch = (0..E::INFO.scratch.len()).map(|at| json!({"name": format!("scratch-{at}"), "emptyDir": {}}));
    ours.into_iter().chain(scratch).collect()
}

fn mounts<E: Engine>() -> Vec<Value> {
    let ours = [
        json!({"name": "data", "mountPath": E::INFO.volume_path}),
        json!({"name": "rackwright-launcher", "mountPath": LAUNCHER_DIRECTORY, "readOnly": true}),
        json!({"name": "rackwright-private", "mountPath": PRIVATE_DIRECTORY}),
        json!({"name": "rackwright-secrets", "mountPath": BUNDLE_DIRECTORY, "readOnly": true}),
        json!({"name": "rackwright", "mountPath": MOUNTED_DIRECTORY, "readOnly": true}),
    ];
    let scratch = E::INFO.scratch.iter().enumerate();
    ours.into_iter()
        .chain(scratch.map(|(at, path)| json!({"name": format!("scratch-{at}"), "mountPath": path})))
        .collect()
}

fn server<E: Engine>(image: &str, resources: &Resources, internal: bool) -> Value {
    // A Service passes over the pods that lack its port by name, which no selector on groups could do.
    let client_port = if internal { Port { name: "direct", ..E::INFO.client_port } } else { E::INFO.client_port };
    let ports = [client_port].into_iter().chain(E::INFO.other_ports.iter().copied());
    let ports = ports.map(|port| (port.name, port.number)).chain([("launcher", LAUNCHER_PORT)]);
    let from_field = |name: &str, path: &str| json!({"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}});
    json!({
        "name": E::INFO.name,
        "image": image,
        "command": [format!("{LAUNCHER_DIRECTORY}/rackwright"), "launch", E::INFO.name],
        "env": [
            from_field("RACKWRIGHT_POD_NAME", "metadata.name"),
            from_field("RACKWRIGHT_POD_UID", "metadata.uid"),
            from_field("RACKWRIGHT_POD_IP", "status.podIP"),
        ],
        "ports": ports.map(|(name, number)| json!({"name": name, "containerPort": number, "protocol": "TCP"})).collect::<Value>(),
        "resources": resources,
        // There is no liveness probe: a server without a quorum is not helped by being killed.
        "readinessProbe": {
            "httpGet": {"path": "/ready", "port": LAUNCHER_PORT},
            "periodSeconds": 2,
            "timeoutSeconds": 3,
            "failureThreshold": 3,
        },
        "securityContext": unprivileged(),
        "volumeMounts": mounts::<E>(),
    })
}

fn unprivileged() -> Value {
    json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}})
}

/// The user's resources, with the engine's default request for any that they leave out.
fn resources<E: Engine>(settings: &Settings) -> Resources {
    let mut resources = settings.resources.clone();
    for (name, default) in [("cpu", E::INFO.default_cpu), ("memory", E::INFO.default_memory)] {
        if !resources.limits.contains_key(name) && !resources.requests.contains_key(name) {
            resources.requests.insert(name.to_owned(), Quantity::parse(default).expect("an engine's constant"));
        }
    }
    resources
}
