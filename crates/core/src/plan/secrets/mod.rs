//! The Secrets that the operator makes, and those of the user's that go into them.

mod administrator;
mod bundle;
pub(super) mod changeover;
mod given;
mod issued;
pub(crate) mod named;
mod sides;
mod store;
pub(super) mod users;

pub(super) use self::bundle::{next, note, outside_wait};
