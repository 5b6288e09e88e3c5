//! Says what a tree's environment is to hold. `environment.py` makes it so, confined.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::Serialize;
use shipwheel_agents::{Environment, PYTHON_ENVIRONMENT, PYTHON_STORE};
use shipwheel_core::ids::Oid;
use shipwheel_core::text::{among, fingerprint, shell_quoted};
use toml::Value;

use crate::Result;
use crate::config::{Checks, PythonProject};
use crate::git::{Git, Repo};
use crate::system::files;
use crate::workspace::ci_commands::Ci;
use crate::workspace::python::requirements::{self, Need, Selector, is_requirements_file, name_in};
use crate::workspace::python::snapshot::{Snapshot, generated_files};
use crate::workspace::python::tox::ini_value;
use crate::workspace::tree::{Folder, Tree, at, is_of_the_product, strings_at, words};

const SCRIPT: &str = include_str!("environment.py");
/// The parts of `pyproject.toml` that decide what an editable install is.
const PACKAGING: &str = "build-system project.name project.version project.dynamic project.readme project.scripts \
    project.entry-points project.requires-python tool.flit tool.hatch.build tool.hatch.version tool.pdm.build \
    tool.poetry.name tool.poetry.packages tool.poetry.plugins tool.poetry.scripts tool.setuptools tool.setuptools_scm \
    tool.uv.build-backend";
/// Words of a build that makes something from the sources.
const COMPILERS: &str = "Extension build_ext build_py cffi_modules cythonize ext-modules maturin mesonpy \
    scikit-build scikit_build_core setuptools-rust";
/// Files, beside shell scripts, whose commands may run a tool of the user's environment.
const TASK_FILES: &str =
    ".pre-commit-config.yaml GNUmakefile Justfile Makefile justfile makefile mise.toml package.json";

/// The Python projects of a repository.
#[derive(Default)]
pub struct Environments {
    projects: Vec<(PythonProject, Baseline)>,
    checkout: PathBuf,
    base_commit: Option<Oid>,
    /// Those of `uv` and `poetry` that are installed.
    tools: BTreeMap<&'static str, PathBuf>,
    /// The version files that a build has written in the checkout, each with its text.
    generated: BTreeMap<String, String>,
    /// The folder for the snapshot.
    store: PathBuf,
    snapshot: OnceLock<Snapshot>,
}

/// What the project is like on the base. Work that the user has not committed must not excuse a patch.
#[derive(Serialize)]
struct Baseline {
    lines: BTreeSet<String>,
    /// The modules that it imports and the words of its checks, as names of packages are written.
    uses: BTreeSet<String>,
    /// The words of its checks, scripts and task files.
    programs: BTreeSet<String>,
    runs_pytest: bool,
    /// A fingerprint of each package's build settings, by folder, in the tree for which the store was made.
    packaging: BTreeMap<String, String>,
    /// Of each package, by folder.
    layouts: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Serialize)]
struct Plan<'a> {
    /// The tree for which `users_environment` was made.
    checkout: &'a Path,
    worktree: &'a Path,
    users_environment: Option<PathBuf>,
    generated: &'a BTreeMap<String, String>,
    base: &'a Baseline,
    base_commit: Option<&'a Oid>,
    required: Vec<String>,
    /// Installed if they can be. Only the checks can tell whether they are needed.
    wanted: Vec<String>,
    /// Taken from the user's environment if they are there.
    optional: Vec<String>,
    constraints: Vec<String>,
    /// Installs what the lockfile says.
    sync: Vec<String>,
    uv: Option<&'a PathBuf>,
    packages: Vec<Package>,
    extras: Vec<String>,
}

#[derive(Serialize)]
struct Package {
    folder: PathBuf,
    /// Empty where only `setup.py` knows it.
    name: String,
    is_installable: bool,
    /// It is packaged as in the checkout, and has nothing to compile.
    is_as_installed: bool,
    /// Only a build can tell whether it still finds what it needs.
    has_new_layout: bool,
}

