//! Container images, built without a container engine.

pub mod catalog;
pub mod operator;
pub mod released;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// An uncompressed tarball of files.
#[derive(Clone)]
pub struct Layer {
    path: PathBuf,
    sha256: String,
}

impl Layer {
    /// The layer that a recipe's `layer` call left in its cache entry.
    fn read(entry: &Path) -> Result<Self> {
        let sha256 = fs::read_to_string(entry.join("layer.sha256"))?.trim().to_owned();
        Ok(Self { path: entry.join("layer.tar"), sha256 })
    }
}

pub struct Image {
    /// `NAME:TAG`
    pub reference: String,
    /// The `config` object of the OCI image configuration.
    config: Value,
    layers: Vec<Layer>,
}

impl Image {
    /// The hash of everything in the image but its name.
    pub fn id(&self) -> String {
        format!("{:x}", Sha256::digest(self.configuration()))
    }

    fn configuration(&self) -> String {
        let architecture = match std::env::consts::ARCH {
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            other => other,
        };
        let diff_ids: Vec<_> = self.layers.iter().map(|layer| format!("sha256:{}", layer.sha256)).collect();
        json!({
            "architecture": architecture,
            "os": "linux",
            "config": self.config,
            "rootfs": {"type": "layers", "diff_ids": diff_ids},
        })
        .to_string()
    }
}

/// Writes images in the format of `docker save`, each shared layer once.
pub fn write_archive(images: &[&Image], out: impl Write) -> Result<()> {
    let mut archive = tar::Builder::new(out);
    let mut manifest = Vec::new();
    let mut layers = BTreeMap::new();
    for image in images {
        let (name, configuration) = (format!("{}.json", image.id()), image.configuration());
        append(&mut archive, &name, 0o644, configuration.len() as u64, configuration.as_bytes())?;
        let digests: Vec<_> = image.layers.iter().map(|layer| &layer.sha256).collect();
        manifest.push(json!({"Config": name, "RepoTags": [image.reference], "Layers": digests}));
        layers.extend(image.layers.iter().map(|layer| (&layer.sha256, &layer.path)));
    }
    for (digest, path) in layers {
        let file = File::open(path)?;
        append(&mut archive, digest, 0o644, file.metadata()?.len(), file)?;
    }
    let manifest = serde_json::to_vec(&manifest)?;
    append(&mut archive, "manifest.json", 0o644, manifest.len() as u64, manifest.as_slice())?;
    Ok(archive.into_inner()?.flush()?)
}

/// Adds a file that is root's and has no date, so that equal content gives an equal archive.
fn append(archive: &mut tar::Builder<impl Write>, name: &str, mode: u32, size: u64, data: impl Read) -> Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(tar::EntryType::Regular);
    header.set_mode(mode);
    header.set_size(size);
    header.set_uid(0);
    header.set_gid(0);
    Ok(archive.append_data(&mut header, name, data)?)
}
