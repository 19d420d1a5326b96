//! A user's own certificate authority, whose Secrets look as cert-manager's do.

use std::time::SystemTime;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::cluster::Cluster;
use crate::command;
use crate::tls::Identity;

#[derive(Clone, Copy, Debug)]
pub enum KeyFormat {
    /// An RSA key, which is cert-manager's default.
    Pkcs1,
    Sec1,
    Pkcs8,
}

pub struct Authority {
    pub certificate: String,
    issuer: Issuer<'static, KeyPair>,
}

impl Authority {
    pub fn new(name: &str) -> Result<Self> {
        let mut own = parameters(name, Vec::new())?;
        own.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        own.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let key = KeyPair::generate()?;
        Ok(Self { certificate: own.self_signed(&key)?.pem(), issuer: Issuer::new(own, key) })
    }

    /// For the cluster's client Service and its members, as servers and as clients.
    pub async fn issue(&self, cluster: &Cluster, format: KeyFormat, expiry: Timestamp) -> Result<Identity> {
        let members = format!("*.{}-members.{}.svc.cluster.local", cluster.prefix, cluster.namespace.name);
        let hosts = cluster.secret("connection").await?.remove("host").into_iter().chain([members]);
        let mut leaf = parameters(&cluster.prefix, hosts.collect())?;
        leaf.not_after = SystemTime::from(expiry).into();
        leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature, KeyUsagePurpose::KeyEncipherment];
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        leaf.use_authority_key_identifier_extension = true;
        let (pair, key) = generate(format).await?;
        Ok(Identity { certificate: leaf.signed_by(&pair, &self.issuer)?.pem(), key })
    }

    /// For a server of the test's own.
    pub fn issue_for(&self, host: &str) -> Result<Identity> {
        let key = KeyPair::generate()?;
        let certificate = parameters(host, vec![host.to_owned()])?.signed_by(&key, &self.issuer)?.pem();
        Ok(Identity { certificate, key: key.serialize_pem() })
    }

    pub fn secret_data(&self, identity: &Identity) -> Value {
        json!({"tls.crt": identity.certificate, "tls.key": identity.key, "ca.crt": self.certificate})
    }
}

fn parameters(name: &str, hosts: Vec<String>) -> Result<CertificateParams> {
    let mut parameters = CertificateParams::new(hosts)?;
    parameters.distinguished_name = DistinguishedName::new();
    parameters.distinguished_name.push(DnType::CommonName, name);
    Ok(parameters)
}

/// A new key, and its PEM in this format. ring makes no RSA key, and writes only PKCS#8.
pub async fn generate(format: KeyFormat) -> Result<(KeyPair, String)> {
    let (algorithm, option, label) = match format {
        KeyFormat::Pkcs1 => ("RSA", "rsa_keygen_bits:2048", "RSA PRIVATE KEY"),
        KeyFormat::Sec1 => ("EC", "ec_paramgen_curve:P-256", "EC PRIVATE KEY"),
        KeyFormat::Pkcs8 => ("EC", "ec_paramgen_curve:P-256", "PRIVATE KEY"),
    };
    let pkcs8 = openssl(&["genpkey", "-algorithm", algorithm, "-pkeyopt", option], "").await?;
    let pem = match format {
        KeyFormat::Pkcs8 => pkcs8.clone(),
        _ => openssl(&["pkey", "-traditional"], &pkcs8).await?,
    };
    ensure!(pem.starts_with(&format!("-----BEGIN {label}-----")), "openssl wrote no {format:?}");
    Ok((KeyPair::from_pem(&pkcs8)?, pem))
}

async fn openssl(arguments: &[&str], input: &str) -> Result<String> {
    command::run(Command::new("openssl").args(arguments), input).await
}
