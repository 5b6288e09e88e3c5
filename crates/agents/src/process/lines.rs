//! Holds a program's output in bounded memory.

use shipwheel_core::text;

use crate::Redactor;

/// A longer line is dropped.
const MAX_LINE_BYTES: usize = 4 << 20;

/// Joins chunks of output into whole lines, so that neither a character nor a secret is cut in two.
#[derive(Default)]
pub(crate) struct Lines {
    unfinished: Vec<u8>,
    overlong: bool,
}

impl Lines {
    /// The lines that `bytes` completes.
    pub fn push(&mut self, bytes: &[u8]) -> String {
        let Some(last) = bytes.iter().rposition(|&byte| byte == b'\n') else {
            self.hold(bytes);
            return String::new();
        };
        let first = bytes.iter().position(|&byte| byte == b'\n').unwrap_or(last);
        self.hold(&bytes[..first]);
        let whole = self.rest() + &String::from_utf8_lossy(&bytes[first..=last]);
        self.hold(&bytes[last + 1..]);
        whole
    }

    /// The line that has not ended.
    pub fn rest(&mut self) -> String {
        match std::mem::take(self) {
            Lines { overlong: true, .. } => format!("[a line of more than {} MB]", MAX_LINE_BYTES >> 20),
            Lines { unfinished, .. } => String::from_utf8_lossy(&unfinished).into_owned(),
        }
    }

    fn hold(&mut self, bytes: &[u8]) {
        self.overlong |= self.unfinished.len() + bytes.len() > MAX_LINE_BYTES;
        if !self.overlong {
            self.unfinished.extend_from_slice(bytes);
        }
    }
}

/// The end of a program's output.
#[derive(Default)]
pub(crate) struct Tail(Vec<u8>);

impl Tail {
    /// Well above what is shown, so that a secret which straddles the cut is still whole when it is redacted.
    const KEPT_BYTES: usize = 64 * 1024;

    pub fn push(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
        self.0.drain(..self.0.len().saturating_sub(Self::KEPT_BYTES));
    }

    pub fn last(&self, bytes: usize, redactor: &Redactor) -> String {
        text::tail(&redactor.redact(&String::from_utf8_lossy(&self.0)), bytes).to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_the_same_wherever_the_chunks_are_cut() {
        let output = "依赖\n\nsecond\nunfinished";
        for size in 1..output.len() {
            let mut lines = Lines::default();
            let whole: String = output.as_bytes().chunks(size).map(|chunk| lines.push(chunk)).collect();
            assert_eq!((whole.as_str(), lines.rest().as_str()), ("依赖\n\nsecond\n", "unfinished"));
        }
    }

    #[test]
    fn an_overlong_line_is_dropped_and_the_next_is_kept() {
        let mut lines = Lines::default();
        lines.push(&vec![b'x'; MAX_LINE_BYTES + 1]);
        assert_eq!(lines.push(b"x\nnext\n"), "[a line of more than 4 MB]\nnext\n");
    }
}
