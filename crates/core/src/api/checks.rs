//! The checks that the planner makes for every database. An engine may use them too.

use super::check::Check;

crate::checks! {
    /// Those about pods and Kubernetes.
    OF_KUBERNETES;

    POD_EXISTS "pod-exists" (unlockable: true) {
        meaning: "The member has no pod, or its pod is terminating.",
        remedy: "See the StatefulSet's events for a quota or a policy. If the node is gone for good, delete the \
            Node.",
    }

    POD_SCHEDULED "pod-scheduled" (unlockable: true) {
        meaning: "No node fits the pod.",
        remedy: "Add capacity in the rack's zone, or revert the spec. If the volume's node is gone for good, delete \
                 the Node: the member is then replaced; see [Lost Node](incidents.md#lost-node).",
    }

    IMAGE_PULLED "image-pulled" (unlockable: true) {
        meaning: "The database's image, or the operator's, cannot be pulled.",
        remedy: "Correct or revert `version` or `image`, or add pull secrets in `podTemplate`. The operator then \
            makes the pod again.",
    }

    POD_RUNNING "pod-running" (unlockable: true) {
        meaning: "The container is starting, or keeps ending.",
        remedy: "See the pod's events, and `kubectl logs POD --previous`. If an edit caused it, revert the edit. If \
            the volume is full, raise `storage.size`. If its files are damaged, replace the member.",
    }

    POD_READY "pod-ready" (unlockable: true) {
        meaning: "The database has the member up, and the pod is not ready.",
        remedy: "Look for a failing sidecar in `kubectl describe pod`.",
    }

    POD_CURRENT "pod-current" {
        meaning: "A pod that waits to join is about to be made again.",
        remedy: "See whether the old pod is stuck terminating.",
    }

    POD_GONE "pod-gone" {
        meaning: "The pod of a member that stops or has left is still there.",
        remedy: "Look for finalizers. If its node is gone for good, delete the Node.",
    }

    PLACE_FREE "place-free" {
        meaning: "A new member's name is still held by an old pod or claim.",
        remedy: "Look for finalizers on both, and at the storage driver.",
    }

    PLACE_KEPT "place-kept" {
        meaning: "A pod that waits to join must go before a restart.",
        remedy: "See why that pod does not terminate.",
    }

    STATEFUL_SET_CURRENT "stateful-set-current" {
        meaning: "Kubernetes has not taken up a StatefulSet's change.",
        remedy: "See the StatefulSet's events, and whether the controller manager runs.",
    }

    RACK_GONE "rack-gone" {
        meaning: "A dropped rack's StatefulSet is still there.",
        remedy: "Scale it to 0 if it has pods, and look for finalizers.",
    }

    OBJECT_GONE "object-gone" {
        meaning: "An object that the cluster needs is being deleted.",
        remedy: "Look for finalizers on it. It is made again once it has gone.",
    }

    BUDGET_CLOSED "budget-closed" {
        meaning: "An eviction is in flight, or the disruption budget has not closed.",
        remedy: "Let the node drain finish, and see `kubectl describe pdb`.",
    }

    MEMBER_REACHABLE "member-reachable" (unlockable: true) {
        meaning: "The operator cannot reach the pod.",
        remedy: "Check its node. A NetworkPolicy must let the operator reach the pod's tunnels, such as port 17980.",
    }

    ADDRESS_ASSIGNED "address-assigned" {
        meaning: "A member's own Service has no address yet that it could tell clients.",
        remedy: "See the Service's events. If there is no load balancer to be had, change or remove `memberServices`.",
    }
    CLASS_EXPANDS "class-expands" {
        meaning: "A volume grows only where its StorageClass allows expansion. `plan` assumes that it does.",
        remedy: "Set `allowVolumeExpansion` on the class, or revert the size.",
    }
}

