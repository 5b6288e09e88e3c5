//! The ecosystems whose own tool knows how to test a project.

use shipwheel_core::text::{among, shell_argument};

use crate::detect::commands::{Commands, all_of};
use crate::detect::unrun::is_template;
use crate::workspace::ci_commands::Ci;
use crate::workspace::tree::{Folder, at, strings_at};

pub fn cargo(folder: &Folder, ci: &Ci) -> Option<Commands> {
    folder.has("Cargo.toml").then_some(())?;
    let manifest = folder.toml("Cargo.toml");
    let all = if manifest.get("workspace").is_some() { " --workspace" } else { "" };
    // The tests of every member run, but the project may never have had Clippy look beyond the default ones.
    let lints_all = ci.arguments("cargo clippy").flatten().any(|word| among(word, "--all --workspace"));
    let linted = if lints_all || at(&manifest, "workspace.default-members").is_none() { all } else { "" };
    let is_stable = folder.prefix.is_empty() && !ci.mentions("nightly");
    let formats = is_stable && ci.runs_with("cargo fmt", "--check");
    // A newer Clippy than the project's finds new warnings, so they are errors only under a pinned toolchain.
    let strict = ci.runs_with("cargo clippy", "warnings") && folder.read("rust-toolchain.toml").contains("\"1.");
    let features = features_tested(&manifest, ci).map(|features| format!("cargo test{all} {features}"));
    Some(Commands {
        build: Some(format!("cargo build{all}")),
        lint: all_of([
            formats.then(|| "cargo fmt --all --check".to_owned()),
            strict.then(|| format!("cargo clippy{linted} -- -D warnings")),
        ]),
        lint_fix: formats.then(|| "cargo fmt --all".to_owned()),
        test: all_of([Some(format!("cargo test{all}")), features]),
        ..Commands::default()
    })
}

/// The flag for the features with which CI tests too, less any that need a nightly compiler.
fn features_tested(manifest: &toml::Value, ci: &Ci) -> Option<String> {
    let declared: Vec<_> = at(manifest, "features")?.as_table()?.keys().collect();
    let is_unstable = |name: &str| ["nightly", "unstable", "rustc"].iter().any(|word| name.contains(word));
    let arguments = || ci.arguments("cargo test").chain(ci.arguments("cargo nextest"));
    if arguments().flatten().any(|word| word == "--all-features") && !declared.iter().any(|name| is_unstable(name)) {
        return Some("--all-features".into());
    }
    let named = |arguments: &[String]| -> Vec<&str> {
        let words: Vec<_> = arguments.iter().flat_map(|word| word.split(['=', ',', ' '])).collect();
        let is_usable = !words.contains(&"--no-default-features") && !words.iter().any(|word| is_unstable(word));
        declared.iter().map(|name| name.as_str()).filter(|name| is_usable && words.contains(name)).collect()
    };
    let most = arguments().map(named).max_by_key(Vec::len).filter(|names| !names.is_empty())?;
    Some(format!("--features {}", shell_argument(&most.join(","))))
}

pub fn is_in_cargo_workspace(outer: &Folder, inner: &Folder) -> bool {
    let manifest = outer.toml("Cargo.toml");
    let excluded = outer.members(&strings_at(&manifest, "workspace.exclude"), "Cargo.toml");
    let is_apart =
        inner.toml("Cargo.toml").get("workspace").is_some() || excluded.iter().any(|it| it.prefix == inner.prefix);
    manifest.get("workspace").is_some() && !is_apart
}

pub fn go(folder: &Folder, ci: &Ci) -> Option<Commands> {
    folder.has("go.mod").then_some(())?;
    let has_tests = folder.prefix.is_empty() || folder.files().any(|file| file.ends_with("_test.go"));
    Some(Commands {
        // Without -o, a lone main package leaves its program in the tree.
        build: Some("go build -o /dev/null ./...".to_owned()),
        lint: ci.runs("go vet").then(|| "go vet ./...".to_owned()),
        test: has_tests.then(|| "go test ./...".to_owned()),
        ..Commands::default()
    })
}

pub fn deno(folder: &Folder, ci: &Ci) -> Option<Commands> {
    let settings = folder.read(folder.first_of(&["deno.json", "deno.jsonc"])?);
    // A package for Node may have this file only in order to be published.
    let is_for_node = folder.json("package.json")["scripts"]["test"].is_string();
    if is_for_node && !ci.runs("deno test") && !ci.runs("deno task test") {
        return None;
    }
    let has_task = settings.split_once("\"tasks\"").is_some_and(|(_, tasks)| {
        let tasks = tasks.split("\n  }").next().unwrap_or_default();
        tasks.lines().any(|line| line.contains("\"test\":") && !line.contains("--watch"))
    });
    Some(Commands::testing(if has_task { "deno task test" } else { "deno test --allow-all" }))
}

