//! Keeps a board below the text that scrolls by on stderr. Where stderr cannot be redrawn, there is only the text.

use std::io::{IsTerminal, Write};

use console::Term;
use shipwheel_agents::Environment;
use shipwheel_engine::system::clock::now;

use super::board::Board;

const ERASE_BELOW: &str = "\x1b[J";
const ERASE_LINE: &str = "\r\x1b[K";
/// A terminal that takes a character for wider than we do would otherwise wrap the line and shift the board.
const WRAP_OFF: &str = "\x1b[?7l";
const WRAP_ON: &str = "\x1b[?7h";

/// The cursor rests on the blank line above the board, so the board is found again however the window was resized.
pub struct Screen {
    pub is_live: bool,
    drawn: Vec<String>,
}

impl Screen {
    pub fn new(env: &Environment) -> Self {
        let is_live = std::io::stderr().is_terminal() && env.get("TERM").is_some_and(|term| term != "dumb");
        Self { is_live, drawn: Vec::new() }
    }

    /// `text` is whole lines, or empty.
    pub fn show(&mut self, text: &str, board: Option<&Board>) {
        let lines = board.filter(|_| self.is_live && is_in_foreground()).map_or_else(Vec::new, |board| {
            let (rows, columns) = Term::stderr().size();
            board.render(now(), usize::from(columns).saturating_sub(1), usize::from(rows).saturating_sub(2))
        });
        if text.is_empty() && lines == self.drawn {
            return;
        }
        let mut frame = String::new();
        if !self.drawn.is_empty() && (!text.is_empty() || lines.is_empty()) {
            frame += &format!("\r{ERASE_BELOW}");
        }
        frame += text;
        if !lines.is_empty() {
            let body: String = lines.iter().map(|line| format!("\n{ERASE_LINE}{line}")).collect();
            frame += &format!("{WRAP_OFF}{ERASE_LINE}{body}{ERASE_BELOW}{WRAP_ON}\r\x1b[{}A", lines.len());
        }
        self.drawn = lines;
        // A terminal that has gone away is no reason to stop a run.
        let _ = std::io::stderr().write_all(frame.as_bytes());
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.show("", None);
    }
}

/// After `&` or `bg`, a board would be drawn over the shell's prompt.
fn is_in_foreground() -> bool {
    rustix::termios::tcgetpgrp(std::io::stderr()).map_or(true, |group| group == rustix::process::getpgrp())
}
