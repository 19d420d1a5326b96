//! A model of an ensemble, for the simulator. It starts from the files that the real `launch` writes, and it
//! keeps the dangers of the real thing: an unguarded empty server votes, and a dead one can be given a vote.

mod outsiders;

use crate::facts::{Door, Scouting};
use rackwright_core::engine::model::{OUTSIDERS, OutsideEvent};
use std::collections::BTreeMap;

use rackwright_core::api::Version;
use rackwright_core::engine::Launch;
use rackwright_core::engine::model::{self, Files, Hosts, Model, Truth};
use rackwright_core::engine::quorum::majority;
use rackwright_core::view::{Access, Performed};

use crate::ZooKeeper;
use crate::facts::{Facts, MetaRoot, Mode, Reply, Serving};
use crate::launch::{Paths, dynamic_file_of};
use crate::membership::{self, Membership};
use crate::reconfigure::{self, Change, Command};

/// How many seconds a follower that is cut off still says that it follows.
const SYNC_LIMIT: u32 = 10;
/// How many seconds a new server waits for the other voters, so that who leads does not hang on who started first.
const PATIENCE: u32 = 10;

/// A simulated ensemble.
#[derive(Clone, Default, Hash)]
pub struct Ensemble {
    servers: BTreeMap<String, Server>,
    leader: Option<String>,
    /// The last configuration that a leader committed.
    committed: Membership,
    acknowledged: i64,
    foundings: u32,
    lost_writes: u64,
    meta_root: Option<i64>,
    /// A server has dropped out since the last write. A client always writes, but only then does it tell them apart.
    write_due: bool,
    /// The outsiders that are down.
    dormant: BTreeMap<String, Server>,
    scouting: Scouting,
}

#[derive(Clone, Hash)]
struct Server {
    id: u32,
    version: Version,
    paths: Paths,
    membership: Membership,
    /// `None` is an empty server that is kept from voting.
    zxid: Option<i64>,
    follows: bool,
    /// For how much longer it claims to follow a leader that it cannot reach.
    deluded: u32,
    /// For how much longer it waits for a full house.
    patience: u32,
}

impl Server {
    fn zxid_file(paths: &Paths) -> String {
        format!("{}/zxid", paths.log)
    }

    fn votes_in(&self, membership: &Membership) -> bool {
        self.zxid.is_some() && membership.servers.get(&self.id).is_some_and(|server| server.voter)
    }

    fn save(&self, files: &mut Files) {
        files.extend(self.zxid.map(|zxid| (Self::zxid_file(&self.paths), zxid.to_string())));
        let file = format!("{}/zoo.cfg.dynamic.{:x}", self.paths.conf, self.membership.version);
        if !files.contains_key(&file) {
            files.retain(|path, _| !path.contains(".dynamic"));
            files.insert(self.paths.zoo_cfg.clone(), format!("dynamicConfigFile={file}\n"));
            files.insert(file, membership::to_lines(&self.membership.servers));
        }
    }
}

