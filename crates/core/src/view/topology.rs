//! From a spec to its racks: how many members each has, and with which settings.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use k8s_openapi::api::core::v1::PodTemplateSpec;
use serde_json::Value;

use super::volumes::{LogPlan, VolumePlan};
use crate::api::database::{BackupMethod, Database};
use crate::api::layer::Layer;
use crate::api::names::{Names, VolumeRole};
use crate::api::parse::Spec;
use crate::api::quantity::Quantity;
use crate::api::refusal::Refusal;
use crate::api::spec::{GroupSpec, RackSpec, Resources, Tuning};
use crate::api::storage::Storage;
use crate::api::store::StoreSpec;
use crate::api::tls::TlsMode;
use crate::api::variables;
use crate::stored::notes::{Notes, SECRETS_NOTE, STAGE_NOTE};
use crate::stored::peer_tls::PeerTls;
use crate::stored::revision::Release;
use crate::support::copy_on_write::CopyOnWrite;
use crate::support::json;

/// A group as its engine declares it.
#[derive(Clone, Debug, Default)]
pub struct Group {
    /// In labels and status.
    pub name: String,
    /// What stands for the group in object names, if anything.
    pub infix: Option<String>,
    /// Where the spec declares it, such as `spec.observers`, or `spec` for a group that is implied.
    pub field: String,
    /// Whether its members decide by majority.
    pub voters: bool,
    /// Its members get no clients, unless a Service names the group.
    pub internal: bool,
    /// Its size, racks and settings.
    pub spec: GroupSpec,
    /// The engine's own settings for these members. They reach the launcher, and a change restarts the members.
    pub own: Value,
}

/// What a rack's members run with, once every level of the spec is merged.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The zone that they are placed in.
    pub zone: Option<String>,
    pub(crate) node_selector: BTreeMap<String, String>,
    pub(crate) allow_shared_hosts: bool,
    /// How they talk to clients.
    pub client_tls: TlsMode,
    /// As the spec gives them, without the engine's defaults.
    pub resources: Resources,
    /// If the spec gives one.
    pub heap: Option<Quantity>,
    /// The database's own settings.
    pub config: BTreeMap<String, Value>,
    /// Weakest first.
    pub jvm_options: Vec<String>,
    /// Weakest first.
    pub(crate) pod_templates: Vec<CopyOnWrite<PodTemplateSpec>>,
    /// The group's [`own`](Group::own) settings, with the rack's under `rack`.
    pub own: Value,
    /// The backup store, where the pod or its server must be made for it.
    pub(crate) store: Option<StoreSpec>,
}

impl Settings {
    /// Those that the pod templates give to the database's container.
    pub(crate) fn variables<E: Database>(&self) -> BTreeSet<String> {
        let containers = self.pod_templates.iter().flat_map(|template| &template.spec).flat_map(|pod| &pod.containers);
        let own = containers.filter(|container| container.name == E::INFO.name);
        own.flat_map(|container| container.env.iter().flatten()).map(|variable| variable.name.clone()).collect()
    }

    /// Whether this setting still has a `${` once the pod's variables are filled in.
    pub fn names_unknown_variable<E: Database>(&self, key: &str) -> bool {
        let mut value = self.config.get(key).cloned().unwrap_or_default();
        variables::fill_in(&mut value, &self.variables::<E>(), &|_| Ok("-".to_owned())).is_ok()
            && value.to_string().contains(variables::OPENING)
    }
}

/// One group's share of one failure domain: a StatefulSet.
#[derive(Clone, Debug)]
pub struct RackPlan {
    /// The StatefulSet's name.
    pub id: String,
    /// Its group's name.
    pub group: String,
    /// Its own name in the spec.
    pub name: String,
    /// Whether its members vote.
    pub voters: bool,
    /// See [`Group::internal`].
    pub internal: bool,
    /// How many members it has.
    pub replicas: u32,
    /// Of each volume.
    pub size: Quantity,
    /// The volumes' StorageClass.
    pub class: Option<String>,
    pub(crate) log: Option<LogPlan>,
    /// What its members run with.
    pub settings: Settings,
    /// Where these values come from.
    pub fields: Fields,
}

/// Which fields of the spec decided a rack's values, for refusals.
#[derive(Clone, Debug)]
pub struct Fields {
    /// The rack's own entry.
    pub rack: String,
    /// Its volumes' size.
    pub size: String,
    /// Their class.
    pub class: String,
    /// Its zone.
    pub zone: String,
    /// Its resources.
    pub resources: String,
    /// Its heap.
    pub heap: String,
}

/// A spec, resolved.
pub struct Topology<E: Database> {
    /// The resource's name.
    pub name: String,
    /// As it was written.
    pub spec: Spec<E>,
    /// In declared order, those with voters first.
    pub groups: Vec<Group>,
    /// By group, then in declared order.
    pub racks: Vec<RackPlan>,
    /// Each rack's place among them, by its StatefulSet's name.
    pub(crate) places: HashMap<String, usize>,
}

