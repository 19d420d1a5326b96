//! What a pass reads only when something has been lost: a Node, the record, or a volume's permit.

use std::collections::BTreeMap;

use super::platform::Platform;
use crate::api::names::{Names, VolumeRole};
use crate::engine::contract::Engine;
use crate::stored::record::Record;
use crate::stored::roster::LauncherReport;
use crate::view::snapshot::{Fault, Objects};

pub(super) async fn stranded<E: Engine, P: Platform<E>>(platform: &P, objects: &Objects) -> BTreeMap<String, bool> {
    let mut stranded = BTreeMap::new();
    for (name, _) in objects.pods.iter().filter(|(_, pod)| matches!(pod.fault, Some(Fault::Unschedulable(_)))) {
        let mut answers = Vec::new();
        for claim in VolumeRole::ALL.map(|role| objects.claims.get(&role.claim(name))).into_iter().flatten() {
            answers.push(platform.is_volume_gone(claim).await);
        }
        let is_gone = answers.contains(&Some(true));
        if is_gone || !(answers.is_empty() || answers.contains(&None)) {
            stranded.insert(name.clone(), is_gone);
        }
    }
    stranded
}

/// The newest copy under which the running servers had their permits. A kept volume may have an earlier cluster's.
pub(super) async fn record_copy<E: Engine, P: Platform<E>>(
    platform: &P,
    names: &Names,
    objects: &Objects,
    launchers: &BTreeMap<String, LauncherReport>,
) -> Option<Record> {
    let bundle = objects.bundle(names).filter(|_| !objects.config_maps.contains_key(&names.record()))?;
    let holders = BTreeMap::from_iter(launchers.iter().filter_map(|(name, report)| Some((report.record?, name))));
    for name in holders.into_values().rev() {
        // Without this one, the next would not be known to be the newest.
        let copy = platform.ask_for_record(objects.pods[name].address.as_ref()?, bundle).await?;
        if launchers.iter().all(|(name, report)| !report.running || copy.permits(name, &report.stamp.volume)) {
            return Some(copy);
        }
    }
    None
}

/// A volume's own copy of the record says in which cluster it last ran.
pub(super) async fn own_volumes<E: Engine, P: Platform<E>>(
    platform: &P,
    names: &Names,
    objects: &Objects,
    launchers: &BTreeMap<String, LauncherReport>,
) -> BTreeMap<String, bool> {
    let mut questions = Vec::new();
    for (name, report) in launchers.iter().filter(|(_, it)| !it.running && it.stamp.used && it.record.is_some()) {
        questions.push(async move {
            let record = objects.record(names).filter(|record| !record.permits(name, &report.stamp.volume))?;
            let copy = platform.ask_for_record(objects.pods[name].address.as_ref()?, objects.bundle(names)?).await?;
            Some((name.clone(), record.owns(&report.stamp.volume, &copy)))
        });
    }
    futures::future::join_all(questions).await.into_iter().flatten().collect()
}
