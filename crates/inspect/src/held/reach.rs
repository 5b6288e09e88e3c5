//! Follows the check commands to the scripts, make targets and package scripts that they run.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;

use shipwheel_core::text::among;

use super::make::{self, Invocation};
use crate::language::{Language, SHELLS};
use crate::syntax::shell;
use crate::{kinds, paths};

const MAX_DEPTH: usize = 16;
/// Programs that only start the command after them.
const WRAPPERS: &str = "c8 command cross-env dotenv env exec nice nohup npx nyc stdbuf time timeout xargs xvfb-run";
const INSTALL_SCRIPTS: [&str; 2] = ["install", "prepare"];
/// Stands for the `package.json` of every workspace.
const ANY_PACKAGE: &str = "*";

/// What the check commands lead to.
#[derive(Clone, Debug, Default)]
pub struct Reached {
    /// Files that define a check as a whole, or would if they existed.
    pub files: BTreeSet<String>,
    pub makes: Vec<Invocation>,
    /// Each `package.json` with a script's name, which may end in `*`.
    scripts: BTreeSet<(String, String)>,
    /// Wildcard arguments, by which a runner picks its tests.
    pub patterns: BTreeSet<String>,
    /// Patterns whose files a loop runs one by one, so that each is a test whatever its name.
    pub suites: BTreeSet<String>,
    /// Some command asks whether a file is executable.
    pub picks_executables: bool,
    pub runs_unittest: bool,
    /// Some command starts a test script with `sh -e`.
    pub shell_stops: bool,
}

impl Reached {
    pub fn changes_package_script(&self, path: &str, before: Option<&str>, after: Option<&str>) -> bool {
        if paths::name(path) != "package.json" {
            return false;
        }
        // A new workspace brings its own scripts and takes nothing from the others.
        let applies = |package: &str| package == path || (package == ANY_PACKAGE && before.is_some());
        let reached =
            |name: &str| self.scripts.iter().any(|(package, wanted)| applies(package) && names_script(wanted, name));
        let view = |text| package_scripts(text).into_iter().filter(|(name, _)| reached(name)).collect::<Vec<_>>();
        view(before) != view(after)
    }
}

fn package_scripts(text: Option<&str>) -> Vec<(String, String)> {
    let package: Value =
        serde_json::from_str(text.unwrap_or_default().trim_start_matches('\u{feff}')).unwrap_or_default();
    let scripts = package["scripts"].as_object().into_iter().flatten();
    let mut scripts: Vec<_> =
        scripts.filter_map(|(name, body)| Some((name.clone(), body.as_str()?.to_owned()))).collect();
    scripts.sort();
    scripts
}

/// Whether running `wanted` runs the script `name`, as itself or as a hook before or after it.
fn names_script(wanted: &str, name: &str) -> bool {
    let mut names = ["", "pre", "post"].into_iter().filter_map(|hook| name.strip_prefix(hook));
    names.any(|name| wanted.split_once('*').map_or(name == wanted, |(start, _)| name.starts_with(start)))
}

pub fn follow(commands: &[&str], read: &dyn Fn(&str) -> Option<String>) -> Reached {
    let mut walk = Walk { read, texts: HashMap::new(), seen: HashSet::new(), reached: Reached::default() };
    for command in commands {
        walk.shell(command, &Context::default());
    }
    walk.reached
}

#[derive(Clone, Default)]
struct Context {
    folder: String,
    /// The script that the command is in. Unlike a check command, a script also runs the program under test.
    script: Option<String>,
    /// The command's output is examined, as that of a program under test is.
    captured: bool,
    /// The variable of the latest `for` loop, and the patterns that it goes through.
    each: (String, Vec<String>),
    depth: usize,
}

impl Context {
    /// The files that `word` may mean. A variable in front is taken for the script's folder or the root.
    fn resolve(&self, word: &str) -> Vec<String> {
        let Some(variable) = word.rfind(['$', '`']) else {
            return paths::join(&self.folder, word).into_iter().collect();
        };
        let rest = &word[word.rfind([')', '}']).unwrap_or(0).max(variable)..];
        let rest = rest.split_once('/').map_or("", |(_, rest)| rest);
        let bases = self.script.as_deref().map(paths::folder).into_iter().chain([self.folder.as_str(), ""]);
        bases.filter_map(|base| paths::join(base, rest)).collect()
    }

    fn moved_to(&self, folder: Option<&str>) -> Context {
        let folder = folder.and_then(|folder| self.resolve(folder).into_iter().next());
        Context { folder: folder.unwrap_or_else(|| self.folder.clone()), ..self.clone() }
    }
}

