//! A cluster is founded once, by the volumes that the record names in the same write that permits them.

use super::step::{Milestone, Next};
use super::{agenda, checks};
use crate::api::checks::{RACK_GONE, VOLUME_EMPTY};
use crate::engine::contract::Engine;
use crate::stored::life::LifeEvent;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::verdict::Wait;

pub(super) fn next<E: Engine>(cluster: &Cluster<E>) -> Vec<Next<E>> {
    if cluster.record.founders.is_empty() && cluster.record.outside.is_none() {
        vec![found(cluster)]
    } else {
        Vec::new()
    }
}

fn found<E: Engine>(cluster: &Cluster<E>) -> Next<E> {
    checks::unplanned(cluster).map_or(Ok(()), Err)?;
    if let Some(old) = cluster.racks.iter().find(|rack| rack.dropped) {
        return Err(Wait::new(RACK_GONE, format!("the old StatefulSet {} has yet to go", old.id)));
    }
    let mut volumes = Vec::new();
    for founder in founders(cluster) {
        let stamp = checks::ready_for_permit(cluster, founder)?;
        if stamp.used {
            let message = format!("{} has the data of an earlier cluster; restore that cluster's record", founder.name);
            return Err(Wait::on(VOLUME_EMPTY, founder.name, message));
        }
        volumes.push((founder.name, &stamp.volume));
    }
    let milestone = milestone(volumes.iter().map(|(name, _)| (*name).to_owned()).collect());
    let step = cluster.advance(|record| {
        for (name, volume) in volumes {
            record.founders.insert(name.to_owned(), volume.clone());
            record.permit(name, LifeEvent::Found, volume, E::INFO.max_members);
        }
    });
    Ok(step.telling(milestone))
}

fn milestone(members: Vec<String>) -> Milestone {
    let message = format!("founding the cluster with {}", members.join(", "));
    Milestone { members, ..Milestone::new("Found", message) }.after(vec![VOLUME_EMPTY])
}

pub(crate) fn founders<'c, 'a, E: Engine>(cluster: &'c Cluster<'a, E>) -> Vec<&'c Member<'a>> {
    let mut founders = agenda::joiners(cluster);
    founders.retain(|member| member.voter || cluster.topology.voters() == 0);
    founders.truncate(E::INFO.founders);
    founders
}
