//! The operator's end.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use rackwright_core::stored::SecretData;
use rustls::ClientConfig;
use tokio::io::{AsyncRead, AsyncWrite, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_util::task::AbortOnDropHandle;

use crate::settings;

/// Calls the tunnels of one cluster. Each call needs a deadline from its caller.
#[derive(Clone)]
pub struct Dialer(pub(crate) Arc<ClientConfig>);

/// A plaintext port on loopback that leads into a tunnel, until it is dropped.
pub struct Bridge {
    /// What to give the driver.
    pub address: SocketAddr,
    _task: AbortOnDropHandle<()>,
}

impl Dialer {
    /// With the operator's certificate from this bundle.
    pub fn new(bundle: &SecretData) -> Result<Self, String> {
        Ok(Self(settings::client(bundle, Some(settings::authority(bundle)?))?.into()))
    }

    /// To a tunnel's entrance.
    pub async fn connect(&self, address: SocketAddr) -> io::Result<TlsStream<TcpStream>> {
        TlsConnector::from(self.0.clone()).connect(address.ip().into(), connect(address).await?).await
    }

    /// For a database's driver that makes its own connections.
    pub async fn bridge(&self, to: SocketAddr) -> io::Result<Bridge> {
        let dialer = self.clone();
        Bridge::new(move || {
            let dialer = dialer.clone();
            async move { dialer.connect(to).await }
        })
        .await
    }
}

impl Bridge {
    pub(crate) async fn new<Connecting, S>(connect: impl Fn() -> Connecting + Send + 'static) -> io::Result<Self>
    where
        Connecting: Future<Output = io::Result<S>> + Send + 'static,
        S: AsyncRead + AsyncWrite + Send + Unpin,
    {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((mut driver, _)) = listener.accept().await {
                let connecting = connect();
                connections.spawn(async move {
                    driver.set_nodelay(true)?;
                    let mut server = connecting.await?;
                    copy_bidirectional(&mut driver, &mut server).await
                });
            }
        });
        Ok(Self { address, _task: AbortOnDropHandle::new(task) })
    }
}

pub(crate) async fn connect(address: SocketAddr) -> io::Result<TcpStream> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}
