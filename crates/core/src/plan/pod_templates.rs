//! What a `podTemplate` may not set, because the server would not start, or would not heed it.

use k8s_openapi::DeepMerge;
use k8s_openapi::api::core::v1::PodTemplateSpec;

use crate::api::layer::Layer;
use crate::api::refusal::Refusal;
use crate::engine::contract::Engine;
use crate::view::topology::{RackPlan, Topology};

pub(super) fn check_layer<E: Engine>(layer: &Layer) -> Vec<Refusal> {
    let field = format!("{}.podTemplate", layer.field);
    let template = match layer.tuning.pod_template.as_ref().map(|template| template.read(&field)) {
        Some(Ok(template)) => PodTemplateSpec::clone(&template),
        Some(Err(refusal)) => return vec![refusal],
        None => return Vec::new(),
    };
    let mut refusals = Vec::new();
    let metadata = template.metadata.unwrap_or_default();
    for (kind, entries) in [("labels", metadata.labels), ("annotations", metadata.annotations)] {
        for key in entries.unwrap_or_default().into_keys().filter(|key| key.starts_with("rackwright.io/")) {
            refusals.push(Refusal::new(format!("{field}.metadata.{kind}.{key}"), "the operator sets this"));
        }
    }
    let containers = template.spec.unwrap_or_default().containers;
    for (at, main) in containers.iter().enumerate().filter(|(_, container)| container.name == E::INFO.name) {
        let owned = [
            ("command", main.command.is_some(), "the launcher starts the server; use jvmOptions or config"),
            ("args", main.args.is_some(), "the launcher starts the server; use jvmOptions or config"),
            ("image", main.image.is_some(), "set spec.image instead"),
            ("resources", main.resources.is_some(), "set `resources` instead, which also sizes the heap"),
        ];
        for (key, _, message) in owned.into_iter().filter(|(_, given, _)| *given) {
            refusals.push(Refusal::new(format!("{field}.spec.containers[{at}].{key}"), message));
        }
        for (place, variable) in main.env.iter().flatten().enumerate() {
            if E::INFO.pod.unread_variables.iter().any(|unread| variable.name.starts_with(unread)) {
                let message = format!(
                    "only the image's start script reads {}, and that does not run; use config, heap or jvmOptions",
                    variable.name
                );
                refusals.push(Refusal::new(format!("{field}.spec.containers[{at}].env[{place}]"), message));
            }
        }
    }
    refusals
}

pub(super) fn check_merged<E: Engine>(topology: &Topology<E>, rack: &RackPlan) -> Option<Refusal> {
    let mut merged = PodTemplateSpec::default();
    rack.settings.pod_templates.iter().for_each(|template| merged.merge_from(PodTemplateSpec::clone(template)));
    let pod = merged.spec?;
    if let Some(stray) = pod.containers.iter().find(|other| other.name != E::INFO.name && other.image.is_none()) {
        let message = format!("{:?} needs an image; the database's container is named {}", stray.name, E::INFO.name);
        return Some(Refusal::new("spec.podTemplate.spec.containers", message));
    }
    let main = pod.containers.iter().find(|container| container.name == E::INFO.name);
    let user = main
        .and_then(|main| main.security_context.as_ref()?.run_as_user)
        .or(pod.security_context.and_then(|it| it.run_as_user))?;
    let (own, is_official) = (E::INFO.pod.user, topology.spec.shared.image.is_none());
    let message = format!(
        "only the user {own} can run the official image; leave runAsUser out, or set spec.image to one that is open to others"
    );
    (E::INFO.pod.needs_own_user && is_official && user != own)
        .then(|| Refusal::new("spec.podTemplate.spec.securityContext", message))
}