impl Environments {
    /// Where nothing lands, `base_ref` does not exist, and the checkout's commit serves.
    pub fn new(repo: &Repo, base_ref: &str, checks: &Checks, env: &Environment, state_dir: &Path) -> Result<Self> {
        let commands = &checks.commands().join("\n");
        let managed: Vec<_> = checks.python.iter().filter(|project| project.is_managed).collect();
        if managed.is_empty() {
            return Ok(Self::default());
        }
        let checkout = Tree::new(&repo.checkout, repo.git.call(["ls-files", "-z"]).fields()?);
        let base_commit = repo.resolve(base_ref)?.or(repo.resolve("HEAD")?);
        let base = match &base_commit {
            Some(commit) => {
                Tree::new(&repo.checkout, repo.files(commit)?.map(|(path, _)| path)).read_by(repo.reader(commit)?)
            }
            None => Tree::new(&repo.checkout, []),
        };
        let baseline = |project: &PythonProject| {
            let installed = if project.users_environment.is_some() { &checkout } else { &base };
            Baseline::of(&base.folder(&project.prefix), &installed.folder(&project.prefix), commands)
        };
        Ok(Self {
            projects: managed.into_iter().map(|project| (project.clone(), baseline(project))).collect(),
            checkout: repo.checkout.clone(),
            base_commit,
            generated: generated_files(&repo.git, &repo.checkout)?,
            store: state_dir.join(PYTHON_STORE),
            snapshot: OnceLock::new(),
            tools: ["uv", "poetry"].into_iter().filter_map(|name| Some((name, env.find_program(name)?))).collect(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.projects.is_empty()
    }

    /// To be called when the base's environments have just been made.
    pub fn remember(&self, git: &Git, worktree: &Path) -> Result<()> {
        let projects = self.projects.iter().map(|(project, _)| project);
        let lacking: Vec<_> =
            projects.filter(|it| it.users_environment.is_none()).map(|it| it.prefix.as_str()).collect();
        if !lacking.is_empty() && self.snapshot.get().is_none() {
            // Of two that are taken at once, either will do.
            let _ = self.snapshot.set(Snapshot::take(git, worktree, &lacking, &self.store)?);
        }
        Ok(())
    }

    /// Changes when the user installs or removes a package, and when the base uses other ones.
    pub fn stamp(&self) -> String {
        let installed = |project: &PythonProject| {
            let libraries =
                project.users_environment.iter().flat_map(|root| files::entries(&root.join("lib"))).flatten();
            libraries.map(|it| it.path().join("site-packages").metadata().and_then(|it| it.modified()).ok()).max()
        };
        let parts: Vec<_> = self.projects.iter().map(|(project, base)| (installed(project), base)).collect();
        // Large packages are links into the snapshot, which goes with its run.
        let snapshot = self.snapshot.get().map(|snapshot| snapshot.environment(""));
        fingerprint(serde_json::json!([parts, snapshot]).to_string())
    }

    /// The shell command that makes the environments in a worktree that has just been reset to `tree`.
    pub fn command(&self, tree: &Tree) -> Result<String> {
        let worktree = tree.folder("").path();
        let script = worktree.join(".git/environment.py");
        files::replace(&script, SCRIPT)?;
        let mut commands = Vec::new();
        for (number, (project, base)) in self.projects.iter().enumerate() {
            let folder = tree.folder(&project.prefix);
            let plan = self.plan(&folder, &worktree, project, base);
            let file = script.with_file_name(format!("environment-{number}.json"));
            files::replace(&file, serde_json::json!(plan).to_string())?;
            let [script, file] = [&script, &file].map(|path| shell_quoted(&path.to_string_lossy()));
            let create = create(project, &plan);
            commands.push(folder.run(&format!("{create} && {PYTHON_ENVIRONMENT}/bin/python -I {script} {file}")));
        }
        Ok(commands.join(" && "))
    }

    fn plan<'a>(
        &'a self,
        folder: &Folder,
        worktree: &'a Path,
        project: &'a PythonProject,
        base: &'a Baseline,
    ) -> Plan<'a> {
        let (ci, folders) = (Ci::of(folder), with_members(folder));
        let [mut required, mut wanted, mut optional] = [const { Vec::new() }; 3];
        let mut selected = Vec::new();
        for (number, member) in folders.iter().enumerate() {
            let mut sets = requirements::declared(member, &ci);
            if base.programs.contains("pytest") {
                requirements::need_pytest(&mut sets);
            }
            // A plugin loads itself, and one that is not on the list for the tests may break them.
            let lists_pytest = sets.iter().any(|set| set.need == Need::Always && set.lists_pytest());
            for set in sets {
                let before = required.len() + wanted.len();
                for line in set.lines {
                    match set.need {
                        // What a patch adds or changes is always installed, so that an impossible line fails.
                        _ if !base.lines.contains(&line) => required.push(line),
                        Need::Always => required.push(line),
                        Need::Development if base.may_need(&line) || !lists_pytest && line.starts_with("pytest") => {
                            wanted.push(line)
                        }
                        _ => optional.push(line),
                    }
                }
                selected.extend(set.selector.filter(|_| number == 0 && required.len() + wanted.len() > before));
            }
        }
        if base.runs_pytest {
            required.push("pytest".into());
        }
        let sync = self.sync(folder, &ci, &selected);
        let mut locked = if sync.is_empty() { requirements::locked(folder) } else { BTreeMap::new() };
        // Without the tool that would update the lockfile, a changed requirement overrules it.
        if required.iter().any(|line| !base.lines.contains(line) && line != "pytest") {
            locked.clear();
        }
        let snapshot = self.snapshot.get().filter(|_| project.users_environment.is_none());
        Plan {
            checkout: snapshot.map_or(&self.checkout, |snapshot| &snapshot.worktree),
            worktree,
            users_environment: snapshot.map(|it| it.environment(&project.prefix)).or(project.users_environment.clone()),
            generated: snapshot.map_or(&self.generated, |snapshot| &snapshot.generated),
            base,
            base_commit: self.base_commit.as_ref(),
            required,
            wanted,
            optional,
            constraints: locked.iter().map(|(name, version)| format!("{name}=={version}")).collect(),
            sync,
            uv: self.tools.get("uv"),
            packages: folders.iter().map(|member| Package::of(member, base)).collect(),
            extras: requirements::extras_for_tests(folder, &ci),
        }
    }

    fn sync(&self, folder: &Folder, ci: &Ci, selected: &[Selector]) -> Vec<String> {
        let project = folder.toml("pyproject.toml");
        let is_for_uv = folder.has("uv.lock")
            || ["sources", "index"].iter().any(|key| at(&project, &format!("tool.uv.{key}")).is_some());
        let (tool, arguments, extra, group) = match (self.tools.get("uv"), self.tools.get("poetry")) {
            (Some(uv), _) if is_for_uv => {
                (uv, "sync --inexact --all-packages --no-install-workspace --no-default-groups", "--extra", "--group")
            }
            (_, Some(poetry)) if folder.has("poetry.lock") || at(&project, "tool.poetry.source").is_some() => {
                (poetry, "install --no-interaction --no-root --only=main", "--extras", "--only")
            }
            _ => return Vec::new(),
        };
        let mut command = vec![tool.to_string_lossy().into_owned()];
        command.extend(arguments.split(' ').map(String::from));
        if tool.ends_with("uv") && folder.has("uv.lock") && ci.runs_with("uv", "--locked") {
            command.push("--locked".into());
        }
        command.extend(selected.iter().map(|selector| match selector {
            Selector::Extra(name) => format!("{extra}={name}"),
            Selector::Group(name) => format!("{group}={name}"),
        }));
        command
    }
}

/// The command that makes an empty environment, on the interpreter that the user works with.
fn create(project: &PythonProject, plan: &Plan) -> String {
    let is_locked = !plan.sync.is_empty() || !plan.constraints.is_empty();
    let (python, sees_system) = match (&project.users_environment, plan.sync.first()) {
        (Some(users), _) => {
            let settings = files::read_lossy(&users.join("pyvenv.cfg")).unwrap_or_default();
            let python = users.join("bin/python");
            let python = python.canonicalize().unwrap_or(python);
            (shell_quoted(&python.to_string_lossy()), settings.contains("include-system-site-packages = true"))
        }
        (None, Some(tool)) if tool.ends_with("uv") => {
            return format!("{} venv -q {PYTHON_ENVIRONMENT}", shell_quoted(tool));
        }
        (None, _) => ("python3".into(), !is_locked),
    };
    let flag = if sees_system { " --system-site-packages" } else { "" };
    format!("{python} -I -m venv --without-pip{flag} {PYTHON_ENVIRONMENT}")
}

impl Baseline {
    fn of(folder: &Folder, installed: &Folder, commands: &str) -> Self {
        let (ci, folders) = (Ci::of(folder), with_members(folder));
        let sets = folders.iter().flat_map(|member| requirements::declared(member, &ci));
        let mut programs: BTreeSet<_> = words(commands).map(String::from).collect();
        let mut uses = BTreeSet::new();
        for file in folder.files() {
            if file.ends_with(".py") && is_of_the_product(file) {
                uses.extend(folder.read(file).lines().flat_map(imported_by).map(|module| name_in(&module)));
            } else if file.ends_with(".sh") || among(file, TASK_FILES) {
                programs.extend(words(&folder.read(file)).map(String::from));
            }
        }
        let runs_pytest =
            words(commands).any(|word| word == "pytest") || programs.contains("pytest") && uses.contains("pytest");
        uses.extend(words(commands).map(name_in));
        Self {
            lines: sets.flat_map(|set| set.lines).collect(),
            uses,
            programs,
            runs_pytest,
            layouts: folders.iter().map(|member| (member.prefix.clone(), layout(member))).collect(),
            packaging: with_members(installed)
                .iter()
                .map(|member| (member.prefix.clone(), packaging(member)))
                .collect(),
        }
    }

