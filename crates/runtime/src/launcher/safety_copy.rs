//! The copy of a member's files that is set aside before a recovery changes them.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use tracing::info;

use super::error::{Error, failed_to};
use super::volume::Volume;

/// The folder appears only when it is whole, and is then never touched again.
pub async fn make(volume: &Volume, recovery: &str, immutable: &'static [&'static str]) -> Result<(), Error> {
    let current = volume.current();
    let folder = current.with_file_name(format!("before-recovery-{recovery}"));
    if folder.exists() {
        return Ok(());
    }
    info!(folder = %folder.display(), "setting a copy of the files aside");
    let (partial, failed) =
        (folder.with_extension("partial"), failed_to(format!("copy the files to {}", folder.display())));
    let copied = tokio::task::spawn_blocking(move || {
        if partial.exists() {
            fs::remove_dir_all(&partial)?;
        }
        copy(&current, &partial, immutable, false)?;
        fs::rename(partial, folder)
    });
    copied.await.unwrap_or_else(|panic| Err(panic.into())).map_err(failed)
}

fn copy(from: &Path, to: &Path, immutable: &[&str], links: bool) -> io::Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (name, source) = (entry.file_name(), entry.path());
        let target = to.join(&name);
        // The log may be behind a link.
        if source.is_dir() {
            copy(&source, &target, immutable, links || immutable.iter().any(|it| OsStr::new(it) == name))?;
        // An empty file may be a lock, which the two must not share.
        } else if links && entry.metadata()?.len() > 0 {
            fs::hard_link(source, target)?;
        } else {
            fs::copy(source, &target)?;
            File::open(target)?.sync_all()?;
        }
    }
    File::open(to)?.sync_all()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[tokio::test]
    async fn the_copy_keeps_what_the_server_changes_later() {
        let root = tempfile::tempdir().unwrap();
        let (volume, copy) = (Volume::at(root.path()), root.path().join("before-recovery-1"));
        let [log, segment] = ["log/1", "shard/index/a"].map(|path| volume.current().join(path));
        [&log, &segment].iter().for_each(|path| volume.write(path, "before").unwrap());
        fs::create_dir_all(copy.with_extension("partial").join("log")).unwrap();

        make(&volume, "1", &["index"]).await.unwrap();
        assert_eq!(segment.metadata().unwrap().nlink(), 2);
        fs::write(log, "after").unwrap();
        fs::remove_file(segment).unwrap();
        make(&volume, "1", &["index"]).await.unwrap();

        for path in ["log/1", "shard/index/a"] {
            assert_eq!(fs::read_to_string(copy.join(path)).unwrap(), "before");
        }
    }
}
