//! Kubernetes, the pods and the database, in memory. One tick is one second.

mod api;
mod controllers;
mod errands;
mod fingerprint;
mod kubelet;
mod losses;
mod operations;
mod storage;
mod store;
mod watched;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use rackwright_core::api::{Names, Version, names};
use rackwright_core::engine::model::{Files, Host, Hosts, Mischance, Model};
use rackwright_core::internal::{Kind, Meta, Objects, OperationSpec, Record, Resource};
use rackwright_core::stored::{Roster, SecretData, Stamp};
use rackwright_core::view::Access;
use serde_json::Value;

pub use self::fingerprint::DEADLINE;
use self::kubelet::Container;
pub use self::storage::Driver;
pub use self::store::Store;
pub use self::watched::Watched;

pub const CLUSTER_DOMAIN: &str = "cluster.local";

#[derive(Clone)]
pub struct World<M: Model> {
    pub now: Timestamp,
    pub names: Names,
    pub resource: Option<Resource>,
    pub objects: Objects,
    /// What was last applied to each object.
    pub bodies: BTreeMap<(Kind, String), Arc<Value>>,
    pub roster: Arc<Roster>,
    /// The record that was last stored, for the pods to share.
    stored: Option<Arc<Record>>,
    pub user_secrets: BTreeMap<String, SecretData>,
    /// By pod.
    pub containers: BTreeMap<String, Container>,
    /// By claim.
    pub disks: BTreeMap<String, Disk>,
    /// The StatefulSets that were deleted without their pods.
    orphaned: BTreeSet<String>,
    /// Every operation that a user has created, by UID.
    pub requests: BTreeMap<String, OperationSpec>,
    /// How often the operator has written to one.
    pub operation_writes: u64,
    pub database: M,
    pub store: Store,
    pub faults: Faults,
    /// The cluster is founded with that release's defaults.
    pub is_of_first_release: bool,
    /// How many of each thing have been named.
    named: BTreeMap<String, u32>,
    revision: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Disk {
    pub stamp: Option<Stamp>,
    pub files: Files,
    /// The launcher's copy.
    pub record: Option<Arc<Record>>,
}

/// What is wrong with the world. By default nothing is, and nothing is short.
#[derive(Clone, Debug, Default, Hash)]
pub struct Faults {
    pub missing_images: BTreeSet<String>,
    pub empty_zones: BTreeSet<String>,
    pub hosts_per_zone: Option<usize>,
    pub cpus_per_host: Option<u128>,
    /// Pods that cannot reach their peers.
    pub isolated: BTreeSet<String>,
    /// Pods that the operator cannot reach.
    pub unreachable: BTreeSet<String>,
    /// Pods that no node takes.
    pub unschedulable: BTreeSet<String>,
    /// Pods whose node is down.
    pub dead: BTreeSet<String>,
    /// Pods whose roster is not refreshed.
    pub late: BTreeSet<String>,
    /// Pods that stay ready whatever their server does.
    pub always_ready: BTreeSet<String>,
    /// The address that a pod gets when it is next created.
    pub next_addresses: BTreeMap<String, String>,
    /// The database answers no query, while the launchers do.
    pub mute: bool,
    /// The operator reaches no pod.
    pub blind: bool,
    pub store_is_down: bool,
    /// Services wait for their load balancers.
    pub assigns_no_addresses: bool,
    /// The storage classes that give no volumes.
    pub missing_classes: BTreeSet<String>,
    /// Claims stay terminating.
    pub claims_held: bool,
    /// The UIDs of the claims whose volumes went with their nodes.
    pub stranded: BTreeSet<String>,
    /// The UIDs of the claims with files on which no server stays up.
    pub corrupt: BTreeSet<String>,
    /// The pods whose volumes are nearly full.
    pub filling: BTreeSet<String>,
    /// The version in every image, whatever its tag.
    pub pinned: Option<Version>,
    pub driver: Driver,
    /// Writes whose key has one of these texts in it are rejected.
    pub rejected: BTreeSet<String>,
}

impl<M: Model> World<M> {
    pub fn new(name: &str, namespace: &str) -> Self {
        Self {
            now: Timestamp::UNIX_EPOCH,
            names: Names::new::<M::Engine>(name, namespace),
            resource: None,
            objects: Objects::default(),
            bodies: BTreeMap::new(),
            roster: Arc::default(),
            stored: None,
            user_secrets: BTreeMap::new(),
            containers: BTreeMap::new(),
            disks: BTreeMap::new(),
            orphaned: BTreeSet::new(),
            requests: BTreeMap::new(),
            operation_writes: 0,
            database: M::default(),
            store: Store::default(),
            faults: Faults::default(),
            is_of_first_release: false,
            named: BTreeMap::new(),
            revision: 0,
        }
    }

    /// A value that no UID or volume has had. It does not depend on what befell other things, so that two orders of
    /// the same events end in the same world.
    pub fn unique(&mut self, thing: &str) -> String {
        let count = self.named.entry(thing.to_owned()).or_default();
        *count += 1;
        format!("{thing}-{count}")
    }

    fn next_version(&mut self) -> String {
        self.revision += 1;
        self.revision.to_string()
    }

    fn new_meta(&mut self, name: &str) -> Meta {
        Meta { uid: self.unique(name), resource_version: self.next_version(), ..Meta::default() }
    }

    /// Gives everything but the operator one turn.
    pub fn tick(&mut self) {
        self.now += SignedDuration::from_secs(1);
        self.collect_garbage();
        self.run_resizer();
        self.unsettled_pods().iter().for_each(|pod| self.run_kubelet(pod));
        self.run_stateful_sets();
        self.run_database();
        self.probe();
        self.run_budgets();
        self.attend_strays();
    }

    /// Lets this befall the jobs that a member runs.
    pub fn disturb_jobs(&mut self, member: &str, mischance: Mischance) {
        self.database.jobs_mut().into_iter().for_each(|jobs| jobs.disturb(member, mischance));
    }

    pub fn record(&self) -> Option<&Record> {
        self.objects.record(&self.names)
    }

    /// The way in of one who reaches every pod.
    pub fn full_access(&self) -> Access {
        let addresses = self.objects.pods.iter().filter_map(|(name, pod)| Some((name.clone(), pod.address.clone()?)));
        let addresses: BTreeMap<String, String> = addresses.collect();
        let relays = addresses.values().filter(|_| self.roster.open_outside().is_some()).cloned().collect();
        Access { addresses, relays, ..Access::default() }
    }

    pub fn run_database(&mut self) {
        self.with_hosts(|database, hosts| database.tick(hosts));
    }

    fn with_hosts<T>(&mut self, call: impl FnOnce(&mut M, &mut Hosts) -> T) -> T {
        let hosts = self.disks.iter_mut().filter_map(|(claim, disk)| {
            let pod = names::pod_of_claim(claim).filter(|pod| {
                self.containers.get(*pod).is_some_and(|container| container.serving && !container.is_frozen)
            })?;
            let (address, isolated) =
                (self.objects.pods.get(pod)?.address.as_deref()?, self.faults.isolated.contains(pod));
            Some((pod, Host { files: &mut disk.files, address, isolated }))
        });
        call(&mut self.database, &mut hosts.collect())
    }
}
