//! A cluster at rest is left alone until the very second at which time gives the planner something to do.

use std::time::Duration;

use rackwright_core::engine::model::Model;
use rackwright_core::internal::{LONGEST_REST, length_of_rest, plan};
use rackwright_simulator::simulation::Simulation;
use serde_json::{Value, json};

type Search = rackwright_search::Nodes<rackwright_search::OpenSearch>;

fn spec<M: Model>(more: Value) -> Value {
    let mut spec = json!({"version": M::UPGRADE[1], "replicas": 3, "storage": {"size": "1Gi"}});
    spec.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    spec
}

fn settled<M: Model>(more: Value) -> Simulation<M> {
    let mut cluster = Simulation::<M>::new("test", "lab", false);
    cluster.world().set_spec(spec::<M>(more));
    cluster.settle().unwrap();
    cluster
}

fn rest<M: Model>(cluster: &mut Simulation<M>) -> Option<Duration> {
    let (snapshot, answers) = cluster.state().inputs();
    length_of_rest(&snapshot, &answers, &plan(&snapshot, &answers))
}

fn rests_until_it_is_edited<M: Model>() {
    let mut cluster = settled::<M>(json!({}));
    assert_eq!(rest(&mut cluster), Some(LONGEST_REST));
    cluster.world().set_spec(spec::<M>(json!({"jvmOptions": ["-Dedited=1"]})));
    assert_eq!(rest(&mut cluster), None);
}

#[test]
fn with_nothing_due_each_engine_takes_the_longest_rest() {
    rests_until_it_is_edited::<rackwright_zookeeper::Ensemble>();
    rests_until_it_is_edited::<rackwright_cassandra::Ring>();
    rests_until_it_is_edited::<Search>();
}

#[test]
fn a_rest_ends_when_a_backup_is_due() {
    type M = rackwright_zookeeper::Ensemble;
    let backup = json!({"schedule": "*/20 * * * *", "claimName": "backups"});
    let mut cluster = settled::<M>(json!({"backup": backup}));
    let (now, rest) = (cluster.world().now, rest(&mut cluster).unwrap());
    let end = (now + rest).as_second();
    assert!(rest < Duration::from_mins(21) && end % (20 * 60) <= 1, "{rest:?} from {now}");
}
