//! Storing one member's part: the chunks that the store lacks, and then the list of its files.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use object_store::PutPayload;
use rackwright_core::engine::{LocalFile, Taken};
use rackwright_core::stored::Seat;
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;

use crate::Progress;
use crate::chunks::{self, BLOCK_BYTES, aside, sha256};
use crate::folder::{Flaw, Folder};
use crate::part::{self, Part, StoredFile};

/// A chunk is named by its hash, so all of it is read before any is sent. This fits three, and small files beside them.
const MOST_BYTES: u64 = 3 * part::CHUNK_BYTES + (2 << 20);

impl Folder<'_> {
    pub async fn has_part(&self, backup: &str, member: &str) -> Result<bool, String> {
        Ok(!self.store.list(&self.key(&format!("parts/{backup}/{member}"))).await?.is_empty())
    }

    /// It shares chunks with `base` alone, since a sweep may be deleting any other.
    pub async fn send(
        &self,
        backup: &str,
        base: Option<&str>,
        seat: &Seat,
        taken: Taken,
        progress: Progress<'_>,
    ) -> Result<(), String> {
        let member = seat.name.as_str();
        let present = self.store.list(&self.key(&format!("chunks/{member}"))).await?;
        let base = self.earlier_part(base, member).await?.unwrap_or_default();
        let mut files = described(&taken.files, &base, &present).await?;

        let shared = base.spans().filter(|span| present.get(span.name) == Some(&span.length)).map(|span| span.name);
        let resumed = present.keys().map(String::as_str).filter(|name| part::split(name).0 == backup);
        let known = &HashMap::<_, _>::from_iter(shared.chain(resumed).map(|name| (part::split(name).1, name)));
        let unread = Vec::from_iter(files.iter_mut().zip(&taken.files).filter(|(file, _)| file.chunks.is_empty()));
        let cuts = unread.iter().flat_map(|(_, local)| part::cuts(local.length).map(move |cut| (*local, cut)));
        let room = &Semaphore::new(MOST_BYTES as usize);
        let work = cuts.map(|(local, (offset, length))| {
            (length, async move {
                let _held = room.acquire_many(length as u32).await;
                let (hash, bytes) = read(local.source.clone(), offset, length).await.map_err(unreadable(local))?;
                if let Some(name) = known.get(hash.as_str()) {
                    return Ok((*name).to_owned());
                }
                let name = format!("{backup}/{hash}");
                self.store.put(&self.chunk_key(member, &name), bytes).await.map(|()| name)
            })
        });
        let (done, total) = (AtomicU64::new(0), unread.iter().map(|(file, _)| file.length).sum());
        let count = |bytes| progress(done.fetch_add(bytes, Ordering::Relaxed) + bytes, total);
        let mut names = chunks::each(work, count).await?.into_iter();
        for (file, _) in unread {
            file.chunks.extend(names.by_ref().take(part::cuts(file.length).count()));
        }

        let Taken { facts, schema, snapshot, .. } = taken;
        let part = Part { group: seat.group.clone(), rack: seat.rack.clone(), facts, schema, snapshot, files };
        let text = serde_json::to_vec(&part).expect("a part is JSON");
        self.store.put(&self.key(&format!("parts/{}", Self::part_name(backup, member, &sha256(&text)))), text).await
    }

    /// A damaged one only means that everything is sent.
    async fn earlier_part(&self, base: Option<&str>, member: &str) -> Result<Option<Part>, String> {
        let Some(base) = base else { return Ok(None) };
        let read = async {
            let manifest = self.manifest(base).await?;
            let Some(own) = manifest.parts.iter().find(|part| part.member == member) else { return Ok(None) };
            self.part(base, member, &own.sha256).await.map(Some)
        };
        match read.await {
            Err(Flaw::Damage(_)) => Ok(None),
            read => Ok(read?),
        }
    }
}

/// Those that are as they were in `base` have their chunks already.
async fn described(
    files: &[LocalFile],
    base: &Part,
    present: &BTreeMap<String, u64>,
) -> Result<Vec<StoredFile>, String> {
    let files = files.to_vec();
    let describe = |local: LocalFile| {
        let it = local.source.metadata().map_err(unreadable(&local))?;
        let identity = format!("{}@{}.{:09}", it.ino(), it.mtime(), it.mtime_nsec());
        Ok(StoredFile { path: local.path, length: local.length, identity, chunks: Vec::new() })
    };
    let mut files = aside(move || files.into_iter().map(describe).collect::<Result<Vec<_>, String>>()).await?;
    let is_there = |file: &&StoredFile| file.spans().all(|span| present.get(span.name) == Some(&span.length));
    let earlier = HashMap::<_, _>::from_iter(base.files.iter().filter(is_there).map(|file| (&file.path, file)));
    for file in &mut files {
        if let Some(same) =
            earlier.get(&file.path).filter(|it| (it.length, &it.identity) == (file.length, &file.identity))
        {
            file.chunks.clone_from(&same.chunks);
        }
    }
    Ok(files)
}

async fn read(source: PathBuf, offset: u64, length: u64) -> io::Result<(String, PutPayload)> {
    // Made on this thread, since each has a heap of its own.
    let block = |at: u64| (offset + at, vec![0; BLOCK_BYTES.min(length - at) as usize]);
    let mut blocks = Vec::from_iter((0..length).step_by(BLOCK_BYTES as usize).map(block));
    aside(move || {
        let (file, mut hash) = (File::open(source)?, Sha256::new());
        for (at, block) in &mut blocks {
            file.read_exact_at(block, *at)?;
            hash.update(block);
        }
        Ok((
            format!("{:x}", hash.finalize()),
            blocks.into_iter().flat_map(|(_, block)| PutPayload::from(block)).collect(),
        ))
    })
    .await
}

fn unreadable(file: &LocalFile) -> impl FnOnce(io::Error) -> String {
    move |error| format!("cannot read {}: {error}", file.path)
}
