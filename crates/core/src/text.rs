//! Text that came from a person, a model or a program, made fit for where it goes next.

use sha2::{Digest, Sha256};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("it is not valid UTF-8 text; save it as UTF-8")]
pub struct NotText;

/// Decodes a file that a person saved: UTF-8, or UTF-16 with a byte order mark, with any line ends.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed || text.contains('\0') {
        return Err(NotText);
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Sixteen hex digits that stand for `content`.
pub fn fingerprint(content: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(content)[..8])
}

pub fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

/// Eight hex digits, for a name that people see.
pub fn short_fingerprint(content: impl AsRef<[u8]>) -> String {
    head(&fingerprint(content), 8).to_owned()
}

/// Lower-case words joined by hyphens: safe in a branch name or a file name, in any script.
pub fn slug(text: &str) -> String {
    let lower = text.to_lowercase();
    let words: Vec<_> = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    head(&words.join("-"), 48).trim_end_matches('-').to_owned()
}

/// One line with no control characters, so that it cannot forge a trailer or drive a terminal.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || is_control(c)).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// The first line that says anything, as [`one_line`] gives it.
pub fn first_line(text: &str) -> Option<String> {
    text.lines().map(one_line).find(|line| !line.is_empty())
}

/// A control character, or one that makes the text after it read in another order.
pub fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// At most the first `bytes` bytes, cut between characters.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// At most the last `bytes` bytes, cut between characters.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// The [`head`] of `text`, with an ellipsis if that is not all of it.
pub fn shortened(text: &str, bytes: usize) -> String {
    if text.len() > bytes { format!("{}…", head(text, bytes)) } else { text.to_owned() }
}

/// `1 finding`, `2 findings`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A Markdown code fence that nothing in `text` can close.
pub fn fence_for(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(longest_run.max(2) + 1)
}

/// One word for `sh`, in single quotes.
pub fn shell_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// `word` as an argument that no program takes for an option.
pub fn shell_argument(word: &str) -> String {
    if word.starts_with('-') {
        return shell_quoted(&format!("./{word}"));
    }
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "_-./:".contains(c));
    if is_plain { word.to_owned() } else { shell_quoted(word) }
}

/// Whether `word` is in a list of words separated by single spaces.
pub fn among(word: &str, list: &str) -> bool {
    !word.is_empty() && list.as_bytes().split(|&byte| byte == b' ').any(|other| other == word.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saved_forms_decode_alike() {
        let utf16: Vec<u8> = "\u{feff}a\r\n依".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(decode(&utf16).unwrap(), "a\n依");
        assert_eq!(decode("\u{feff}a\r\n依".as_bytes()).unwrap(), "a\n依");
        assert_eq!(decode(b"caf\xe9"), Err(NotText));
    }

    #[test]
    fn titles_stay_text() {
        assert_eq!(slug("--Fix ../the $(sender) 发送器.lock"), "fix-the-sender-发送器-lock");
        assert_eq!(one_line("a\n\nShipwheel-Item: x\u{1b}[2J"), "a Shipwheel-Item: x [2J");
        assert_eq!((head("依赖", 4), tail("依赖", 4)), ("依", "赖"));
        assert_eq!([shortened("依赖", 4), shortened("依赖", 6)], ["依…", "依赖"]);
        assert_eq!([fence_for("`a`"), fence_for("````")], ["```", "`````"]);
        assert_eq!(shell_quoted("it's $HOME"), r"'it'\''s $HOME'");
    }
}
