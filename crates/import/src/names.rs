//! Names as Kubernetes takes them.

/// Whether a Secret or a resource could have this name.
pub fn is_object_name(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_label)
}

pub fn is_label(text: &str) -> bool {
    !text.is_empty() && label(text) == text
}

/// The nearest DNS label, which is also what cass-operator makes of a name.
pub fn label(text: &str) -> String {
    let lower = text.to_ascii_lowercase().replace('_', "-");
    let kept: String = lower.chars().filter(|letter| letter.is_ascii_alphanumeric() || *letter == '-').collect();
    kept.trim_matches('-').to_owned()
}

/// A name like `wanted` that is not taken.
pub fn free(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut name = wanted.to_owned();
    while is_taken(&name) {
        name += "-rw";
    }
    name
}

pub fn is_secret_key(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._".contains(letter))
}
