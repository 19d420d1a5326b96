//! Deleting a CRD deletes its clusters. The policy that forbids it is made here, and is no part of the manifest, so
//! that deleting the manifest leaves it in force.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::admissionregistration::v1::{ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding};
use kube::api::{Patch, PatchParams};
use kube::{Api, Client};
use rackwright_core::internal::{API_GROUP, Error};
use serde_json::{Value, json};

use crate::api::{FIELD_MANAGER, call};
use crate::shared::Shared;

/// The chart grants the rights on this name alone.
const NAME: &str = "keep-crds.rackwright.io";
const AFTER_FAILURE: Duration = Duration::from_secs(60);

pub async fn install(shared: Arc<Shared>) {
    shared.acting.cancelled().await;
    while let Err(error) = apply(&shared.client).await {
        tracing::warn!(%error, "cannot apply the admission policy {NAME}, so deleting a CRD would delete its clusters");
        tokio::time::sleep(AFTER_FAILURE).await;
    }
}

async fn apply(client: &Client) -> Result<(), Error> {
    let message = format!(
        "it stays, since its clusters would go with it; if that is meant, uninstall the operator and run `kubectl \
         delete validatingadmissionpolicy,validatingadmissionpolicybinding {NAME}` first"
    );
    let deletions = json!({
        "apiGroups": ["apiextensions.k8s.io"],
        "apiVersions": ["*"],
        "resources": ["customresourcedefinitions"],
        "operations": ["DELETE"],
    });
    let policy = json!({
        "matchConstraints": {"resourceRules": [deletions]},
        "validations": [{"expression": format!("!oldObject.metadata.name.endsWith('.{API_GROUP}')"), "message": message}],
    });
    let binding = json!({"policyName": NAME, "validationActions": ["Deny"]});

    let options = PatchParams::apply(FIELD_MANAGER).force();
    let policies = Api::<ValidatingAdmissionPolicy>::all(client.clone());
    call(policies.patch(NAME, &options, &manifest("ValidatingAdmissionPolicy", &policy))).await?;
    let bindings = Api::<ValidatingAdmissionPolicyBinding>::all(client.clone());
    call(bindings.patch(NAME, &options, &manifest("ValidatingAdmissionPolicyBinding", &binding))).await.map(drop)
}

fn manifest(kind: &str, spec: &Value) -> Patch<Value> {
    Patch::Apply(
        json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": NAME}, "spec": spec}),
    )
}
