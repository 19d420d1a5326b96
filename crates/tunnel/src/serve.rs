//! The launcher's end.

use std::convert::Infallible;
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use rackwright_core::engine::Tunnel;
use rackwright_core::stored::SecretData;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use crate::{Dialer, dial, settings};

const HANDSHAKE_DEADLINE: Duration = Duration::from_secs(10);
/// An accept fails while the process is out of file descriptors.
const AFTER_FAILURE: Duration = Duration::from_secs(1);

/// `bundle` is read for each connection, so a renewed certificate counts at once.
pub async fn serve(listener: TcpListener, tunnel: Tunnel, bundle: fn() -> io::Result<SecretData>) -> Infallible {
    loop {
        let Ok((caller, from)) = listener.accept().await else {
            sleep(AFTER_FAILURE).await;
            continue;
        };
        tokio::spawn(async move {
            if let Err(error) = carry(caller, tunnel, bundle).await {
                tracing::debug!(%from, port = tunnel.port, %error, "a connection through a tunnel failed");
            }
        });
    }
}

async fn carry(caller: TcpStream, tunnel: Tunnel, bundle: fn() -> io::Result<SecretData>) -> io::Result<(u64, u64)> {
    caller.set_nodelay(true)?;
    let bundle = bundle()?;
    let acceptor = TlsAcceptor::from(Arc::new(settings::server(&bundle).map_err(io::Error::other)?));
    let mut caller = timeout(HANDSHAKE_DEADLINE, acceptor.accept(caller)).await??;
    let server = (Ipv4Addr::LOCALHOST, tunnel.port).into();
    if tunnel.tls {
        // The server is in this pod, and its certificate may be from any authority.
        let dialer = Dialer(settings::client(&bundle, None).map_err(io::Error::other)?.into());
        copy_bidirectional(&mut caller, &mut dialer.connect(server).await?).await
    } else {
        copy_bidirectional(&mut caller, &mut dial::connect(server).await?).await
    }
}
