//! Opening a store, and the few calls that are made to it.

use std::collections::BTreeMap;
use std::error::Error as _;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, iter};

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{Certificate, ClientOptions, Error, ObjectStore, ObjectStoreExt, PutPayload, RetryConfig};
use rackwright_core::api::{Bucket, Cloud, StoreSpec};
use rackwright_core::stored::{SecretData, StoreRole};
use regex_lite::Regex;

/// For one request, which carries a chunk at most.
const DEADLINE: Duration = Duration::from_secs(120);

/// Each error is a sentence for a user, with nothing in it that is secret or that differs from try to try.
pub struct Store {
    objects: Arc<dyn ObjectStore>,
    name: String,
    /// Where it is, if it is a folder.
    pub(crate) directory: Option<PathBuf>,
}

type Keys<'a> = BTreeMap<&'a str, &'a str>;

impl Store {
    /// As a member's pod has it.
    pub fn in_pod(spec: &StoreSpec, role: StoreRole, bundle: &SecretData) -> Result<Self, String> {
        let (keys, authority) = (role.keys(bundle), role.authority(bundle));
        // Without its keys, the client would go by whatever identity the node has.
        let missing = spec.secret_name.as_ref().filter(|_| keys.is_empty());
        if let Some(name) = missing.or(spec.ca_secret_name.as_ref().filter(|_| authority.is_none())) {
            return Err(format!("Secret {name} has not reached the pod; the cluster's status says if it is missing"));
        }
        match spec.claim_name {
            Some(_) => Ok(Self { name: spec.to_string(), ..Self::in_directory(role.directory().into())? }),
            None => Self::in_bucket(spec, &keys, authority),
        }
    }

    pub fn in_directory(directory: PathBuf) -> Result<Self, String> {
        let name = directory.display().to_string();
        let files = LocalFileSystem::new_with_prefix(&directory);
        let files = files.map_err(|error| format!("cannot open {name}: {}", cause(&error)))?;
        Ok(Self {
            objects: Arc::new(files.with_fsync(true).with_automatic_cleanup(true)),
            name,
            directory: Some(directory),
        })
    }

    /// `keys` are named as the clouds' variables are, and take the place of those in the environment.
    pub fn in_bucket(spec: &StoreSpec, keys: &Keys, authority: Option<&str>) -> Result<Self, String> {
        let bucket = spec.bucket().ok_or("the store has no URL")?;
        let objects = client(spec, bucket, keys, authority);
        let objects = objects.map_err(|error| format!("cannot use {spec}: {}", cause(&error)))?;
        Ok(Self { objects: Arc::new(PrefixStore::new(objects, bucket.path)), name: spec.to_string(), directory: None })
    }

    pub(crate) async fn put(&self, key: &str, bytes: impl Into<PutPayload>) -> Result<(), String> {
        self.objects.put(&path(key)?, bytes.into()).await.map(drop).map_err(|error| self.failure("write to", &error))
    }

    /// The pieces of an object, if it is there.
    pub(crate) async fn open(&self, key: &str) -> Result<Option<Pieces<'_>>, String> {
        match self.objects.get(&path(key)?).await {
            Ok(object) => {
                let pieces = object.into_stream().map_err(|error| self.failure("read from", &error));
                Ok(Some(pieces.boxed()))
            }
            Err(error @ Error::NotFound { .. }) if !error.to_string().contains("NoSuchBucket") => Ok(None),
            Err(error) => Err(self.failure("read from", &error)),
        }
    }

    pub(crate) async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, String> {
        let Some(pieces) = self.open(key).await? else { return Ok(None) };
        pieces.map_ok(Vec::from).try_concat().await.map(Some)
    }

    /// The size of each object in a folder, at any depth, by its path from there.
    pub(crate) async fn list(&self, folder: &str) -> Result<BTreeMap<String, u64>, String> {
        let within = |key: &Path| key.as_ref().get(folder.len() + 1..).unwrap_or_default().to_owned();
        let objects = self.objects.list(Some(&path(folder)?)).map_ok(|object| (within(&object.location), object.size));
        objects.try_collect().await.map_err(|error| self.failure("list", &error))
    }

    pub(crate) async fn folders_in(&self, folder: &str) -> Result<Vec<String>, String> {
        let listed = self.objects.list_with_delimiter(Some(&path(folder)?)).await;
        let folders = listed.map_err(|error| self.failure("list", &error))?.common_prefixes;
        Ok(folders.iter().filter_map(Path::filename).map(str::to_owned).collect())
    }

    /// One that has gone already is no error.
    pub(crate) async fn delete(&self, keys: Vec<String>) -> Result<(), String> {
        let paths = keys.iter().map(|key| path(key)).collect::<Result<Vec<_>, _>>()?;
        let mut results = self.objects.delete_stream(stream::iter(paths).map(Ok).boxed());
        while let Some(result) = results.next().await {
            if let Some(error) = result.err().filter(|error| !matches!(error, Error::NotFound { .. })) {
                return Err(self.failure("delete from", &error));
            }
        }
        Ok(())
    }

    fn failure(&self, verb: &str, error: &Error) -> String {
        format!("cannot {verb} {self}: {}", cause(error))
    }
}

