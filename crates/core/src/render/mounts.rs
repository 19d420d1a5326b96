//! A pod's volumes, and where the database's container has them. All else of that container is read-only.

use k8s_openapi::api::core::v1::{
    ConfigMapProjection, DownwardAPIProjection, DownwardAPIVolumeFile, EmptyDirVolumeSource, KeyToPath,
    ObjectFieldSelector, ProjectedVolumeSource, SecretVolumeSource, Volume, VolumeMount, VolumeProjection,
};

use crate::api::database::Info;
use crate::api::names::{LAUNCH_ANNOTATION, Names, VolumeRole};
use crate::engine::launch::{
    BUNDLE_DIRECTORY, COPIES_DIRECTORY, LAUNCHER_DIRECTORY, LOG_DIRECTORY, MOUNTED_DIRECTORY, PRIVATE_DIRECTORY,
    SETTINGS_FILE,
};
use crate::stored::launch_settings::LaunchSettings;
use crate::stored::record::RECORD_KEY;
use crate::stored::roster::ROSTER_KEY;

const LAUNCHER_VOLUME: &str = "rackwright-launcher";
const PRIVATE_VOLUME: &str = "rackwright-private";
const BUNDLE_VOLUME: &str = "rackwright-secrets";
const ROSTER_VOLUME: &str = "rackwright";
const TEMPORARY_VOLUME: &str = "rackwright-tmp";

pub(super) fn volumes(info: &Info, names: &Names, launch: &LaunchSettings) -> Vec<Volume> {
    let named = |name: &str| Volume { name: name.to_owned(), ..Volume::default() };
    let empty = |name: &str, medium: Option<&str>| Volume {
        empty_dir: Some(EmptyDirVolumeSource { medium: medium.map(str::to_owned), size_limit: None }),
        ..named(name)
    };
    let bundle = SecretVolumeSource { secret_name: Some(names.bundle_secret()), ..SecretVolumeSource::default() };
    let ours = [
        empty(LAUNCHER_VOLUME, None),
        empty(TEMPORARY_VOLUME, None),
        // In memory, because it holds private keys.
        empty(PRIVATE_VOLUME, Some("Memory")),
        Volume { secret: Some(bundle), ..named(BUNDLE_VOLUME) },
        Volume { projected: Some(roster_and_settings(names)), ..named(ROSTER_VOLUME) },
    ];
    let scratch =
        (0..info.pod.scratch.len()).map(scratch_volume).chain((0..launch.copied_folders.len()).map(copy_volume));
    ours.into_iter().chain(scratch.map(|name| empty(&name, None))).collect()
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

pub(super) fn of_launcher() -> Vec<VolumeMount> {
    vec![mount(LAUNCHER_VOLUME, LAUNCHER_DIRECTORY)]
}

pub(super) fn of_copier(launch: &LaunchSettings) -> Vec<VolumeMount> {
    let copies =
        (0..launch.copied_folders.len()).map(|at| mount(&copy_volume(at), &format!("{COPIES_DIRECTORY}/{at}")));
    of_launcher().into_iter().chain(copies).collect()
}

pub(super) fn of_server(info: &Info, launch: &LaunchSettings) -> Vec<VolumeMount> {
    let read_only = |name, path| VolumeMount { read_only: Some(true), ..mount(name, path) };
    let ours = [
        mount(VolumeRole::Data.name(), info.pod.volume_path),
        read_only(LAUNCHER_VOLUME, LAUNCHER_DIRECTORY),
        mount(PRIVATE_VOLUME, PRIVATE_DIRECTORY),
        mount(TEMPORARY_VOLUME, "/tmp"),
        read_only(BUNDLE_VOLUME, BUNDLE_DIRECTORY),
        read_only(ROSTER_VOLUME, MOUNTED_DIRECTORY),
    ];
    let scratch = info.pod.scratch.iter().enumerate().map(|(at, path)| mount(&scratch_volume(at), path));
    let copies = launch.copied_folders.iter().enumerate().map(|(at, path)| mount(&copy_volume(at), path));
    let log = launch.has_log_volume.then(|| mount(VolumeRole::Log.name(), LOG_DIRECTORY));
    ours.into_iter().chain(scratch).chain(copies).chain(log).collect()
}

fn mount(name: &str, path: &str) -> VolumeMount {
    VolumeMount { name: name.to_owned(), mount_path: path.to_owned(), ..VolumeMount::default() }
}

fn scratch_volume(at: usize) -> String {
    format!("scratch-{at}")
}

fn copy_volume(at: usize) -> String {
    format!("rackwright-copy-{at}")
}

pub(super) fn field(path: &str) -> ObjectFieldSelector {
    ObjectFieldSelector { field_path: path.to_owned(), api_version: None }
}
