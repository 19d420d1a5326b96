//! `restart`, `replace`, `unlock`, `recover`, `take-over` and `run`: from a command line to a `ClusterOperation`.

use std::collections::BTreeMap;
use std::io;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use kube::api::PostParams;
use rackwright_core::internal::{ACCEPT_DATA_LOSS, API_GROUP, API_VERSION, RECOVERY_NEEDED};
use serde_json::{Value, json};

use super::clusters::{self, Cluster};
use super::connection::Session;
use super::follow::{self, Following};
use super::operation::{self, Operation};
use super::print_json;
use crate::plan::Format;
use crate::terminal::{self, hang};

const REPLACE: &str = "Replace";
const UNLOCK: &str = "Unlock";
const RECOVER: &str = "Recover";
const TAKE_OVER: &str = "TakeOver";

#[derive(Args, Default)]
pub struct Members {
    /// Pod names [default: all]
    #[arg(value_name = "MEMBER", conflicts_with_all = ["group", "rack"])]
    members: Vec<String>,
    /// Only this group's members
    #[arg(long)]
    group: Option<String>,
    /// Only this rack's members
    #[arg(long)]
    rack: Option<String>,
}

#[derive(Args)]
pub struct Handling {
    /// Does not ask before what can destroy data
    #[arg(short, long)]
    yes: bool,
    /// Prints the ClusterOperation, and does not create it
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    following: Following,
    /// Has it deleted this long after it ends [default: never]
    #[arg(long, value_name = "SECONDS")]
    ttl: Option<u32>,
}

pub struct Request {
    pub kind: String,
    pub members: Members,
    pub parameters: BTreeMap<String, String>,
}