impl Ensemble {
    /// The servers that `name` can reach, itself among them.
    fn peers<'a>(&'a self, name: &'a str, hosts: &'a Hosts) -> impl Iterator<Item = (&'a String, &'a Server)> {
        let is_isolated = |name: &str| hosts.get(name).is_some_and(|host| host.isolated);
        self.servers.iter().filter(move |(other, _)| *other == name || !(is_isolated(name) || is_isolated(other)))
    }

    fn has_quorum(&self, name: &str, hosts: &Hosts) -> bool {
        let server = &self.servers[name];
        let votes = self.peers(name, hosts).filter(|(_, peer)| peer.votes_in(&server.membership)).count();
        server.votes_in(&server.membership) && votes >= majority(server.membership.voters().count())
    }

    fn elect(&mut self, hosts: &Hosts) {
        let rank = |server: &Server| (server.zxid, server.id);
        let wins = |name: &str, server: &Server| {
            let voters =
                || self.peers(name, hosts).map(|(_, peer)| peer).filter(|peer| peer.votes_in(&server.membership));
            let waited =
                voters().count() == server.membership.voters().count() || voters().any(|peer| peer.patience == 0);
            waited && self.has_quorum(name, hosts) && voters().all(|peer| rank(peer) <= rank(server))
        };
        let winners = self.servers.iter().filter(|(name, server)| wins(name, server));
        self.leader = winners.max_by_key(|(_, server)| rank(server)).map(|(name, _)| name.clone());
        let Some(leader) = self.leader.as_ref().and_then(|name| self.servers.get_mut(name)) else { return };
        let zxid = leader.zxid.unwrap_or(0);
        self.foundings += u32::from(zxid == 0);
        self.lost_writes += u64::try_from(self.acknowledged - zxid).unwrap_or(0);
        leader.membership.version = leader.membership.version.max(1);
        self.write_due = true;
    }

    /// Brings all that the leader reaches up to date, with one more transaction if a write is due.
    fn commit(&mut self, leader: &str, change: impl FnOnce(&mut Membership, i64), hosts: &mut Hosts) {
        let reached: Vec<String> = self.peers(leader, hosts).map(|(name, _)| name.clone()).collect();
        let cut_off = self.servers.iter().any(|(name, server)| server.follows && !reached.contains(name));
        let writes = std::mem::take(&mut self.write_due) || cut_off;
        self.acknowledged = self.servers[leader].zxid.unwrap_or(0) + i64::from(writes);
        self.committed = self.servers[leader].membership.clone();
        change(&mut self.committed, self.acknowledged);
        for (name, server) in &mut self.servers {
            if reached.contains(name) {
                (server.zxid, server.follows, server.deluded) = (Some(self.acknowledged), true, 0);
                server.membership.clone_from(&self.committed);
                hosts.get_mut(name.as_str()).into_iter().for_each(|host| server.save(host.files));
            } else if std::mem::take(&mut server.follows) {
                server.deluded = SYNC_LIMIT;
            }
        }
    }

    fn depose(&mut self) {
        self.leader = None;
        self.servers.values_mut().for_each(|server| (server.follows, server.deluded) = (false, 0));
    }

    fn reply(&self, name: &str, server: &Server) -> Reply {
        if !server.follows && server.deluded == 0 {
            return Reply::NotServing;
        }
        let leads = self.leader.as_deref() == Some(name);
        let followers = || self.servers.values().filter(|other| leads && other.follows && other.id != server.id);
        let synced_voters = followers().filter(|other| other.votes_in(&server.membership)).count();
        let observes = server.membership.servers.get(&server.id).is_some_and(|own| !own.voter);
        Reply::Serving(Serving {
            seconds: 0,
            id: server.id,
            mode: if leads {
                Mode::Leader
            } else if observes {
                Mode::Observer
            } else {
                Mode::Follower
            },
            broadcasting: true,
            zxid: server.zxid.unwrap_or(0),
            version: Some(server.version),
            membership: server.membership.clone(),
            synced_voters,
            synced_non_voters: followers().count() - synced_voters,
            diverged: false,
        })
    }
}

impl Model for Ensemble {
    type Engine = ZooKeeper;

