//! Kubernetes' own controllers: StatefulSets, budgets and the garbage collector.

use rackwright_core::api::names;
use rackwright_core::api::names::{COMMON_ANNOTATION, VolumeRole};
use rackwright_core::engine::model::Model;
use rackwright_core::internal::{Claim, ClaimTemplate, Kind, Meta, Pod};

use super::World;
use super::kubelet::Container;

const DEFAULT_CLASS: &str = "standard";

impl<M: Model> World<M> {
    pub fn collect_garbage(&mut self) {
        let owner = self.resource.as_ref().map(|resource| resource.uid.as_str());
        let orphans = self.bodies.iter().filter(|(_, body)| {
            body["metadata"]["ownerReferences"][0]["uid"].as_str().is_some_and(|uid| Some(uid) != owner)
        });
        for (kind, name) in orphans.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            self.delete(kind, &name);
        }
        for set in self.orphaned.clone() {
            self.delete(Kind::StatefulSet, &set);
        }
        // A pod on a dead node stays terminating, and keeps its claim.
        self.objects.pods.retain(|name, pod| !pod.meta.terminating || self.faults.dead.contains(name));
        self.containers.retain(|name, _| self.objects.pods.contains_key(name));
        let mut lost_logs = Vec::new();
        self.objects.claims.retain(|name, claim| {
            let Some((role, pod)) = VolumeRole::split_claim(name) else { return true };
            // Nothing keeps a claim whose pod waits for its volume.
            let in_use = self.objects.pods.contains_key(pod) && claim.capacity.is_some();
            let stays = !claim.meta.terminating || in_use || self.faults.claims_held;
            lost_logs.extend((!stays && role == VolumeRole::Log).then(|| pod.to_owned()));
            stays
        });
        lost_logs.iter().for_each(|pod| self.lose_log(pod));
        self.disks.retain(|claim, _| self.objects.claims.contains_key(claim));
        if self.disks.is_empty() && self.database.truth().outsiders.is_empty() {
            // Nothing of the old database is left, so founding another is no second founding.
            self.database = M::default();
        }
    }

    pub fn run_stateful_sets(&mut self) {
        let sets = &self.objects.stateful_sets;
        let surplus = self.objects.pods.keys().filter(|pod| {
            names::split_pod(pod).is_none_or(|(set, ordinal)| {
                sets.get(set).map_or(!self.orphaned.contains(set), |set| ordinal >= set.replicas)
            })
        });
        let wanted =
            sets.iter().flat_map(|(name, set)| (0..set.replicas).map(move |at| (name.clone(), names::pod(name, at))));
        let missing: Vec<(String, String)> = wanted.filter(|(_, pod)| !self.objects.pods.contains_key(pod)).collect();
        for pod in surplus.cloned().collect::<Vec<_>>() {
            self.delete(Kind::Pod, &pod);
        }
        for (set, pod) in missing {
            self.create_pod(&set, &pod);
        }
        if !self.faults.assigns_no_addresses && self.objects.services.values().any(|service| service.address.is_none())
        {
            self.objects.services.values_mut().for_each(|service| service.address = Some(service.meta.uid.clone()));
        }
        self.objects.stateful_sets.values_mut().for_each(|set| set.settled = true);
    }

    /// A pod goes, and its StatefulSet makes the next, with no time between.
    pub fn renew_pod(&mut self, name: &str) {
        self.stop_server(name);
        self.create_pod(names::split_pod(name).expect("it is a member").0, name);
    }

    fn create_pod(&mut self, set: &str, name: &str) {
        let (body, claim) = (self.bodies[&(Kind::StatefulSet, set.to_owned())].clone(), names::claim(name));
        for ClaimTemplate { role, size, class, common } in self.objects.stateful_sets[set].claim_templates.clone() {
            let (claim, class) = (role.claim(name), class.unwrap_or(DEFAULT_CLASS.to_owned()));
            if !self.objects.claims.contains_key(&claim) {
                let (meta, capacity) = (
                    Meta { common, ..self.new_meta(&claim) },
                    (!self.faults.missing_classes.contains(&class)).then(|| size.clone()),
                );
                let new = Claim { meta, class: Some(class), requested: Some(size), capacity, ..Claim::default() };
                self.objects.claims.insert(claim.clone(), new);
            }
            if self.objects.claims[&claim].meta.terminating {
                return;
            }
        }
        self.disks.entry(claim).or_default();
        if self.faults.rejected.iter().any(|text| body["spec"]["template"]["metadata"]["labels"].get(text).is_some()) {
            return;
        }
        let common = body["spec"]["template"]["metadata"]["annotations"][COMMON_ANNOTATION].as_str().map(Into::into);
        let meta = Meta { common, ..self.new_meta(name) };
        let revision = self.objects.stateful_sets[set].revision.clone();
        let address = self.faults.next_addresses.remove(name).or(Some(format!("address-{}", meta.uid)));
        let pod = Pod {
            meta,
            address,
            revision,
            ready: false,
            has_been_ready: false,
            origin: self.objects.stateful_sets[set].origin.clone(),
            created: self.now,
            since: self.now,
            running: false,
            fault: None,
            nudged_at: None,
        };
        self.objects.pods.insert(name.to_owned(), pod);
        self.containers.insert(name.to_owned(), Container::new(body));
    }

    pub fn run_budgets(&mut self) {
        let holds = !self.eviction_allowed(None);
        self.objects.budgets.values_mut().for_each(|budget| budget.holds = holds);
    }

    /// Whether the budget lets this pod be evicted, or with `None` any ready one that it guards.
    pub fn eviction_allowed(&self, pod: Option<&str>) -> bool {
        let Some(budget) = self.bodies.get(&(Kind::PodDisruptionBudget, self.names.prefix.clone())) else {
            return true;
        };
        let selected = budget["spec"]["selector"]["matchExpressions"][0]["values"].as_array().into_iter().flatten();
        let selected: Vec<&str> = selected.filter_map(|name| name.as_str()).collect();
        let is_ready = |name: &str| self.objects.pods.get(name).is_some_and(|pod| pod.ready && !pod.meta.terminating);
        let left =
            selected.iter().filter(|name| is_ready(name)).count().checked_sub(usize::from(pod.is_none_or(is_ready)));
        pod.is_some_and(|pod| !selected.contains(&pod))
            || left.map(|left| left as u64) >= budget["spec"]["minAvailable"].as_u64()
    }
}
