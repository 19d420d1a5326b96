//! What a scenario can do to the world.

use std::collections::{BTreeMap, BTreeSet};

use jiff::SignedDuration;
use rackwright_core::Database;
use rackwright_core::api::names;
use rackwright_core::engine::model::{Mischance, Model, OutsideEvent};
use rackwright_core::internal::{Kind, OperationSpec, Phase, Record};
use rackwright_core::stored::{PASSWORD, SecretData};
use rackwright_simulator::certificates::Authority;
use rackwright_simulator::simulation::Simulation;
use rackwright_simulator::state::View;
use rackwright_simulator::world::{Driver, Faults, Watched};
use serde_json::{Value, json};

use super::transcript;

pub struct Script<M: Model> {
    pub simulation: Simulation<M>,
    pub output: Vec<String>,
    /// The spec as the user last wrote it.
    spec: Value,
    noted: Option<View>,
    noted_record: Option<Record>,
    /// What was last printed of each operation and backup.
    reported: BTreeMap<String, String>,
    authorities: BTreeMap<String, Authority>,
}

impl<M: Model> Script<M> {
    pub fn new(simulation: Simulation<M>) -> Self {
        Self {
            simulation,
            output: Vec::new(),
            spec: Value::Null,
            noted: None,
            noted_record: None,
            reported: BTreeMap::new(),
            authorities: BTreeMap::new(),
        }
    }

    pub fn run(&mut self, line: &str) -> Result<(), String> {
        let mut settles = true;
        for command in line.split(';').map(str::trim) {
            let (verb, argument) = command.split_once(' ').unwrap_or((command, ""));
            settles = !["until", "show"].contains(&verb);
            let outcome = self.execute(verb, argument);
            self.output.extend(transcript::journal(&mut self.simulation));
            outcome?;
        }
        if settles { self.settle() } else { Ok(()) }
    }

    fn settle(&mut self) -> Result<(), String> {
        let outcome = self.simulation.settle();
        self.output.extend(transcript::journal(&mut self.simulation));
        outcome?;
        self.output.extend(transcript::summary(&mut self.simulation));
        let objects = &self.simulation.world().objects;
        let operations =
            BTreeMap::from_iter(transcript::operations(objects).into_iter().chain(transcript::backups(objects)));
        self.output.extend(
            operations
                .iter()
                .filter(|(name, line)| self.reported.get(*name) != Some(line))
                .map(|(_, line)| line.clone()),
        );
        self.reported = operations;
        let explained = !self.simulation.operator_runs
            || self
                .simulation
                .status()
                .is_none_or(|status| status.is("Ready") || status.phase == Phase::Stopped || status.waiting.is_some());
        explained.then_some(()).ok_or("the cluster is not at its spec, and status does not say why".to_owned())
    }

