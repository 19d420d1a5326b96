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
    accept_each(listener, move |caller| carry(caller, tunnel, bundle)).await
}

/// Lets anyone through to a server on loopback that speaks only TLS. It is shown no certificate, so it asks for a login.
pub async fn serve_plaintext(listener: TcpListener, port: u16) -> Infallible {
    let dialer = Dialer(settings::anonymous_client().into());
    accept_each(listener, move |mut caller| {
        let dialer = dialer.clone();
        async move {
            caller.set_nodelay(true)?;
            copy_bidirectional(&mut caller, &mut dialer.connect((Ipv4Addr::LOCALHOST, port).into()).await?).await
        }
    })
    .await
}

pub(crate) async fn accept_each<Carried>(listener: TcpListener, carry: impl Fn(TcpStream) -> Carried) -> Infallible
where
    Carried: Future<Output = io::Result<(u64, u64)>> + Send + 'static,
{
    loop {
        let Ok((caller, from)) = listener.accept().await else {
            sleep(AFTER_FAILURE).await;
            continue;
        };
        let (to, carried) = (caller.local_addr(), carry(caller));
        tokio::spawn(async move {
            if let Err(error) = carried.await {
                tracing::debug!(%from, ?to, %error, "a connection through the launcher failed");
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
