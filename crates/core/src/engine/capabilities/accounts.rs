//! Logins, and the Secrets that a user gives a database.

use crate::api::database::Database;
use crate::api::parse::Spec;
use crate::stored::secrets::UserSecret;
use crate::view::cluster::Cluster;
use crate::view::verdict::Checks;

/// What a database needs of Secrets beyond its certificates.
pub trait Accounts<E: Database> {
    /// The user's Secrets that the pods need. Those with one prefix must stand together.
    fn secrets(&self, _spec: &Spec<E>) -> Vec<UserSecret> {
        Vec::new()
    }

    /// Whether a server learns its administrator only when it starts, so that a change restarts the members.
    fn restarts_for_administrator(&self) -> bool {
        false
    }

    /// Whether the operator could still get in if the administrator's password changed now.
    fn may_change_administrator(&self, _cluster: &Cluster<E>) -> Checks {
        Checks::new()
    }
}
