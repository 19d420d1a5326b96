//! The rules by which a launcher reads the roster. The operator and the simulator go by the same.

use super::contract::Engine;
use crate::stored::recovery::Part;
use crate::stored::roster::{ROSTER_FORMAT, Roster, Seat, Stamp};

/// What a launcher may do with its volume.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Permit<'a> {
    /// Start the server, as this member.
    Start(&'a Seat),
    /// Get ready for a recovery, and start no server.
    Prepare(&'a Seat),
    /// Move its old data aside.
    SetAside,
}

/// What the pod `name` may do with its volume. A permit names one volume, so a wiped disk has none, however old the
/// mounted roster is.
pub fn permit<'a, E: Engine>(roster: &'a Roster, name: &str, stamp: &Stamp) -> Option<Permit<'a>> {
    if roster.format != ROSTER_FORMAT {
        return None;
    }
    if roster.set_aside.contains(&stamp.volume) {
        return Some(Permit::SetAside);
    }
    let seat = roster.seat(name).filter(|seat| seat.volume == stamp.volume && !roster.awaits_share(name, stamp))?;
    if let Some((_, Part::Wait)) = roster.part_of(stamp) {
        return Some(Permit::Prepare(seat));
    }
    E::ADMISSION.may_start(seat, stamp, roster).then_some(Permit::Start(seat))
}

/// The value that running servers' live files should have.
pub fn live_note<E: Engine>(roster: &Roster) -> Option<&str> {
    E::UPKEEP.live_note()?.text(&roster.notes)
}
