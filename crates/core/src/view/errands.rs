//! How far the launchers are with the cluster's errand.

use super::cluster::Cluster;
use super::member::Member;
use super::verdict::Wait;
use crate::api::checks::{MEMBER_REACHABLE, SERVER_STARTED, STORE_USABLE};
use crate::api::database::Database;
use crate::stored::errand::{Answer, ErrandReport};
use crate::stored::launch_settings::LaunchSettings;
use crate::support::json;

/// Finer steps would each be a write of status.
const PERCENT_STEP: u128 = 5;

/// The reports of all who have the errand, taken together.
#[derive(Default)]
pub(crate) struct Tally<'a> {
    /// Once every one has succeeded, what the first says.
    pub answer: Option<&'a Answer>,
    /// One has failed for good.
    pub failure: Option<String>,
    /// What keeps one from going on.
    pub obstacle: Option<Wait>,
    /// It changes with any progress.
    pub mark: u64,
    pub percent: u32,
}

impl<'a, E: Database> Cluster<'a, E> {
    /// Whether the cluster is being founded from a backup, and lacks some of its data yet.
    pub fn is_restoring(&self) -> bool {
        self.record.restore.is_some()
    }

    pub(crate) fn tally(&self) -> Tally<'a> {
        let (mut tally, Some(errand)) = (Tally::default(), &self.record.errand) else { return Tally::default() };
        let (mut is_done, mut percents) = (true, 0);
        for name in &errand.members {
            let report = self.member(name).and_then(|member| self.report_of(member));
            tally.mark =
                tally.mark.wrapping_add(report.map_or(0, |it| it.done.wrapping_add(it.outcome.is_some().into())));
            if let Some(Ok(answer)) = report.and_then(|report| report.outcome.as_ref()) {
                tally.answer.get_or_insert(answer);
                percents += 100;
                continue;
            }
            is_done = false;
            percents += report.map_or(0, |it| (u128::from(it.done) * 100 / u128::from(it.total.max(1))).min(99));
            let failure = report.and_then(|it| it.outcome.as_ref()?.as_ref().err()).map(|why| format!("{name}: {why}"));
            let trouble = report.and_then(|it| it.trouble.as_ref()).map(|why| format!("{name}: {why}"));
            let setback = failure.clone().or(trouble).map(|message| Wait::on(STORE_USABLE, name, message));
            tally.failure = tally.failure.or(failure);
            tally.obstacle = tally.obstacle.or(setback).or_else(|| self.absence(name, errand.duty.needs_server()));
        }
        let percent = percents / errand.members.len().max(1) as u128 / PERCENT_STEP * PERCENT_STEP;
        Tally { answer: tally.answer.filter(|_| is_done), percent: percent as u32, ..tally }
    }

    fn report_of(&self, member: &Member<'a>) -> Option<&'a ErrandReport> {
        member.launcher?.errand.as_ref().filter(|it| self.record.errand.as_ref().is_some_and(|own| own.id == it.id))
    }

    /// Why a member cannot work on an errand.
    pub(crate) fn absence(&self, name: &str, needs_server: bool) -> Option<Wait> {
        let Some(member) = self.member(name) else {
            return Some(Wait::on(MEMBER_REACHABLE, name, format!("{name} is no longer a member")));
        };
        let is_idle = needs_server && !member.is_running();
        let idle = || is_idle.then(|| Wait::on(SERVER_STARTED, name, format!("{name} has not started its server yet")));
        member.pod_trouble().or_else(idle)
    }

    /// Whether its launcher has yet to hear that it has an errand, or that it has none any longer.
    pub(crate) fn is_behind_on_errand(&self, member: &Member) -> bool {
        let own = self.roster.errand_of(member.name).map(|errand| &errand.id);
        member.launcher.is_some_and(|it| it.store.is_some() && it.errand.as_ref().map(|report| &report.id) != own)
    }

    /// Whether its pod was made for the spec's store.
    pub(crate) fn is_equipped(&self, member: &Member) -> bool {
        let wanted = LaunchSettings::store_mark(self.rack_of(member).target.plan.settings.store.as_ref());
        member.launcher.is_some_and(|launcher| launcher.store == Some(wanted))
    }

    /// Stands for the members and their volumes.
    pub(crate) fn seats_mark(&self) -> String {
        json::hash(&Vec::from_iter(self.roster.seats.iter().map(|seat| (&seat.name, &seat.volume))))
    }
}
