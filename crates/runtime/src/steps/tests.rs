//! A write hits what it was planned on, and nothing that has taken its place or changed since.

use std::sync::Arc;

use kube::Client;
use kube::api::ApiResource;
use rackwright_core::api::{Names, Quantity};
use rackwright_core::internal::{Error, Kind, Meta, Object, OperationWrite, Record, Resource, Terms, Write};
use serde_json::{Value, json};

use super::api_server::ApiServer;
use crate::requests;
use crate::writes::Writer;

const UID: &str = "seen";
const VERSION: &str = "7";
const APPLIED: [Kind; 4] = [Kind::Secret, Kind::Service, Kind::StatefulSet, Kind::PodDisruptionBudget];

#[derive(Clone, Debug)]
enum Request {
    Step(Write<String>),
    Status,
    Operation(OperationWrite),
}

fn seen() -> Meta {
    Meta { uid: UID.into(), resource_version: VERSION.into(), ..Meta::default() }
}

fn metadata(uid: &str, version: &str) -> Option<Value> {
    Some(json!({"uid": uid, "resourceVersion": version}))
}

/// Those that make an object or, with `over`, change it.
fn puts(over: Option<Meta>) -> Vec<Write<String>> {
    let record = json!({
        "format": 1, "specs": {"1": {}}, "founders": {}, "racks": {}, "members": {}, "lastId": 0, "retiredIds": [],
        "restarted": [], "stopped": false, "progressAt": "2027-01-01T00:00:00Z", "notes": {},
    });
    let record = Arc::new(Record::parse(&record.to_string()).unwrap());
    let terms = Terms { hosts: vec!["localhost".into()], issued_at: record.progress_at, lifetime_seconds: 3600 };
    let applies = APPLIED.map(|kind| {
        let body = Arc::new(json!({"metadata": {"name": "it"}, "data": {}}));
        let object = Object { kind, name: "it".into(), hash: String::new(), body, new_claims: Vec::new() };
        Write::Apply { object, over: over.clone() }
    });
    let others = [
        Write::Store { name: "it".into(), record, over: over.clone() },
        Write::Issue { terms, authority: None, over: over.clone() },
    ];
    applies.into_iter().chain(others).collect()
}

fn bound_to_uid() -> Vec<Request> {
    let (name, uid) = (|| "it".to_owned(), || UID.to_owned());
    let deletions = [Kind::Pod, Kind::PersistentVolumeClaim, Kind::StatefulSet, Kind::ConfigMap, Kind::Secret]
        .map(|kind| Write::Delete { kind, name: name(), uid: uid(), version: None });
    let others = [
        Write::Orphan { name: name(), uid: uid() },
        Write::GrowClaim { name: name(), uid: uid(), size: Quantity::parse("2Gi").unwrap() },
        Write::Nudge { pod: name(), uid: uid() },
        Write::Label { kind: Kind::Pod, name: name(), uid: uid(), from: None, to: None },
    ];
    deletions.into_iter().chain(others).map(Request::Step).collect()
}

fn bound_to_version() -> Vec<Request> {
    let steps = [
        Write::Delete { kind: Kind::Pod, name: "it".into(), uid: UID.into(), version: Some(VERSION.into()) },
        Write::SetFinalizers(Vec::new()),
        Write::RevertSpec(json!({})),
    ];
    let operations = [None, Some(Default::default())]
        .map(|status| Request::Operation(OperationWrite { name: "it".into(), seen: seen(), status }));
    steps.into_iter().chain(puts(Some(seen()))).map(Request::Step).chain(operations).chain([Request::Status]).collect()
}

async fn send(request: &Request, client: Client) -> Result<(), Error> {
    let writer = Writer {
        client: client.clone(),
        names: Names { cluster: "test".into(), namespace: "lab".into(), engine: "any", prefix: "test-any".into() },
        kind: ApiResource::erase::<k8s_openapi::api::core::v1::Pod>(&()),
        instance: String::new(),
        administrator: "admin",
        cluster_domain: "cluster.local".into(),
    };
    let resource =
        Resource { name: "it".into(), uid: UID.into(), resource_version: VERSION.into(), ..Default::default() };
    match request {
        Request::Step(write) => writer.carry_out(&resource, write).await,
        Request::Status => writer.set_status(&resource, &json!({})).await,
        Request::Operation(write) => {
            requests::write::<rackwright_core::internal::Operation>(&client, "lab", write).await
        }
    }
}

/// What the write gives, and whether the server has carried anything out.
async fn outcome(request: &Request, present: Option<Value>, is_late: bool) -> (Result<(), Error>, bool) {
    let (server, client) = ApiServer::start(present, is_late).await;
    (send(request, client).await, server.writes() > 0)
}

#[tokio::test]
async fn a_write_hits_the_object_that_was_seen() {
    for request in [bound_to_uid(), bound_to_version()].concat() {
        assert_eq!(outcome(&request, metadata(UID, VERSION), false).await, (Ok(()), true), "{request:?}");
    }
}

#[tokio::test]
async fn no_write_hits_a_namesake_or_brings_back_what_has_gone() {
    for request in [bound_to_uid(), bound_to_version()].concat() {
        for present in [metadata("namesake", "8"), None] {
            assert_eq!(outcome(&request, present, false).await, (Err(Error::Outdated), false), "{request:?}");
        }
    }
}

#[tokio::test]
async fn a_write_that_rests_on_an_objects_content_misses_one_that_has_changed() {
    for request in bound_to_version() {
        assert_eq!(outcome(&request, metadata(UID, "8"), false).await, (Err(Error::Outdated), false), "{request:?}");
    }
    for request in bound_to_uid() {
        assert_eq!(outcome(&request, metadata(UID, "8"), false).await, (Ok(()), true), "{request:?}");
    }
}

#[tokio::test]
async fn a_new_object_overwrites_none_that_appears_meanwhile() {
    for request in puts(None).into_iter().chain([Write::GenerateAdministrator]).map(Request::Step) {
        assert_eq!(outcome(&request, None, false).await, (Ok(()), true), "{request:?}");
        assert_eq!(outcome(&request, metadata("other", "8"), true).await, (Err(Error::Outdated), false), "{request:?}");
        let (result, wrote) = outcome(&request, metadata("other", "8"), false).await;
        assert!(!wrote && result.unwrap_err().to_string().contains("belongs to something else"), "{request:?}");
    }
}