impl<E: Database> Topology<E> {
    pub(crate) fn resolve(
        names: &Names,
        spec: &Value,
        has_safe_defaults: bool,
        groups: impl Fn(&Spec<E>) -> Result<Vec<Group>, Refusal>,
    ) -> Result<Self, Refusal> {
        let spec = Spec { has_safe_defaults, ..Spec::<E>::parse(spec)? };
        let mut groups = groups(&spec)?;
        groups.sort_by_key(|group| !group.voters);
        let sharing = groups.iter().filter(|group| group.spec.racks.is_empty()).count();
        if let Some(at) = spec.shared.racks.iter().position(|rack| rack.replicas.is_some() && sharing > 1) {
            let message = "this rack serves several groups, so it cannot pin its size; give the others their own racks";
            return Err(Refusal::new(format!("spec.racks[{at}].replicas"), message));
        }
        let mut racks = Vec::new();
        for group in &groups {
            racks.extend(resolve_group(names, &spec, group)?);
        }
        let places = racks.iter().enumerate().rev().map(|(at, rack)| (rack.id.clone(), at)).collect();
        Ok(Self { name: names.cluster.clone(), spec, groups, racks, places })
    }

    /// By its StatefulSet's name.
    pub fn rack(&self, id: &str) -> Option<&RackPlan> {
        self.places.get(id).map(|at| &self.racks[*at])
    }

    /// In all groups.
    pub fn members(&self) -> usize {
        self.racks.iter().map(|rack| rack.replicas as usize).sum()
    }

    /// How many of the members vote.
    pub fn voters(&self) -> usize {
        self.racks.iter().filter(|rack| rack.voters).map(|rack| rack.replicas as usize).sum()
    }

    pub(crate) fn release(&self, notes: &Notes) -> Release {
        Release {
            version: self.spec.shared.version,
            image: self.spec.shared.image.clone(),
            stage: STAGE_NOTE.get(notes),
            secrets: SECRETS_NOTE.get(notes),
            peer_tls: PeerTls::of(self.spec.peer_tls()),
        }
    }

    /// Refuses a version that is of none of these release lines, such as `(3, 9)`.
    pub fn check_version(&self, product: &str, lines: &[(u32, u32)]) -> Option<Refusal> {
        let version = self.spec.shared.version;
        let supported: Vec<String> = lines.iter().map(|(major, minor)| format!("{major}.{minor}.x")).collect();
        let message = format!("{product} {version} is not supported; use {}", supported.join(" or "));
        (!lines.contains(&version.line())).then(|| Refusal::new("spec.version", message))
    }

    /// Runs a check on each place in the spec that tunes members.
    pub fn check_layers(&self, check: impl Fn(&Layer) -> Vec<Refusal>) -> Vec<Refusal> {
        let top = ("spec", &self.spec.shared.tuning, &self.spec.shared.racks);
        let groups = self.groups.iter().map(|group| (group.field.as_str(), &group.spec.tuning, &group.spec.racks));
        let mut refusals = Vec::new();
        for (field, tuning, racks) in [top].into_iter().chain(groups) {
            refusals.extend(check(&layer::<E>(field, tuning)));
            for (at, rack) in racks.iter().enumerate() {
                refusals.extend(check(&layer::<E>(&format!("{field}.racks[{at}]"), &rack.tuning)));
            }
        }
        refusals
    }
}

fn layer<'a, E: Database>(field: &'a str, tuning: &'a Tuning) -> Layer<'a> {
    Layer { field, tuning, dotted: E::INFO.dotted_config }
}

fn resolve_group<E: Database>(names: &Names, spec: &Spec<E>, group: &Group) -> Result<Vec<RackPlan>, Refusal> {
    let shared = &spec.shared;
    let default = [RackSpec { name: "default".to_owned(), ..RackSpec::default() }];
    let (holder, declared) = match (&group.spec.racks[..], &shared.racks[..]) {
        ([], []) => ("spec", &default[..]),
        ([], inherited) => ("spec", inherited),
        (own, _) => (group.field.as_str(), own),
    };
    let sizes = spread(group, declared)?;
    let mut racks = Vec::new();
    for (at, (declared, replicas)) in declared.iter().zip(sizes).enumerate() {
        let field = format!("{holder}.racks[{at}]");
        let mut rack = RackPlan {
            id: match &group.infix {
                Some(infix) => format!("{}-{infix}-{}", names.prefix, declared.name),
                None => format!("{}-{}", names.prefix, declared.name),
            },
            group: group.name.clone(),
            name: declared.name.clone(),
            voters: group.voters,
            internal: group.internal,
            replicas,
            size: shared.storage.size.clone(),
            class: shared.storage.storage_class_name.clone(),
            log: shared.storage.log.as_ref().map(|log| LogPlan::of("spec", log, None)),
            settings: Settings {
                allow_shared_hosts: shared.allow_shared_hosts,
                client_tls: spec.client_tls(),
                own: group.own.clone(),
                store: store_for_pods(spec),
                ..Settings::default()
            },
            fields: Fields {
                rack: field.clone(),
                size: "spec.storage.size".to_owned(),
                class: "spec.storage.storageClassName".to_owned(),
                zone: format!("{field}.zone"),
                resources: "spec.resources".to_owned(),
                heap: "spec.heap".to_owned(),
            },
        };
        rack.overlay(layer::<E>("spec", &shared.tuning), &Storage::default())?;
        if let Some(at) = shared.racks.iter().position(|wider| wider.name == declared.name) {
            rack.overlay_rack::<E>(&format!("spec.racks[{at}]"), &shared.racks[at])?;
        }
        rack.overlay(layer::<E>(&group.field, &group.spec.tuning), &group.spec.storage)?;
        if !group.spec.racks.is_empty() {
            rack.overlay_rack::<E>(&field, declared)?;
        }
        racks.push(rack);
    }
    Ok(racks)
}

