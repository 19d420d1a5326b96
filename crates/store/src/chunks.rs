//! Working on many chunks at once, within a bound on memory.

use futures::{StreamExt, TryStreamExt, stream};
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;

use crate::part::CHUNK_BYTES;

/// Three whole chunks, and small files beside them.
const MOST_BYTES: u64 = 3 * CHUNK_BYTES + (2 << 20);
/// A chunk is held in blocks, since whole ones would leave holes in the heap that no other fits.
pub const BLOCK_BYTES: u64 = 256 << 10;
/// Most of Cassandra's files are small.
const MOST_REQUESTS: usize = 16;

/// Gives the results in the order of the work, each piece of which comes with the bytes that it holds meanwhile.
pub async fn each<T, Work: Future<Output = Result<T, String>>>(
    work: impl Iterator<Item = (u64, Work)>,
    done: impl Fn(u64),
) -> Result<Vec<T>, String> {
    let (room, done) = (&Semaphore::new(MOST_BYTES as usize), &done);
    let bounded = work.map(async |(bytes, work)| {
        let _held = room.acquire_many(bytes.min(CHUNK_BYTES) as u32).await;
        work.await.inspect(|_| done(bytes))
    });
    stream::iter(bounded).buffered(MOST_REQUESTS).try_collect().await
}

pub fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// The launcher has one thread, which must go on answering the probe.
pub async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
