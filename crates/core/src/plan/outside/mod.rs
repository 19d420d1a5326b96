//! `bootstrap.join`: a cluster whose members join one that runs elsewhere, and then take it over or leave it again.

pub(super) mod call_off;
pub(super) mod enter;
pub(super) mod spec;
pub(super) mod stage;
pub(super) mod take_over;