struct Walk<'r> {
    read: &'r dyn Fn(&str) -> Option<String>,
    texts: HashMap<String, Option<String>>,
    /// Commands that were followed already, each with its folder.
    seen: HashSet<(String, String)>,
    reached: Reached,
}

impl Walk<'_> {
    fn read(&mut self, path: &str) -> Option<String> {
        self.texts.entry(path.to_owned()).or_insert_with(|| (self.read)(path)).clone()
    }

    fn shell(&mut self, text: &str, context: &Context) {
        if context.depth > MAX_DEPTH || !self.seen.insert((context.folder.clone(), text.to_owned())) {
            return;
        }
        let mut context = Context { depth: context.depth + 1, ..context.clone() };
        let mut outer_folders = Vec::new();
        let mut pushed_folders = Vec::new();
        for command in shell::commands(text) {
            let words = command.words();
            for word in &words {
                if let Some((_, inner)) = word.split_once("$(").or_else(|| word.split_once('`')) {
                    self.shell(inner.trim_end_matches('`'), &Context { captured: true, ..context.clone() });
                } else if word.contains('*') {
                    self.reached.patterns.extend(context.resolve(word));
                }
            }
            match words[..] {
                [verb @ ("cd" | "pushd"), ref rest @ ..]
                    if let Some(folder) = rest.iter().find(|it| !it.starts_with('-')) =>
                {
                    pushed_folders.extend((verb == "pushd").then(|| context.folder.clone()));
                    context = context.moved_to(Some(folder));
                }
                ["popd", ..] => context.folder = pushed_folders.pop().unwrap_or(context.folder),
                ["for", variable, "in", ref words @ ..] => {
                    let patterns =
                        words.iter().filter(|word| word.contains('*')).flat_map(|word| context.resolve(word));
                    context.each = (variable.to_owned(), patterns.collect());
                }
                _ => self.command(
                    &words,
                    &Context { captured: context.captured || is_captured(&command), ..context.clone() },
                ),
            }
            match command.then.as_str() {
                "(" => outer_folders.push(context.folder.clone()),
                ")" => context.folder = outer_folders.pop().unwrap_or(context.folder),
                _ => {}
            }
        }
    }

    fn command(&mut self, words: &[&str], context: &Context) {
        let Some((&program, arguments)) = unwrapped(words).split_first() else { return };
        let name = paths::name(program);
        if let Some(file) = option(arguments, "--config --config-file --rcfile")
            .or(option(arguments, "-c").filter(|_| words.iter().any(|word| among(word, "pytest jest vitest"))))
        {
            self.reached.files.extend(context.resolve(file));
        }
        self.reached.runs_unittest |= name == "unittest";
        self.reached.picks_executables |= name == "run-parts"
            || (among(name, "[ [[ test find") && arguments.iter().any(|word| among(word, "-x -executable -perm")));
        let own_files = match name {
            "just" => "justfile Justfile .justfile",
            "task" => "Taskfile.yml Taskfile.yaml",
            "tox" => "tox.ini tox.toml",
            "nox" => "noxfile.py",
            "rake" => "Rakefile",
            "turbo" => "turbo.json",
            _ => "",
        };
        self.reached.files.extend(own_files.split_whitespace().flat_map(|file| context.resolve(file)));
        match name {
            "make" | "gmake" => self.make(arguments, context),
            "npm" | "pnpm" | "yarn" | "bun" => self.package_manager(arguments, context),
            "run-s" | "run-p" | "npm-run-all" | "concurrently" | "turbo" | "lerna" => {
                for argument in operands(arguments, "") {
                    self.package_script(argument.trim_start_matches("npm:"), among(name, "turbo lerna"), context);
                    self.shell(argument, context);
                }
            }
            "." | "source" => arguments.iter().take(1).for_each(|file| self.script(file, true, context)),
            _ if among(name, SHELLS) || among(name, "node tsx ts-node ruby perl php") || name.starts_with("python") => {
                self.interpreter(name, arguments, context);
            }
            _ if program.contains(['/', '$']) => self.script(program, false, context),
            _ => {}
        }
    }

    fn interpreter(&mut self, name: &str, arguments: &[&str], context: &Context) {
        let is_shell = among(name, SHELLS);
        let mut arguments = arguments.iter().copied();
        let mut stops = false;
        while let Some(argument) = arguments.next() {
            let flags = argument.strip_prefix('-').filter(|flags| !flags.starts_with('-')).unwrap_or_default();
            stops |= flags.contains('e');
            match argument {
                _ if is_shell && flags.contains('c') => {
                    return self.shell(arguments.next().unwrap_or_default(), context);
                }
                _ if is_shell && flags.ends_with('o') => drop(arguments.next()),
                "-m" => {
                    let module = arguments.next().unwrap_or_default();
                    self.command(&[module].into_iter().chain(arguments).collect::<Vec<_>>(), context);
                    let file = format!("{}.py", module.replace('.', "/"));
                    let local = context.resolve(&file).into_iter().filter(|path| is_plumbing(path, false, context));
                    return self.reached.files.extend(local);
                }
                "--run" => return self.package_script(arguments.next().unwrap_or_default(), false, context),
                // What follows is code, or files to test or to parse.
                "-c" | "-n" | "--test" | "--check" | "--eval" => return,
                "-e" | "-p" if !is_shell => return,
                "-r" | "--require" | "--import" | "--loader" | "-W" | "-X" => {
                    let preloaded = context.resolve(arguments.next().unwrap_or_default()).into_iter();
                    self.reached.files.extend(preloaded.filter(|path| is_plumbing(path, true, context)));
                }
                _ if argument.starts_with(['-', '<']) => {}
                file => {
                    let is_test = file.contains('$') || kinds::is_named_as_test(file);
                    self.reached.shell_stops |= is_shell && stops && is_test;
                    return self.script(file, false, context);
                }
            }
        }
    }

    fn script(&mut self, word: &str, sourced: bool, context: &Context) {
        let (variable, patterns) = &context.each;
        if !sourced && word.rsplit_once('$').is_some_and(|(_, name)| name.trim_matches(['{', '}']) == variable) {
            // A bare `*.sh` takes in the product too.
            let is_narrow = |pattern: &&String| pattern.contains('/') || paths::stem(pattern) != "*";
            self.reached.suites.extend(
                patterns
                    .iter()
                    .filter(is_narrow)
                    .filter(|pattern| !is_product(pattern) && !paths::is_under(pattern, "examples scripts"))
                    .cloned(),
            );
        }
        for path in context.resolve(word).into_iter().filter(|path| !path.is_empty() && !word.ends_with(['"', '}'])) {
            let is_the_check = context.script.is_none() && !context.captured && !sourced && !is_product(&path);
            let is_variable = paths::name(word).contains('$');
            if is_variable || !(is_the_check || is_plumbing(&path, sourced, context)) {
                continue;
            }
            self.reached.files.insert(path.clone());
            let Some(text) = self.read(&path) else { continue };
            let inner = Context { script: Some(path.clone()), captured: false, ..context.clone() };
            if !text.contains(char::is_whitespace) {
                // A symbolic link reads as its target.
                self.shell(
                    &format!("sh {text}"),
                    &Context { script: None, folder: paths::folder(&path).to_owned(), ..inner },
                );
            } else if Language::of(&path, &text).is_none_or(|language| language == Language::Shell) {
                self.shell(&text, &inner);
            } else {
                let named =
                    text.split(['"', '\'', ' ']).filter(|word| among(paths::extension(word), "sh py js mjs cjs"));
                let named = named
                    .flat_map(|word| [paths::join(paths::folder(&path), word), paths::join(&context.folder, word)]);
                self.reached.files.extend(named.flatten().filter(|path| is_plumbing(path, false, &inner)));
            }
            return;
        }
    }

    fn make(&mut self, arguments: &[&str], context: &Context) {
        let context = Context { script: None, ..context.moved_to(option(arguments, "-C --directory")) };
        let goals = operands(arguments, "-C --directory -f --file -I");
        let goals: Vec<_> = goals.filter(|goal| !goal.contains(['=', '$']) && goal.parse::<u32>().is_err()).collect();
        let names = option(arguments, "-f --file").map_or(make::DEFAULT_NAMES.to_vec(), |name| vec![name]);
        let mut candidates: Vec<_> = names.iter().flat_map(|name| context.resolve(name)).collect();
        let found = candidates.iter().position(|path| self.read(path).is_some());
        candidates.truncate(found.map_or(usize::MAX, |at| at + 1));
        let file = found.and_then(|_| candidates.pop());
        // Any name that make tries first would take the file's place, and a file named as a goal would satisfy it.
        self.reached.files.extend(candidates.into_iter().chain(goals.iter().flat_map(|goal| context.resolve(goal))));
        let Some(file) = file else { return };
        let (invocation, recipes) = Invocation::new(&context.folder, &file, &goals, &mut |path| self.read(path));
        self.reached.makes.push(invocation);
        recipes.iter().for_each(|recipe| self.shell(recipe, &context));
    }

    fn package_manager(&mut self, arguments: &[&str], context: &Context) {
        let context = context.moved_to(option(arguments, "--prefix -C --dir --cwd"));
        let selects = |word: &&str| {
            among(
                word.split('=').next().unwrap_or_default(),
                "-r --recursive -w -ws --workspace --workspaces --filter -F workspace workspaces",
            )
        };
        let everywhere = arguments.iter().any(selects);
        let operands = operands(arguments, "--prefix -C --dir --cwd -w --workspace --filter -F workspace");
        let mut operands = operands.skip_while(|word| among(word, "run run-script workspaces foreach"));
        match operands.next() {
            None | Some("ci" | "install" | "i") => {
                INSTALL_SCRIPTS.iter().for_each(|name| self.package_script(name, false, &context))
            }
            Some("exec" | "dlx") => self.command(&operands.collect::<Vec<_>>(), &context),
            Some("t") => self.package_script("test", everywhere, &context),
            Some(name) => self.package_script(name, everywhere, &context),
        }
    }

    fn package_script(&mut self, wanted: &str, everywhere: bool, context: &Context) {
        let Some(package) = paths::join(&context.folder, "package.json") else { return };
        if everywhere {
            self.reached.scripts.insert((ANY_PACKAGE.to_owned(), wanted.to_owned()));
        }
        self.reached.scripts.insert((package.clone(), wanted.to_owned()));
        for (_, body) in
            package_scripts(self.read(&package).as_deref()).iter().filter(|(name, _)| names_script(wanted, name))
        {
            self.shell(body, &Context { script: None, ..context.clone() });
        }
    }
}