/// A launcher needs only a claim's mount. Keys reach it, and the servers, with no restart.
fn store_for_pods<E: Database>(spec: &Spec<E>) -> Option<StoreSpec> {
    let store = &spec.shared.backup.as_ref()?.store;
    (store.claim_name.is_some() || E::INFO.backups == Some(BackupMethod::Repository)).then(|| StoreSpec {
        url: store.bucket().map(|_| store.to_string()),
        endpoint: store.server().map(str::to_owned),
        secret_name: None,
        ..store.clone()
    })
}

/// Pinned racks get their number; the others share the rest, with the remainder on the first.
fn spread(group: &Group, racks: &[RackSpec]) -> Result<Vec<u32>, Refusal> {
    let total = group.spec.replicas;
    let pinned: u32 = racks.iter().filter_map(|rack| rack.replicas).sum();
    let free = racks.iter().filter(|rack| rack.replicas.is_none()).count() as u32;
    if pinned > total || (free == 0 && pinned != total) {
        let message = format!("is {total}, but the racks' own replicas add up to {pinned}");
        return Err(Refusal::new(format!("{}.replicas", group.field), message));
    }
    let rest = total - pinned;
    let mut shares = (0..free).map(|at| rest / free + u32::from(at < rest % free));
    Ok(racks.iter().filter_map(|rack| rack.replicas.or_else(|| shares.next())).collect())
}

impl RackPlan {
    pub(crate) fn volumes(&self) -> impl Iterator<Item = VolumePlan<'_>> + Clone {
        let data = VolumePlan {
            role: VolumeRole::Data,
            size: &self.size,
            size_field: &self.fields.size,
            class: self.class.as_ref(),
            class_field: &self.fields.class,
        };
        [data].into_iter().chain(self.log.as_ref().map(|log| log.beside(data)))
    }

    pub(crate) fn volume(&self, role: VolumeRole) -> Option<VolumePlan<'_>> {
        self.volumes().find(|volume| volume.role == role)
    }

    fn overlay_rack<E: Database>(&mut self, field: &str, rack: &RackSpec) -> Result<(), Refusal> {
        if rack.zone.is_some() {
            self.settings.zone.clone_from(&rack.zone);
            self.fields.zone = format!("{field}.zone");
        }
        self.settings.node_selector.extend(rack.node_selector.clone());
        for (key, value) in &rack.own {
            self.settings.own["rack"][key] = value.clone();
        }
        self.overlay(layer::<E>(field, &rack.tuning), &rack.storage)
    }

    fn overlay(&mut self, layer: Layer, storage: &Storage) -> Result<(), Refusal> {
        let Layer { field, tuning, .. } = layer;
        if let Some(size) = &storage.size {
            self.size = size.clone();
            self.fields.size = format!("{field}.storage.size");
        }
        if storage.storage_class_name.is_some() {
            self.class.clone_from(&storage.storage_class_name);
            self.fields.class = format!("{field}.storage.storageClassName");
        }
        if let Some(log) = &storage.log {
            self.log = Some(LogPlan::of(field, log, self.log.take()));
        }
        let settings = &mut self.settings;
        if tuning.heap.is_some() {
            settings.heap.clone_from(&tuning.heap);
            self.fields.heap = format!("{field}.heap");
        }
        if !tuning.resources.requests.is_empty() || !tuning.resources.limits.is_empty() {
            settings.resources.requests.extend(tuning.resources.requests.clone());
            settings.resources.limits.extend(tuning.resources.limits.clone());
            self.fields.resources = format!("{field}.resources");
        }
        for (key, value) in layer.config() {
            json::merge(settings.config.entry(key).or_default(), &value);
        }
        settings.jvm_options.extend(tuning.jvm_options.iter().cloned());
        if let Some(template) = &tuning.pod_template {
            settings.pod_templates.push(template.read(&format!("{field}.podTemplate"))?);
        }
        Ok(())
    }
}
