//! Replies that are cut short, empty, endless, errors in disguise, newer than we are, or nonsense.

use rackwright_testkit::bad_input::{self, Body, Moments, garble};

use super::*;
use crate::{Nodes, OpenSearch};

const NAMES: [&str; 3] = ["test-os-nodes-a-0", "test-os-nodes-b-0", "test-os-nodes-c-0"];
const ROLL_CALL: &str = "_nodes/_all";
const INDEX_SETTINGS: &str = "_all/_settings";
const EXPLAIN: &str = "allocation/explain";

/// Each with a part of its request, and the objects in it that may gain fields.
fn replies() -> Vec<(&'static str, Value, &'static [&'static str])> {
    let [a, b, c] = NAMES;
    let copy = |node: &str, primary: bool| json!({"state": "STARTED", "primary": primary, "node": node});
    let state = json!({
        "cluster_uuid": "uuid",
        "cluster_manager_node": "A",
        "nodes": {"A": {"name": a, "attributes": {}}, "B": {"name": b}, "C": {"name": c}},
        "metadata": {
            "cluster_coordination": {
                "last_committed_config": ["A", "B", "C"],
                "voting_config_exclusions": [{"node_id": "_absent_", "node_name": "gone"}],
            },

        },
        "routing_table": {"indices": {"app": {"shards": {"0": [copy("A", true), copy("B", false)]}}}},
    });
    let health = json!({
        "status": "green",
        "timed_out": false,
        "initializing_shards": 1,
        "delayed_unassigned_shards": 1,
        "number_of_in_flight_fetch": 1,
    });
    let explanation = json!({
        "index": "app",
        "current_state": "started",
        "can_remain_on_current_node": "no",
        "node_allocation_decisions": [{"deciders": [{"decider": "filter", "decision": "NO", "explanation": "pinned"}]}],
    });
    let version = json!({"version": "2.19.1"});
    vec![
        ("_cat/", json!([{"node": a}]), &["/0"]),
        ("_nodes/_local", json!({"nodes": {"A": {"name": a, "version": "2.19.1"}}}), &["", "/nodes/A"]),
        ("_cluster/settings", json!({"persistent": {EXCLUDE: b}, "transient": {}}), &[""]),
        ("_cluster/health", health, &[""]),
        ("_cluster/state", state, &["", "/nodes/A", "/metadata", "/routing_table/indices/app/shards/0/0"]),
        (INDEX_SETTINGS, json!({"app": {"settings": {"index": {"version": {"created": "136407927"}}}}}), &["/app"]),
        (ROLL_CALL, json!({"nodes": {"A": version, "B": version, "C": version}}), &["", "/nodes/B"]),
        (EXPLAIN, explanation, &["", "/node_allocation_decisions/0/deciders/0"]),
    ]
}

struct Node(bad_input::Server, Server);

impl Node {
    fn start() -> Self {
        let server = bad_input::Server::start().unwrap();
        let client = Server::plaintext(server.address);
        Self(server, client)
    }

    async fn ask_with(&self, request: &'static str, body: Body) -> Option<(Voice, State)> {
        let others = replies().into_iter().map(|(request, reply, _)| (request, Body::of(&reply)));
        self.0.answer([(request, body)].into_iter().chain(others));
        Some((voice::<OpenSearch>(&self.1, NAMES[0]).await?, state::<OpenSearch>(&self.1, false).await.ok()?))
    }
}

#[tokio::test]
async fn a_reply_that_is_lost_or_an_error_leaves_its_facts_unknown() {
    let node = Node::start();
    let error = Body::of(&json!({"error": {"type": "exception", "reason": "no"}, "status": 500}));
    for ((request, reply, _), (_, mut rng)) in replies().into_iter().zip(bad_input::cases(7)) {
        for body in [Body::lost(&reply, &mut rng), vec![error.clone(), Body::of(&json!({}))]].concat() {
            let known = node.ask_with(request, body.clone()).await.is_some_and(|(_, state)| match request {
                ROLL_CALL => state.nodes.values().any(|node| node.version.is_some()),
                INDEX_SETTINGS => state.all_shards().any(|shard| shard.made_by.is_some()),
                EXPLAIN => !state.explanations.is_empty(),
                _ => true,
            });
            assert!(!known, "{request} answered {:.200}", format!("{body:?}"));
        }
    }
}

#[tokio::test]
async fn unknown_fields_change_nothing() {
    let node = Node::start();
    for ((request, mut reply, objects), (_, mut rng)) in replies().into_iter().zip(bad_input::cases(7)) {
        let plain = node.ask_with(request, Body::of(&reply)).await.unwrap();
        assert_eq!((plain.1.all_shards().count(), plain.1.explanations.len()), (1, 1));
        garble::add_unknown_fields(&mut reply, objects, &mut rng);
        let newer = node.ask_with(request, Body::of(&reply)).await.unwrap();
        assert_eq!(format!("{newer:?}"), format!("{plain:?}"));
    }
}

#[tokio::test]
async fn no_reply_makes_the_planner_panic() {
    let (node, mut moments) = (Node::start(), Moments::of::<Nodes<OpenSearch>>());
    for ((request, mut reply, _), (case, mut rng)) in replies().into_iter().cycle().zip(bad_input::cases(700)) {
        garble::json(&mut reply, &mut rng);
        println!("{case}: {request}");
        let Some((voice, state)) = node.ask_with(request, Body::of(&reply)).await else { continue };
        let voices = NAMES.map(|name| (name.to_owned(), voice.clone())).into();
        moments.plan_on(case / 7, Facts { voices, state: Some(state), ..Facts::default() });
    }
}
