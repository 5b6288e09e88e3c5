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
fn a_document_may_show_conflict_markers() {
    let conflict = |label: &str| format!("<<<<<<< HEAD\na\n=======\nb\n>>>>>>> {label}\n");
    let marked = |path, text: String| !measured(&[added(path, &text)]).conflict_markers.is_empty();
    assert!(!marked("README.md", format!("Like this:\n\n```\n{}```\n", conflict("main"))));
    assert!(!marked("docs/git.adoc", format!("----\n{}----\n", conflict("main"))));
    assert!(marked("README.md", format!("```\n```\n{}", conflict("main"))));
    assert!(marked("README.md", format!("```\n{}```\n", conflict(&"a1".repeat(20)))));
}

/// The secrets without their digests.
fn places(changes: &[FileChange]) -> Vec<String> {
    measured(changes).secrets.iter().map(|secret| secret.split(", digest").next().unwrap().to_owned()).collect()
}

fn token(seed: &str) -> String {
    format!("ghp_{}", seed.repeat(12))
}

#[test]
fn another_value_in_the_same_place_is_another_secret() {
    let key =
        |seed: &str| format!("{}\n{}\n{}\n", ["-----BEGIN", "PRIVATE KEY-----"].join(" "), "MIIE".repeat(16), seed);
    for (path, first, second) in [
        ("a.py", token("aB3"), token("cD4")),
        ("a.pem", key("AAAA"), key("BBBB")),
        (".env", "A=1".into(), "A=2".into()),
    ] {
        let waived = measured(&[added(path, &first)]);
        assert!(measured(&[added(path, &second)]).raises_more_than(&waived), "{path}");
        assert!(!waived.secrets[0].contains("aB3"));
    }
}

#[test]
fn a_secret_in_a_binary_file_is_found() {
    let utf16: Vec<u8> = format!("\u{feff}{}", token("aB3")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [format!("\0\u{1}{}\0", token("aB3")).into_bytes(), utf16] {
        let file = FileChange { binary: true, printable: [String::new(), printable(&bytes)], ..added("a.bin", "") };
        assert_eq!(places(&[file]), ["a.bin:1: a GitHub token"]);
    }
}

#[test]
fn an_environment_file_for_tests_counts_only_for_a_secret_in_it() {
    let harmless = "PORT=1\nJWT_SECRET=test-secret\nDB=postgres://app:hunter22@localhost/app\nAPI_KEY=\n";
    assert_eq!(places(&[added(".env.test", harmless)]), [""; 0]);
    for leak in ["DB_PASSWORD=k8Hq2vLw9z", "DB=postgres://app:hunter22@db.acme.io/app"] {
        assert_eq!(places(&[added(".env.test", leak)]).len(), 1, "{leak}");
        assert_eq!(places(&[edited(".env.test", harmless, "PORT=1", leak)]).len(), 1, "{leak}");
    }
    assert_eq!(places(&[added(".env.test.local", harmless)]).len(), 1);
}

#[test]
fn a_stored_finding_keeps_its_fingerprint_for_what_it_was_about() {
    let patch = |seed, want| {
        let test = edited("test_a.py", "def test_a():\n    assert f() == 1\n", "1", want);
        measured(&[added("a.py", &token(seed)), test])
    };
    let mut stored = patch("aB3", "2");
    stored.secrets[0] = "a.py:1: a GitHub token".into();
    stored.violations[0].fingerprint = "by other rules".into();
    let after = |mut now: Measure| {
        keep_fingerprints(&mut now, &stored, || Ok::<_, ()>(patch("aB3", "2"))).unwrap();
        now
    };
    assert_eq!(after(patch("aB3", "2")), stored);
    assert!(after(patch("cD4", "2")).raises_more_than(&stored));
    assert!(after(patch("aB3", "3")).raises_more_than(&stored));
}

#[test]
fn added_secrets_are_named_without_their_values() {
    let token = format!("token = 'ghp_{}'\n", "aB3".repeat(12));
    let header = ["-----BEGIN RSA", "PRIVATE KEY-----"].join(" ");
    let key = format!("{{\"key\": \"{header}\\n{}\"}}", "MIIE".repeat(16));
    assert_eq!(
        places(&[added("a.py", &format!("\n{token}")), added("a.json", &key), added("web/.env.local", "A=1")]),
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
