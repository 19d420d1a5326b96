//! The backup store, and the two promises about it. A part stands for a member's data with two chunks: one that it has
//! from its first backup on, and one that is new each time.

use std::collections::{BTreeMap, BTreeSet};

use rackwright_core::stored::{BackupPart, Expiry, Manifest, Seat};

#[derive(Clone, Debug, Default, Hash)]
pub struct Store {
    /// By path.
    pub folders: BTreeMap<String, Folder>,
    /// Whatever a restore asks for is there, and is of a cluster like the new one.
    pub has_any_backup: bool,
    /// The members that have yet to load their shares, or to restore a snapshot.
    pub unloaded: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, Hash)]
pub struct Folder {
    pub manifests: BTreeMap<String, Manifest>,
    /// By backup and member.
    parts: BTreeMap<(String, String), Part>,
    /// Each by the backup that sent it, and its member.
    pub chunks: BTreeSet<(String, String)>,
    /// The backups that status has called a success.
    pub reported: BTreeSet<String>,
    /// Those of them whose time was over when a sweep took them.
    expired: BTreeSet<String>,
}

#[derive(Clone, Debug, Hash)]
struct Part {
    listed: BackupPart,
    /// The backups that sent its chunks.
    origins: BTreeSet<String>,
    /// The members whose parts it needs beside it: those that shared the data when it was taken.
    peers: BTreeSet<String>,
}

/// What a sweep has found to delete. The store can change before it does so.
#[derive(Clone, Debug, Default, Hash)]
pub struct Garbage {
    backups: BTreeSet<String>,
    /// Those of them that `keep` has no place for, by a count of its own.
    due: BTreeSet<String>,
    chunks: BTreeSet<(String, String)>,
}

fn key(backup: &str, member: &str) -> (String, String) {
    (backup.to_owned(), member.to_owned())
}

impl Folder {
    pub fn has_part(&self, backup: &str, member: &str) -> bool {
        self.parts.contains_key(&key(backup, member))
    }

    pub fn send_chunk(&mut self, backup: &str, member: &str) {
        self.chunks.insert(key(backup, member));
    }

    pub fn send_part(&mut self, backup: &str, base: Option<&str>, seat: &Seat, peers: BTreeSet<String>) {
        let earlier =
            base.filter(|id| self.manifests.contains_key(*id)).and_then(|id| self.parts.get(&key(id, &seat.name)));
        let shared =
            earlier.and_then(|part| part.origins.first()).filter(|id| self.chunks.contains(&key(id, &seat.name)));
        let (member, group, rack) = (seat.name.clone(), seat.group.clone(), seat.rack.clone());
        let listed = BackupPart {
            member,
            group,
            rack,
            bytes: 2,
            sent: 2 - u64::from(shared.is_some()),
            ..BackupPart::default()
        };
        let origins = shared.cloned().into_iter().chain([backup.to_owned()]).collect();
        self.parts.insert(key(backup, &seat.name), Part { listed, origins, peers });
    }

    pub fn seal(&mut self, manifest: &Manifest, senders: &BTreeSet<String>) -> Result<&Manifest, String> {
        let parts = senders.iter().map(|member| self.parts.get(&key(&manifest.id, member)).map(|it| it.listed.clone()));
        let parts = parts.collect::<Option<_>>().ok_or("the store lacks a part")?;
        Ok(self.manifests.entry(manifest.id.clone()).or_insert(Manifest { parts, ..manifest.clone() }))
    }

    pub fn find_garbage(&self, expiry: &Expiry) -> Garbage {
        let is_whole = |it: &Manifest| it.parts.iter().all(|part| self.has_part(&it.id, &part.member));
        let wholeness = self.manifests.iter().map(|(id, manifest)| (id.clone(), is_whole(manifest))).collect();
        let expired = expiry.expired(&wholeness);
        let stays = |id: &String| self.manifests.contains_key(id) && !expired.contains(&id);
        let kept = self.parts.iter().filter(|((id, _), _)| stays(id));
        let needed =
            BTreeSet::from_iter(kept.flat_map(|((_, member), part)| part.origins.iter().map(|id| key(id, member))));
        let ids = self.manifests.keys().chain(self.parts.keys().map(|(id, _)| id));
        let is_due = |id: &&String| {
            let newer = self.manifests.keys().filter(|other| other > id && self.flaw_of(other).is_none()).count();
            let is_old = expiry.since.as_ref().map_or(expiry.last.is_some(), |since| *id < since);
            is_old && newer >= expiry.last.unwrap_or(1) as usize
        };
        Garbage {
            backups: ids.filter(|id| expiry.covers(id) && !stays(id)).cloned().collect(),
            due: expired.into_iter().filter(is_due).cloned().collect(),
            chunks: self.chunks.difference(&needed).filter(|(id, _)| expiry.covers(id)).cloned().collect(),
        }
    }

    pub fn delete(&mut self, garbage: Garbage) {
        self.manifests.retain(|id, _| !garbage.backups.contains(id));
        self.parts.retain(|(id, _), _| !garbage.backups.contains(id));
        self.chunks.retain(|chunk| !garbage.chunks.contains(chunk));
        self.expired.extend(garbage.due);
    }

    /// Why a backup could not be restored whole.
    pub fn flaw_of(&self, id: &str) -> Option<&'static str> {
        let Some(manifest) = self.manifests.get(id) else { return Some("it has no manifest") };
        let members = BTreeSet::from_iter(manifest.parts.iter().map(|part| part.member.clone()));
        members.iter().find_map(|member| match self.parts.get(&key(id, member)) {
            None => Some("a part is missing"),
            Some(part) if !part.origins.iter().all(|id| self.chunks.contains(&key(id, member))) => {
                Some("a file is missing")
            }
            Some(part) => (part.peers != members).then_some("its parts were taken of different rings"),
        })
    }
}

impl Store {
    /// By another's hand, so that no promise is broken.
    pub fn lose_chunks(&mut self) {
        for folder in self.folders.values_mut() {
            folder.chunks.clear();
            folder.reported.clear();
        }
    }

    /// What is reported as a backup can be restored, and nothing that it needs is deleted before it has expired.
    pub fn check(&self) -> Result<(), String> {
        let mut flaws =
            self.folders.values().flat_map(|it| it.reported.difference(&it.expired).map(|id| it.flaw_of(id)));
        flaws.find_map(|flaw| flaw).map_or(Ok(()), |flaw| Err(format!("a reported backup cannot be restored: {flaw}")))
    }
}
