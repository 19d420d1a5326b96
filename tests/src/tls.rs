//! Calling a member over TLS: as an application, as a peer, or as the operator does.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use rustls::client::Resumption;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::cluster::Cluster;

const HANDSHAKE: Duration = Duration::from_secs(15);

/// Where the launcher lets the operator through to a port.
pub const fn tunnel(port: u16) -> u16 {
    port + 10_000
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but is the project's one provider")]
pub fn cryptography() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// A certificate and its private key, in PEM.
#[derive(Clone)]
pub struct Identity {
    pub certificate: String,
    pub key: String,
}

impl Identity {
    fn read(secret: &BTreeMap<String, String>, name: &str) -> Result<Self> {
        let (certificate, key) = (entry(secret, &format!("{name}.crt"))?, entry(secret, &format!("{name}.key"))?);
        Ok(Self { certificate, key })
    }
}

/// One who calls. It has what the Secrets held when it was made, so a renewal calls for a new one.
#[derive(Clone)]
pub struct Caller {
    /// The only authorities that it trusts, in PEM.
    pub authorities: String,
    /// The name that the server's certificate must have. None names a pod's address.
    pub host: String,
    pub identity: Option<Identity>,
}

impl Caller {
    /// With nothing but the connection Secret.
    pub async fn application(cluster: &Cluster) -> Result<Self> {
        let secret = cluster.secret("connection").await?;
        Ok(Self { authorities: entry(&secret, "ca.crt")?, host: entry(&secret, "host")?, identity: None })
    }

    /// The same, unless this ZooKeeper or Cassandra cluster leaves clients with plaintext alone.
    pub async fn if_offered(cluster: &Cluster) -> Result<Option<Self>> {
        let is_offered = match cluster.spec().await?["tls"]["client"]["mode"].as_str() {
            Some(mode) => mode != "Disabled",
            None => cluster.has_safe_defaults().await?,
        };
        if is_offered { Self::application(cluster).await.map(Some) } else { Ok(None) }
    }

    /// For the launcher's tunnels.
    pub async fn operator(cluster: &Cluster) -> Result<Self> {
        Self::operator_in(&cluster.secret("bundle").await?)
    }

    pub(crate) fn operator_in(bundle: &BTreeMap<String, String>) -> Result<Self> {
        let identity = Some(Identity::read(bundle, "operator")?);
        Ok(Self { authorities: entry(bundle, "ca.crt")?, host: "localhost".into(), identity })
    }

    /// As another member would call this one.
    pub async fn peer(cluster: &Cluster, member: &str) -> Result<Self> {
        let (secret, name) = match cluster.spec().await?["tls"]["peer"]["secretName"].as_str() {
            Some(own) => (cluster.namespace.secret(own).await?, "tls"),
            None => (cluster.secret("bundle").await?, "member"),
        };
        let host = format!("{member}.{}-members.{}.svc.cluster.local", cluster.prefix, cluster.namespace.name);
        Ok(Self { authorities: entry(&secret, "ca.crt")?, host, identity: Some(Identity::read(&secret, name)?) })
    }

    pub fn showing(&self, identity: Option<Identity>) -> Self {
        Self { identity, ..self.clone() }
    }

    pub(crate) fn config(&self) -> Result<ClientConfig> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates(&self.authorities)?);
        let builder = ClientConfig::builder_with_provider(cryptography().into());
        let builder = builder.with_safe_default_protocol_versions()?.with_root_certificates(roots);
        let mut config = match &self.identity {
            Some(Identity { certificate, key }) => builder
                .with_client_auth_cert(certificates(certificate)?, PrivateKeyDer::from_pem_slice(key.as_bytes())?)?,
            None => builder.with_no_client_auth(),
        };
        // A resumed session checks no certificate.
        config.resumption = Resumption::disabled();
        Ok(config)
    }

    /// A server that dislikes the caller's certificate may say so only at the first read.
    pub async fn connect(&self, endpoint: &str) -> Result<TlsStream<TcpStream>> {
        let (connector, host) =
            (TlsConnector::from(Arc::new(self.config()?)), ServerName::try_from(self.host.clone())?);
        let handshake = async {
            let stream = TcpStream::connect(endpoint).await?;
            stream.set_nodelay(true)?;
            connector.connect(host, stream).await
        };
        let stream = timeout(HANDSHAKE, handshake).await.with_context(|| format!("{endpoint} does not answer"))?;
        stream.with_context(|| format!("no TLS with {endpoint}"))
    }

    /// The certificate that the server shows, which must be valid now.
    pub async fn shown_at(&self, address: IpAddr, port: u16) -> Result<CertificateDer<'static>> {
        let stream = self.connect(&SocketAddr::new(address, port).to_string()).await?;
        stream.get_ref().1.peer_certificates().and_then(<[_]>::first).cloned().context("the server shows nothing")
    }

    /// A loopback address that leads to `endpoint` over TLS, until the test ends.
    ///
    /// The drivers' own TLS would bring in aws-lc, and Cassandra's would look for a pod's address in the certificate.
    pub async fn relay(&self, endpoint: String) -> io::Result<SocketAddr> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (address, route) = (listener.local_addr()?, Arc::new((self.clone(), endpoint)));
        tokio::spawn(async move {
            while let Ok((mut plain, _)) = listener.accept().await {
                let route = route.clone();
                tokio::spawn(async move {
                    let (caller, endpoint) = &*route;
                    // The driver sees only a closed connection.
                    let connected = caller.connect(endpoint).await.inspect_err(|error| println!("relay: {error:#}"));
                    plain.set_nodelay(true)?;
                    anyhow::Ok(tokio::io::copy_bidirectional(&mut plain, &mut connected?).await?)
                });
            }
        });
        Ok(address)
    }
}

pub fn certificates(pem: &str) -> Result<Vec<CertificateDer<'static>>> {
    Ok(CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<_, _>>()?)
}

fn entry(secret: &BTreeMap<String, String>, key: &str) -> Result<String> {
    secret.get(key).cloned().with_context(|| format!("the Secret has no {key}"))
}
