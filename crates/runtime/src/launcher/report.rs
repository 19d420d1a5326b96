//! What a launcher says of its volume and its server.

use rackwright_core::Engine;
use rackwright_core::internal::{ErrandReport, LOG_DIRECTORY, LauncherReport};
use rackwright_core::stored::LaunchSettings;
use tokio::sync::watch;

use super::error::Error;
use super::mounted;
use super::state::{Identity, State};
use super::volume::Volume;

const MAP_COUNT: &str = "/proc/sys/vm/max_map_count";

pub fn maker<E: Engine>(
    identity: &Identity,
    state: watch::Receiver<State>,
    errand: watch::Receiver<Option<ErrandReport>>,
    sight: watch::Receiver<Option<u64>>,
) -> Result<impl Fn() -> LauncherReport + Clone + Send + Sync + use<E>, Error> {
    let LaunchSettings { store, has_log_volume, .. } = mounted::settings()?;
    let (pod_uid, store) = (identity.uid.clone(), LaunchSettings::store_mark(store.as_ref()));
    Ok(move || {
        let State { stamp, seat, address, live_note, bundle, record, prepared } = state.borrow().clone();
        let volumes = [E::INFO.pod.volume_path].into_iter().chain(has_log_volume.then_some(LOG_DIRECTORY));
        let (used_bytes, percents): (Vec<u64>, Vec<u8>) = volumes.map_while(|root| Volume::at(root).usage()).unzip();
        LauncherReport {
            pod_uid: pod_uid.clone(),
            stamp,
            running: seat.is_some(),
            live_note,
            bundle,
            tidies: true,
            percent_full: percents.into_iter().max(),
            used_bytes,
            address,
            map_count: std::fs::read_to_string(MAP_COUNT).ok().and_then(|text| text.trim().parse().ok()),
            record,
            prepared,
            store: Some(store.clone()),
            errand: errand.borrow().clone(),
            sight: *sight.borrow(),
        }
    })
}
