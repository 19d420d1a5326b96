//! An API server on loopback that has one object. As the real one, it holds a write only to the UID and the resource
//! version that the write names, and carries out any other.

use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;

#[derive(Clone)]
pub struct ApiServer(Arc<Mutex<Stored>>);

struct Stored {
    metadata: Option<Value>,
    /// It appears just after the first read, which finds nothing.
    is_late: bool,
    writes: usize,
}

impl ApiServer {
    pub async fn start(metadata: Option<Value>, is_late: bool) -> (Self, kube::Client) {
        crate::cryptography::install();
        let server = Self(Arc::new(Mutex::new(Stored { metadata, is_late, writes: 0 })));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let config = kube::Config::new(format!("http://{}", listener.local_addr().unwrap()).parse().unwrap());
        tokio::spawn(axum::serve(listener, Router::new().fallback(answer).with_state(server.clone())).into_future());
        (server, config.try_into().unwrap())
    }

    /// How many it has carried out.
    pub fn writes(&self) -> usize {
        self.0.lock().unwrap().writes
    }
}

async fn answer(
    State(server): State<ApiServer>,
    method: Method,
    headers: HeaderMap,
    body: Bytes,
) -> (StatusCode, Json<Value>) {
    let stored = &mut *server.0.lock().unwrap();
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let is_apply = headers.get("content-type").is_some_and(|kind| kind == "application/apply-patch+yaml");
    let object =
        |metadata: &Value| (StatusCode::OK, Json(json!({"apiVersion": "v1", "kind": "Any", "metadata": metadata})));
    let Some(present) = stored.metadata.clone().filter(|_| !std::mem::take(&mut stored.is_late)) else {
        // An apply makes what is not there, unless it names a UID.
        if method != Method::POST && !is_apply {
            return failure(StatusCode::NOT_FOUND, "NotFound");
        } else if !body["metadata"]["uid"].is_null() {
            return failure(StatusCode::CONFLICT, "Conflict");
        }
        stored.writes += 1;
        stored.metadata = Some(json!({"uid": "new", "resourceVersion": "2"}));
        return object(stored.metadata.as_ref().unwrap());
    };
    let named = match (&method, body.as_array()) {
        (&Method::GET, _) => return object(&present),
        (&Method::POST, _) => return failure(StatusCode::CONFLICT, "AlreadyExists"),
        (&Method::DELETE, _) => body["preconditions"].clone(),
        (_, Some(patch)) => {
            let fields = patch.iter().filter_map(|it| Some((it["path"].as_str()?.strip_prefix("/metadata/")?, it)));
            fields.map(|(field, operation)| (field, operation["value"].clone())).collect()
        }
        (_, None) => body["metadata"].clone(),
    };
    if ["uid", "resourceVersion"].iter().any(|field| !named[field].is_null() && named[field] != present[field]) {
        return failure(StatusCode::CONFLICT, "Conflict");
    }
    stored.writes += 1;
    object(&present)
}

fn failure(code: StatusCode, reason: &str) -> (StatusCode, Json<Value>) {
    (
        code,
        Json(
            json!({"kind": "Status", "status": "Failure", "code": code.as_u16(), "reason": reason, "message": reason}),
        ),
    )
}
