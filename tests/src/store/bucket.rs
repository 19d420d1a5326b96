//! A bucket on a SeaweedFS server of its own.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use super::Store;
use super::valve::Valve;
use crate::authority::Authority;
use crate::lab::bridge;
use crate::namespace::Namespace;
use crate::wait::{REACTION, eventually};
use crate::{command, lab};

const ROOT: &str = ":s3:backups/some/path";

pub struct Bucket {
    /// What [`Store::offer`] gives as the endpoint.
    pub valve: Valve,
    /// The server takes just this key from its next start on.
    pub key: String,
    /// Of the certificate on [`Self::secure_endpoint`].
    pub authority: Authority,
    /// S3's. The server's other parts take those after it, and those 10,000 higher.
    port: u16,
    server: Option<Child>,
    folder: TempDir,
}

impl Bucket {
    pub async fn create() -> Result<Self> {
        static NEXT_PORT: AtomicU16 = AtomicU16::new(12000);
        let (port, folder) =
            (NEXT_PORT.fetch_add(5, Ordering::Relaxed), tempfile::tempdir_in(lab::setting("LAB_STATE")?)?);
        let (valve, authority) = (Valve::before((bridge(), port).into(), bridge()).await?, Authority::new("storage")?);
        let identity = authority.issue_for(&bridge().to_string())?;
        fs::write(folder.path().join("tls.crt"), identity.certificate)?;
        fs::write(folder.path().join("tls.key"), identity.key)?;
        let mut bucket = Self { valve, key: "first".to_owned(), authority, port, server: None, folder };
        bucket.start().await.map(|()| bucket)
    }

    pub async fn start(&mut self) -> Result<()> {
        let (folder, host, port) = (self.folder.path(), bridge(), self.port);
        let credentials = json!({"accessKey": self.key, "secretKey": self.secret()});
        let identities = json!({"identities": [{"name": "all", "credentials": [credentials], "actions": ["Admin"]}]});
        fs::write(folder.join("s3.json"), identities.to_string())?;
        let options = format!(
            "server -dir=. -ip=127.0.0.1 -master.peers=none -master.telemetry=false -master.volumeSizeLimitMB=1024 \
             -volume.max=64 -s3 -s3.config=s3.json -s3.ip.bind={host} -s3.port.iceberg=0 -s3.localSocket=s3.sock \
             -filer.localSocket=filer.sock -s3.cert.file=tls.crt -s3.key.file=tls.key"
        );
        let ports = ["s3.port", "s3.port.https", "master.port", "volume.port", "filer.port"].into_iter().zip(port..);
        let (mut weed, log) = (tool("weed")?, File::options().create(true).append(true).open(folder.join("log"))?);
        weed.args(options.split(' ')).args(ports.map(|(name, port)| format!("-{name}={port}"))).current_dir(folder);
        self.server = Some(weed.stdout(log.try_clone()?).stderr(log).kill_on_drop(true).spawn()?);
        eventually("the store takes a write", REACTION, async || {
            self.rclone(&["copyto", "--ignore-times", "s3.json", ":s3:backups/started"]).await
        })
        .await
        .map(drop)
    }

    pub async fn kill(&mut self) -> Result<()> {
        let server = self.server.take();
        ensure!(server.is_some(), "it does not run");
        Ok(futures::future::try_join_all(server.map(async |mut it| it.kill().await)).await.map(drop)?)
    }

    /// Past the valve.
    pub fn endpoint(&self) -> String {
        format!("http://{}", SocketAddr::from((bridge(), self.port)))
    }

    pub fn secure_endpoint(&self) -> String {
        format!("https://{}", SocketAddr::from((bridge(), self.port + 1)))
    }

    /// It is named so that the search for leaks knows it.
    pub async fn put_keys(&self, namespace: &Namespace) -> Result<()> {
        let secret = format!("{}\n", self.secret());
        let keys = json!({"AWS_ACCESS_KEY_ID": self.key, "AWS_SECRET_ACCESS_KEY": secret, "password": secret});
        namespace.put_secret("bucket-keys", &keys).await
    }

    pub fn keys_as_variables(&self) -> String {
        format!("AWS_ACCESS_KEY_ID={}\nAWS_SECRET_ACCESS_KEY={}\n", self.key, self.secret())
    }

    fn secret(&self) -> String {
        format!("secret-of-the-{}-key", self.key)
    }

    /// The remote is `:s3:`.
    pub async fn rclone(&self, arguments: &[&str]) -> Result<String> {
        let mut rclone = tool("rclone")?;
        rclone.args(["--config=", "--retries=1", "--low-level-retries=1", "--s3-provider=SeaweedFS"]).args(arguments);
        rclone.envs([("RCLONE_S3_ENDPOINT", self.endpoint()), ("RCLONE_S3_ACCESS_KEY_ID", self.key.clone())]);
        rclone.env("RCLONE_S3_SECRET_ACCESS_KEY", self.secret()).current_dir(self.folder.path());
        command::run_within(Duration::from_secs(600), &mut rclone, "").await
    }
}

fn tool(name: &str) -> Result<Command> {
    Ok(Command::new(format!("{}/{name}", lab::setting("OBJECT_STORAGE_TOOLS")?)))
}

impl Store for Bucket {
    async fn offer(&self, namespace: &Namespace) -> Result<Value> {
        self.put_keys(namespace).await?;
        let endpoint = format!("http://{}", self.valve.address);
        Ok(json!({"url": "s3://backups/some/path", "endpoint": endpoint, "secretName": "bucket-keys"}))
    }

    async fn objects(&self) -> Result<Vec<(String, u64)>> {
        let listed = self.rclone(&["lsf", "--recursive", "--files-only", "--format=sp", ROOT]).await?;
        super::parse_listing(&listed)
    }

    async fn flip_a_bit(&self, path: &str) -> Result<()> {
        let object = format!("{ROOT}/{path}");
        self.rclone(&["copyto", "--ignore-times", &object, "flipped"]).await?;
        super::flip_a_bit(&self.folder.path().join("flipped"))?;
        self.rclone(&["copyto", "--ignore-times", "flipped", &object]).await.map(drop)
    }
}
