//! Specs made from the CRD's own schema, so that an engine's fields are among them.

use std::cell::Cell;

use rackwright_core::engine::model::Model;
use rackwright_core::internal::crd;
use rackwright_simulator::simulation::Simulation;
use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::IteratorRandom;
use serde_json::{Value, json};

use super::{cases, founded, garble, spec};

/// Enough to begin on whatever an accepted spec asks for.
const STEPS: u32 = 8;

/// Gives each spec to a running cluster or to a new one. It must keep every promise, and say what it waits for.
///
/// # Panics
/// If it does not.
pub fn specs<M: Model>() {
    let crd = crd::<M::Engine>();
    let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    let running = founded::<M>().state().clone();
    let (mut accepted, mut refused) = (0, 0);
    for (seed, mut rng) in cases(400) {
        let mut spec = spec::<M>();
        (0..rng.random_range(1..=2)).for_each(|_| edit(&mut spec, schema, &mut rng));
        println!("{seed}: {:.2000}", spec.to_string());
        let mut simulation = Simulation::<M>::new("test", "lab", false);
        if rng.random_ratio(3, 4) {
            *simulation.state() = running.clone();
        }
        simulation.world().set_spec(spec.clone());
        let servers = simulation.world().database.truth().up;
        let steps = Cell::new(0);
        let goes_on = simulation.run(|_| steps.replace(steps.get() + 1) == STEPS).expect("it keeps its promises");
        let status = simulation.status().expect("it has a status");
        assert!(goes_on || status.is("Ready") || status.waiting.is_some() || spec["stopped"] == true, "{status:?}");
        let left = simulation.world().database.truth().up;
        for refusal in &simulation.refusals {
            assert!(["spec", "metadata.name"].iter().any(|root| refusal.field.starts_with(root)), "{refusal}");
            assert!(spec["stopped"] == true || left == servers, "{refusal}");
        }
        *if status.is("Accepted") { &mut accepted } else { &mut refused } += 1;
    }
    assert!(accepted * 5 > refused && refused * 5 > accepted, "{accepted} were accepted and {refused} refused");
}

/// Follows the schema down to one field, and mostly gives that a value of its type.
fn edit(value: &mut Value, schema: &Value, rng: &mut StdRng) {
    if rng.random_ratio(1, 12) {
        return garble::json(value, rng);
    }
    if let Some(allowed) = schema["enum"].as_array() {
        return value.clone_from(&allowed[rng.random_range(..allowed.len())]);
    }
    match schema["type"].as_str() {
        Some("object") => edit_fields(value, schema, rng),
        Some("array") => {
            let mut items = value.as_array().cloned().unwrap_or_default();
            let at = rng.random_range(..=items.len());
            items.resize(items.len().max(at + 1), Value::Null);
            edit(&mut items[at], &schema["items"], rng);
            *value = items.into();
        }
        Some("integer") => *value = garble::number(rng),
        Some("boolean") => *value = json!(rng.random::<bool>()),
        Some("string") if rng.random() => *value = json!(["a", "d", "-Da=b"][rng.random_range(..3_usize)]),
        Some("string") => *value = json!(garble::text(rng)),
        _ => *value = garble::anything(rng),
    }
}

fn edit_fields(value: &mut Value, schema: &Value, rng: &mut StdRng) {
    if !value.is_object() {
        *value = json!({});
    }
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let mut keys: Vec<String> = required.filter(|key| value[key].is_null()).map(str::to_owned).collect();
    let declared = schema["properties"].as_object().and_then(|fields| fields.keys().choose(rng).cloned());
    keys.push(declared.unwrap_or_else(|| garble::text(rng)));
    for key in keys {
        edit(&mut value[&key], schema["properties"].get(&key).unwrap_or(&schema["additionalProperties"]), rng);
    }
}
