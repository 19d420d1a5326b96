//! Judges what an operation asks for, and finds its members.

use super::{recover, replace, task, unlock};
use crate::api::operation::{OperationSpec, WorkState};
use crate::api::refusal::Refusal;
use crate::engine::capabilities::tasks::TaskType;
use crate::engine::contract::Engine;
use crate::plan::outside::take_over;
use crate::stored::life::MemberState;
use crate::stored::operation::{OperationRecord, OperationType, Work};
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::queue;

const SHARED: [(OperationType, TaskType); 5] = [
    (OperationType::Restart, TaskType { name: "Restart", parameters: &[] }),
    (OperationType::Replace, TaskType { name: "Replace", parameters: &[replace::IF_LOST, replace::IF_OUTDATED] }),
    (OperationType::Recover, TaskType { name: "Recover", parameters: &[recover::ACCEPT_DATA_LOSS] }),
    (OperationType::Unlock, TaskType { name: "Unlock", parameters: &[unlock::PARAMETER] }),
    (OperationType::TakeOver, TaskType { name: "TakeOver", parameters: &[] }),
];

/// The record that the operation would have if it began now.
pub(crate) fn admit<E: Engine>(
    cluster: &Cluster<E>,
    name: &str,
    spec: &OperationSpec,
) -> Result<OperationRecord, Refusal> {
    let kind = kind::<E>(spec)?;
    let narrowed = spec.group.is_some() || spec.rack.is_some() || spec.members.is_some();
    let members = match kind {
        OperationType::Replace if !narrowed => {
            return Err(Refusal::new(
                "spec.members",
                "Replace deletes volumes, so it needs `members`, `rack` or `group`",
            ));
        }
        OperationType::Recover | OperationType::TakeOver if narrowed => {
            let message = format!("{kind:?} is for the whole cluster; leave `members`, `rack` and `group` out");
            return Err(Refusal::new("spec.members", message));
        }
        OperationType::TakeOver => Vec::new(),
        OperationType::Recover => recover::admit(cluster, &spec.parameters)?,
        OperationType::Unlock if !narrowed => Vec::new(),
        _ => members(cluster, &kind, spec)?,
    };
    let work =
        |member: &Member| Work { old: queue::to_be_renewed(&kind, member).cloned(), ..Work::new(WorkState::Pending) };
    let entry = OperationRecord {
        name: name.to_owned(),
        kind: kind.clone(),
        parameters: spec.parameters.clone(),
        members: match kind {
            OperationType::TakeOver => take_over::admit(cluster)?,
            _ => members.iter().map(|member| (member.name.to_owned(), work(member))).collect(),
        },
        cancelled: false,
        overtook: false,
        failure: None,
        started_at: cluster.now(),
        ended_at: None,
    };
    if let OperationType::Task(_) = entry.kind {
        task::need(cluster, &entry, members[0])?;
    }
    Ok(entry)
}

/// The type, if the parameters suit it. This needs no cluster.
pub(crate) fn kind<E: Engine>(spec: &OperationSpec) -> Result<OperationType, Refusal> {
    let types = || {
        let own = E::TASKS.types().iter().map(|task| (OperationType::Task(task.name.to_owned()), *task));
        SHARED.into_iter().chain(own)
    };
    let known = types().find(|(_, known)| known.name.eq_ignore_ascii_case(&spec.kind));
    let (kind, known) =
        known.ok_or_else(|| Refusal::not_among("spec.type", &spec.kind, types().map(|(_, known)| known.name)))?;
    if let Some(key) = spec.parameters.keys().find(|key| !known.parameters.contains(&key.as_str())) {
        let taken = if known.parameters.is_empty() {
            "no parameters".to_owned()
        } else {
            format!("only {}", known.parameters.join(", "))
        };
        return Err(Refusal::new(format!("spec.parameters.{key}"), format!("{} takes {taken}", known.name)));
    }
    if kind == OperationType::Unlock {
        unlock::validate::<E>(&spec.parameters)?;
    }
    if let Some((key, _)) = spec.parameters.iter().find(|(_, value)| kind == OperationType::Replace && *value != "true")
    {
        return Err(Refusal::new(format!("spec.parameters.{key}"), "must be \"true\", or left out"));
    }
    Ok(kind)
}

/// Each of `group`, `rack` and `members` narrows the others.
fn members<'c, 'a, E: Engine>(
    cluster: &'c Cluster<'a, E>,
    kind: &OperationType,
    spec: &OperationSpec,
) -> Result<Vec<&'c Member<'a>>, Refusal> {
    let mut racks: Vec<_> = cluster.racks.iter().collect();
    if let Some(group) = &spec.group {
        racks.retain(|rack| rack.entry.group == *group);
        if racks.is_empty() {
            return Err(Refusal::not_among(
                "spec.group",
                group,
                cluster.racks.iter().map(|rack| rack.entry.group.as_str()),
            ));
        }
    }
    if let Some(name) = &spec.rack {
        if racks.iter().all(|rack| rack.entry.name != *name) {
            return Err(Refusal::not_among("spec.rack", name, racks.iter().map(|rack| rack.entry.name.as_str())));
        }
        racks.retain(|rack| rack.entry.name == *name);
    }
    let mut members: Vec<&Member> = racks.iter().flat_map(|rack| cluster.members_of(rack)).collect();
    for (at, name) in spec.members.iter().flatten().enumerate() {
        let field = format!("spec.members[{at}]");
        let Some(member) = members.iter().find(|member| member.name == name) else {
            return Err(Refusal::not_among(&field, name, members.iter().map(|member| member.name)));
        };
        if !can_take(kind, member) {
            return Err(Refusal::new(field, format!("{name} has not joined, or is leaving")));
        }
    }
    let named =
        |member: &Member| spec.members.as_ref().is_none_or(|names| names.iter().any(|name| name == member.name));
    members.retain(|member| named(member) && can_take(kind, member));
    if members.is_empty() {
        let field = if spec.rack.is_some() {
            "spec.rack"
        } else if spec.group.is_some() {
            "spec.group"
        } else {
            "spec.members"
        };
        return Err(Refusal::new(field, "has no member that has joined and stays"));
    }
    Ok(members)
}

pub(super) fn can_take(kind: &OperationType, member: &Member) -> bool {
    match kind {
        OperationType::Unlock => true,
        // One that is to leave can keep an earlier leaver from going.
        OperationType::Replace => {
            (member.stays() || (member.is_stranded && member.state == MemberState::Joined))
                && member.state.is_permitted()
        }
        OperationType::Recover => member.state.is_permitted(),
        _ => member.stays() && member.is_joined(),
    }
}
