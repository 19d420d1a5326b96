//! `rackwright import`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::slice;

use anyhow::{Result, ensure};
use clap::Args;
use rackwright_core::api::{Refusal, Version};
use rackwright_import::{Cluster, Engines, Supplied, is_object_name};
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::plan::outcome::Outcome;
use crate::plan::{self, Format, manifests};
use crate::{Registered, terminal};

#[derive(Args)]
pub struct Arguments {
    /// The other operator's resources, as `kubectl get -o yaml` prints them, or - for standard input
    file: PathBuf,
    /// The version that the members are to run [default: the old cluster's, if the resource has it]
    #[arg(long, value_name = "X.Y.Z")]
    database_version: Option<Version>,
    /// A Secret that you have made, with the administrator's username and password
    #[arg(long, value_name = "NAME", value_parser = name)]
    credentials_secret: Option<String>,
    /// A Secret that you have made, with a certificate that the old members trust
    #[arg(long, value_name = "NAME", value_parser = name)]
    peer_tls_secret: Option<String>,
    /// A Secret that you have made, with the certificate for clients
    #[arg(long, value_name = "NAME", value_parser = name)]
    client_tls_secret: Option<String>,
}

/// With the flags that the plugin has for every command.
#[derive(Args)]
pub struct Standalone {
    #[command(flatten)]
    arguments: Arguments,
    /// The namespace of a resource that names none [default: default]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Text is YAML
    #[arg(short, long, value_enum, default_value = "text")]
    output: Format,
}

impl Standalone {
    pub fn run(&self, engines: &[Registered]) -> Result<ExitCode> {
        run(engines, &self.arguments, self.namespace.as_deref(), self.output)
    }
}

fn name(text: &str) -> Result<String, &'static str> {
    is_object_name(text).then(|| text.to_owned()).ok_or("must be a Kubernetes name")
}

struct Judges<'a>(&'a [Registered]);

impl Engines for Judges<'_> {
    fn has(&self, kind: &str) -> bool {
        self.0.iter().any(|engine| engine.info.kind == kind)
    }

    fn refusals(&self, kind: &str, name: &str, spec: Value) -> Vec<Refusal> {
        let engine = self.0.iter().find(|engine| engine.info.kind == kind);
        engine.map(|engine| (engine.refusals)(name, spec)).unwrap_or_default()
    }
}

pub fn run(engines: &[Registered], arguments: &Arguments, namespace: Option<&str>, format: Format) -> Result<ExitCode> {
    ensure!(namespace.is_none_or(is_object_name), "--namespace must be a Kubernetes name");
    let supplied = Supplied {
        namespace: namespace.map(str::to_owned),
        version: arguments.database_version,
        credentials_secret: arguments.credentials_secret.clone(),
        peer_tls_secret: arguments.peer_tls_secret.clone(),
        client_tls_secret: arguments.client_tls_secret.clone(),
    };
    let documents = manifests::documents(&arguments.file)?.map_err(|refusal| vec![refusal]);
    let import =
        match documents.and_then(|documents| rackwright_import::import(&documents, &supplied, &Judges(engines))) {
            Ok(import) => import,
            Err(refusals) => {
                report("Refused", &refusals);
                return Ok(ExitCode::FAILURE);
            }
        };
    let mut is_ready = true;
    for cluster in &import.clusters {
        terminal::print(&match format {
            Format::Text => format!("---\n{}", serde_saphyr::to_string(&NamesFirst(&cluster.manifest))?),
            Format::Json => format!("{:#}\n", cluster.manifest),
        })?;
        is_ready &= judge(engines, cluster)?;
    }
    report("Passed over", &import.passed_over);
    Ok(if is_ready { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Plans the cluster and reports on it. Returns whether it can be applied.
fn judge(engines: &[Registered], cluster: &Cluster) -> Result<bool> {
    let mut outcome = Outcome::refused(Vec::new());
    match manifests::clusters(engines, slice::from_ref(&cluster.manifest), "default") {
        Ok(found) => found.iter().try_for_each(|found| plan::preview(&mut outcome, None, found, false))?,
        Err(refusal) => outcome.refusals.push(refusal),
    }
    let is_ready = outcome.accepted && cluster.needs.is_empty();
    // A version that is missing or too old is among the needs, with its remedy.
    outcome.refusals.retain(|refusal| refusal.field != "spec.version" || cluster.needs.is_empty());

    eprintln!("From {}", cluster.origin);
    report("Not carried over", &cluster.left);
    let defaults = (!cluster.defaults.is_empty()).then(|| cluster.defaults.join(", "));
    report("The old operator's defaults, which mean nothing here", defaults.as_slice());
    report("Notes", &[cluster.notes.as_slice(), &outcome.warnings].concat());
    report("Before you apply it", &cluster.needs);
    report("The result is refused", &outcome.refusals);
    Ok(is_ready)
}

/// Nothing is wrapped, so that paths can be searched for and commands copied.
fn report(heading: &str, entries: &[impl ToString]) {
    if !entries.is_empty() {
        let lines = entries.iter().map(|entry| format!("  {}\n", entry.to_string().replace('\n', "\n    ")));
        eprint!("{heading}:\n{}", terminal::printable(&lines.collect::<String>()));
    }
}

/// Keys are in alphabetical order, but an item of a list is easier to find if it begins with its name.
struct NamesFirst<'a>(&'a Value);

impl Serialize for NamesFirst<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Array(items) => serializer.collect_seq(items.iter().map(NamesFirst)),
            Value::Object(fields) => {
                let mut fields = Vec::from_iter(fields.iter().map(|(key, value)| (key, NamesFirst(value))));
                fields.sort_by_key(|(key, _)| !["name", "version"].contains(&key.as_str()));
                serializer.collect_map(fields)
            }
            scalar => scalar.serialize(serializer),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_executable_without_the_engine_says_so() {
        let old = json!({"apiVersion": "db.orange.com/v2", "kind": "CassandraCluster", "metadata": {"name": "a"}});
        let refusals = rackwright_import::import(&[old], &Supplied::default(), &Judges(&[])).unwrap_err();
        assert!(refusals[0].message.contains("needs the engine cassandra"), "{refusals:?}");
    }
}
