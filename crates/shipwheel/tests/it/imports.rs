//! Which source files import which. Tests are left out, and a re-export stands for the file that it names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;
use syn::visit::{self, Visit};
use syn::{ItemMod, ItemUse, UseTree, Visibility};
use walkdir::WalkDir;

/// From the bottom.
const ENGINE_LAYERS: [&[&str]; 6] = [
    &["system"],
    &["config", "git", "journal"],
    &["documents", "project", "workspace"],
    &["backlog", "detect", "evolve", "exec", "plans"],
    &["run"],
    &["commands"],
];

/// A path from the root of a crate.
type Name = Vec<String>;

/// The paths in one file, as they are written.
#[derive(Default)]
struct Paths {
    used: Vec<Name>,
    exported: Vec<Name>,
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &ItemUse) {
        let paths = if matches!(item.vis, Visibility::Inherited) { &mut self.used } else { &mut self.exported };
        paths.extend(leaves(&item.tree));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.used.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, _: &ItemMod) {}
}

fn leaves(tree: &UseTree) -> Vec<Name> {
    match tree {
        UseTree::Path(path) => {
            leaves(&path.tree).iter().map(|rest| [&[path.ident.to_string()], &rest[..]].concat()).collect()
        }
        UseTree::Group(group) => group.items.iter().flat_map(leaves).collect(),
        UseTree::Name(leaf) => vec![vec![leaf.ident.to_string()]],
        UseTree::Rename(leaf) => vec![vec![leaf.ident.to_string()]],
        UseTree::Glob(_) => vec![Name::new()],
    }
}

/// Its files, by their modules.
struct Crate(BTreeMap<Name, Paths>);

impl Crate {
    fn read(folder: &Path) -> Self {
        let (source, mut files) = (folder.join("src"), BTreeMap::new());
        for file in WalkDir::new(&source).into_iter().map(|entry| entry.unwrap().into_path()) {
            let place = file.strip_prefix(&source).unwrap().with_extension("");
            let mut module: Name = place.iter().map(|part| part.to_str().unwrap().into()).collect();
            module.pop_if(|last| ["mod", "lib", "main"].contains(&last.as_str()));
            if file.extension().is_some_and(|kind| kind == "rs") && !module.contains(&"tests".into()) {
                let mut paths = Paths::default();
                paths.visit_file(&syn::parse_file(&std::fs::read_to_string(&file).unwrap()).unwrap());
                files.insert(module, paths);
            }
        }
        Self(files)
    }

    /// The file that defines what `path` means in `module`. `None` for what is another crate's.
    fn file_of(&self, module: &[String], path: &[String]) -> Option<Name> {
        let mut file = module.to_vec();
        for (position, part) in path.iter().map(|part| part.trim_start_matches("r#")).enumerate() {
            let child = [&file[..], &[part.into()]].concat();
            match part {
                "crate" => file.clear(),
                "self" => {}
                "super" => drop(file.pop()),
                _ if self.0.contains_key(&child) => file = child,
                _ if position == 0 => return None,
                _ => {
                    let exported = self.0[&file].exported.iter().find(|path| path.last() == child.last());
                    return exported.map_or(Some(file.clone()), |path| self.file_of(&file, path));
                }
            }
        }
        Some(file)
    }

    /// Each importer, with a file that it imports.
    fn imports(&self) -> BTreeSet<(Name, Name)> {
        let uses = self.0.iter().flat_map(|(module, paths)| paths.used.iter().map(move |path| (module, path)));
        let imports = uses.filter_map(|(module, path)| Some((module.clone(), self.file_of(module, path)?)));
        imports.filter(|(importer, imported)| importer != imported).collect()
    }

    fn cycles(&self) -> Vec<Vec<String>> {
        let mut graph = DiGraph::new();
        let nodes: BTreeMap<_, _> = self.0.keys().map(|module| (module, graph.add_node(module.join("::")))).collect();
        for (importer, imported) in self.imports() {
            graph.add_edge(nodes[&importer], nodes[&imported], ());
        }
        let cycles = tarjan_scc(&graph).into_iter().filter(|files| files.len() > 1);
        cycles.map(|files| files.iter().map(|file| graph[*file].clone()).collect()).collect()
    }
}

fn crates() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

#[test]
fn no_file_imports_one_that_imports_it() {
    for folder in crates().read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        assert_eq!(Crate::read(&folder).cycles(), Vec::<Name>::new(), "in {}", folder.display());
    }
}

#[test]
fn a_cycle_is_found_through_a_parent_and_a_re_export() {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("lib.rs", "mod a; mod b; pub use b::inner::Thing;"),
        ("a.rs", "use crate::{Thing, b};"),
        ("b/mod.rs", "fn make() { crate::a::make() }"),
        ("b/inner.rs", "use super::make;"),
    ];
    std::fs::create_dir_all(folder.path().join("src/b")).unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join("src").join(name), text).unwrap());
    assert_eq!(Crate::read(folder.path()).cycles().iter().map(Vec::len).collect::<Vec<_>>(), [3]);
}

#[test]
fn a_module_of_the_engine_imports_only_from_the_layers_below_it() {
    let layer = |file: &Name| {
        let found = ENGINE_LAYERS.iter().position(|modules| modules.contains(&file[0].as_str()));
        found.unwrap_or_else(|| panic!("{} is in no layer", file[0]))
    };
    let imports = Crate::read(&crates().join("engine")).imports();
    let across: Vec<_> = imports.iter().filter(|(importer, imported)| importer[0] != imported[0]).collect();
    assert!(!across.is_empty());
    for (importer, imported) in across {
        assert!(layer(importer) > layer(imported), "{} imports {}", importer.join("::"), imported.join("::"));
    }
}
