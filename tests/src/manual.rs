//! Running the manual's examples as they are printed.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;

use crate::namespace::Namespace;
use crate::{command, lab};

pub const INCIDENTS: &str = include_str!("../../docs/incidents.md");
const DEADLINE: Duration = Duration::from_secs(15 * 60);

/// The first block of this language under a heading.
pub fn block<'a>(page: &'a str, heading: &str, language: &str) -> Result<&'a str> {
    let section = page.split_once(&format!("# {heading}\n")).with_context(|| format!("no section is {heading}"))?.1;
    let rest = section.split_once(&format!("```{language}\n")).with_context(|| format!("{heading} has no example"))?.1;
    Ok(rest.split_once("```").context("the example has no end")?.0)
}

/// Somebody with a folder of their own, whose kubectl is set to the test's namespace.
pub struct Reader {
    pub folder: TempDir,
}

impl Reader {
    pub async fn new(namespace: &Namespace) -> Result<Self> {
        let mut config: Value = namespace.kubectl(&["config", "view", "--raw", "--output=json"]).await?.parse()?;
        config["contexts"][0]["context"]["namespace"] = namespace.name.clone().into();
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("kubeconfig"), config.to_string())?;
        Ok(Self { folder })
    }

    pub async fn shell(&self, script: &str) -> Result<String> {
        let mut bash = Command::new("bash");
        bash.args(["-euo", "pipefail", "-c", script]).env("KUBECONFIG", self.folder.path().join("kubeconfig"));
        self.run(&mut bash).await.with_context(|| format!("in:\n{script}"))
    }

    /// With the example clients at hand.
    pub async fn python(&self, script: &str) -> Result<String> {
        let mut python = Command::new("/usr/bin/python3");
        let clients = format!("{}/examples/clients", lab::setting("RACKWRIGHT_DEPLOY")?);
        self.run(python.args(["-B", "-c", script]).env("PYTHONPATH", clients)).await
    }

    async fn run(&self, program: &mut Command) -> Result<String> {
        let output = command::run_within(DEADLINE, program.current_dir(&self.folder), "").await?;
        println!("{output}");
        Ok(output)
    }
}

/// Runs the script for an incident. Its first line must be `example`, whose values `own` then overrides.
pub async fn run(namespace: &Namespace, heading: &str, example: &str, own: &str) -> Result<()> {
    let (first, script) = block(INCIDENTS, heading, "sh")?.split_once('\n').context("the script has one line")?;
    ensure!(first == example, "the script begins with {first}");
    Reader::new(namespace).await?.shell(&format!("{example}\nns={} {own}\n{script}", namespace.name)).await.map(drop)
}
