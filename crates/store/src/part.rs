//! One member's list of files. This is a stored format.

use rackwright_core::engine::RepositorySnapshot;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Each chunk of a file but the last is this long. So no request is large, and an upload that is cut off leaves nothing
/// behind that a sweep cannot see.
pub const CHUNK_BYTES: u64 = 8 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Part {
    pub group: String,
    pub rack: String,
    pub facts: Value,
    pub schema: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<RepositorySnapshot>,
    pub files: Vec<StoredFile>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredFile {
    pub path: String,
    pub length: u64,
    /// Its inode and the time of its last change. While they stay, it is not read again.
    pub identity: String,
    /// Each is `<id>/<sha256>`, with the id of the backup that sent it.
    pub chunks: Vec<String>,
}

/// One chunk of one file.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub file: &'a StoredFile,
    pub name: &'a str,
    pub offset: u64,
    pub length: u64,
}

/// The offset and the length of each chunk of a file.
pub fn cuts(length: u64) -> impl Iterator<Item = (u64, u64)> {
    (0..length.div_ceil(CHUNK_BYTES)).map(move |at| (at * CHUNK_BYTES, CHUNK_BYTES.min(length - at * CHUNK_BYTES)))
}

/// The id and the hash in a chunk's name.
pub fn split(name: &str) -> (&str, &str) {
    name.split_once('/').unwrap_or_default()
}

impl StoredFile {
    pub fn spans(&self) -> impl Iterator<Item = Span<'_>> {
        self.chunks.iter().zip(cuts(self.length)).map(|(name, (offset, length))| Span {
            file: self,
            name,
            offset,
            length,
        })
    }
}

impl Part {
    pub fn spans(&self) -> impl Iterator<Item = Span<'_>> {
        self.files.iter().flat_map(StoredFile::spans)
    }

    pub fn bytes(&self) -> u64 {
        self.snapshot.iter().map(|snapshot| snapshot.bytes).chain(self.files.iter().map(|file| file.length)).sum()
    }

    pub fn sent_by(&self, backup: &str) -> u64 {
        let own = self.spans().filter(|span| split(span.name).0 == backup).map(|span| span.length);
        self.snapshot.iter().map(|snapshot| snapshot.sent).chain(own).sum()
    }
}
