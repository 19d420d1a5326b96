//! The kubectl plugin: this machine's as it is, an archive for each architecture, and a manifest for krew.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{PLUGIN, VERSION};
use crate::cargo;
use crate::image::architecture::Architecture;
use crate::process::Run;

const KREW_MANIFEST: &str = "rackwright-krew.yaml";

/// Gives the files' names.
pub fn write(architectures: &[Architecture], downloads: Option<&str>, output: &Path) -> Result<Vec<String>> {
    let (mut files, mut platforms) = (Vec::new(), Vec::new());
    for architecture in architectures {
        let (built, name) = (architecture.build(PLUGIN)?, format!("{PLUGIN}-linux-{}.tar.gz", architecture.name()));
        let mut tar = Command::new("tar");
        tar.args(["--create", "--gzip", "--owner=0", "--group=0", "--mtime=@0", "--file"]).arg(output.join(&name));
        tar.arg("-C").arg(built.parent().context("it has no folder")?).arg(PLUGIN);
        tar.arg("-C").arg(cargo::workspace()).arg("LICENSE").read()?;
        platforms.push(json!({
            "selector": {"matchLabels": {"os": "linux", "arch": architecture.name()}},
            "uri": format!("{}/{name}", downloads.unwrap_or_default().trim_end_matches('/')),
            "sha256": format!("{:x}", Sha256::digest(fs::read(output.join(&name))?)),
            "bin": PLUGIN,
        }));
        files.push(name);
        if *architecture == Architecture::HOST {
            fs::copy(built, output.join(PLUGIN))?;
            files.push(PLUGIN.to_owned());
        }
    }
    if downloads.is_some() {
        fs::write(output.join(KREW_MANIFEST), format!("{:#}\n", krew(platforms)))?;
        files.push(KREW_MANIFEST.to_owned());
    }
    Ok(files)
}

/// As JSON, which is YAML.
fn krew(platforms: Vec<Value>) -> Value {
    json!({
        "apiVersion": "krew.googlecontainertools.github.com/v1alpha2",
        "kind": "Plugin",
        "metadata": {"name": "rackwright"},
        "spec": {
            "version": format!("v{VERSION}"),
            "shortDescription": "Operate Rackwright's database clusters",
            "platforms": platforms,
        },
    })
}
