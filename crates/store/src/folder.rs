//! One cluster's folder in a store: what its objects are named, and reading them with their hashes checked.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt};
use rackwright_core::stored::{BackupPart, Manifest};
use sha2::{Digest, Sha256};

use crate::chunks::{BLOCK_BYTES, aside, sha256};
use crate::part::{self, Part, Span};
use crate::store::Store;

#[derive(Clone, Copy)]
pub struct Folder<'a> {
    pub store: &'a Store,
    pub path: &'a str,
}

/// Why an object is of no use.
pub(crate) enum Flaw {
    /// The store has answered, and the object is missing or is not what was written.
    Damage(String),
    Unreachable(String),
}

impl Flaw {
    /// A check goes on past damage, and ends where the store does not answer.
    pub fn into_damage(self) -> Result<Option<String>, String> {
        match self {
            Self::Damage(damage) => Ok(Some(damage)),
            Self::Unreachable(message) => Err(message),
        }
    }
}

impl From<Flaw> for String {
    fn from(flaw: Flaw) -> Self {
        let (Flaw::Damage(message) | Flaw::Unreachable(message)) = flaw;
        message
    }
}

impl Folder<'_> {
    pub(crate) fn key(&self, rest: &str) -> String {
        format!("{}/{rest}", self.path)
    }

    pub fn repository(&self) -> String {
        self.key("snapshots")
    }

    pub(crate) fn manifest_key(&self, id: &str) -> String {
        self.key(&format!("manifests/{id}.json"))
    }

    /// Under `parts`.
    pub(crate) fn part_name(id: &str, member: &str, sha256: &str) -> String {
        format!("{id}/{member}/{sha256}.json")
    }

    pub(crate) fn chunk_key(&self, member: &str, name: &str) -> String {
        self.key(&format!("chunks/{member}/{name}"))
    }

    /// Of the backups that have a manifest.
    pub(crate) async fn ids(&self) -> Result<BTreeSet<String>, String> {
        let names = self.store.list(&self.key("manifests")).await?.into_keys();
        Ok(names.filter_map(|name| Some(name.strip_suffix(".json")?.to_owned())).collect())
    }

    pub(crate) async fn manifest(&self, id: &str) -> Result<Manifest, Flaw> {
        let key = self.manifest_key(id);
        let manifest = Manifest::parse(&self.read(&key).await?).map_err(|why| Flaw::Damage(format!("{key} {why}")))?;
        (manifest.id == id).then_some(manifest).ok_or_else(|| Flaw::Damage(format!("{key} is another backup's")))
    }

    /// The first member whose part is not among these.
    pub(crate) fn lacking(manifest: &Manifest, has: impl Fn(&str) -> bool) -> Option<&BackupPart> {
        manifest.parts.iter().find(|part| !has(&Self::part_name(&manifest.id, &part.member, &part.sha256)))
    }

    pub(crate) async fn part(&self, id: &str, member: &str, sha256: &str) -> Result<Part, Flaw> {
        let key = self.key(&format!("parts/{}", Self::part_name(id, member, sha256)));
        let bytes = self.read_checked(&key, sha256).await?;
        serde_json::from_slice(&bytes).map_err(|error| Flaw::Damage(format!("{key} cannot be read: {error}")))
    }

    /// Hands each piece to `take`, with its place in the file. Only the end shows whether they were right.
    pub(crate) async fn chunk(
        &self,
        member: &str,
        span: Span<'_>,
        take: impl Fn(&[u8], u64) -> Result<(), String> + Clone + Send + 'static,
    ) -> Result<(), Flaw> {
        let key = self.chunk_key(member, span.name);
        let damaged = |how: &str| Flaw::Damage(format!("{} of {member}: {key} {how}", span.file.path));
        let mut pieces =
            self.store.open(&key).await.map_err(Flaw::Unreachable)?.ok_or_else(|| damaged("is missing"))?.fuse();
        let (mut hash, mut at, end) = (Sha256::new(), span.offset, span.offset + span.length);
        loop {
            let (take, start, mut block) = (take.clone(), at, Vec::new());
            while at - start < BLOCK_BYTES
                && let Some(piece) = pieces.try_next().await.map_err(Flaw::Unreachable)?
            {
                let length = piece.len() as u64;
                block.push((piece, at));
                at += length;
            }
            if block.is_empty() || at > end {
                let is_whole = at == end && format!("{:x}", hash.finalize()) == part::split(span.name).1;
                return if is_whole { Ok(()) } else { Err(damaged("does not match its hash")) };
            }
            let taken = aside(move || {
                block.iter().try_fold(hash, |hash, (piece, at)| take(piece, *at).map(|()| hash.chain_update(piece)))
            });
            hash = taken.await.map_err(Flaw::Unreachable)?;
        }
    }

    pub(crate) async fn read(&self, key: &str) -> Result<Vec<u8>, Flaw> {
        self.store.get(key).await.map_err(Flaw::Unreachable)?.ok_or_else(|| Flaw::Damage(format!("{key} is missing")))
    }

    async fn read_checked(&self, key: &str, expected: &str) -> Result<Vec<u8>, Flaw> {
        let bytes = self.read(key).await?;
        let (found, bytes) = aside(move || (sha256(&bytes), bytes)).await;
        (found == expected).then_some(bytes).ok_or_else(|| Flaw::Damage(format!("{key} does not match its hash")))
    }
}
