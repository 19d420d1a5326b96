//! The scheduler, the kubelets and the launchers. Permits and launch files come from the real rules.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use jiff::Timestamp;
use rackwright_core::api::Quantity;
use rackwright_core::api::names::{self, LAUNCH_ANNOTATION, VolumeRole};
use rackwright_core::engine::model::{Files, Model};
use rackwright_core::engine::{Launch, Start};
use rackwright_core::internal::{
    CURRENT_FOLDER, Fault, ISSUED_EXPIRY, Kind, LauncherReport, Permit, Prepared, Record, live_note, permit,
};
use rackwright_core::stored::{LaunchSettings, Revision, Roster, Seat, SecretData, Stamp};
use rackwright_core::{Database, Engine};
use serde_json::Value;

use super::errands::Running;
use super::{Disk, World};

/// How long the kubelet takes to refresh a mounted ConfigMap unless its pod changes.
const SYNC_SECONDS: i64 = 60;

#[derive(Clone)]
pub struct Container {
    /// The StatefulSet, as it was when it made the pod.
    set: Arc<Value>,
    pub(super) scheduled: bool,
    store_mark: Arc<str>,
    /// The mounted roster and bundle, and when they were read.
    mounted: Option<(Arc<Roster>, Arc<SecretData>, Timestamp)>,
    /// The record that is mounted beside them.
    record: Option<Arc<Record>>,
    pub serving: bool,
    pub is_frozen: bool,
    prepared: Option<Prepared>,
    pub(super) errand: Option<Arc<Running>>,
    live_note: Option<String>,
    /// What its server tells clients.
    address: Option<String>,
    /// What its server has loaded.
    bundle: Option<Arc<SecretData>>,
    edition: Option<String>,
}

impl Container {
    pub(super) fn new(set: Arc<Value>) -> Self {
        let annotation =
            set["spec"]["template"]["metadata"]["annotations"][LAUNCH_ANNOTATION].as_str().unwrap_or_default();
        let store = serde_json::from_str::<LaunchSettings>(annotation).ok().and_then(|settings| settings.store);
        Self {
            store_mark: LaunchSettings::store_mark(store.as_ref()).into(),
            set,
            scheduled: false,
            mounted: None,
            record: None,
            serving: false,
            is_frozen: false,
            prepared: None,
            errand: None,
            live_note: None,
            address: None,
            bundle: None,
            edition: None,
        }
    }

    /// The template follows from the pod's revision.
    pub(super) fn hash_in<M: Model>(&self, world: &World<M>, name: &str, hasher: &mut impl Hasher) {
        (
            self.scheduled,
            self.serving,
            self.is_frozen,
            &self.prepared,
            &self.live_note,
            &self.address,
            &self.edition,
            &self.errand,
        )
            .hash(hasher);
        let refreshes = self.is_due(world.objects.pods[name].nudged_at, world.now);
        self.mounted.as_ref().filter(|_| !refreshes).map(|(roster, bundle, _)| (roster, bundle)).hash(hasher);
        // An errand takes its turn before the refresh.
        self.mounted.as_ref().and_then(|(roster, ..)| roster.errand_of(name)).hash(hasher);
    }

    fn is_due(&self, nudged_at: Option<Timestamp>, now: Timestamp) -> bool {
        self.mounted.as_ref().is_none_or(|(_, _, read_at)| {
            nudged_at >= Some(*read_at) || now.duration_since(*read_at).as_secs() >= SYNC_SECONDS
        })
    }

    fn template(&self) -> &Value {
        &self.set["spec"]["template"]
    }

    fn zone(&self) -> Option<&str> {
        self.template()["spec"]["nodeSelector"]["topology.kubernetes.io/zone"].as_str()
    }

    fn needs_own_host(&self) -> bool {
        self.template()["spec"]["affinity"]["podAntiAffinity"].is_object()
    }
}

struct Image<'a>(&'a Files);

impl rackwright_core::engine::Container for Image<'_> {
    fn read(&self, path: &str) -> Option<String> {
        self.0.get(path).cloned()
    }

    fn find(&self, folder: &str, prefix: &str) -> Option<String> {
        Some(format!("{folder}/{prefix}"))
    }

    fn folder_of(&self, _program: &str) -> Option<String> {
        Some("/image/bin".to_owned())
    }

    fn bcrypt(&self, _password: &str) -> Result<String, String> {
        Ok("hash".to_owned())
    }
}

