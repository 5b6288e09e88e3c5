//! `package.json`, with npm, pnpm, Yarn or Bun, and its workspaces.

use serde_json::Value;

use shipwheel_core::text::{among, shell_argument};

use crate::detect::commands::{Commands, all_of};
use crate::workspace::ci_commands::Ci;
use crate::workspace::tree::{Folder, simple_commands};

pub const RUNNERS: &[&str] = &["npm", "pnpm", "yarn", "bun ", "jest", "mocha", "vitest", "node --test"];
/// A command with one of these options leaves some packages out.
const NARROWS: &str = "--affected --exclude --filter --ignore --include --projects --scope --since -F -p";
/// Suites that need a browser, a server or another runtime, or that check nothing new.
const SPECIAL_SUITES: &str =
    "bench browser browsers bun ci cov coverage cypress deno e2e playwright update visual watch";

struct Manager {
    program: &'static str,
    install: &'static str,
    /// Runs the script `{}` in each package of the workspace that has it.
    in_each: &'static str,
}

const NPM_IN_EACH: &str = "npm run {} --workspaces --if-present";

fn manager(folder: &Folder, manifest: &Value) -> Manager {
    let declared = manifest["packageManager"].as_str().unwrap_or_default();
    let npm = |install| Manager { program: "npm", install, in_each: NPM_IN_EACH };
    let pnpm = |install| Manager { program: "pnpm", install, in_each: "pnpm -r --if-present run {}" };
    let bun = |install| Manager { program: "bun", install, in_each: "bun run --filter '*' {}" };
    if folder.has("pnpm-lock.yaml") {
        pnpm("pnpm install --frozen-lockfile")
    } else if folder.read("yarn.lock").contains("__metadata:") {
        Manager {
            program: "yarn",
            install: "yarn install --immutable",
            in_each: "yarn workspaces foreach -At --exclude . run {}",
        }
    } else if folder.has("package-lock.json") || folder.has("npm-shrinkwrap.json") {
        npm("npm ci")
    } else if folder.has("bun.lock") || folder.has("bun.lockb") {
        bun("bun install --frozen-lockfile")
    } else if folder.has("yarn.lock") {
        // Yarn 1 fails at a package that lacks the script.
        Manager { program: "yarn", install: "yarn install --frozen-lockfile", in_each: NPM_IN_EACH }
    } else if declared.starts_with("pnpm") || folder.has("pnpm-workspace.yaml") {
        pnpm("pnpm install --no-lockfile")
    } else if declared.starts_with("bun")
        || folder.has("bunfig.toml")
        || body(manifest, "test").is_some_and(|it| it.starts_with("bun "))
    {
        bun("bun install --no-save")
    } else {
        npm("npm install --no-package-lock")
    }
}

pub fn detect(folder: &Folder, ci: &Ci) -> Option<Commands> {
    let manifest = Some(folder.json("package.json")).filter(Value::is_object)?;
    let (manager, members) = (manager(folder, &manifest), members(folder));
    let lists = |key| manifest[key].as_object().is_some_and(|packages| !packages.is_empty());
    let installs =
        ["dependencies", "devDependencies", "optionalDependencies"].into_iter().any(lists) || !members.is_empty();
    let script = |names: &[&str]| first_script(&manifest, names, manager.program);
    let own_test = script(&["test", "test:ci", "test:unit"]).or_else(|| built_in_runner(folder, &manager, &members));
    let fans_out = body(&manifest, "test").is_some_and(fans_out);
    let members_tests = (!fans_out).then(|| in_members(folder, &members, "test", &manager)).flatten();
    let untested = members.iter().filter(|it| own_test.is_none() && body(&it.json("package.json"), "test").is_none());
    let left_out = untested.map(|member| member.prefix.clone()).collect();
    let more = suites_in_ci(&manifest, ci).into_iter().map(|name| script(&[name])).filter(|it| *it != own_test);
    let more = all_of(more);
    Some(Commands {
        setup: installs.then(|| manager.install.to_owned()),
        build: script(&["build"]).or_else(|| in_members(folder, &members, "build", &manager)),
        lint: all_of([script(&["lint"]), script(&["typecheck"])]),
        lint_fix: script(&["lint:fix", "lint-fix"]),
        test: all_of([own_test, members_tests, more]),
        left_out,
    })
}

