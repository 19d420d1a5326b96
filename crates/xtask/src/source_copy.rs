//! A copy of the source to patch and build, so that the product needs no switch for a test's sake.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::cargo;
use crate::process::Run;

pub struct SourceCopy {
    folder: PathBuf,
    /// The workspace's own, so that no dependency is built again.
    build_folder: PathBuf,
}

impl SourceCopy {
    /// Of the working tree.
    pub fn new(name: &str) -> Result<Self> {
        Self::filled(name, copy_working_tree)
    }

    pub fn of_commit(name: &str, commit: &str) -> Result<Self> {
        Self::filled(name, |folder| unpack(commit, folder))
    }

    fn filled(name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<Self> {
        let metadata = cargo::command().args(["metadata", "--format-version=1", "--no-deps"]).read()?;
        let metadata: Value = serde_json::from_str(&metadata)?;
        let build_folder = PathBuf::from(metadata["build_directory"].as_str().context("Cargo names no build folder")?);
        let copy = Self { folder: build_folder.join(name), build_folder };
        match fs::remove_dir_all(&copy.folder) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
            _ => fs::create_dir_all(&copy.folder)?,
        }
        fill(&copy.folder)?;
        // Another version keeps the copy's build from taking the place of the real one.
        let manifest = fs::read_to_string(copy.folder.join("Cargo.toml"))?;
        let version =
            manifest.lines().find(|line| line.starts_with("version = ")).context("the copy has no version")?;
        let version = format!("\n{}", version.trim_end_matches('"'));
        copy.replace("Cargo.toml", &version, &format!("{version}-{name}"))?;
        Ok(copy)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn replace(&self, file: &str, old: &str, new: &str) -> Result<()> {
        let text = fs::read_to_string(self.folder.join(file))?;
        ensure!(text.matches(old).count() == 1, "{file} does not have `{old}` exactly once");
        Ok(fs::write(self.folder.join(file), text.replace(old, new))?)
    }

    pub fn cargo(&self) -> Command {
        let mut cargo = cargo::command();
        cargo.current_dir(&self.folder).env("CARGO_BUILD_BUILD_DIR", &self.build_folder);
        cargo
    }
}

fn copy_working_tree(folder: &Path) -> Result<()> {
    let files = git().args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).read()?;
    let source = cargo::workspace();
    for file in files.split('\0').filter(|file| source.join(file).is_file()) {
        fs::create_dir_all(folder.join(file).parent().expect("a file has a folder"))?;
        fs::copy(source.join(file), folder.join(file))?;
    }
    Ok(())
}

fn unpack(commit: &str, folder: &Path) -> Result<()> {
    git().args(["cat-file", "-e", commit]).read().with_context(|| {
        format!("this checkout lacks the commit {commit}; if it is a shallow clone, run `git fetch --unshallow`")
    })?;
    let archive = tempfile::NamedTempFile::new()?;
    git().args(["archive", "--format=tar", "--output"]).arg(archive.path()).arg(commit).read()?;
    // With the commit's date on the files, Cargo could take the build of another commit for theirs.
    Command::new("tar").current_dir(folder).args(["--extract", "--touch", "--file"]).arg(archive.path()).read()?;
    Ok(())
}

fn git() -> Command {
    let mut git = Command::new("git");
    git.current_dir(cargo::workspace());
    git
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_commit_is_named_with_the_way_to_get_it() {
        let (commit, folder) = ("1".repeat(40), tempfile::tempdir().unwrap());
        let error = unpack(&commit, folder.path()).unwrap_err().to_string();
        assert!(error.contains(&commit) && error.contains("git fetch --unshallow"), "{error}");
    }
}