crate::checks! {
    /// Those about members.
    OF_MEMBERS;

    OTHERS_HEALTHY "others-healthy" (unlockable: true) {
        meaning: "A step needs every other staying member healthy. Status names that member's own check.",
        remedy: "Bring that member back first.",
    }

    SERVER_STARTED "server-started" (unlockable: true) {
        meaning: "The launcher has not started the server.",
        remedy: "Read the pod's log. Its permit can take a minute to arrive.",
    }

    MEMBER_UP "member-up" (unlockable: true) {
        meaning: "Its peers have it as down or catching up, or do not answer.",
        remedy: "Read its log, and check the network between the members. If its data is damaged, replace it.",
    }

    MEMBER_JOINED "member-joined" (unlockable: true) {
        meaning: "It runs, and its peers do not list it.",
        remedy: "Read its log. A first join takes as long as its data does.",
    }

    CLUSTER_SERVING "cluster-serving" (unlockable: true) {
        meaning: "The database is not seen to serve.",
        remedy: "Bring back the members that are down. If most voters have lost their data, see [Lost \
            quorum](incidents.md#lost-quorum).",
    }

    QUORUM_KEPT "quorum-kept" (unlockable: true) {
        meaning: "The step would leave the voters without a majority.",
        remedy: "Bring the other voters back. With two voters, grow to three, or accept an outage and unlock this \
            check once for each.",
    }

    VOLUME_INTACT "volume-intact" (unlockable: true) {
        meaning: "The member's volume came back empty.",
        remedy: "It refills once its peers serve. If they do not, see [Lost quorum](incidents.md#lost-quorum).",
    }

    DATA_SET_ASIDE "data-set-aside" {
        meaning: "The launcher has yet to move a kept volume's old data aside.",
        remedy: "Read the pod's log. The volume may be read-only.",
    }

    RECOVERY_PREPARED "recovery-prepared" {
        meaning: "A `Recover` waits for a member to stop and copy its files, or for an empty member's pod.",
        remedy: "Read the pod's log, and raise `storage.size` if the copy has no room. If that member's volume is \
                 lost too, delete its claim and its pod.",
    }
    ONE_AT_A_TIME "one-at-a-time" {
        meaning: "Another member has the turn.",
        remedy: "See what that member waits for.",
    }

    ONE_VERSION "one-version" {
        meaning: "No member joins or leaves on mixed versions.",
        remedy: "Let the version change finish, or revert it.",
    }

    MEMBERS_PLANNED "members-planned" {
        meaning: "A wanted member has no place yet. Status names `place-free`.",
        remedy: "Let the old pod and claim go.",
    }

    MEMBERS_KNOWN "members-known" (unlockable: true) {
        meaning: "The database has a member that the record lacks.",
        remedy: "Restore the right record, or remove that member with the database's own tools.",
    }

    ID_FREE "id-free" {
        meaning: "Every member id is in use.",
        remedy: "Shrink before you grow.",
    }

    VOLUME_GROWN "volume-grown" {
        meaning: "The storage driver has yet to grow a volume.",
        remedy: "See the claim's events. If the driver cannot meet the request, lower the size again.",
    }

    VOLUME_MOVED "volume-moved" {
        meaning: "A member is to get a volume of another class or a smaller size, by a `Replace` operation.",
        remedy: "Follow the operation that is named. If it was cancelled, delete it to go on. To stay as you are, \
                 revert the edit and keep `storage.allowRefill`.",
    }
    DATA_FITS "data-fits" {
        meaning: "A member's data would take more than 80% of the smaller volume, or it does not say how much it has.",
        remedy: "Raise the size, or delete data. To go on anyway, replace the member yourself.",
    }
    LEADER_ELECTED "leader-elected" {
        meaning: "No leader with a quorum answers.",
        remedy: "Bring back the voters that are down, and check that they can reach each other.",
    }

    COPIES_ELSEWHERE "copies-elsewhere" {
        meaning: "The member may have the only copy of some data.",
        remedy: "Give that data another copy first.",
    }

    COMMAND_DONE "command-done" {
        meaning: "A database command or a job, such as a cleanup, is running.",
        remedy: "Follow it in `status.jobs` and in the member's log. A job can take hours. To end an operation's \
            job, cancel the operation.",
    }

    JOB_PROGRESS "job-progress" {
        meaning: "The job by which a member joins or leaves has made no progress for its deadline.",
        remedy: "Read the member's log. If the job hangs, delete the member's pod: the job then starts again.",
    }

    JOB_STOPPED "job-stopped" {
        meaning: "A job is being stopped: it was cancelled, it hangs, or a replacement goes first.",
        remedy: "Wait. If the server cannot stop the job, the operator restarts the member.",
    }
}

