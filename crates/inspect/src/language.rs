//! The languages that are read, and whether a file parses.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::IgnoredAny;
use tree_sitter::{ParseOptions, ParseState, Parser, Tree};

use shipwheel_core::text::among;

use crate::paths;

pub const SHELLS: &str = "sh bash dash zsh ksh";
/// A tree takes some fifty times the memory of its text.
pub const MAX_PARSED_BYTES: usize = 8 << 20;
/// The parser reports once in a hundred steps. Sound code needs a few steps a byte, and garbage can need any number.
const BYTES_PER_REPORT: usize = 4;
const SPARE_REPORTS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    C,
    Cpp,
    CSharp,
    Elixir,
    Go,
    Java,
    JavaScript,
    Kotlin,
    Php,
    Python,
    Ruby,
    Rust,
    Shell,
    Swift,
    Tsx,
    TypeScript,
}

impl Language {
    /// By the extension or, where there is none, the `#!` line.
    pub fn of(path: &str, text: &str) -> Option<Language> {
        let shebang = text.strip_prefix("#!").and_then(|rest| rest.lines().next()).unwrap_or_default();
        Some(match paths::extension(path) {
            "c" => Language::C,
            "cc" | "cpp" | "cxx" | "h" | "hh" | "hpp" => Language::Cpp,
            "cs" => Language::CSharp,
            "ex" | "exs" => Language::Elixir,
            "go" => Language::Go,
            "java" => Language::Java,
            "js" | "jsx" | "mjs" | "cjs" => Language::JavaScript,
            "kt" | "kts" => Language::Kotlin,
            "php" => Language::Php,
            "py" | "pyi" => Language::Python,
            "rb" => Language::Ruby,
            "rs" => Language::Rust,
            "sh" | "bash" | "zsh" | "bats" => Language::Shell,
            "swift" => Language::Swift,
            "tsx" => Language::Tsx,
            "ts" | "mts" | "cts" => Language::TypeScript,
            "" if shebang.contains("python") => Language::Python,
            "" if shebang.contains("node") => Language::JavaScript,
            "" if shebang.split([' ', '/']).any(|word| among(word, SHELLS)) => Language::Shell,
            _ => return None,
        })
    }

    pub fn grammar(self) -> tree_sitter::Language {
        let grammar = match self {
            Language::C => tree_sitter_c::LANGUAGE,
            Language::Cpp => tree_sitter_cpp::LANGUAGE,
            Language::CSharp => tree_sitter_c_sharp::LANGUAGE,
            Language::Elixir => tree_sitter_elixir::LANGUAGE,
            Language::Go => tree_sitter_go::LANGUAGE,
            Language::Java => tree_sitter_java::LANGUAGE,
            Language::JavaScript => tree_sitter_javascript::LANGUAGE,
            Language::Kotlin => tree_sitter_kotlin_ng::LANGUAGE,
            Language::Php => tree_sitter_php::LANGUAGE_PHP,
            Language::Python => tree_sitter_python::LANGUAGE,
            Language::Ruby => tree_sitter_ruby::LANGUAGE,
            Language::Rust => tree_sitter_rust::LANGUAGE,
            Language::Shell => tree_sitter_bash::LANGUAGE,
            Language::Swift => tree_sitter_swift::LANGUAGE,
            Language::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Language::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        };
        grammar.into()
    }

    /// The tree, which may have errors in it. `None` if the text is too large or too garbled to finish.
    pub fn parse(self, text: &str) -> Option<Tree> {
        if text.len() > MAX_PARSED_BYTES {
            return None;
        }
        let text = self.as_the_grammar_knows_it(text);
        let mut parser = Parser::new();
        parser.set_language(&self.grammar()).ok()?;
        let mut reports = 0..SPARE_REPORTS + text.len() / BYTES_PER_REPORT;
        let mut progress =
            |_: &ParseState| reports.next().map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()));
        let options = ParseOptions::new().progress_callback(&mut progress);
        parser.parse_with_options(&mut |at, _| text.as_bytes().get(at..).unwrap_or_default(), None, Some(options))
    }

    /// Respells sound code that the grammar refuses. Every length stays, so that positions are true of `text`.
    fn as_the_grammar_knows_it(self, text: &str) -> Cow<'_, str> {
        match self {
            // A here-string after another redirection.
            Language::Shell if text.contains("<<<") => as_bash(text).replace(" <<<", " <  ").into(),
            Language::Shell => as_bash(text),
            Language::Kotlin if text.contains("$$\"") => {
                text.replace(" $$\"", "   \"").replace("($$\"", "(  \"").into()
            }
            _ => text.into(),
        }
    }
}

