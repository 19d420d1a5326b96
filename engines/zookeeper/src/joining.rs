//! Members join an outside ensemble as they join their own. A `TakeOver` then removes its servers, one by one.

use rackwright_core::api::checks::MOVE_CALLED_OFF;
use rackwright_core::engine::{Joining, quorum};
use rackwright_core::stored::{NoteChange, Outsider};
use rackwright_core::view::{Cluster, Progress, Wait};

use crate::facts::{MetaRoot, Scouting};
use crate::membership::Server;
use crate::reconfigure::{self, Change, Command, META_ROOT};
use crate::{ZooKeeper, handover};

impl Joining<Self> for ZooKeeper {
    fn is_able(&self) -> bool {
        true
    }

    fn scout(&self, cluster: &Cluster<Self>) -> Result<Vec<NoteChange>, Vec<String>> {
        let Scouting { obstacles, takes_anonymous_clients } = &cluster.facts.scouting;
        let mut obstacles = obstacles.clone();
        if obstacles.is_empty() && cluster.facts.leader().is_none() {
            obstacles.push("no server of that ensemble leads a quorum; bring them up".to_owned());
        }
        if *takes_anonymous_clients && cluster.topology.spec.own.allow_anonymous.is_none() {
            let message = "the ensemble takes clients with no login, and the members would not; set spec.allowAnonymous to \
                           true, or to false if each client has a login of spec.users";
            obstacles.push(message.to_owned());
        }
        if obstacles.is_empty() { Ok(Vec::new()) } else { Err(obstacles) }
    }

    fn retire(&self, cluster: &Cluster<Self>, outsider: &Outsider) -> Progress<Command> {
        let (Some((leader, _)), Some((id, server))) = (cluster.facts.leader(), Server::outside(outsider)) else {
            return reconfigure::no_leader();
        };
        let successor = || (leader == outsider.name).then(|| handover::unresolved_successor(cluster, leader))?;
        match quorum::survives_retirement(cluster, outsider).verdict().err().or_else(successor) {
            Some(wait) => Progress::Wait(wait),
            None => reconfigure::send(cluster, Change::Remove { id, pod: server.host }),
        }
    }

    /// Only a write proves that the members have a quorum without the servers that are about to be stopped.
    fn conclude(&self, cluster: &Cluster<Self>) -> Progress<Command> {
        let version = cluster.facts.leader().map(|(_, leader)| leader.membership.version);
        version.map_or_else(reconfigure::no_leader, |version| reconfigure::confirm(cluster, version, None))
    }

    fn farewell(&self, cluster: &Cluster<Self>) -> Progress<Command> {
        match cluster.facts.meta_root {
            Some(MetaRoot::Missing) => Progress::Done,
            Some(MetaRoot::Present { .. }) => reconfigure::send(cluster, Change::Erase),
            None => {
                Progress::Wait(Wait::new(MOVE_CALLED_OFF, format!("no outsider gives a session to delete {META_ROOT}")))
            }
        }
    }
}
