//! Replicas that take turns validate a snapshot each. If their repair fails or is stopped, Cassandra keeps it until the
//! next start, and with it every file that has been compacted away since. On 5.0 no call removes it.

use std::path::Path;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use glob::{Pattern, glob};
use serde::Deserialize;

/// Far longer than a segment takes. A repair that does miss its snapshot reads the live files.
const ABANDONED_AFTER: Duration = Duration::from_hours(1);

#[derive(Deserialize)]
struct Manifest {
    ephemeral: bool,
}

pub fn remove_abandoned(directory: &Path, now: SystemTime) -> io::Result<()> {
    let pattern = format!("{}/data/*/*/snapshots/*", Pattern::escape(&directory.to_string_lossy()));
    let is_old =
        |folder: &Path| folder.metadata().and_then(|it| it.modified()).is_ok_and(|at| at + ABANDONED_AFTER < now);
    let snapshots = glob(&pattern).map_err(io::Error::other)?.flatten();
    snapshots.filter(|folder| is_old(folder) && is_of_a_repair(folder)).try_for_each(fs::remove_dir_all)
}

/// 4.1 marks it with a file, and 5.0 in its manifest.
fn is_of_a_repair(folder: &Path) -> bool {
    let manifest = || serde_json::from_slice::<Manifest>(&fs::read(folder.join("manifest.json")).ok()?).ok();
    folder.join("ephemeral.snapshot").exists() || manifest().is_some_and(|manifest| manifest.ephemeral)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_old_snapshots_of_repairs_go() {
        let volume = tempfile::tempdir().unwrap();
        let folder = volume.path().join("data/shop/orders-1/snapshots");
        let files = [
            ("repair-4", "ephemeral.snapshot", ""),
            ("repair-5", "manifest.json", r#"{"ephemeral": true}"#),
            ("backup-4", "manifest.json", r#"{"files": []}"#),
            ("backup-5", "manifest.json", r#"{"ephemeral": false}"#),
            ("cut-short", "manifest.json", "{"),
        ];
        for (snapshot, file, text) in files {
            fs::create_dir_all(folder.join(snapshot)).unwrap();
            fs::write(folder.join(snapshot).join(file), text).unwrap();
        }
        let left_after = |minutes| {
            remove_abandoned(volume.path(), SystemTime::now() + Duration::from_mins(minutes)).unwrap();
            Vec::from_iter(files.iter().map(|(snapshot, ..)| *snapshot).filter(|it| folder.join(it).exists()))
        };
        assert_eq!(left_after(59).len(), files.len());
        assert_eq!(left_after(61), ["backup-4", "backup-5", "cut-short"]);
    }
}
