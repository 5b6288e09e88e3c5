//! What a person sees. Results go to stdout and the rest to stderr.

pub mod advice;
mod board;
pub mod findings;
pub mod items;
pub mod live;
pub mod progress;
pub mod prompt;
mod screen;

use std::io::Write;

use console::style;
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