/// Writes each `@test "title" {` of bats as a function's header.
fn as_bash(text: &str) -> Cow<'_, str> {
    static TEST: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m)^([ \t]*)(@test[ \t]+(?:"(?:\\.|[^"\\\n])*"|'[^'\n]*'|[^{\n]*))"#).unwrap());
    if !text.contains("@test") {
        return Cow::Borrowed(text);
    }
    TEST.replace_all(text, |found: &Captures| format!("{}{}()", &found[1], "t".repeat(found[2].len() - 2)))
}

/// Whether `text` is well formed as the kind of file that `path` names, with no key twice. `None` if that kind is not
/// known.
fn parses(path: &str, text: &str) -> Option<bool> {
    let text = text.trim_start_matches('\u{feff}');
    match paths::extension(path) {
        // JSON allows a key twice. YAML, which reads JSON too, does not.
        "json" => Some(serde_json::from_str::<IgnoredAny>(text).is_ok() && is_yaml(text)),
        "toml" => Some(text.parse::<toml::Table>().is_ok()),
        "yaml" | "yml" => Some(is_yaml(text)),
        _ => Language::of(path, text)
            .map(|language| language.parse(text).is_some_and(|tree| !tree.root_node().has_error())),
    }
}

/// Whether an edit leaves a file well formed, as far as can be told. A grammar that refused the source before, as C's does
/// with many macros, cannot tell.
pub fn still_parses(path: &str, before: &str, after: &str) -> bool {
    parses(path, after) != Some(false) || Language::of(path, before).is_some() && parses(path, before) == Some(false)
}

fn is_yaml(text: &str) -> bool {
    serde_saphyr::from_multiple::<serde_json::Value>(text).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_parses_until_its_end_is_cut_off() {
        for (path, text) in [
            ("a.c", "int a(void) { return 1; }"),
            ("a.cpp", "namespace a { class B {}; }"),
            ("a.cs", "class A { void B() {} }"),
            ("a.ex", "defmodule A do\n  def b, do: 1\nend"),
            ("a.go", "package a\nfunc b() {}"),
            ("a.java", "class A { void b() {} }"),
            ("a.jsx", "const a = <p>/*.js</p>"),
            ("a.kt", "fun a() {\n  b()\n}"),
            ("a.php", "<?php function a() {}"),
            ("a.py", "\u{feff}def a():\r\n    b()"),
            ("a.rb", "def a\n  b\nend"),
            ("a.rs", "fn a() {}"),
            ("a.bats", "@test \"a {b}\" {\n  true\n}"),
            ("a.swift", "func a() {}"),
            ("a.ts", "function a(b: number) {}"),
            ("a.tsx", "const a: B = <p></p>"),
            ("a.json", "{\"a\": 1}"),
            ("a.toml", "a = [1]"),
            ("a.yml", "a: 1\n---\nb: [1]"),
        ] {
            assert_eq!(parses(path, text), Some(true), "{path}");
            assert_eq!(parses(path, &text[..text.len() - 1]), Some(false), "{path}");
        }
        assert_eq!(parses("a.txt", "{"), None);
    }

    #[test]
    fn a_key_that_both_sides_added_does_not_parse() {
        assert_eq!(parses("a.toml", "a = 1\na = 2\n"), Some(false));
        assert_eq!(parses("a.json", "{\"b\": {\"a\": 1, \"a\": 2}}"), Some(false));
        assert_eq!(parses("a.json", "{\n\t\"a\": {\n\t\t\"a\": 2\n\t}\n}"), Some(true));
        assert_eq!(parses("a.yaml", "a: 1\na: 2\n"), Some(false));
    }
}
