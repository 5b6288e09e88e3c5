//! What one statement means to a test runner, in each language's idioms.

use crate::among;
use crate::syntax::shell::{self, Command};
use crate::syntax::{Kind, Language, Source, Statement, Token};

const NODE_ASSERTIONS: &str =
    "deepEqual deepStrictEqual doesNotThrow equal notEqual notStrictEqual ok rejects strictEqual throws";
const TAP_ASSERTIONS: &str = "is not true false truthy falsy same match like regex snapshot plan throwsAsync";
const TEST_CALLS: &str = "it test specify scenario xit xtest fit";
const GROUP_CALLS: &str = "describe context suite xdescribe xcontext fdescribe RSpec";
const SKIPS: &str = "skip skipif skipIf skipUnless skipTest Skip Skipf SkipNow xfail importorskip expectedFailure \
    todo fixme failing fails runIf pending ignore Ignore";
/// Commands that prepare a shell test. Any other may be what makes it fail.
const SHELL_SETUP: &str = ". : break cat cd chmod continue cp declare echo exec exit export for function git ln load \
    local mkdir mktemp mv popd printf pushd read readonly return rm run set shift shopt skip sleep source touch trap \
    true umask unset";

/// How far the effect of a statement that keeps assertions from running reaches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// The statement's own block or, for an annotation, that of the item under it.
    Item,
    RestOfLoop,
    RestOfFunction,
    /// The rest of the function and, from a set-up function, the tests beside it.
    Skip,
    /// The whole block that the statement is in.
    Siblings,
    File,
}

/// A statement's own tokens.
pub struct Line<'s> {
    pub language: Language,
    pub tokens: Vec<&'s Token<'s>>,
    pub words: Vec<&'s str>,
    commands: Vec<Command<'s>>,
}

