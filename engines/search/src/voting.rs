//! A manager leaves through a voting exclusion, and has left only when the committed configuration shows it.

use rackwright_core::engine::Chore;
use rackwright_core::engine::quorum::majority;
use rackwright_core::stored::{MemberState, MoveStage, Outsider};
use rackwright_core::view::{Checks, Cluster, Member, Progress, Wait};

use crate::checks::{VOTE_GIVEN_UP, VOTING_QUORUM};
use crate::command::Request;
use crate::facts::{ABSENT, Exclusion, State};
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
        None => state
            .voters
            .iter()
            .filter(|id| !state.has_node(id) && cluster.roster.outsiders().iter().all(|it| it.id != **id))
            .cloned()
            .collect(),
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

/// One that is down has its exclusion by its id as well.
pub fn take_vote<P: Product>(cluster: &Cluster<Search<P>>, outsider: &Outsider) -> Progress<Command> {
    let Outsider { name, id, .. } = outsider;
    let wait = || Progress::Wait(Wait::new(VOTE_GIVEN_UP, format!("{name} has yet to leave the voting configuration")));
    let Some(state) = &cluster.facts.state else { return wait() };
    if outsider.voter && state.voting_exclusions.iter().all(|exclusion| exclusion.node_id != *id) {
        let request = Request::ExcludeVotes { leaver: name.clone(), ids: vec![id.clone()] };
        Progress::Do(Command::to(&state.manager, request))
    } else if state.voters.contains(id) {
        wait()
    } else {
        Progress::Done
    }
}

pub fn clear_exclusions<P: Product>(cluster: &Cluster<Search<P>>) -> Option<Chore<Command>> {
    let state = cluster.facts.state.as_ref()?;
    let departs = |member: &Member| member.voter && matches!(member.state, MemberState::Leaving | MemberState::Left);
    let is_needed = cluster.members.iter().any(departs) || cluster.move_stage() == Some(MoveStage::TakingOver);
    clearing(cluster, state).filter(|_| !is_needed).map(|request| Chore::Do(Command::to(&state.manager, request)))
}

/// They can only be cleared all at once, and there is room for ten. While the old side has one, it is left to clear them.
pub fn clearing<P: Product>(cluster: &Cluster<Search<P>>, state: &State) -> Option<Request> {
    let all = &state.voting_exclusions;
    let is_theirs =
        |exclusion: &Exclusion| exclusion.node_name != ABSENT && cluster.roster.is_outsiders(&exclusion.node_name);
    let forced = all.iter().any(|exclusion| state.has_node(&exclusion.node_id));
    (!all.is_empty() && !all.iter().any(is_theirs)).then_some(Request::ClearVotingExclusions { forced })
}

pub fn has_vote(state: &State, member: &Member) -> bool {
    state.nodes.get(member.name).is_some_and(|node| state.voters.contains(&node.id))
}

/// The configuration can lag behind the managers that there are. With one or two, their number decides alone.
pub fn survives_restart<P: Product>(cluster: &Cluster<Search<P>>, state: &State, round: &[&Member]) -> Checks {
    let going = || round.iter().filter(|member| member.voter);
    let outside = || cluster.roster.outsiders().iter().filter(|outsider| outsider.voter).count();
    let managers = || cluster.members.iter().filter(|other| other.voter && other.is_joined()).count() + outside();
    let voting = || state.nodes.values().filter(|node| state.voters.contains(&node.id)).count();
    let present = || voting().saturating_sub(going().filter(|member| has_vote(state, member)).count());
    let votes = state.voters.len();
    let survives = going().next().is_none() || managers() <= 2 || present() >= majority(votes);
    Checks::new().require(VOTING_QUORUM, survives, || {
        let (going, present) = (Vec::from_iter(going().map(|member| member.name)).join(", "), present());
        format!("without {going} only {present} of the {votes} votes in the voting configuration are present")
    })
}
