//! A rack's pod template: the launcher, the server and their volumes, with the user's templates merged over them.

use std::collections::BTreeMap;

use k8s_openapi::DeepMerge;
use k8s_openapi::api::core::v1::{
    Affinity, Capabilities, Container, ContainerPort, EnvVar, EnvVarSource, HTTPGetAction, PodAffinityTerm,
    PodAntiAffinity, PodSecurityContext, PodSpec, PodTemplateSpec, Probe, ResourceRequirements, SeccompProfile,
    SecurityContext,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::{claims, common_metadata, mesh, mounts};
use crate::api::database::{Info, Port};
use crate::api::jvm;
use crate::api::names::{LAUNCH_ANNOTATION, Names, REVISION_ANNOTATION, TEMPLATE_ANNOTATION};
use crate::api::quantity::Quantity;
use crate::api::spec::Resources;
use crate::engine::contract::Engine;
use crate::engine::launch::{LAUNCHER_DIRECTORY, LAUNCHER_PORT};
use crate::stored::launch_settings::LaunchSettings;
use crate::support::json;
use crate::view::cluster::Cluster;
use crate::view::rack::Rack;
use crate::view::snapshot::Installation;
use crate::view::topology::Settings;

pub(super) fn template<E: Engine>(
    cluster: &Cluster<E>,
    rack: &Rack,
    labels: BTreeMap<String, String>,
) -> PodTemplateSpec {
    let settings = &rack.template.plan.settings;
    let resources = resources::<E>(settings);
    let launch = launch_settings(cluster, rack, &resources);
    let annotations = [
        (REVISION_ANNOTATION, rack.template.revision.to_string()),
        (LAUNCH_ANNOTATION, json::text(&launch)),
        ("kubectl.kubernetes.io/default-container", E::INFO.name.to_owned()),
    ];
    let annotations = Some(annotations.map(|(key, value)| (key.to_owned(), value)).into());
    let mut metadata = ObjectMeta { labels: Some(labels), annotations, ..ObjectMeta::default() };
    common_metadata::for_pods(cluster, rack).add_to(&mut metadata);
    let mut template =
        PodTemplateSpec { metadata: Some(metadata), spec: Some(spec(cluster, rack, &resources, &launch)) };
    claims::mount_stores(
        template.spec.get_or_insert_default(),
        settings.store.as_ref(),
        cluster.record.restore.as_deref(),
    );
    // The revision stands for the overlays.
    let hash = json::hash_of_text(&json::text(&template));
    let annotations = template.metadata.get_or_insert_default().annotations.get_or_insert_default();
    annotations.insert(TEMPLATE_ANNOTATION.to_owned(), hash);
    settings.pod_templates.iter().for_each(|overlay| template.merge_from(PodTemplateSpec::clone(overlay)));
    mesh::exempt_tunnels(&E::INFO, template.metadata.get_or_insert_default());
    template
}

fn launch_settings<E: Engine>(cluster: &Cluster<E>, rack: &Rack, resources: &Resources) -> LaunchSettings {
    let (settings, release) = (&rack.plan().settings, &rack.template.source.release);
    let mut stores = settings.store.iter().chain(cluster.record.restore.iter().map(|restore| &restore.store));
    LaunchSettings {
        version: release.version,
        stage: release.stage.clone(),
        heap_mib: jvm::heap_mib(settings.heap.as_ref(), resources, E::LAYOUT.heap_percent(settings)),
        peer_tls: release.peer_tls,
        client_tls: settings.client_tls,
        config: settings.config.clone(),
        jvm_options: settings.jvm_options.clone(),
        own: settings.own.clone(),
        store: settings.store.clone(),
        has_log_volume: rack.plan().log.is_some(),
        copied_folders: E::LAYOUT.copied_folders(settings, stores.any(|store| store.claim_name.is_none())),
        variables: settings.variables::<E>(),
    }
}

fn spec<E: Engine>(cluster: &Cluster<E>, rack: &Rack, resources: &Resources, launch: &LaunchSettings) -> PodSpec {
    let (installation, settings) = (&cluster.snapshot.installation, &rack.template.plan.settings);
    let mut node_selector = settings.node_selector.clone();
    node_selector.extend(settings.zone.clone().map(|zone| ("topology.kubernetes.io/zone".to_owned(), zone)));
    let needs_own_user = E::INFO.pod.needs_own_user && rack.template.source.release.image.is_none();
    let user = (needs_own_user || !installation.platform_assigns_user).then_some(E::INFO.pod.user);
    let server = server(&E::INFO, installation, rack, resources, launch);
    let copier = (!launch.copied_folders.is_empty()).then(|| copier(&server, resources, launch));
    PodSpec {
        node_selector: (!node_selector.is_empty()).then_some(node_selector),
        affinity: (!settings.allow_shared_hosts).then(|| own_host(cluster.names)),
        automount_service_account_token: Some(false),
        enable_service_links: Some(false),
        termination_grace_period_seconds: Some(E::INFO.pod.grace_seconds),
        security_context: Some(PodSecurityContext {
            run_as_non_root: Some(true),
            run_as_user: user,
            run_as_group: user,
            fs_group: user,
            fs_group_change_policy: Some("OnRootMismatch".to_owned()),
            seccomp_profile: Some(SeccompProfile { type_: "RuntimeDefault".to_owned(), localhost_profile: None }),
            ..PodSecurityContext::default()
        }),
        init_containers: Some([launcher(&E::INFO, installation, resources)].into_iter().chain(copier).collect()),
        containers: vec![server],
        volumes: Some(mounts::volumes(&E::INFO, cluster.names, launch)),
        ..PodSpec::default()
    }
}

fn own_host(names: &Names) -> Affinity {
    let term = PodAffinityTerm {
        topology_key: "kubernetes.io/hostname".to_owned(),
        label_selector: Some(LabelSelector { match_labels: Some(names.selector()), match_expressions: None }),
        ..PodAffinityTerm::default()
    };
    let apart =
        PodAntiAffinity { required_during_scheduling_ignored_during_execution: Some(vec![term]), ..Default::default() };
    Affinity { pod_anti_affinity: Some(apart), ..Affinity::default() }
}

/// It asks for the server's resources, which costs nothing and keeps the pod's class of service.
fn launcher(info: &Info, installation: &Installation, resources: &Resources) -> Container {
    Container {
        args: Some(["install-launcher"].iter().chain(info.pod.agents).map(|argument| (*argument).to_owned()).collect()),
        volume_mounts: Some(mounts::of_launcher()),
        ..unprivileged("launcher", installation.launcher_image.clone(), resources)
    }
}

fn copier(server: &Container, resources: &Resources, launch: &LaunchSettings) -> Container {
    Container {
        command: Some(vec![format!("{LAUNCHER_DIRECTORY}/rackwright"), "copy-folders".to_owned()]),
        args: Some(launch.copied_folders.clone()),
        volume_mounts: Some(mounts::of_copier(launch)),
        ..unprivileged("copy-folders", server.image.clone().unwrap_or_default(), resources)
    }
}

fn server(
    info: &Info,
    installation: &Installation,
    rack: &Rack,
    resources: &Resources,
    launch: &LaunchSettings,
) -> Container {
    let release = &rack.template.source.release;
    let image = release.image.clone().unwrap_or_else(|| {
        let repository = installation.repository.as_deref().unwrap_or(info.repository);
        format!("{repository}:{}{}", info.tag_prefix, release.version)
    });
    let from_field = |name: &str, path: &str| EnvVar {
        name: name.to_owned(),
        value_from: Some(EnvVarSource { field_ref: Some(mounts::field(path)), ..EnvVarSource::default() }),
        value: None,
    };
    let ready = HTTPGetAction {
        path: Some("/ready".to_owned()),
        port: IntOrString::Int(LAUNCHER_PORT.into()),
        ..HTTPGetAction::default()
    };
    Container {
        command: Some(vec![format!("{LAUNCHER_DIRECTORY}/rackwright"), "launch".to_owned(), info.name.to_owned()]),
        env: Some(vec![
            from_field("RACKWRIGHT_POD_NAME", "metadata.name"),
            from_field("RACKWRIGHT_POD_UID", "metadata.uid"),
            from_field("RACKWRIGHT_POD_IP", "status.podIP"),
        ]),
        ports: Some(ports(info, rack.template.plan.internal)),
        // There is no liveness probe: a server without a quorum is not helped by being killed.
        readiness_probe: Some(Probe {
            http_get: Some(ready),
            period_seconds: Some(2),
            timeout_seconds: Some(3),
            failure_threshold: Some(3),
            ..Probe::default()
        }),
        volume_mounts: Some(mounts::of_server(info, launch)),
        ..unprivileged(info.name, image, resources)
    }
}

fn unprivileged(name: &str, image: String, resources: &Resources) -> Container {
    let amounts = |amounts: &BTreeMap<String, Quantity>| {
        Some(amounts.iter().map(|(name, amount)| (name.clone(), amount.into())).collect())
    };
    Container {
        name: name.to_owned(),
        image: Some(image),
        resources: Some(ResourceRequirements {
            requests: amounts(&resources.requests),
            limits: amounts(&resources.limits),
            claims: None,
        }),
        security_context: Some(SecurityContext {
            allow_privilege_escalation: Some(false),
            read_only_root_filesystem: Some(true),
            capabilities: Some(Capabilities { drop: Some(vec!["ALL".to_owned()]), add: None }),
            ..SecurityContext::default()
        }),
        ..Container::default()
    }
}

fn ports(info: &Info, internal: bool) -> Vec<ContainerPort> {
    // A Service passes over the pods that lack its port by name, which no selector on groups could do.
    let client = if internal { Port { name: "direct", ..info.client_port } } else { info.client_port };
    let all = [&[client], info.other_ports, &[Port { name: "launcher", number: LAUNCHER_PORT }]].concat();
    let port = |Port { name, number }| ContainerPort {
        name: Some(name.to_owned()),
        container_port: number.into(),
        protocol: Some("TCP".to_owned()),
        ..ContainerPort::default()
    };
    all.into_iter().map(port).collect()
}

/// The user's resources, with the engine's default request for any that they leave out.
fn resources<E: Engine>(settings: &Settings) -> Resources {
    let mut resources = settings.resources.clone();
    for (name, default) in [("cpu", E::INFO.pod.default_cpu), ("memory", E::INFO.pod.default_memory)] {
        if !resources.limits.contains_key(name) && !resources.requests.contains_key(name) {
            resources.requests.insert(name.to_owned(), Quantity::parse(default).expect("an engine's constant"));
        }
    }
    resources
}
