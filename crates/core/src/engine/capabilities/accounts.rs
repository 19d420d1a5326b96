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
    fn restarts_for_administrator(&self, _spec: &Spec<E>) -> bool {
        false
    }

    /// Whether it gives the database the bundle's [logins](crate::stored::SecretData::logins). If not, `spec.users` is refused.
    fn has_users(&self) -> bool {
        false
    }

    /// Whether a server reads its users from files that `launch` writes, which a pod of the first release lacks.
    fn has_users_in_files(&self) -> bool {
        false
    }

    /// The roles that every server has from the start, and that a user can be given.
    fn roles(&self) -> &'static [&'static str] {
        &[]
    }

    /// Why no user can be given this resource.
    fn resource_flaw(&self, _resource: &str) -> Option<&'static str> {
        None
    }

    /// Whether one name can have two passwords at once. If not, a user's new password comes under a second name.
    fn takes_two_passwords(&self) -> bool {
        false
    }

    /// Whether the bundle's administrator and logins all work. Only then do they go into the clients' Secrets.
    fn has_logins(&self, cluster: &Cluster<E>) -> bool {
        cluster.behind_on_bundle().is_none()
    }

    /// Whether the operator could still get in if the administrator's password changed now.
    fn may_change_administrator(&self, _cluster: &Cluster<E>) -> Checks {
        Checks::new()
    }
}
