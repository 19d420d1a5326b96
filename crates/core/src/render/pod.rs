//! A rack's pod template: the launcher, the server and their volumes, with the user's templates merged over them.

use std::collections::BTreeMap;

use k8s_openapi::DeepMerge;
use k8s_openapi::api::core::v1::{
    Affinity, Capabilities, ConfigMapProjection, Container, ContainerPort, DownwardAPIProjection,
    DownwardAPIVolumeFile, EmptyDirVolumeSource, EnvVar, EnvVarSource, HTTPGetAction, KeyToPath, ObjectFieldSelector,
    PodAffinityTerm, PodAntiAffinity, PodSecurityContext, PodSpec, PodTemplateSpec, Probe, ProjectedVolumeSource,
    ResourceRequirements, SeccompProfile, SecretVolumeSource, SecurityContext, Volume, VolumeMount, VolumeProjection,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::claims;
use crate::api::database::{Info, Port};
use crate::api::jvm;
use crate::api::names::{LAUNCH_ANNOTATION, Names, REVISION_ANNOTATION, TEMPLATE_ANNOTATION};
use crate::api::quantity::Quantity;
use crate::api::spec::Resources;
use crate::engine::contract::Engine;
use crate::engine::launch::{
    BUNDLE_DIRECTORY, LAUNCHER_DIRECTORY, LAUNCHER_PORT, MOUNTED_DIRECTORY, PRIVATE_DIRECTORY, SETTINGS_FILE,
};
use crate::stored::launch_settings::LaunchSettings;
use crate::stored::record::RECORD_KEY;
use crate::stored::revision::Release;
use crate::stored::roster::ROSTER_KEY;
use crate::support::json;
use crate::view::cluster::Cluster;
use crate::view::rack::Rack;
use crate::view::snapshot::Installation;
use crate::view::topology::Settings;

pub(super) const DATA_VOLUME: &str = "data";
const LAUNCHER_VOLUME: &str = "rackwright-launcher";
const PRIVATE_VOLUME: &str = "rackwright-private";
const BUNDLE_VOLUME: &str = "rackwright-secrets";
const ROSTER_VOLUME: &str = "rackwright";

pub(super) fn template<E: Engine>(
    cluster: &Cluster<E>,
    rack: &Rack,
    labels: BTreeMap<String, String>,
) -> PodTemplateSpec {
    let settings = &rack.template.plan.settings;
    let resources = resources::<E>(settings);
    let annotations = [
        (REVISION_ANNOTATION, rack.template.revision.to_string()),
        (LAUNCH_ANNOTATION, json::text(&launch_settings(settings, &rack.template.source.release, &resources))),
        ("kubectl.kubernetes.io/default-container", E::INFO.name.to_owned()),
    ];
    let annotations = Some(annotations.map(|(key, value)| (key.to_owned(), value)).into());
    let mut template = PodTemplateSpec {
        metadata: Some(ObjectMeta { labels: Some(labels), annotations, ..ObjectMeta::default() }),
        spec: Some(spec(cluster, rack, &resources)),
    };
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
    template
}

fn launch_settings(settings: &Settings, release: &Release, resources: &Resources) -> LaunchSettings {
    LaunchSettings {
        version: release.version,
        stage: release.stage.clone(),
        heap_mib: jvm::heap_mib(settings.heap.as_ref(), resources),
        peer_tls: release.peer_tls,
        client_tls: settings.client_tls,
        config: settings.config.clone(),
        jvm_options: settings.jvm_options.clone(),
        own: settings.own.clone(),
        store: settings.store.clone(),
    }
}

fn spec<E: Engine>(cluster: &Cluster<E>, rack: &Rack, resources: &Resources) -> PodSpec {
    let (installation, settings) = (&cluster.snapshot.installation, &rack.template.plan.settings);
    let mut node_selector = settings.node_selector.clone();
    node_selector.extend(settings.zone.clone().map(|zone| ("topology.kubernetes.io/zone".to_owned(), zone)));
    let user = (!installation.platform_assigns_user).then_some(E::INFO.pod.user);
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
        init_containers: Some(vec![launcher(&E::INFO, installation, resources)]),
        containers: vec![server(&E::INFO, installation, rack, resources)],
        volumes: Some(volumes(&E::INFO, cluster.names)),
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
        volume_mounts: Some(vec![mount(LAUNCHER_VOLUME, LAUNCHER_DIRECTORY)]),
        ..unprivileged("launcher", installation.launcher_image.clone(), resources)
    }
}

