//! The heap and the JVM's options.

use serde_json::json;

use crate::layer::Layer;
use crate::reader::Field;

/// By their beginnings: what the engines would take, and a member might not start with.
const UNFIT: [(&[&str], &str); 3] = [
    (&["-javaagent", "-agentpath"], "names a file that the new image may lack"),
    (&["-Dcom.sun.management.", "-Dcassandra.jmx."], "the operator sets JMX up"),
    (&["-XX:+UseConcMarkSweepGC", "-XX:+UseParNewGC", "-XX:CMS", "-XX:+CMS", "-XX:+UseCMS"], "newer JVMs have no CMS"),
];

/// Reads a size as the JVM does, such as `512m` or `2G`, and gives it as a quantity.
pub fn size(text: &str) -> Option<String> {
    let digits = text.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let power = ["", "k", "m", "g", "t"].iter().position(|unit| text[digits.len()..].eq_ignore_ascii_case(unit))?;
    Some(mebibytes((u128::from(digits.parse::<u64>().ok()?) << (10 * power)) >> 20))
}

pub fn mebibytes(count: u128) -> String {
    if count.is_multiple_of(1024) { format!("{}Gi", count / 1024) } else { format!("{count}Mi") }
}

/// Of two sizes the later counts, as in the JVM.
pub fn heap(layer: &mut Layer, field: &Field, size: Option<String>) {
    if let Some(earlier) = layer.get("heap").as_str().filter(|it| size.as_ref().is_some_and(|size| size != it)) {
        field.leave(format!("an earlier heap of {earlier} is left out, since this one takes its place"));
    }
    layer.set("heap", size);
}

/// The heap has one size here, which is the old maximum.
pub fn initial_heap(layer: &Layer, field: &Field, size: Option<String>) {
    if size.is_some_and(|size| *layer.get("heap") != size) {
        field.leave("the initial heap is left out; the heap has one size here, which is `heap`");
    }
}

/// Text with several options, as a start script would split it.
pub fn line(layer: &mut Layer, field: &Field) {
    match field.text() {
        Some(text) if text.contains(['"', '\'', '$']) => {
            field.leave("holds quotes or a variable; write its options into jvmOptions and heap yourself");
        }
        text => options(layer, text.unwrap_or_default().split_whitespace().map(|option| (field, option))),
    }
}

pub fn list(layer: &mut Layer, list: &Field) {
    options(layer, list.items().iter().filter_map(|item| Some((item, item.text()?))));
}

pub fn options<'a>(layer: &mut Layer, options: impl IntoIterator<Item = (&'a Field<'a>, &'a str)>) {
    let mut initial = Vec::new();
    for (field, option) in options {
        if let Some(size) = option.strip_prefix("-Xmx").and_then(size) {
            heap(layer, field, Some(size));
        } else if let Some(size) = option.strip_prefix("-Xms").and_then(size) {
            initial.push((field, size));
        } else if let Some(flaw) = flaw(layer, option) {
            field.leave(format!("{} is left out: {flaw}", name_of(option)));
        } else {
            layer.push("jvmOptions", option);
        }
    }
    initial.into_iter().for_each(|(field, size)| initial_heap(layer, field, Some(size)));
}

fn flaw(layer: &Layer, option: &str) -> Option<String> {
    let unfit = UNFIT.iter().find(|(starts, _)| starts.iter().any(|start| option.starts_with(start)));
    let refused = || Some(layer.flaw("jvmOptions", json!([option]))?.replace(&format!("{option:?}"), "it"));
    unfit.map(|(_, reason)| (*reason).to_owned()).or_else(refused)
}

/// Without its value, which may be a password.
fn name_of(option: &str) -> &str {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-+:._".contains(letter);
    option
        .split(|letter| !is_plain(letter))
        .next()
        .filter(|name| name.starts_with('-'))
        .map_or("a word", |name| name.trim_end_matches(':'))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_units_of_the_jvm_are_binary() {
        for (typed, meant) in
            [("2g", "2Gi"), ("800M", "800Mi"), ("2048m", "2Gi"), ("65536k", "64Mi"), ("1073741824", "1Gi")]
        {
            assert_eq!(super::size(typed).as_deref(), Some(meant));
        }
        for typed in ["", "g", "1.5g", "2Gi", "2 g", "-1m"] {
            assert_eq!(super::size(typed), None, "{typed}");
        }
    }
}
