//! A short command. The record never hears of it, and one whose result is lost is sent again.

use std::fmt::Display;

use serde::Serialize;

use super::step::{Milestone, Step, Write};
use crate::stored::notes::NoteChange;
use crate::support::json;
use crate::view::calls::Request;

pub(super) fn send<Command: Display + Serialize>(
    command: Command,
    about: Option<&str>,
    note: Option<NoteChange>,
) -> Step<Command> {
    let request = request(&command, note);
    perform(command, about, request)
}

pub(super) fn request(command: &impl Serialize, note: Option<NoteChange>) -> Request {
    Request::Command(json::text(command), note)
}

pub(super) fn perform<Command: Display>(command: Command, about: Option<&str>, request: Request) -> Step<Command> {
    let milestone = milestone(&command, about);
    Step::new(Write::Perform { command, request }).telling(milestone)
}

pub(super) fn milestone(command: &impl Display, about: Option<&str>) -> Milestone {
    Milestone {
        members: about.map(str::to_owned).into_iter().collect(),
        ..Milestone::new("Command", command.to_string())
    }
}