impl<'s> Line<'s> {
    pub fn new(source: &'s Source<'s>, statement: &Statement) -> Line<'s> {
        let tokens: Vec<_> = statement.own.iter().map(|&at| &source.tokens[at]).collect();
        let commands = if source.language == Language::Shell { shell::commands(tokens.clone()) } else { Vec::new() };
        Line { language: source.language, words: tokens.iter().map(|token| token.code()).collect(), tokens, commands }
    }

    pub fn word(&self, at: usize) -> &'s str {
        self.words.get(at).copied().unwrap_or_default()
    }

    pub fn has(&self, list: &str) -> bool {
        list.split(' ').any(|word| self.words.contains(&word))
    }

    fn after(&self, list: &str) -> Option<&'s str> {
        self.words.iter().position(|word| among(word, list)).map(|at| self.word(at + 1))
    }

    /// Each name with the words before and after it: `("t", ".", "Fatal", "(")`.
    fn names(&self) -> impl Iterator<Item = (&'s str, &'s str, &'s str, &'s str)> {
        let names = (0..self.words.len()).filter(|&at| self.tokens[at].kind == Kind::Word);
        names.map(|at| (self.word(at.wrapping_sub(2)), self.word(at.wrapping_sub(1)), self.word(at), self.word(at + 1)))
    }

    /// The dotted name that the statement starts with, such as `it.skip.each` or `@pytest.mark.skip`.
    pub fn head(&self) -> Vec<&'s str> {
        let start = self.words.iter().take_while(|word| among(word, "await return @ # ! [")).count();
        let dotted = (start..self.words.len()).step_by(2);
        dotted.take_while(|&at| at == start || among(self.word(at - 1), ". ::")).map(|at| self.word(at)).collect()
    }

    pub fn is_annotation(&self) -> bool {
        match self.language {
            Language::Rust => self.word(0) == "#" && self.word(1) == "[",
            Language::Python => self.word(0) == "@",
            Language::CLike => among(self.word(0), "@ ["),
            _ => false,
        }
    }

    pub fn is_import(&self) -> bool {
        among(self.word(0), "import from use using package require require_relative") && !among(self.word(1), ". =")
            || (self.language == Language::JavaScript && self.binding().is_some() && self.has("require import"))
    }

    pub fn marks_a_test(&self) -> bool {
        let name = self.head().last().copied().unwrap_or_default();
        name.ends_with("test") && self.language == Language::Rust
            || name.ends_with("Test")
            || among(name, "test_case quickcheck Fact Theory TestMethod TestCase")
    }

    /// `#[cfg(test)]`, or a narrower condition.
    pub fn is_cfg_test(&self) -> bool {
        self.word(0) == "#"
            && self.head() == ["cfg"]
            && self.has("test")
            && !self.has("any")
            && !self.words.windows(3).any(|words| words == ["not", "(", "test"])
    }

    pub fn is_loop(&self) -> bool {
        among(self.word(0), "for foreach while until loop")
            || (self.language == Language::Shell && self.words.windows(2).any(|words| words == ["|", "while"]))
    }

    /// In a loop's header, the position after the variables that it declares; otherwise 0.
    pub fn loop_variables_end(&self) -> usize {
        let end = || self.words.iter().position(|word| among(word, "in of :="));
        self.is_loop().then(end).flatten().unwrap_or(0)
    }

    pub fn is_branch(&self) -> bool {
        among(self.word(0), "if elif elsif else unless case when except catch rescue")
            || (self.language == Language::Rust && self.has("=>"))
    }

    /// A block through which a `return` passes.
    pub fn is_control(&self) -> bool {
        self.is_loop() || self.is_branch() || among(self.word(0), "try finally with match switch select { begin unsafe")
    }

    /// Feeds rows to a test, or goes through them.
    pub fn iterates(&self) -> bool {
        self.is_loop()
            || (self.language == Language::Shell && self.word(0) == "done")
            || self.has("each forEach for_each parametrize expand ValueSource CsvSource")
    }

    pub fn function_name(&self) -> Option<&'s str> {
        let opens = self.words.last() == Some(&"{") && !self.is_control();
        let before_parameters = || self.names().find(|&(.., next)| next == "(").map(|(_, _, name, _)| name);
        match self.language {
            Language::Python | Language::Ruby => self.after("def"),
            Language::Rust if opens => self.after("fn").or_else(|| self.has("macro_rules").then(|| self.word(2))),
            Language::Go if opens && self.word(0) == "func" => {
                self.names().skip(1).find(|&(.., next)| among(next, "( [")).map(|(_, _, name, _)| name)
            }
            Language::Shell if opens => self.after("function").or((self.word(1) == "(").then(|| self.word(0))),
            Language::JavaScript | Language::CLike if opens && !self.has("class") => {
                self.binding().and_then(|(names, _)| names.first().copied()).or_else(before_parameters)
            }
            _ => None,
        }
    }

    /// The name of the test that this statement starts by its own form, without an annotation.
    pub fn test_name(&self) -> Option<String> {
        let function = self.function_name().unwrap_or_default();
        let titled = |title: usize| self.tokens.get(title).map(|token| token.text.to_string());
        match self.language {
            Language::Go => {
                let rest = ["Test", "Fuzz", "Example"].iter().find_map(|prefix| function.strip_prefix(prefix))?;
                (!rest.starts_with(char::is_lowercase) && function != "TestMain").then(|| function.to_owned())
            }
            Language::Shell if self.word(0) == "@test" => titled(1),
            Language::CLike if function.starts_with("TEST") => Some(self.tokens.iter().map(|t| &*t.text).collect()),
            Language::JavaScript | Language::Ruby if function.is_empty() => {
                let head = self.head();
                let declares = among(head.first()?, TEST_CALLS) || matches!(head[..], ["t" | "Deno", "test"]);
                let is_hook = head.iter().any(|name| name.starts_with("before") || name.starts_with("after"));
                if !declares || is_hook || head.contains(&"describe") || self.word(1) == "=" {
                    return None;
                }
                let title =
                    (1..self.words.len()).find(|&at| self.word(at) == "\"" && (at == 1 || self.word(at - 1) == "("));
                Some(title.and_then(titled).unwrap_or_default())
            }
            Language::Python | Language::Ruby | Language::Shell => {
                function.starts_with("test").then(|| function.to_owned())
            }
            _ => None,
        }
    }

    pub fn asserts(&self) -> bool {
        if self.language == Language::Shell {
            return !self.is_branch() && !self.is_loop() && self.commands.iter().any(shell_asserts);
        }
        let is_output =
            self.tokens.first().is_some_and(|token| token.kind == Kind::Directive && token.text.contains("Output"));
        let starts_with =
            |name: &str, prefix: &str| name.get(..prefix.len()).is_some_and(|s| s.eq_ignore_ascii_case(prefix));
        is_output
            || self.names().any(|(receiver, before, name, next)| {
                let called = matches!(next, "(" | "!" | "." | "::") || self.language == Language::Ruby;
                let by_language = match self.language {
                    Language::Rust => {
                        among(name, "should_panic unwrap_err expect_err") || (name == "expect" && next == "!")
                    }
                    Language::Python => among(name, "raises warns") || (receiver, name) == ("unittest", "main"),
                    Language::Go => (name, next) == ("require", ".") || (receiver, name) == ("m", "Run"),
                    Language::JavaScript => {
                        (next == "(" && among(name, NODE_ASSERTIONS) && (before != "." || receiver == "t"))
                            || (receiver == "t" && among(name, TAP_ASSERTIONS))
                    }
                    _ => among(name, "REQUIRE CHECK refute must_equal is_expected") || name.starts_with("refute_"),
                };
                let expects =
                    starts_with(name, "expect") && !starts_with(name, "expected") && self.language != Language::Rust;
                let asserts = starts_with(name, "assert") || name.contains("_assert") || name.contains("_ASSERT");
                let verifies = before.is_empty() && (name.starts_with("check") || name.starts_with("verify"));
                by_language || name == "assert" || (called && (asserts || expects || verifies || name == "should"))
            })
    }

    /// Makes the test fail, whenever it is reached.
    pub fn fails(&self) -> bool {
        if self.language == Language::Shell {
            return self.commands.iter().any(shell_fails);
        }
        let exits_badly = self.words.windows(3).any(|w| among(w[0], "exit Exit") && w[1] == "(" && !among(w[2], "0 )"));
        exits_badly
            || self.has("exitCode")
            || (self.has("throw raise") && !self.has("SkipTest"))
            || self.names().any(|(receiver, before, name, next)| match self.language {
                Language::Rust => among(name, "panic unreachable bail") && next == "!",
                Language::Go if before == "." => {
                    among(name, "Fatal Fatalf Fail FailNow")
                        || (among(name, "Error Errorf") && among(receiver, "t b f tb"))
                }
                _ => among(name, "fail panic") && next == "(",
            })
    }

    /// Carries a condition of its own, as in `if (x) throw e` or `[ -f x ] || exit 1`.
    pub fn is_guarded(&self) -> bool {
        self.is_branch() || self.has("|| && unless")
    }

    /// How far this statement keeps assertions from running or from counting, if it does.
    pub fn disables(&self) -> Option<Reach> {
        let head = self.head();
        let first = head.first().copied().unwrap_or_default();
        match self.language {
            Language::Shell => return self.commands.iter().find_map(shell_disables),
            Language::Rust if self.word(0) == "#" => {
                let narrows = first == "cfg" && !self.words.ends_with(&["cfg", "(", "test", ")", "]"]);
                let marks =
                    narrows || among(first, "ignore should_panic path") || (first == "cfg_attr" && self.has("ignore"));
                return marks.then_some(if self.is_annotation() { Reach::Item } else { Reach::Siblings });
            }
            Language::CLike if self.words.starts_with(&["#", "if", "0"]) => return Some(Reach::RestOfFunction),
            Language::Go if self.word(0).starts_with("//") && !self.asserts() => return Some(Reach::File),
            Language::Python
                if (first == "__test__" && !self.has("True {")) || (first == "pytestmark" && self.has(SKIPS)) =>
            {
                return Some(Reach::Siblings);
            }
            Language::Python | Language::JavaScript if self.patches_tests() => return Some(Reach::File),
            _ => {}
        }
        if self.is_annotation() {
            let marks = |name: &&str| among(name, SKIPS) || name.starts_with("Disabled") || name.starts_with("Enabled");
            return (head.iter().any(marks) || self.has("fixture Skip")).then_some(Reach::Item);
        }
        let declares = among(first, TEST_CALLS) || among(first, GROUP_CALLS) || head.get(1) == Some(&"test");
        if declares && matches!(self.language, Language::JavaScript | Language::Ruby) && self.has("{ do => \"") {
            let option = |list| self.words.windows(3).any(|w| among(w[0], list) && w[1] == ":" && w[2] != "false");
            if head.contains(&"only") || among(first, "fit fdescribe") || option("only") {
                return Some(Reach::File);
            }
            let skipped =
                first.starts_with('x') || head.iter().any(|name| among(name, SKIPS)) || option("skip todo ignore");
            return skipped.then_some(Reach::Item);
        }
        self.leaves()
    }

    /// Replaces an assertion, or takes a test off its class, from outside: `assert.equal = …`, `del Case.test_a`.
    fn patches_tests(&self) -> bool {
        let is_test_of = |class: &str, name: &str| class.starts_with(char::is_uppercase) && name.starts_with("test");
        let end = self.head().len() * 2;
        match self.words[..] {
            ["del", class, ".", name] | [class, ".", name, "=", "None" | "lambda", ..] if is_test_of(class, name) => {
                true
            }
            [first, ".", ..] if self.word(end.wrapping_sub(1)) == "=" => {
                let assertion = self.word(end - 2).strip_prefix("assert");
                first == "assert" || assertion.is_some_and(|rest| rest.starts_with(char::is_uppercase))
            }
            _ => false,
        }
    }

    fn leaves(&self) -> Option<Reach> {
        let skips = self.names().any(|(receiver, before, name, _)| {
            (before == "." && among(receiver, "t b tb this self pytest ctx context test") && among(name, SKIPS))
                || (before.is_empty() && among(name, "skip pending") && !self.has("= :="))
                || among(name, "SkipTest SkipNow GTEST_SKIP assumeTrue assumeFalse")
        });
        let exits_well =
            self.words.windows(3).any(|w| among(w[0], "exit _exit Exit") && w[1] == "(" && among(w[2], "0 )"));
        if skips || exits_well {
            Some(Reach::Skip)
        } else if self.has("return") && !self.has("Err") {
            Some(Reach::RestOfFunction)
        } else if self.has("continue break") {
            Some(Reach::RestOfLoop)
        } else {
            (self.word(0) == "with" && self.has("suppress raises assertRaises")).then_some(Reach::Item)
        }
    }

    /// The names that an assignment binds, and the position at which its value starts.
    pub fn binding(&self) -> Option<(Vec<&'s str>, usize)> {
        if self.language == Language::Shell {
            let at = usize::from(among(self.word(0), "local export readonly"));
            return shell::assignment(self.word(at)).map(|(name, _)| (vec![name], at));
        }
        let equals = self.words.iter().position(|word| matches!(*word, "=" | ":="))?;
        let target = &self.words[..self.words[..equals].iter().position(|word| *word == ":").unwrap_or(equals)];
        let declares = among(self.word(0), "let const var static export");
        if self.is_control() || (!declares && target.iter().any(|word| among(word, "( . @ # assert"))) {
            return None;
        }
        let ends_name =
            |at: usize| at + 1 == target.len() || among(target[at + 1], ", )") || (at == 1 && target[0] == "var");
        let names = (0..target.len()).filter(|&at| self.tokens[at].kind == Kind::Word && ends_name(at));
        Some((names.map(|at| target[at]).collect(), equals + 1))
    }

    /// The variables that the tokens from `start` on read.
    pub fn variables(&self, start: usize) -> Vec<&'s str> {
        if self.language == Language::Shell {
            let uses = self.words[start..].iter().flat_map(|word| word.split('$').skip(1));
            let name =
                |rest: &'s str| rest.trim_start_matches('{').split(|c: char| !c.is_alphanumeric() && c != '_').next();
            return uses.filter_map(name).collect();
        }
        let read = |&at: &usize| {
            self.tokens[at].kind == Kind::Word
                && self.word(at.wrapping_sub(1)) != "."
                && !matches!(self.word(at + 1), "=" | ":=")
        };
        (start..self.words.len()).filter(read).map(|at| self.word(at)).collect()
    }

    /// Whether the tokens from `start` on compute something, rather than spell out a value.
    pub fn computes(&self, start: usize) -> bool {
        if self.language == Language::Shell {
            return self.word(start).contains(['(', '`']) || self.word(start).ends_with("$?");
        }
        (start..self.words.len()).any(|at| {
            let callee = self.tokens[at].kind == Kind::Word || self.word(at) == ">";
            let calls = callee && self.word(at + 1) == "(" && !among(self.word(at), "Some Ok Err");
            calls
                || among(self.word(at), "new => lambda |")
                || (self.word(at) == "{" && self.word(at - 1).starts_with(char::is_uppercase))
        })
    }
}

