//! Judges one spec alone. What depends on the cluster's state is in `plan::accept`.

use std::collections::BTreeSet;
use std::sync::Arc;

use regex_lite::Regex;
use serde_json::Value;

use super::{bootstrap, outside, pod_templates, secrets, survey};
use crate::api::controls::Controls;
use crate::api::names::{self, MAX_RACK_OBJECT_NAME, Names};
use crate::api::parse::Spec;
use crate::api::refusal::Refusal;
use crate::api::spec::ZERO_SIZE;
use crate::api::{jvm, tls_modes, windows};
use crate::engine::contract::Engine;
use crate::stored::record::Record;
use crate::support::copy_on_write::CopyOnWrite;
use crate::support::json;
use crate::support::memo::Memo;
use crate::view::topology::{RackPlan, Topology};

const MAX_GROUPS: usize = 16;
/// A rack's settings travel in an annotation, and a pod's annotations may hold 256 KiB in all.
const MAX_SETTINGS_BYTES: usize = 192 * 1024;

/// A refused spec is judged on every pass for as long as it stands.
pub(crate) fn validate<E: Engine>(
    memo: &Memo,
    names: &Names,
    spec: &CopyOnWrite<Value>,
    safe_defaults: bool,
) -> Result<Arc<Topology<E>>, Vec<Refusal>> {
    let judge = || judge::<E>(memo, names, &json::without_nulls(Value::clone(spec)).into(), safe_defaults);
    Arc::unwrap_or_clone(memo.get((names, spec, safe_defaults), judge))
}

/// Why no cluster of this name could have the spec.
pub fn refusals_of<E: Engine>(memo: &Memo, names: &Names, spec: Value) -> Vec<Refusal> {
    validate::<E>(memo, names, &spec.into(), true).err().unwrap_or_default()
}

/// Whether the live spec is the accepted one, but for its controls.
pub(super) fn is_accepted(memo: &Memo, live: &CopyOnWrite<Value>, record: &Record) -> bool {
    let accepted = record.accepted().1;
    *memo.get(("is accepted", live, accepted), || **accepted == Controls::strip(live))
}

fn judge<E: Engine>(
    memo: &Memo,
    names: &Names,
    spec: &CopyOnWrite<Value>,
    safe_defaults: bool,
) -> Result<Arc<Topology<E>>, Vec<Refusal>> {
    let shape = Spec::<E>::check_shape(spec);
    if !shape.is_empty() {
        return Err(shape);
    }
    let topology = survey::topology::<E>(memo, names, spec, safe_defaults).map_err(|refusal| vec![refusal])?;
    let mut all = check_size(&topology);
    all.extend(check_names(names, &topology));
    all.extend(check_services(names, &topology));
    all.extend(topology.spec.shared.member_services.iter().flat_map(|each| each.check(&E::INFO)));
    all.extend(topology.spec.shared.common_metadata.check());
    all.extend(topology.check_layers(jvm::check_layer));
    all.extend(topology.check_layers(pod_templates::check_layer::<E>));
    all.extend(topology.racks.iter().filter_map(|rack| pod_templates::check_merged(&topology, rack)));
    all.extend(topology.racks.iter().flat_map(check_rack::<E>));
    all.extend(tls_modes::check_spec(&topology.spec));
    all.extend(secrets::users::check(&topology.spec));
    all.extend(windows::check(&topology.spec.shared.maintenance_windows));
    all.extend(bootstrap::check_spec(&topology.spec));
    all.extend(outside::spec::check(&topology.spec));
    all.extend(E::check_spec(&topology));
    // A wide setting is wrong in every rack that inherits it, and is named once.
    let mut seen = BTreeSet::new();
    all.retain(|refusal| seen.insert(refusal.field.clone()));
    if all.is_empty() { Ok(topology) } else { Err(all) }
}

fn check_size<E: Engine>(topology: &Topology<E>) -> Vec<Refusal> {
    let field = topology.groups.first().map_or("spec", |group| &group.field);
    let (members, most) = (topology.members(), E::INFO.max_members as usize);
    let problem = if members == 0 || (topology.voters() == 0 && topology.groups.iter().any(|group| group.voters)) {
        ZERO_SIZE.to_owned()
    } else if members > most {
        format!("{members} members in all is over the limit of {most}")
    } else if topology.groups.len() > MAX_GROUPS {
        format!("{} groups is over the limit of {MAX_GROUPS}", topology.groups.len())
    } else {
        return Vec::new();
    };
    vec![Refusal::new(format!("{field}.replicas"), problem)]
}

