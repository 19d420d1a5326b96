//! A spec's list of named groups, which stands in place of the top-level `replicas`.

use crate::api::crd::Rule;
use crate::api::database::Info;
use crate::api::names::MAX_RACK_OBJECT_NAME;
use crate::api::refusal::Refusal;
use crate::api::spec::{GroupSpec, ZERO_SIZE};
use crate::view::topology::Group;

/// Gives an engine's `groups` and `crd_rules` for such a list.
#[derive(Clone, Copy, Debug)]
pub struct GroupList {
    /// The list's name in the spec, such as `datacenters`.
    pub field: &'static str,
    /// What one item is called, such as `datacenter`.
    pub noun: &'static str,
    /// The name of the one group that there is without the list.
    pub default: &'static str,
}

impl GroupList {
    /// The listed groups in their order, or the default one. The engine adds what is its own to each.
    pub fn groups<'a>(
        &self,
        replicas: Option<u32>,
        listed: impl ExactSizeIterator<Item = (&'a str, &'a GroupSpec)>,
    ) -> Result<Vec<Group>, Refusal> {
        let list = self.field;
        let group = |field: String, name: &str, spec: GroupSpec| Group {
            name: name.to_owned(),
            infix: Some(name.to_owned()),
            field,
            spec,
            ..Group::default()
        };
        match (replicas, listed.len()) {
            (None, 0) => Err(Refusal::new("spec.replicas", format!("is required, unless `{list}` is listed"))),
            (Some(replicas), 0) => {
                Ok(vec![group("spec".to_owned(), self.default, GroupSpec { replicas, ..GroupSpec::default() })])
            }
            (Some(_), _) => Err(Refusal::new(
                "spec.replicas",
                format!("with `{list}` listed, each has its own `replicas`; remove this one"),
            )),
            (None, _) => Ok(listed
                .enumerate()
                .map(|(at, (name, spec))| group(format!("spec.{list}[{at}]"), name, spec.clone()))
                .collect()),
        }
    }

    /// Rejects both or neither of `replicas` and the list, a size past the limits, and names that are too long.
    pub fn crd_rules(&self, info: &Info) -> Vec<Rule> {
        let (Self { field, noun, default }, Info { code, max_members, .. }) = (self, info);
        let (list, path) = (format!("self.spec.{field}"), format!(".spec.{field}"));
        let listed = format!("(has({list}) && size({list}) > 0)");
        let in_default = Rule::names_fit(&format!("'-{code}-{default}-'"), &["self.spec"]);
        let in_listed = Rule::names_fit(&format!("'-{code}--' + group.name"), &["group", "self.spec"]);
        vec![
            Rule::new(
                ".spec.replicas",
                format!("has(self.spec.replicas) != {listed}"),
                format!("give either `replicas` or `{field}`"),
            ),
            Rule::new(&path, format!("!{listed} || {list}.exists(group, group.replicas > 0)"), ZERO_SIZE),
            Rule::new(
                &path,
                format!("!{listed} || {list}.map(group, group.replicas).sum() <= {max_members}"),
                format!("the {noun}s together are over the limit of {max_members} members"),
            ),
            Rule::new(
                ".spec.racks",
                format!("{listed} ? {list}.all(group, {in_listed}) : {in_default}"),
                format!(
                    "metadata.name, a {noun}'s name and a rack's are too long together: \
                     <cluster>-{code}-<{noun}>-<rack> has at most {MAX_RACK_OBJECT_NAME} characters"
                ),
            ),
        ]
    }
}
