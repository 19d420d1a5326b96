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
    let member = cluster.status.as_ref().and_then(|status| status.members.ready.last());
    let member = member.context("no member is ready; `rackwright backups` reads a store without one")?;
    let pods = Api::<Pod>::namespaced(session.client.clone(), &cluster.names.namespace);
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

async fn relay(from: Option<impl AsyncRead + Unpin>, to: impl Fn(&str) -> Result<()>) -> Result<()> {
    let mut lines = BufReader::new(from.context("it has no output")?).lines();
    while let Some(line) = lines.next_line().await? {
        to(&(printable(&line) + "\n"))?;
    }
    Ok(())
}
