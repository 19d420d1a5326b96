//! What the two products' roles for `spec.users` have in common.

/// Anything else has a meaning of its own in a role, such as a regular expression or a variable.
pub fn pattern_flaw(pattern: &str) -> Option<&'static str> {
    let is_plain = |letter: char| !letter.is_uppercase() && (letter.is_alphanumeric() || "*._-+".contains(letter));
    (!pattern.chars().all(is_plain) || pattern.starts_with('-'))
        .then_some("must be one index's name in lower case, in which * stands for any text")
}

pub fn role_of(user: &str) -> String {
    format!("rackwright-{user}")
}
