//! What the kubelet mounts for the launcher, and refreshes while the pod runs.

use std::path::{Path, PathBuf};
use std::{fs, io};

use rackwright_core::engine::BUNDLE_DIRECTORY;
use rackwright_core::internal::{MOUNTED_DIRECTORY, RECORD_KEY, ROSTER_KEY, Record, SETTINGS_FILE};
use rackwright_core::stored::{LaunchSettings, Roster, SecretData};
use serde::de::DeserializeOwned;

use super::error::{Error, failed_to};

#[derive(PartialEq)]
pub struct Mounted {
    pub roster: Roster,
    pub bundle: SecretData,
}

impl Mounted {
    pub fn read() -> Result<Self, Error> {
        Ok(Self { roster: roster()?, bundle: bundle()? })
    }
}

pub fn roster() -> Result<Roster, Error> {
    match json(ROSTER_KEY) {
        // The record's ConfigMap is missing, so nobody has a permit.
        Err(Error::Io(_, error)) if error.kind() == io::ErrorKind::NotFound => Ok(Roster::default()),
        read => read,
    }
}

pub fn record() -> Result<Record, Error> {
    json(RECORD_KEY)
}

pub fn settings() -> Result<LaunchSettings, Error> {
    json(SETTINGS_FILE)
}

/// The kubelet writes each edition of a mount into a new folder, swaps the link `..data`, and deletes the old folder.
fn edition(mount: &str) -> io::Result<PathBuf> {
    Ok(Path::new(mount).join(fs::read_link(Path::new(mount).join("..data"))?))
}

pub fn bundle_edition() -> io::Result<PathBuf> {
    edition(BUNDLE_DIRECTORY)
}

/// They differ once anything that is mounted does.
pub fn editions() -> Option<[PathBuf; 2]> {
    Some([edition(MOUNTED_DIRECTORY).ok()?, bundle_edition().ok()?])
}

/// A reading counts if the edition stayed the same.
pub fn bundle() -> Result<SecretData, Error> {
    let unreadable = || failed_to(format!("read {BUNDLE_DIRECTORY}"));
    loop {
        let before = bundle_edition().map_err(unreadable())?;
        let files = read_folder(&before);
        if bundle_edition().map_err(unreadable())? == before {
            return files.map_err(unreadable());
        }
    }
}

fn read_folder(folder: &Path) -> io::Result<SecretData> {
    let mut files = SecretData::default();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        files.set(entry.file_name().to_string_lossy(), fs::read(entry.path())?);
    }
    Ok(files)
}

fn json<T: DeserializeOwned>(file: &str) -> Result<T, Error> {
    let path = Path::new(MOUNTED_DIRECTORY).join(file);
    let bytes = fs::read(&path).map_err(failed_to(format!("read {}", path.display())))?;
    serde_json::from_slice(&bytes).map_err(|error| Error::Parse(file.to_owned(), error))
}