    const UPGRADE: [&'static str; 2] = ["3.8.6", "3.9.5"];

    fn start(&mut self, name: &str, version: Version, launch: &Launch, files: &mut Files) -> Result<(), String> {
        let zoo_cfg_path = launch.arguments.last().ok_or("no configuration file")?;
        let paths = Paths::under(zoo_cfg_path.trim_end_matches("/conf/zoo.cfg"));
        let zoo_cfg = files.get(zoo_cfg_path).ok_or("no zoo.cfg")?.clone();
        let setting = |key: &str| zoo_cfg.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
        setting("tickTime").and_then(|text| text.parse::<u32>().ok()).ok_or("tickTime is not a number")?;
        let id: u32 = files.get(&paths.my_id).and_then(|text| text.trim().parse().ok()).ok_or("no myid")?;
        let dynamic_file = dynamic_file_of(&zoo_cfg).ok_or("no dynamic file")?;
        let servers = files.get(dynamic_file).and_then(|text| membership::parse_servers(text)).ok_or("no members")?;
        servers.get(&id).ok_or("my id is not in the peer list")?;
        let config_version = dynamic_file.rsplit('.').next().and_then(|suffix| i64::from_str_radix(suffix, 16).ok());
        // A restore is the only thing that is set up.
        let may_start_empty = files.remove(&paths.initialize).is_some()
            || !launch.setup.is_empty()
            || setting("db.autocreate") != Some("false");
        let zxid =
            files.get(&Server::zxid_file(&paths)).and_then(|text| text.parse().ok()).or(may_start_empty.then_some(0));
        files.extend(zxid.map(|zxid| (Server::zxid_file(&paths), zxid.to_string())));
        let membership = Membership { version: config_version.unwrap_or(0), servers };
        self.servers.insert(
            name.to_owned(),
            Server { id, version, paths, membership, zxid, follows: false, deluded: 0, patience: PATIENCE },
        );
        Ok(())
    }

    fn join_at_once(&mut self, name: &str, _files: &mut Files) {
        let (Some(joiner), Some(leader)) = (self.servers.get_mut(name), &self.leader) else { return };
        self.acknowledged += 1;
        (joiner.zxid, joiner.follows) = (Some(self.acknowledged), true);
        let own = (joiner.id, joiner.membership.servers[&joiner.id].clone());
        let leader = self.servers.get_mut(leader).expect("a leader runs");
        (leader.zxid, leader.membership.version) = (Some(self.acknowledged), self.acknowledged);
        leader.membership.servers.extend([own]);
    }

    fn stop(&mut self, name: &str) {
        self.servers.remove(name);
        self.write_due = true;
        let quorum_follows = self.leader.as_ref().and_then(|leader| self.servers.get(leader)).is_some_and(|leader| {
            let votes = self.servers.values().filter(|server| server.follows && server.votes_in(&leader.membership));
            votes.count() >= majority(leader.membership.voters().count())
        });
        if !quorum_follows {
            self.depose();
        }
    }

    fn tick(&mut self, hosts: &mut Hosts) {
        for server in self.servers.values_mut() {
            server.deluded = server.deluded.saturating_sub(1);
            server.patience = if server.follows { 0 } else { server.patience.saturating_sub(1) };
        }
        if !self.leader.as_ref().is_some_and(|leader| self.has_quorum(leader, hosts)) {
            self.depose();
            self.elect(hosts);
        }
        if let Some(leader) = self.leader.clone() {
            self.commit(&leader, |_, _| (), hosts);
        }
    }

    fn is_ready(&self, name: &str) -> bool {
        let serves = |server: &&Server| server.follows || server.deluded > 0;
        self.servers.get(name).filter(serves).is_some_and(|server| server.membership.servers.contains_key(&server.id))
    }

    fn observe(&self, access: &Access) -> Facts {
        let asked = self.servers.iter().filter(|(name, _)| access.addresses.contains_key(*name));
        let mut facts = Facts {
            replies: asked.map(|(name, server)| (name.clone(), self.reply(name, server))).collect(),
            resolved: access.addresses.keys().cloned().collect(),
            meta_root: None,
            scouting: self.scouting.clone(),
        };
        facts.replies.extend(self.outsiders_replies(access));
        if reconfigure::needs_meta_root(access) && facts.leader().is_some() {
            facts.meta_root = Some(
                self.meta_root.map_or(MetaRoot::Missing, |version| MetaRoot::Present { confirmed: Some(version) }),
            );
        }
        facts
    }

    fn perform(&mut self, access: &Access, command: &Command, hosts: &mut Hosts) -> Result<Performed, String> {
        let server = match &command.door {
            Door::Member(member) => model::connect(access, hosts, member).map(|()| member.as_str())?,
            Door::Outsider(server) => server.host.split('.').next().unwrap_or_default(),
        };
        let forwards =
            |leader: &str| OUTSIDERS.contains(&leader) && self.servers.get(server).is_some_and(|it| it.follows);
        let leader = self
            .leader
            .clone()
            .filter(|leader| (leader == server || forwards(leader)) && self.has_quorum(leader, hosts));
        let leader = leader.ok_or("connection loss")?;
        access.administrator()?;
        let mut servers = self.committed.servers.clone();
        match &command.change {
            Change::Confirm => {
                self.meta_root = Some(command.version);
                return Ok(Performed::Done);
            }
            Change::Erase => {
                self.meta_root = None;
                return Ok(Performed::Done);
            }
            Change::Grant | Change::Make { .. } => return Ok(Performed::Done),
            _ if command.version != self.committed.version => return Err("bad version".to_owned()),
            Change::Add { id, server } => servers.insert(*id, server.clone()),
            Change::Remove { id, .. } => servers.remove(id),
        };
        let next = Membership { version: 0, servers };
        if self.servers.values().filter(|server| server.follows && server.votes_in(&next)).count()
            < majority(next.voters().count())
        {
            return Err("the new configuration would have no quorum".to_owned());
        }
        self.write_due = true;
        self.commit(&leader, |membership, version| *membership = Membership { version, ..next }, hosts);
        if !self.servers[&leader].votes_in(&self.committed) {
            self.depose();
            return Err("connection loss".to_owned());
        }
        Ok(Performed::Done)
    }

    fn befall_outsiders(&mut self, event: OutsideEvent) {
        self.befall(event);
    }

    /// `anonymous` has the outsiders take any client, and `obstacle [TEXT]` is what else keeps them from being joined. All
    /// else is a line of the dynamic file, which the leader commits as it would a proposal that was left in its log.
    fn script(&mut self, text: &str) -> Result<(), String> {
        if text == "anonymous" {
            self.scouting.takes_anonymous_clients = true;
            return Ok(());
        } else if let Some(obstacle) = text.strip_prefix("obstacle") {
            self.scouting.obstacles = obstacle.strip_prefix(' ').map(str::to_owned).into_iter().collect();
            return Ok(());
        }
        let leader = self.leader.as_ref().and_then(|leader| self.servers.get_mut(leader)).ok_or("nobody leads")?;
        leader.membership.servers.extend(membership::parse_servers(text).ok_or("that is no server")?);
        self.write_due = true;
        Ok(())
    }

    fn accept_loss(&mut self, intact: &[&Files]) {
        let zxids = intact.iter().copied().flatten().filter(|(path, _)| path.ends_with("/zxid"));
        let newest = zxids.filter_map(|(_, zxid)| zxid.parse().ok()).max();
        self.acknowledged = newest.filter(|_| self.leader.is_none()).unwrap_or(self.acknowledged);
    }

    fn truth(&self) -> Truth {
        let names = |voters_only: bool| {
            let servers = self.committed.servers.values().filter(move |server| server.voter || !voters_only);
            servers.map(|server| server.pod().to_owned())
        };
        let (outsiders, members) = names(false).partition(|name| OUTSIDERS.contains(&name.as_str()));
        Truth {
            members,
            outsiders,
            traces: Vec::from_iter(self.meta_root.map(|_| reconfigure::META_ROOT.to_owned())),
            voters: names(true).collect(),
            up: self.servers.iter().filter(|(_, server)| server.follows).map(|(name, _)| name.clone()).collect(),
            serving: self.leader.is_some(),
            foundings: self.foundings,
            lost_writes: self.lost_writes,
            ..Truth::default()
        }
    }
}
