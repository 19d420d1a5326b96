//! Calls to outsiders. A launcher makes them, so they meet the network and the DNS that a member would, and a spec
//! cannot aim the operator's own connections anywhere.
//!
//! The caller sends `host:port` and a line break. The launcher answers with a line that is empty, or says what failed.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use rackwright_core::api::Endpoint;
use rackwright_core::internal::RELAY_PORT;
use rackwright_core::stored::SecretData;
use rackwright_core::view::{Access, tunnel_entrance};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use crate::dial::{Bridge, Dialer};
use crate::serve::accept_each;
use crate::settings;

const CONNECT_DEADLINE: Duration = Duration::from_secs(3);
const DEADLINE: Duration = Duration::from_secs(8);
/// Under TLS 1.3 a server refuses a client's certificate only after the client has finished.
const REFUSAL_TIME: Duration = Duration::from_secs(1);
const LONGEST_LINE: usize = 512;

/// A connection, with or without TLS.
pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

/// The way to one cluster's outsiders. Its errors are fit for status.
#[derive(Clone)]
pub struct Relay {
    dialer: Dialer,
    entrance: SocketAddr,
    /// For their client port.
    tls: Option<Arc<ClientConfig>>,
    /// The spec's.
    addresses: Vec<Endpoint>,
}

impl Relay {
    /// Through the first launcher that answers.
    pub fn of(access: &Access) -> Result<Self, String> {
        let pod = access.relays.first().and_then(|address| address.parse().ok()).ok_or("no pod answers")?;
        let addresses = access.roster.open_outside().ok_or("the cluster has no outsiders")?.addresses.clone();
        Self::at(SocketAddr::new(pod, tunnel_entrance(RELAY_PORT)), &access.secrets, addresses)
    }

    /// Through the tunnel at this entrance.
    pub fn at(entrance: SocketAddr, bundle: &SecretData, addresses: Vec<Endpoint>) -> Result<Self, String> {
        let tls = bundle.outside_authority().map(settings::outside_client).transpose()?.map(Arc::new);
        Ok(Self { dialer: Dialer::new(bundle)?, entrance, tls, addresses })
    }

    /// What `ask` gives for the first of the spec's addresses at which it succeeds, or else its error for the first.
    pub async fn at_any_address<T, Asking>(&self, ask: impl Fn(Endpoint) -> Asking) -> Result<T, String>
    where
        Asking: Future<Output = Result<T, String>>,
    {
        let mut first_error = None;
        for address in &self.addresses {
            match ask(address.clone()).await {
                Ok(answer) => return Ok(answer),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.unwrap_or_else(|| "the spec has no address".to_owned()))
    }

    /// This host, with the port of the spec's first address.
    pub fn client_port_of(&self, host: &str) -> Endpoint {
        Endpoint { host: host.to_owned(), port: self.addresses.first().map_or(0, |address| address.port) }
    }

    /// To any port, with no TLS.
    pub async fn open(&self, to: &Endpoint) -> Result<Box<dyn Stream>, String> {
        let exchange = async {
            let mut stream = self.dialer.connect(self.entrance).await?;
            stream.write_all(format!("{to}\n").as_bytes()).await?;
            stream.flush().await?;
            io::Result::Ok((read_line(&mut stream).await?, stream))
        };
        match timeout(DEADLINE, exchange).await {
            Ok(Ok((failure, stream))) if failure.is_empty() => Ok(Box::new(stream)),
            Ok(Ok((failure, _))) => Err(format!("a pod cannot reach {to}: {failure}")),
            _ => Err(format!("the pod that is to call {to} does not answer")),
        }
    }

    /// To a client port, with the TLS of `bootstrap.join`. An outsider that the spec does not name must have a certificate
    /// for the first that it does, as the pods behind a Service have.
    pub async fn connect(&self, to: &Endpoint) -> Result<Box<dyn Stream>, String> {
        let stream = self.open(to).await?;
        let Some(tls) = &self.tls else { return Ok(stream) };
        let named = self.addresses.iter().find(|address| *address == to).or(self.addresses.first()).unwrap_or(to);
        handshake(tls.clone(), named, stream)
            .await
            .map_err(|why| format!("TLS with {to} fails under caSecretName: {why}"))
    }

    /// The same, for a driver that makes its own connections. It fails at once if the first would.
    pub async fn bridge(&self, to: &Endpoint) -> Result<Bridge, String> {
        drop(self.connect(to).await?);
        let (relay, to) = (self.clone(), to.clone());
        let connect = move || {
            let (relay, to) = (relay.clone(), to.clone());
            async move { relay.connect(&to).await.map_err(io::Error::other) }
        };
        Bridge::new(connect).await.map_err(|error| error.to_string())
    }

    /// Whether a member and the outsider at this peer port would take each other's certificates.
    pub async fn greet_as_peer(&self, to: &Endpoint, bundle: &SecretData) -> Result<(), String> {
        let (tls, stream) = (settings::peer_client(bundle)?, self.open(to).await?);
        let distrust = |why: &str| format!("TLS between a member and {to} fails: {why}");
        let mut stream = handshake(tls.into(), to, stream).await.map_err(|why| distrust(&why))?;
        let answer = timeout(REFUSAL_TIME, stream.read_u8()).await;
        if matches!(answer, Ok(Err(_))) { Err(distrust("it refuses the member's certificate")) } else { Ok(()) }
    }
}

async fn handshake(tls: Arc<ClientConfig>, to: &Endpoint, stream: Box<dyn Stream>) -> Result<Box<dyn Stream>, String> {
    let name = ServerName::try_from(to.host.clone()).map_err(|error| error.to_string())?;
    match timeout(DEADLINE, TlsConnector::from(tls).connect(name, stream)).await {
        Ok(Ok(stream)) => Ok(Box::new(stream)),
        // Anything but a verdict of TLS varies from try to try, and a message that changes is a status write.
        Ok(Err(error)) if error.to_string().contains("ertificate") => Err(error.to_string()),
        _ => Err("it does not take the connection, and may not speak TLS".to_owned()),
    }
}

/// Byte by byte, since what follows is the caller's.
async fn read_line(stream: &mut impl Stream) -> io::Result<String> {
    let mut line = Vec::new();
    while line.len() < LONGEST_LINE {
        match stream.read_u8().await? {
            b'\n' => return String::from_utf8(line).map_err(io::Error::other),
            byte => line.push(byte),
        }
    }
    Err(io::ErrorKind::InvalidData.into())
}

/// The launcher's end, behind a tunnel. It calls nobody unless `is_wanted`.
pub async fn serve_relay(listener: TcpListener, is_wanted: fn() -> bool) -> Infallible {
    accept_each(listener, move |mut caller| async move {
        caller.set_nodelay(true)?;
        let to = Endpoint::parse(&timeout(DEADLINE, read_line(&mut caller)).await??, 0);
        let called = match to.filter(|_| is_wanted()) {
            Some(to) => call(&to).await,
            None => Err("it has yet to hear of spec.bootstrap.join".to_owned()),
        };
        caller.write_all(format!("{}\n", called.as_ref().err().map_or("", String::as_str)).as_bytes()).await?;
        copy_bidirectional(&mut caller, &mut called.map_err(io::Error::other)?).await
    })
    .await
}

async fn call(to: &Endpoint) -> Result<TcpStream, String> {
    let called = timeout(CONNECT_DEADLINE, TcpStream::connect((to.host.as_str(), to.port))).await;
    let stream = called.map_err(|_| "there is no answer".to_owned())?.map_err(|error| error.to_string())?;
    stream.set_nodelay(true).map(|()| stream).map_err(|error| error.to_string())
}
