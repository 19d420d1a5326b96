//! What engines share whose voters decide by majority.

use super::capabilities::reports::{Advisory, Reports};
use super::capabilities::restarts::Restarts;
use crate::api::checks::QUORUM_KEPT;
use crate::api::crd::Rule;
use crate::api::database::{Database, Info};
use crate::api::names::MAX_RACK_OBJECT_NAME;
use crate::api::parse::Spec;
use crate::api::refusal::Refusal;
use crate::api::spec::GroupSpec;
use crate::stored::life::MemberState;
use crate::stored::outside::Outsider;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::observation::Liveness;
use crate::view::topology::Group;
use crate::view::verdict::Checks;

/// [`Restarts`] and [`Reports`] for a database whose members need only keep their majority.
pub struct Majority;

impl<E: Database> Restarts<E> for Majority {
    fn may_go_together(&self, cluster: &Cluster<E>, members: &[&Member]) -> Checks {
        survives_round(cluster, members)
    }
}

impl<E: Database> Reports<E> for Majority {
    fn conditions(&self, cluster: &Cluster<E>) -> Vec<Advisory> {
        vec![rack_advisory(cluster)]
    }
}

/// The group of voters that the top-level `replicas` counts.
pub fn voters<E: Database>(spec: &Spec<E>) -> Result<Group, Refusal> {
    let replicas = spec.shared.replicas.ok_or_else(|| Refusal::new("spec.replicas", "is required"))?;
    Ok(Group {
        name: "voters".to_owned(),
        field: "spec".to_owned(),
        voters: true,
        spec: GroupSpec { replicas, ..GroupSpec::default() },
        ..Group::default()
    })
}

/// The rules for that group: it has a size within the limit, and its racks' names fit.
pub fn crd_rules(Info { code, max_members, .. }: &Info) -> Vec<Rule> {
    vec![
        Rule::new(".spec.replicas", "has(self.spec.replicas)", "the number of voters is required"),
        Rule::new(
            ".spec.replicas",
            format!("!has(self.spec.replicas) || self.spec.replicas <= {max_members}"),
            format!("is over the limit of {max_members}"),
        ),
        Rule::new(
            ".spec.racks",
            Rule::names_fit(&format!("'-{code}-'"), &["self.spec"]),
            format!(
                "metadata.name and a rack's name are too long together: <cluster>-{code}-<rack> has at most \
                 {MAX_RACK_OBJECT_NAME} characters"
            ),
        ),
    ]
}

/// The condition `RackHoldsQuorum`: the voters are in several racks, and cannot do without one of them.
pub fn rack_advisory<E: Database>(cluster: &Cluster<E>) -> Advisory {
    let racks: Vec<_> = cluster.topology.racks.iter().filter(|rack| rack.voters).collect();
    let voters = cluster.topology.voters();
    let vital = racks.iter().find(|rack| racks.len() > 1 && voters - (rack.replicas as usize) < majority(voters));
    let warning = vital.map(|rack| {
        format!(
            "losing rack {} would lose the quorum: it has {} of {voters} voters; spread an odd number over three \
             racks or more",
            rack.name, rack.replicas
        )
    });
    Advisory { kind: "RackHoldsQuorum", warning }
}

/// More than half.
pub fn majority(voters: usize) -> usize {
    voters / 2 + 1
}

/// A smaller set of voters must have at least three, and more than half of the present number.
pub(crate) fn check_shrink(present: usize, wanted: usize, field: &str) -> Option<Refusal> {
    let least = majority(present).max(3);
    if wanted >= present || wanted >= least {
        return None;
    }
    let way_out = match least < present {
        true => format!("go to {least} first"),
        false => format!("keep {present} or more"),
    };
    let rule = "at least three voters must remain, and more than half of the present number";
    Some(Refusal::new(field, format!("cannot go from {present} voters to {wanted}: {rule}; {way_out}")))
}

