//! The commands that are offered for tests that no check runs. They are too much of a guess to run unasked.

use std::collections::BTreeSet;

use shipwheel_core::text::{among, shell_argument};

use crate::detect::commands::{Commands, Found, all_of};
use crate::workspace::tree::Folder;

/// On macOS, SwiftPM's own sandbox cannot start inside a step's.
const SWIFT: &str = "swift test --disable-sandbox";
/// By the extensions of the tests. `{folder}` is theirs, and `{files}` a pattern for them.
const BY_EXTENSION: &[(&str, &str)] = &[
    ("bats", "bats -r {folder}"),
    ("cjs js mjs", "node --test {files}"),
    ("cs fs", "dotnet test"),
    ("dart", "dart test"),
    ("exs", "mix test"),
    ("go", "go test ./..."),
    ("groovy kt", "gradle test"),
    ("hs", "cabal test"),
    ("java", "mvn -B test"),
    ("jsx mts ts tsx", "npx --yes tsx --test {files}"),
    ("lua", "busted {folder}"),
    ("php", "phpunit {folder}"),
    ("py", "python3 -m pytest {folder}"),
    ("rb", "for test in {files}; do ruby -Ilib -Itest \"$test\" || exit 1; done"),
    ("rs", "cargo test"),
    ("scala", "sbt test"),
    ("sh", "for test in {files}; do bash \"$test\" || exit 1; done"),
    ("swift", SWIFT),
    ("t", "prove -lr {folder}"),
    ("zig", "zig build test"),
];
/// By the files at the top, for kinds that are not detected.
const BY_MANIFEST: &[(&str, &str)] = &[
    ("MODULE.bazel WORKSPACE WORKSPACE.bazel", "bazel test //..."),
    ("Package.swift", SWIFT),
    ("Project.toml", "julia --project -e 'using Pkg; Pkg.test()'"),
    ("build.sbt", "sbt test"),
    ("build.xml", "ant test"),
    ("build.zig", "zig build test"),
    ("dune-project", "dune test"),
    ("gleam.toml", "gleam test"),
    ("project.clj", "lein test"),
    ("rebar.config", "rebar3 eunit"),
    ("shard.yml", "crystal spec"),
    ("stack.yaml", "stack test"),
];
/// For a project that has no test yet. pytest ends with 5 when it finds none.
const BEFORE_THE_FIRST_TEST: &[(&str, &str)] = &[
    ("package.json", "node --test"),
    ("Pipfile pyproject.toml requirements.txt setup.py", "python3 -m pytest || [ $? = 5 ]"),
];
/// By the package that `package.json` lists.
const BY_PACKAGE: [(&str, &str); 4] =
    [("vitest", "npx vitest run"), ("jest", "npx jest"), ("mocha", "npx mocha {files}"), ("ava", "npx ava")];

pub fn is_known(extension: &str) -> bool {
    BY_EXTENSION.iter().any(|(extensions, _)| among(extension, extensions))
}

/// What would run the files in `unrun` and the suites in `passed_over`.
pub fn offer(top: &Folder, unrun: &[String], passed_over: &[Found]) -> Commands {
    let at_top = |table: &[(&str, &str)]| {
        let row = table.iter().find(|(names, _)| names.split(' ').any(|name| top.has(name)));
        row.map(|(_, command)| (*command).to_owned())
    };
    let others = unrun.iter().filter(|file| !passed_over.iter().any(|it| file.starts_with(&it.folder.prefix)));
    let for_files: BTreeSet<_> = others.filter_map(|file| for_file(top, file)).collect();
    let usual = at_top(BY_MANIFEST).or_else(|| all_of(for_files.into_iter().map(Some)));
    let suites = passed_over.iter().map(|it| {
        let commands = all_of([it.commands.build.clone(), it.commands.test.clone()])?;
        Some(it.folder.run(&commands))
    });
    let test = all_of(suites.chain([usual])).or_else(|| at_top(BEFORE_THE_FIRST_TEST).filter(|_| unrun.is_empty()));
    let setup = all_of(passed_over.iter().map(|it| Some(it.folder.run(it.commands.setup.as_ref()?))));
    Commands { setup, test, ..Commands::default() }
}

fn for_file(top: &Folder, file: &str) -> Option<String> {
    let (folder, name) = file.rsplit_once('/').unwrap_or((".", file));
    let (stem, extension) = name.rsplit_once('.')?;
    let (_, mut command) = *BY_EXTENSION.iter().find(|(extensions, _)| among(extension, extensions))?;
    if command.contains(" --test ") {
        let manifest = top.json("package.json");
        let listed = BY_PACKAGE.iter().find(|(name, _)| !manifest["devDependencies"][name].is_null());
        command = listed.map_or(command, |(_, command)| *command);
    } else if extension == "rb" && stem.ends_with("_spec") {
        command = "rspec";
    }
    // A pattern takes in the tests that a patch adds, and must not take in the code beside them.
    let files = match [".test", ".spec", "_test"].into_iter().find(|ending| stem.ends_with(ending)) {
        Some(ending) => format!("*{ending}.{extension}"),
        None if folder.split('/').any(|part| among(part, "__tests__ test tests")) => format!("*.{extension}"),
        None => shell_argument(name),
    };
    let folder = shell_argument(folder);
    Some(command.replace("{files}", &format!("{{folder}}/{files}")).replace("{folder}", &folder))
}
