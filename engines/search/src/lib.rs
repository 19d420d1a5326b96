//! The search engine: `OpenSearchCluster` and `ElasticsearchCluster`, from one implementation.
//!
//! All that differs between the two is in `product`. The elected manager's cluster state is the one source of facts.

mod client;
mod command;
mod config;
mod drain;
mod facts;
mod founding;
mod launch;
mod model;
mod observe;
mod product;
mod replace;
mod restart;
mod shards;
mod spec;
mod upgrade;
mod voting;

use std::marker::PhantomData;
use std::time::Duration;

use rackwright_core::Engine;
use rackwright_core::api::{Rule, ShutdownStatus, Spec, TlsMode};
use rackwright_core::cluster::{Cluster, Member};
use rackwright_core::engine::{Advisory, Chore, Info, NoFields};
use rackwright_core::launch::{Launch, Start};
use rackwright_core::observation::{Access, Observation};
use rackwright_core::quorum;
use rackwright_core::roster::{Roster, Seat};
use rackwright_core::secrets::{SecretData, UserSecret};
use rackwright_core::topology::{Group, Topology};
use rackwright_core::verdict::{Checks, Progress, Refusal};

pub use command::Command;
pub use facts::Facts;
pub use model::Nodes;
pub use product::{Elasticsearch, OpenSearch, Product};
pub use spec::{NodePool, Plugin, SearchSpec, SearchStatus};

const HTTP_PORT: u16 = 9200;
const TRANSPORT_PORT: u16 = 9300;
/// Both products look at their certificates every five seconds, and cannot be asked whether they have.
const RELOAD_TIME: Duration = Duration::from_secs(11);

/// The engine, for [`OpenSearch`] or [`Elasticsearch`].
pub struct Search<P>(PhantomData<P>);

impl<P: Product> Engine for Search<P> {
    const INFO: Info = P::INFO;
    const UNLOCKABLE: &'static [&'static str] =
        &["copies-elsewhere", "green-or-upgrading", "not-red", "shards-settled", "voting-quorum"];

    type Spec = SearchSpec;
    type Rack = NoFields;
    type Status = SearchStatus;
    type Facts = Facts;
    type Command = Command;

    fn groups(spec: &Spec<Self>) -> Result<Vec<Group>, Refusal> {
        spec::groups(spec)
    }

    fn crd_rules() -> Vec<Rule> {
        spec::POOLS.crd_rules(&Self::INFO)
    }

    fn check_spec(topology: &Topology<Self>) -> Vec<Refusal> {
        [upgrade::check_spec(topology), spec::check(topology), topology.check_layers(config::check::<P>)].concat()
    }

    fn check_change(cluster: &Cluster<Self>, wanted: &Topology<Self>) -> Vec<Refusal> {
        upgrade::check_change(cluster, wanted).into_iter().chain(spec::check_roles_stay(cluster, wanted)).collect()
    }

    fn uri(host: &str, port: u16, tls: TlsMode) -> String {
        format!("{}://{host}:{port}", tls.scheme())
    }

    fn secrets(spec: &Spec<Self>) -> Vec<UserSecret> {
        spec::secrets(spec)
    }

    fn launch(start: &Start) -> Result<Launch, String> {
        launch::launch::<P>(start)
    }

    async fn probe(_seat: &Seat, secrets: &SecretData) -> bool {
        observe::serves::<P>(secrets).await == Ok(true)
    }

    async fn reload(_secrets: &SecretData) -> Result<(), String> {
        tokio::time::sleep(RELOAD_TIME).await;
        Ok(())
    }

    async fn observe(access: &Access) -> Facts {
        observe::facts::<P>(access).await
    }

    fn interpret(facts: &Facts, roster: &Roster) -> Observation {
        facts.interpret(roster)
    }

    async fn perform(access: &Access, command: &Command) -> Result<(), String> {
        command::perform::<P>(access, command).await
    }

    fn may_join(cluster: &Cluster<Self>, member: &Member) -> Checks {
        founding::may_join(cluster, member)
    }

    fn may_remove(cluster: &Cluster<Self>, member: &Member) -> Checks {
        quorum::survives_removal(cluster, member).unless(drain::CHECK, drain::obstacle(cluster, member))
    }

    fn leave(cluster: &Cluster<Self>, member: &Member) -> Progress<Command> {
        drain::obstacle(cluster, member).map_or_else(|| voting::give_up_vote(cluster, member), Progress::Wait)
    }

    fn departure(cluster: &Cluster<Self>, member: &Member) -> Option<(ShutdownStatus, String)> {
        drain::progress(cluster, member)
    }

    fn may_restart(cluster: &Cluster<Self>, member: &Member) -> Checks {
        restart::checks(cluster, &[member])
    }

    fn may_restart_each(cluster: &Cluster<Self>, members: &[&Member]) -> Checks {
        restart::checks(cluster, members)
    }

    fn may_restart_together(cluster: &Cluster<Self>, members: &[&Member]) -> Checks {
        restart::survives_round(cluster, members)
    }

    fn restart_rank(cluster: &Cluster<Self>, member: &Member) -> u8 {
        restart::rank(cluster, member)
    }

    fn before_restart(cluster: &Cluster<Self>, member: &Member) -> Progress<Command> {
        restart::hold(cluster, member)
    }

    fn restart_warning(cluster: &Cluster<Self>, member: &Member) -> Option<String> {
        restart::unreplicated(cluster, member)
    }

    fn may_replace(cluster: &Cluster<Self>, member: &Member) -> Checks {
        replace::checks(cluster, member)
    }

    fn is_stranded(cluster: &Cluster<Self>, member: &Member) -> bool {
        upgrade::is_stranded(cluster, member)
    }

    fn chores(cluster: &Cluster<Self>) -> Vec<Chore<Command>> {
        let chores = [
            founding::note_uuid(cluster),
            upgrade::note_newest(cluster),
            upgrade::note_tried(cluster),
            restart::release(cluster),
            drain::exclude_leavers(cluster),
            voting::clear_exclusions(cluster),
            P::security_chore(cluster),
            upgrade::await_newer_spec(cluster),
            restart::await_recovery(cluster),
        ];
        chores.into_iter().flatten().collect()
    }

    fn advisories(cluster: &Cluster<Self>) -> Vec<Advisory> {
        config::mmap_advisory(cluster).into_iter().collect()
    }

    fn status(cluster: &Cluster<Self>) -> SearchStatus {
        SearchStatus { cluster_uuid: cluster.roster.notes.get(founding::UUID_NOTE).cloned() }
    }
}
