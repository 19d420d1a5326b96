//! Bringing parts of a backup onto a volume. It succeeds only once all that is there matches its hashes.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::num::NonZero;
use std::os::unix::fs::FileExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::fs::Advice;
use sha2::{Digest, Sha256};

use crate::Progress;
use crate::chunks::{self, aside};
use crate::folder::Folder;
use crate::part::{self, Part, Span};

impl Folder<'_> {
    /// `shares` has places among the manifest's parts, each with the folder for its files. What is there already and
    /// is right is not fetched again.
    pub async fn fetch(&self, backup: &str, shares: &[(usize, PathBuf)], progress: Progress<'_>) -> Result<(), String> {
        let manifest = self.manifest(backup).await?;
        let listed = shares.iter().map(|(at, to)| Some((manifest.parts.get(*at)?, to))).collect::<Option<Vec<_>>>();
        let listed = listed.ok_or("the manifest has changed since the restore began")?;
        let (done, total) = (AtomicU64::new(0), listed.iter().map(|(part, _)| part.bytes).sum());
        let count = |bytes| progress(done.fetch_add(bytes, Ordering::Relaxed) + bytes, total);
        for (listed, to) in listed {
            let part = self.part(backup, &listed.member, &listed.sha256).await?;
            let (resumes, root) = (to.exists(), to.clone());
            let part = aside(move || lay_out(&part, &root).map(|()| part)).await.map_err(unwritable)?;
            let work = part.spans().map(|span| (span.length, self.fetch_chunk(&listed.member, span, to, resumes)));
            chunks::each(work, &count).await?;
            let root = to.clone();
            aside(move || Ok(rustix::fs::syncfs(File::open(root)?)?)).await.map_err(unwritable)?;
        }
        Ok(())
    }

    async fn fetch_chunk(&self, member: &str, span: Span<'_>, to: &Path, resumes: bool) -> Result<(), String> {
        let (path, Span { offset, length, .. }) = (to.join(&span.file.path), span);
        if resumes {
            let path = path.clone();
            let present = aside(move || {
                let (mut file, mut hash) = (File::open(path)?, Sha256::new());
                file.seek(SeekFrom::Start(offset))?;
                io::copy(&mut file.take(length), &mut hash).map(|_| format!("{:x}", hash.finalize()))
            });
            if present.await.is_ok_and(|hash| hash == part::split(span.name).1) {
                return Ok(());
            }
        }
        let file = Arc::new(aside(move || File::options().write(true).open(path)).await.map_err(unwritable)?);
        let target = file.clone();
        self.chunk(member, span, move |bytes, at| target.write_all_at(bytes, at).map_err(unwritable)).await?;
        // This has the disk begin to write now, and not only at the end.
        let advised = aside(move || rustix::fs::fadvise(file, offset, NonZero::new(length), Advice::DontNeed));
        advised.await.map_err(|error| unwritable(error.into()))
    }
}

/// Makes each file. Whoever can write to the store must not be able to write outside `root`.
fn lay_out(part: &Part, root: &Path) -> io::Result<()> {
    fs::create_dir_all(root)?;
    for file in &part.files {
        if !Path::new(&file.path).components().all(|it| matches!(it, Component::Normal(_))) {
            return Err(io::Error::other(format!("the backup has a file at {:?}", file.path)));
        }
        let path = root.join(&file.path);
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        File::options().create(true).append(true).open(path)?;
    }
    Ok(())
}

fn unwritable(error: io::Error) -> String {
    format!("cannot write to the volume: {error}")
}
