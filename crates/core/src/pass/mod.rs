//! One pass over one cluster: read, observe, plan, write. The controller and the simulator share it.

mod losses;
pub(crate) mod memory;
pub(crate) mod planning;
pub(crate) mod platform;
pub(crate) mod rest;
pub(crate) mod run;
