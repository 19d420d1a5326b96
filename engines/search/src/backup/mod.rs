//! A backup is one of the servers' own snapshots, named by the backup's id.

pub mod clients;
mod repository;
mod restore;
mod security;
mod snapshot;

use rackwright_core::api::Refusal;
use rackwright_core::engine::{Backups, Site, Taken, Work};
use rackwright_core::stored::{Manifest, NoteChange, Shares};
use rackwright_core::view::Cluster;

use crate::product::security_api;
use crate::{Product, Search, spec};

impl<P: Product> Backups<Self> for Search<P> {
    fn take<'a>(&self, site: &'a Site<'a>, backup: &'a str) -> Work<'a, Taken> {
        Box::pin(snapshot::take::<P>(site, backup))
    }

    fn prune<'a>(&self, site: &'a Site<'a>, goes: &'a (dyn Fn(&str) -> bool + Sync)) -> Work<'a, ()> {
        Box::pin(snapshot::prune::<P>(site, goes))
    }

    fn deal(&self, cluster: &Cluster<Self>, manifest: &Manifest) -> Result<Shares, Refusal> {
        let (version, source) = (cluster.topology.spec.shared.version, manifest.version);
        if version < source || version.major > source.major + 1 {
            let message = format!("must be from {source}, which took the backup, to {}.x", source.major + 1);
            return Err(Refusal::new("spec.version", message));
        }
        let holders = cluster.members.iter().filter(|member| member.wanted && spec::holds_data(cluster, member));
        let plans = Vec::from_iter(holders.map(|member| cluster.rack_of(member).plan()));
        if let Some(first) = plans.first()
            && plans.iter().map(|plan| plan.size.units()).sum::<u128>() < manifest.bytes().into()
        {
            let message = format!(
                "the data nodes together have no room for the backup's {}Mi",
                manifest.bytes().div_ceil(1 << 20)
            );
            return Err(Refusal::new(&first.fields.size, message));
        }
        Ok(Shares {
            own: manifest.parts.first().map(|part| part.facts.clone()).unwrap_or_default(),
            ..Shares::default()
        })
    }

    fn prepare<'a>(&self, site: &'a Site<'a>) -> Work<'a, ()> {
        Box::pin(restore::run::<P>(site))
    }

    fn outdated_notes(&self) -> Vec<NoteChange> {
        vec![security_api::WRITTEN.unset()]
    }
}