/// The voters keep their majority while `member` restarts. A sole voter has none to keep.
pub fn survives_restart<E: Database>(cluster: &Cluster<E>, member: &Member) -> Checks {
    let (voters, others) = count(cluster, &[member]);
    Checks::new().require(QUORUM_KEPT, !member.voter || voters == 1 || others >= majority(voters), || match voters {
        2 => format!(
            "restarting {} would lose the quorum, because two voters need each other; grow to three voters, \
             revert the change, or accept an outage and unlock quorum-kept for each",
            member.name
        ),
        _ => format!("only {others} of {voters} voters would be up without {}; bring the others back", member.name),
    })
}

/// The voters keep their majority while all of these restart.
pub fn survives_round<E: Database>(cluster: &Cluster<E>, round: &[&Member]) -> Checks {
    let (voters, others) = count(cluster, round);
    let has_voters = round.iter().any(|member| member.voter);
    Checks::new().require(QUORUM_KEPT, !has_voters || others >= majority(voters), || {
        format!("only {others} of {voters} voters would be up")
    })
}

/// The voters keep their majority without `member`, so they have all that it ever acknowledged.
pub fn survives_loss<E: Database>(cluster: &Cluster<E>, member: &Member) -> Checks {
    let (voters, others) = count(cluster, &[member]);
    // The end of a removal may wait for this very member, though the database has already let the leaver go.
    let is_leaver = |it: &Member| it.state == MemberState::Leaving || (it.state == MemberState::Joined && !it.wanted);
    let is_out = |it: &&Member| it.voter && is_leaver(it) && it.view.listed == Some(false);
    let voters = voters - cluster.members.iter().filter(is_out).count();
    Checks::new().require(QUORUM_KEPT, others >= majority(voters), || {
        let way_out = if voters < 3 { "grow to three voters first" } else { "bring the others back" };
        format!("only {others} of {voters} voters would be up to refill {}; {way_out}", member.name)
    })
}

/// The voters that remain once `member` has left have a majority up.
pub fn survives_removal<E: Database>(cluster: &Cluster<E>, member: &Member) -> Checks {
    let (voters, others) = count(cluster, &[member]);
    let remaining = voters - usize::from(member.voter && member.is_joined());
    Checks::new().require(QUORUM_KEPT, others >= majority(remaining), || {
        format!("only {others} of {remaining} voters would be up once {} has left; bring the others back", member.name)
    })
}

/// The same for an outsider.
pub fn survives_retirement<E: Database>(cluster: &Cluster<E>, outsider: &Outsider) -> Checks {
    let (voters, up) = count(cluster, &[]);
    let is_up = cluster.outsiders().any(|(it, liveness)| it == outsider && liveness == Liveness::Up);
    let (remaining, others) = (voters - usize::from(outsider.voter), up - usize::from(outsider.voter && is_up));
    Checks::new().require(QUORUM_KEPT, others >= majority(remaining), || {
        format!("only {others} of {remaining} voters would be up without {}; bring the others back", outsider.name)
    })
}

/// The joined voters with the outsiders that vote, and how many of them are up besides these.
fn count<E: Database>(cluster: &Cluster<E>, these: &[&Member]) -> (usize, usize) {
    let votes = |member: &&Member| member.voter && member.is_joined();
    let up = cluster.members.iter().filter(votes).filter(|member| member.is_up()).count();
    let going = these.iter().copied().filter(votes).filter(|member| member.is_up()).count();
    let outside = cluster.outsiders().filter(|(outsider, _)| outsider.voter);
    let up_outside = outside.clone().filter(|(_, liveness)| *liveness == Liveness::Up).count();
    (cluster.members.iter().filter(votes).count() + outside.count(), up.saturating_sub(going) + up_outside)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shrink_leaves_three_and_more_than_half() {
        for (present, wanted) in [(5, 3), (7, 4), (4, 3), (1, 1), (1, 3), (2, 2), (0, 1)] {
            assert_eq!(check_shrink(present, wanted, "f"), None, "{present} to {wanted}");
        }
        for (present, wanted, hint) in [(3, 2, "keep 3"), (3, 1, "keep 3"), (7, 3, "go to 4"), (2, 1, "keep 2")] {
            assert!(check_shrink(present, wanted, "f").unwrap().message.contains(hint), "{present} to {wanted}");
        }
    }
}
