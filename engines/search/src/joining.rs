//! The members join an outside cluster as they join their own. A `TakeOver` moves the outsiders' shards and votes away,
//! and then waits for the old side to stop them.

use std::collections::{BTreeMap, BTreeSet};

use rackwright_core::api::checks::{MOVE_CALLED_OFF, OLD_SIDE_ACTS, OUTSIDERS_UP, TAKE_OVER_READY};
use rackwright_core::engine::{Chore, Joining, Start};
use rackwright_core::stored::{Note, NoteChange, Outsider, STAGE_NOTE, USERNAME};
use rackwright_core::view::{Checks, Cluster, Progress, Wait};
use serde_json::{Value, json};

use crate::command::{Command, Request};
use crate::facts::{EXCLUDED_MARK, State};
use crate::outside::Scouting;
use crate::product::{Product, SECURITY_PREFIX};
use crate::{Search, drain, founding, restart, shards, spec, voting};

/// The attributes that the outsiders' allocation was aware of.
const AWARENESS: Note<Vec<String>> = Note::new("awareness");
const OWN_ATTRIBUTE: &str = "zone";

/// A node that lacks an attribute which the elected manager is aware of gets no shards. So the members take the
/// outsiders' attributes for good, and go by them until they restart after the `TakeOver`.
pub fn awareness(start: &Start) -> BTreeMap<String, Value> {
    let theirs = AWARENESS.get(&start.roster.notes);
    let attributes = theirs.iter().flatten().map(|name| (format!("node.attr.{name}"), json!(start.seat.name)));
    let names = theirs
        .clone()
        .filter(|_| start.settings.stage.is_none())
        .map_or(OWN_ATTRIBUTE.to_owned(), |names| names.join(","));
    attributes
        .chain([(
            "cluster.routing.allocation.awareness.attributes".to_owned(),
            json!(Some(names).filter(|it| !it.is_empty())),
        )])
        .collect()
}

impl<P: Product> Joining<Self> for Search<P> {
    fn is_able(&self) -> bool {
        true
    }

    fn scout(&self, cluster: &Cluster<Self>) -> Result<Vec<NoteChange>, Vec<String>> {
        let (Some(state), Some(scouting)) = (&cluster.facts.state, &cluster.facts.scouting) else {
            return Err(vec![
                cluster.facts.outside_trouble.clone().unwrap_or("the cluster has no elected manager".to_owned()),
            ]);
        };
        let obstacles = Vec::from_iter(
            obstacles(cluster, state, scouting).into_iter().chain(login_obstacles(cluster, scouting)).flatten(),
        );
        if obstacles.is_empty() {
            Ok(vec![founding::UUID.set(&state.uuid), AWARENESS.set(&scouting.awareness)])
        } else {
            Err(obstacles)
        }
    }

    fn may_take_over(&self, cluster: &Cluster<Self>) -> Checks {
        let (state, checks) = restart::known_shards(cluster);
        let nodes = cluster.permitted().filter(|member| spec::holds_data(cluster, member)).count();
        let all = state.into_iter().flat_map(State::all_shards);
        let crowded = shards::indices(all.filter(|shard| !shard.auto_expands && shard.holders().count() > nodes));
        let message = |indices| {
            format!(
                "{indices} has more copies than there are members for data; add members, or lower number_of_replicas"
            )
        };
        checks.unless(TAKE_OVER_READY, crowded.map(|indices| Wait::new(TAKE_OVER_READY, message(indices))))
    }

    fn retire(&self, cluster: &Cluster<Self>, outsider: &Outsider) -> Progress<Command> {
        match drain::obstacle_of(cluster, &outsider.name, outsider.group.is_some()) {
            Some(wait) => Progress::Wait(wait),
            None => voting::take_vote(cluster, outsider),
        }
    }

