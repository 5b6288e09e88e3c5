//! The tracked files of a checkout, a worktree or a commit, as evidence of what kind of project it is.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use shipwheel_core::text::{among, decode, shell_argument};

/// Folders whose manifests and tests describe something other than the product.
const NOT_THE_PRODUCT: &str = "3rdparty bench benches benchmark benchmarks build contrib demo demos deps dist doc docs e2e \
    example examples extern external fixtures fuzz fuzzing node_modules playground sample samples scripts site target \
    template templates testdata third-party third_party thirdparty tools vendor vendored venv website";
pub struct Tree {
    root: PathBuf,
    files: BTreeSet<String>,
    /// Without one, the files are read from the disk.
    reader: Option<Reader>,
}

type Reader = Box<dyn Fn(&str) -> Option<Vec<u8>>>;

#[derive(Clone)]
pub struct Folder<'a> {
    tree: &'a Tree,
    /// Empty at the top, and otherwise with a slash at its end.
    pub prefix: String,
}

impl Tree {
    pub fn new(root: &Path, files: impl IntoIterator<Item = String>) -> Self {
        Self {
            root: root.canonicalize().unwrap_or_else(|_| root.into()),
            files: files.into_iter().collect(),
            reader: None,
        }
    }

    /// The same names, with the contents that `reader` gives.
    pub fn read_by(self, reader: impl Fn(&str) -> Option<Vec<u8>> + 'static) -> Self {
        Self { reader: Some(Box::new(reader)), ..self }
    }

    pub fn folder(&self, prefix: &str) -> Folder<'_> {
        Folder { tree: self, prefix: prefix.into() }
    }
}

impl<'a> Folder<'a> {
    pub fn top(&self) -> Self {
        self.tree.folder("")
    }

    pub fn child(&self, name: &str) -> Self {
        self.tree.folder(&format!("{}{name}/", self.prefix))
    }

    /// Where it is on disk.
    pub fn path(&self) -> PathBuf {
        self.tree.root.join(&self.prefix).components().collect()
    }

    /// Every file below it, by its path from here.
    pub fn files(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let prefix = self.prefix.clone();
        self.tree.files.range(prefix.clone()..).map_while(move |file| file.strip_prefix(&prefix))
    }

    /// Those that are no example, fixture or vendored code.
    pub fn product_files(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.files().filter(|file| is_of_the_product(file))
    }

    /// The files that lie in it directly.
    pub fn names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.files().filter(|file| !file.contains('/'))
    }

    pub fn has(&self, name: &str) -> bool {
        self.tree.files.contains(&format!("{}{name}", self.prefix))
    }

    pub fn has_folder(&self, name: &str) -> bool {
        self.child(name).files().next().is_some()
    }

    pub fn first_of(&self, names: &[&'static str]) -> Option<&'static str> {
        names.iter().copied().find(|name| self.has(name))
    }

    /// A file that cannot be read, or a link that leads to no tracked file, says nothing, like one that is absent.
    pub fn read(&self, name: &str) -> String {
        if let Some(reader) = &self.tree.reader {
            let content = reader(&format!("{}{name}", self.prefix));
            return content.and_then(|content| decode(&content).ok()).unwrap_or_default();
        }
        let is_tracked = |real: &PathBuf| {
            real.strip_prefix(&self.tree.root).is_ok_and(|path| self.tree.files.contains(&*path.to_string_lossy()))
        };
        let real = self.path().join(name).canonicalize().ok().filter(|real| is_tracked(real) && real.is_file());
        real.and_then(|file| decode(&std::fs::read(file).ok()?).ok()).unwrap_or_default()
    }

    pub fn toml(&self, name: &str) -> toml::Value {
        self.read(name).parse::<toml::Table>().unwrap_or_default().into()
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap_or_default()
    }

    /// The folders below it that hold `manifest` and that a workspace's `patterns` take in.
    pub fn members(&self, patterns: &[String], manifest: &str) -> Vec<Self> {
        let matches = |pattern: &str, name: &str| {
            let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
            let glob = globset::GlobBuilder::new(pattern).literal_separator(true).build();
            glob.is_ok_and(|glob| glob.compile_matcher().is_match(name))
        };
        let is_member = |name: &&str| {
            patterns.iter().any(|pattern| matches(pattern, name))
                && !patterns.iter().filter_map(|it| it.strip_prefix('!')).any(|pattern| matches(pattern, name))
        };
        let holders = self.files().filter_map(|file| file.strip_suffix(manifest)?.strip_suffix('/'));
        holders.filter(is_member).map(|name| self.child(name)).collect()
    }

    /// `command`, for a shell at the top of the tree, as run in this folder.
    pub fn run(&self, command: &str) -> String {
        match self.prefix.strip_suffix('/') {
            Some(folder) => format!("(cd {} && {command})", shell_argument(folder)),
            None => command.into(),
        }
    }
}

pub fn is_of_the_product(file: &str) -> bool {
    let is_other = |name: &str| name.starts_with('.') || among(name, NOT_THE_PRODUCT);
    !file.split('/').rev().skip(1).any(is_other)
}

/// The names in a command or a script, without the punctuation and the folders around them.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).filter(|word| !word.is_empty())
}

/// The words of each command in a shell script, from its program on. The program is named without its folder.
pub fn simple_commands(script: &str) -> Vec<Vec<String>> {
    let spaced = script.replace("\\\n", " ").replace("&&", ";").replace([';', '|', '\n'], " ; ");
    let all = shlex::split(&spaced).unwrap_or_default();
    let from_program = |command: &[String]| {
        let is_prefix = |word: &&String| word.contains('=') || among(word, "( cross-env env exec npx sudo");
        let mut command: Vec<_> = command.iter().skip_while(is_prefix).cloned().collect();
        let program = command.first_mut()?;
        *program = program.rsplit(['/', '(', '@']).next()?.to_owned();
        Some(command)
    };
    all.split(|word| word == ";").filter_map(from_program).collect()
}

/// The value at a dotted path.
pub fn at<'v>(value: &'v toml::Value, path: &str) -> Option<&'v toml::Value> {
    path.split('.').try_fold(value, |value, key| value.get(key))
}

/// The strings in the list at a dotted path.
pub fn strings_at(value: &toml::Value, path: &str) -> Vec<String> {
    let list = at(value, path).and_then(toml::Value::as_array).into_iter().flatten();
    list.filter_map(|entry| entry.as_str().map(Into::into)).collect()
}

/// The entries of the table at a dotted path.
pub fn entries_at<'v>(
    value: &'v toml::Value,
    path: &str,
) -> impl Iterator<Item = (&'v String, &'v toml::Value)> + use<'v> {
    at(value, path).and_then(toml::Value::as_table).into_iter().flatten()
}