    fn execute(&mut self, verb: &str, argument: &str) -> Result<(), String> {
        let world = self.simulation.world();
        let pods: Vec<String> = argument.split(' ').map(|short| format!("{}-{short}", world.names.prefix)).collect();
        let number = || argument.parse::<u32>().map_err(|error| format!("{verb} {argument}: {error}"));
        match verb {
            "apply" | "edit" => {
                let patch: Value = if argument.is_empty() { self.spec.clone() } else { yaml(argument)? };
                if verb == "apply" {
                    self.spec = Value::Null;
                }
                json_patch::merge(&mut self.spec, &patch);
                world.set_spec(self.spec.clone());
            }
            "first-release" => world.is_of_first_release = true,
            "annotate-paused" => world.change_resource(|resource| resource.paused_by_annotation = argument == "true"),
            "add-finalizer" => world.change_resource(|resource| resource.finalizers.push(argument.to_owned())),
            "delete" => world.delete_resource(),
            "delete-pod" => pods.iter().for_each(|pod| world.delete(Kind::Pod, pod)),
            "delete-claim" => pods.iter().for_each(|pod| world.delete(Kind::PersistentVolumeClaim, &names::claim(pod))),
            "delete-secret" => pods.iter().for_each(|name| world.delete(Kind::Secret, name)),
            "secret" => match argument.split_once(' ') {
                Some((name, entries)) => {
                    let entries: BTreeMap<String, String> =
                        serde_json::from_value(yaml(entries)?).map_err(|error| error.to_string())?;
                    let data = SecretData(entries.into_iter().map(|(key, value)| (key, value.into())).collect());
                    world.user_secrets.insert(name.to_owned(), data);
                }
                None => drop(world.user_secrets.remove(argument)),
            },
            "certificate" => {
                let [name, authority, options @ ..] = &argument.split(' ').collect::<Vec<_>>()[..] else {
                    return Err("a certificate needs a Secret's name and an authority's".to_owned());
                };
                let issuer =
                    self.authorities.entry((*authority).to_owned()).or_insert_with(|| Authority::new(authority));
                world.user_secrets.insert((*name).to_owned(), issuer.issue(options));
            }
            "copy-key" => {
                let [key, from, to] = argument.split(' ').collect::<Vec<_>>()[..] else {
                    return Err("copy-key needs a key and two Secrets".to_owned());
                };
                let value = world.user_secrets.get(from).and_then(|data| data.0.get(key)).ok_or("no such key")?.clone();
                world.user_secrets.entry(to.to_owned()).or_default().set(key, value);
            }
            "set-password" => {
                let (secret, password) = (world.objects.secrets.get_mut(&pods[0]), argument.split(' ').nth(1));
                secret.ok_or("there is no such Secret")?.data.set(PASSWORD, password.unwrap_or_default());
            }
            "delete-statefulset" => pods.iter().for_each(|name| world.delete(Kind::StatefulSet, name)),
            "edit-by-hand" => pods.iter().for_each(|name| world.edit_by_hand(name.trim_end_matches('-'))),
            "delete-record" => world.delete(Kind::ConfigMap, &world.names.record()),
            "note-record" => self.noted_record = world.last_record().cloned(),
            "put-record-back" => world.put_record_back(self.noted_record.clone().ok_or("no record was noted")?),
            "forget-copy" => pods.iter().for_each(|pod| world.forget_copy(pod)),
            "delete-namespace" => {
                let claims = world.objects.claims.keys().map(|name| (Kind::PersistentVolumeClaim, name.clone()));
                let record = (Kind::ConfigMap, world.names.record());
                let everything: Vec<(Kind, String)> =
                    world.bodies.keys().cloned().chain(claims).chain([record]).collect();
                everything.iter().for_each(|(kind, name)| world.delete(*kind, name));
                world.delete_resource();
            }
            "restore-claims" => {
                let uid = world.unique("restored");
                world.objects.claims.values_mut().for_each(|claim| claim.meta.uid += &uid);
            }
            "evict" => {
                for pod in &pods {
                    let allowed = world.eviction_allowed(Some(pod));
                    self.output.push(format!("eviction of {pod} {}", if allowed { "allowed" } else { "refused" }));
                    if allowed {
                        world.delete(Kind::Pod, pod);
                    }
                }
            }
            "wipe" => pods.iter().for_each(|pod| world.wipe(pod)),
            "wipe-log" => pods.iter().for_each(|pod| {
                world.delete(Kind::Pod, pod);
                world.lose_log(pod);
            }),
            "delete-log-claim" => pods
                .iter()
                .for_each(|pod| world.delete(Kind::PersistentVolumeClaim, &names::VolumeRole::Log.claim(pod))),
            "delete-service" => pods.iter().for_each(|name| world.delete(Kind::Service, name)),
            "corrupt" => pods.iter().for_each(|pod| world.corrupt(pod)),
            "fail-job" => pods.iter().for_each(|pod| world.disturb_jobs(pod, Mischance::Failure)),
            "hang-job" => pods.iter().for_each(|pod| world.disturb_jobs(pod, Mischance::Hang)),
            "kill" => pods.iter().for_each(|pod| world.kill(pod)),
            "lose-node" => pods.iter().for_each(|pod| world.lose_node(pod)),
            "restore-nodes" => world.faults.stranded.clear(),
            "freeze" => pods.iter().for_each(|pod| world.freeze(pod)),
            "operation" => {
                let (name, text) = argument.split_once(' ').ok_or("an operation needs a name and a spec")?;
                let mut spec = yaml(text)?;
                spec["cluster"] = json!({"kind": M::Engine::INFO.kind, "name": world.names.cluster});
                let mut spec: OperationSpec = serde_json::from_value(spec).map_err(|error| error.to_string())?;
                spec.members.iter_mut().flatten().for_each(|short| *short = format!("{}-{short}", world.names.prefix));
                world.apply_operation(name, spec);
            }
            "cancel" => {
                let spec = world.objects.operations.get(argument).ok_or("there is no such operation")?.spec.clone();
                world.apply_operation(argument, OperationSpec { cancel: true, ..spec });
            }
            "delete-operation" => drop(world.objects.operations.remove(argument)),
            "backup" => world.request_backup(argument, false),
            "delete-backup" => drop(world.objects.backups.remove(argument)),
            "lose-chunks" => world.store.lose_chunks(),
            "swap-addresses" => {
                let addresses = pods.iter().rev().filter_map(|pod| world.objects.pods.get(pod)?.address.clone());
                world.faults.next_addresses = pods.iter().cloned().zip(addresses).collect();
                pods.iter().for_each(|pod| world.delete(Kind::Pod, pod));
            }
            "outsiders" => world.database.befall_outsiders(match argument.split_once(' ') {
                Some(("run", version)) => OutsideEvent::Found(version.parse().map_err(|_| "that is no version")?),
                Some(("stop", name)) => OutsideEvent::Stop(name),
                Some(("start", name)) => OutsideEvent::Start(name),
                None if argument == "delete" => OutsideEvent::Delete,
                _ => return Err(format!("the outsiders cannot {argument}")),
            }),
            "db" => world.database.script(argument)?,
            "revive" => world.faults.dead.retain(|pod| !pods.contains(pod)),
            "wait" => world.now += SignedDuration::from_secs(number()?.into()),
            "tick" => (0..number()?).for_each(|_| self.simulation.state().tick()),
            "note-cache" => self.noted = Some(self.simulation.state().view()),
            "stale-cache" => {
                let noted = self.noted.clone().ok_or("no cache was noted")?;
                self.simulation.state().stale = Watched::ALL.map(|kind| (kind, noted.clone())).into();
                self.simulation.restart_operator();
            }
            "fresh-cache" => self.simulation.state().stale.clear(),
            "stop-operator" | "start-operator" => {
                self.simulation.operator_runs = verb == "start-operator";
                self.simulation.restart_operator();
            }
            "upgrade-operator" => self.simulation.installation().launcher_image += "-next",
            "settle" => self.simulation.settle()?,
            "until" => {
                let (action, member) = argument.split_once(' ').unwrap_or((argument, ""));
                let reached =
                    self.simulation.run(|step| step.action == action && step.members.concat().ends_with(member))?;
                reached.then_some(()).ok_or(format!("{argument} never happened"))?;
            }
            "show" => self.output.extend(transcript::show(&mut self.simulation, argument)?),
            _ => set_fault(&mut world.faults, verb, argument, pods)?,
        }
        Ok(())
    }
}

