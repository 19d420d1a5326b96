//! Container images, built without a container engine.

pub mod architecture;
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

use self::architecture::Architecture;

const BLOBS: &str = "blobs/sha256";
const INDEX: &str = "index.v1+json";
const MANIFEST: &str = "manifest.v1+json";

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
    architecture: Architecture,
}

impl Image {
    /// The hash of everything in the image but its name.
    pub fn id(&self) -> String {
        format!("{:x}", Sha256::digest(self.configuration()))
    }

    fn configuration(&self) -> String {
        let diff_ids: Vec<_> = self.layers.iter().map(|layer| format!("sha256:{}", layer.sha256)).collect();
        json!({
            "architecture": self.architecture.name(),
            "os": "linux",
            "config": self.config,
            "rootfs": {"type": "layers", "diff_ids": diff_ids},
        })
        .to_string()
    }
}

/// Writes an OCI archive, with each shared layer once. Images of one name are one index, with an architecture each.
pub fn write_archive(images: &[&Image], out: impl Write) -> Result<()> {
    let mut archive = tar::Builder::new(out);
    let (mut texts, mut layers, mut by_name) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::<_, Vec<Value>>::new());
    let mut store = |kind: &str, text: String| {
        let sha256 = format!("{:x}", Sha256::digest(&text));
        let descriptor = descriptor(kind, &sha256, text.len() as u64);
        texts.insert(format!("{BLOBS}/{sha256}"), text);
        descriptor
    };
    let document = |kind: &str, mut fields: Value| {
        (fields["schemaVersion"], fields["mediaType"]) = (json!(2), json!(media_type(kind)));
        fields.to_string()
    };
    for image in images {
        let layer = |layer: &Layer| Ok(descriptor("layer.v1.tar", &layer.sha256, layer.path.metadata()?.len()));
        let (config, own) = (
            store("config.v1+json", image.configuration()),
            image.layers.iter().map(layer).collect::<Result<Vec<_>>>()?,
        );
        let mut manifest = store(MANIFEST, document(MANIFEST, json!({"config": config, "layers": own})));
        manifest["platform"] = json!({"os": "linux", "architecture": image.architecture.name()});
        by_name.entry(&image.reference).or_default().push(manifest);
        layers.extend(image.layers.iter().map(|layer| (&layer.sha256, &layer.path)));
    }
    let named = Vec::from_iter(by_name.into_iter().map(|(reference, manifests)| {
        let mut index = store(INDEX, document(INDEX, json!({"manifests": manifests})));
        index["annotations"] = json!({"io.containerd.image.name": reference});
        index
    }));
    texts.insert("index.json".to_owned(), document(INDEX, json!({"manifests": named})));
    texts.insert("oci-layout".to_owned(), json!({"imageLayoutVersion": "1.0.0"}).to_string());
    for (digest, path) in layers {
        let file = File::open(path)?;
        append(&mut archive, &format!("{BLOBS}/{digest}"), 0o644, file.metadata()?.len(), file)?;
    }
    for (name, text) in texts {
        append(&mut archive, &name, 0o644, text.len() as u64, text.as_bytes())?;
    }
    Ok(archive.into_inner()?.flush()?)
}

fn media_type(kind: &str) -> String {
    format!("application/vnd.oci.image.{kind}")
}

fn descriptor(kind: &str, sha256: &str, size: u64) -> Value {
    json!({"mediaType": media_type(kind), "digest": format!("sha256:{sha256}"), "size": size})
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
