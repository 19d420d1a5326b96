//! Deleting expired backups, and whatever no backup that stays has any use for.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;

use glob::{Pattern, glob};
use rackwright_core::stored::{Expiry, Manifest};

use crate::chunks::aside;
use crate::folder::{Flaw, Folder};
use crate::part;

impl Folder<'_> {
    /// Gives the ids that stay. Manifests go first, so one that is cut off leaves no backup that lacks anything.
    pub async fn sweep(&self, expiry: &Expiry) -> Result<BTreeSet<String>, String> {
        let mut manifests = BTreeMap::new();
        for id in self.ids().await? {
            let manifest = self.manifest(&id).await.map_err(stops_sweep)?;
            manifests.insert(id, Manifest { spec: ().into(), ..manifest });
        }
        // So keys that may only read are found out now, and not by the next backup.
        self.store.put(&self.key("writable"), b"yes\n".to_vec()).await?;

        let parts = self.store.list(&self.key("parts")).await?;
        let is_whole = |manifest: &Manifest| Self::lacking(manifest, |name| parts.contains_key(name)).is_none();
        let wholeness = manifests.iter().map(|(id, manifest)| (id.clone(), is_whole(manifest))).collect();
        let expired = expiry.expired(&wholeness);
        self.store.delete(expired.iter().map(|id| self.manifest_key(id)).collect()).await?;
        manifests.retain(|id, _| !expired.contains(&id));

        let goes = |id: &str| expiry.covers(id) && !manifests.contains_key(id);
        let unlisted = parts.keys().filter(|name| goes(part::split(name).0));
        self.store.delete(unlisted.map(|name| self.key(&format!("parts/{name}"))).collect()).await?;
        for member in self.store.folders_in(&self.key("chunks")).await? {
            let mut needed = HashSet::new();
            for (id, manifest) in &manifests {
                let own = manifest.parts.iter().find(|part| part.member == member);
                let Some(own) = own.filter(|it| parts.contains_key(&Self::part_name(id, &member, &it.sha256))) else {
                    continue;
                };
                let part = self.part(id, &member, &own.sha256).await.map_err(stops_sweep)?;
                needed.extend(part.files.into_iter().flat_map(|file| file.chunks));
            }
            let present = self.store.list(&self.key(&format!("chunks/{member}"))).await?.into_keys();
            let unneeded = present.filter(|name| expiry.covers(part::split(name).0) && !needed.contains(name));
            self.store.delete(unneeded.map(|name| self.chunk_key(&member, &name)).collect()).await?;
        }
        self.remove_torn_chunks(expiry).await?;
        Ok(manifests.into_keys().collect())
    }

    /// In a folder, a write that is cut off leaves a file that no list shows.
    async fn remove_torn_chunks(&self, expiry: &Expiry) -> Result<(), String> {
        let Some(directory) = &self.store.directory else { return Ok(()) };
        let chunks = Pattern::escape(&directory.join(self.key("chunks")).to_string_lossy());
        let expiry = expiry.clone();
        let removed = aside(move || {
            let torn = glob(&format!("{chunks}/*/*/*#*")).expect("it is escaped").flatten();
            let sender = |file: &std::path::Path| Some(file.parent()?.file_name()?.to_str()?.to_owned());
            torn.filter(|file| sender(file).is_some_and(|id| expiry.covers(&id))).try_for_each(fs::remove_file)
        });
        removed.await.map_err(|error| format!("cannot delete from {}: {error}", self.store))
    }
}

/// What it names is unknown, so anything might be needed.
fn stops_sweep(flaw: Flaw) -> String {
    match flaw {
        Flaw::Damage(damage) => format!("nothing more expires until this is restored or deleted: {damage}"),
        Flaw::Unreachable(message) => message,
    }
}
