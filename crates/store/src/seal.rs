//! Writing the manifest, which makes the parts a backup.

use std::collections::BTreeSet;

use rackwright_core::engine::Setback;
use rackwright_core::stored::{BackupPart, Manifest};

use crate::Progress;
use crate::folder::{Flaw, Folder};

impl Folder<'_> {
    /// Gives the manifest as it is stored. Every chunk that a part names is first seen to be there.
    pub async fn seal(
        &self,
        mut manifest: Manifest,
        senders: &BTreeSet<String>,
        progress: Progress<'_>,
    ) -> Result<Manifest, Setback> {
        let id = manifest.id.clone();
        if self.ids().await?.contains(&id) {
            return self.manifest(&id).await.map_err(for_good);
        }
        let (stored, mut schemas) = (self.store.list(&self.key(&format!("parts/{id}"))).await?, BTreeSet::new());
        for member in senders {
            let own =
                stored.keys().find_map(|name| name.strip_prefix(member)?.strip_prefix('/')?.strip_suffix(".json"));
            let sha256 = own.ok_or_else(|| Setback::Final(format!("the store lacks the part of {member}")))?;
            let part = self.part(&id, member, sha256).await.map_err(for_good)?;
            let present = self.store.list(&self.key(&format!("chunks/{member}"))).await?;
            if let Some(lost) = part.spans().find(|span| present.get(span.name) != Some(&span.length)) {
                return Err(Setback::Final(format!("the store lacks some of {} of {member}", lost.file.path)));
            }
            let (member, sha256, bytes, sent) = (member.clone(), sha256.to_owned(), part.bytes(), part.sent_by(&id));
            manifest.parts.push(BackupPart {
                member,
                group: part.group,
                rack: part.rack,
                sha256,
                bytes,
                sent,
                facts: part.facts,
            });
            schemas.insert(part.schema);
            progress(manifest.parts.len() as u64, senders.len() as u64);
        }
        if schemas.len() > 1 {
            return Err(Setback::Final("the schema changed while the members took their parts".to_owned()));
        }
        self.store.put(&self.manifest_key(&id), manifest.to_text().into_bytes()).await?;
        Ok(manifest)
    }
}

fn for_good(flaw: Flaw) -> Setback {
    match flaw {
        Flaw::Damage(message) => Setback::Final(message),
        Flaw::Unreachable(message) => Setback::Passing(message),
    }
}
