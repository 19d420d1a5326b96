//! Where a history starts, and what edits and faults do to it.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use jiff::SignedDuration;
use rackwright_core::Database;
use rackwright_core::api::names;
use rackwright_core::engine::model::{Mischance, Model, OUTSIDERS, OutsideEvent};
use rackwright_core::internal::{ACCEPT_DATA_LOSS, Kind, OperationSpec};
use rackwright_core::stored::SlotAction;
use rackwright_simulator::simulation::Simulation;
use rackwright_simulator::world::DEADLINE;
use serde_json::{Value, json};

use super::event::{Edit, Fault};
use super::situation::{Situation, Undo, digest};

const MISSING_IMAGE: &str = "missing";
const EMPTY_ZONE: &str = "empty";
const STORE: &str = "s3://backups";
/// Of two that are made in one second, the first by name is the older.
const TASK: &str = "a-task";
const REPLACEMENT: &str = "replace";
pub const TAKE_OVER: &str = "take-over";
pub const RECOVER: &str = "Recover";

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
            simulation.world().refresh_copies();
        }
        Self {
            state: simulation.state().clone(),
            spec: Arc::new(spec),
            undo: None,
            lasting: BTreeMap::new(),
            outdated_for: 0,
            waits: 0,
            losses: u8::from(origin.members == 0),
            accepted_losses: None,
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
            Edit::MoveVolumes => json!({"storage": {"storageClassName": "faster", "allowRefill": true}}),
            Edit::Publish => {
                let is_new = self.spec.get("memberServices").is_none();
                json!({"memberServices": is_new.then_some(json!({})), "commonMetadata": is_new.then_some(json!({"labels": {"team": "a"}}))})
            }
            Edit::WithLogs => {
                json!({"storage": {"log": M::Engine::INFO.pod.log_folder.map(|_| json!({"size": "1Gi"}))}, "replicas": 3})
            }
            Edit::Stop => json!({"stopped": self.spec.get("stopped").is_none().then_some(true)}),
            Edit::Replace => return self.ask_for_replacement(),
            Edit::Task => return self.ask_for(TASK, M::TASKS.first().unwrap_or(&"Restart"), true),
            Edit::OtherTask => return self.ask_for(TASK, M::TASKS.last().unwrap_or(&"Restart"), true),
            Edit::Cure => {
                let world = &mut self.state.world;
                if let Some(first) = world.roster.clone().seats.first() {
                    self.losses += u8::from(world.database.truth().sole_holders.contains(&first.name));
                    world.corrupt(&first.name);
                }
                self.ask_for(TASK, M::TASKS.first().unwrap_or(&"Restart"), false);
                return self.ask_for_replacement();
            }
            Edit::LoseNode | Edit::LoseQuorum => {
                let seats = self.state.world.roster.seats.clone();
                let (count, fault): (_, fn(String) -> Fault) = match edit {
                    Edit::LoseNode => (1, Fault::NodeLoss),
                    _ => (seats.len().div_ceil(2), Fault::Wipe),
                };
                return seats.into_iter().take(count).for_each(|seat| self.begin(&fault(seat.name)));
            }
            Edit::Backup | Edit::BackupAndGrow | Edit::Restore if M::Engine::INFO.backups.is_none() => return,
            Edit::Backup | Edit::BackupAndGrow => {
                let world = &mut self.state.world;
                world.request_backup(&format!("backup-{}", world.objects.backups.len()), false);
                let replicas = self.spec["replicas"].as_u64().unwrap_or(0) + u64::from(edit == Edit::BackupAndGrow);
                json!({"backup": {"url": STORE, "keep": {"last": 1}}, "replicas": replicas})
            }
            Edit::Restore => {
                self.state.world.store.has_any_backup = true;
                json!({"bootstrap": {"restore": {"url": STORE}}, "replicas": 3})
            }
            Edit::MoveIn => json!({"bootstrap": {"join": {"addresses": ["old"]}}, "replicas": 3}),
            Edit::TakeOver => return self.ask_for(TAKE_OVER, "TakeOver", false),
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
        self.ask_for(REPLACEMENT, "Replace", true);
        self.losses += 1;
    }

    pub(super) fn ask_for_recovery(&mut self) {
        let world = &mut self.state.world;
        let name = &world.names.cluster;
        let spec = json!({
            "cluster": {"kind": M::Engine::INFO.kind, "name": name},
            "type": RECOVER,
            "parameters": {ACCEPT_DATA_LOSS: name},
        });
        let name = world.unique("recovery");
        world.apply_operation(&name, serde_json::from_value(spec).expect("this is an operation's spec"));
        // One that is offered on outdated answers comes before what they lack.
        (self.waits, self.accepted_losses) = (0, (!self.state.invariants.overtaken).then_some(self.losses));
    }

    fn ask_for(&mut self, name: &'static str, kind: &str, is_for_first: bool) {
        let world = &mut self.state.world;
        let Some(first) = world.roster.seats.first() else { return };
        let cluster = json!({"kind": M::Engine::INFO.kind, "name": world.names.cluster});
        let spec = json!({"cluster": cluster, "type": kind, "members": is_for_first.then_some([&first.name])});
        world.apply_operation(name, serde_json::from_value(spec).expect("this is an operation's spec"));
        (self.waits, self.undo) = (0, Some(Undo::Operation(name)));
    }

    /// Whether the task can be deleted and applied again before its end.
    pub(super) fn has_open_task(&self) -> bool {
        self.state.world.objects.operations.get(TASK).is_some_and(|task| !task.has_ended())
    }

    fn revert(&mut self) {
        let world = &mut self.state.world;
        match self.undo.take() {
            Some(Undo::Spec(earlier)) => self.set_spec(earlier),
            Some(Undo::Operation(name)) => {
                world.apply_operation(
                    name,
                    OperationSpec { cancel: true, ..world.objects.operations[name].spec.clone() },
                );
            }
            None => {}
        }
    }

    /// A deleted claim goes with its pod, and may have come to hold the only copy by now.
    pub(super) fn collect_garbage(&mut self) {
        let world = &mut self.state.world;
        let deleted = world.objects.claims.iter().filter(|(_, claim)| claim.meta.terminating);
        let holds_alone = |pod: &str| world.database.truth().sole_holders.contains(pod);
        let vital = Vec::from_iter(
            deleted.map(|(name, _)| name.clone()).filter(|it| names::pod_of_claim(it).is_some_and(holds_alone)),
        );
        world.collect_garbage();
        if vital.iter().any(|claim| !world.objects.claims.contains_key(claim)) {
            self.losses = self.losses.max(2);
        }
    }

    fn count_loss(&mut self, pod: &str) {
        let (truth, record) = (self.state.world.database.truth(), self.state.world.record());
        // A move gives up one volume after another, so it counts only while a member is without its data.
        let replaced =
            record.and_then(|it| it.slot.as_ref()).filter(|slot| slot.action == SlotAction::Replace && slot.begun);
        let is_second = replaced.is_some_and(|slot| slot.member != pod && !truth.up.contains(&slot.member));
        self.losses += if is_second || truth.sole_holders.contains(pod) { 2 } else { 1 };
    }

    pub(super) fn begin(&mut self, fault: &Fault) {
        if let Fault::Wipe(pod) | Fault::ClaimDeletion(pod) | Fault::NodeLoss(pod) = fault {
            self.count_loss(pod);
        }
        let (world, mut frozen) = (&mut self.state.world, 0);
        self.waits = 0;
        match fault {
            Fault::StaleCache(kind) => {
                frozen = digest(|hasher| world.hash_watched(*kind, hasher));
                self.state.stale.insert(*kind, self.state.view());
            }
            Fault::Blind => world.faults.blind = true,
            Fault::Mute => world.faults.mute = true,
            Fault::StoreOutage => world.faults.store_is_down = true,
            Fault::OutsiderDeath(at) => world.database.befall_outsiders(OutsideEvent::Stop(OUTSIDERS[*at])),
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
            Fault::Wipe(pod) => world.wipe(pod),
            Fault::ClaimDeletion(pod) => world.delete(Kind::PersistentVolumeClaim, &names::claim(pod)),
            Fault::NodeLoss(pod) => {
                self.lasting.remove(&Fault::Death(pod.clone()));
                world.lose_node(pod);
            }
            Fault::Freeze(pod) => world.freeze(pod),
            Fault::RecordLoss => world.delete(Kind::ConfigMap, &world.names.record()),
            Fault::Client(number) => {
                let mut database = world.database.clone();
                if M::CLIENTS[*number].split("; ").all(|command| database.script(command).is_ok()) {
                    world.database = database;
                    self.losses += 1;
                }
            }
            Fault::Delay => world.now += DEADLINE,
            Fault::JobFailure(pod) => world.disturb_jobs(pod, Mischance::Failure),
            Fault::JobHang(pod) => world.disturb_jobs(pod, Mischance::Hang),
            Fault::Resubmission => {
                let task = world.objects.operations.remove(TASK).expect("it is open");
                world.apply_operation(TASK, task.spec);
            }
            Fault::Revert => self.revert(),
            _ => unreachable!("{fault:?} befalls a pass"),
        }
    }

    pub(super) fn end(&mut self, fault: &Fault) {
        self.lasting.remove(fault);
        self.waits = 0;
        let faults = &mut self.state.world.faults;
        match fault {
            Fault::StaleCache(kind) => drop(self.state.stale.remove(kind)),
            Fault::Blind => faults.blind = false,
            Fault::Mute => faults.mute = false,
            Fault::StoreOutage => faults.store_is_down = false,
            Fault::OutsiderDeath(at) => self.state.world.database.befall_outsiders(OutsideEvent::Start(OUTSIDERS[*at])),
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
