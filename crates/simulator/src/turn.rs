//! The steps that lead up to one member's join or restart, and the same steps told of another member.

use rackwright_core::internal::Milestone;
use rackwright_core::stored::Roster;

/// A member as steps tell of it: by its name, or by its id.
#[derive(Clone, Default)]
pub struct Teller {
    pub name: String,
    id: String,
}

impl Teller {
    pub fn new(name: &str, roster: &Roster) -> Self {
        let id = roster.seats.iter().find(|seat| seat.name == name).map(|seat| seat.id.to_string());
        Self { name: name.to_owned(), id: id.unwrap_or_default() }
    }
}

#[derive(Clone, Default)]
pub struct Turn {
    pub member: Teller,
    /// The member before it, whose last steps come first.
    pub previous: Teller,
    pub steps: Vec<Milestone>,
}

impl Turn {
    /// Whether the other is this one but for its members.
    pub fn is_like(&self, other: &Self) -> bool {
        self.taken_by(&other.member, &other.previous) == other.steps
    }

    pub fn taken_by(&self, member: &Teller, previous: &Teller) -> Vec<Milestone> {
        let pairs = [(&self.member, member), (&self.previous, previous)];
        let words = pairs.map(|(old, new)| [(&*old.name, &*new.name), (&*old.id, &*new.id)]).concat();
        let retell = |text: &String| with_words_replaced(text, &words);
        let steps = self.steps.iter().map(|step| Milestone {
            members: step.members.iter().map(retell).collect(),
            message: retell(&step.message),
            warning: step.warning.as_ref().map(retell),
            ..step.clone()
        });
        steps.collect()
    }
}

fn with_words_replaced(text: &str, words: &[(&str, &str)]) -> String {
    let ends_word = |character: char| !character.is_alphanumeric() && character != '-';
    let pieces = text.split_inclusive(ends_word).flat_map(|piece| {
        let (word, end) = piece.split_at(piece.trim_end_matches(ends_word).len());
        [words.iter().find(|(old, _)| !word.is_empty() && *old == word).map_or(word, |(_, new)| new), end]
    });
    pieces.collect()
}