impl<M: Model> World<M> {
    /// The pods whose kubelets or launchers may have something to do.
    pub fn unsettled_pods(&self) -> Vec<String> {
        let has_errand = |name: &str, container: &Container| {
            let (own, report) = (self.roster.errand_of(name), container.errand.as_ref().map(|it| &it.report));
            own.map(|it| &it.id) != report.map(|it| &it.id) || report.is_some_and(|it| it.outcome.is_none())
        };
        let settled = |name: &str, container: &Container| {
            container.serving
                && !has_errand(name, container)
                && container.bundle.as_deref() == self.objects.bundle(&self.names)
                && container.live_note.as_deref() == live_note::<M::Engine>(&self.roster)
        };
        let live =
            self.objects.pods.iter().filter(|(name, pod)| !pod.meta.terminating && !self.faults.dead.contains(*name));
        // Copies of the record catch up only while that is awaited, and one at a time.
        let is_awaited = self.record().is_some_and(Record::announces_removal);
        let next_to_copy = live.clone().map(|(name, _)| name).find(|name| is_awaited && self.can_copy_record(name));
        let idle = live.filter(|(name, _)| !settled(name, &self.containers[*name]) || next_to_copy == Some(name));
        idle.map(|(name, _)| name.clone()).collect()
    }

    fn can_copy_record(&self, name: &str) -> bool {
        let container = &self.containers[name];
        container.serving
            && container.is_due(self.objects.pods[name].nudged_at, self.now)
            && !self.faults.late.contains(name)
            && !self.has_current_copy(&self.disks[&names::claim(name)])
    }

    pub fn run_kubelet(&mut self, name: &str) {
        let outcome = self.place(name).and_then(|()| self.launch(name));
        let (status, version) = ((outcome == Ok(true), outcome.err()), self.next_version());
        let pod = self.objects.pods.get_mut(name).expect("it was just listed");
        if (pod.running, &pod.fault) != (status.0, &status.1) {
            ((pod.running, pod.fault), pod.meta.resource_version) = (status, version);
        }
    }

    /// Starts a member whose permit is new, and makes it a full one with no time between.
    pub fn join_at_once(&mut self, name: &str) {
        self.containers.entry(name.to_owned()).and_modify(|container| container.mounted = None);
        self.run_kubelet(name);
        if let Some(disk) = self.disks.get_mut(&names::claim(name)).filter(|_| self.containers[name].serving) {
            self.database.join_at_once(name, &mut disk.files);
        }
    }

    fn place(&mut self, name: &str) -> Result<(), Fault> {
        let container = &self.containers[name];
        if !container.scheduled {
            let server = &container.template()["spec"]["containers"][0];
            let cpu = server["resources"]["requests"]["cpu"].as_str().and_then(|text| Quantity::parse(text).ok());
            let neighbours =
                || self.containers.values().filter(|other| other.scheduled && other.zone() == container.zone());
            let crowded = |hosts| {
                neighbours().filter(|other| container.needs_own_host() || other.needs_own_host()).count() >= hosts
            };
            let claims = VolumeRole::ALL.map(|role| self.objects.claims.get(&role.claim(name)));
            let needed = &claims[..container.set["spec"]["volumeClaimTemplates"].as_array().map_or(1, Vec::len)];
            let obstacles = [
                (
                    needed.iter().any(|claim| claim.is_none_or(|claim| claim.capacity.is_none())),
                    "a claim has no volume",
                ),
                (
                    claims.iter().flatten().any(|claim| self.faults.stranded.contains(&claim.meta.uid)),
                    "no node has the volume",
                ),
                (self.faults.unschedulable.contains(name), "no node has room"),
                (container.zone().is_some_and(|zone| self.faults.empty_zones.contains(zone)), "no node matches"),
                (cpu.zip(self.faults.cpus_per_host).is_some_and(|(cpu, most)| cpu.units() > most), "insufficient cpu"),
                (self.faults.hosts_per_zone.is_some_and(crowded), "no node passes the anti-affinity rules"),
            ];
            if let Some((_, why)) = obstacles.into_iter().find(|(holds, _)| *holds) {
                return Err(Fault::Unschedulable(why.to_owned()));
            }
        }
        let container = self.containers.get_mut(name).expect("every pod has one");
        container.scheduled = true;
        match container.template()["spec"]["containers"][0]["image"].as_str() {
            Some(image) if self.faults.missing_images.contains(image) => Err(Fault::CannotPull(image.to_owned())),
            _ => Ok(()),
        }
    }

