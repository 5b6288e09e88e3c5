//! CMake and Meson. A C project often has both and a Makefile too, and CI shows which of them it keeps green.

use std::collections::BTreeSet;

use super::commands::Commands;
use crate::ci_commands::Ci;
use crate::tree::{Folder, is_among, words};
use crate::workspace::ignore::NATIVE_BUILD;

pub fn cmake(folder: &Folder, ci: &Ci) -> Option<Commands> {
    folder.has("CMakeLists.txt").then_some(())?;
    let lists = folder.files().filter(|file| file.ends_with("CMakeLists.txt") || file.ends_with(".cmake"));
    let text = lists.map(|file| folder.read(file)).collect::<Vec<_>>().join("\n");
    let is_test =
        |word: &str| is_among("add_test catch_discover_tests doctest_discover_tests gtest_discover_tests", word);
    let has_tests = words(&text.to_lowercase()).any(is_test);
    let has_another_build = folder.first_of(&["Makefile", "meson.build", "pyproject.toml", "setup.py"]).is_some();
    if !has_tests && (has_another_build || !folder.prefix.is_empty()) {
        return None;
    }
    let deciding =
        text.lines().filter(|line| words(line).next().is_some_and(|it| is_among("if option", &it.to_lowercase())));
    let options: BTreeSet<_> = deciding.flat_map(words).filter(|word| turns_tests_on(word)).collect();
    let options: String = options.iter().map(|option| format!(" -D{option}=ON")).collect();
    let build = format!("cmake -S . -B {NATIVE_BUILD}{options} && cmake --build {NATIVE_BUILD}");
    // Some projects' tests are built only for their own target.
    let target = ci.arguments("--target").filter_map(<[String]>::first).find(|name| is_among("check tests", name));
    let build = target.map_or(build.clone(), |target| format!("{build} --target all {target}"));
    let test = format!("ctest --test-dir {NATIVE_BUILD} --output-on-failure --no-tests=error");
    Some(Commands { build: Some(build), test: has_tests.then_some(test), ..Commands::default() })
}

/// Such as `FMT_TEST` and `YAML_BUILD_TESTS`, and not `NO_TESTS` or `BUILD_FUZZ_TESTS`.
fn turns_tests_on(option: &str) -> bool {
    let parts: Vec<_> = option.rsplit('_').collect();
    let says = |words, part: &&str| is_among(words, part);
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