fn check_names<E: Engine>(names: &Names, topology: &Topology<E>) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    if !Regex::new("^[a-z]([-a-z0-9]*[a-z0-9])?$").expect("a constant").is_match(&names.cluster) {
        let message = "becomes a Service's name, so it must start with a letter and hold only a-z, 0-9 and dashes";
        refusals.push(Refusal::new("metadata.name", message));
    }
    let mut seen = BTreeSet::new();
    for RackPlan { id, fields, .. } in &topology.racks {
        if id.len() > MAX_RACK_OBJECT_NAME {
            let limit = MAX_RACK_OBJECT_NAME;
            let message =
                format!("the StatefulSet name {id} is over {limit} characters; shorten this or {}.name", fields.rack);
            refusals.push(Refusal::new("metadata.name", message));
        }
        if !seen.insert(id) {
            let message = format!("two racks would both be named {id}; rename one");
            refusals.push(Refusal::new(format!("{}.name", fields.rack), message));
        }
    }
    refusals
}

fn check_services<E: Engine>(names: &Names, topology: &Topology<E>) -> Vec<Refusal> {
    let own = E::LAYOUT.services(names, topology);
    let mut refusals = Vec::new();
    let mut taken = BTreeSet::from([names.members_service()]);
    for service in own.iter().filter(|service| !taken.insert(service.name.clone())) {
        let group = topology.groups.iter().find(|group| Some(&group.name) == service.group.as_ref());
        let field = format!("{}.name", group.map_or("metadata", |group| &group.field));
        refusals.push(Refusal::new(field, format!("two Services would both be named {}; rename this", service.name)));
    }
    for (at, service) in topology.spec.shared.services.iter().enumerate() {
        let mut refuse = |field: &str, message: &str| {
            refusals.push(Refusal::new(format!("spec.services[{at}].{field}"), message));
        };
        if taken.contains(&service.name) {
            refuse("name", "the operator makes a Service of that name itself");
        }
        let is_a_members = names::split_pod(&service.name).is_some_and(|(rack, _)| topology.rack(rack).is_some());
        if is_a_members && topology.spec.shared.member_services.is_some() {
            refuse("name", "memberServices makes a Service of that name");
        }
        if service.group.as_ref().is_some_and(|name| topology.groups.iter().all(|group| group.name != *name)) {
            let groups: Vec<&str> = topology.groups.iter().map(|group| group.name.as_str()).collect();
            refuse("group", &format!("there is no such group; there are: {}", groups.join(", ")));
        }
        if service.spec.selector.is_some() {
            refuse("spec.selector", "the operator sets the selector; use `group`");
        }
    }
    refusals
}

fn check_rack<E: Engine>(rack: &RackPlan) -> Vec<Refusal> {
    let (settings, fields) = (&rack.settings, &rack.fields);
    let mut refusals = Vec::new();
    for volume in rack.volumes().filter(|volume| volume.size.units() < 1 << 20) {
        refusals
            .push(Refusal::new(volume.size_field, format!("{} is under 1Mi; give a unit, such as 10Gi", volume.size)));
    }
    if let Some(log) = rack.log.as_ref().filter(|_| E::INFO.pod.log_folder.is_none()) {
        refusals.push(Refusal::new(&log.field, "this database keeps its log with its data"));
    }
    for (name, limit) in &settings.resources.limits {
        if let Some(request) = settings.resources.requests.get(name).filter(|request| request.millis() > limit.millis())
        {
            let message = format!("{request} is over the limit of {limit}");
            refusals.push(Refusal::new(format!("{}.requests.{name}", fields.resources), message));
        }
    }
    for (kind, amounts) in [("requests", &settings.resources.requests), ("limits", &settings.resources.limits)] {
        if let Some(memory) = amounts.get("memory").filter(|memory| memory.units() < 64 << 20) {
            let message = format!("{memory} is under 64Mi; the units are such as 512Mi or 2Gi");
            refusals.push(Refusal::new(format!("{}.{kind}.memory", fields.resources), message));
        }
    }
    if let (Some(heap), Some(limit)) = (&settings.heap, settings.resources.limits.get("memory"))
        && heap.units() >= limit.units()
    {
        refusals.push(Refusal::new(&fields.heap, format!("{heap} leaves nothing of the memory limit of {limit}")));
    }
    let bytes = json::text(&(&settings.config, &settings.jvm_options)).len();
    if bytes > MAX_SETTINGS_BYTES {
        let message = format!("with jvmOptions it takes {bytes} bytes, over the limit of {MAX_SETTINGS_BYTES}");
        refusals.push(Refusal::new("spec.config", message));
    }
    refusals
}
