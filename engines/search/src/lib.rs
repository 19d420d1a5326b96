//! The search engine: `OpenSearchCluster` and `ElasticsearchCluster`, from one implementation.
//!
//! All that differs between the two is in `product`. The elected manager's cluster state is the one source of facts.

mod backup;
mod checks;
mod client;
mod command;
mod config;
mod drain;
mod facts;
mod founding;
mod joining;
mod launch;
mod lookout;
mod metrics;
mod model;
mod observe;
mod outside;
mod product;
mod recovery;
mod replace;
mod reports;
mod restart;
mod shards;
mod spec;
mod upgrade;
mod upkeep;
mod users;
mod voting;

use std::marker::PhantomData;
use std::time::Duration;

pub use command::Command;
pub use facts::Facts;
pub use model::Nodes;
pub use product::{Elasticsearch, OpenSearch, Product};
use rackwright_core::api::{Check, Info, NoFields, Refusal};
use rackwright_core::engine::{
    Accounts, Backups, Healing, Joining, Launch, Layout, Lookout, Recovery, Reports, Restarts, Start, Upkeep, quorum,
};
use rackwright_core::stored::{Roster, Seat, SecretData};
use rackwright_core::view::{Access, Checks, Cluster, Member, Observation, Performed, Progress, Topology};
use rackwright_core::{Database, Engine};
pub use spec::{NodePool, Plugin, SearchSpec, SearchStatus};

use crate::checks::DRAINED;

const HTTP_PORT: u16 = 9200;
const TRANSPORT_PORT: u16 = 9300;
const METRICS_PORT: u16 = 9404;
/// Both products look at their certificates every five seconds, and cannot be asked whether they have.
const RELOAD_TIME: Duration = Duration::from_secs(11);

/// The engine, for [`OpenSearch`] or [`Elasticsearch`].
pub struct Search<P>(PhantomData<P>);

impl<P: Product> Database for Search<P> {
    const INFO: Info = P::INFO;

    type Spec = SearchSpec;
    type Rack = NoFields;
    type Status = SearchStatus;
    type Facts = Facts;
    type Command = Command;
}

impl<P: Product> Engine for Search<P> {
    const CHECKS: &'static [&'static Check] = checks::ALL;
    const LAYOUT: &'static dyn Layout<Self> = &Self(PhantomData);
    const RESTARTS: &'static dyn Restarts<Self> = &Self(PhantomData);
    const HEALING: &'static dyn Healing<Self> = &Self(PhantomData);
    const RECOVERY: &'static dyn Recovery<Self> = &Self(PhantomData);
    const BACKUPS: &'static dyn Backups<Self> = &Self(PhantomData);
    const JOINING: &'static dyn Joining<Self> = &Self(PhantomData);
    const ACCOUNTS: &'static dyn Accounts<Self> = &Self(PhantomData);
    const UPKEEP: &'static dyn Upkeep<Self> = &Self(PhantomData);
    const REPORTS: &'static dyn Reports<Self> = &Self(PhantomData);

    fn check_spec(topology: &Topology<Self>) -> Vec<Refusal> {
        [
            upgrade::check_spec(topology),
            spec::check(topology),
            backup::clients::check(topology),
            topology.check_layers(|layer| config::check(topology, layer)),
        ]
        .concat()
    }

    fn check_change(cluster: &Cluster<Self>, wanted: &Topology<Self>) -> Vec<Refusal> {
        upgrade::check_change(cluster, wanted).into_iter().chain(spec::check_roles_stay(cluster, wanted)).collect()
    }

    fn launch(start: &Start) -> Result<Launch, String> {
        launch::launch::<P>(start)
    }

    async fn probe(seat: &Seat, secrets: &SecretData) -> bool {
        observe::serves::<P>(secrets, &seat.name).await == Ok(true)
    }

    async fn reload(secrets: &SecretData) -> Result<(), String> {
        tokio::time::sleep(RELOAD_TIME).await;
        backup::clients::reload::<P>(secrets).await
    }

    fn lookout(member: &str, secrets: &SecretData) -> Option<Lookout> {
        lookout::of::<P>(member, secrets)
    }

    async fn observe(access: &Access) -> Facts {
        observe::facts::<P>(access).await
    }

    fn interpret(facts: &Facts, roster: &Roster) -> Observation {
        facts.interpret(roster)
    }

    async fn perform(access: &Access, command: &Command) -> Result<Performed, String> {
        command::perform::<P>(access, command).await.map(|()| Performed::Done)
    }

    fn may_join(cluster: &Cluster<Self>, member: &Member) -> Checks {
        founding::may_join(cluster, member)
    }

    fn may_remove(cluster: &Cluster<Self>, member: &Member) -> Checks {
        quorum::survives_removal(cluster, member).unless(DRAINED, drain::obstacle(cluster, member))
    }

    fn leave(cluster: &Cluster<Self>, member: &Member) -> Progress<Command> {
        drain::obstacle(cluster, member).map_or_else(|| voting::give_up_vote(cluster, member), Progress::Wait)
    }

    fn may_restart(cluster: &Cluster<Self>, members: &[&Member]) -> Checks {
        restart::checks(cluster, members)
    }

    fn may_replace(cluster: &Cluster<Self>, member: &Member) -> Checks {
        replace::checks(cluster, member)
    }
}
