//! Where backups are kept. The doc comments are what `kubectl explain` prints.

use std::fmt;

use regex_lite::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::patterns::OBJECT_NAME;
use super::refusal::Refusal;

/// A bucket, or a claim that all members can mount.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StoreSpec {
    /// A bucket and a path in it: `s3://bucket/path`, `gs://bucket/path` or `az://container/path`.
    #[schemars(length(max = 512))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// In place of `url`: a PersistentVolumeClaim that every member can mount at once.
    #[schemars(length(max = 253), pattern(OBJECT_NAME))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claim_name: Option<String>,
    /// The server, such as `https://s3.example.com`. Default: the cloud's own.
    #[schemars(length(max = 512))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
    /// An S3 bucket's region. Default: the pods' `AWS_REGION`, or else us-east-1.
    #[schemars(length(max = 64), pattern("^[-A-Za-z0-9_]+$"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    /// A Secret with the bucket's keys, such as `AWS_ACCESS_KEY_ID`. Default: the pods' workload identity.
    #[schemars(length(max = 253), pattern(OBJECT_NAME))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_name: Option<String>,
    /// A Secret whose `ca.crt` has the authority of the endpoint's certificate.
    #[schemars(length(max = 253), pattern(OBJECT_NAME))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ca_secret_name: Option<String>,
}

/// What a store's `url` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bucket<'a> {
    /// Whose protocol it speaks.
    pub cloud: Cloud,
    /// The bucket's, or the container's.
    pub name: &'a str,
    /// With no slash at either end. It may be empty.
    pub path: &'a str,
}

/// A kind of object storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cloud {
    /// Amazon's, or a look-alike.
    S3,
    /// Google Cloud Storage.
    Gcs,
    /// Azure Blob Storage.
    Azure,
}

impl StoreSpec {
    /// `None` for a claim.
    pub fn bucket(&self) -> Option<Bucket<'_>> {
        let (scheme, rest) = self.url.as_ref()?.trim().split_once("://")?;
        let cloud = match scheme.to_lowercase().as_str() {
            "s3" => Cloud::S3,
            "gs" => Cloud::Gcs,
            "az" => Cloud::Azure,
            _ => return None,
        };
        let (name, path) = rest.split_once('/').unwrap_or((rest, ""));
        Some(Bucket { cloud, name, path: path.trim_matches('/') })
    }

    /// The endpoint, with no slash at its end.
    pub fn server(&self) -> Option<&str> {
        Some(self.endpoint.as_ref()?.trim().trim_end_matches('/'))
    }

    /// What is wrong with it. `field` holds it.
    pub fn check(&self, field: &str) -> Option<Refusal> {
        let refusal = |key: &str, message: &str| Some(Refusal::new(format!("{field}.{key}"), message));
        let matches = |pattern: &str, text: &str| Regex::new(pattern).expect("a constant").is_match(text);
        if self.url.is_some() == self.claim_name.is_some() {
            return refusal("url", "give either `url` or `claimName`");
        }
        if self.claim_name.is_some() {
            let of_buckets = [
                ("endpoint", &self.endpoint),
                ("region", &self.region),
                ("secretName", &self.secret_name),
                ("caSecretName", &self.ca_secret_name),
            ];
            return refusal(
                of_buckets.iter().find(|(_, value)| value.is_some())?.0,
                "is for a bucket, not for a claim",
            );
        }
        // No value is quoted, since a URL may hold a key.
        let Some(bucket) = self.bucket().filter(|it| matches("^[A-Za-z0-9][-A-Za-z0-9_.]*$", it.name)) else {
            return refusal("url", "must be such as s3://bucket/path, or with gs or az; a server goes into `endpoint`");
        };
        let is_plain = |folder: &str| matches("^[A-Za-z0-9_][-A-Za-z0-9_.=]*$", folder);
        if !bucket.path.is_empty() && !bucket.path.split('/').all(is_plain) {
            return refusal(
                "url",
                "each folder of its path holds only letters, digits and -_.= and begins with no dot",
            );
        }
        if self.server().is_some_and(|server| !matches(r"^https?://[-A-Za-z0-9_.:\[\]]+(/[-A-Za-z0-9_./]*)?$", server))
        {
            return refusal("endpoint", "must be such as https://s3.example.com, with no login and no query");
        }
        refusal("region", "is only for S3").filter(|_| self.region.is_some() && bucket.cloud != Cloud::S3)
    }
}

/// The same for every spelling of one place.
impl fmt::Display for StoreSpec {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(Bucket { cloud, name, path }) = self.bucket() else {
            return write!(out, "claim {}", self.claim_name.as_deref().unwrap_or_default());
        };
        let scheme = match cloud {
            Cloud::S3 => "s3",
            Cloud::Gcs => "gs",
            Cloud::Azure => "az",
        };
        write!(out, "{scheme}://{}", format!("{name}/{path}").trim_end_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn store(fields: Value) -> StoreSpec {
        serde_json::from_value(fields).unwrap()
    }

    #[test]
    fn spellings_of_one_place_are_one_place() {
        for url in ["s3://b/x/y", "S3://b/x/y/", " s3://b//x/y\n"] {
            let store = store(json!({"url": url, "endpoint": "http://[::1]:9000/ "}));
            assert_eq!((store.check("f"), store.to_string()), (None, "s3://b/x/y".to_owned()), "{url:?}");
            assert_eq!(store.server(), Some("http://[::1]:9000"));
        }
        assert_eq!(store(json!({"url": "gs://b/"})).to_string(), "gs://b");
    }

    #[test]
    fn what_is_wrong_is_refused_by_field_and_not_quoted() {
        for (fields, field) in [
            (json!({}), "url"),
            (json!({"url": "s3://b", "claimName": "c"}), "url"),
            (json!({"url": "bucket/path"}), "url"),
            (json!({"url": "https://s3.example.com/b"}), "url"),
            (json!({"url": "s3://key:sesame@b"}), "url"),
            (json!({"url": "s3://b/x/../y"}), "url"),
            (json!({"url": "az://b/x?sig=sesame"}), "url"),
            (json!({"url": "s3://b", "endpoint": "s3.example.com"}), "endpoint"),
            (json!({"url": "s3://b", "endpoint": "https://key:sesame@example.com"}), "endpoint"),
            (json!({"url": "gs://b", "region": "eu"}), "region"),
            (json!({"claimName": "c", "secretName": "s"}), "secretName"),
        ] {
            let refusal = store(fields.clone()).check("f").unwrap();
            assert!(
                refusal.field == format!("f.{field}") && !refusal.message.contains("sesame"),
                "{fields}: {refusal}"
            );
        }
    }
}
