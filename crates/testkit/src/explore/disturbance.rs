//! Where a history starts, and what edits and faults do to it.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use jiff::SignedDuration;
use rackwright_core::Engine;
use rackwright_core::api::OperationSpec;
use rackwright_core::model::Model;
use rackwright_core::step::Kind;
use serde_json::{Value, json};

use super::event::{Edit, Fault};
use super::situation::{Situation, Undo, digest};
use crate::simulation::Simulation;
use crate::world::DEADLINE;

const MISSING_IMAGE: &str = "missing";
const EMPTY_ZONE: &str = "empty";
const OPERATION: &str = "replace";

/// A healthy cluster in three racks, with data, that has long been at rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    /// With none, there is no cluster yet.
    pub members: u32,
    /// Whether volumes are deleted with their members and with the cluster, or are retained.
    pub erases: bool,
    /// Whether its rollout strategy is `Rack`.
    pub by_rack: bool,
}

impl Origin {
    fn retention(self) -> &'static str {
        if self.erases { "Delete" } else { "Retain" }
    }

    pub fn all(members: RangeInclusive<u32>, by_rack: bool) -> impl Iterator<Item = Self> {
        members.flat_map(move |members| [false, true].map(|erases| Self { members, erases, by_rack }))
    }
}

/// Whether a spec asks for what the world cannot give.
pub fn is_impossible(spec: &Value) -> bool {
    spec["image"] == MISSING_IMAGE || spec["racks"][3]["zone"] == EMPTY_ZONE
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{} members, {}{}",
            self.members,
            self.retention(),
            if self.by_rack { ", by rack" } else { "" }
        )
    }
}

impl<M: Model> Situation<M> {
    pub fn at(origin: Origin) -> Self {
        let mut spec = json!({
            "version": M::UPGRADE[0],
            "replicas": origin.members,
            "storage": {"size": "1Gi", "retention": {"whenDeleted": origin.retention(), "whenScaled": origin.retention()}},
            "racks": [{"name": "a"}, {"name": "b"}, {"name": "c"}],
        });
        if origin.by_rack {
            spec["rollout"] = json!({"strategy": "Rack"});
        }
        let mut simulation = Simulation::<M>::new("test", "lab", false);
        simulation.world().faults.missing_images.insert(MISSING_IMAGE.to_owned());
        simulation.world().faults.empty_zones.insert(EMPTY_ZONE.to_owned());
        if origin.members > 0 {
            simulation.world().set_spec(spec.clone());
            let created = simulation.settle().and_then(|()| {
                M::DATA.iter().try_for_each(|command| simulation.world().database.script(command))?;
                simulation.settle()
            });
            created.unwrap_or_else(|violation| panic!("creating {origin}: {violation}"));
            simulation.world().now += SignedDuration::from_hours(1);
        }
        Self {
            state: simulation.state().clone(),
            spec: Arc::new(spec),
            undo: None,
            lasting: BTreeMap::new(),
            outdated_for: 0,
            waits: 0,
            losses: u8::from(origin.members == 0),
        }
    }

    pub(super) fn edit(&mut self, edit: Edit) {
        let patch = match edit {
            Edit::Resize(members) => json!({"replicas": members}),
            Edit::Reconfigure => {
                let annotated = json!({"metadata": {"annotations": {"edited": "yes"}}});
                json!({"podTemplate": self.spec.get("podTemplate").is_none().then_some(annotated)})
            }
            Edit::Upgrade => json!({"version": M::UPGRADE[1]}),
            Edit::MissingImage => json!({"image": self.spec.get("image").is_none().then_some(MISSING_IMAGE)}),
            Edit::GrowVolumes => json!({"storage": {"size": "2Gi"}}),
            Edit::Stop => json!({"stopped": self.spec.get("stopped").is_none().then_some(true)}),
            Edit::Replace => return self.ask_for_replacement(),
            Edit::EmptyZone => self.with_or_without_empty_zone(),
            Edit::Refused => json!({"refusedChanges": "Revert"}),
        };
        let mut spec = Value::clone(&self.spec);
        json_patch::merge(&mut spec, &patch);
        self.undo = (self.spec["replicas"] != 0).then(|| Undo::Spec(self.spec.clone()));
        self.set_spec(Arc::new(spec));
        if edit == Edit::Refused && !self.lasting.contains_key(&Fault::Deletion) {
            // The user's next edit starts from the spec that the operator writes back.
            let mut refused = Value::clone(&self.spec);
            refused["storage"]["storageClassName"] = json!("other");
            self.state.world.set_spec(refused);
        }
    }

