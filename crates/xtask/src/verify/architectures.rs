//! The package for every architecture. skopeo picks each image out of the index, as a node would, and QEMU runs it.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::Value;

use crate::image::architecture::Architecture;
use crate::package::{self, IMAGE, Options, PLUGIN};
use crate::process::Run;
use crate::{cargo, host};

pub fn run() -> Result<()> {
    host::install(&[
        ("aarch64-linux-gnu-gcc", "crossbuild-essential-arm64"),
        ("qemu-aarch64", "qemu-user"),
        ("skopeo", "skopeo"),
    ])?;
    let folder = tempfile::tempdir()?;
    let (output, architectures) = (folder.path().join("package"), Architecture::value_variants().to_vec());
    let (repository, downloads) = ("lab.local/packaged".to_owned(), Some("https://example.com/v".to_owned()));
    package::run(&Options { repository, output: output.clone(), architectures, downloads })?;
    for architecture in Architecture::value_variants() {
        let (name, root) = (architecture.name(), folder.path().join(architecture.name()));
        unpack(&output.join(IMAGE), name, &root)?;
        extract(&output.join(format!("{PLUGIN}-linux-{name}.tar.gz")), &root)?;
        let qemu = || Command::new(format!("qemu-{}", architecture.machine()));
        let example = cargo::workspace().join("deploy/examples/cassandra.yaml");
        let plan = qemu().arg(root.join("rackwright")).arg("plan").arg(example).read()?;
        ensure!(plan.contains("founding the cluster"), "on {name}, plan says:\n{plan}");
        qemu().arg(root.join(PLUGIN)).arg("--version").read()?;
    }
    Ok(())
}

fn unpack(archive: &Path, architecture: &str, root: &Path) -> Result<()> {
    let (from, to) = (format!("oci-archive:{}", archive.display()), format!("dir:{}", root.display()));
    Command::new("skopeo").args(["--insecure-policy", "--override-arch", architecture, "copy", &from, &to]).read()?;
    let manifest: Value = serde_json::from_slice(&fs::read(root.join("manifest.json"))?)?;
    for layer in manifest["layers"].as_array().context("it has no layers")? {
        extract(&root.join(layer["digest"].as_str().unwrap_or_default().trim_start_matches("sha256:")), root)?;
    }
    Ok(())
}

fn extract(archive: &Path, root: &Path) -> Result<()> {
    Command::new("tar").arg("-xf").arg(archive).arg("-C").arg(root).read().map(drop)
}
