//! A StatefulSet that the operator knows nothing of, with a headless Service and one for clients.

use anyhow::{Result, ensure};
use rackwright_e2e::cluster::Cluster;
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::wait::{ROLLOUT, eventually};
use serde_json::{Value, json};

/// The name of the StatefulSet and of its headless Service.
pub const NAME: &str = "old";
/// The Service for clients.
pub const CLIENTS: &str = "old-clients";

pub struct OldSide<'a> {
    pub namespace: &'a Namespace,
}

/// What its pods run. The script has `POD_NAME`, `POD_IP`, `NODE_NAME` and a volume at `/volume`.
pub struct Server<'a> {
    pub image: String,
    pub user: u32,
    pub port: u16,
    pub script: String,
    /// Mounted at `/secret`.
    pub secret: Option<&'a str>,
}

impl<'a> OldSide<'a> {
    pub async fn start(namespace: &'a Namespace, replicas: usize, server: Server<'_>) -> Result<Self> {
        let (labels, ports) = (json!({"app": NAME}), json!([{"port": server.port}]));
        let service = |name: &str, spec: Value| json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec});
        namespace
            .apply(&service(NAME, json!({"clusterIP": "None", "publishNotReadyAddresses": true, "selector": labels})))
            .await?;
        namespace.apply(&service(CLIENTS, json!({"selector": labels, "ports": ports}))).await?;
        let fields = [("POD_NAME", "metadata.name"), ("POD_IP", "status.podIP"), ("NODE_NAME", "spec.nodeName")];
        let container = json!({
            "name": "server",
            "image": server.image,
            "command": ["sh", "-ec", server.script],
            "env": fields.map(|(name, path)| json!({"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}})),
            "readinessProbe": {"tcpSocket": {"port": server.port}, "periodSeconds": 2},
            "volumeMounts": [{"name": "data", "mountPath": "/volume"}, {"name": "secret", "mountPath": "/secret"}],
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        });
        let pod = json!({
            "containers": [container],
            "terminationGracePeriodSeconds": 5,
            "volumes": [{"name": "secret", "secret": {"secretName": server.secret.unwrap_or("none"), "optional": true}}],
            "securityContext": {"runAsNonRoot": true, "runAsUser": server.user, "fsGroup": server.user, "seccompProfile": {"type": "RuntimeDefault"}},
        });
        let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
        let spec = json!({
            "serviceName": NAME,
            "replicas": replicas,
            "podManagementPolicy": "Parallel",
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
            "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
        });
        namespace
            .apply(&json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": NAME}, "spec": spec}))
            .await?;
        let old = Self { namespace };
        old.scale(replicas).await?;
        Ok(old)
    }

    pub async fn scale(&self, replicas: usize) -> Result<()> {
        self.namespace.kubectl(&["scale", "statefulset", NAME, &format!("--replicas={replicas}")]).await?;
        eventually(&format!("the old side has {replicas} ready pods"), ROLLOUT, async || {
            let ready =
                self.namespace.kubectl(&["get", "statefulset", NAME, "-ojsonpath={.status.readyReplicas}"]).await?;
            ensure!(ready == replicas.to_string(), "it has {ready}");
            Ok(())
        })
        .await
    }

    /// The same before and after something only if none of its servers has restarted.
    pub async fn incarnations(&self) -> Result<String> {
        let each = "-ojsonpath={.items[*].metadata.uid} {.items[*].status.containerStatuses[0].restartCount}";
        self.namespace.kubectl(&["get", "pods", &format!("-lapp={NAME}"), each]).await
    }

    /// Has the clients' Service select the cluster's members instead.
    pub async fn point_clients_at(&self, cluster: &Cluster) -> Result<()> {
        let selector =
            json!({"app": null, "rackwright.io/cluster": cluster.name, "rackwright.io/engine": cluster.engine});
        self.namespace
            .kubectl(&["patch", "service", CLIENTS, "-p", &json!({"spec": {"selector": selector}}).to_string()])
            .await
            .map(drop)
    }

    /// With its volumes.
    pub async fn delete(self) -> Result<()> {
        self.namespace.kubectl(&["delete", "statefulset", NAME, "--cascade=foreground"]).await?;
        self.namespace.kubectl(&["delete", "pvc", &format!("-lapp={NAME}")]).await.map(drop)
    }
}

pub fn host(namespace: &Namespace, name: &str) -> String {
    format!("{name}.{}.svc.cluster.local", namespace.name)
}
