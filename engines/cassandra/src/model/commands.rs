//! What each command does to the model, and when Cassandra would refuse it.

use rackwright_core::engine::model::{Files, OUTSIDERS};
use rackwright_core::view::Performed;

use super::rows::Source;
use super::{Host, JOB_SECONDS, Ring, STREAMING_SECONDS};
use crate::command::{Alteration, Command, Job, Request, Stoppable};
use crate::facts::Mode;
use crate::keyspaces::{AUTH, Replication, SYSTEM};
use crate::repair::segment::Segment;

impl Ring {
    pub(super) fn carry_out(&mut self, command: &Command) -> Result<Performed, String> {
        let server = self.servers.get(&command.member).ok_or("connection refused")?;
        let (host, datacenter) = (server.host.clone(), server.datacenter.clone());
        let moving = self.is_moving();
        let mut mode = server.mode;
        match &command.request {
            Request::SetRoles { .. } if self.has_outsiders() && self.keyspaces.0[AUTH].copies_in(&datacenter) == 0 => {
                return Err("the datacenter has no copy of the roles".to_owned());
            }
            Request::SetRoles { lacks_quorum: false, .. }
                if self.has_outsiders() && !self.takes_logins(&datacenter) =>
            {
                return Err("the roles have no quorum".to_owned());
            }
            Request::SetRoles { .. } => self.has_administrator = true,
            Request::SetUsers { .. } if !self.takes_logins(&datacenter) => {
                return Err("the roles have no quorum".to_owned());
            }
            Request::SetUsers { .. } => {}
            Request::Replicate { .. } | Request::CleanUp { .. } | Request::RepairRoles { .. } if moving => {
                return Err("the ring is changing".to_owned());
            }
            Request::Replicate { lacks_quorum: false, .. } if !self.takes_logins(&datacenter) => {
                return Err("the roles have no quorum".to_owned());
            }
            Request::Replicate { copies, outside, .. } => {
                self.replicate(&Replication::ByDatacenter(self.keyspaces.0[AUTH].beside(outside, copies)))?
            }
            Request::Alter { keyspaces } => {
                for (name, Alteration { from, to }) in keyspaces {
                    if self.keyspaces.0.get(name) == Some(from) {
                        self.define_as(name, Replication::ByDatacenter(to.clone()))?;
                    }
                }
            }
            Request::Farewell { .. } => unreachable!("it goes to no member"),
            Request::Rebuild { keyspace, .. } | Request::Repair(Segment { keyspace, .. })
                if !self.keyspaces.0.contains_key(keyspace) =>
            {
                return Err("unknown keyspace".to_owned());
            }
            Request::CleanUp { .. } | Request::RepairRoles { .. } | Request::Rebuild { .. } => {
                return Ok(self.begin(command));
            }
            Request::Repair(_) | Request::Task { job: Job::Rebuild { .. }, .. } if !self.is_whole() => {
                return Err("a replica is down".to_owned());
            }
            Request::Repair(_) => {
                self.begin_comparing();
                return Ok(self.begin(command));
            }
            Request::Stop(kind) => {
                self.servers.values_mut().for_each(|it| it.has_stale_session &= *kind != Stoppable::Repair);
                for member in self.servers.keys().filter(|it| **it == command.member || *kind == Stoppable::Repair) {
                    self.jobs.abort(member, |job| job.request.stoppable() == Some(*kind), "it was stopped");
                }
            }
            Request::ReloadSeeds { .. } | Request::ResumeBootstrap => {}
            Request::Decommission { .. } if !matches!(mode, Mode::Normal | Mode::Leaving) => {}
            Request::Decommission { .. } if self.jobs.is_running(&command.to_string()) => {}
            Request::Decommission { force } => {
                let short = self.too_few_without_one_of(&datacenter);
                if !short.is_empty() && !force {
                    return Err(format!("not enough live nodes to keep the copies of {}", short.join(", ")));
                }
                mode = Mode::Leaving;
                self.jobs.begin(&command.member, command.clone(), self.job_seconds.unwrap_or(STREAMING_SECONDS));
            }
            Request::RemoveDead { host_id, .. } if self.is_live(host_id) => return Err("the node is alive".to_owned()),
            Request::RemoveDead { host_id, .. } => {
                self.hosts.get(host_id).ok_or("host ID not found")?;
                self.lost_writes += u64::from(self.has_roles_once());
                self.given_up += u8::from(!OUTSIDERS.contains(&host_id.as_str()));
                self.move_ranges(Source::AnyReplica, |hosts| drop(hosts.remove(host_id)));
            }
            Request::Forget { address, .. } => {
                if self.hosts.iter().any(|(id, host)| host.address == *address && self.is_live(id)) {
                    return Err("endpoint still alive".to_owned());
                }
                self.hosts.retain(|_, host| host.address != *address);
            }
            Request::Drain => mode = Mode::Drained,
            Request::Task { job: Job::Snapshot { name, may_exist }, .. } => {
                if !self.snapshots.insert((host, name.clone())) && !may_exist {
                    return Err(format!("Snapshot {name} already exists."));
                }
            }
            Request::Task { job: Job::ClearSnapshot { name }, .. } => {
                self.snapshots.remove(&(host, name.clone()));
            }
            Request::Task { job: Job::ListSnapshots, .. } => {
                let own = self.snapshots.iter().filter(|(holder, _)| *holder == host).map(|(_, name)| name.as_str());
                return Ok(Performed::Told(Vec::from_iter(own).join(", ")));
            }
            Request::Task { .. } if moving => return Err("the ring is changing".to_owned()),
            Request::Task { .. } => return Ok(self.begin(command)),
        }
        self.servers.entry(command.member.clone()).and_modify(|server| server.mode = mode);
        Ok(Performed::Done)
    }

