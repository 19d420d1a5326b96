//! A manager leaves through a voting exclusion, and has left only when the committed configuration shows it.

use rackwright_core::engine::Chore;
use rackwright_core::engine::quorum::majority;
use rackwright_core::stored::MemberState;
use rackwright_core::view::{Checks, Cluster, Member, Progress, Wait};

use crate::checks::{VOTE_GIVEN_UP, VOTING_QUORUM};
use crate::command::Request;
use crate::facts::State;
use crate::{Command, Product, Search};

pub fn give_up_vote<P: Product>(cluster: &Cluster<Search<P>>, member: &Member) -> Progress<Command> {
    let name = member.name;
    let wait =
        || Progress::Wait(Wait::on(VOTE_GIVEN_UP, name, format!("{name} has yet to leave the voting configuration")));
    let Some(state) = &cluster.facts.state else { return wait() };
    // Votes are held by id. The cluster forgets the name of a node that is down, which has only its vote to go by.
    let ids: Vec<String> = match state.nodes.get(name) {
        _ if !member.voter => return Progress::Done,
        Some(node) => vec![node.id.clone()],
        None => state.voters.iter().filter(|id| !state.has_node(id)).cloned().collect(),
    };
    let exclusions = || state.voting_exclusions.iter();
    if !ids.iter().all(|id| exclusions().any(|exclusion| exclusion.node_id == *id)) {
        Progress::Do(Command::to(&state.manager, Request::ExcludeVotes { leaver: name.to_owned(), ids }))
    } else if !state.nodes.contains_key(name) && exclusions().all(|exclusion| exclusion.node_name != name) {
        Progress::Do(Command::to(&state.manager, Request::ExcludeName { leaver: name.to_owned() }))
    } else if ids.iter().any(|id| state.voters.contains(id)) {
        wait()
    } else {
        Progress::Done
    }
}

/// They can only be cleared all at once, and there is room for ten.
pub fn clear_exclusions<P: Product>(cluster: &Cluster<Search<P>>) -> Option<Chore<Command>> {
    let state = cluster.facts.state.as_ref().filter(|state| !state.voting_exclusions.is_empty())?;
    let departs = |member: &Member| member.voter && matches!(member.state, MemberState::Leaving | MemberState::Left);
    let forced = state.voting_exclusions.iter().any(|exclusion| state.has_node(&exclusion.node_id));
    (!cluster.members.iter().any(departs))
        .then(|| Chore::Do(Command::to(&state.manager, Request::ClearVotingExclusions { forced })))
}

pub fn has_vote(state: &State, member: &Member) -> bool {
    state.nodes.get(member.name).is_some_and(|node| state.voters.contains(&node.id))
}

/// The configuration can lag behind the managers that there are. With one or two, their number decides alone.
pub fn survives_restart<P: Product>(cluster: &Cluster<Search<P>>, state: &State, round: &[&Member]) -> Checks {
    let going = || round.iter().filter(|member| member.voter);
    let managers = || cluster.members.iter().filter(|other| other.voter && other.is_joined()).count();
    let voting = || state.nodes.values().filter(|node| state.voters.contains(&node.id)).count();
    let present = || voting().saturating_sub(going().filter(|member| has_vote(state, member)).count());
    let votes = state.voters.len();
    let survives = going().next().is_none() || managers() <= 2 || present() >= majority(votes);
    Checks::new().require(VOTING_QUORUM, survives, || {
        let (going, present) = (Vec::from_iter(going().map(|member| member.name)).join(", "), present());
        format!("without {going} only {present} of the {votes} votes in the voting configuration are present")
    })
}