pub(crate) type Pieces<'a> = BoxStream<'a, Result<Bytes, String>>;

impl fmt::Display for Store {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.name)
    }
}

fn path(key: &str) -> Result<Path, String> {
    Path::parse(key).map_err(|_| format!("no object can be named {key:?}"))
}

fn client(
    spec: &StoreSpec,
    bucket: Bucket,
    keys: &Keys,
    authority: Option<&str>,
) -> Result<Box<dyn ObjectStore>, Error> {
    let is_plaintext = spec.server().is_some_and(|server| server.starts_with("http://"));
    let options = ClientOptions::new().with_timeout(DEADLINE).with_allow_http(is_plaintext);
    let authorities = authority.map(|pem| Certificate::from_pem_bundle(pem.as_bytes())).transpose()?;
    // An image need not have any authorities, and plaintext needs none.
    let options = options.with_no_system_certificates(is_plaintext || authorities.is_some() && !keys.is_empty());
    let options = authorities.into_iter().flatten().fold(options, ClientOptions::with_root_certificate);
    // The errand is tried again as a whole, and status says why.
    let retry = RetryConfig { max_retries: 3, retry_timeout: Duration::from_secs(20), ..RetryConfig::default() };
    let (region, server) = (spec.region.as_deref(), spec.server());
    Ok(match bucket.cloud {
        Cloud::S3 => {
            let own =
                [("bucket", Some(bucket.name)), ("region", region), ("endpoint", server), ("endpoint_url_s3", server)];
            let builder = if keys.is_empty() { AmazonS3Builder::from_env() } else { with_region_of_pod() };
            let builder = settings(keys, "AWS_", &own).fold(builder, |it, (key, value)| it.with_config(key, value));
            Box::new(builder.with_client_options(options).with_retry(retry).build()?)
        }
        Cloud::Gcs => {
            let own = [("bucket", Some(bucket.name)), ("base_url", server)];
            let builder = if keys.is_empty() { GoogleCloudStorageBuilder::from_env() } else { Default::default() };
            let builder = settings(keys, "GOOGLE_", &own).fold(builder, |it, (key, value)| it.with_config(key, value));
            Box::new(builder.with_client_options(options).with_retry(retry).build()?)
        }
        Cloud::Azure => {
            let own = [("container_name", Some(bucket.name)), ("endpoint", server)];
            let builder = MicrosoftAzureBuilder::from_env();
            let builder = settings(keys, "AZURE_", &own).fold(builder, |it, (key, value)| it.with_config(key, value));
            Box::new(builder.with_client_options(options).with_retry(retry).build()?)
        }
    })
}

fn with_region_of_pod() -> AmazonS3Builder {
    std::env::var("AWS_REGION").into_iter().fold(AmazonS3Builder::new(), AmazonS3Builder::with_region)
}

/// The Secret's, and then the spec's.
fn settings<'a, Key: std::str::FromStr>(
    keys: &'a Keys,
    prefix: &'a str,
    own: &'a [(&str, Option<&str>)],
) -> impl Iterator<Item = (Key, &'a str)> {
    let given =
        keys.iter().filter(move |(name, _)| name.starts_with(prefix)).map(|(name, value)| (*name, Some(*value)));
    given.chain(own.iter().copied()).filter_map(|(name, value)| Some((name.to_lowercase().parse().ok()?, value?)))
}

/// The server's own word for it, or else the innermost error. The whole has times, and URLs that may be signed.
fn cause(error: &Error) -> String {
    let pattern = |text: &str| Regex::new(text).expect("a constant");
    if let Some(code) = pattern(r"<Code>(\w+)</Code>").captures(&error.to_string()) {
        return format!("the server says {}", &code[1]);
    }
    let innermost = iter::successors(error.source(), |error| (*error).source()).last().unwrap_or(error);
    format!("{:.200}", pattern(r"\?\S+").replace_all(&innermost.to_string(), ""))
}