    /// A repair is known by its number. Every other call returns when its job ends.
    fn begin(&mut self, command: &Command) -> Performed {
        self.jobs.begin(&command.member, command.clone(), self.job_seconds.unwrap_or(JOB_SECONDS));
        match command.request.stoppable() {
            Some(Stoppable::Repair) => Performed::Begun(command.to_string()),
            _ => Performed::Done,
        }
    }

    /// What a job has done once its time is up.
    pub(super) fn finish(&mut self, command: &Command, files: &mut Files) {
        let host = self.servers[&command.member].host.clone();
        match &command.request {
            Request::RepairRoles { .. } => self.roles_unrepaired = false,
            Request::Decommission { .. } => self.finish_streaming(&command.member, files),
            Request::Rebuild { keyspace, source, .. } => self.rebuild(&host, keyspace, source),
            Request::CleanUp { keyspaces } => self.clean_up(&host, keyspaces),
            Request::Repair(_) if !self.is_whole() => {
                return self.jobs.finish(command, Err("a replica died".to_owned()));
            }
            Request::Repair(segment) => self.repair(&host, segment),
            _ => {}
        }
        self.jobs.finish(command, Ok(()));
    }

    fn replicate(&mut self, replication: &Replication) -> Result<(), String> {
        if !self.has_administrator && !self.has_outsiders() {
            return Err("bad credentials".to_owned());
        }
        if self.members().any(|(_, host)| replication.copies_in(&host.datacenter) == 0) {
            return Err("system_auth must list every datacenter that has nodes".to_owned());
        }
        let gain_in = |datacenter: &str| {
            replication.copies_in(datacenter).saturating_sub(self.keyspaces.0[AUTH].copies_in(datacenter))
        };
        let gain = self.members().map(|(_, host)| gain_in(&host.datacenter)).max().unwrap_or(0);
        // Two empty copies make a quorum that knows no role.
        self.lost_writes += u64::from(gain > 1 || (gain == 1 && self.roles_unrepaired));
        // The newest copy is the first to go.
        let before = &self.keyspaces.0[AUTH];
        let drops = |host: &Host| replication.copies_in(&host.datacenter) < before.copies_in(&host.datacenter);
        self.roles_unrepaired &= !self.hosts.values().any(drops);
        self.roles_unrepaired |= gain > 0 && self.members().count() > 1;
        self.keyspaces.0.extend(SYSTEM.map(|name| (name.to_owned(), replication.clone())));
        Ok(())
    }

    fn has_roles_once(&self) -> bool {
        match &self.keyspaces.0[AUTH] {
            Replication::Simple(copies) => *copies == 1,
            Replication::ByDatacenter(factors) => factors.values().sum::<usize>() == 1,
        }
    }

    fn too_few_without_one_of(&self, datacenter: &str) -> Vec<String> {
        let local = self.members().filter(|(_, host)| host.datacenter == datacenter).count();
        let short = self.keyspaces.0.iter().filter(|(_, replication)| match replication {
            Replication::Simple(copies) => self.members().count() <= *copies,
            by_datacenter => local <= by_datacenter.copies_in(datacenter),
        });
        short.map(|(name, _)| name.clone()).collect()
    }
}
