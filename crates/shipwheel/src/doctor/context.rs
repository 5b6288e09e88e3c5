//! Finds the paths and commands that a project's context names and that are not there.
//!
//! Prose is full of things that only look like paths, such as `origin/main`, so a doubtful word is let be.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use serde_json::Value;
use shipwheel_agents::Environment;
use shipwheel_core::text::{among, decode};
use shipwheel_engine::Result;
use shipwheel_engine::git::Repo;

const EXTENSIONS: &str = "c cc cfg cjs cpp cs css ex exs go gradle h hpp html ini java js json jsx kt lock lua md mjs php \
    proto py rb rs rst scala sh sql svelte swift tf toml ts tsx txt vue xml yaml yml zig";
const SHELLS: &str = "bash console sh shell zsh";
/// Programs whose first argument is a file that has to be there.
const INTERPRETERS: &str = "bash node python python3 ruby sh source";
const BUILT_IN: &str = "alias case cd do done echo elif else esac eval exec exit export fi for function if local popd pushd \
    read return set source test then trap ulimit umask unset until wait while";

/// What a checkout holds, ignored files aside.
pub struct Inventory<'a> {
    repo: &'a Repo,
    env: &'a Environment,
    files: Vec<String>,
    /// Every file and folder, by its path from each folder above it: people write paths from where they stand.
    paths: HashSet<String>,
}

impl<'a> Inventory<'a> {
    pub fn take(repo: &'a Repo, env: &'a Environment) -> Result<Self> {
        let mut files = repo.git.call(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).fields()?;
        let deleted = repo.git.call(["ls-files", "-z", "--deleted"]).fields()?.into_iter().collect::<HashSet<_>>();
        files.retain(|file| !deleted.contains(file));
        let mut paths = HashSet::new();
        for file in &files {
            for path in Path::new(file).ancestors().filter_map(Path::to_str) {
                if paths.contains(&format!("/{path}")) {
                    break;
                }
                let whole = format!("/{path}");
                paths.extend(whole.match_indices('/').map(|(slash, _)| whole[slash + 1..].to_owned()));
                paths.insert(whole);
            }
        }
        Ok(Self { repo, env, files, paths })
    }

