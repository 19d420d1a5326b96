//! Long work, whoever asks for it: the step in the slot, a chore or an operation.
//!
//! ```text
//!   asked for ─> in the record ─> sent ─> followed ─> ended, and its result given to its purpose
//!                                  ^        │ │
//!                                  └─ idle ─┘ └─> stopped: cancelled, hung, or in a replacement's way
//! ```

pub(super) mod follow;
mod job;
pub(super) mod send;
pub(super) mod stop;
