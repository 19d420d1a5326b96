//! Copies of the image's folders, which is read-only: those that a start changes, and a server's own configuration.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rackwright_core::internal::COPIES_DIRECTORY;

use super::error::{Error, failed_to};

/// The kubelet swaps this link to change all the files of a ConfigMap or a Secret at once.
const EDITION_LINK: &str = "..data";

/// Runs in the init container, where the image's own folders can still be seen.
pub fn copy_folders(folders: &[String]) -> Result<(), Error> {
    folders.iter().enumerate().try_for_each(|(at, folder)| {
        let to = Path::new(COPIES_DIRECTORY).join(at.to_string());
        copy_missing(Path::new(folder), &to).map_err(failed_to(format!("copy {folder}")))
    })
}

/// A copy outlives its container. So its first start lists what is there, and later ones remove what has been added.
pub fn reset(folders: &[String], list: &Path) -> io::Result<()> {
    let mut present = Vec::new();
    for folder in folders {
        present.extend(fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?);
    }
    let original: Vec<PathBuf> = match fs::read(list) {
        Err(error) if error.kind() == ErrorKind::NotFound => return replace(list, &serde_json::to_vec(&present)?),
        text => serde_json::from_slice(&text?)?,
    };
    let mut added = present.iter().filter(|path| !original.contains(path));
    added.try_for_each(|path| if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) })
}

pub fn copy_missing(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        fs::create_dir_all(to)?;
        names_in(from)?.iter().try_for_each(|name| copy_missing(&from.join(name), &to.join(name)))
    } else if to.exists() {
        Ok(())
    } else {
        // The server's tools write to some of these, such as its keystore.
        fs::copy(from, to)?;
        let mode = to.metadata()?.permissions().mode() | 0o600;
        fs::set_permissions(to, fs::Permissions::from_mode(mode))
    }
}

/// Brings what is mounted in a subfolder up to date, such as a list of synonyms. The folder's own files may be ours.
pub fn refresh_mounted(from: &Path, to: &Path) -> io::Result<()> {
    for name in names_in(from)?.iter().filter(|name| from.join(name).is_dir()) {
        let (from, to) = (from.join(name), to.join(name));
        if from.join(EDITION_LINK).exists() { overwrite(&from, &to)? } else { refresh_mounted(&from, &to)? }
    }
    Ok(())
}

fn overwrite(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        fs::create_dir_all(to)?;
        return names_in(from)?.iter().try_for_each(|name| overwrite(&from.join(name), &to.join(name)));
    }
    let bytes = fs::read(from)?;
    if fs::read(to).is_ok_and(|copy| copy == bytes) { Ok(()) } else { replace(to, &bytes) }
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let partial = path.with_added_extension("partial");
    fs::write(&partial, bytes).and_then(|()| fs::rename(partial, path))
}

/// Without the kubelet's own, which hold each file once more.
fn names_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    Ok(names.into_iter().filter(|name| !name.as_encoded_bytes().starts_with(b"..")).map(PathBuf::from).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(path: &Path, text: &str) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    #[test]
    fn a_later_start_finds_the_folder_as_the_first_did() {
        let root = tempfile::tempdir().unwrap();
        let (plugins, list) = (root.path().join("plugins"), root.path().join("list"));
        let folders = [plugins.display().to_string()];
        write(&plugins.join("security/a.jar"), "");
        reset(&folders, &list).unwrap();
        write(&plugins.join(".installing-1/b.jar"), "");
        reset(&folders, &list).unwrap();
        assert_eq!(names_in(&plugins).unwrap(), [Path::new("security")]);
    }

    #[test]
    fn only_what_is_mounted_is_copied_again() {
        let root = tempfile::tempdir().unwrap();
        let (image, copy) = (root.path().join("image"), root.path().join("copy"));
        let files = ["server.yml", "security/users.yml", "analysis/words/..data/a.txt", "analysis/words/a.txt"];
        files.iter().for_each(|file| write(&image.join(file), "old"));
        copy_missing(&image, &copy).unwrap();
        files.iter().for_each(|file| write(&image.join(file), "new"));
        refresh_mounted(&image, &copy).unwrap();
        assert_eq!(
            files.map(|file| fs::read_to_string(copy.join(file)).unwrap_or_default()),
            ["old", "old", "", "new"]
        );
    }
}