    /// What `markdown` names and the project lacks.
    pub fn missing_from(&self, markdown: &str) -> BTreeSet<String> {
        let (mut missing, mut block) = (BTreeSet::new(), None);
        for event in Parser::new(markdown) {
            match (event, &block) {
                (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), _) => block = Some(language),
                (Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)), _) => block = Some("".into()),
                (Event::End(TagEnd::CodeBlock), _) => block = None,
                (Event::Text(code), Some(language)) if language.is_empty() || among(language, SHELLS) => {
                    let (code, has_prompts) = (code.replace("\\\n", " "), code.starts_with("$ "));
                    let lines =
                        code.lines().filter_map(|line| line.strip_prefix("$ ").or((!has_prompts).then_some(line)));
                    let is_all_commands = !language.is_empty() && !code.contains("<<");
                    missing.extend(lines.flat_map(|line| self.missing_in_command(line, is_all_commands)));
                }
                (Event::Code(code), _) if code.contains(' ') => missing.extend(self.missing_in_command(&code, false)),
                (Event::Code(path) | Event::Start(Tag::Link { dest_url: path, .. }), _) => {
                    missing.extend(self.missing_path(&path));
                }
                (Event::Text(prose), None) => {
                    let words = prose.split_whitespace().map(|word| word.trim_start_matches(['(', '@']));
                    let words = words.map(|word| word.trim_end_matches([')', '.', ',', ';', ':']));
                    let files = words.filter(|word| word.contains('/') && has_extension(word));
                    missing.extend(files.filter_map(|file| self.missing_path(file)));
                }
                _ => {}
            }
        }
        missing
    }

    /// With `is_command`, the line is known to be one, so its programs must be installed too.
    pub fn missing_in_command(&self, line: &str, is_command: bool) -> Vec<String> {
        let words = shlex::split(line).unwrap_or_default();
        let commands = words.split(|word| among(word, "&& || | ;")).filter_map(|command| {
            let words: Vec<_> = command.iter().map(String::as_str).skip_while(|word| word.contains('=')).collect();
            let is_missing = match words[..] {
                [program, ..] if program.contains('/') => return self.missing_path(program),
                [program, script, ..] if among(program, INTERPRETERS) => return self.missing_path(script),
                ["npm" | "pnpm" | "yarn" | "bun", "run", script, ..] | ["npm", script @ "test", ..]
                    if is_name(script) && !self.has_script(script) =>
                {
                    true
                }
                ["make", target, ..] if is_name(target) && !self.has_target(&["Makefile", "GNUmakefile"], target) => {
                    true
                }
                ["just", recipe, ..] if is_name(recipe) && !self.has_target(&["justfile", ".justfile"], recipe) => true,
                [program, ..] if is_command && is_name(program) && !among(program, BUILT_IN) => {
                    return self.env.find_program(program).is_none().then(|| program.to_owned());
                }
                _ => false,
            };
            is_missing.then(|| words.join(" "))
        });
        commands.collect()
    }

    fn missing_path(&self, word: &str) -> Option<String> {
        let written = word.split([':', '#']).next().filter(|_| !word.contains("://"))?;
        let path = written.trim_start_matches("./").trim_end_matches('/');
        let (first, is_nested) = path.split_once('/').map_or((path, false), |(first, _)| (first, true));
        let is_host = is_nested && first.contains('.') && !first.starts_with('.');
        let is_product = !is_nested && path.ends_with(".js") && path.starts_with(char::is_uppercase);
        let is_path = path.len() < written.len()
            || has_extension(path) && !is_product
            || is_nested && self.repo.checkout.join(first).is_dir();
        let is_plain = path.split('/').all(|part| part != ".." && is_name(part.trim_start_matches('.')));
        let is_missing = is_path
            && is_plain
            && !is_host
            && !self.paths.contains(path)
            && !self.repo.checkout.join(path).exists()
            // What is ignored is made by a build or by each developer.
            && matches!(self.repo.git.call(["check-ignore", "--", &format!("{path}/")]).answer(), Ok(None));
        is_missing.then(|| written.to_owned())
    }

    fn has_script(&self, script: &str) -> bool {
        let mut manifests = self.texts(&["package.json"]).filter_map(|text| serde_json::from_str::<Value>(&text).ok());
        manifests.any(|manifest| manifest["scripts"].get(script).is_some())
    }

    fn has_target(&self, names: &[&str], target: &str) -> bool {
        let may_define = |line: &str| {
            let heads = line.split_once(':').filter(|_| !line.starts_with(char::is_whitespace));
            let mut heads = heads.map_or("", |(heads, _)| heads).split_whitespace();
            heads.any(|head| head.trim_start_matches('@') == target || head.starts_with('$') || head == "%")
                || ["include ", "-include ", "import "].iter().any(|word| line.starts_with(word))
        };
        self.texts(names).any(|text| text.lines().any(may_define))
    }

    fn texts(&self, names: &[&str]) -> impl Iterator<Item = String> {
        let is_named = |file: &&String| {
            names.iter().any(|name| file.rsplit('/').next().is_some_and(|own| own.eq_ignore_ascii_case(name)))
        };
        let files = self.files.iter().filter(is_named);
        files.filter_map(|file| decode(&std::fs::read(self.repo.checkout.join(file)).ok()?).ok())
    }
}

/// Not a flag, a pattern or a placeholder.
fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && word.chars().all(|c| c.is_alphanumeric() || "_-.:".contains(c))
}

fn has_extension(path: &str) -> bool {
    Path::new(path).extension().is_some_and(|extension| among(&extension.to_string_lossy(), EXTENSIONS))
}
