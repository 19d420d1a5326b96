//! A member's volume. The stamp lies inside the folder that holds the data, so that the two are moved,
//! copied and lost together.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rackwright_core::internal::CURRENT_FOLDER;
use rackwright_core::stored::Stamp;

use super::error::{Error, failed_to};

const STAMP_FILE: &str = "stamp.json";

pub struct Volume {
    root: PathBuf,
}

impl Volume {
    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    pub fn current(&self) -> PathBuf {
        self.root.join(CURRENT_FOLDER)
    }

    /// The bytes in use, and their percentage of the room that the server may use, as `df` gives them.
    pub fn usage(&self) -> Option<(u64, u8)> {
        let room = rustix::fs::statvfs(&self.root).ok()?;
        let used = room.f_blocks.saturating_sub(room.f_bfree);
        let percent = (u128::from(used) * 100).checked_div(u128::from(used) + u128::from(room.f_bavail))?;
        Some((used.saturating_mul(room.f_frsize), percent.try_into().ok()?))
    }

    /// The volume's identity. One that has none, or a damaged one, gets a new one, which has no permit.
    pub fn stamp(&self) -> Result<Stamp, Error> {
        let path = self.current().join(STAMP_FILE);
        let stored = match fs::read(&path) {
            Ok(bytes) => serde_json::from_slice(&bytes).ok(),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(failed_to(format!("read {}", path.display()))(error)),
        };
        if let Some(stamp) = stored {
            return Ok(stamp);
        }
        let entries = fs::create_dir_all(self.current()).and_then(|()| fs::read_dir(self.current()));
        let used = entries.map_err(failed_to(format!("open {}", self.current().display())))?.next().is_some();
        self.save(Stamp { volume: format!("{:032x}", rand::random::<u128>()), used, ..Stamp::default() })
    }

    pub fn mark_used(&self, stamp: Stamp) -> Result<Stamp, Error> {
        if stamp.used { Ok(stamp) } else { self.save(Stamp { used: true, ..stamp }) }
    }

    pub fn save(&self, stamp: Stamp) -> Result<Stamp, Error> {
        self.write(&self.current().join(STAMP_FILE), &serde_json::json!(stamp).to_string())?;
        Ok(stamp)
    }

    /// Moves the data to a folder of its own on the same volume, and says where.
    pub fn set_aside(&self, stamp: &Stamp) -> Result<PathBuf, Error> {
        let folder = self.root.join(format!("set-aside-{}", stamp.volume));
        fs::rename(self.current(), &folder).map_err(failed_to(format!("move the old data to {}", folder.display())))?;
        Ok(folder)
    }

    /// Removes all that an earlier start of the container left.
    pub fn clear(&self) -> Result<(), Error> {
        let remove = |path: PathBuf| if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        let cleared =
            fs::read_dir(&self.root).and_then(|mut entries| entries.try_for_each(|entry| remove(entry?.path())));
        cleared.map_err(failed_to(format!("clear {}", self.root.display())))
    }

    /// Writes a file whole or not at all, and so that it survives a power cut.
    pub fn write(&self, path: &Path, text: &str) -> Result<(), Error> {
        let folder = path.parent().unwrap_or(&self.root);
        let write = || -> io::Result<()> {
            fs::create_dir_all(folder)?;
            // Not in `current`, where one left by a crash would look like data. A link leads to another volume.
            let beside = if folder.is_symlink() { folder } else { &self.root };
            let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o660)).tempfile_in(beside)?;
            file.write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            file.persist(path)?;
            folder
                .ancestors()
                .take_while(|folder| folder.starts_with(&self.root))
                .try_for_each(|folder| File::open(folder)?.sync_all())
        };
        write().map_err(failed_to(format!("write {}", path.display())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_volume_keeps_its_identity_until_it_is_wiped() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("lost+found")).unwrap();
        let volume = Volume::at(root.path());
        let first = volume.stamp().unwrap();
        assert!(!first.used);
        assert_eq!(volume.mark_used(first.clone()).unwrap(), volume.stamp().unwrap());
        assert_eq!(volume.stamp().unwrap(), Stamp { used: true, ..first.clone() });

        fs::remove_dir_all(volume.current()).unwrap();
        let second = volume.stamp().unwrap();
        assert!(!second.used && second.volume != first.volume);
    }

    #[test]
    fn data_under_a_damaged_stamp_counts_as_used_and_is_set_aside_whole() {
        let root = tempfile::tempdir().unwrap();
        let volume = Volume::at(root.path());
        volume.write(&volume.current().join("log/1"), "acknowledged").unwrap();
        volume.write(&volume.current().join(STAMP_FILE), "{").unwrap();
        let stamp = volume.stamp().unwrap();
        assert!(stamp.used);

        let folder = volume.set_aside(&stamp).unwrap();
        assert_eq!(fs::read_to_string(folder.join("log/1")).unwrap(), "acknowledged");
        assert!(!volume.stamp().unwrap().used);
    }
}
