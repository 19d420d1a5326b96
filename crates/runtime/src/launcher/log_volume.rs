//! The volume of `storage.log`. The server's log folder is a link to a folder there that is named after the data's
//! volume, so no server starts on the log of another, and a link that leads nowhere shows that the log is lost.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rackwright_core::stored::Stamp;

pub struct LogVolume {
    pub root: PathBuf,
    /// The server's log folder.
    pub link: PathBuf,
}

impl LogVolume {
    /// Data without its log lacks acknowledged writes, so it is not the volume that has the permit. Nothing is
    /// written, and it is that volume again once the log is back.
    pub fn judge(&self, stamp: Stamp) -> Stamp {
        let is_lost = stamp.used && self.link.is_symlink() && !self.link.exists();
        if is_lost { Stamp { volume: format!("{}-without-log", stamp.volume), ..stamp } } else { stamp }
    }

    pub fn attach(&self, stamp: &Stamp) -> io::Result<()> {
        let target = self.root.join(&stamp.volume);
        fs::create_dir_all(&target)?;
        File::open(&self.root)?.sync_all()?;
        if !self.link.exists() {
            symlink(target, &self.link)?;
        }
        File::open(self.link.parent().unwrap_or(Path::new("/")))?.sync_all()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_is_a_stranger_for_as_long_as_its_log_is_missing() {
        let (data, disk) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let log = LogVolume { root: disk.path().into(), link: data.path().join("log") };
        let (empty, away) = (Stamp { volume: "one".into(), ..Stamp::default() }, disk.path().join("away"));
        let used = Stamp { used: true, ..empty.clone() };
        log.attach(&empty).unwrap();
        assert_eq!(log.judge(used.clone()), used);

        fs::rename(disk.path().join("one"), &away).unwrap();
        assert_ne!(log.judge(used.clone()).volume, used.volume);
        assert_eq!(log.judge(empty.clone()), empty);
        fs::rename(away, disk.path().join("one")).unwrap();
        assert_eq!(log.judge(used.clone()), used);
    }
}
