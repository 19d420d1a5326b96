//! The keys of a backup store: what their Secret may hold, and where the bundle has them.

use std::collections::BTreeMap;

use super::secrets::{CA, SecretData, UserSecret};
use crate::api::store::{Cloud, StoreSpec};
use crate::stored::outside::TRUST_PREFIX;

/// A cluster's two stores, each with keys of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoreRole {
    /// `spec.backup`.
    Backup,
    /// `spec.bootstrap.restore`.
    Restore,
}

impl StoreRole {
    /// Where a claim is mounted.
    pub fn directory(self) -> &'static str {
        match self {
            Self::Backup => "/mnt/backup",
            Self::Restore => "/mnt/restore",
        }
    }

    /// The spec's field, and the prefixes of the keys and of the authority in the bundle.
    fn names(self) -> [&'static str; 3] {
        match self {
            Self::Backup => ["spec.backup", "backup-keys.", "backup-trust."],
            Self::Restore => ["spec.bootstrap.restore", "restore-keys.", "restore-trust."],
        }
    }

    /// By their names in the Secret, and without the line break that `echo` adds.
    pub fn keys(self, bundle: &SecretData) -> BTreeMap<&str, &str> {
        let texts =
            bundle.under(self.names()[1]).filter_map(|(name, key)| Some((name, str::from_utf8(key).ok()?.trim())));
        texts.filter(|(_, key)| !key.is_empty()).collect()
    }

    /// The endpoint's authorities, in PEM.
    pub fn authority(self, bundle: &SecretData) -> Option<&str> {
        bundle.text(&format!("{}{}", self.names()[2], CA.certificate))
    }

    /// The user's Secrets that the store names.
    pub(crate) fn secrets(self, store: &StoreSpec, restarts_for_authority: bool) -> Vec<UserSecret> {
        let ([field, keys, trust], Some(bucket)) = (self.names(), store.bucket()) else { return Vec::new() };
        let (sample, check): (&[&str], Check) = match bucket.cloud {
            Cloud::S3 => (&S3, |data| require(data, &S3)),
            Cloud::Gcs => (&GCS, |data| require(data, &GCS)),
            Cloud::Azure => (&AZURE, |data| require(data, &AZURE)),
        };
        let secret = |key: &str, name: &Option<String>, prefix, restarts, sample, check| {
            Some(UserSecret { field: format!("{field}.{key}"), name: name.clone()?, prefix, restarts, sample, check })
        };
        let keys = secret("secretName", &store.secret_name, keys, false, sample, check);
        let check: Check = |data| require(data, &[CA.certificate]);
        let trust =
            secret("caSecretName", &store.ca_secret_name, trust, restarts_for_authority, &[CA.certificate], check);
        keys.into_iter().chain(trust).collect()
    }

    /// Whether the bundle takes this entry. An authority's Secret often has its private key too.
    pub(crate) fn admits(prefix: &str, key: &str) -> bool {
        key == CA.certificate || ![Self::Backup.names()[2], Self::Restore.names()[2], TRUST_PREFIX].contains(&prefix)
    }
}

type Check = fn(&SecretData) -> Result<(), String>;

const S3: [&str; 2] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"];
const GCS: [&str; 1] = ["GOOGLE_SERVICE_ACCOUNT_KEY"];
const AZURE: [&str; 1] = ["AZURE_STORAGE_ACCOUNT_NAME"];

fn require(data: &SecretData, keys: &[&str]) -> Result<(), String> {
    let missing = keys.iter().find(|key| data.text(key).is_none_or(|text| text.trim().is_empty()));
    missing.map_or(Ok(()), |key| Err(format!("needs text under `{key}`")))
}
