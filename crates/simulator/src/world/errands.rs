//! What a launcher does in the backup store. Each errand takes several turns, by the roster that it has mounted.

use std::collections::BTreeSet;
use std::sync::Arc;

use rackwright_core::Database;
use rackwright_core::api::{BackupMethod, names};
use rackwright_core::engine::model::Model;
use rackwright_core::internal::{Answer, ErrandReport, Record};
use rackwright_core::stored::{BackupPart, Duty, Errand, Manifest, Roster};

use super::World;
use super::store::{Folder, Garbage};

/// What a launcher has in memory of its errand.
#[derive(Clone, Debug, Default, Hash)]
pub struct Running {
    pub report: ErrandReport,
    /// The members that shared the data when it took its part.
    peers: BTreeSet<String>,
    garbage: Garbage,
}

/// An error is tried again.
type Turn = Result<Option<Result<Answer, String>>, String>;

const DONE: Turn = Ok(Some(Ok(Answer::Done)));

impl<M: Model> World<M> {
    pub(super) fn run_errand(&mut self, name: &str, roster: &Roster) {
        let container = self.containers.get_mut(name).expect("every pod has one");
        let (before, is_serving) = (container.errand.take(), container.serving && !container.is_frozen);
        let Some(errand) = roster.errand_of(name) else { return };
        let fresh = || Running {
            report: ErrandReport { id: errand.id.clone(), total: 2, ..Default::default() },
            ..Default::default()
        };
        let mut running = before.filter(|it| it.report.id == errand.id).map_or_else(fresh, Arc::unwrap_or_clone);
        if running.report.outcome.is_none() && (is_serving || !errand.duty.needs_server()) {
            match self.take_turn(name, roster, errand, &mut running) {
                Ok(outcome) => {
                    (running.report.outcome, running.report.trouble, running.report.done) = (outcome, None, 1)
                }
                Err(trouble) => running.report.trouble = Some(trouble),
            }
        }
        self.containers.entry(name.to_owned()).and_modify(|container| container.errand = Some(Arc::new(running)));
    }

    fn take_turn(&mut self, name: &str, roster: &Roster, errand: &Errand, running: &mut Running) -> Turn {
        let is_first = running.report.done == 0;
        if self.faults.store_is_down {
            return Err("the store does not answer".to_owned());
        }
        match &errand.duty {
            Duty::Send { backup, .. } if self.folder(errand).has_part(backup, name) => DONE,
            Duty::Send { backup, .. } if is_first => {
                let shares_data = M::Engine::INFO.backups == Some(BackupMethod::EveryMember);
                running.peers = if shares_data { self.database.truth().members } else { [name.to_owned()].into() };
                self.folder(errand).send_chunk(backup, name);
                Ok(None)
            }
            Duty::Send { backup, base } => {
                let seat = roster.seat(name).ok_or("it has no permit")?;
                self.folder(errand).send_part(backup, base.as_deref(), seat, std::mem::take(&mut running.peers));
                DONE
            }
            Duty::Seal { manifest, senders } => {
                let sealed =
                    |it: &Manifest| Answer::Sealed { bytes: it.bytes(), sent: it.parts.iter().map(|it| it.sent).sum() };
                Ok(Some(self.folder(errand).seal(manifest, senders).map(sealed)))
            }
            Duty::Sweep(expiry) if is_first => {
                running.garbage = self.folder(errand).find_garbage(expiry);
                Ok(None)
            }
            Duty::Sweep(_) => {
                self.folder(errand).delete(std::mem::take(&mut running.garbage));
                DONE
            }
            Duty::Choose { backup, .. } => self.choose(errand, backup.as_deref()).map(|chosen| Some(Ok(chosen))),
            Duty::Fetch | Duty::Prepare | Duty::Load if is_first => Ok(None),
            Duty::Fetch | Duty::Prepare | Duty::Load => self.restore(name, roster, errand),
        }
    }

    fn folder(&mut self, errand: &Errand) -> &mut Folder {
        self.store.folders.entry(errand.folder.clone()).or_default()
    }

    fn choose(&self, errand: &Errand, id: Option<&str>) -> Result<Answer, String> {
        let own = self.store.folders.iter().filter(|(path, _)| path.starts_with(&format!("{}/", errand.folder)));
        let all = own.flat_map(|(path, folder)| folder.manifests.values().map(move |it| (path.clone(), it.clone())));
        let found = all.filter(|(_, it)| id.is_none_or(|id| it.id == id)).max_by_key(|(_, it)| it.start_time);
        let assumed =
            || Some((String::new(), self.assumed(self.last_record()?, id)?)).filter(|_| self.store.has_any_backup);
        let (folder, manifest) = found.or_else(assumed).ok_or("the store has no such backup")?;
        Ok(Answer::Chosen { folder, manifest: manifest.into() })
    }

    fn assumed(&self, record: &Record, id: Option<&str>) -> Option<Manifest> {
        let part = |member: &String| {
            let rack = record.racks.get(names::split_pod(member)?.0)?;
            Some(BackupPart {
                member: member.clone(),
                group: rack.group.clone(),
                rack: rack.name.clone(),
                ..Default::default()
            })
        };
        Some(Manifest {
            id: id.unwrap_or("latest").to_owned(),
            kind: M::Engine::INFO.kind.to_owned(),
            cluster: self.names.cluster.clone(),
            namespace: self.names.namespace.clone(),
            version: record.accepted().1["version"].as_str()?.parse().ok()?,
            start_time: Default::default(),
            spec: ().into(),
            parts: record.members.keys().filter_map(part).collect(),
        })
    }

    fn restore(&mut self, name: &str, roster: &Roster, errand: &Errand) -> Turn {
        let backup = &roster.source().ok_or("the roster names no backup")?.backup;
        if let Some(flaw) = self.store.folders.get(&errand.folder).and_then(|folder| folder.flaw_of(backup)) {
            return Err(flaw.to_owned());
        }
        if errand.duty == Duty::Load || M::Engine::INFO.backups == Some(BackupMethod::Repository) {
            self.store.unloaded.remove(name);
        }
        let stamp = self.disks.get_mut(&names::claim(name)).and_then(|disk| disk.stamp.as_mut());
        stamp.ok_or("the volume has no stamp")?.errands.insert(errand.id.clone());
        DONE
    }

    /// As a restoring cluster is founded: who must load something before clients may come.
    pub(super) fn note_unloaded(&mut self, record: &Record) {
        if record.founders.is_empty() || self.last_record().is_some_and(|last| last.founders == record.founders) {
            return;
        }
        self.store.unloaded = match (record.restore.as_ref().and_then(|it| it.source.as_ref()), M::Engine::INFO.backups)
        {
            (Some(source), Some(BackupMethod::EveryMember)) => source.shares.parts.keys().cloned().collect(),
            (Some(_), Some(BackupMethod::Repository)) => record.founders.keys().take(1).cloned().collect(),
            _ => BTreeSet::new(),
        };
    }
}
