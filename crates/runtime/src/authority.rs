//! A cluster's certificate authority, and all else that takes randomness.

use std::time::SystemTime;

use jiff::{SignedDuration, Timestamp};
use rackwright_core::api::Names;
use rackwright_core::internal::{CA, MEMBER_PAIR, OPERATOR_PAIR, TERMS, Terms};
use rackwright_core::stored::{MEMBER, OPERATOR, OPERATOR_PASSWORD, SecretData};
use rand::distr::{Alphanumeric, SampleString};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, Error, ExtendedKeyUsagePurpose, IsCa, Issuer,
    KeyPair, KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};

const PASSWORD_LENGTH: usize = 32;
/// Clients keep the authority's certificate, so it outlasts any cluster and is never renewed.
const AUTHORITY_LIFETIME: SignedDuration = SignedDuration::from_hours(30 * 365 * 24);
/// A node's clock may be behind the operator's.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_hours(1);

pub fn password() -> String {
    Alphanumeric.sample_string(&mut rand::rng(), PASSWORD_LENGTH)
}

/// New certificates for the members and the operator, from the given authority or else from a new one.
pub fn issue(names: &Names, terms: &Terms, authority: Option<&SecretData>) -> Result<SecretData, Error> {
    let mut own = parameters(&names.ca_secret(), &[], terms.issued_at, AUTHORITY_LIFETIME)?;
    own.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    own.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let mut issued = match authority {
        Some(authority) => authority.clone(),
        None => {
            let key = new_key()?;
            let (certificate, key) = (own.self_signed(&key)?.pem(), key.serialize_pem());
            SecretData::from([(CA.certificate, certificate.as_str()), (CA.key, &key), (OPERATOR_PASSWORD, &password())])
        }
    };
    let issuer = Issuer::new(own, KeyPair::from_pem(issued.text(CA.key).unwrap_or_default())?);

    let (server, client) = (ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth);
    let leaves = [
        (MEMBER_PAIR, MEMBER, &terms.hosts[..], vec![server, client.clone()]),
        (OPERATOR_PAIR, OPERATOR, &[], vec![client]),
    ];
    for (pair, name, hosts, purposes) in leaves {
        let mut leaf = parameters(name, hosts, terms.issued_at, terms.lifetime())?;
        leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        leaf.extended_key_usages = purposes;
        leaf.use_authority_key_identifier_extension = true;
        let key = new_key()?;
        issued.set(pair.certificate, leaf.signed_by(&key, &issuer)?.pem());
        issued.set(pair.key, key.serialize_pem());
    }
    issued.set(TERMS, serde_json::json!(terms).to_string());
    Ok(issued)
}

/// Each pass shakes hands with each member, and P-384, which is rcgen's default, costs many times as much.
fn new_key() -> Result<KeyPair, Error> {
    KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)
}

fn parameters(
    name: &str,
    hosts: &[String],
    from: Timestamp,
    lifetime: SignedDuration,
) -> Result<CertificateParams, Error> {
    let mut parameters = CertificateParams::new(hosts)?;
    parameters.distinguished_name = DistinguishedName::new();
    parameters.distinguished_name.push(DnType::CommonName, name);
    parameters.not_before = SystemTime::from(from - CLOCK_SKEW).into();
    parameters.not_after = SystemTime::from(from + lifetime).into();
    Ok(parameters)
}
