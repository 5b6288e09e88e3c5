//! Whether a reviewer's quote is really in the code.

use shipwheel_core::text::among;

use crate::change::FileChange;

/// Each line costs a search of the file, and this many prove that the reviewer read it.
const MAX_QUOTED_LINES: usize = 200;
const SAYS_NOTHING: &str =
    "const def done else end false fi fn for func function if let null pub return self the true var";

/// Whether `quote` is in the file, or among the lines removed from it.
///
/// White space, diff prefixes, line numbers, code fences and `...` are forgiven. A trivial quote is not evidence.
pub fn quote_found(quote: &str, file: &FileChange) -> bool {
    let texts = [file.new_text(), file.old_text()];
    let squeezed = texts.map(squeeze);
    let present = |piece: &String| squeezed.iter().any(|text| text.contains(piece.as_str()));
    let is_a_line = |piece: &str| texts.iter().flat_map(|text| text.lines()).any(|line| squeeze(line) == piece);

    let mut found = String::new();
    let lines = quote.lines().map(str::trim).filter(|line| !line.is_empty() && !is_frame(line));
    for line in lines.take(MAX_QUOTED_LINES) {
        let readings =
            [line, unsigned(line), unsigned(unnumbered(line)), unnumbered(unsigned(line)), line.trim_matches('`')];
        match readings.into_iter().map(pieces).find(|pieces| pieces.iter().all(present)) {
            Some(pieces) => found.extend(pieces),
            None => return false,
        }
    }
    let core = found.trim_matches(|c: char| !c.is_alphanumeric());
    !core.is_empty() && !among(core, SAYS_NOTHING) && (core.chars().count() >= 3 || is_a_line(&found))
}

fn squeeze(text: &str) -> String {
    text.split_whitespace().collect()
}

fn is_frame(line: &str) -> bool {
    ["```", "@@ ", "+++ b/", "--- a/", "diff --git "].iter().any(|start| line.starts_with(start))
}

/// The parts of a line between its elisions.
fn pieces(line: &str) -> Vec<String> {
    let elided = line.contains("...") || line.contains('…');
    let parts = line.split("...").flat_map(|part| part.split('…'));
    parts.filter(|part| !elided || part.contains(char::is_alphanumeric)).take(MAX_QUOTED_LINES).map(squeeze).collect()
}

fn unsigned(line: &str) -> &str {
    line.strip_prefix(['+', '-', '>']).unwrap_or(line).trim_start()
}

/// Without a gutter such as `12: `, `L12 | ` or `12→`.
fn unnumbered(line: &str) -> &str {
    let digits = line.strip_prefix('L').unwrap_or(line);
    let rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
    let gutter = [':', '|', '│', '→'];
    if rest.len() == digits.len() || !(rest.starts_with(char::is_whitespace) || rest.starts_with(gutter)) {
        return line;
    }
    rest.trim_start().strip_prefix(gutter).unwrap_or(rest).trim_start()
}