    /// One turn of the launcher. False while the pod's volumes cannot be mounted.
    fn launch(&mut self, name: &str) -> Result<bool, Fault> {
        // Before the roster is refreshed, so that an errand gets one more turn after it is called off.
        if let Some((roster, ..)) = self.containers[name].mounted.clone() {
            self.run_errand(name, &roster);
        }
        let (mountable, has_record) =
            (self.objects.bundle(&self.names), self.objects.config_maps.contains_key(&self.names.record()));
        let container = self.containers.get_mut(name).expect("every pod has one");
        let is_late = container.mounted.is_some() && self.faults.late.contains(name);
        if let Some(bundle) =
            mountable.filter(|_| container.is_due(self.objects.pods[name].nudged_at, self.now) && !is_late)
        {
            let roster = if has_record { self.roster.clone() } else { Arc::default() };
            container.mounted = Some((roster, Arc::new(bundle.clone()), self.now));
            container.record = self.stored.clone().filter(|_| has_record);
        }
        let (Some((roster, bundle, _)), serving) = (container.mounted.clone(), container.serving) else {
            return Ok(false);
        };
        let claim = names::claim(name);
        let stamp = self.disks[&claim].stamp.clone().unwrap_or_else(|| self.stamp(&claim));
        match permit::<M::Engine>(&roster, name, &stamp) {
            None => {}
            Some(Permit::SetAside | Permit::Prepare(_)) if serving => {}
            Some(Permit::Prepare(_)) => {
                let standing = M::Engine::RECOVERY.standing(&self.database.standing(&self.disks[&claim].files));
                let prepared = roster.part_of(&stamp).map(|(id, _)| Prepared { id: id.to_owned(), standing });
                self.containers.entry(name.to_owned()).and_modify(|container| container.prepared = prepared);
            }
            Some(Permit::SetAside) => {
                self.disks.insert(claim.clone(), Disk::default());
                self.stamp(&claim);
            }
            Some(Permit::Start(_)) if self.faults.corrupt.contains(&self.objects.claims[&claim].meta.uid) => {
                return Err(Fault::CannotStart("its files are corrupt".to_owned()));
            }
            Some(Permit::Start(seat)) => {
                self.start_server(&roster, &bundle, seat, &stamp).map_err(Fault::CannotStart)?
            }
        }
        Ok(true)
    }

    fn stamp(&mut self, claim: &str) -> Stamp {
        let volume = self.unique(&format!("volume-{claim}"));
        let disk = self.disks.get_mut(claim).expect("a pod's claim outlives it");
        disk.stamp.insert(Stamp { volume, used: !disk.files.is_empty(), ..Stamp::default() }).clone()
    }

    /// What the member's launcher makes of its pod's settings.
    pub fn launch_of(
        &self,
        roster: &Roster,
        secrets: &SecretData,
        seat: &Seat,
        stamp: &Stamp,
    ) -> Result<(LaunchSettings, Launch), String> {
        let annotation = self.containers[&seat.name].template()["metadata"]["annotations"][LAUNCH_ANNOTATION]
            .as_str()
            .unwrap_or_default();
        let mut settings: LaunchSettings = serde_json::from_str(annotation).map_err(|error| error.to_string())?;
        settings.fill_in(|name| Some(name.to_owned()))?;
        let launch = M::Engine::launch(&Start {
            seat,
            stamp,
            roster,
            settings: &settings,
            credentials: &secrets.credentials().ok_or("no credentials")?,
            secrets,
            address: self.objects.pods[&seat.name].address.as_deref().unwrap_or_default(),
            directory: &format!("{}/{CURRENT_FOLDER}", M::Engine::INFO.pod.volume_path),
            container: &Image(&self.disks[&names::claim(&seat.name)].files),
        })?;
        Ok((settings, launch))
    }

    fn start_server(
        &mut self,
        roster: &Roster,
        secrets: &Arc<SecretData>,
        seat: &Seat,
        stamp: &Stamp,
    ) -> Result<(), String> {
        let (settings, launch) = self.launch_of(roster, secrets, seat, stamp)?;
        let container = self.containers.get_mut(&seat.name).expect("every pod has one");
        let disk = self.disks.get_mut(&names::claim(&seat.name)).expect("a pod's claim outlives it");
        let on_volume = |files: &Files| {
            let kept = files.iter().filter(|(path, _)| path.starts_with(M::Engine::INFO.pod.volume_path));
            Vec::from_iter(kept.map(|(path, text)| (path.clone(), text.clone())))
        };
        disk.files.extend(on_volume(&launch.live_files));
        (container.bundle, container.edition) = (Some(secrets.clone()), secrets.edition());
        let played = roster.part_of(stamp).filter(|_| !container.serving).map(|(id, _)| id.to_owned());
        disk.stamp = Some(Stamp { used: true, recovered: played.or(stamp.recovered.clone()), ..stamp.clone() });
        disk.record = container.record.clone().or(disk.record.take());
        container.live_note = live_note::<M::Engine>(roster).map(str::to_owned);
        if !container.serving {
            disk.files.extend(on_volume(&launch.files));
            self.database.start(
                &seat.name,
                self.faults.pinned.unwrap_or(settings.version),
                &launch,
                &mut disk.files,
            )?;
            (container.serving, container.address) = (true, seat.address.clone());
        }
        Ok(())
    }

