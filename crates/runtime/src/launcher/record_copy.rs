//! Each member keeps a copy of the cluster record beside its data, from which a person can restore it.

use std::convert::Infallible;
use std::fs;
use std::path::Path;
use std::time::Duration;

use rackwright_core::internal::{MOUNTED_DIRECTORY, RECORD_KEY, Record};
use tracing::warn;

use super::error::Error;
use super::volume::Volume;

const POLL: Duration = Duration::from_secs(5);

pub async fn keep(volume: &Volume) -> Infallible {
    loop {
        if let Err(error) = update(Path::new(MOUNTED_DIRECTORY), volume) {
            warn!(?error, "failed to copy the cluster record");
        }
        tokio::time::sleep(POLL).await;
    }
}

/// A record that is missing or damaged leaves the last good copy in place.
fn update(mounted: &Path, volume: &Volume) -> Result<(), Error> {
    let copy = volume.current().join(RECORD_KEY);
    let Ok(text) = fs::read_to_string(mounted.join(RECORD_KEY)) else { return Ok(()) };
    if fs::read_to_string(&copy).is_ok_and(|old| old == text) || Record::parse(&text).is_err() {
        return Ok(());
    }
    volume.write(&copy, &text)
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