/// Whether the script runs `test` in each package.
fn fans_out(script: &str) -> bool {
    simple_commands(script).iter().any(|command| {
        let arguments = command.iter().take_while(|word| *word != "--").flat_map(|word| word.split(['=', ',']));
        let has = |words: &str| arguments.clone().any(|word| among(word, words));
        let is_in_each = match command[0].as_str() {
            "npm" => has("--workspaces --ws -ws"),
            "pnpm" => has("--recursive -r lerna run-many turbo"),
            "bun" | "bunx" | "yarn" => has("--workspaces workspaces lerna run-many turbo"),
            "nx" => has("run-many"),
            program => among(program, "lerna turbo"),
        };
        is_in_each && has("test") && !has(NARROWS)
    })
}

pub fn is_member(outer: &Folder, inner: &Folder) -> bool {
    !inner.has("package.json") || members(outer).iter().any(|member| member.prefix == inner.prefix)
}

fn members<'a>(folder: &Folder<'a>) -> Vec<Folder<'a>> {
    let listed = &folder.json("package.json")["workspaces"];
    let listed = listed.as_array().or(listed["packages"].as_array()).into_iter().flatten();
    let mut patterns: Vec<_> = listed.filter_map(|pattern| pattern.as_str().map(String::from)).collect();
    let pnpm: Value = serde_saphyr::from_str(&folder.read("pnpm-workspace.yaml")).unwrap_or_default();
    patterns.extend(pnpm["packages"].as_array().into_iter().flatten().filter_map(|it| it.as_str().map(String::from)));
    folder.members(&patterns, "package.json")
}

/// The script's command, unless it is a placeholder or watches for ever.
fn body<'a>(manifest: &'a Value, name: &str) -> Option<&'a str> {
    let body = manifest["scripts"][name].as_str()?;
    let watches = body.split_whitespace().any(|word| matches!(word, "--watch" | "--watchAll"));
    (!body.trim().is_empty() && !body.contains("no test specified") && !watches).then_some(body)
}

fn first_script(manifest: &Value, names: &[&str], program: &str) -> Option<String> {
    let name = names.iter().find(|name| body(manifest, name).is_some())?;
    // `bun test` is Bun's own runner, and not the script.
    Some(if *name == "test" && program != "bun" {
        format!("{program} test")
    } else {
        format!("{program} run {}", shell_argument(name))
    })
}

fn in_members(folder: &Folder, members: &[Folder], name: &str, manager: &Manager) -> Option<String> {
    let manifests: Vec<_> = members.iter().map(|member| member.json("package.json")).collect();
    if manifests.iter().all(|manifest| body(manifest, name).is_none()) {
        return None;
    }
    if manifests.iter().all(|manifest| body(manifest, name).is_some() || manifest["scripts"][name].is_null()) {
        // This takes in a package that a patch adds.
        return Some(manager.in_each.replace("{}", name));
    }
    all_of(members.iter().zip(&manifests).map(|(member, manifest)| {
        let path = shell_argument(member.prefix[folder.prefix.len()..].trim_end_matches('/'));
        Some(format!("(cd {path} && {})", first_script(manifest, &[name], manager.program)?))
    }))
}

fn built_in_runner(folder: &Folder, manager: &Manager, members: &[Folder]) -> Option<String> {
    let is_in_a_member =
        |file: &str| members.iter().any(|it| format!("{}{file}", folder.prefix).starts_with(&it.prefix));
    let mut tests = folder.product_files().filter(|file| file.contains("test") && !is_in_a_member(file));
    tests.find_map(|file| match folder.read(file) {
        _ if ![".js", ".mjs", ".cjs", ".ts", ".tsx"].iter().any(|ending| file.ends_with(ending)) => None,
        text if text.contains("bun:test") || manager.program == "bun" && file.contains(".test.") => {
            Some("bun test".into())
        }
        text => text.contains("node:test").then(|| "node --test".into()),
    })
}

/// The other scripts for tests that CI runs, and that `test` does not.
fn suites_in_ci<'a>(manifest: &'a Value, ci: &Ci) -> Vec<&'a str> {
    let test = body(manifest, "test").unwrap_or_default();
    let is_run = |name: &str| {
        let is_manager = |word: &String| among(word, "npm pnpm yarn bun");
        ci.commands().any(|command| is_manager(&command[0]) && command.iter().take(3).any(|word| word == name))
    };
    let is_suite = |name: &str| {
        let mut parts = name.split([':', '-', '_']);
        name != "test" && parts.clone().any(|part| part == "test") && !parts.any(|part| among(part, SPECIAL_SUITES))
    };
    let names = manifest["scripts"].as_object().into_iter().flatten().map(|(name, _)| name.as_str());
    let is_in_test = |name: &str| {
        test.split(|c: char| c.is_whitespace() || "\"'&;|".contains(c))
            .any(|word| word.trim_start_matches("npm:") == name)
    };
    names.filter(|name| is_suite(name) && is_run(name) && !is_in_test(name) && !test.contains("test:*")).collect()
}