fn set_fault(faults: &mut Faults, verb: &str, argument: &str, pods: Vec<String>) -> Result<(), String> {
    let texts = || BTreeSet::from([argument.to_owned()]);
    match verb {
        "isolate" => faults.isolated.extend(pods),
        "reconnect" => faults.isolated.retain(|pod| !pods.contains(pod)),
        "late" => faults.late.extend(pods),
        "punctual" => faults.late.clear(),
        "always-ready" => faults.always_ready.extend(pods),
        "blind" | "unblind" => faults.blind = verb == "blind",
        "store-down" | "store-up" => faults.store_is_down = verb == "store-down",
        "mute" | "unmute" => faults.mute = verb == "mute",
        "hold-claims" | "release-claims" => faults.claims_held = verb == "hold-claims",
        "driver" => {
            faults.driver = match argument {
                "online" => Driver::Online,
                "remount" => Driver::Remount,
                "stuck" => Driver::Stuck,
                "fixed" => Driver::Fixed,
                _ => return Err(format!("there is no driver {argument:?}")),
            }
        }
        "fill" => faults.filling = pods.into_iter().collect(),
        "images-have" => faults.pinned = argument.parse().ok(),
        "no-class" => faults.missing_classes = texts(),
        "hold-addresses" | "assign-addresses" => faults.assigns_no_addresses = verb == "hold-addresses",
        "no-image" => faults.missing_images = texts(),
        "no-nodes-in" => faults.empty_zones = texts(),
        "hosts-per-zone" => faults.hosts_per_zone = argument.parse().ok(),
        "cpus-per-host" => faults.cpus_per_host = argument.parse().ok(),
        "reject" => faults.rejected = texts(),
        "admit" => faults.rejected.clear(),
        _ => return Err(format!("there is no command {verb:?}")),
    }
    Ok(())
}

fn yaml(text: &str) -> Result<Value, String> {
    serde_saphyr::from_str(text).map_err(|error| error.to_string())
}