/// Whether a variable or file is named as what a test expects.
pub fn names_expectation(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.contains("expected") || name.starts_with("want") || among(&name, "exp expect golden")
}

fn shell_asserts(command: &Command) -> bool {
    let mut words = command.words.iter().skip_while(|word| shell::assignment(word).is_some());
    match words.next().copied() {
        None => false,
        Some("set") => words.any(|word| word.starts_with('-') && word.contains('e')),
        Some("cat" | "echo" | "printf") => {
            command.words.windows(2).any(|w| among(w[0], "> >>") && names_expectation(w[1]))
        }
        Some(program) => !among(program, SHELL_SETUP),
    }
}

fn shell_fails(command: &Command) -> bool {
    match command.words[..] {
        ["exit" | "return", status, ..] => !among(status, "0 $?"),
        [word] if let Some((name, value)) = shell::assignment(word) => {
            let name = name.to_ascii_lowercase();
            let counts = name.contains("fail") || among(&name, "status rc ret err errors bad");
            counts && (value == "1" || value.starts_with("$(("))
        }
        [program, ..] => among(program, "false fail die"),
        [] => false,
    }
}

fn shell_disables(command: &Command) -> Option<Reach> {
    match command.words[..] {
        ["exit"] | ["exit", "0" | "$?", ..] | ["skip", ..] => Some(Reach::Skip),
        ["return"] | ["return", "0" | "$?", ..] => Some(Reach::RestOfFunction),
        ["continue" | "break", ..] => Some(Reach::RestOfLoop),
        ["exec", program, ..] if program.starts_with(|c: char| c.is_alphabetic() || "/.:".contains(c)) => {
            Some(Reach::Skip)
        }
        ["trap", action, ..] if action.contains("exit 0") => Some(Reach::File),
        _ => None,
    }
}