crate::checks! {
    /// Those about the spec, the record and Secrets.
    OF_THE_SPEC;

    SPEC_ACCEPTED "spec-accepted" {
        meaning: "The spec is refused, and the last accepted one runs.",
        remedy: "Correct or revert the field that is named. `kubectl rackwright plan -f FILE` tries an edit first.",
    }

    NOT_PAUSED "not-paused" {
        meaning: "The cluster is paused, and has work to do.",
        remedy: "Find out who paused it, then resume it.",
    }

    SAFE_TOGETHER "safe-together" {
        meaning: "The member is left out of its rack's round, because the database could not spare it as well.",
        remedy: "Nothing: it goes in a later round. For larger rounds, see [what each engine \
            needs](reference/clusters.md#rack-by-rack).",
    }

    VERSION_MATCHES "version-matches" {
        meaning: "A member's image has another version of the database than `version` says.",
        remedy: "Set `image` to one of that version, or remove it; or set `version` to what the image has.",
    }

    MAINTENANCE_WINDOW "maintenance-window" {
        meaning: "An edit needs restarts, and no maintenance window is open.",
        remedy: "Wait. To go on now, add to `maintenanceWindows` or remove it.",
    }

    ROLLOUT_LIMIT "rollout-limit" (unlockable: true) {
        meaning: "The canary has restarted its members.",
        remedy: "Raise or remove `rollout.limit`, or revert the edit.",
    }

    MIN_READY_SECONDS "min-ready-seconds" {
        meaning: "A restarted member must stay healthy for a while.",
        remedy: "Wait, or lower `rollout.minReadySeconds`.",
    }

    WRITE_SUCCEEDS "write-succeeds" {
        meaning: "The API server rejects a write.",
        remedy: "Remove the cause that is quoted, such as a quota or a webhook. The write is tried again within 30 \
            seconds.",
    }

    COMMAND_SUCCEEDS "command-succeeds" {
        meaning: "The database rejects a command, or does not answer it.",
        remedy: "Remove the cause that is quoted; the members' logs may say more. The command is tried again within 30 \
            seconds.",
    }

    NAME_FREE "name-free" {
        meaning: "Something else has a name that the cluster needs.",
        remedy: "Remove that object, or choose another name.",
    }

    CLAIM_KEPT "claim-kept" {
        meaning: "A member's claim has been deleted, and lasts only as long as its pod. So that pod stays.",
        remedy: "Replace the member, which waits until its data has other copies, or save its volume; see [Deleted \
            claim](incidents.md#deleted-claim).",
    }

    VOLUME_GONE "volume-gone" {
        meaning: "A `Replace` with `ifLost` is for a member that has no pod, or whose volume's Node cannot be looked up.",
        remedy: "It goes on or is called off as soon as that is known. See the StatefulSet's events, and that the \
            operator may read Nodes and PersistentVolumes; or cancel it.",
    }

    CLAIM_OURS "claim-ours" {
        meaning: "The member's claim is not this cluster's, or is being deleted.",
        remedy: "Remove the claim, or give it the labels in the message.",
    }

    SECRET_USABLE "secret-usable" {
        meaning: "A Secret that the cluster needs is missing or malformed.",
        remedy: "Create or correct it. Running members keep what they had.",
    }

    CREDENTIALS_EXIST "credentials-exist" {
        meaning: "Every copy of the administrator's password is gone.",
        remedy: "Restore the admin Secret or the connection Secret.",
    }

    AUTHORITY_EXISTS "authority-exists" {
        meaning: "The CA's Secret is gone, so certificates cannot be renewed.",
        remedy: "Restore it. Otherwise stop and start the cluster for a new CA, and give that to the clients.",
    }

    CERTIFICATES_LOADED "certificates-loaded" {
        meaning: "A member has not loaded the present certificates.",
        remedy: "Read its log, and check that the operator can reach it.",
    }

    OPERATOR_GRANTED "operator-granted" {
        meaning: "A new password waits until the operator has its own access.",
        remedy: "Bring the members that are down back. The old password works until then.",
    }

    LOGINS_LOADED "logins-loaded" {
        meaning: "A new user or password goes into its Secret once the database takes it.",
        remedy: "Bring the members that are down back, and let a rollout end. What the Secret has works until then.",
    }
    RECORD_EXISTS "record-exists" {
        meaning: "There are claims and no record, and the members' copies of it cannot be trusted yet.",
        remedy: "Bring back the member that is named; see [Lost record](incidents.md#lost-record). Running members keep running. \
                 If the data is not needed, see [Starting afresh](incidents.md#starting-afresh).",
    }

    RECORD_COPIED "record-copied" {
        meaning: "A member leaves only once two others have saved the record, which takes seconds.",
        remedy: "Read the pod's log. If its volume is full, raise `storage.size`.",
    }

    RECORD_READABLE "record-readable" {
        meaning: "The record is damaged, or is of a later release.",
        remedy: "Run that release of the operator. Delete a damaged record's ConfigMap: it is then restored from the \
                 members' copies.",
    }

    VOLUME_EMPTY "volume-empty" {
        meaning: "A founder's volume has an earlier cluster's data.",
        remedy: "Restore that cluster's record. If its data is not needed, see [Starting afresh](incidents.md#starting-afresh).",
    }

    SERVER_IDLE "server-idle" {
        meaning: "A server runs that the record gave no permit.",
        remedy: "The record is older than the cluster. Restore the right one.",
    }

    EARLIER_CLUSTER_GONE "earlier-cluster-gone" {
        meaning: "Objects of a deleted cluster of this name are still going.",
        remedy: "Look for finalizers on the object that is named.",
    }
}

