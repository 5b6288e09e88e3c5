//! What a project's CI runs, which is the best evidence of what its checks are.

use shipwheel_core::text::among;

use crate::workspace::tree::Folder;

/// What stands before a command in the formats of CI services.
const KEYS: &str = "- run: script: command: cmd: sh";

pub struct Ci {
    /// Each simple command, as its words.
    commands: Vec<Vec<String>>,
}

impl Ci {
    pub fn of(folder: &Folder) -> Self {
        let (top, mut commands) = (folder.top(), Vec::new());
        for known in shipwheel_inspect::ci::FILES {
            let inside = top.child(known).files().map(|name| format!("{known}/{name}"));
            for file in inside.chain(top.has(known).then(|| (*known).to_owned())) {
                commands.extend(top.read(&file).replace("\\\n", " ").lines().flat_map(commands_in));
            }
        }
        Self { commands }
    }

    pub fn commands(&self) -> impl Iterator<Item = &[String]> {
        self.commands.iter().map(Vec::as_slice)
    }

    /// The arguments of each command that has these words in a row.
    pub fn arguments<'a>(&'a self, program: &'a str) -> impl Iterator<Item = &'a [String]> {
        let program: Vec<_> = program.split(' ').collect();
        self.commands().filter_map(move |command| {
            let start = command.windows(program.len()).position(|words| words == program)?;
            let is_installed = command[..start].iter().any(|word| among(word, "install add"));
            (!is_installed).then(|| &command[start + program.len()..])
        })
    }

    pub fn runs(&self, program: &str) -> bool {
        self.arguments(program).next().is_some()
    }

    pub fn runs_with(&self, program: &str, argument: &str) -> bool {
        self.arguments(program).flatten().any(|word| word.contains(argument))
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.commands().flatten().any(|word| word.contains(text))
    }
}

fn commands_in(line: &str) -> Vec<Vec<String>> {
    let mut line = line.trim();
    while let Some((_, rest)) = line.split_once(' ').filter(|(key, _)| among(key, KEYS)) {
        line = rest.trim_start();
    }
    if line.starts_with(['#']) || ["name:", "echo "].iter().any(|start| line.starts_with(start)) {
        return Vec::new();
    }
    let unquoted = ['"', '\''].iter().find_map(|quote| line.strip_prefix(*quote)?.strip_suffix(*quote));
    let commands = unquoted.unwrap_or(line).split("&&").flat_map(|part| part.split([';', '|']));
    commands.filter_map(shlex::split).filter(|words| !words.is_empty()).collect()
}
