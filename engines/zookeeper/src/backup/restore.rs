//! Before a founder's first start, `Restore` in `java/` makes one snapshot of its share.

use rackwright_core::engine::{Setup, Start};
use rackwright_core::stored::MemberState;

use crate::launch::Paths;

/// 2020 began then. An epoch has 31 bits.
const FIRST_SECOND: i64 = 1_577_836_800;
const EPOCHS_AHEAD: i64 = 1000;

/// `java` has the server's own options, some of which say how to read its files.
pub fn setup(start: &Start, paths: &Paths, java: &[String]) -> Option<Setup> {
    let (restore, done) = (start.roster.restore.as_ref()?, format!("{}/restored", paths.data));
    let is_due = start.seat.state == MemberState::Founding && start.container.read(&done).is_none();
    let share = start.shares().pop().filter(|_| is_due)?;
    let zxid = restore.source.as_ref()?.shares.own["zxid"].as_i64().unwrap_or_default();
    // A server turns away a client that has seen a later zxid than its own, and the source went on after the backup.
    let epoch = (restore.since.as_second() - FIRST_SECOND).max((zxid >> 32) + EPOCHS_AHEAD);
    let own = [paths.zoo_cfg.clone(), share.display().to_string(), zxid.to_string(), epoch.to_string(), done];
    let arguments = [java, &["io.rackwright.zookeeper.Restore".to_owned()], &own].concat();
    Some(Setup::Run { program: "java".to_owned(), arguments })
}
