//! Working on many chunks at once.

use futures::{StreamExt, TryStreamExt, stream};
use sha2::{Digest, Sha256};

/// A chunk is held in blocks, since whole ones would leave holes in the heap that no other fits.
pub const BLOCK_BYTES: u64 = 256 << 10;
const MOST_REQUESTS: usize = 16;

/// Gives the results in the order of the work, each piece of which comes with its length.
pub async fn each<T, Work: Future<Output = Result<T, String>>>(
    work: impl Iterator<Item = (u64, Work)>,
    done: impl Fn(u64),
) -> Result<Vec<T>, String> {
    let done = &done;
    let counted = work.map(async |(bytes, work)| work.await.inspect(|_| done(bytes)));
    stream::iter(counted).buffered(MOST_REQUESTS).try_collect().await
}

pub fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// The launcher has one thread, which must go on answering the probe.
pub async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
