//! What a release consists of: the image, the chart, the one-file manifest and the plugin.

mod plugin;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::image::architecture::Architecture;
use crate::lab::tools;
use crate::process::Run;
use crate::{cargo, image};

const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const IMAGE: &str = "rackwright-image.tar";
pub const CHART: &str = concat!("rackwright-", env!("CARGO_PKG_VERSION"), ".tgz");
pub const MANIFEST: &str = "rackwright.yaml";
pub const PLUGIN: &str = "kubectl-rackwright";

const PREAMBLE: &str = "\
# Install or upgrade:  kubectl apply --server-side -f rackwright.yaml
# Uninstall:           kubectl delete -f rackwright.yaml -l app.kubernetes.io/name=rackwright
# The CRDs and the databases stay. Without that label they stay too, and kubectl says that it may not delete them.
apiVersion: v1
kind: Namespace
metadata:
  name: rackwright-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
";

#[derive(Args)]
pub struct Options {
    /// Where you will push the image; the chart and the manifest take it from there
    #[arg(long, value_name = "REGISTRY/NAME", default_value = "rackwright", value_parser = repository)]
    pub repository: String,
    /// The folder to write to
    #[arg(long, value_name = "FOLDER", default_value = "target/package")]
    pub output: PathBuf,
    /// What the image and the plugin are built for. Database pods copy from that image, so it needs those of all nodes
    #[arg(long, value_enum, value_delimiter = ',', default_value = "amd64,arm64")]
    pub architectures: Vec<Architecture>,
    /// Where you will publish these files; with it, a manifest for krew is written too
    #[arg(long, value_name = "URL")]
    pub downloads: Option<String>,
}

fn repository(text: &str) -> Result<String> {
    let is_plain = !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || "./:_-".contains(it));
    // A colon before a slash belongs to the registry's port.
    let is_tagged = text.rsplit('/').next().is_some_and(|name| name.contains(':'));
    ensure!(is_plain && !is_tagged, "expected a repository with no tag, such as registry.example.com/rackwright");
    Ok(text.to_owned())
}

pub fn run(Options { repository, output, architectures, downloads }: &Options) -> Result<()> {
    architectures.iter().try_for_each(|architecture| architecture.prepare())?;
    fs::create_dir_all(output).with_context(|| format!("failed to create {}", output.display()))?;
    chart_and_manifest(repository, output)?;
    image::operator::release(&format!("{repository}:{VERSION}"), architectures, &output.join(IMAGE))?;
    let mut files = Vec::from([IMAGE, CHART, MANIFEST].map(str::to_owned));
    files.extend(plugin::write(architectures, downloads.as_deref(), output)?);
    fs::write(output.join("SHA256SUMS"), Command::new("sha256sum").current_dir(output).args(&files).read()?)?;
    eprintln!("Wrote to {}: {}", output.display(), files.join(", "));
    eprintln!(
        "Push the image: skopeo copy --all oci-archive:{} docker://{repository}:{VERSION}",
        output.join(IMAGE).display()
    );
    Ok(())
}

fn chart_and_manifest(repository: &str, output: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let (source, chart) = (cargo::workspace().join("deploy/helm/rackwright"), scratch.path().join("rackwright"));
    Command::new("cp").args(["--recursive", "--dereference"]).args([&source, &chart]).read()?;
    let values = fs::read_to_string(chart.join("values.yaml"))?;
    fs::write(chart.join("values.yaml"), values.replace(r#"repository: """#, &format!("repository: {repository:?}")))?;

    let versions = [format!("--version={VERSION}"), format!("--app-version={VERSION}")];
    helm()?.arg("package").arg(&chart).args(versions).arg("--destination").arg(output).read()?;
    let place = ["--namespace=rackwright-system", "--kube-version=1.31.0"];
    let objects = helm()?.args(["template", "rackwright"]).arg(output.join(CHART)).args(place).read()?;
    Ok(fs::write(output.join(MANIFEST), PREAMBLE.to_owned() + &objects)?)
}

/// The lab's copy takes root, so one that is installed goes first.
fn helm() -> Result<Command> {
    let is_installed = Command::new("helm").arg("version").read().is_ok();
    let of_the_lab = || tools::fetch().map(|tools| tools.join("bin/helm")).context("Helm is not installed");
    let mut helm = Command::new(if is_installed { "helm".into() } else { of_the_lab()? });
    helm.env("KUBECONFIG", "/dev/null");
    Ok(helm)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_registry_port_is_not_a_tag() {
        assert!(repository("localhost:5000/rackwright").is_ok());
        assert!(repository("localhost:5000/rackwright:1").is_err());
    }
}
