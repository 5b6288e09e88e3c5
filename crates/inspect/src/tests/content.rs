use super::*;

#[test]
fn only_prose_and_its_images_are_documentation() {
    let docs_only = |path| measured(&[added("README.md", ""), added(path, "")]).docs_only;
    assert!(["LICENSE", "docs/a.png", "docs/guide.txt", "a/B.RST"].into_iter().all(docs_only));
    assert!(
        !["docs/requirements.txt", "CMakeLists.txt", "words.txt", "docs/conf.py", "a.png", "tests/a.md"]
            .into_iter()
            .any(docs_only)
    );
    assert!(!measured(&[renamed("a.py", "a.md", "")]).docs_only);
}

#[test]
fn added_conflict_markers_are_found() {
    let conflict = |label: &str| format!("<<<<<<< HEAD\na\n=======\nb\n>>>>>>> {label}\n");
    let marked = |change| !measured(&[change]).conflict_markers.is_empty();
    assert!(marked(added("a.py", &conflict("main"))) && marked(added("tests/a.txt", &conflict(&"a1".repeat(20)))));
    assert!(!marked(added("tests/a.txt", &conflict("main"))) && !marked(added("a.md", "Title\n=======\n")));
    assert!(!marked(edited("a.md", &conflict("main"), "a\n", "c\n")));
    assert!(marked(added("a.py", "a\r\n>>>>>>>\r\n")) && !marked(added("a.py", "<<<<<<<<\n=======\n")));
}

#[test]
fn added_secrets_are_named_without_their_values() {
    let token = format!("token = 'ghp_{}'\n", "aB3".repeat(12));
    let header = ["-----BEGIN RSA", "PRIVATE KEY-----"].join(" ");
    let key = format!("{{\"key\": \"{header}\\n{}\"}}", "MIIE".repeat(16));
    assert_eq!(
        measured(&[added("a.py", &format!("\n{token}")), added("a.json", &key), added("web/.env.local", "A=1")])
            .secrets,
        ["a.py:2: a GitHub token", "a.json:1: a private key", "web/.env.local: an environment file"]
    );
    let harmless = [
        added(".env.example", &format!("TOKEN=ghp_{}", "x".repeat(36))),
        added("pem.py", &format!("if text.startswith('{header}'): use('sk-learn-is-not-a-key-however-long-it-gets')")),
        deleted("old.py", &token),
        added("new.py", &token),
        edited(".env", "A=1", "1", "2"),
    ];
    assert_eq!(measured(&harmless).secrets, [""; 0]);
}

#[test]
fn a_quote_is_evidence_however_it_was_copied() {
    let file = change("a.py", Some("check(user)\n"), Some("def pay(a, b):\n    total = a - b\n    return total\n"));
    for quote in [
        "total=a-b",
        "check(user)",
        "```diff\n@@ -1 +1 @@\n-check(user)\n+    total = a - b\n```",
        "2:    total = a - b\n 3 |  return total",
        "def pay(…):\n    # ...\n    return total",
        "`return total`",
    ] {
        assert!(quote_found(quote, &file), "{quote}");
    }
    for quote in ["", " ... ", "):", "a", "return", "total = a + b", "def pay(a, b):\n    charge(a)"] {
        assert!(!quote_found(quote, &file), "{quote}");
    }
}