    fn conclude(&self, cluster: &Cluster<Self>) -> Progress<Command> {
        let message = "the outsiders have no shard and no vote any longer; point the clients at the members, and delete the old cluster";
        if cluster.has_outsiders() { Progress::Wait(Wait::new(OLD_SIDE_ACTS, message)) } else { Progress::Done }
    }

    /// A server reads its awareness only as it starts.
    fn notes_when_alone(&self, cluster: &Cluster<Self>) -> Vec<NoteChange> {
        let differs = AWARENESS.get(&cluster.roster.notes).is_some_and(|names| names != [OWN_ATTRIBUTE]);
        Vec::from_iter(differs.then(|| STAGE_NOTE.set(&"alone".to_owned())))
    }

    fn farewell(&self, cluster: &Cluster<Self>) -> Progress<Command> {
        let Some(state) = &cluster.facts.state else {
            let why = cluster.facts.outside_trouble.as_deref().unwrap_or("the outsiders have no elected manager");
            return Progress::Wait(Wait::new(MOVE_CALLED_OFF, why));
        };
        let undrain =
            (!state.settings.names(EXCLUDED_MARK).is_empty()).then(|| Request::Drain { names: BTreeSet::new() });
        let release = state.settings.is_held().then_some(Request::Release);
        let request = undrain.or(release).or_else(|| voting::clearing(cluster, state));
        request.map_or(Progress::Done, |request| Progress::Do(Command::to(&state.manager, request)))
    }
}

fn obstacles<P: Product>(cluster: &Cluster<Search<P>>, state: &State, scouting: &Scouting) -> [Option<String>; 3] {
    let version = cluster.topology.spec.shared.version;
    let name = scouting.cluster_name.as_ref().filter(|name| **name != cluster.names.cluster);
    let other = state.nodes.iter().find_map(|(name, node)| Some((name, node.version.filter(|it| *it != version)?)));
    [
        name.map(|name| format!("the cluster is named {name:?}; give the resource that name, or move by a snapshot")),
        // No shard moves to an older node, so the move could not be made, or not called off.
        other.map(|(name, other)| format!("{name} runs {other}; set spec.version to that, after upgrading it if that is not supported")),
        scouting.distrust.as_ref().map(|why| {
            format!("{why}; give spec.tls.peer.secretName a certificate from the outsiders' transport authority, or have each side trust the other's")
        }),
    ]
}

fn login_obstacles<P: Product>(cluster: &Cluster<Search<P>>, scouting: &Scouting) -> [Option<String>; 2] {
    let Some((bundle, theirs)) = cluster.secrets().and_then(|bundle| Some((bundle, bundle.outside_login()?))) else {
        return [None, None];
    };
    let files = bundle.text(&format!("{SECURITY_PREFIX}users")).unwrap_or_default();
    // The administrator's line comes last in that file, and so counts.
    let is_shadowed = bundle.text(USERNAME) == Some(&theirs.username);
    let is_copied = !is_shadowed && files.lines().any(|line| line.split(':').next() == Some(&theirs.username));
    let is_kept = bundle.credentials().as_ref() == Some(&theirs) || is_copied;
    let shares_index = !P::DIALECT.password_login;
    [
        (!is_kept && (shares_index || scouting.has_local_administrator)).then(|| {
            format!("{} must be the members' administrator too; set spec.credentials to a Secret with that username and password", theirs.username)
        }),
        (shares_index && !bundle.logins().is_empty())
            .then(|| "the outsiders' security index is not written before the TakeOver; add spec.users after it".to_owned()),
    ]
}

/// An outsider that is elected is only reached with the login and the addresses of the spec.
pub fn await_outsiders<P: Product>(cluster: &Cluster<Search<P>>) -> Option<Chore<Command>> {
    let trouble = cluster.facts.outside_trouble.as_ref().filter(|_| cluster.facts.state.is_none())?;
    Some(Chore::Wait(Wait::new(OUTSIDERS_UP, trouble)))
}