    fn with_or_without_empty_zone(&self) -> Value {
        let mut racks = self.spec["racks"].as_array().cloned().unwrap_or_default();
        let replicas = self.spec["replicas"].as_u64().unwrap_or(0);
        if racks.pop_if(|last| last["zone"] == EMPTY_ZONE).is_some() {
            return json!({"racks": racks, "replicas": replicas - 1});
        }
        racks.push(json!({"name": "d", "zone": EMPTY_ZONE, "replicas": 1}));
        json!({"racks": racks, "replicas": replicas + 1})
    }

    fn set_spec(&mut self, spec: Arc<Value>) {
        (self.spec, self.waits) = (spec, 0);
        if !self.lasting.contains_key(&Fault::Deletion) {
            self.state.world.set_spec(Value::clone(&self.spec));
        }
    }

    fn ask_for_replacement(&mut self) {
        let world = &mut self.state.world;
        let Some(first) = world.roster.seats.first() else { return };
        let cluster = json!({"kind": M::Engine::INFO.kind, "name": world.names.cluster});
        let spec = json!({"cluster": cluster, "type": "Replace", "members": [first.name]});
        world.apply_operation(OPERATION, serde_json::from_value(spec).expect("this is an operation's spec"));
        (self.losses, self.waits, self.undo) = (self.losses + 1, 0, Some(Undo::Operation));
    }

    fn revert(&mut self) {
        let world = &mut self.state.world;
        match (self.undo.take(), world.objects.operations.get(OPERATION)) {
            (Some(Undo::Spec(earlier)), _) => self.set_spec(earlier),
            (Some(Undo::Operation), Some(operation)) => {
                world.apply_operation(OPERATION, OperationSpec { cancel: true, ..operation.spec.clone() });
            }
            _ => {}
        }
    }

    pub(super) fn begin(&mut self, fault: &Fault) {
        let (world, mut frozen) = (&mut self.state.world, 0);
        self.waits = 0;
        match fault {
            Fault::StaleCache(shelf) => {
                frozen = digest(|hasher| world.hash_shelf(*shelf, hasher));
                self.state.stale.insert(*shelf, self.state.view());
            }
            Fault::Blind => world.faults.blind = true,
            Fault::Mute => world.faults.mute = true,
            Fault::Unreachable(pod) => drop(world.faults.unreachable.insert(pod.clone())),
            Fault::Death(pod) => world.kill(pod),
            Fault::Unschedulable(pod) => {
                world.delete(Kind::Pod, pod);
                world.faults.unschedulable.insert(pod.clone());
            }
            Fault::Partition(pod) => {
                world.faults.isolated.insert(pod.clone());
                world.run_database();
            }
            Fault::Deletion => world.delete_resource(),
            passing => return self.strike(passing),
        }
        self.lasting.insert(fault.clone(), frozen);
    }

    /// The faults that have no end.
    fn strike(&mut self, fault: &Fault) {
        let world = &mut self.state.world;
        match fault {
            Fault::OutdatedAnswers => {
                (self.state.outdated, self.outdated_for) = (Some(Arc::new(world.database.clone())), 2)
            }
            Fault::Eviction(pod) if !world.eviction_allowed(Some(pod)) => {}
            Fault::Eviction(pod) => {
                let verdict = self.state.invariants.before_eviction(&world.database.truth(), pod);
                world.delete(Kind::Pod, pod);
                self.state.note(verdict);
            }
            Fault::Wipe(pod) => {
                self.losses += if world.database.truth().sole_holders.contains(pod) { 2 } else { 1 };
                world.wipe(pod);
            }
            Fault::Delay => world.now += DEADLINE,
            Fault::Revert => self.revert(),
            _ => unreachable!("{fault:?} befalls a pass"),
        }
    }

    pub(super) fn end(&mut self, fault: &Fault) {
        self.lasting.remove(fault);
        self.waits = 0;
        let faults = &mut self.state.world.faults;
        match fault {
            Fault::StaleCache(shelf) => drop(self.state.stale.remove(shelf)),
            Fault::Blind => faults.blind = false,
            Fault::Mute => faults.mute = false,
            Fault::Unreachable(pod) => drop(faults.unreachable.remove(pod)),
            Fault::Death(pod) => drop(faults.dead.remove(pod)),
            Fault::Unschedulable(pod) => drop(faults.unschedulable.remove(pod)),
            Fault::Partition(pod) => drop(faults.isolated.remove(pod)),
            Fault::Deletion => {
                self.losses += u8::from(self.state.world.record().is_none());
                self.set_spec(self.spec.clone());
            }
            _ => unreachable!("{fault:?} does not last"),
        }
    }
}