    fn may_need(&self, line: &str) -> bool {
        let name = name_in(line);
        let module = name.trim_start_matches("python-").trim_start_matches("py");
        line.starts_with("--") || self.uses.contains(&name) || self.uses.contains(module)
    }
}

impl Package {
    fn of(folder: &Folder, base: &Baseline) -> Self {
        let (project, script, settings) =
            (folder.toml("pyproject.toml"), folder.read("setup.py"), folder.read("setup.cfg"));
        let named = ["project.name", "tool.poetry.name"].iter().find_map(|key| at(&project, key)?.as_str());
        let name = named.map(String::from).or_else(|| ini_value(&settings, "metadata", "name").pop());
        let is_off = |key: &&str| at(&project, key).and_then(Value::as_bool) == Some(false);
        let has_build = script.contains("setup(")
            || name.is_some() && at(&project, "build-system").is_some()
            || at(&project, "project.name").is_some() && !folder.has("uv.lock");
        let build = format!("{script} {:?} {:?}", at(&project, "build-system"), at(&project, "tool.setuptools"));
        let compiles = words(&build).any(|word| among(word, COMPILERS))
            || folder.first_of(&["hatch_build.py", "pdm_build.py"]).is_some()
            || at(&project, "tool.poetry.build").is_some();
        Self {
            folder: folder.path(),
            name: name_in(&name.unwrap_or_default()),
            is_installable: has_build && !["tool.uv.package", "tool.poetry.package-mode"].iter().any(is_off),
            is_as_installed: !compiles && base.packaging.get(&folder.prefix) == Some(&packaging(folder)),
            has_new_layout: base.layouts.get(&folder.prefix) != Some(&layout(folder)),
        }
    }
}

/// The folder, and the members of its uv workspace.
fn with_members<'a>(folder: &Folder<'a>) -> Vec<Folder<'a>> {
    let project = folder.toml("pyproject.toml");
    let mut patterns = strings_at(&project, "tool.uv.workspace.members");
    patterns.extend(strings_at(&project, "tool.uv.workspace.exclude").iter().map(|pattern| format!("!{pattern}")));
    [vec![folder.clone()], folder.members(&patterns, "pyproject.toml")].concat()
}