    /// Each running server's pod, with its revision and the bundle that it has loaded.
    pub fn servers(&self) -> impl Iterator<Item = (&String, &Revision, &SecretData)> {
        self.containers.iter().filter(|(_, container)| container.serving).filter_map(|(name, container)| {
            Some((name, self.objects.pods.get(name)?.revision.as_ref()?, container.bundle.as_deref()?))
        })
    }

    /// The pod goes, and its volume is found empty.
    pub fn wipe(&mut self, pod: &str) {
        self.delete(Kind::Pod, pod);
        self.disks.insert(names::claim(pod), Disk::default());
    }

    /// Its server ends, and none stays up on its volume again.
    pub fn corrupt(&mut self, pod: &str) {
        self.stop_server(pod);
        self.faults.corrupt.extend(self.objects.claims.get(&names::claim(pod)).map(|claim| claim.meta.uid.clone()));
    }

    /// The pod's node goes down.
    pub fn kill(&mut self, pod: &str) {
        self.stop_server(pod);
        self.faults.dead.insert(pod.to_owned());
    }

    pub fn stop_server(&mut self, name: &str) {
        let Some(container) = self.containers.get_mut(name) else { return };
        container.errand = None;
        if std::mem::take(&mut container.serving) && !std::mem::take(&mut container.is_frozen) {
            self.database.stop(name);
        }
        self.objects.pods.get_mut(name).into_iter().for_each(|pod| pod.has_been_ready = false);
    }

    pub fn probe(&mut self) {
        let version = self.next_version();
        for (name, pod) in self.objects.pods.iter_mut() {
            let ready =
                !pod.meta.terminating && (self.database.is_ready(name) || self.faults.always_ready.contains(name));
            pod.has_been_ready |= ready;
            if std::mem::replace(&mut pod.ready, ready) != ready {
                (pod.since, pod.meta.resource_version) = (self.now, version.clone());
            }
        }
    }

    pub fn ask_launcher(&self, address: &str) -> Option<LauncherReport> {
        // An address tells the pod that it was made for, which spares a search unless two have been swapped.
        let first_holder = address.strip_prefix("address-").and_then(names::split_pod).map(|(name, _)| name);
        let likely = first_holder.and_then(|name| self.objects.pods.get_key_value(name));
        let name =
            likely.into_iter().chain(&self.objects.pods).find(|(_, pod)| pod.address.as_deref() == Some(address))?.0;
        let expiry: Timestamp = self.containers.get(name)?.mounted.as_ref()?.1.text(ISSUED_EXPIRY)?.parse().ok()?;
        if self.faults.blind
            || self.faults.dead.contains(name)
            || self.faults.unreachable.contains(name)
            || expiry < self.now
        {
            return None;
        }
        Some(LauncherReport {
            pod_uid: self.objects.pods.get(name)?.meta.uid.clone(),
            stamp: self.disks.get(&names::claim(name))?.stamp.clone()?,
            running: self.containers.get(name)?.serving,
            live_note: self.containers.get(name)?.live_note.clone(),
            bundle: self.containers.get(name)?.edition.clone(),
            tidies: true,
            record: self.disks.get(&names::claim(name))?.record.as_ref().map(|copy| copy.serial),
            prepared: self.containers.get(name)?.prepared.clone(),
            store: Some(self.containers.get(name)?.store_mark.to_string()),
            errand: self.containers.get(name)?.errand.as_ref().map(|running| running.report.clone()),
            percent_full: Some(if self.faults.filling.contains(name) { 90 } else { 10 }),
            used_bytes: vec![if self.faults.filling.contains(name) { 900 << 20 } else { 0 }, 0],
            address: self.containers.get(name)?.address.clone(),
            map_count: None,
            sight: None,
        })
    }
}
