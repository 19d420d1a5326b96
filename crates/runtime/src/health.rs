//! The operator's own probes and metrics.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use jiff::Timestamp;

use crate::metrics;
use crate::shared::Shared;

/// `/healthz` says that the process answers. `/readyz` also says that every watch has listed its kind.
pub fn routes(shared: Arc<Shared>) -> Router {
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(scrape))
        .with_state(shared)
}

async fn ready(State(shared): State<Arc<Shared>>) -> impl IntoResponse {
    match shared.listed.is_cancelled() {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "the watches have not listed yet; see the log\n"),
    }
}

/// An operator that has not listed would report no clusters, which would read as no trouble.
async fn scrape(State(shared): State<Arc<Shared>>) -> impl IntoResponse {
    let page = || shared.metrics.scrape(shared.acting.is_cancelled(), |key| shared.cache.status(key), Timestamp::now());
    let answer = shared.listed.is_cancelled().then(|| ([(CONTENT_TYPE, metrics::CONTENT_TYPE)], page()));
    answer.ok_or(StatusCode::SERVICE_UNAVAILABLE)
}
