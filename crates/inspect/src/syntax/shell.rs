//! A shell script as the simple commands in it.

use tree_sitter::Node;

use shipwheel_core::text::among;

use crate::language::Language;

const SEPARATORS: &str = "&& || | |& ; ;; & ( )";
const KEYWORDS: &str = "if then elif else fi while until do done ! { }";
/// The kinds of node that are one word, whatever is inside them.
const WORDS: &str = "ansi_c_string arithmetic_expansion command_substitution concatenation expansion raw_string \
    simple_expansion string variable_assignment";

/// One program with its arguments.
#[derive(Default)]
pub struct Command {
    words: Vec<String>,
    /// The operator after it, such as `|` or `)`; empty at the end of a line.
    pub then: String,
}

impl Command {
    /// Without their quotes. Substitutions stay as they are written.
    pub fn words(&self) -> Vec<&str> {
        self.words.iter().map(String::as_str).collect()
    }
}

/// Whether the words are a `set` that makes the shell stop at a failure, or one that ends this.
pub fn errexit(words: &[&str]) -> Option<bool> {
    words.first().filter(|program| **program == "set")?;
    words.windows(2).find_map(|pair| match pair[1] {
        "errexit" => Some(pair[0].starts_with('-')),
        flags => (flags.starts_with(['-', '+']) && flags.contains('e')).then(|| flags.starts_with('-')),
    })
}

/// The commands of `text`, without leading keywords. Those that the parser cannot place are still there, word by word.
pub fn commands(text: &str) -> Vec<Command> {
    let text = text.replace("\r\n", "\n");
    let Some(tree) = Language::Shell.parse(&text) else { return Vec::new() };
    let mut commands = Vec::new();
    let mut command = Command::default();
    let mut done = 0;
    let mut cursor = tree.walk();
    loop {
        let node = cursor.node();
        let is_ignored = among(node.kind(), "comment heredoc_body heredoc_end") || node.byte_range().is_empty();
        if !is_ignored && !among(node.kind(), WORDS) && cursor.goto_first_child() {
            continue;
        }
        if !is_ignored {
            let gap = text.get(done..node.start_byte()).unwrap_or_default();
            if gap.replace("\\\n", "").contains('\n') || node.kind() == "\n" {
                commands.push(std::mem::take(&mut command));
            }
            done = node.end_byte();
            let word = unquoted(node, &text);
            let is_keyword = command.words.is_empty() && among(&word, KEYWORDS);
            if !node.is_named() && among(&word, SEPARATORS) {
                commands.push(Command { then: word, ..std::mem::take(&mut command) });
            } else if !word.trim().is_empty() && !is_keyword {
                command.words.push(word);
            }
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                commands.push(command);
                return commands;
            }
        }
    }
}

fn unquoted(node: Node, text: &str) -> String {
    let written = text.get(node.byte_range()).unwrap_or_default();
    match node.kind() {
        "raw_string" => written.trim_matches('\'').to_owned(),
        "word" => written.trim().replace('\\', ""),
        "string" => {
            let inside = written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(written);
            inside.replace("\\\n", "").replace("\\\"", "\"").replace("\\$", "$")
        }
        "concatenation" | "variable_assignment" => {
            node.children(&mut node.walk()).map(|child| unquoted(child, text)).collect()
        }
        _ => written.to_owned(),
    }
}

/// The name and value of `NAME=value`.
pub fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_'))
}
