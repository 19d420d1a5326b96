//! Each member keeps a copy of the cluster record beside its data, from which the operator restores a lost one.

use std::convert::Infallible;
use std::fs;
use std::path::Path;
use std::time::Duration;

use rackwright_core::internal::{MOUNTED_DIRECTORY, RECORD_KEY, Record};
use tokio::sync::watch;
use tracing::warn;

use super::error::Error;
use super::state::State;
use super::volume::Volume;

const POLL: Duration = Duration::from_secs(5);

pub fn text(volume: &Volume) -> Option<String> {
    fs::read_to_string(volume.current().join(RECORD_KEY)).ok()
}

pub fn serial(volume: &Volume) -> Option<u64> {
    Some(Record::parse(&text(volume)?).ok()?.serial)
}

pub async fn keep(volume: &Volume, state: &watch::Sender<State>) -> Infallible {
    loop {
        tokio::time::sleep(POLL).await;
        save(volume, state);
    }
}

/// A full volume must not keep a server from starting, so a failure is only logged.
pub fn save(volume: &Volume, state: &watch::Sender<State>) {
    match update(Path::new(MOUNTED_DIRECTORY), volume) {
        Ok(serial) => state.send_modify(|state| state.record = serial.or(state.record)),
        Err(error) => warn!(?error, "failed to copy the cluster record"),
    }
}

/// Gives the serial of a new copy. A record that is missing or damaged leaves the last good copy in place.
fn update(mounted: &Path, volume: &Volume) -> Result<Option<u64>, Error> {
    let new = fs::read_to_string(mounted.join(RECORD_KEY)).ok().filter(|new| text(volume).as_ref() != Some(new));
    let Some((Ok(record), new)) = new.map(|new| (Record::parse(&new), new)) else { return Ok(None) };
    volume.write(&volume.current().join(RECORD_KEY), &new).map(|()| Some(record.serial))
}

#[cfg(test)]
mod tests {
    use super::*;

    const RECORD: &str = r#"{"format": 1, "specs": {"1": {}}, "founders": {}, "racks": {}, "members": {}, "lastId": 0,
        "retiredIds": [], "restarted": [], "stopped": false, "progressAt": "2026-01-01T00:00:00Z", "notes": {}}"#;

    #[test]
    fn only_a_readable_record_takes_the_place_of_the_copy() {
        let (mounted, root) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let (volume, later) = (Volume::at(root.path()), RECORD.replace("2026", "2027"));
        for (text, kept) in [(RECORD, RECORD), (&RECORD[..50], RECORD), (&later, &later)] {
            fs::write(mounted.path().join(RECORD_KEY), text).unwrap();
            update(mounted.path(), &volume).unwrap();
            assert_eq!(fs::read_to_string(volume.current().join(RECORD_KEY)).unwrap(), kept);
        }
    }
}
