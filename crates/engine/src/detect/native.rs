//! CMake and Meson. A C project often has both and a Makefile too, and CI shows which of them it keeps green.

use std::collections::BTreeSet;

use shipwheel_core::text::among;

use crate::detect::commands::{Commands, all_of};
use crate::workspace::ci_commands::Ci;
use crate::workspace::ignore::NATIVE_BUILD;
use crate::workspace::tree::{Folder, words};

pub fn cmake(folder: &Folder, ci: &Ci) -> Option<Commands> {
    let source = if folder.has("CMakeLists.txt") { "." } else { project_of_tests(folder)? };
    let lists = folder.files().filter(|file| file.ends_with("CMakeLists.txt") || file.ends_with(".cmake"));
    let text = lists.map(|file| folder.read(file)).collect::<Vec<_>>().join("\n");
    let is_test = |word: &str| among(word, "add_test catch_discover_tests doctest_discover_tests gtest_discover_tests");
    let has_tests = words(&text.to_lowercase()).any(is_test);
    let has_another_build = folder.first_of(&["Makefile", "meson.build", "pyproject.toml", "setup.py"]).is_some();
    if !has_tests && (has_another_build || !folder.prefix.is_empty()) {
        return None;
    }
    let deciding =
        text.lines().filter(|line| words(line).next().is_some_and(|it| among(&it.to_lowercase(), "if option")));
    let options: BTreeSet<_> = deciding.flat_map(words).filter(|word| turns_tests_on(word)).collect();
    let options: String = options.iter().map(|option| format!(" -D{option}=ON")).collect();
    let build = format!("cmake -S {source} -B {NATIVE_BUILD}{options} && cmake --build {NATIVE_BUILD}");
    // Some projects' tests are built only for their own target.
    let target = ci.arguments("--target").filter_map(<[String]>::first).find(|name| among(name, "check tests"));
    let build = target.map_or(build.clone(), |target| format!("{build} --target all {target}"));
    let test = format!("ctest --test-dir {NATIVE_BUILD} --output-on-failure --no-tests=error");
    let test =
        if has_tests { Some(test) } else { programs_in_ci(&folder.read(&format!("{source}/CMakeLists.txt")), ci) };
    Some(Commands { build: Some(build), test, ..Commands::default() })
}

/// A library of headers has nothing to build but its tests, so its only CMake project may be in their folder.
fn project_of_tests(folder: &Folder) -> Option<&'static str> {
    let has_headers = folder
        .product_files()
        .any(|file| !file.starts_with("test") && [".h", ".hpp"].iter().any(|it| file.ends_with(it)));
    let is_project = |name: &&str| {
        words(&folder.child(name).read("CMakeLists.txt").to_lowercase()).any(|it| it == "cmake_minimum_required")
    };
    ["test", "tests"].into_iter().find(is_project).filter(|_| has_headers)
}

/// The programs for tests that these lists build and that CI starts itself, where none is registered with CTest.
fn programs_in_ci(lists: &str, ci: &Ci) -> Option<String> {
    let names = lists.lines().filter_map(|line| words(line.trim_start().strip_prefix("add_executable")?).next());
    let is_run =
        |name: &&str| ci.commands().any(|command| command[0].ends_with(&format!("/{name}")) && command.len() == 1);
    let names: BTreeSet<_> = names.filter(|name| name.contains("test")).filter(is_run).collect();
    let programs = all_of(names.iter().map(|name| Some(format!("./{name}"))))?;
    Some(format!("(cd {NATIVE_BUILD} && {programs})"))
}

/// Such as `FMT_TEST` and `YAML_BUILD_TESTS`, and not `NO_TESTS` or `BUILD_FUZZ_TESTS`.
fn turns_tests_on(option: &str) -> bool {
    let parts: Vec<_> = option.rsplit('_').collect();
    let says = |words, part: &&str| among(part, words);
    parts.len() > 1
        && says("TEST TESTS TESTING BuildTests", &parts[0])
        && !parts.iter().any(|it| says("NO DISABLE SKIP", it))
        && (parts.len() == 2 || says("BUILD ENABLE WITH UNIT", &parts[1]))
}

pub fn meson(folder: &Folder, ci: &Ci) -> Option<Commands> {
    folder.has("meson.build").then_some(())?;
    let lines = |file| folder.read(file).lines().any(|line| line.trim_start().starts_with("test("));
    let has_tests = folder.files().filter(|file| file.ends_with("meson.build")).any(lines);
    let is_second =
        folder.first_of(&["CMakeLists.txt", "Makefile", "pyproject.toml"]).is_some() && !ci.runs("meson test");
    let build = format!("{NATIVE_BUILD}/meson");
    (!is_second).then(|| Commands {
        build: Some(format!("meson setup {build} && meson compile -C {build}")),
        test: has_tests.then(|| format!("meson test -C {build} --print-errorlogs")),
        ..Commands::default()
    })
}
