//! The permissions that the controller needs, but for its Lease.

use rackwright_core::api::Info;
use rackwright_core::internal::{API_GROUP, BACKUP_PLURAL, OPERATION_PLURAL};
use serde_json::{Value, json};

const OWNS: &[&str] = &["get", "list", "watch", "create", "patch", "delete"];

/// The rules of a Role or a ClusterRole for a controller of these engines.
pub fn rules<'a>(engines: impl Iterator<Item = &'a Info>) -> Vec<Value> {
    let rule = |group: &str, resources: &[&str], verbs: &[&str]| json!({"apiGroups": [group], "resources": resources, "verbs": verbs});
    let own = engines.map(Info::plural).flat_map(|plural| {
        [
            rule(API_GROUP, &[&plural], &["get", "list", "watch", "patch"]),
            rule(API_GROUP, &[&format!("{plural}/status")], &["patch"]),
            // Owner references that block deletion need this where OwnerReferencesPermissionEnforcement is on.
            rule(API_GROUP, &[&format!("{plural}/finalizers")], &["update"]),
        ]
    });
    let shared = [
        // One is created for a member whose Node is gone, and deleted when its ttlSecondsAfterFinished is over.
        rule(API_GROUP, &[OPERATION_PLURAL], &["list", "watch", "create", "delete"]),
        rule(API_GROUP, &[&format!("{OPERATION_PLURAL}/status")], &["patch"]),
        // The schedule creates them, and deletes its old ones.
        rule(API_GROUP, &[BACKUP_PLURAL], &["list", "watch", "create", "delete"]),
        rule(API_GROUP, &[&format!("{BACKUP_PLURAL}/status")], &["patch"]),
        rule("apps", &["statefulsets"], OWNS),
        rule("", &["pods"], &["list", "watch", "patch", "delete"]),
        rule("", &["persistentvolumeclaims"], &["get", "list", "watch", "patch", "delete"]),
        rule("", &["configmaps", "secrets", "services"], OWNS),
        rule("policy", &["poddisruptionbudgets"], OWNS),
        rule("networking.k8s.io", &["networkpolicies"], OWNS),
        rule("events.k8s.io", &["events"], &["create"]),
    ];
    own.chain(shared).collect()
}