/// The top-level modules, packages and other folders, among which a build looks for what to install.
fn layout(folder: &Folder) -> BTreeSet<String> {
    let top = |file: &str| {
        let depth = if file.starts_with("src/") || file.starts_with("lib/") { 2 } else { 1 };
        let top: String = file.split_inclusive('/').take(depth).collect();
        let marker = format!("{top}__init__.py");
        if folder.has(&marker) { marker } else { top }
    };
    // Setuptools takes a folder for a package even if it holds no Python.
    folder
        .files()
        .map(top)
        .filter(|top| !top.starts_with('.') && (top.ends_with(".py") || top.ends_with('/')))
        .collect()
}

fn packaging(folder: &Folder) -> String {
    let project = folder.toml("pyproject.toml");
    let mut parts: Vec<_> = PACKAGING.split_whitespace().map(|key| format!("{:?}", at(&project, key))).collect();
    parts.extend(["setup.py", "setup.cfg"].map(|name| folder.read(name)));
    let has_readme = at(&project, "project.readme").and_then(Value::as_str).map(|name| folder.has(name));
    parts.push(format!("{has_readme:?}"));
    // A build may take the dependencies from these.
    let are_read = format!("{parts:?}").contains("requirements");
    parts.extend(folder.files().filter(|file| are_read && is_requirements_file(file)).map(|file| folder.read(file)));
    fingerprint(parts.join("\0"))
}

/// The top-level modules that a line of Python imports.
fn imported_by(line: &str) -> Vec<String> {
    let top = |path: &str| path.trim().split(['.', ' ', '"', '\'', ';']).next().unwrap_or_default().to_owned();
    match line.trim_start().split_once(' ') {
        Some(("import", modules)) => modules.split(',').map(top).collect(),
        Some(("from", rest)) if rest.contains(" import") => vec![top(rest)],
        _ => line.split("importorskip(").skip(1).map(|rest| top(rest.trim_start_matches(['"', '\'']))).collect(),
    }
}
