//! Judges what an operation asks for, and finds its members.

use std::collections::BTreeMap;

use super::{REPLACE, RESTART, UNLOCK, doomed, task, unlock};
use crate::Engine;
use crate::api::{OperationSpec, WorkState};
use crate::cluster::{Cluster, Member};
use crate::engine::TaskType;
use crate::record::{OperationRecord, Work};
use crate::roster::MemberState;
use crate::verdict::Refusal;

const SHARED: [TaskType; 3] = [
    TaskType { name: RESTART, parameters: &[] },
    TaskType { name: REPLACE, parameters: &[] },
    TaskType { name: UNLOCK, parameters: &[unlock::PARAMETER] },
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
        REPLACE if !narrowed => {
            return Err(Refusal::new(
                "spec.members",
                "Replace deletes volumes, so it needs `members`, `rack` or `group`",
            ));
        }
        UNLOCK if !narrowed => Vec::new(),
        _ => members(cluster, kind, spec)?,
    };
    let work = |member: &Member| Work { old: doomed(kind, member).cloned(), ..Work::new(WorkState::Pending) };
    let entry = OperationRecord {
        name: name.to_owned(),
        kind: kind.to_owned(),
        parameters: spec.parameters.clone(),
        members: members.iter().map(|member| (member.name.to_owned(), work(member))).collect::<BTreeMap<_, _>>(),
        cancelled: false,
        failure: None,
        started_at: cluster.now(),
        ended_at: None,
    };
    if ![RESTART, REPLACE, UNLOCK].contains(&kind) {
        members.iter().try_for_each(|member| task::command(cluster, &entry, member).map(drop))?;
    }
    Ok(entry)
}

/// The type as the operator spells it, if the parameters suit it. This needs no cluster.
pub(crate) fn kind<E: Engine>(spec: &OperationSpec) -> Result<&'static str, Refusal> {
    let types = || SHARED.iter().chain(E::TASKS);
    let known = types().find(|known| known.name.eq_ignore_ascii_case(&spec.kind));
    let known = known.ok_or_else(|| unknown("spec.type", &spec.kind, types().map(|known| known.name)))?;
    if let Some(key) = spec.parameters.keys().find(|key| !known.parameters.contains(&key.as_str())) {
        let taken = if known.parameters.is_empty() {
            "no parameters".to_owned()
        } else {
            format!("only {}", known.parameters.join(", "))
        };
        return Err(Refusal::new(format!("spec.parameters.{key}"), format!("{} takes {taken}", known.name)));
    }
    if known.name == UNLOCK {
        unlock::validate::<E>(&spec.parameters)?;
    }
    Ok(known.name)
}

/// Each of `group`, `rack` and `members` narrows the others.
fn members<'c, 'a, E: Engine>(
    cluster: &'c Cluster<'a, E>,
    kind: &str,
    spec: &OperationSpec,
) -> Result<Vec<&'c Member<'a>>, Refusal> {
    let mut racks: Vec<_> = cluster.racks.iter().collect();
    if let Some(group) = &spec.group {
        racks.retain(|rack| rack.entry.group == *group);
        if racks.is_empty() {
            return Err(unknown("spec.group", group, cluster.racks.iter().map(|rack| rack.entry.group.as_str())));
        }
    }
    if let Some(name) = &spec.rack {
        if racks.iter().all(|rack| rack.entry.name != *name) {
            return Err(unknown("spec.rack", name, racks.iter().map(|rack| rack.entry.name.as_str())));
        }
        racks.retain(|rack| rack.entry.name == *name);
    }
    let mut members: Vec<&Member> = racks.iter().flat_map(|rack| cluster.members_of(rack)).collect();
    for (at, name) in spec.members.iter().flatten().enumerate() {
        let field = format!("spec.members[{at}]");
        let Some(member) = members.iter().find(|member| member.name == name) else {
            return Err(unknown(&field, name, members.iter().map(|member| member.name)));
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

pub(super) fn can_take(kind: &str, member: &Member) -> bool {
    let stays = member.wanted && member.state != MemberState::Leaving;
    match kind {
        UNLOCK => true,
        REPLACE => stays && member.state.is_permitted(),
        _ => stays && member.is_joined(),
    }
}

pub(super) fn unknown<'a>(field: &str, given: &str, known: impl Iterator<Item = &'a str>) -> Refusal {
    const SHOWN: usize = 24;
    let mut known: Vec<&str> = known.collect();
    known.sort_unstable();
    known.dedup();
    if known.len() > SHOWN {
        known.truncate(SHOWN);
        known.push("...");
    }
    Refusal::new(field, format!("{given:?} is not one of: {}", known.join(", ")))
}
