//! The images that the lab makes for itself, each from one script in this folder.
//!
//! A script calls `layer` on its files, and writes the image's `config` object to `$OUT/config.json`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::architecture::Architecture;
use super::{Image, Layer};
use crate::cache::{self, Recipe};
use crate::host::Program;

const MMDEBSTRAP: Program = ("mmdebstrap", "mmdebstrap");
pub(super) const MAVEN: Program = ("mvn", "maven");
const ZIP: Program = ("zip", "zip");
const UNZIP: Program = ("unzip", "unzip");
const HARDLINK: Program = ("hardlink", "util-linux");

const JAVA: Recipe = Recipe { name: "java", script: include_str!("java.sh"), version: "17", needs: &[MMDEBSTRAP] };
const SEARCH_RUNTIME: Recipe =
    Recipe { name: "search-runtime", script: include_str!("search-runtime.sh"), version: "21", needs: &[] };

/// A stand-in for a database's official image, on top of shared layers.
pub struct Database {
    pub engine: &'static str,
    /// Two versions, so that tests can upgrade.
    pub old_version: &'static str,
    pub new_version: &'static str,
    script: &'static str,
    /// The shared layers, lowest first.
    base: &'static [Recipe<'static>],
}

pub const DATABASES: &[Database] = &[
    Database {
        engine: "zookeeper",
        old_version: "3.8.6",
        new_version: "3.9.6",
        script: include_str!("zookeeper.sh"),
        base: &[JAVA],
    },
    Database {
        engine: "cassandra",
        old_version: "4.1.10",
        new_version: "5.0.9",
        script: include_str!("cassandra.sh"),
        base: &[JAVA],
    },
    OPENSEARCH,
    Database {
        engine: "elasticsearch",
        old_version: "8.19.21",
        new_version: "9.2.8",
        script: include_str!("elasticsearch.sh"),
        base: &[JAVA, SEARCH_RUNTIME],
    },
];

const OPENSEARCH: Database = Database {
    engine: "opensearch",
    old_version: "2.19.1",
    new_version: "3.4.0",
    script: include_str!("opensearch.sh"),
    base: &[JAVA, SEARCH_RUNTIME],
};

impl Database {
    pub fn repository(&self) -> String {
        format!("lab.local/{}", self.engine)
    }

    fn image(&self, version: &str) -> Result<Image> {
        let needs = &[MAVEN, MMDEBSTRAP, ZIP, UNZIP, HARDLINK];
        let recipe = Recipe { name: self.engine, script: self.script, version, needs };
        image(format!("{}:{version}", self.repository()), self.base, &recipe)
    }
}

/// Every pod's sandbox, and a shell for tests.
pub fn busybox() -> Result<Image> {
    let recipe = Recipe { name: "busybox", script: include_str!("busybox.sh"), version: "12", needs: &[MMDEBSTRAP] };
    image("lab.local/busybox:latest".into(), &[], &recipe)
}

pub fn databases() -> Result<Vec<Image>> {
    DATABASES.iter().flat_map(|it| [it.old_version, it.new_version].map(|version| it.image(version))).collect()
}

/// The one that the engine's example runs.
pub fn newest(engine: &str) -> Result<Image> {
    let database = DATABASES.iter().find(|it| it.engine == engine).context("the lab has no such database")?;
    database.image(database.new_version)
}

/// For the example engine, which the lab's operator lacks.
pub fn etcd() -> Result<[Image; 2]> {
    let of = |version| {
        let recipe = Recipe { name: "etcd", script: include_str!("etcd.sh"), version, needs: &[] };
        image(format!("lab.local/etcd:v{version}"), &[], &recipe)
    };
    Ok([of("3.4.9")?, of("3.4.16")?])
}

/// The zip of a plugin named `lab-sample`, for the newer OpenSearch.
pub fn opensearch_plugin() -> Result<PathBuf> {
    let recipe = Recipe {
        name: "opensearch-plugin",
        script: include_str!("opensearch-plugin.sh"),
        version: OPENSEARCH.new_version,
        needs: &[MAVEN, ZIP],
    };
    Ok(recipe.fetch(&cache::root()?)?.join("lab-sample.zip"))
}

fn image(reference: String, base: &[Recipe], recipe: &Recipe) -> Result<Image> {
    let root = cache::root()?;
    let layers = base.iter().chain([recipe]).map(|recipe| Layer::read(&recipe.fetch(&root)?)).collect::<Result<_>>()?;
    let config = serde_json::from_slice(&fs::read(recipe.entry(&root).join("config.json"))?)?;
    Ok(Image { reference, config, layers, architecture: Architecture::HOST })
}