fn server(info: &Info, installation: &Installation, rack: &Rack, resources: &Resources) -> Container {
    let release = &rack.template.source.release;
    let image = release.image.clone().unwrap_or_else(|| {
        let repository = installation.repository.as_deref().unwrap_or(info.repository);
        format!("{repository}:{}{}", info.tag_prefix, release.version)
    });
    let from_field = |name: &str, path: &str| EnvVar {
        name: name.to_owned(),
        value_from: Some(EnvVarSource { field_ref: Some(field(path)), ..EnvVarSource::default() }),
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
        volume_mounts: Some(mounts(info)),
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

fn volumes(info: &Info, names: &Names) -> Vec<Volume> {
    let named = |name: &str| Volume { name: name.to_owned(), ..Volume::default() };
    let empty = |name: &str, medium: Option<&str>| Volume {
        empty_dir: Some(EmptyDirVolumeSource { medium: medium.map(str::to_owned), size_limit: None }),
        ..named(name)
    };
    let bundle = SecretVolumeSource { secret_name: Some(names.bundle_secret()), ..SecretVolumeSource::default() };
    let ours = [
        empty(LAUNCHER_VOLUME, None),
        // In memory, because it holds private keys.
        empty(PRIVATE_VOLUME, Some("Memory")),
        Volume { secret: Some(bundle), ..named(BUNDLE_VOLUME) },
        Volume { projected: Some(roster_and_settings(names)), ..named(ROSTER_VOLUME) },
    ];
    ours.into_iter().chain((0..info.pod.scratch.len()).map(|at| empty(&scratch_volume(at), None))).collect()
}

fn roster_and_settings(names: &Names) -> ProjectedVolumeSource {
    // Optional, so that a launcher can start and offer its copy of a record that is missing.
    let from_record = |key: &str| {
        let items = Some(vec![KeyToPath { key: key.to_owned(), path: key.to_owned(), mode: None }]);
        let config_map = Some(ConfigMapProjection { name: names.record(), items, optional: Some(true) });
        VolumeProjection { config_map, ..VolumeProjection::default() }
    };
    let settings = DownwardAPIVolumeFile {
        path: SETTINGS_FILE.to_owned(),
        field_ref: Some(field(&format!("metadata.annotations['{LAUNCH_ANNOTATION}']"))),
        ..DownwardAPIVolumeFile::default()
    };
    let downward_api = Some(DownwardAPIProjection { items: Some(vec![settings]) });
    let sources = vec![
        from_record(ROSTER_KEY),
        from_record(RECORD_KEY),
        VolumeProjection { downward_api, ..VolumeProjection::default() },
    ];
    ProjectedVolumeSource { sources: Some(sources), default_mode: None }
}

fn mounts(info: &Info) -> Vec<VolumeMount> {
    let read_only = |name, path| VolumeMount { read_only: Some(true), ..mount(name, path) };
    let ours = [
        mount(DATA_VOLUME, info.pod.volume_path),
        read_only(LAUNCHER_VOLUME, LAUNCHER_DIRECTORY),
        mount(PRIVATE_VOLUME, PRIVATE_DIRECTORY),
        read_only(BUNDLE_VOLUME, BUNDLE_DIRECTORY),
        read_only(ROSTER_VOLUME, MOUNTED_DIRECTORY),
    ];
    let scratch = info.pod.scratch.iter().enumerate().map(|(at, path)| mount(&scratch_volume(at), path));
    ours.into_iter().chain(scratch).collect()
}

fn mount(name: &str, path: &str) -> VolumeMount {
    VolumeMount { name: name.to_owned(), mount_path: path.to_owned(), ..VolumeMount::default() }
}

fn scratch_volume(at: usize) -> String {
    format!("scratch-{at}")
}

fn field(path: &str) -> ObjectFieldSelector {
    ObjectFieldSelector { field_path: path.to_owned(), api_version: None }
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
