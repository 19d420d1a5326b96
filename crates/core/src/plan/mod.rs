//! The planner: from what is there to the one next write, or to the reason why there is none.
//!
//! Each pass plans afresh. `gate` gives the order in which the rules are asked, and each rule has a file.

mod accept;
mod addresses;
pub(crate) mod agenda;
pub(crate) mod backups;
mod bootstrap;
pub(crate) mod checks;
mod command;
pub(crate) mod decide;
pub(crate) mod decision;
mod deletion;
pub(crate) mod found;
mod gate;
mod grow;
mod heal;
mod jobs;
mod labels;
mod layout;
pub(crate) mod lookahead;
mod lost_joiner;
mod lost_nodes;
mod lost_record;
pub(crate) mod moves;
mod objects;
mod old_data;
pub(crate) mod operations;
mod outside;
mod pod_templates;
mod record_copies;
mod refill;
mod restart;
pub(crate) mod round;
pub(crate) mod secrets;
mod shrink;
mod slot;
pub(crate) mod step;
mod stop;
mod succession;
mod survey;
pub(crate) mod tidy;
mod upkeep;
pub(crate) mod validate;
pub(crate) mod volume_edits;
pub(crate) mod volumes;
