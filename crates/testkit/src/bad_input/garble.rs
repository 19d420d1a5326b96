//! Values that nobody should send, and ways to spoil one that is well formed.

use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use serde_json::{Value, json};

const TEXTS: [&str; 26] = [
    "",
    " ",
    "a",
    "b",
    "-",
    "a-0",
    "0",
    "-1",
    "true",
    "null",
    "2Gi",
    "0.0000001m",
    "99999999999999999999999999Ei",
    "1e999",
    "1.2.3",
    "4294967295.4294967295.4294967295",
    "-Da=b",
    "a\nb: c",
    "a\"'#:=\\",
    "${a}",
    "../a",
    "é東😀",
    "\0",
    "9999-12-30T00:00:00Z",
    "-009999-01-02T01:59:59Z",
    "18446744073709551615",
];

/// Text that a reader may stumble over.
pub fn text(rng: &mut StdRng) -> String {
    let text = TEXTS[rng.random_range(..TEXTS.len())];
    text.repeat(if rng.random_ratio(1, 30) { 3000 } else { 1 })
}

/// A number at or past some limit.
pub fn number(rng: &mut StdRng) -> Value {
    let numbers = json!([0, 1, 2, 3, 4, 5, -1, 17, 1001, i32::MAX, u32::MAX, i64::MIN, i64::MAX, u64::MAX, 0.5, 1e308]);
    numbers[rng.random_range(..16_usize)].clone()
}

/// A value of any type.
pub fn anything(rng: &mut StdRng) -> Value {
    match rng.random_range(0..10) {
        0 => Value::Null,
        1 => json!(rng.random::<bool>()),
        2 => (0..rng.random_range(0..3)).map(|_| anything(rng)).collect(),
        3 => (0..rng.random_range(0..3)).map(|_| (text(rng), anything(rng))).collect(),
        4..7 => number(rng),
        _ => json!(text(rng)),
    }
}

/// Changes, adds, renames or removes something, at any depth.
pub fn json(value: &mut Value, rng: &mut StdRng) {
    let goes_deeper = rng.random_ratio(5, 6);
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            let key = fields.keys().choose(rng).expect("there is one").clone();
            if goes_deeper {
                return json(&mut fields[&key], rng);
            }
            let moved = if rng.random() { fields.remove(&key) } else { fields.get(&key).cloned() };
            fields.extend(moved.filter(|_| rng.random()).map(|moved| (words(&key, rng), moved)));
        }
        Value::Array(items) if !items.is_empty() => {
            let at = rng.random_range(..items.len());
            match (goes_deeper, rng.random()) {
                (true, _) => json(&mut items[at], rng),
                (false, true) => items.push(items[at].clone()),
                (false, false) => drop(items.remove(at)),
            }
        }
        Value::String(old) if goes_deeper => *old = if rng.random() { words(old, rng) } else { text(rng) },
        Value::Number(_) if goes_deeper => *value = number(rng),
        Value::Bool(flag) if goes_deeper => *flag = !*flag,
        _ => *value = anything(rng),
    }
}

/// Puts something else in the place of one word or number.
pub fn words(old: &str, rng: &mut StdRng) -> String {
    let mut words: Vec<String> =
        old.split_inclusive(|letter: char| !letter.is_alphanumeric()).map(Into::into).collect();
    let numbers = ["4294967295", "7fffffffffffffff", "-8000000000000000", "1e30", "NaN"];
    let new = match rng.random_range(0..3) {
        0 => text(rng),
        1 => number(rng).to_string(),
        _ => (*numbers.choose(rng).expect("there are some")).to_owned(),
    };
    if let Some(word) = words.iter_mut().choose(rng) {
        *word = new + word.trim_start_matches(char::is_alphanumeric);
    }
    words.concat()
}

/// Adds a field that a later release might, to each object at these JSON pointers.
pub fn add_unknown_fields(value: &mut Value, pointers: &[&str], rng: &mut StdRng) {
    for pointer in pointers {
        value.pointer_mut(pointer).expect("the reply has that")["a_later_field"] = anything(rng);
    }
}
