//! An engine's part of the record: facts that cannot be observed cheaply, each under a name and of a type.
//!
//! Launchers see the notes in the roster, so none holds a secret. Text is stored as it is, and all else as JSON.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::marker::PhantomData;
use std::ops::Bound;
use std::str::FromStr;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::support::copy_on_write::CopyOnWrite;
use crate::support::json;

/// Changing this restarts every member, as a new version does, with its value in their launch settings.
pub const STAGE_NOTE: Note<String> = Note::new("stage");
/// Stands for what the servers read only when they start. It is part of the members' revision.
pub(crate) const SECRETS_NOTE: Note<String> = Note::new("secrets");

/// All of a cluster's notes. A [`Note`] reads one.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct Notes(CopyOnWrite<BTreeMap<String, String>>);

/// One note's name and type. Both are a stored format.
#[derive(Clone, Debug)]
pub struct Note<T> {
    name: Cow<'static, str>,
    value: PhantomData<fn() -> T>,
}

/// Notes of one type, each about one thing, such as a member or a table.
#[derive(Clone, Debug)]
pub struct NoteFamily<Key, T> {
    prefix: &'static str,
    types: PhantomData<fn(Key) -> T>,
}

/// A note's next value. A [`Chore`](crate::engine::Chore) asks for it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct NoteChange {
    name: String,
    value: Option<String>,
}

impl<T: Serialize + DeserializeOwned> Note<T> {
    /// The note of this name.
    pub const fn new(name: &'static str) -> Self {
        Self { name: Cow::Borrowed(name), value: PhantomData }
    }

    /// Its value, if it has one of this type.
    pub fn get(&self, notes: &Notes) -> Option<T> {
        let text = notes.0.get(&*self.name)?;
        T::deserialize(Value::from(text.as_str())).or_else(|_| serde_json::from_str(text)).ok()
    }

    /// The change that gives it this value.
    pub fn set(&self, value: &T) -> NoteChange {
        let value = json::value(value);
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        NoteChange { name: self.name.to_string(), value: Some(text) }
    }

    /// The change that drops it.
    pub fn unset(&self) -> NoteChange {
        NoteChange { name: self.name.to_string(), value: None }
    }

    pub(crate) fn is_changed_by(&self, change: &NoteChange) -> bool {
        self.name == change.name
    }
}

impl Note<String> {
    /// As [`get`](Self::get), without a copy.
    pub fn text<'a>(&self, notes: &'a Notes) -> Option<&'a str> {
        notes.0.get(&*self.name).map(String::as_str)
    }
}

impl<Key: Display + FromStr, T> NoteFamily<Key, T> {
    /// The notes whose names are this prefix and then a key.
    pub const fn new(prefix: &'static str) -> Self {
        Self { prefix, types: PhantomData }
    }

    /// The one about this thing.
    pub fn of(&self, key: impl Into<Key>) -> Note<T> {
        Note { name: format!("{}{}", self.prefix, key.into()).into(), value: PhantomData }
    }

    /// The things that have one, each with the note as it is stored.
    pub fn all<'a>(&self, notes: &'a Notes) -> impl Iterator<Item = (Key, &'a str)> + use<'a, Key, T> {
        let prefix = self.prefix;
        let from_prefix = notes.0.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        let own = from_prefix.map_while(move |(name, text)| Some((name.strip_prefix(prefix)?, text)));
        own.filter_map(|(key, text)| Some((key.parse().ok()?, text.as_str())))
    }
}

impl Notes {
    /// Whether making this change would change nothing.
    pub(crate) fn reflect(&self, change: &NoteChange) -> bool {
        self.before(change) == change.value.as_ref()
    }

    /// The value that this change would replace.
    pub(crate) fn before(&self, change: &NoteChange) -> Option<&String> {
        self.0.get(&change.name)
    }

    pub(crate) fn apply(&mut self, change: &NoteChange) {
        match &change.value {
            Some(value) => self.0.insert(change.name.clone(), value.clone()),
            None => self.0.remove(&change.name),
        };
    }

    /// The names of the notes that there are.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_stored_as_it_is_and_the_rest_as_json() {
        let (text, number) = (Note::<String>::new("text"), Note::<u32>::new("number"));
        let lists = NoteFamily::<u32, Vec<bool>>::new("list/");
        let mut notes = Notes::default();
        for change in [text.set(&"4".to_owned()), number.set(&4), lists.of(7_u32).set(&vec![true])] {
            notes.apply(&change);
        }
        assert_eq!(json::text(&notes), r#"{"list/7":"[true]","number":"4","text":"4"}"#);
        assert_eq!((text.get(&notes), number.get(&notes)), (Some("4".to_owned()), Some(4)));
        assert_eq!(Vec::from_iter(lists.all(&notes)), [(7, "[true]")]);
        notes.apply(&number.unset());
        assert_eq!((number.get(&notes), Note::<u32>::new("list/7").get(&notes)), (None, None));
    }
}
