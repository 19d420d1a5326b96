//! Checking a snapshot that OpenSearch or Elasticsearch has written. Each of its blobs ends as a Lucene file does, in a
//! checksum of all that comes before.

use std::io::Read;

use flate2::read::DeflateDecoder;
use futures::TryStreamExt;
use rackwright_core::engine::RepositorySnapshot;
use serde::Deserialize;

use crate::chunks;
use crate::folder::{Flaw, Folder};

const CHECKSUM_BYTES: usize = 8;
const FOOTER_BYTES: usize = 16;
/// What the name of a blob begins with. A file of another name is held in its shard's list itself.
const BLOB_PREFIX: &str = "__";

#[derive(Deserialize)]
struct ShardList {
    files: Vec<ShardFile>,
}

#[derive(Deserialize)]
struct ShardFile {
    name: String,
    length: u64,
    part_size: Option<u64>,
}

impl Folder<'_> {
    pub(crate) async fn verify_snapshot(
        &self,
        snapshot: &RepositorySnapshot,
        count: &impl Fn(u64),
    ) -> Result<Vec<String>, String> {
        let (root, own_name) = (self.repository(), format!("snap-{}.dat", snapshot.uuid));
        let present = self.store.list(&root).await?;
        let shards = Vec::from_iter(present.keys().filter_map(|name| name.strip_suffix(&own_name)?.strip_suffix('/')));
        let mut found = Vec::from_iter((shards.len() < snapshot.shards).then(|| {
            format!("{root} has the file {own_name} for {} of the snapshot's {} shards", shards.len(), snapshot.shards)
        }));
        found.extend(self.verify_index(present.keys(), &snapshot.uuid).await?);

        // OpenSearch 3 puts a hash before a shard's path.
        let is_of_a_shard = |index: &str| shards.iter().any(|shard| shard.contains(&format!("{index}/")));
        let of_indices =
            present.keys().filter(|name| name.split_once("/meta-").is_some_and(|(index, _)| is_of_a_shard(index)));
        let metadata = [own_name.clone(), format!("meta-{}.dat", snapshot.uuid)].into_iter().chain(of_indices.cloned());
        let mut files = Vec::from_iter(metadata.map(|name| (0, vec![format!("{root}/{name}")])));
        for shard in shards {
            match self.shard_list(&format!("{root}/{shard}/{own_name}")).await {
                Ok(list) => {
                    let stored = list.files.iter().filter(|file| file.name.starts_with(BLOB_PREFIX));
                    files.extend(stored.map(|file| (file.length, file.blobs(&format!("{root}/{shard}")))));
                }
                Err(flaw) => found.extend(flaw.into_damage()?),
            }
        }
        let check = async |blobs| self.check_blobs(blobs).await.err().map_or(Ok(None), Flaw::into_damage);
        let work = files.iter().map(|(length, blobs)| (*length, check(blobs)));
        found.extend(chunks::each(work, count).await?.into_iter().flatten());
        Ok(found)
    }

    /// The newest `index-N` is JSON with no checksum, and lists the snapshots that there are.
    async fn verify_index(&self, names: impl Iterator<Item = &String>, uuid: &str) -> Result<Option<String>, String> {
        let newest = names.filter_map(|name| name.strip_prefix("index-")?.parse::<u64>().ok()).max();
        let key = format!("{}/index-{}", self.repository(), newest.unwrap_or_default());
        let index: serde_json::Value = match self.read(&key).await {
            Ok(bytes) => serde_json::from_slice(&bytes).unwrap_or_default(),
            Err(flaw) => return flaw.into_damage(),
        };
        let is_listed = index["snapshots"].as_array().is_some_and(|all| all.iter().any(|it| it["uuid"] == uuid));
        Ok((!is_listed).then(|| format!("{key} is damaged, or does not list the snapshot")))
    }

    async fn shard_list(&self, key: &str) -> Result<ShardList, Flaw> {
        self.check_blobs(&[key.to_owned()]).await?;
        let unknown = || Flaw::Unreachable(format!("{key} is whole, and of a format that this release cannot read"));
        decode(&self.read(key).await?).ok_or_else(unknown)
    }

    /// These are the pieces of one file.
    async fn check_blobs(&self, keys: &[String]) -> Result<(), Flaw> {
        let (mut checksum, mut unhashed) = (crc32fast::Hasher::new(), Vec::new());
        for key in keys {
            let pieces = self.store.open(key).await.map_err(Flaw::Unreachable)?;
            let mut pieces = pieces.ok_or_else(|| Flaw::Damage(format!("{key} is missing")))?;
            while let Some(piece) = pieces.try_next().await.map_err(Flaw::Unreachable)? {
                unhashed.extend(piece);
                checksum.update(unhashed.drain(..unhashed.len().saturating_sub(CHECKSUM_BYTES)).as_slice());
            }
        }
        let is_whole = unhashed == u64::from(checksum.finalize()).to_be_bytes();
        is_whole
            .then_some(())
            .ok_or_else(|| Flaw::Damage(format!("{} does not match its checksum", keys.join(" with "))))
    }
}

impl ShardFile {
    fn blobs(&self, folder: &str) -> Vec<String> {
        match self.part_size.filter(|size| *size > 0).map_or(1, |size| self.length.div_ceil(size)) {
            0 | 1 => vec![format!("{folder}/{}", self.name)],
            parts => (0..parts).map(|at| format!("{folder}/{}.part{at}", self.name)).collect(),
        }
    }
}

/// A header of a magic number, a name after its length, and a version; then Smile, which may be deflated.
fn decode(blob: &[u8]) -> Option<ShardList> {
    let body = blob.get(4 + 1 + usize::from(*blob.get(4)?) + 4..blob.len().checked_sub(FOOTER_BYTES)?)?;
    let Some(deflated) = body.strip_prefix(b"DFL\0") else { return serde_smile::from_slice(body).ok() };
    let mut smile = Vec::new();
    DeflateDecoder::new(deflated).read_to_end(&mut smile).ok()?;
    serde_smile::from_slice(&smile).ok()
}
