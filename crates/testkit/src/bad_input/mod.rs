//! Seeded property tests: no spec, record or reply may make the operator panic.
//!
//! A failing test has printed the number of its case last. `RACKWRIGHT_BAD_INPUT` multiplies the number of cases.

pub mod garble;
mod server;
mod specs;

use rand::SeedableRng;
use rand::rngs::StdRng;
use serde_json::{Value, json};

pub use self::server::{Body, Server};
pub use self::specs::specs;
use rackwright_core::Engine;
use rackwright_core::engine::model::Model;
use rackwright_core::internal::{Answers, Record, Snapshot, plan};
use rackwright_simulator::simulation::Simulation;

/// Each case's number, and its own generator.
pub fn cases(count: u64) -> impl Iterator<Item = (u64, StdRng)> {
    let factor = std::env::var("RACKWRIGHT_BAD_INPUT").map_or(1, |text| text.parse().expect("a number"));
    (0..count * factor).map(|seed| (seed, StdRng::seed_from_u64(seed)))
}

fn spec<M: Model>() -> Value {
    let racks = json!([{"name": "a"}, {"name": "b"}, {"name": "c"}]);
    json!({"version": M::UPGRADE[0], "replicas": 3, "storage": {"size": "1Gi"}, "racks": racks})
}

fn founded<M: Model>() -> Simulation<M> {
    let mut simulation = Simulation::<M>::new("test", "lab", false);
    simulation.world().set_spec(spec::<M>());
    simulation.settle().expect("the founding keeps every promise");
    simulation
}

/// The cluster `test` just after each step of a grow, a shrink and an upgrade, as the planner gets it.
pub struct Moments<E: Engine>(Vec<(Snapshot, Answers<E>)>);

impl<E: Engine> Moments<E> {
    /// Plays those edits on the model.
    pub fn of<M: Model<Engine = E>>() -> Self {
        let (mut simulation, mut moments) = (founded::<M>(), Vec::new());
        for (key, value) in [("replicas", json!(4)), ("replicas", json!(3)), ("version", json!(M::UPGRADE[1]))] {
            let mut spec = spec::<M>();
            spec[key] = value;
            simulation.world().set_spec(spec);
            while simulation.run(|_| true).expect("the change keeps every promise") {
                moments.push(simulation.state().inputs());
            }
            moments.push(simulation.state().inputs());
        }
        Self(moments)
    }

    /// Plans at one of the moments, with these facts in place of the true ones.
    pub fn plan_on(&mut self, case: u64, facts: E::Facts) {
        let at = case as usize % self.0.len();
        let (snapshot, answers) = &mut self.0[at];
        answers.facts = facts;
        drop(plan(snapshot, answers));
    }
}

/// Spoils the record at each moment. One that cannot be read must stop every step, with a reason.
///
/// # Panics
/// If it does not, or the planner does.
pub fn records<M: Model>() {
    let Moments(moments) = Moments::of::<M>();
    let mut readable = 0;
    for ((seed, mut rng), (snapshot, answers)) in cases(4000).zip(moments.iter().cycle()) {
        let mut snapshot = snapshot.clone();
        let stored = &mut snapshot.objects.config_maps.values_mut().next().expect("it has a record").record;
        let mut record = json!(stored.as_ref().expect("it can be read"));
        garble::json(&mut record, &mut rng);
        *stored = Record::parse(&record.to_string());
        let is_readable = stored.is_ok();
        println!("{seed}");
        let plan = plan(&snapshot, answers);
        let check = plan.status.waiting.map(|waiting| waiting.check);
        assert!(is_readable || (plan.step.is_none() && check.as_deref() == Some("record-readable")), "{record}");
        readable += u32::from(is_readable);
    }
    assert!(readable > 400, "only {readable} reached the planner");
}
