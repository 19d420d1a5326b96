//! Downloaded tools and image layers, kept outside the checkout.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::host;
use crate::process::Run;

const PRELUDE: &str = include_str!("prelude.sh");

/// The cache folder, created if need be.
pub fn root() -> Result<PathBuf> {
    host::require_root()?;
    let root = env::var_os("RACKWRIGHT_CACHE").map_or_else(|| "/var/cache/rackwright".into(), PathBuf::from);
    fs::create_dir_all(&root).with_context(|| format!("failed to create {}", root.display()))?;
    let root = root.canonicalize()?;
    ensure!(
        host::lab_can_enter(&root),
        "the lab cannot reach {}; set RACKWRIGHT_CACHE to a folder that all users can enter, \
         outside /run, /var/lib and /var/log",
        root.display()
    );
    Ok(root)
}

/// A bash script that starts in an empty scratch folder and fills the folder `$OUT`.
pub struct Recipe<'a> {
    pub name: &'a str,
    pub script: &'a str,
    /// The script's `$VERSION`.
    pub version: &'a str,
    /// What the script runs, beyond a base system.
    pub needs: &'a [host::Program],
}

impl Recipe<'_> {
    /// Where the recipe's result is kept. Another script or version gives another place.
    pub fn entry(&self, root: &Path) -> PathBuf {
        let key = Sha256::digest([PRELUDE, self.script, self.version].join("\0"));
        root.join(format!("{}-{}-{key:.12x}", self.name, self.version))
    }

    /// The recipe's result, made now unless the cache has it.
    pub fn fetch(&self, root: &Path) -> Result<PathBuf> {
        let entry = self.entry(root);
        if entry.exists() {
            return Ok(entry);
        }
        host::install(self.needs)?;
        eprintln!("Fetching {} {}", self.name, self.version);
        make(root, &entry, |out, work| {
            Command::new("bash")
                .args(["-c", &format!("{PRELUDE}\n{}", self.script)])
                .current_dir(work)
                .envs([("OUT", out), ("TMPDIR", work)])
                .env("VERSION", self.version)
                .read()
                .map(drop)
                .with_context(|| format!("failed to fetch {} {}", self.name, self.version))
        })?;
        Ok(entry)
    }
}

/// Makes an entry, which appears whole or not at all. `fill` gets the folder to fill, and one for scratch.
pub fn make(root: &Path, entry: &Path, fill: impl FnOnce(&Path, &Path) -> Result<()>) -> Result<()> {
    let scratch = tempfile::Builder::new().prefix("partial-").tempdir_in(root)?;
    let [out, work] = ["out", "work"].map(|name| scratch.path().join(name));
    fs::create_dir(&out)?;
    fs::create_dir(&work)?;
    fill(&out, &work)?;
    match fs::rename(&out, entry) {
        // Another run made the same entry meanwhile.
        Err(_) if entry.exists() => Ok(()),
        renamed => renamed.with_context(|| format!("failed to create {}", entry.display())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recipe(script: &str) -> Recipe<'_> {
        Recipe { name: "sample", script, version: "1", needs: &[] }
    }

    #[test]
    fn an_entry_is_made_once_and_again_when_its_script_changes() {
        let root = tempfile::tempdir().unwrap();
        let made_by = |script| fs::read(recipe(script).fetch(root.path()).unwrap().join("pid")).unwrap();
        assert_eq!(made_by("echo $$ >$OUT/pid"), made_by("echo $$ >$OUT/pid"));
        assert_ne!(made_by("echo $$ >$OUT/pid"), made_by("echo $$ >$OUT/pid # changed"));
    }

    #[test]
    fn a_failed_recipe_leaves_nothing() {
        let root = tempfile::tempdir().unwrap();
        assert!(recipe("touch $OUT/half; false; touch $OUT/rest").fetch(root.path()).is_err());
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 0);
    }
}
