//! A model of a cluster, for the simulator. It starts from the files that the real `launch` writes, and it keeps the
//! dangers of the real thing: a bootstrap list founds again, a node that is down seems to hold no shards, and an old
//! node cannot rejoin.

mod allocation;
mod election;
mod outsiders;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use rackwright_core::api::{Check, Endpoint, Version};
use rackwright_core::engine::Launch;
use rackwright_core::engine::model::{self, Files, Hosts, Model, OUTSIDERS, OutsideEvent, Truth};
use rackwright_core::engine::quorum::majority;
use rackwright_core::view::{Access, Performed};
use serde::Deserialize;
use serde_json::{Value, json};

use self::allocation::Index;
use crate::checks::NO_DOWNGRADE;
use crate::command::Request;
use crate::facts::{EXCLUDE, Exclusion, Facts, Node, Settings, State, Voice};
use crate::founding::UUID;
use crate::outside::Scouting;
use crate::recovery::STANDING;
use crate::{Command, Product, Search, TRANSPORT_PORT};

/// The model's own files on a volume.
const ID_FILE: &str = "/model/node-id";
const VERSION_FILE: &str = "/model/version";
const CLUSTER_FILE: &str = "/model/cluster";

/// A simulated cluster of either product.
pub struct Nodes<P>(World, PhantomData<fn() -> P>);

#[derive(Clone, Default, Hash)]
struct World {
    servers: BTreeMap<String, Server>,
    manager: Option<String>,
    /// The node id of each that has joined and has not been let go.
    members: BTreeMap<String, String>,
    /// The leavers whose voting exclusion a late call has cleared. One may get a vote again before its pod goes.
    let_go: BTreeSet<String>,
    voters: BTreeSet<String>,
    voting_exclusions: BTreeSet<Exclusion>,
    settings: Settings,
    /// Each has one shard.
    indices: BTreeMap<String, Index>,
    throttled: bool,
    node_ids: u32,
    foundings: u32,
    /// How often a manager has been made a cluster by itself.
    generation: u32,
    /// The ids of the nodes that were away while the cluster went on.
    behind: BTreeSet<String>,
    lost_writes: u64,
    /// The outsiders that are down.
    dormant: BTreeMap<String, Server>,
    scouting: Scouting,
}

#[derive(Clone, Hash)]
struct Server {
    id: String,
    version: Version,
    eligible: bool,
    data: bool,
    bootstrap_list: Vec<String>,
    /// It has been in the cluster, on this volume.
    has_state: bool,
    /// The generation that its state ties it to, unless it was detached.
    generation: Option<u32>,
    /// It is in the cluster now.
    present: bool,
    isolated: bool,
    /// For how much longer it waits for a full house.
    patience: u32,
}

impl<P> Default for Nodes<P> {
    fn default() -> Self {
        Self(World::default(), PhantomData)
    }
}

impl<P> Clone for Nodes<P> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<P> Hash for Nodes<P> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.hash(hasher);
    }
}

impl World {
    fn present(&self) -> impl Iterator<Item = (&String, &Server)> {
        self.servers.iter().filter(|(_, server)| server.present)
    }

    fn is_released(&self, name: &str) -> bool {
        let id = &self.members[name];
        let needed =
            |index: &Index| index.in_sync.contains(id) && (index.in_sync.len() == 1 || index.started.contains(name));
        let other_votes = self.present().filter(|(_, server)| server.id != *id && self.voters.contains(&server.id));
        let vote_is_spare = self.let_go.contains(name) && other_votes.count() >= majority(self.voters.len());
        let votes = self.voters.contains(id) && !vote_is_spare;
        self.settings.names(EXCLUDE).contains(name) && !votes && !self.indices.values().any(needed)
    }

    fn forget_departed(&mut self) {
        let leavers = self.settings.names(EXCLUDE);
        self.let_go.retain(|name| leavers.contains(name.as_str()));
        let gone = self.members.keys().filter(|name| !self.servers.contains_key(*name) && self.is_released(name));
        for name in gone.cloned().collect::<Vec<_>>() {
            self.members.remove(&name);
        }
    }

    fn state(&self, manager: &str, at_rest: bool) -> State {
        let node = |name: &String, server: &Server| Node {
            id: server.id.clone(),
            version: (!server.isolated).then_some(server.version),
            mmap_disabled: false,
            address: Some(Endpoint { host: name.clone(), port: TRANSPORT_PORT }),
            is_eligible: server.eligible,
            holds_data: server.data,
        };
        let shards: Vec<_> = self.indices.iter().map(|(name, index)| self.shard(name, index)).collect();
        let green = shards.iter().flat_map(|shard| &shard.copies).all(|copy| copy.holder().is_some());
        let excluded = self.settings.names(EXCLUDE);
        State {
            manager: manager.to_owned(),
            uuid: format!("uuid{}", "+".repeat(self.generation as usize)),
            nodes: self.present().map(|(name, server)| (name.clone(), node(name, server))).collect(),
            voters: self.voters.clone(),
            voting_exclusions: self.voting_exclusions.clone(),
            settings: self.settings.clone(),
            busy: self.indices.values().any(Index::is_busy),
            shards: (!at_rest || !green).then_some(shards),
            explanations: excluded
                .into_iter()
                .filter_map(|name| Some((name.to_owned(), self.explain(name)?)))
                .collect(),
        }
    }
}