fn is_product(path: &str) -> bool {
    paths::is_under(path, "src lib app bin pkg cmd target dist build node_modules")
        || among(paths::stem(path), "app main index cli server lib")
}

/// Whether a file that a check runs is evidently part of the checking, by its name or its place.
fn is_plumbing(path: &str, sourced: bool, context: &Context) -> bool {
    if kinds::is_named_as_plumbing(path) {
        return !paths::is_under(path, "src lib app");
    }
    if kinds::is_test(path) {
        // Sourced from a test folder, a file is a library of assertions unless it is named as a test.
        return sourced && !kinds::is_named_as_test(path);
    }
    !context.captured && paths::is_under(path, "scripts script ci .ci tools hack build-aux")
}

fn is_captured(command: &shell::Command) -> bool {
    command.then == "|"
        || command.words().windows(2).any(|pair| pair[0] == ">" && pair[1] != "/dev/null" && !pair[1].ends_with(".log"))
}

/// A command without the variables and wrappers in front of it.
fn unwrapped<'w, 'a>(mut words: &'w [&'a str]) -> &'w [&'a str] {
    loop {
        words = match words {
            ["uv" | "poetry" | "pipenv" | "pdm" | "hatch" | "coverage", "run", rest @ ..]
            | ["bundle", "exec", rest @ ..] => rest,
            ["--extra" | "--group" | "--with", _, rest @ ..] => rest,
            [first, rest @ ..] if among(paths::name(first), WRAPPERS) || shell::assignment(first).is_some() => rest,
            [first, rest @ ..] if first.starts_with(|c: char| c == '-' || c.is_ascii_digit()) => rest,
            _ => return words,
        };
    }
}

/// The value of one of the options in `names`, given as the next word or after `=`.
fn option<'a>(arguments: &[&'a str], names: &str) -> Option<&'a str> {
    arguments.iter().enumerate().find_map(|(at, argument)| match argument.split_once('=') {
        Some((name, value)) => among(name, names).then_some(value),
        None => arguments.get(at + 1).copied().filter(|_| among(argument, names)),
    })
}

/// The arguments before any redirection that are neither options nor the values of those in `with_values`.
fn operands<'a>(arguments: &[&'a str], with_values: &str) -> impl Iterator<Item = &'a str> {
    let end = arguments.iter().position(|word| word.contains(['<', '>']) && word.len() <= 3).unwrap_or(arguments.len());
    let is_value = move |at: usize| at > 0 && among(arguments[at - 1], with_values);
    let is_option = move |at: usize| arguments[at].starts_with('-') || among(arguments[at], with_values);
    (0..end).filter(move |&at| !is_option(at) && !is_value(at)).map(|at| arguments[at])
}
