//! The repository that worktrees are made from, and what its settings mean for them.

use shipwheel_agents::{git_config_entry, is_secret, without_logins};
use shipwheel_core::text::shell_quoted;

use crate::Result;
use crate::git::Repo;
use crate::system::files;

/// A worktree is whole, and its index is one plain file whose every entry is looked at.
const OVERRIDES: [&str; 7] = [
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.ignoreStat=false",
    "core.untrackedCache=false",
    "core.safecrlf=false",
    "index.sparse=false",
    "lfs.skipDownloadErrors=true",
];
/// Starts of the settings that describe the user's own checkout, or say how to log in.
const NOT_SHARED: &str = "core.bare core.worktree core.hookspath core.fsmonitor core.sparse core.splitindex index. \
    extensions.worktreeconfig extensions.refstorage include credential. http. url. lfs.storage";
/// Starts of the settings that decide which bytes a checkout writes for a blob.
const CONVERTING: &str = "core.attributesfile core.autocrlf core.eol core.symlinks filter.";
/// An agent's own commits go nowhere, so they need no key, and nothing is worth packing.
const PRIVATE_SETTINGS: &str = "[commit]\n\tgpgSign = false\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n";

pub struct Source {
    pub(super) repo: Repo,
    /// Settings for the engine's git, each as `name=value`.
    pub(super) overrides: Vec<String>,
    /// The config file of a private repository.
    pub(super) private_config: String,
    /// The settings and attributes, beyond those in the tree, by which a checkout converts files.
    pub(super) conversions: String,
    /// Ignore patterns beyond those in the tree.
    pub ignored: String,
    /// The commands of the user's filters, which git runs unconfined.
    pub filters: Vec<String>,
}

impl Source {
    pub fn read(repo: &Repo, ignored: &str) -> Result<Self> {
        let excluded = files::read_lossy(&repo.common_dir.join("info/exclude"))?;
        let mut source = Self {
            repo: repo.clone(),
            overrides: OVERRIDES.map(String::from).into(),
            private_config: String::new(),
            conversions: files::read_lossy(&repo.common_dir.join("info/attributes"))?,
            ignored: format!("{ignored}\n{excluded}\n"),
            filters: Vec::new(),
        };
        // An agent's `.lfsconfig` could otherwise name a server for git to call with the user's keys.
        source.overrides.push(format!("lfs.url=file://{}", repo.common_dir.display()));
        for entry in repo.git.call(["config", "--list", "-z", "--show-scope"]).fields()?.chunks_exact(2) {
            let (scope, (name, value)) = (&entry[0], entry[1].split_once('\n').unwrap_or((&entry[1], "true")));
            let is_command = [".clean", ".smudge", ".process"].iter().any(|end| name.ends_with(end));
            if name.starts_with("filter.") && is_command {
                source.take_filter(name, value);
            }
            if CONVERTING.split(' ').any(|start| name.starts_with(start)) {
                source.conversions += &entry[1];
            }
            // An identity may come from an `includeIf` that does not match where the private repository is.
            let is_the_projects = scope == "local" || scope == "worktree" || name.starts_with("user.");
            if is_the_projects && !NOT_SHARED.split(' ').any(|start| name.starts_with(start)) && !is_secret(name, value)
            {
                source.private_config.extend(git_config_entry(name, &without_logins(value)));
            }
        }
        source.private_config += PRIVATE_SETTINGS;
        Ok(source)
    }

    /// A filter runs in the user's checkout, where `./clean.sh` is their script and not an agent's. Git LFS runs
    /// nothing from the tree, and stays where it is because it looks at the file that it is given.
    fn take_filter(&mut self, name: &str, command: &str) {
        let program = command.split_whitespace().next().unwrap_or_default();
        if program.is_empty() || program.ends_with("git-lfs") || command.starts_with("git lfs ") {
            return self.overrides.push(format!("{name}={command}"));
        }
        let mut checkout = shell_quoted(&self.repo.checkout.to_string_lossy());
        if !name.ends_with(".process") {
            checkout = checkout.replace('%', "%%");
        }
        self.overrides
            .push(format!("{name}=unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE; cd {checkout} || exit; {command}"));
        self.filters.push(command.into());
    }
}
