//! One try at an errand: what the engine does for it, and what is done in the store.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use rackwright_core::Engine;
use rackwright_core::engine::{Setback, Site, share_folders};
use rackwright_core::internal::{Answer, SHARES_FOLDER};
use rackwright_core::stored::{Duty, Errand, Roster, SecretData, StoreRole};
use rackwright_core::view::Access;
use rackwright_store::{Folder, Progress, Store};

use super::error::Error;
use super::mounted;
use super::state::Identity;
use super::volume::Volume;

pub struct Worker<'a> {
    pub identity: &'a Identity,
    pub volume: &'a Volume,
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Passing(error.with_causes())
    }
}

impl Worker<'_> {
    pub async fn carry_out<E: Engine>(
        &self,
        roster: &Arc<Roster>,
        errand: &Errand,
        progress: Progress<'_>,
    ) -> Result<Answer, Setback> {
        if errand.duty.is_stamped() && self.volume.stamp()?.errands.contains(&errand.id) {
            return Ok(Answer::Done);
        }
        // Read for each try, since the keys may have changed.
        let bundle = mounted::bundle()?;
        let role = if errand.duty.restores() { StoreRole::Restore } else { StoreRole::Backup };
        let store = Store::in_pod(&errand.store, role, &bundle)?;
        let folder = Folder { store: &store, path: &errand.folder };
        let answer = match &errand.duty {
            Duty::Choose { namespace, backup } => {
                let chosen = store.choose(&errand.folder, namespace.as_deref(), backup.as_deref()).await?;
                let manifest = store.read(&chosen).await??.into();
                Answer::Chosen { folder: chosen.folder, manifest }
            }
            Duty::Seal { manifest, senders } => {
                let mut manifest = manifest.clone();
                manifest.set_spec(mounted::record()?.accepted().1);
                let stored = folder.seal(manifest, senders, progress).await?;
                Answer::Sealed { bytes: stored.bytes(), sent: stored.parts.iter().map(|part| part.sent).sum() }
            }
            Duty::Fetch => self.fetch(roster, folder, progress).await.map(|()| Answer::Done)?,
            _ => self.with_server::<E>(roster, errand, bundle, folder, progress).await.map(|()| Answer::Done)?,
        };
        if errand.duty.is_stamped() {
            let mut stamp = self.volume.stamp()?;
            stamp.errands.insert(errand.id.clone());
            self.volume.save(stamp)?;
        }
        Ok(answer)
    }

    async fn with_server<E: Engine>(
        &self,
        roster: &Arc<Roster>,
        errand: &Errand,
        secrets: SecretData,
        folder: Folder<'_>,
        progress: Progress<'_>,
    ) -> Result<(), Setback> {
        let Identity { name, address, .. } = self.identity;
        let seat = roster.seat(name).ok_or_else(|| "it has no permit".to_owned())?;
        let addresses = [(name.clone(), address.to_string())].into();
        let access = &Access { roster: roster.clone(), addresses, secrets, ..Access::default() };
        let (directory, repository) = (&self.volume.current(), &folder.repository());
        let site = Site { access, seat, directory, store: &errand.store, repository, progress };
        match &errand.duty {
            Duty::Send { backup, .. } if folder.has_part(backup, name).await? => Ok(()),
            Duty::Send { backup, base } => {
                self.release::<E>().await?;
                let taken = E::BACKUPS.take(&site, backup).await?;
                folder.send(backup, base.as_deref(), seat, taken, progress).await?;
                Ok(self.release::<E>().await?)
            }
            Duty::Sweep(expiry) => {
                let kept = folder.sweep(expiry).await?;
                E::BACKUPS.prune(&site, &|id| expiry.covers(id) && !kept.contains(id)).await
            }
            Duty::Prepare => E::BACKUPS.prepare(&site).await,
            _ => E::BACKUPS.load(&site).await,
        }
    }

    async fn fetch(&self, roster: &Roster, folder: Folder<'_>, progress: Progress<'_>) -> Result<(), Setback> {
        let (source, name) =
            (roster.source().ok_or_else(|| "the roster names no backup".to_owned())?, &self.identity.name);
        self.remove_other_shares(roster).await?;
        let places = source.shares.parts.get(name).into_iter().flatten().copied();
        let shares = Vec::from_iter(places.zip(share_folders(roster, name, &self.volume.current())));
        Ok(folder.fetch(&source.backup, &shares, progress).await?)
    }

    /// For when no errand is being worked on.
    pub async fn tidy<E: Engine>(&self, roster: &Roster) -> Result<(), Setback> {
        self.release::<E>().await?;
        // Until a roster has been read, a restore may still need its files.
        if *roster == Roster::default() { Ok(()) } else { self.remove_other_shares(roster).await }
    }

    async fn release<E: Engine>(&self) -> io::Result<()> {
        let directory = self.volume.current();
        tokio::task::spawn_blocking(move || E::BACKUPS.release(&directory)).await?
    }

    /// The stamp first, so that it never vouches for files that have gone.
    async fn remove_other_shares(&self, roster: &Roster) -> Result<(), Setback> {
        let root = self.volume.current().with_file_name(SHARES_FOLDER);
        let is_wanted = |name: &Path| roster.source().is_some_and(|source| name == &source.fetch);
        for entry in fs::read_dir(root).into_iter().flatten() {
            let entry = entry?;
            if !is_wanted(entry.file_name().as_ref()) {
                let mut stamp = self.volume.stamp()?;
                stamp.errands.remove(entry.file_name().to_string_lossy().as_ref());
                self.volume.save(stamp)?;
                tokio::fs::remove_dir_all(entry.path()).await?;
            }
        }
        Ok(())
    }
}
