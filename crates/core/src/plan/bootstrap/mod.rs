//! `bootstrap.restore`: a cluster that is founded from a backup.
//!
//! ```text
//!   choose ─> fetch and check ─> the cluster forms ─> prepare ─> load ─> clients may come
//! ```

mod fit;
pub(super) mod restore;

pub(super) use self::fit::{check_change, check_spec};
