//! The datacenters of a ring that the operator does not manage: joining them, sharing keyspaces with them, and parting.

pub mod ask;
pub mod hosts;
mod joining;
pub mod obstacles;
pub mod parting;
pub mod spread;
