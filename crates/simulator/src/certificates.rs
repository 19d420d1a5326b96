//! Real certificates for users' Secrets, which the planner checks. They are valid from the simulation's first second.

use std::time::{Duration, SystemTime};

use rackwright_core::stored::SecretData;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair};

const CENTURY: Duration = Duration::from_hours(100 * 365 * 24);

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new(name: &str) -> Self {
        let mut own = parameters(name, CENTURY);
        own.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(own, key()).expect("these parameters are well formed"))
    }

    /// A Secret as cert-manager makes it. `options` may have `server-only`, or the second at which it expires.
    pub fn issue(&self, options: &[&str]) -> SecretData {
        let expiry = options.iter().find_map(|option| option.parse().ok()).map_or(CENTURY, Duration::from_secs);
        let (mut leaf, key) = (parameters("member", expiry), key());
        leaf.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth);
        leaf.extended_key_usages
            .extend((!options.contains(&"server-only")).then_some(ExtendedKeyUsagePurpose::ClientAuth));
        let certificate = leaf.signed_by(&key, &self.0).expect("these parameters are well formed").pem();
        SecretData::from([
            ("tls.crt", certificate.as_str()),
            ("tls.key", &key.serialize_pem()),
            ("ca.crt", &self.0.pem()),
        ])
    }
}

fn parameters(name: &str, expiry: Duration) -> CertificateParams {
    let mut parameters = CertificateParams::default();
    parameters.distinguished_name.push(DnType::CommonName, name);
    (parameters.not_before, parameters.not_after) =
        (SystemTime::UNIX_EPOCH.into(), (SystemTime::UNIX_EPOCH + expiry).into());
    parameters
}

fn key() -> KeyPair {
    KeyPair::generate().expect("the system has randomness")
}