pub fn parameter(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("must be KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

pub async fn submit(
    session: &Session,
    name: &str,
    request: &Request,
    handling: &Handling,
    format: Format,
) -> Result<ExitCode> {
    let cluster = clusters::named(session, name).await?;
    let members = request.members.of(&cluster)?;
    let manifest = request.manifest(&cluster, handling.ttl);
    if handling.dry_run {
        match format {
            Format::Json => print_json(&manifest)?,
            Format::Text => terminal::print(&serde_saphyr::to_string(&manifest)?)?,
        }
        return Ok(ExitCode::SUCCESS);
    }
    if let Some(danger) = request.danger(&cluster, &members).filter(|_| !handling.yes)
        && !confirm(&danger, &cluster)?
    {
        eprintln!("Nothing was done. In a script, pass --yes.");
        return Ok(ExitCode::FAILURE);
    }
    let (api, object) = (operation::api(session), serde_json::from_value(manifest)?);
    let created = session.find(api.create(&PostParams::default(), &object)).await?;
    let operation =
        Operation(created.context("the CRD of ClusterOperation is not installed; apply the operator's CRDs")?);
    if format == Format::Text {
        terminal::print(&format!("Created rwop/{}\n", operation.name()))?;
    }
    if cluster.is_paused() {
        eprintln!("{} is paused, so this waits until it is resumed.", cluster.short_name());
    }
    match format {
        _ if handling.following.wait => {
            return follow::to_its_end(session, operation, handling.following.timeout, format).await;
        }
        Format::Json => print_json(&operation.to_json())?,
        Format::Text => {}
    }
    Ok(ExitCode::SUCCESS)
}

/// Typing the name, and not just a yes, catches the wrong cluster.
fn confirm(danger: &str, cluster: &Cluster) -> Result<bool> {
    eprint!("{}Type the cluster's name to go on: ", hang("", danger));
    let mut answer = String::new();
    if io::stdin().read_line(&mut answer).context("failed to read the answer")? == 0 {
        eprintln!();
    }
    Ok([cluster.names.cluster.as_str(), &cluster.short_name()].contains(&answer.trim()))
}

impl Request {
    pub fn restart(members: Members) -> Self {
        Self { kind: "Restart".to_owned(), members, parameters: BTreeMap::new() }
    }

    pub fn replace(members: Vec<String>) -> Self {
        Self { kind: REPLACE.to_owned(), ..Self::restart(Members { members, ..Members::default() }) }
    }

    pub fn unlock(check: String) -> Self {
        Self { kind: UNLOCK.to_owned(), members: Members::default(), parameters: [("check".to_owned(), check)].into() }
    }

    pub fn take_over() -> Self {
        Self { kind: TAKE_OVER.to_owned(), ..Self::restart(Members::default()) }
    }

    /// `cluster` may be `KIND/NAME`.
    pub fn recover(cluster: &str) -> Self {
        let name = cluster.rsplit('/').next().unwrap_or(cluster).to_owned();
        Self {
            kind: RECOVER.to_owned(),
            members: Members::default(),
            parameters: [(ACCEPT_DATA_LOSS.to_owned(), name)].into(),
        }
    }

    /// It goes by the type, so that `run NAME replace` asks too.
    fn danger(&self, cluster: &Cluster, members: &[&str]) -> Option<String> {
        let place = format!("{} in the namespace {}", cluster.short_name(), cluster.names.namespace);
        if self.kind.eq_ignore_ascii_case(REPLACE) {
            let members = members.join(", ");
            return Some(format!("This deletes the data of {members}, of {place}. What no other member has is lost."));
        }
        if self.kind.eq_ignore_ascii_case(TAKE_OVER) {
            let outsiders = cluster.status.as_ref().map_or(0, |status| status.outsiders.len());
            return Some(format!(
                "This retires the {outsiders} outsiders of {place}, and cannot be undone. Point the clients at its members first."
            ));
        }
        if self.kind.eq_ignore_ascii_case(RECOVER) {
            let status = cluster.status.as_ref().filter(|status| status.is(RECOVERY_NEEDED));
            let need = status.and_then(|status| status.condition(RECOVERY_NEEDED)?.message.rsplit_once("; restore"));
            let loss = need.map_or("its status does not ask for that", |(loss, _)| loss);
            return Some(format!("This recovers {place} from the members that have data: {loss}."));
        }
        let check = self.parameters.get("check").filter(|_| self.kind.eq_ignore_ascii_case(UNLOCK))?;
        let now = match cluster.status.as_ref().and_then(|status| status.waiting.as_ref()) {
            Some(waiting) => format!("It now waits for {}: {}.", waiting.check, waiting.message),
            None => "It now waits for nothing.".to_owned(),
        };
        Some(format!("This lets one step of {place} skip {check}, which can cost an outage or data.\n{now}"))
    }

    fn manifest(&self, cluster: &Cluster, ttl: Option<u32>) -> Value {
        let Members { members, group, rack } = &self.members;
        let mut spec = json!({
            "cluster": {"kind": cluster.kind.name, "name": cluster.names.cluster},
            "type": self.kind,
            "group": group,
            "rack": rack,
            "members": (!members.is_empty()).then_some(members),
            "parameters": (!self.parameters.is_empty()).then_some(&self.parameters),
            "ttlSecondsAfterFinished": ttl,
        });
        spec.as_object_mut().expect("it is an object").retain(|_, value| !value.is_null());
        let verb: String = self.kind.to_lowercase().chars().filter(char::is_ascii_alphanumeric).collect();
        json!({
            "apiVersion": format!("{API_GROUP}/{API_VERSION}"),
            "kind": operation::KIND,
            "metadata": {"generateName": format!("{}-{verb}-", cluster.names.cluster), "namespace": cluster.names.namespace},
            "spec": spec,
        })
    }
}

impl Members {
    /// The members that are meant. A typo is caught here, where it costs nothing.
    fn of<'a>(&'a self, cluster: &'a Cluster) -> Result<Vec<&'a str>> {
        let known: Vec<&str> = cluster.members().collect();
        ensure!(!known.is_empty(), "{} has no members yet", cluster.short_name());
        if let Some(stranger) = self.members.iter().find(|name| !known.contains(&name.as_str())) {
            bail!("{stranger} is no member of {}; there are: {}", cluster.short_name(), known.join(", "));
        }
        if !self.members.is_empty() {
            return Ok(self.members.iter().map(String::as_str).collect());
        }
        let groups = cluster.status.iter().flat_map(|status| &status.groups).collect();
        let groups = narrow("--group", self.group.as_ref(), groups, |group| &group.name)?;
        let racks = groups.into_iter().flat_map(|group| &group.racks).collect();
        let racks = narrow("--rack", self.rack.as_ref(), racks, |rack| &rack.name)?;
        Ok(racks.into_iter().flat_map(|rack| &rack.members).map(|member| member.name.as_str()).collect())
    }
}

fn narrow<'a, T>(
    flag: &str,
    wanted: Option<&String>,
    mut all: Vec<&'a T>,
    name: fn(&T) -> &String,
) -> Result<Vec<&'a T>> {
    let Some(wanted) = wanted else { return Ok(all) };
    let names = std::collections::BTreeSet::from_iter(all.iter().map(|item| name(item).as_str()));
    ensure!(
        names.contains(wanted.as_str()),
        "{flag}: there is no {wanted}; there are: {}",
        Vec::from_iter(names).join(", ")
    );
    all.retain(|item| name(item) == wanted);
    Ok(all)
}
