//! What a launcher listens on: the kubelet's probe, and tunnels to its own report and to the server.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;
use std::{future, io};

use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use rackwright_core::Engine;
use rackwright_core::engine::Tunnel;
use rackwright_core::internal::{LAUNCHER_PORT, LauncherReport, RELAY_PORT, REPORT_PORT, Record};
use rackwright_core::stored::SecretData;
use rackwright_core::view::tunnel_entrance;
use rackwright_tunnel::http;
use tokio::net::TcpListener;
use tokio::sync::watch;

use super::error::{Error, failed_to};
use super::lookout::{self, WATCH_PATH};
use super::state::{Identity, State};
use super::volume::Volume;
use super::{mounted, record_copy};

const REPORT: Tunnel = Tunnel { port: REPORT_PORT, tls: false };
const RELAY: Tunnel = Tunnel { port: RELAY_PORT, tls: false };
const REPORT_PATH: &str = "/report";
const RECORD_PATH: &str = "/record";
const REPORT_DEADLINE: Duration = Duration::from_secs(2);

/// The operator's side of the report.
pub async fn ask(pod: IpAddr, bundle: &SecretData) -> Option<LauncherReport> {
    fetch(pod, bundle, REPORT_PATH).await?.json().ok()
}

pub async fn ask_for_record(pod: IpAddr, bundle: &SecretData) -> Option<Record> {
    Record::parse(str::from_utf8(&fetch(pod, bundle, RECORD_PATH).await?.body).ok()?).ok()
}

async fn fetch(pod: IpAddr, bundle: &SecretData, path: &str) -> Option<http::Reply> {
    let entrance = SocketAddr::new(pod, tunnel_entrance(REPORT.port));
    let request = http::client(bundle).ok()?.get(format!("https://{entrance}{path}"));
    http::send(request.timeout(REPORT_DEADLINE)).await.ok()
}

pub(super) async fn answer<E: Engine>(
    identity: &Identity,
    report: impl Fn() -> LauncherReport + Clone + Send + Sync + 'static,
    state: watch::Receiver<State>,
    sight: watch::Receiver<Option<u64>>,
) -> Result<(), Error> {
    let report = move || future::ready(Json(report()));
    let watch = move |Path(known): Path<u64>| future::ready(lookout::until_news(sight.clone(), known));
    let record = async || record_copy::text(&Volume::at(E::INFO.pod.volume_path)).ok_or(StatusCode::NOT_FOUND);
    let ready = async move || {
        let seat = state.borrow().seat.clone();
        match (seat, mounted::bundle()) {
            (Some(seat), Ok(secrets)) if E::probe(&seat, &secrets).await => StatusCode::OK,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        }
    };
    let listener = listen(identity.address, LAUNCHER_PORT).await?;
    tokio::spawn(axum::serve(listener, Router::new().route("/ready", get(ready))).into_future());
    let listener = listen(Ipv4Addr::LOCALHOST.into(), REPORT.port).await?;
    let routes = Router::new().route(REPORT_PATH, get(report)).route(RECORD_PATH, get(record));
    tokio::spawn(axum::serve(listener, routes.route(&format!("{WATCH_PATH}/{{known}}"), get(watch))).into_future());
    let has_outside = || mounted::roster().is_ok_and(|roster| roster.open_outside().is_some());
    tokio::spawn(rackwright_tunnel::serve_relay(listen(Ipv4Addr::LOCALHOST.into(), RELAY.port).await?, has_outside));
    open_tunnels(identity, &[REPORT, RELAY]).await
}

/// On every address, since an engine's calls from inside the pod use them too.
pub(super) async fn open_tunnels(identity: &Identity, tunnels: &[Tunnel]) -> Result<(), Error> {
    let any = if identity.address.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    for tunnel in tunnels {
        let listener = listen(any, tunnel_entrance(tunnel.port)).await?;
        tokio::spawn(rackwright_tunnel::serve(listener, *tunnel, || mounted::bundle().map_err(io::Error::other)));
    }
    Ok(())
}

pub(super) async fn take_plaintext(identity: &Identity, port: u16) -> Result<(), Error> {
    tokio::spawn(rackwright_tunnel::serve_plaintext(listen(identity.address, port).await?, port));
    Ok(())
}

pub(super) async fn serve_metrics<E: Engine>(identity: &Identity, port: u16) -> Result<(), Error> {
    let page = async || {
        let unavailable = |why: String| (StatusCode::SERVICE_UNAVAILABLE, why);
        let bundle = mounted::bundle().map_err(|error| unavailable(error.with_causes()))?;
        let page = E::REPORTS.metrics(&bundle);
        page.await.map_err(unavailable)
    };
    tokio::spawn(
        axum::serve(listen(identity.address, port).await?, Router::new().route("/metrics", get(page))).into_future(),
    );
    Ok(())
}

async fn listen(address: IpAddr, port: u16) -> Result<TcpListener, Error> {
    let address = SocketAddr::new(address, port);
    TcpListener::bind(address).await.map_err(failed_to(format!("listen on {address}")))
}
