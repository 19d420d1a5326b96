//! `backups`: what a store has, for a person who may have nothing else. The plugin runs it in a member's pod.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Error, Result, bail};
use clap::Args;
use rackwright_core::api::StoreSpec;
use rackwright_core::internal::{API_GROUP, API_VERSION};
use rackwright_core::stored::{Manifest, StoreRole};
use rackwright_store::{Folder, Listed, Store};
use serde_json::{Value, json};

use crate::plan::Format;
use crate::terminal::{self, BAD, BOLD, GOOD, labelled, paint, printable, size, table};

#[derive(Args)]
pub struct Arguments {
    /// The name of the cluster that was backed up
    cluster: String,
    /// Only that of this namespace
    #[arg(short, long)]
    namespace: Option<String>,
    #[command(flatten)]
    place: Place,
    /// The bucket's server [default: the cloud's own]
    #[arg(long, value_name = "URL", requires = "url")]
    endpoint: Option<String>,
    /// An S3 bucket's region [default: $AWS_REGION, or us-east-1]
    #[arg(long, requires = "url")]
    region: Option<String>,
    /// The authority of the server's certificate
    #[arg(long, value_name = "FILE", requires = "url")]
    ca_file: Option<PathBuf>,
    #[command(flatten)]
    question: Question,
    /// How results are printed
    #[arg(short, long, value_enum, default_value = "text")]
    output: Format,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct Place {
    /// The bucket, as in the spec; its keys come from the environment, such as $AWS_ACCESS_KEY_ID
    #[arg(long)]
    url: Option<String>,
    /// Where a shared claim is mounted, or a copy of a store
    #[arg(long)]
    folder: Option<PathBuf>,
    /// A pod's `spec.backup`, whose keys the pod has
    #[arg(long, hide = true)]
    in_pod: Option<String>,
}

#[derive(Args)]
#[group(multiple = false)]
pub struct Question {
    /// Reads all of one backup, or of `latest`, and checks it against its hashes
    #[arg(long, value_name = "ID")]
    pub verify: Option<String>,
    /// Prints the cluster's manifest as it was then
    #[arg(long, value_name = "ID")]
    pub spec: Option<String>,
}

pub async fn run(arguments: &Arguments) -> Result<ExitCode> {
    let store = &arguments.open()?;
    let Some(id) = arguments.question.verify.as_deref().or(arguments.question.spec.as_deref()) else {
        return list(store, arguments).await;
    };
    let chosen =
        store.choose(&arguments.cluster, arguments.namespace.as_deref(), Some(id).filter(|id| *id != "latest"));
    let listed = chosen.await.map_err(Error::msg)?;
    let manifest = store.read(&listed).await.map_err(Error::msg)?;
    if arguments.question.verify.is_some() {
        return verify(store, &listed, manifest, arguments.output).await;
    }
    let Manifest { kind, cluster, spec, .. } = manifest.map_err(Error::msg)?;
    let resource = json!({"apiVersion": format!("{API_GROUP}/{API_VERSION}"), "kind": kind, "metadata": {"name": cluster}, "spec": spec});
    match arguments.output {
        Format::Json => terminal::print(&format!("{resource:#}\n"))?,
        Format::Text => terminal::print(&serde_saphyr::to_string(&resource)?)?,
    }
    Ok(ExitCode::SUCCESS)
}

impl Arguments {
    fn open(&self) -> Result<Store> {
        // It fails only if there is a provider already.
        let _ = rackwright_core::stored::cryptography().install_default();
        let opened = match &self.place {
            Place { folder: Some(folder), .. } => Store::in_directory(folder.clone()),
            Place { in_pod: Some(spec), .. } => {
                Store::in_pod(&serde_json::from_str(spec)?, StoreRole::Backup, &rackwright_runtime::launcher::bundle()?)
            }
            Place { url, .. } => {
                let (url, endpoint, region) = (url.clone(), self.endpoint.clone(), self.region.clone());
                let spec = StoreSpec { url, endpoint, region, ..StoreSpec::default() };
                if let Some(refusal) = spec.check("") {
                    bail!("--{}: {}", refusal.field.trim_start_matches('.'), refusal.message);
                }
                let authority = self.ca_file.as_ref().map(fs::read_to_string).transpose().context("--ca-file")?;
                Store::in_bucket(&spec, &Default::default(), authority.as_deref())
            }
        };
        opened.map_err(Error::msg)
    }
}

async fn list(store: &Store, arguments: &Arguments) -> Result<ExitCode> {
    let header = ["ID", "NAMESPACE", "KIND", "VERSION", "SIZE", "SENT"].map(|title| paint(BOLD, title));
    let (mut rows, mut items, mut flaws) = (vec![header.to_vec()], Vec::new(), Vec::new());
    let all = store.catalog(&arguments.cluster).await.map_err(Error::msg)?;
    for listed in all.iter().filter(|it| arguments.namespace.as_ref().is_none_or(|name| it.namespace == *name)) {
        let manifest = match store.read(listed).await.map_err(Error::msg)? {
            Ok(manifest) => manifest,
            Err(flaw) => {
                flaws.push(flaw);
                continue;
            }
        };
        let (bytes, sent) = (manifest.bytes(), manifest.parts.iter().map(|part| part.sent).sum());
        let Manifest { id, namespace, kind, version, start_time, .. } = &manifest;
        rows.push(
            [id, namespace, kind, &version.to_string(), &size(bytes), &size(sent)].map(|it| printable(it)).into(),
        );
        items.push(json!({
            "id": id, "namespace": namespace, "kind": kind, "version": version, "startTime": start_time,
            "bytesStored": bytes, "bytesSent": sent,
        }));
    }
    let text = match items.is_empty() {
        true => format!("{store} has no backup of a cluster named {}.\n", arguments.cluster),
        false => table(&rows),
    };
    conclude(json!({"items": items}), text, &flaws, arguments.output)
}

async fn verify(
    store: &Store,
    listed: &Listed,
    manifest: Result<Manifest, String>,
    format: Format,
) -> Result<ExitCode> {
    let shown = AtomicU64::new(0);
    let progress = |done: u64, total: u64| {
        let tenths = done * 10 / total.max(1);
        if shown.fetch_max(tenths, Ordering::Relaxed) < tenths && tenths < 10 {
            eprintln!("{}% of {} is checked", tenths * 10, size(total));
        }
    };
    let flaws = match manifest {
        Ok(manifest) => {
            Folder { store, path: &listed.folder }.verify(&manifest, &progress).await.map_err(Error::msg)?
        }
        Err(flaw) => vec![flaw],
    };
    let whole = flaws.is_empty().then(|| labelled(GOOD, "Whole", &format!("backup {} matches its hashes", listed.id)));
    conclude(json!({"id": listed.id}), whole.unwrap_or_default(), &flaws, format)
}

fn conclude(mut value: Value, text: String, flaws: &[String], format: Format) -> Result<ExitCode> {
    value["damage"] = json!(flaws);
    match format {
        Format::Json => terminal::print(&format!("{value:#}\n"))?,
        Format::Text => {
            terminal::print(&(text + &String::from_iter(flaws.iter().map(|it| labelled(BAD, "Damaged", it)))))?
        }
    }
    Ok(if flaws.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
