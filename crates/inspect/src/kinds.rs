//! What kind of file a path names: a test, a fixture, a runner or a document.

use shipwheel_core::text::among;

use crate::language::Language;
use crate::paths::{extension, folder, is_under, name, stem, stem_words};

const TEST_FOLDERS: &str = "test tests __tests__ e2e integration_tests unit_tests unittests";
const DATA_FOLDERS: &str = "testdata test_data test-data __fixtures__ __snapshots__";
const PLUMBING_WORDS: &str = "all build check checks ci do e2e fmt format gate harness integration lint run runall \
    runner runtests setup suite test tests unit validate verify";
const SUPPORT_WORDS: &str = "assert asserts common conftest env helper helpers lib support testlib util utils";

pub fn in_test_folder(path: &str) -> bool {
    // As in Gradle's `src/commonTest`, Xcode's `AppTests` and .NET's `App.Tests`.
    let is_target = |name: &str| ["Test", "Tests", ".Specs"].iter().any(|ending| name.ends_with(ending));
    let has_targets =
        among(extension(path), "kt java swift cs") && (extension(path) != "swift" || !is_under(path, "sources"));
    is_under(path, TEST_FOLDERS)
        || (has_targets && folder(path).split('/').any(is_target))
        || (is_under(path, "spec") && Language::of(path, "").is_some())
}

/// Material that tests read. Whatever its extension, it is not code that a runner finds.
pub fn is_fixture(path: &str) -> bool {
    is_under(path, DATA_FOLDERS)
        || among(extension(path), "snap golden")
        || (in_test_folder(path) && is_under(path, "fixtures fixture snapshots golden"))
}

/// Named in the way by which its language's runners find tests.
pub fn is_named_as_test(path: &str) -> bool {
    let stem = stem(path);
    let ends = |suffixes: &[&str]| suffixes.iter().any(|suffix| stem.ends_with(suffix));
    // Deeper down, a file called `test` is more often a command of the product.
    let bare = among(stem, "test tests") && (folder(path).is_empty() || in_test_folder(path));
    match Language::of(path, "") {
        Some(Language::Go) => ends(&["_test"]),
        Some(Language::Rust) => stem == "tests" || ends(&["_test", "_tests"]),
        Some(Language::Python) => bare || stem == "tests" || stem.starts_with("test_") || ends(&["_test"]),
        Some(language) => {
            bare || extension(path) == "bats"
                || stem.starts_with("test_")
                || (stem.starts_with("test-") && (language == Language::Shell || in_test_folder(path)))
                || ends(&["_test", "-test", ".test", ".spec", "_spec", ".cy", "_unittest"])
                || (among(extension(path), "c cc cpp cxx cs java kt php swift") && ends(&["Test", "Tests"]))
        }
        None => ends(&["_test", ".test"]) && among(extension(path), "lua dart zig pl sql"),
    }
}

/// A test, or something that only tests use.
pub fn is_test(path: &str) -> bool {
    is_named_as_test(path) || in_test_folder(path) || is_fixture(path) || name(path) == "conftest.py"
}

pub fn is_named_as_support(path: &str) -> bool {
    stem_words(path).any(|word| among(word, SUPPORT_WORDS))
}

/// Named like a script that runs checks (`run_tests.sh`, `ci`) or, among tests, supports them (`tests/lib.sh`).
pub fn is_named_as_plumbing(path: &str) -> bool {
    let supports = in_test_folder(path) || stem(path).contains("test");
    let is_a_test = is_named_as_test(path) && !is_named_as_support(path);
    // `test.sh` is the usual name of a runner; `test.js` and `test_build.sh` are tests.
    let runs = !is_a_test || (among(stem(path), "test tests test_all test-all") && extension(path).ends_with("sh"));
    runs && stem_words(path).all(|word| among(word, PLUMBING_WORDS) || (supports && among(word, SUPPORT_WORDS)))
}

/// Prose, or an image in a documentation folder.
pub fn is_documentation(path: &str) -> bool {
    let path = path.to_lowercase();
    let in_docs = is_under(&path, "doc docs documentation");
    let known =
        among(stem(&path), "readme license licence copying changelog changes authors notice contributing notes");
    let is_data = stem_words(&path).any(|word| among(word, "requirements constraints cmakelists robots"));
    !is_test(&path)
        && match extension(&path) {
            "md" | "markdown" | "rst" | "adoc" | "asciidoc" => true,
            "" => known,
            "txt" => known || (in_docs && !is_data),
            extension => in_docs && among(extension, "mdx png jpg jpeg gif svg webp"),
        }
}
