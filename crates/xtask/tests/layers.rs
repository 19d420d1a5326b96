//! The core's layers use only those above them, and no file of the core or the runtime is part of an import circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{ItemMod, ItemUse, UseTree};

const LAYERS: [&str; 10] =
    ["support", "api", "stored", "view", "engine", "render", "plan", "status", "pass", "internal"];

type Module = Vec<String>;
type Imports = BTreeMap<Module, BTreeSet<Module>>;

/// Every path that a file spells out, but for those in its tests.
#[derive(Default)]
struct Paths(Vec<Module>);

impl Paths {
    fn add_tree(&mut self, mut start: Module, tree: &UseTree) {
        match tree {
            UseTree::Path(path) => {
                start.push(path.ident.to_string());
                self.add_tree(start, &path.tree);
            }
            UseTree::Group(group) => group.items.iter().for_each(|item| self.add_tree(start.clone(), item)),
            UseTree::Name(name) => self.0.push([start, vec![name.ident.to_string()]].concat()),
            UseTree::Rename(name) => self.0.push([start, vec![name.ident.to_string()]].concat()),
            UseTree::Glob(_) => self.0.push(start),
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_tree(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.0.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_item_mod(&mut self, _: &ItemMod) {}
}

fn read(path: &Path, module: Module, files: &mut BTreeMap<Module, Paths>) {
    if path.is_file() {
        let mut paths = Paths::default();
        paths.visit_file(&syn::parse_file(&fs::read_to_string(path).unwrap()).unwrap());
        files.insert(module, paths);
        return;
    }
    for inner in fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()) {
        let name = inner.file_stem().unwrap().to_str().unwrap();
        let own_name = (!["mod", "lib"].contains(&name)).then(|| name.to_owned());
        read(&inner, module.iter().cloned().chain(own_name).collect(), files);
    }
}

/// For each file, the other files that it names.
fn imports(package: &str) -> Imports {
    let mut files = BTreeMap::new();
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../{package}/src")), Vec::new(), &mut files);
    let file_of = |from: &Module, path: &Module| {
        let mut full = from.clone();
        for (at, segment) in path.iter().enumerate() {
            match segment.as_str() {
                "crate" => full.clear(),
                "super" => drop(full.pop()),
                "self" => {}
                _ if at == 0 && !files.contains_key(&[&from[..], &path[..1]].concat()) => return None,
                _ => full.push(segment.clone()),
            }
        }
        // `crate::checks!` is a macro, which belongs to no file of the crate's root.
        let is_macro = *path == ["crate", "checks"];
        (0..=full.len()).rev().map(|length| full[..length].to_vec()).find(|it| files.contains_key(it) && !is_macro)
    };
    let named = |from: &Module, paths: &Paths| {
        paths.0.iter().filter_map(|path| file_of(from, path)).filter(|to| to != from).collect()
    };
    files.iter().map(|(from, paths)| (from.clone(), named(from, paths))).collect()
}

/// What is left when files that import nothing that is left are taken away, again and again.
fn in_or_behind_a_circle(mut imports: Imports) -> Imports {
    loop {
        let left: BTreeSet<Module> = imports.keys().cloned().collect();
        imports.retain(|_, named| !named.is_disjoint(&left));
        if imports.len() == left.len() {
            return imports;
        }
    }
}

#[test]
fn a_layer_of_the_core_uses_only_those_above_it() {
    let place = |module: &Module| LAYERS.iter().position(|layer| *layer == module[0]).expect("it is in a layer");
    for (from, named) in imports("core").iter().filter(|(from, _)| !from.is_empty()) {
        for to in named {
            assert!(!to.is_empty() && place(to) <= place(from), "{from:?} uses {to:?}");
        }
    }
}

#[test]
fn no_file_is_in_an_import_circle() {
    for package in ["core", "runtime"] {
        let mut imports = imports(package);
        assert_eq!(in_or_behind_a_circle(imports.clone()), Imports::new(), "{package}");
        let (from, to) = imports.iter().find_map(|(from, named)| Some((from.clone(), named.first()?.clone()))).unwrap();
        imports.get_mut(&to).unwrap().insert(from);
        assert!(!in_or_behind_a_circle(imports).is_empty(), "a circle in {package} would go unseen");
    }
}
