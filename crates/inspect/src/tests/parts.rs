use super::*;

#[test]
fn each_path_belongs_to_its_part() {
    for (part, paths) in [
        (
            Part::Test,
            "tests/test_cart.py src/cart.test.ts test/cart.js cart_test.go tests/cli.rs src/test/java/CartTest.java",
        ),
        (
            Part::TestSupport,
            "conftest.py tests/__init__.py tests/factories.py tests/data/a.json src/__mocks__/fs.js src/setupTests.ts \
             jest.config.js vitest.setup.ts .mocharc.yml pytest.ini src/__snapshots__/a.snap testdata/a.txt \
             tests/common/mod.rs test/setup.js test/helpers/db.js spec/spec_helper.rb helpers_test.go",
        ),
        (Part::Source, "src/cart.py setup.py package.json go.mod src/mocks/server.ts templates/a.html src/latest.js"),
        (Part::Inert, "README.md docs/a.png LICENSE .gitignore"),
    ] {
        for path in paths.split(' ') {
            assert_eq!(part_of(path), part, "{path}");
        }
    }
}

const OLD: &str = "//! Sums.\n#[cfg(test)]\nuse old::Helper;\nfn add() { 1 }\n\
    mod inner {\nfn sub() { 1 }\n#[test]\nfn old_inner() {}\n}\n\
    /// Old.\n#[cfg(test)]\nmod tests { #[test] fn old() {} }\n";
const NEW: &str = "//! Sums.\n#[cfg(all(unix, test))]\n#[macro_use]\nmod macros;\nfn add() { 2 }\n\
    mod inner {\nfn sub() { 2 }\n#[tokio::test]\nasync fn new_inner() {}\n}\n\
    mod added {\nfn mul() {}\n#[test]\nfn in_added() {}\n}\n#[cfg(not(test))]\nfn live() {}\n#[cfg(test)]\nproptest! { a }";

#[test]
fn a_rust_file_takes_the_other_sides_tests() {
    let words = |text: Option<String>| text.unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(
        words(graft(OLD, NEW)),
        "//! Sums. #[cfg(all(unix, test))] #[macro_use] mod macros; fn add() { 1 } \
         mod inner { fn sub() { 1 } #[tokio::test] async fn new_inner() {} } \
         mod added { #[test] fn in_added() {} } #[cfg(test)] proptest! { a }"
    );
    assert_eq!(
        words(graft(NEW, OLD)),
        "//! Sums. #[cfg(test)] use old::Helper; fn add() { 2 } mod inner { fn sub() { 2 } #[test] fn old_inner() {} } \
         mod added { fn mul() {} } #[cfg(not(test))] fn live() {} /// Old. #[cfg(test)] mod tests { #[test] fn old() {} }"
    );
    assert_eq!(words(graft(OLD, OLD)), words(Some(OLD.into())));
    assert_eq!(graft(OLD, "fn a("), None);
}

#[test]
fn a_change_to_a_rust_file_touches_its_source_its_tests_or_both() {
    let edit = |from, to| touched("src/lib.rs", Some(OLD), Some(&OLD.replace(from, to)));
    assert_eq!(edit("add() { 1 }", "add() { 2 }"), Touched { source: true, tests: false });
    assert_eq!(edit("old_inner() {}", "old_inner() { a(\"b\") }"), Touched { source: false, tests: true });
    assert_eq!(edit("Sums.", "Adds."), Touched::default());
    assert_eq!(touched("src/lib.rs", None, Some(NEW)), Touched { source: true, tests: true });
}

#[test]
fn the_old_tests_are_tried_again_unless_their_file_only_gains_harmless_ones_at_its_end() {
    let is_tried =
        |path, old: &str, new: &str| !measured(&[change(path, Some(old), Some(new))]).parts.old_test_files.is_empty();
    let javascript = "let calc = require('./calc');\ntest('adds', () => {\n  expect(calc.add(1)).toBe(1);\n});\n";
    let python = "from calc import add\n\ndef test_adds():\n    assert add(1)\n";
    for (path, old, addition, is_harmless) in [
        ("a.test.js", javascript, "test('b', () => { const x = f(); expect(x).toBe(1); });", true),
        ("a.test.js", javascript, "describe('c', () => {\n  it('b', () => f());\n});", true),
        ("a.test.js", javascript, "test('b', () => { jest.spyOn(calc, 'add'); });", false),
        ("a.test.js", javascript, "test('b', () => { const it = calc; it.add = f; });", false),
        ("a.test.js", javascript, "test('b', () => { calc = other; });", false),
        ("a.test.js", javascript, "describe('c', () => { beforeAll(f); it('b', () => f()); });", false),
        ("a.test.js", javascript, "require('./other');", false),
        ("test_a.py", python, "@pytest.mark.slow\ndef test_b():\n    assert f(a=1)\n", true),
        ("test_a.py", python, "class TestB:\n    def test_b(self):\n        assert f()", true),
        ("test_a.py", python, "def test_b():\n    patch('calc.add').start()", false),
        ("test_a.py", python, "@pytest.fixture(autouse=True)\ndef test_b():\n    use_old_sums()", false),
        ("test_a.py", python, "from other import add", false),
    ] {
        assert_eq!(is_tried(path, old, &format!("{old}{addition}\n")), !is_harmless, "{addition}");
    }
    let above = python.replace("def test_adds", "def test_b():\n    use_old_sums()\n\ndef test_adds");
    assert!(is_tried("test_a.py", python, &above));
    let rust = |more| {
        format!("fn add() {{}}\n#[cfg(test)]\nmod tests {{\nuse super::*;\n#[test]\nfn adds() {{ add(); }}\n{more}}}\n")
    };
    assert!(!is_tried("src/a.rs", &rust(""), &rust("#[test]\nfn b() { assert!(f()); }\n")));
    assert!(is_tried("src/a.rs", &rust(""), &rust("fn add() {}\n")));
}
