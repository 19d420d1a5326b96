//! The first process of every database container. It starts the server only with a permit for its volume,
//! and needs no operator to start one that has it.

mod container;
mod copies;
mod duties;
mod errands;
mod error;
mod last_words;
mod log_volume;
mod lookout;
mod mounted;
mod ports;
mod record_copy;
mod report;
mod run;
mod safety_copy;
mod setup;
mod state;
mod volume;

pub use self::copies::copy_folders;
pub use self::error::Error;
pub(crate) use self::lookout::{HEARTBEAT, WATCH_PATH};
pub use self::mounted::bundle;
pub(crate) use self::ports::{ask, ask_for_record};
pub use self::run::{install, run};
pub use self::state::Identity;