impl<P: Product> Model for Nodes<P> {
    type Engine = Search<P>;

    const UPGRADE: [&'static str; 2] = P::UPGRADE;
    const DATA: &'static [&'static str] = &["index app 1"];
    // An upgrade can be reverted a moment before its first server starts.
    const STANDSTILLS: &'static [&'static Check] = &[NO_DOWNGRADE];
    // The first leaves a new replica that has yet to be filled.
    const CLIENTS: &'static [&'static str] = &["index app 0; allocate; index app 1", "index app 2"];

    fn start(&mut self, name: &str, version: Version, launch: &Launch, files: &mut Files) -> Result<(), String> {
        let (_, yaml) = launch.files.iter().find(|(path, _)| path.ends_with(".yml")).ok_or("no settings")?;
        let yaml: Value = serde_json::from_str(yaml).map_err(|error| error.to_string())?;
        if yaml.get("no.such.setting").is_some() {
            return Err("unknown setting".to_owned());
        }
        if files.get(VERSION_FILE).and_then(|text| text.parse().ok()) > Some(version) {
            return Err("cannot downgrade a node".to_owned());
        }
        files.insert(VERSION_FILE.to_owned(), version.to_string());
        let has_role = |wanted: &dyn Fn(&str) -> bool| {
            yaml["node.roles"].as_array().is_none_or(|roles| roles.iter().filter_map(Value::as_str).any(wanted))
        };
        self.0.run_tool(launch, files)?;
        self.0.node_ids += u32::from(!files.contains_key(ID_FILE));
        let server = Server {
            id: files.entry(ID_FILE.to_owned()).or_insert_with(|| format!("node-{}", self.0.node_ids)).clone(),
            version,
            eligible: has_role(&|role| role == P::DIALECT.manager),
            data: has_role(&|role| P::DIALECT.data_roles.iter().any(|(data, _)| role == *data)),
            bootstrap_list: Vec::deserialize(&yaml[P::DIALECT.bootstrap_setting()]).unwrap_or_default(),
            has_state: files.contains_key(CLUSTER_FILE),
            generation: files.get(CLUSTER_FILE).and_then(|text| text.parse().ok()),
            present: false,
            isolated: false,
            patience: election::PATIENCE,
        };
        self.0.servers.insert(name.to_owned(), server);
        Ok(())
    }

    fn stop(&mut self, name: &str) {
        let world = &mut self.0;
        world.servers.remove(name);
        world.drop_absent_copies();
        world.depose_without_quorum();
        world.forget_departed();
    }

    fn tick(&mut self, hosts: &mut Hosts) {
        let world = &mut self.0;
        for (name, server) in &mut world.servers {
            server.patience = server.patience.saturating_sub(1);
            server.isolated = hosts.get(name.as_str()).is_some_and(|host| host.isolated);
        }
        world.coordinate();
        for (_, host) in
            hosts.iter_mut().filter(|(name, _)| world.servers.get(**name).is_some_and(|server| server.present))
        {
            host.files.insert(CLUSTER_FILE.to_owned(), world.generation.to_string());
        }
        world.drop_absent_copies();
        if world.manager.is_some() {
            world.allocate();
        }
        world.forget_departed();
    }

    fn is_ready(&self, name: &str) -> bool {
        self.0.servers.get(name).is_some_and(|server| server.present)
    }

    fn observe(&self, access: &Access) -> Facts {
        let world = &self.0;
        let voice = |server: &Server| Voice {
            version: Some(server.version),
            manager: world.manager.clone().filter(|_| server.present),
        };
        let asked = world.servers.iter().filter(|(name, _)| access.addresses.contains_key(*name));
        let voices = asked.map(|(name, server)| (name.clone(), voice(server))).collect();
        let elected =
            Facts::elected(&voices).or_else(|| world.manager.as_deref().filter(|_| world.answers_outside(access)));
        let state = elected.map(|manager| world.state(manager, access.at_rest));
        let uuid = UUID.text(&access.roster.notes);
        Facts {
            state: state.filter(|state| uuid.is_none_or(|uuid| uuid == state.uuid)),
            voices,
            scouting: Some(world.scouting.clone()),
            outside_trouble: None,
        }
    }

    fn perform(&mut self, access: &Access, command: &Command, hosts: &mut Hosts) -> Result<Performed, String> {
        if !OUTSIDERS.contains(&command.member.as_str()) {
            model::connect(access, hosts, &command.member)?;
        }
        let world = &mut self.0;
        world.servers.get(&command.member).filter(|server| server.present).ok_or("no manager is known")?;
        match &command.request {
            Request::ExcludeVotes { ids, .. } => ids.iter().for_each(|id| world.exclude(Some(id), None)),
            Request::ExcludeName { leaver } => world.exclude(None, Some(leaver)),
            Request::ClearVotingExclusions { forced } => world.clear_exclusions(*forced)?,
            request => {
                let changes = request.settings(&world.settings);
                set(&mut world.settings.persistent, &changes);
            }
        }
        world.forget_departed();
        Ok(Performed::Done)
    }

    fn befall_outsiders(&mut self, event: OutsideEvent) {
        self.befall(event);
    }

    /// `outsiders-named NAME` and `outsiders-aware ATTRIBUTE` are settings of theirs.
    /// `index NAME REPLICAS [SUFFIX]` makes or changes one, pinned to the members whose names end so.
    /// `made-by NAME MAJOR` ages one, and `drop NAME` deletes one. `throttle` and `unthrottle` stop and start moves.
    /// `persistent KEY [VALUE]` and `transient KEY [VALUE]` set or clear a setting. `allocate` lets a second pass.
    fn script(&mut self, text: &str) -> Result<(), String> {
        let world = &mut self.0;
        let number = |text: &str| text.parse::<u32>().map_err(|error| error.to_string());
        match text.split(' ').collect::<Vec<_>>()[..] {
            ["index", name, replicas, ref pin @ ..] => {
                let index = world.indices.entry(name.to_owned()).or_default();
                (index.replicas, index.pin) = (Some(number(replicas)? as usize), pin.concat());
            }
            ["made-by", name, major] => {
                world.indices.get_mut(name).ok_or("no such index")?.made_by = Some(number(major)?)
            }
            ["allocate"] if world.manager.is_none() => return Err("no manager is known".to_owned()),
            ["allocate"] => world.allocate(),
            ["outsiders-named", name] => world.scouting.cluster_name = Some(name.to_owned()),
            ["outsiders-aware", attribute] => world.scouting.awareness.push(attribute.to_owned()),
            ["drop", name] => drop(world.indices.remove(name)),
            ["throttle" | "unthrottle"] => world.throttled = text == "throttle",
            ["persistent", key, ref value @ ..] => set(&mut world.settings.persistent, &json!({key: value.first()})),
            ["transient", key, ref value @ ..] => set(&mut world.settings.transient, &json!({key: value.first()})),
            _ => return Err(format!("there is no command {text:?}")),
        }
        Ok(())
    }

    fn standing(&self, files: &Files) -> String {
        let is_current = files.get(ID_FILE).is_some_and(|id| !self.0.behind.contains(id));
        if files.contains_key(CLUSTER_FILE) {
            format!("{STANDING} (1, {})", u8::from(is_current))
        } else {
            String::new()
        }
    }

    fn accept_loss(&mut self, intact: &[&Files]) {
        let ids = BTreeSet::from_iter(intact.iter().filter_map(|files| files.get(ID_FILE).cloned()));
        if ids.is_subset(&self.0.behind) {
            self.0.behind = &self.0.behind - &ids;
        }
    }

    fn truth(&self) -> Truth {
        let world = &self.0;
        let replicated =
            world.indices.values().filter(|index| world.wanted_copies(index) > 1 && index.started.len() == 1);
        let holds_alone = |id: &String| world.indices.values().any(|index| index.in_sync.iter().eq([id]));
        let several = world.servers.values().filter(|server| server.data).count() > 1;
        let indices = world.indices.iter().filter(|(_, index)| index.replicas.is_some());
        let indices =
            indices.map(|(name, index)| format!("{name}: {}", Vec::from_iter(index.started.clone()).join(" ")));
        let settings = world.settings.persistent.iter().map(|(key, value)| format!("{key}: {value}"));
        let (outsiders, members) = world.members.keys().cloned().partition(|name| OUTSIDERS.contains(&name.as_str()));
        Truth {
            awaited: BTreeSet::new(),
            given_up: 0,
            members,
            outsiders,
            traces: world.traces(),
            voters: world
                .members
                .iter()
                .filter(|(_, id)| world.voters.contains(*id))
                .map(|(name, _)| name.clone())
                .collect(),
            up: world.present().map(|(name, _)| name.clone()).collect(),
            released: world.members.keys().filter(|name| world.is_released(name)).cloned().collect(),
            irreplaceable: replicated.filter(|_| several).flat_map(|index| index.started.clone()).collect(),
            sole_holders: world
                .members
                .iter()
                .filter(|(_, id)| holds_alone(id))
                .map(|(name, _)| name.clone())
                .collect(),
            serving: world.manager.is_some(),
            foundings: world.foundings,
            lost_writes: world.lost_writes,
            details: indices
                .chain(settings)
                .chain([format!("voting exclusions: {}", world.voting_exclusions.len())])
                .collect(),
        }
    }
}

fn set(settings: &mut BTreeMap<String, Value>, changes: &Value) {
    settings.extend(changes.as_object().cloned().unwrap_or_default());
    settings.retain(|_, value| !value.is_null());
}