pub fn maven(folder: &Folder, ci: &Ci) -> Option<Commands> {
    folder.has("pom.xml").then_some(())?;
    let program = if folder.has("mvnw") { "sh mvnw" } else { "mvn" };
    let verifies = ["mvn", "./mvnw"].iter().any(|program| ci.runs_with(program, "verify"));
    let has_integration_tests = folder.read("pom.xml").contains("failsafe");
    Some(Commands::testing(format!(
        "{program} -B {}",
        if verifies && has_integration_tests { "verify" } else { "test" }
    )))
}

pub fn gradle(folder: &Folder, ci: &Ci) -> Option<Commands> {
    folder.first_of(&["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"])?;
    // The Android half of an app that is written in something else has no tests of its own.
    let is_tested = folder.files().any(|file| file.to_lowercase().contains("test/") && !is_template(file));
    let program = if folder.has("gradlew") { "bash gradlew" } else { "gradle" };
    let checks = ["gradle", "./gradlew"].iter().any(|it| ci.runs_with(it, "check") || ci.runs_with(it, "build"));
    let command = format!("{program} --no-daemon {}", if checks { "check" } else { "test" });
    (is_tested || folder.prefix.is_empty()).then(|| Commands::testing(command))
}

pub fn ruby(folder: &Folder, _: &Ci) -> Option<Commands> {
    let is_bundled = folder.has("Gemfile");
    let rakefile = folder.read("Rakefile");
    (is_bundled || !rakefile.is_empty()).then_some(())?;
    let has = |place, ending| folder.child(place).files().any(|file| file.ends_with(ending));
    let has_task =
        ["TestTask", "task :test", "task test:", "task(:test", "load_tasks"].iter().any(|it| rakefile.contains(it));
    let runner = if is_bundled { "bundle exec " } else { "" };
    let every_file = r#"ruby -Ilib -Itest -e 'Dir["test/**/{test_*,*_test}.rb"].each { |file| require "./#{file}" }'"#;
    let test = all_of([
        has("spec", "_spec.rb").then(|| format!("{runner}rspec")),
        (has_task && !has("spec", "_spec.rb") || has("test", ".rb"))
            .then(|| format!("{runner}{}", if has_task { "rake test" } else { every_file })),
    ]);
    // Gems that the user has are used as they are. Others go into the worktree, since a toolchain is read-only.
    let setup = "(bundle check || (bundle config set --local path .bundle/gems && bundle install))";
    Some(Commands { setup: is_bundled.then(|| setup.into()), test, ..Commands::default() })
}

pub fn composer(folder: &Folder, _: &Ci) -> Option<Commands> {
    folder.has("composer.json").then_some(())?;
    let manifest = folder.json("composer.json");
    let test = if !manifest["scripts"]["test"].is_null() {
        "composer run-script --timeout=0 test"
    } else if !manifest["require-dev"]["pestphp/pest"].is_null() {
        "vendor/bin/pest"
    } else {
        folder.first_of(&["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"]).map(|_| "vendor/bin/phpunit")?
    };
    Some(Commands::testing(test).after("composer install --no-interaction"))
}

pub fn mix(folder: &Folder, _: &Ci) -> Option<Commands> {
    folder.has("mix.exs").then_some(())?;
    // A step's home is new each time, so Hex goes into the worktree.
    let home = "MIX_HOME=\"$PWD/_build/mix\"";
    if !folder.has("mix.lock") && !folder.read("mix.exs").contains(", \"~>") {
        return Some(Commands::testing("mix test"));
    }
    let setup = format!("{home} mix do local.hex --force --if-missing, local.rebar --force --if-missing, deps.get");
    Some(Commands::testing(format!("{home} mix test")).after(setup))
}

pub fn dotnet(folder: &Folder, _: &Ci) -> Option<Commands> {
    let named =
        |endings: &'static [&str]| folder.names().filter(move |name| endings.iter().any(|it| name.ends_with(it)));
    let mut targets: Vec<_> = named(&[".sln", ".slnx"]).collect();
    if targets.is_empty() {
        // Only a solution ties a project to its tests, so without one each project of tests is named.
        let is_test = |file: &&str| file.ends_with("sproj") && folder.read(file).contains("Test.Sdk");
        targets.extend(folder.files().filter(is_test).filter(|_| folder.files().all(|file| !file.ends_with(".sln"))));
    }
    all_of(targets.into_iter().map(|target| Some(format!("dotnet test {}", shell_argument(target)))))
        .map(Commands::testing)
}
