//! Replies that are cut short, empty, endless, errors in disguise, newer than we are, or nonsense.

use rackwright_testkit::bad_input::{self, Body, Moments, Server, garble};

use super::*;
use crate::Ring;

const ADDRESSES: [&str; 3] = ["10.0.0.1", "10.0.0.2", "10.0.0.3"];

/// Each with a part of its request.
fn replies() -> Vec<(&'static str, Value)> {
    let of = |values: Value| values.as_array().unwrap().iter().map(|it| json!({"status": 200, "value": it})).collect();
    let [a, b, c] = ADDRESSES;
    let (hosts, streams) = (json!({a: "host-1", b: "host-2", c: "host-3"}), json!([{"sessions": [{}]}]));
    let tasks = json!([{"taskType": "Cleanup"}]);
    vec![
        (
            "LocalHostId",
            of(json!([
                "NORMAL",
                "host-1",
                "4.1.10",
                true,
                "digest",
                hosts,
                ADDRESSES,
                [],
                streams,
                tasks,
                0,
                "",
                true
            ])),
        ),
        ("OperationMode", of(json!(["NORMAL"]))),
        ("NonLocalStrategyKeyspaces", of(json!([["system_auth", "app"]]))),
        ("ReplicationInfo", of(json!(["NetworkTopologyStrategy {dc1=3}", "SimpleStrategy {replication_factor=2}"]))),
    ]
}

async fn ask_with(server: &Server, spoiled: &str, body: Body) -> Option<(Node, Keyspaces)> {
    let body = |request, reply| if request == spoiled { body.clone() } else { Body::of(&reply) };
    server.answer(replies().into_iter().map(|(request, reply)| (request, body(request, reply))));
    let agent = Agent::plaintext(server.address);
    Some((ask(&agent, ADDRESSES[0]).await.ok()?, keyspaces_of(&agent).await.ok()?))
}

#[tokio::test]
async fn a_reply_that_is_lost_or_an_error_leaves_its_facts_unknown() {
    let server = Server::start().unwrap();
    let error = json!({"status": 500, "error": "java.lang.NullPointerException", "value": []});
    for ((request, reply), (_, mut rng)) in replies().into_iter().zip(bad_input::cases(4)) {
        let mut bodies = Body::lost(&reply, &mut rng);
        bodies.extend([Body::of(&error), Body::of(&json!([]))]);
        // What tells of its work comes after these, and may be missing.
        for at in 0..reply.as_array().unwrap().len().min(ATTRIBUTES.len()) {
            let mut reply = reply.clone();
            reply[at] = error.clone();
            bodies.push(Body::of(&reply));
        }
        for body in bodies {
            let facts = ask_with(&server, request, body.clone()).await;
            assert!(facts.is_none(), "{request} answered {:.200}", format!("{body:?}"));
        }
    }
}

#[tokio::test]
async fn unknown_fields_change_nothing() {
    let server = Server::start().unwrap();
    for ((request, mut reply), (_, mut rng)) in replies().into_iter().zip(bad_input::cases(4)) {
        let plain = ask_with(&server, request, Body::of(&reply)).await.unwrap();
        assert_eq!((plain.0.gossip.hosts.len(), plain.1.0.len()), (3, 2));
        garble::add_unknown_fields(&mut reply, &["/0"], &mut rng);
        let newer = ask_with(&server, request, Body::of(&reply)).await.unwrap();
        assert_eq!(format!("{newer:?}"), format!("{plain:?}"));
    }
}

#[tokio::test]
async fn no_reply_makes_the_planner_panic() {
    let (server, mut moments) = (Server::start().unwrap(), Moments::of::<Ring>());
    for ((request, mut reply), (case, mut rng)) in replies().into_iter().cycle().zip(bad_input::cases(800)) {
        garble::json(&mut reply, &mut rng);
        println!("{case}: {request}");
        let Some((node, keyspaces)) = ask_with(&server, request, Body::of(&reply)).await else { continue };
        let nodes = ["a", "b", "c"].into_iter().zip(ADDRESSES).zip(1..).map(|((rack, address), id)| {
            let own = Node { address: address.to_owned(), host_id: Some(format!("host-{id}")), ..node.clone() };
            (format!("test-cass-dc1-{rack}-0"), own)
        });
        moments.plan_on(case / 4, Facts { nodes: nodes.collect(), keyspaces: Some(keyspaces), ..Facts::default() });
    }
}
