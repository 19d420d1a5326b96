//! A model of etcd, for the simulator. It starts from the real command line, and refuses what the real server does.

use std::collections::{BTreeMap, BTreeSet};

use rackwright_core::api::Version;
use rackwright_core::engine::Launch;
use rackwright_core::engine::model::{self, Files, Hosts, Model, Truth};
use rackwright_core::engine::quorum::majority;
use rackwright_core::view::{Access, Performed};

use crate::Etcd;
use crate::api::{Change, Command, Entry, Facts, Header, Status};
use crate::membership::pod_of;

/// A simulated cluster.
#[derive(Clone, Default, Hash)]
pub struct Raft {
    /// By pod: each running server's id and version.
    servers: BTreeMap<String, (String, Version)>,
    members: Vec<Entry>,
    /// The ids that have had a log.
    started: BTreeSet<String>,
    in_sync: BTreeSet<String>,
    leader: Option<String>,
    learners_added: u32,
    foundings: u32,
}

impl Raft {
    fn voters(&self) -> impl Iterator<Item = &str> {
        self.members.iter().filter(|entry| !entry.is_learner).map(|entry| pod_of(&entry.urls[0]))
    }

    fn votes_at_hand(&self) -> usize {
        self.voters().filter(|pod| self.in_sync.contains(*pod)).count()
    }

    fn count_votes(&mut self) {
        self.in_sync.retain(|pod| self.members.iter().any(|entry| entry.id == self.servers[pod].0));
        let leads = self.leader.as_ref().is_some_and(|leader| self.in_sync.contains(leader));
        if !leads || self.votes_at_hand() < majority(self.voters().count()) {
            (self.leader, self.in_sync) = (None, BTreeSet::new());
        }
    }
}

impl Model for Raft {
    type Engine = Etcd;

    const UPGRADE: [&'static str; 2] = ["3.4.9", "3.4.16"];

    fn start(&mut self, name: &str, version: Version, launch: &Launch, files: &mut Files) -> Result<(), String> {
        let flag = |key| launch.arguments.iter().find_map(|flag| flag.strip_prefix(key)).ok_or("a flag is missing");
        let peers = flag("--initial-cluster=")?.split(',').filter_map(|peer| Some(peer.split_once('=')?.1));
        let (log, peers) = (format!("{}/log", flag("--data-dir=")?), peers.collect::<BTreeSet<&str>>());
        if !files.contains_key(&log) {
            let id = if flag("--initial-cluster-state=")? == "new" {
                // A founder that has forgotten its votes would help to found another cluster.
                self.foundings += u32::from(self.members.is_empty() || self.started.contains(name));
                if self.members.is_empty() {
                    let founder = |url: &&str| {
                        let pod = pod_of(url).to_owned();
                        Entry { id: pod.clone(), name: Some(pod), urls: [(*url).to_owned()], is_learner: false }
                    };
                    self.members = peers.iter().map(founder).collect();
                }
                name.to_owned()
            } else {
                let agrees = peers == self.members.iter().map(|entry| entry.urls[0].as_str()).collect();
                let own = self.members.iter().find(|entry| agrees && pod_of(&entry.urls[0]) == name);
                let own = own.filter(|entry| !self.started.contains(&entry.id));
                own.ok_or("the list of members is wrong, or this member's log is lost")?.id.clone()
            };
            self.started.insert(id.clone());
            files.insert(log.clone(), id);
        }
        self.members.iter().find(|entry| entry.id == files[&log]).ok_or("this member has been removed")?;
        self.servers.insert(name.to_owned(), (files[&log].clone(), version));
        Ok(())
    }

    fn stop(&mut self, name: &str) {
        self.servers.remove(name);
        self.in_sync.remove(name);
        self.count_votes();
    }

    fn tick(&mut self, hosts: &mut Hosts) {
        self.in_sync = self.servers.keys().filter(|pod| !hosts[pod.as_str()].isolated).cloned().collect();
        let candidates = self.voters().filter(|pod| self.in_sync.contains(*pod));
        self.leader = candidates.min_by_key(|pod| Some(*pod) != self.leader.as_deref()).map(str::to_owned);
        self.count_votes();
        for entry in &mut self.members {
            let pod = pod_of(&entry.urls[0]);
            if self.in_sync.contains(pod) && self.servers[pod].0 == entry.id {
                entry.name = Some(pod.to_owned());
            }
        }
    }

    fn is_ready(&self, name: &str) -> bool {
        self.in_sync.contains(name) && self.voters().any(|voter| voter == name)
    }

    fn observe(&self, access: &Access) -> Facts {
        let status = |pod: &String| {
            let ((id, version), leader) = (self.servers[pod].clone(), self.servers[self.leader.as_ref()?].0.clone());
            Some((pod.clone(), Status { header: Header { member_id: id }, leader, version, is_learner: false }))
        };
        let asked = |pod: &&String| access.addresses.contains_key(*pod);
        Facts {
            in_sync: self.in_sync.iter().filter(asked).filter_map(status).collect(),
            leader: self.leader.as_ref().filter(asked).map(|leader| (leader.clone(), self.members.clone())),
        }
    }

    fn perform(&mut self, access: &Access, command: &Command, hosts: &mut Hosts) -> Result<Performed, String> {
        let Command { leader, pod, change } = command;
        model::connect(access, hosts, leader)?;
        self.in_sync.get(leader).ok_or("request timed out")?;
        let (voters, at_hand, answers) = (self.voters().count(), self.votes_at_hand(), self.in_sync.contains(pod));
        let find = |id: &String| self.members.iter().position(|entry| entry.id == *id).ok_or("member not found");
        match change {
            Change::AddLearner { url } => {
                let is_taken = self.members.iter().any(|entry| entry.is_learner || entry.urls[0] == *url);
                (!is_taken && at_hand == voters).then_some(()).ok_or("too many learners, or an unhealthy cluster")?;
                self.learners_added += 1;
                let id = self.learners_added.to_string();
                self.members.push(Entry { id, name: None, urls: [url.clone()], is_learner: true });
            }
            Change::Promote { id } => find(id).map(|at| self.members[at].is_learner = false)?,
            Change::Remove { id } => {
                let at = find(id)?;
                let is_needed = answers && !self.members[at].is_learner && at_hand - 1 < majority(voters - 1);
                (!is_needed).then(|| self.members.remove(at)).ok_or("unhealthy cluster")?;
            }
            Change::Lead { id } => self.leader = find(id).map(|_| Some(pod.clone()))?,
            Change::RequireLogin => {}
        }
        self.count_votes();
        Ok(Performed::Done)
    }

    fn truth(&self) -> Truth {
        let voters: BTreeSet<String> = self.voters().map(str::to_owned).collect();
        let (members, up, serving) = (voters.clone(), &voters & &self.in_sync, self.leader.is_some());
        Truth { members, voters, up, serving, foundings: self.foundings, ..Truth::default() }
    }
}
