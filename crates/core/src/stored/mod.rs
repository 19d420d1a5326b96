//! What outlives the operator: the record, the roster, a volume's stamp, the Secrets that it makes, and backups.
//!
//! These are stored formats. A later release must open all that an earlier one wrote.

#[expect(missing_docs, reason = "the record's part is public only through `internal`")]
pub(crate) mod backups;
pub(crate) mod errand;
pub(crate) mod expiry;
#[expect(missing_docs, reason = "it is public only through `internal`")]
pub(crate) mod job;
pub(crate) mod launch_settings;
pub(crate) mod life;
pub(crate) mod logins;
pub(crate) mod manifest;
pub(crate) mod member;
pub(crate) mod notes;
pub(crate) mod operation;
pub(crate) mod outside;
pub(crate) mod peer_tls;
#[expect(missing_docs, reason = "it is public only through `internal`")]
pub(crate) mod record;
pub(crate) mod recovery;
pub(crate) mod revision;
pub(crate) mod roster;
pub(crate) mod secrets;
pub(crate) mod slot;
pub(crate) mod store_keys;

pub use self::backups::{Restore, RestoreSource, Shares};
pub use self::errand::{Duty, Errand};
pub use self::expiry::Expiry;
pub use self::job::Finished;
pub use self::launch_settings::LaunchSettings;
pub use self::life::MemberState;
pub use self::logins::Login;
pub use self::manifest::{BackupPart, Manifest};
pub use self::notes::{Note, NoteChange, NoteFamily, Notes, STAGE_NOTE};
pub use self::outside::{MoveStage, Outside, Outsider};
pub use self::peer_tls::PeerTls;
pub use self::recovery::{Part, Rescue};
pub use self::revision::Revision;
pub use self::roster::{Roster, Seat, Stamp};
pub use self::secrets::{
    CLIENT, Credentials, MEMBER, OPERATOR, OPERATOR_PASSWORD, PASSWORD, PEER, Pair, SecretData, Side, USERNAME,
    UserSecret, cryptography,
};
pub use self::slot::SlotAction;
pub use self::store_keys::StoreRole;
