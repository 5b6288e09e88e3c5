//! Which part of a project a change touches, so that one side's tests can be run on the other side's source.

use shipwheel_core::text::among;

use crate::language::Language;
use crate::paths::{folder, is_under, name, stem, stem_words};
use crate::{held, inline_tests, kinds};

const SUPPORT_FOLDERS: &str = "__mocks__ testfixtures test-utils test_utils testutils testutil test-helpers \
    test_helpers testhelpers test-support test_support";
const SUPPORT_FOLDERS_AMONG_TESTS: &str = "common helpers mocks setup support utils";
const SET_UP_STEMS: &str = "setuptests setuptest setup-tests setup-jest setupjest setupvitest testsetup test-setup \
    test.setup jest-setup jest.setup vitest-setup vitest.setup mocha-setup mocha.setup test-utils testutils \
    test-helpers testhelpers";
const SET_UP_WORDS: &str = "setup teardown hooks fixtures factories mock mocks";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// A file of tests.
    Test,
    /// What tests in other files use: fixtures, snapshots, mocks, helpers and the runner's settings.
    TestSupport,
    /// Code, and anything else that can change what it does.
    Source,
    /// Documentation, and what only git or an editor reads.
    Inert,
}

pub fn part_of(path: &str) -> Part {
    let sets_up = is_under(path, SUPPORT_FOLDERS)
        || among(&stem(path).to_lowercase(), SET_UP_STEMS)
        || held::is_runners_settings(name(path));
    if sets_up {
        Part::TestSupport
    } else if kinds::is_test(path) {
        if holds_only_its_tests(path) { Part::Test } else { Part::TestSupport }
    } else if kinds::is_documentation(path) || among(name(path), ".gitignore .editorconfig .mailmap CODEOWNERS") {
        Part::Inert
    } else {
        Part::Source
    }
}

fn holds_only_its_tests(path: &str) -> bool {
    let supports = kinds::is_fixture(path)
        || kinds::is_named_as_support(path)
        || stem_words(path).any(|word| among(word, SET_UP_WORDS));
    // These runners take any file in the right folder.
    let is_found_by_place = match Language::of(path, "") {
        Some(Language::JavaScript | Language::TypeScript | Language::Tsx) => {
            !is_under(path, SUPPORT_FOLDERS_AMONG_TESTS)
        }
        Some(Language::Rust) => name(folder(path)) == "tests" && !among(stem(path), "mod main"),
        _ => false,
    };
    !supports && (kinds::is_named_as_test(path) || is_found_by_place)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Touched {
    pub source: bool,
    pub tests: bool,
}

/// What a change to one file touches. `None` is a file that does not exist. Only Rust's files can hold both.
pub fn touched(path: &str, before: Option<&str>, after: Option<&str>) -> Touched {
    match part_of(path) {
        Part::Test | Part::TestSupport => Touched { source: false, tests: true },
        Part::Inert => Touched::default(),
        Part::Source if Language::of(path, "") == Some(Language::Rust) => {
            match [before, after].map(|text| inline_tests::split(text.unwrap_or_default())) {
                [Some(old), Some(new)] => Touched { source: old.source != new.source, tests: old.tests != new.tests },
                _ => Touched { source: true, tests: false },
            }
        }
        Part::Source => Touched { source: true, tests: false },
    }
}
