//! The real clusters that the fleet is copied from.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::api::DynamicObject;
use rackwright_e2e::cluster::Cluster;
use rackwright_e2e::tls::Caller;
use rackwright_e2e::{pod, tls};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio_rustls::TlsAcceptor;

pub struct Original {
    pub cluster: Cluster,
    pub resource: DynamicObject,
    pub record: ConfigMap,
    pub secrets: Vec<Secret>,
    pub members: Vec<Member>,
    /// For its tunnels.
    pub caller: Caller,
    /// Behaves as its tunnels do.
    pub acceptor: TlsAcceptor,
}

pub struct Member {
    pub name: String,
    pub uid: String,
    pub address: IpAddr,
}

impl Original {
    pub async fn of(cluster: &Cluster, names: &[&str]) -> Result<Self> {
        let (namespace, cluster) = (&cluster.namespace, cluster.clone());
        let (mut secrets, mut members) = (Vec::new(), Vec::new());
        for kind in ["admin", "ca", "bundle"] {
            secrets.push(namespace.api().get(&format!("{}-{kind}", cluster.prefix)).await?);
        }
        for name in names {
            let pod = cluster.pod(name).await?;
            let (address, uid) = pod::address(&pod).zip(pod.metadata.uid).context("a pod has no address")?;
            members.push(Member { name: (*name).to_owned(), uid, address });
        }
        Ok(Self {
            resource: cluster.get().await?,
            record: namespace.api().get(&format!("{}-record", cluster.prefix)).await?,
            caller: Caller::operator(&cluster).await?,
            acceptor: acceptor(&cluster.secret("bundle").await?)?,
            cluster,
            secrets,
            members,
        })
    }
}

fn acceptor(bundle: &BTreeMap<String, String>) -> Result<TlsAcceptor> {
    let certificate = |key: &str| CertificateDer::from_pem_slice(bundle[key].as_bytes());
    let (provider, mut roots) = (Arc::new(tls::cryptography()), RootCertStore::empty());
    roots.add(certificate("ca.crt")?)?;
    let callers = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build()?;
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(callers)
        .with_single_cert(
            vec![certificate("member.crt")?],
            PrivateKeyDer::from_pem_slice(bundle["member.key"].as_bytes())?,
        )?;
    config.send_tls13_tickets = 0;
    Ok(Arc::new(config).into())
}
