//! The real world behind a pass: the API server, the launchers and the database.

use std::collections::{BTreeMap, BTreeSet};
use std::marker::PhantomData;
use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{ConfigMap, PersistentVolumeClaim, Pod, Secret, Service};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::api::ListParams;
use kube::{Api, ResourceExt};
use rackwright_core::Engine;
use rackwright_core::api::{Names, Quantity};
use rackwright_core::internal::{
    BackupRequest, BackupWrite, Claim, ClusterStatus, Error, Event, Expansion, Installation, LauncherReport, Memo,
    Objects, Operation, OperationWrite, Platform, Record, Resource, Source, Write,
};
use rackwright_core::stored::SecretData;
use rackwright_core::view::{Access, Performed};
use tokio::sync::Notify;

use crate::api::{call, resource_of};
use crate::cache::ClusterKey;
use crate::calls::Call;
use crate::launcher;
use crate::lookouts::Lookouts;
use crate::shared::Shared;
use crate::user_secrets::UserSecrets;
use crate::view::{self, Viewed};
use crate::writes::Writer;
use crate::{nodes, requests};

pub struct Kubernetes<E> {
    shared: Arc<Shared>,
    key: ClusterKey,
    installation: Installation,
    writer: Writer,
    wake: Arc<Notify>,
    memo: Arc<Memo>,
    user_secrets: UserSecrets,
    pub lookouts: Lookouts,
    engine: PhantomData<E>,
}

impl<E: Engine> Kubernetes<E> {
    pub fn new(shared: Arc<Shared>, key: ClusterKey, wake: Arc<Notify>) -> Self {
        let options = &shared.options;
        let installation = Installation {
            launcher_image: options.launcher_image.clone(),
            namespace: shared.client.default_namespace().to_owned(),
            repository: options.image_repositories.get(E::INFO.name).cloned(),
            cluster_domain: options.cluster_domain.clone(),
            platform_assigns_user: options.platform_assigns_user,
        };
        let writer = Writer {
            client: shared.client.clone(),
            names: Names::new::<E>(&key.name, &key.namespace),
            kind: resource_of::<E>(),
            instance: options.instance.clone(),
            administrator: E::INFO.admin,
            cluster_domain: options.cluster_domain.clone(),
        };
        let user_secrets = UserSecrets::new(Api::namespaced(shared.client.clone(), &key.namespace), wake.clone());
        let (memo, lookouts) = Default::default();
        Self { shared, key, installation, writer, user_secrets, lookouts, wake, memo, engine: PhantomData }
    }

    async fn list<K: Viewed>(&self) -> Result<BTreeMap<String, K::View>, Error> {
        let api = Api::<K>::namespaced(self.shared.client.clone(), &self.key.namespace);
        let list = call(api.list(&ListParams::default().labels(&self.writer.names.selector_text()))).await?;
        Ok(list.iter().map(|object| (object.name_any(), object.view())).collect())
    }

    async fn read_live(&self) -> Result<Option<(Resource, Objects)>, Error> {
        let resources = self.writer.resources();
        let (resource, config_maps, stateful_sets, budgets, policies, services, secrets) = futures::try_join!(
            call(resources.get_opt(&self.key.name)),
            self.list::<ConfigMap>(),
            self.list::<StatefulSet>(),
            self.list::<PodDisruptionBudget>(),
            self.list::<NetworkPolicy>(),
            self.list::<Service>(),
            self.list::<Secret>(),
        )?;
        let Some(resource) = resource else { return Ok(None) };
        // Afterwards, so that they show all that the budget and the StatefulSets say has happened.
        // An operation that the record has let go of is likewise seen to have ended.
        let (pods, claims, operations, backups) = futures::try_join!(
            self.list::<Pod>(),
            self.list::<PersistentVolumeClaim>(),
            requests::list(&self.shared.client, E::INFO.kind, &self.key),
            requests::list(&self.shared.client, E::INFO.kind, &self.key),
        )?;
        Ok(Some((
            view::resource(resource),
            Objects {
                config_maps,
                stateful_sets: stateful_sets.into(),
                pods: pods.into(),
                claims: claims.into(),
                services: services.into(),
                budgets: budgets.into(),
                policies: policies.into(),
                secrets: secrets.into(),
                operations,
                backups,
                ..Objects::default()
            },
        )))
    }
}

impl<E: Engine> Platform<E> for Kubernetes<E> {
    type Call = Call;

    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn installation(&self) -> &Installation {
        &self.installation
    }

    fn memo(&self) -> &Arc<Memo> {
        &self.memo
    }

    async fn read(&self, source: Source) -> Result<Option<(Resource, Objects)>, Error> {
        match source {
            Source::Cache => Ok(self.shared.cache.get(&self.key)),
            Source::Live => self.read_live().await,
        }
    }

    async fn read_secrets(
        &self,
        source: Source,
        names: &BTreeSet<String>,
    ) -> Result<BTreeMap<String, SecretData>, Error> {
        match source {
            Source::Cache => Ok(self.user_secrets.cached(names)),
            Source::Live => self.user_secrets.live(names).await,
        }
    }

    async fn try_expansion(&self, claim: &str, size: &Quantity) -> Expansion {
        self.writer.try_expansion(claim, size).await
    }

    async fn is_volume_gone(&self, claim: &Claim) -> Option<bool> {
        let Some(volume) = &claim.volume else { return Some(false) };
        let answer = nodes::is_volume_gone(&self.shared.client, volume).await;
        // An operator with a Role in each namespace may not read either kind.
        answer.inspect_err(|error| tracing::debug!(%error, volume, "cannot tell whether a volume's Node exists")).ok()
    }

    async fn ask_for_record(&self, address: &str, bundle: &SecretData) -> Option<Record> {
        launcher::ask_for_record(address.parse().ok()?, bundle).await
    }

    async fn ask_launcher(&self, address: &str, bundle: &SecretData) -> Option<LauncherReport> {
        let pod = address.parse().ok()?;
        let report = launcher::ask(pod, bundle).await;
        self.lookouts.note(pod, report.as_ref().and_then(|report| report.sight), bundle);
        report
    }

    fn has_lookouts(&self) -> bool {
        self.lookouts.are_all_kept()
    }

    async fn observe(&self, access: &Access) -> E::Facts {
        E::observe(access).await
    }

    async fn write(
        &self,
        resource: &Resource,
        access: &Access,
        write: &Write<E::Command>,
    ) -> Result<Option<Call>, Error> {
        let Write::Perform { command, .. } = write else {
            return self.writer.carry_out(resource, write).await.map(|()| None);
        };
        let (access, command) = (access.clone(), command.clone());
        Ok(Some(Call::send(async move { E::perform(&access, &command).await }, self.wake.clone()).await))
    }

    fn reply(&self, call: &mut Call) -> Option<Result<Performed, String>> {
        call.reply()
    }

    async fn write_status(&self, resource: &Resource, status: &ClusterStatus) -> Result<(), Error> {
        self.writer.set_status(resource, &status.to_json()).await
    }

    async fn write_operation(&self, write: &OperationWrite) -> Result<(), Error> {
        requests::write::<Operation>(&self.shared.client, &self.key.namespace, write).await
    }

    async fn write_backup(&self, write: &BackupWrite) -> Result<(), Error> {
        requests::write::<BackupRequest>(&self.shared.client, &self.key.namespace, write).await
    }

    async fn publish(&self, resource: &Resource, event: Event) {
        if let Err(error) = self.writer.publish(resource, &event).await {
            tracing::warn!(%error, reason = event.reason, "an event was lost");
        }
    }
}