crate::checks! {
    /// Those about backups and restores.
    OF_BACKUPS;
    BACKUP_DONE "backup-done" {
        meaning: "A backup is being taken, and no member restarts, joins or leaves for its first six hours.",
        remedy: "Follow it with `kubectl get rwbk`. To go on now, delete that ClusterBackup.",
    }
    BACKUP_READY "backup-ready" {
        meaning: "A member's pod is older than `backup`, or lacks the store's present keys.",
        remedy: "Let the rollout end. If it waits for `rollout.limit` or a maintenance window, lift that.",
    }
    STORE_USABLE "store-usable" {
        meaning: "A member's work on the backup store fails, and is tried again.",
        remedy: "Remove the cause that is quoted, such as wrong keys, a missing bucket or a full volume. If a file is \
            damaged, restore another backup; see [Restore](backups.md#restore).",
    }
    RESTORE_FITS "restore-fits" {
        meaning: "The backup cannot be restored into this spec. No server has started.",
        remedy: "Change the field that is named, or name another backup.",
    }
    RESTORE_DONE "restore-done" {
        meaning: "The cluster is being restored, and has no Services or Secrets for clients yet.",
        remedy: "Wait: it takes as long as its data does. The members' logs say more.",
    }
    RESTORE_INTACT "restore-intact" {
        meaning: "A member lost its volume while the backup was being loaded, so some of the data may be missing.",
        remedy: "Restore again; see [Starting afresh](incidents.md#starting-afresh). The backup is untouched.",
    }
}

crate::checks! {
    /// Those of a cluster that has joined another.
    OF_MOVING_IN;
    JOIN_POSSIBLE "join-possible" {
        meaning: "The cluster of `bootstrap.join` does not answer, or cannot be joined as it is. No member has started.",
        remedy: "The message has each obstacle with its remedy; see [Moving in](moving-in.md).",
    }
    OUTSIDERS_UP "outsiders-up" (unlockable: true) {
        meaning: "A member that the operator does not manage is not seen to be up.",
        remedy: "Bring it back, or remove it from the database by the old side's means.",
    }
    OUTSIDERS_GONE "outsiders-gone" {
        meaning: "The outsiders need the members to run, or would have to take part in a backup.",
        remedy: "Ask for a `TakeOver` first.",
    }
    TAKE_OVER_READY "take-over-ready" {
        meaning: "The members do not have all the data or enough votes yet.",
        remedy: "Let them finish, or add members. Nothing of the outsiders has changed, and the operation can be cancelled.",
    }
    OLD_SIDE_ACTS "old-side-acts" {
        meaning: "The next step of a move is one that only the old side can take.",
        remedy: "Take the step that the message names.",
    }
    MOVE_CALLED_OFF "move-called-off" {
        meaning: "The resource is being deleted, and its members first leave the cluster that they joined.",
        remedy: "Keep that cluster up. If it is gone for good, remove the finalizer `rackwright.io/leave-outsiders`.",
    }
}

/// An engine's own checks, and then these. One of its own takes the place of a shared one of that name.
pub fn with_shared(own: &[&'static Check]) -> impl Iterator<Item = &'static Check> + Clone {
    let shared = [OF_KUBERNETES, OF_MEMBERS, OF_THE_SPEC, OF_BACKUPS, OF_MOVING_IN].into_iter().flatten();
    own.iter().chain(shared.filter(|check| !own.contains(check))).copied()
}
