//! What Rackwright's other crates need and no engine does. It may change in any release.

pub use crate::api::backup::BackupSummary;
pub use crate::api::cluster_backup::{BACKUP_KIND, BACKUP_PLURAL, BackupPhase, BackupRequestSpec, BackupStatus};
pub use crate::api::crd::{API_GROUP, API_VERSION, backup_crd, operation_crd};
pub use crate::api::embedded::read_metadata;
pub use crate::api::join::{OutsiderState, OutsiderStatus};
pub use crate::api::operation::{
    ClusterReference, OPERATION_KIND, OPERATION_PLURAL, OperationMember, OperationPhase, OperationSpec,
    OperationStatus, WorkState,
};
pub use crate::api::services::{ServiceIdentity, service_address};
pub use crate::api::status::{
    ClusterStatus, Condition, ConditionStatus, DownscaleNode, GroupStatus, JobStatus, LastAction, MemberPhase,
    MemberStatus, Phase, RackStatus, UpgradeNode, UpgradeStatus, Waiting,
};
pub use crate::engine::contract::crd;
pub use crate::engine::launch::{
    COPIES_DIRECTORY, CURRENT_FOLDER, LAUNCHER_PORT, LOG_DIRECTORY, MOUNTED_DIRECTORY, RELAY_PORT, REPORT_PORT,
    SETTINGS_FILE, SHARES_FOLDER,
};
pub use crate::engine::permit::{Permit, live_note, permit};
pub use crate::pass::memory::Memory;
pub use crate::pass::planning::{Plan, plan};
pub use crate::pass::platform::{Error, Platform, Source};
pub use crate::pass::rest::{LONGEST_REST, length as length_of_rest};
pub use crate::pass::run::{Outcome, run as run_pass};
pub use crate::plan::lookahead::{all_joiners, like_turns, queued_jobs, skip_turns, steps_beside};
pub use crate::plan::operations::recover::ACCEPT_DATA_LOSS;
pub use crate::plan::operations::replace::IF_LOST;
pub use crate::plan::secrets::named::sample_secrets;
pub use crate::plan::step::{BackupWrite, Event, Milestone, OperationWrite, RequestWrite, Step, Write};
pub use crate::plan::validate::refusals_of;
pub use crate::render::object::{Kind, Object, name_taken};
pub use crate::render::record::record as render_record;
pub use crate::render::secrets::secret as render_secret;
pub use crate::status::backups::without_their_cluster as backups_without_their_cluster;
pub use crate::status::operations::without_their_cluster;
pub use crate::status::warnings::RECOVERY_NEEDED;
pub use crate::stored::backups::{BackupLog, BackupRun, Success};
pub use crate::stored::errand::{Answer, ErrandReport};
pub use crate::stored::job::{JobId, JobRecord, Purpose};
pub use crate::stored::life::LifeEvent;
pub use crate::stored::member::ClaimUse;
pub use crate::stored::record::{RECORD_KEY, Record};
pub use crate::stored::recovery::Prepared;
pub use crate::stored::roster::{LauncherReport, ROSTER_KEY, roster_of};
pub use crate::stored::secrets::{CA, ISSUED_EXPIRY, MEMBER_PAIR, OPERATOR_PAIR, TERMS, Terms};
pub use crate::support::copy_on_write::CopyOnWrite;
pub use crate::support::memo::Memo;
pub use crate::view::calls::{Call, Request};
pub use crate::view::cluster::DEFAULT_PROGRESS_DEADLINE_SECONDS;
pub use crate::view::observation::Answers;
pub use crate::view::snapshot::{
    BackupRequest, Budget, Claim, ClaimTemplate, ConfigMap, Expansion, Failure, Fault, Installation, Meta, Objects,
    Operation, Origin, Pod, Resource, Secret, Service, Snapshot, StatefulSet,
};
