//! What the exhaustive search starts from, and how far it goes.

use std::fmt;

use super::disturbance::Origin;
use super::event::Edit::{self, *};
use super::event::{Event, Fault};

#[derive(Clone)]
pub struct Case {
    pub origin: Origin,
    /// An edit that has taken its course before.
    pub earlier: Option<Edit>,
    /// A client's command that comes at the same moment as the edit.
    pub client: Option<usize>,
    pub edit: Event,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Bounds {
    pub order: Order,
    pub faults: u8,
}

/// In which order the things happen that happen by themselves.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Every,
    /// One order, in which the operator looks after every event.
    OperatorFirst,
}

const NO_FAULT: Bounds = Bounds { order: Order::Every, faults: 0 };
const ONE_FAULT: Bounds = Bounds { order: Order::Every, faults: 1 };
pub const ONE_FAULT_IN_ONE_ORDER: Bounds = Bounds { order: Order::OperatorFirst, faults: 1 };
const TWO_FAULTS_IN_ONE_ORDER: Bounds = Bounds { order: Order::OperatorFirst, faults: 2 };

/// What every run of the tests searches.
pub fn quick() -> Vec<(Case, Bounds)> {
    let with_a_fault = within(ONE_FAULT_IN_ONE_ORDER, [erasing(), everyday(), backups(), take_over()].concat());
    with_a_fault.chain(within(NO_FAULT, all())).collect()
}

/// Every order has ten times the states of one order or more, and a second fault multiplies them by about a hundred.
/// The longest searches go first.
pub fn wide() -> Vec<(Case, Bounds)> {
    within(TWO_FAULTS_IN_ONE_ORDER, erasing())
        .chain(within(ONE_FAULT, [erasing(), everyday()].concat()))
        .chain(within(ONE_FAULT_IN_ONE_ORDER, [in_one_order_only(), backups(), moves(), others()].concat()))
        .chain(within(NO_FAULT, [backups(), moves(), others()].concat()))
        .collect()
}

pub fn all() -> Vec<Case> {
    [erasing(), everyday(), backups(), moves(), others()].concat()
}

fn within(bounds: Bounds, cases: Vec<Case>) -> impl Iterator<Item = (Case, Bounds)> {
    cases.into_iter().map(move |case| (case, bounds))
}

/// The edits that end in a volume's deletion.
fn erasing() -> Vec<Case> {
    vec![edited(4, true, Resize(3)), edited(3, false, Replace)]
}

fn everyday() -> Vec<Case> {
    vec![edited(3, false, Reconfigure), edited(3, false, Resize(4)), edited(3, false, Task)]
}

/// The second backup makes the first expire.
fn backups() -> Vec<Case> {
    vec![Case { earlier: Some(Backup), ..edited(3, false, Backup) }, edited(0, false, Restore)]
}

/// Among the faults is the resource's deletion, which calls a move off wherever it is.
fn moves() -> Vec<Case> {
    let others = [Event::Fault(Fault::Deletion), Event::Edit(Reconfigure)].map(joined);
    [edited(0, false, Edit::MoveIn)].into_iter().chain(take_over()).chain(others).collect()
}

fn take_over() -> Vec<Case> {
    vec![joined(Event::Edit(Edit::TakeOver))]
}

fn joined(edit: Event) -> Case {
    Case { earlier: Some(Edit::MoveIn), edit, ..edited(0, false, Refused) }
}

/// Five servers that stop and start together can do so in too many orders.
fn in_one_order_only() -> Vec<Case> {
    vec![edited(5, false, LoseQuorum)]
}

fn others() -> Vec<Case> {
    let after = |earlier, case| Case { earlier: Some(earlier), ..case };
    let by_rack = |case: Case| Case { origin: Origin { by_rack: true, ..case.origin }, ..case };
    let deleted = |erases| Case { edit: Event::Fault(Fault::Deletion), ..edited(3, erases, Refused) };
    vec![
        edited(0, false, Resize(3)),
        edited(3, true, Resize(5)),
        edited(5, false, Resize(3)),
        after(Resize(3), edited(4, false, Resize(4))),
        edited(4, false, Reconfigure),
        edited(5, false, Reconfigure),
        by_rack(edited(4, false, Reconfigure)),
        by_rack(edited(5, false, Reconfigure)),
        by_rack(after(MissingImage, edited(5, false, MissingImage))),
        after(Backup, edited(3, false, BackupAndGrow)),
        edited(3, false, Upgrade),
        edited(3, false, MissingImage),
        after(MissingImage, edited(3, false, MissingImage)),
        edited(3, false, GrowVolumes),
        edited(3, false, MoveVolumes),
        edited(3, false, Publish),
        after(WithLogs, edited(0, false, Replace)),
        after(WithLogs, edited(0, false, LoseNode)),
        edited(3, false, Stop),
        after(Stop, edited(3, false, Stop)),
        edited(5, false, Replace),
        edited(3, false, OtherTask),
        edited(3, false, Cure),
        edited(3, false, EmptyZone),
        after(EmptyZone, edited(3, false, EmptyZone)),
        edited(3, false, Refused),
        deleted(false),
        edited(3, false, LoseNode),
        edited(3, false, LoseQuorum),
        Case { edit: Event::Fault(Fault::RecordLoss), ..edited(3, false, Refused) },
        after(Refused, deleted(true)),
        Case { edit: Event::Fault(Fault::Client(0)), ..edited(3, false, Refused) },
        Case { client: Some(0), ..edited(4, true, Resize(3)) },
    ]
}

fn edited(members: u32, erases: bool, edit: Edit) -> Case {
    Case { origin: Origin { members, erases, by_rack: false }, earlier: None, client: None, edit: Event::Edit(edit) }
}

impl Case {
    pub fn needs_backups(&self) -> bool {
        matches!(self.edit, Event::Edit(Backup | BackupAndGrow | Restore))
    }

    pub fn needs_outsiders(&self) -> bool {
        self.edit == Event::Edit(Edit::MoveIn) || self.earlier == Some(Edit::MoveIn)
    }

    pub fn needs_clients(&self) -> bool {
        self.client.is_some() || matches!(self.edit, Event::Fault(Fault::Client(_)))
    }
}

impl fmt::Display for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let earlier = self.earlier.map(|edit| format!("after {}, ", Event::Edit(edit))).unwrap_or_default();
        let client = self.client.map(|number| format!("with Client {number}, ")).unwrap_or_default();
        write!(formatter, "{}, {earlier}{client}{}", self.origin, self.edit)
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = if self.order == Order::Every { "every order" } else { "one order" };
        write!(formatter, "{order}, faults {}", self.faults)
    }
}
