//! Reading all of a backup, and holding it against its hashes.

use std::sync::atomic::{AtomicU64, Ordering};

use rackwright_core::stored::Manifest;

use crate::Progress;
use crate::chunks;
use crate::folder::{Flaw, Folder};

impl Folder<'_> {
    /// Gives a sentence for each object that is missing or damaged.
    pub async fn verify(&self, manifest: &Manifest, progress: Progress<'_>) -> Result<Vec<String>, String> {
        let (done, mut found) = (AtomicU64::new(0), Vec::new());
        let count = |bytes| progress(done.fetch_add(bytes, Ordering::Relaxed) + bytes, manifest.bytes());
        for listed in &manifest.parts {
            let part = match self.part(&manifest.id, &listed.member, &listed.sha256).await {
                Ok(part) => part,
                Err(flaw) => {
                    found.extend(flaw.into_damage()?);
                    continue;
                }
            };
            let check = async |span| {
                self.chunk(&listed.member, span, |_, _| Ok(())).await.err().map_or(Ok(None), Flaw::into_damage)
            };
            found.extend(
                chunks::each(part.spans().map(|span| (span.length, check(span))), &count).await?.into_iter().flatten(),
            );
            if let Some(snapshot) = &part.snapshot {
                found.extend(self.verify_snapshot(snapshot, &count).await?);
            }
        }
        found.dedup();
        Ok(found)
    }
}
