//! What a person sees. Results go to stdout and the rest to stderr.

pub mod advice;
mod board;
pub mod findings;
pub mod items;
pub mod live;
pub mod progress;
pub mod prompt;
pub mod report;
mod screen;

use std::io::{IsTerminal, Write};

use console::{Term, measure_text_width, style};
use shipwheel_core::text::is_control;

/// A reader that has gone away, as `head` does, is no reason to stop a run, so write errors are dropped here.
pub fn out(text: &str) {
    let _ = writeln!(std::io::stdout().lock(), "{}", text.trim_end());
}

pub fn say(text: &str) {
    let _ = writeln!(std::io::stderr().lock(), "{}", text.trim_end());
}

pub fn error(problem: &str, hint: &str) {
    let (error, label) = (style("error:").for_stderr().red().bold(), style("hint:").for_stderr().cyan());
    say(&format!("{error} {}\n{label} {}", plain(problem), plain(hint)));
}

/// Text from an issue, a model or a program, with nothing in it that could drive the terminal.
pub fn plain(text: &str) -> String {
    console::strip_ansi_codes(text).replace(|c: char| is_control(c) && c != '\n' && c != '\t', "")
}

/// In colour at a terminal, and otherwise byte for byte, so that `git apply` takes it.
pub fn patch(diff: &[u8]) {
    if !std::io::stdout().is_terminal() {
        let _ = std::io::stdout().lock().write_all(diff);
        return;
    }
    let coloured = |line: &str| match line.chars().next() {
        Some('+') => format!("{}\n", style(line).green()),
        Some('-') => format!("{}\n", style(line).red()),
        Some('@') => format!("{}\n", style(line).cyan()),
        _ => format!("{line}\n"),
    };
    out(&plain(&String::from_utf8_lossy(diff)).lines().map(coloured).collect::<String>());
}

/// `text` after `lead`, its later lines indented as far. At a terminal they break between words.
pub fn hanging(lead: &str, text: &str) -> String {
    let columns = Term::stdout().size_checked().map_or(usize::MAX, |(_, columns)| columns.into());
    wrapped(lead, &plain(text), columns)
}

fn wrapped(lead: &str, text: &str, columns: usize) -> String {
    let indent = measure_text_width(lead);
    let mut lines: Vec<String> = Vec::new();
    for paragraph in text.lines() {
        let mut words = paragraph.split(' ');
        let mut line = words.next().unwrap_or_default().to_owned();
        for word in words {
            // A command is pasted into a shell, so it stays in one piece.
            let is_in_code = line.matches('`').count() % 2 == 1;
            if is_in_code || indent + measure_text_width(&line) + measure_text_width(word) < columns {
                line = format!("{line} {word}");
            } else {
                lines.push(std::mem::replace(&mut line, word.into()));
            }
        }
        lines.push(line);
    }
    let text = format!("{lead}{}", lines.join(&format!("\n{:indent$}", "")));
    text.split('\n').flat_map(|line| [line.trim_end(), "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_break_between_words_and_never_inside_a_command() {
        assert_eq!(wrapped("  1: ", "one two three\nfour", 12), "  1: one two\n     three\n     four\n");
        assert_eq!(wrapped("", "run `shipwheel retry 1` now", 15), "run `shipwheel retry 1`\nnow\n");
    }
}
