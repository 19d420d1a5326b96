//! `backups`: asking a member's launcher about the store, which only the pods may be able to reach.

use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use k8s_openapi::api::core::v1::Pod;
use kube::api::{Api, AttachParams};
use rackwright_core::engine::LAUNCHER_DIRECTORY;
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

use super::clusters;
use super::connection::Session;
use crate::backups::Question;
use crate::plan::Format;
use crate::terminal::{self, printable};

pub async fn run(session: &Session, name: &str, question: &Question, format: Format) -> Result<ExitCode> {
    let cluster = clusters::named(session, name).await?;
    let mut command = vec![
        format!("{LAUNCHER_DIRECTORY}/rackwright"),
        "backups".to_owned(),
        cluster.names.cluster.clone(),
        format!("--namespace={}", cluster.names.namespace),
        format!("--in-pod={}", cluster.store()?),
    ];
    command.extend((format == Format::Json).then(|| "--output=json".to_owned()));
    command.extend(question.verify.iter().map(|id| format!("--verify={id}")));
    command.extend(question.spec.iter().map(|id| format!("--spec={id}")));
    let pods = Api::<Pod>::namespaced(session.client.clone(), &cluster.names.namespace);
    let ready = cluster.status.as_ref().map_or(&[][..], |status| &status.members.ready);
    let last = ready.last().context("no member is ready; `rackwright backups` reads a store without one")?;
    let member = match cluster.store()?["claimName"].as_str() {
        Some(claim) => member_with(session, &pods, ready, claim).await?,
        None => last,
    };
    let options = AttachParams::default().container(cluster.names.engine);
    let started = session.call(pods.exec(member, command, &options)).await;
    let mut process = started.with_context(|| format!("cannot run a command in {member}, which needs `pods/exec`"))?;
    let (out, errors, ended) = (process.stdout(), process.stderr(), process.take_status());
    let to_stderr = |text: &str| {
        eprint!("{text}");
        Ok(())
    };
    tokio::try_join!(relay(out, terminal::print), relay(errors, to_stderr))?;
    let status =
        ended.context("it has no status")?.await.with_context(|| format!("the connection to {member} was lost"))?;
    let causes = status.details.and_then(|details| details.causes).unwrap_or_default();
    match causes.iter().find_map(|cause| cause.message.as_ref()?.parse::<u8>().ok()) {
        Some(code) => Ok(code.into()),
        None if status.status.as_deref() == Some("Success") => Ok(ExitCode::SUCCESS),
        None => bail!("in {member}: {}", status.message.unwrap_or_default()),
    }
}

/// Until its restart, a member has no claim or the earlier one.
async fn member_with<'a>(session: &Session, pods: &Api<Pod>, ready: &'a [String], claim: &str) -> Result<&'a String> {
    for member in ready {
        let pod = session.call(pods.get_opt(member)).await.with_context(|| format!("cannot read the pod {member}"))?;
        let volumes = pod.filter(|pod| pod.metadata.deletion_timestamp.is_none()).and_then(|pod| pod.spec?.volumes);
        if volumes.into_iter().flatten().filter_map(|it| it.persistent_volume_claim).any(|it| it.claim_name == claim) {
            return Ok(member);
        }
    }
    bail!("no ready member has restarted to mount the claim {claim} yet; `kubectl rackwright status` shows the rollout")
}

async fn relay(from: Option<impl AsyncRead + Unpin>, to: impl Fn(&str) -> Result<()>) -> Result<()> {
    let mut lines = BufReader::new(from.context("it has no output")?).lines();
    while let Some(line) = lines.next_line().await? {
        to(&(printable(&line) + "\n"))?;
    }
    Ok(())
}
