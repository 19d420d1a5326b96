//! Checks a user's certificates, and rewrites them in the one form that every server reads.
//!
//! Each error completes a sentence that begins with the Secret's name, and quotes nothing of it.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use pkcs8::der::referenced::OwnedToRef;
use pkcs8::der::{Decode, Encode, pem};
use pkcs8::{LineEnding, PrivateKeyInfo};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::server::{ParsedCertificate, WebPkiClientVerifier};
use rustls::sign::CertifiedKey;
use rustls::{CertificateError, Error, RootCertStore, SignatureAlgorithm};
use x509_cert::Certificate;

use crate::stored::secrets::cryptography;
use crate::stored::secrets::{CA, SecretData};

const CHAIN: &str = "tls.crt";
const KEY: &str = "tls.key";
/// A Secret holds 1 MiB, and the bundle has several copies of each text.
const MOST_BYTES: usize = 64 << 10;

/// What a server shows. All but the time is PEM.
#[derive(Clone, Debug, Default)]
pub struct Identity {
    pub certificate: String,
    pub key: String,
    /// Empty if it is unknown.
    pub authority: String,
    pub expiry: String,
}

pub fn authorities(data: &SecretData) -> Result<String, String> {
    certificates(data, CA.certificate).map(|all| to_pem(&all))
}

/// `trusted` stands in for a missing `ca.crt`.
pub fn identity(data: &SecretData, trusted: &str, now: Timestamp) -> Result<Identity, String> {
    let chain = certificates(data, CHAIN)?;
    let leaf = Certificate::from_der(&chain[0]).map_err(|_| format!("has a damaged certificate under {CHAIN}"))?;
    let validity = leaf.tbs_certificate.validity;
    let [from, until] =
        [validity.not_before, validity.not_after].map(|time| Timestamp::try_from(time.to_system_time()));
    let (from, until) = (from.unwrap_or(Timestamp::MAX), until.unwrap_or(Timestamp::MAX));
    if !(from..until).contains(&now) {
        return Err(format!("has a certificate that is valid only from {from} until {until}"));
    }
    Ok(Identity {
        key: private_key(data, &chain, &leaf)?,
        certificate: to_pem(&chain),
        authority: if data.text(CA.certificate).is_some() { authorities(data)? } else { trusted.to_owned() },
        expiry: until.to_string(),
    })
}

/// Members show it both when they call and when they answer, and must accept each other.
pub fn check_for_peers(identity: &Identity, now: Timestamp) -> Result<(), String> {
    let parse = |text: &str| Vec::from_iter(CertificateDer::pem_slice_iter(text.as_bytes()).flatten());
    let (chain, mut roots) = (parse(&identity.certificate), RootCertStore::empty());
    roots.add_parsable_certificates(parse(&identity.authority));
    let (roots, provider) = (Arc::new(roots), Arc::new(cryptography()));
    let clients = WebPkiClientVerifier::builder_with_provider(roots.clone(), provider.clone()).build();
    let clients = clients.map_err(|_| format!("lacks {}, and no trustedCASecretName stands in", CA.certificate))?;
    let now = UnixTime::since_unix_epoch(Duration::from_secs(now.as_second().unsigned_abs()));
    let verified = clients.verify_client_cert(&chain[0], &chain[1..], now).and_then(|_| {
        let (leaf, algorithms) = (ParsedCertificate::try_from(&chain[0])?, provider.signature_verification_algorithms);
        verify_server_cert_signed_by_trust_anchor(&leaf, &roots, &chain[1..], now, algorithms.all)
    });
    verified.map_err(|error| match error {
        Error::InvalidCertificate(CertificateError::UnknownIssuer | CertificateError::BadSignature) => {
            format!("has a certificate that is not from the authority in {}", CA.certificate)
        }
        Error::InvalidCertificate(
            CertificateError::InvalidPurpose | CertificateError::InvalidPurposeContext { .. },
        ) => "has a certificate that lacks one of the usages `server auth` and `client auth`".to_owned(),
        _ => "has a chain that does not hold: one link has expired, or the first is an authority itself".to_owned(),
    })
}

fn certificates(data: &SecretData, key: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let bytes = data.0.get(key).ok_or_else(|| format!("lacks {key}"))?;
    if bytes.len() > MOST_BYTES {
        return Err(format!("has {} bytes under {key}, over the limit of {MOST_BYTES}", bytes.len()));
    }
    let all = CertificateDer::pem_slice_iter(bytes).collect::<Result<Vec<_>, _>>().unwrap_or_default();
    let whole = !all.is_empty() && RootCertStore::empty().add_parsable_certificates(all.clone()).1 == 0;
    whole.then_some(all).ok_or_else(|| format!("has something other than certificates in PEM under {key}"))
}

/// As PKCS#8, since the JVM reads no other.
fn private_key(data: &SecretData, chain: &[CertificateDer<'static>], leaf: &Certificate) -> Result<String, String> {
    let unusable = || format!("has no unencrypted RSA, P-256 or P-384 key in PEM under {KEY}");
    let key = PrivateKeyDer::from_pem_slice(data.0.get(KEY).ok_or_else(|| format!("lacks {KEY}"))?);
    let key = key.map_err(|_| unusable())?;
    match CertifiedKey::from_der(chain.to_vec(), key.clone_key(), &cryptography()).map(|pair| pair.key.algorithm()) {
        Ok(SignatureAlgorithm::RSA | SignatureAlgorithm::ECDSA) => {}
        Err(Error::InconsistentKeys(_)) => return Err(format!("has a {KEY} that does not belong to its {CHAIN}")),
        _ => return Err(unusable()),
    }
    let algorithm = leaf.tbs_certificate.subject_public_key_info.algorithm.owned_to_ref();
    let wrapped = match &key {
        PrivateKeyDer::Pkcs8(key) => key.secret_pkcs8_der().to_vec(),
        bare => PrivateKeyInfo::new(algorithm, bare.secret_der()).to_der().map_err(|_| unusable())?,
    };
    Ok(encode("PRIVATE KEY", &wrapped))
}

fn to_pem(certificates: &[CertificateDer]) -> String {
    certificates.iter().map(|certificate| encode("CERTIFICATE", certificate)).collect()
}

fn encode(label: &str, bytes: &[u8]) -> String {
    pem::encode_string(label, LineEnding::LF, bytes).expect("the label is well formed")
}
