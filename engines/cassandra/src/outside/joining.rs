//! The members join a ring as datacenters of their own. A `TakeOver` takes the others out of the keyspaces, and their
//! nodes out of the ring once the old side has stopped them.

use rackwright_core::api::checks::{MOVE_CALLED_OFF, OLD_SIDE_ACTS, OUTSIDERS_UP, TAKE_OVER_READY};
use rackwright_core::engine::Joining;
use rackwright_core::stored::{NoteChange, Outsider};
use rackwright_core::view::{Checks, Cluster, Liveness, Progress, Wait};

use super::ask::Survey;
use super::{hosts, obstacles, parting, spread};
use crate::checks::{REPLICATION_KEPT, UPKEEP_DONE};
use crate::command::{Command, Request};
use crate::spec::datacenter_in;
use crate::{Cassandra, data, membership, roles, seeds, upgrade, upkeep};

/// More are not asked of the members, however many the outsiders have.
const ENOUGH_COPIES: usize = 3;

impl Joining<Self> for Cassandra {
    fn is_able(&self) -> bool {
        true
    }

    fn keeps_outsiders(&self) -> bool {
        true
    }

    fn scout(&self, cluster: &Cluster<Self>) -> Result<Vec<NoteChange>, Vec<String>> {
        let survey = survey(cluster).map_err(|why| vec![why])?;
        let obstacles = obstacles::all(cluster, survey);
        let first =
            cluster.topology.groups.iter().find(|group| group.spec.replicas > 0).map(|group| datacenter_in(&group.own));
        let Some(datacenter) = first.filter(|_| obstacles.is_empty()) else { return Err(obstacles) };
        let has_logins = survey.class("authenticator") != Some("AllowAllAuthenticator");
        let notes = [
            hosts::OWN_DATACENTERS.set(&[datacenter.to_owned()].into()),
            roles::as_guest(datacenter, &survey.roles, has_logins),
        ];
        Ok(notes.into_iter().chain(survey.formats().map(upgrade::with_formats_of)).collect())
    }

    fn has_all_data(&self, cluster: &Cluster<Self>) -> bool {
        spread::is_complete(cluster)
    }

    fn may_take_over(&self, cluster: &Cluster<Self>) -> Checks {
        Checks::new()
            .unless(OUTSIDERS_UP, cluster.absent_outsider())
            .and(membership::ring_is_quiet(cluster))
            .unless(REPLICATION_KEPT, lacks_copies(cluster))
            .unless(TAKE_OVER_READY, parting::obstacle(cluster))
    }

    fn retire(&self, cluster: &Cluster<Self>, outsider: &Outsider) -> Progress<Command> {
        let (Some(keyspaces), Some(member)) = (&cluster.facts.keyspaces, cluster.permitted().next()) else {
            return Progress::Wait(upkeep::disagreement());
        };
        let datacenter = outsider.group.as_deref().unwrap_or_default();
        if let Some((name, _)) = keyspaces.of_users().find(|(_, replication)| replication.may_be_in(datacenter)) {
            let altering = || Wait::new(UPKEEP_DONE, format!("{datacenter} is being taken out of keyspace {name}"));
            let wait =
                cluster.absent_outsider().or_else(|| lacks_copies(cluster)).or_else(|| parting::obstacle(cluster));
            return Progress::Wait(wait.unwrap_or_else(altering));
        }
        if let Some(wait) = lacks_copies(cluster) {
            return Progress::Wait(wait);
        }
        // A removal waits for ever for a node of that datacenter which stops meanwhile.
        if cluster.outsiders().any(|(other, liveness)| other.group == outsider.group && liveness != Liveness::Down) {
            let message = format!(
                "nothing is kept in {datacenter} any longer; delete it by the old side's means, or stop all its nodes, and the \
                 operator takes them out of the ring"
            );
            return Progress::Wait(Wait::new(OLD_SIDE_ACTS, message));
        }
        let request =
            Request::RemoveDead { pod: format!("outsider {}", outsider.address.host), host_id: outsider.id.clone() };
        Progress::Do(Command::to(member.name, request))
    }

    fn notes_when_alone(&self, cluster: &Cluster<Self>) -> Vec<NoteChange> {
        [seeds::reload()].into_iter().chain(roles::disable_unused_stock_role(cluster)).collect()
    }

    fn farewell(&self, cluster: &Cluster<Self>) -> Progress<Command> {
        let survey = match survey(cluster) {
            Ok(survey) => survey,
            Err(why) => return Progress::Wait(Wait::new(MOVE_CALLED_OFF, why)),
        };
        let mut datacenters = hosts::OWN_DATACENTERS.get(&cluster.roster.notes).unwrap_or_default();
        datacenters.retain(|datacenter| {
            cluster.facts.keyspaces.iter().flat_map(|all| all.0.values()).any(|it| it.copies_in(datacenter) > 0)
        });
        let roles = &survey.roles - &roles::found_there(&cluster.roster);
        match datacenters.is_empty() && roles.is_empty() {
            true => Progress::Done,
            false => Progress::Do(Command::to("", Request::Farewell { datacenters, roles })),
        }
    }
}

fn survey<'a>(cluster: &Cluster<'a, Cassandra>) -> Result<&'a Survey, String> {
    cluster.facts.survey.as_ref().ok_or("the ring has yet to be asked")?.as_ref().map_err(Clone::clone)
}

/// Why some keyspace would lose rows, or copies that it should have, with the outsiders.
fn lacks_copies(cluster: &Cluster<Cassandra>) -> Option<Wait> {
    let fewer = cluster.facts.keyspaces.as_ref()?.of_users().find_map(|(name, replication)| {
        let (here, wanted) = (spread::copies_here(cluster, replication), spread::copies_outside(cluster, replication).min(ENOUGH_COPIES));
        (here < wanted).then(|| format!("keyspace {name} has {here} copies on the members, and needs {wanted}; add members, and raise its replication"))
    });
    let left_behind = || {
        hosts::datacenters(&cluster.roster).into_iter().find_map(|datacenter| {
            let name = data::held_only_by(cluster, datacenter).next()?;
            Some(format!("the rows of keyspace {name} are only in {datacenter}; add that to its replication again"))
        })
    };
    let message = obstacles::simple_keyspaces(cluster).or(fewer).or_else(left_behind)?;
    Some(Wait::new(REPLICATION_KEPT, message))
}
