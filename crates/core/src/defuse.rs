//! Makes a model's text inert before it is posted to a forge.
//!
//! Forges find closing keywords after rendering Markdown, and their keywords can be configured, so no list of phrases
//! is safe. Every reference is split instead, by a character that has no width: the text reads the same. A commit that
//! only lands locally is searched and copied from, so it gets the visible, narrower `without_…` forms alone.

/// The name of the trailer by which a rerun, or a fresh clone, knows what has shipped.
pub const TRAILER: &str = "Shipwheel-Item";

const WORD_JOINER: char = '\u{2060}';

/// Text that means something to a forge or to us, as the two halves that a joiner keeps apart.
const PHRASES: [(&str, &str); 12] = [
    ("<", "!--"),
    ("&", "#x"),
    ("&", "commat;"),
    ("&", "num;"),
    ("shipwheel", "-item"),
    ("co", "-authored-by"),
    ("skip", "-checks"),
    ("[", "skip ci]"),
    ("[", "ci skip]"),
    ("[", "no ci]"),
    ("[", "skip actions]"),
    ("[", "actions skip]"),
];

/// What turns the number after it into a reference to an issue or a pull request.
const REFERENCES: [&str; 6] = ["#", "!", "gh-", "/issues/", "/pull/", "/pulls/"];

/// The same text, unable to close an issue, mention a person, skip CI or forge one of our markers or trailers.
pub fn defuse(text: &str) -> String {
    let mut inert = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        let (before, after) = text.split_at(at);
        if character != WORD_JOINER && is_live(before, after) {
            inert.push(WORD_JOINER);
        }
        inert.push(character);
    }
    inert
}

/// Undoes [`defuse`] for text that is read back, so that no invisible character is copied into code.
pub fn restore(text: &str) -> String {
    text.replace(WORD_JOINER, "")
}

/// A commit message of ours as its text and its last paragraph.
pub fn split_trailers(message: &str) -> (&str, &str) {
    message.trim_end().rsplit_once("\n\n").unwrap_or((message, ""))
}

/// A commit message of ours with one more trailer, unless it has that. Its last line stays the last.
pub fn with_trailer(message: &str, trailer: &str) -> String {
    match message.trim_end().rsplit_once('\n') {
        Some((before, last)) if message.lines().all(|line| line != trailer) => format!("{before}\n{trailer}\n{last}\n"),
        _ => message.into(),
    }
}

/// Takes the hyphen out of the trailer's name wherever it occurs, so that no search finds a second one.
pub fn without_trailer(text: &str) -> String {
    let mut plain = text.to_owned();
    for (at, _) in text.to_ascii_lowercase().match_indices(&TRAILER.to_ascii_lowercase()) {
        let name = at..at + TRAILER.len();
        plain.replace_range(name.clone(), &text[name].replace('-', " "));
    }
    plain
}

/// A forge closes whichever issue follows a word like "fixes", and a model's `#3` need not be the forge's.
pub fn without_closing_keywords(text: &str) -> String {
    const KEYWORDS: [&str; 9] =
        ["close", "closes", "closed", "fix", "fixes", "fixed", "resolve", "resolves", "resolved"];
    let names_issue = |word: &str| {
        let number = word.split_once('#').or_else(|| word.split_once("/issues/"));
        number.is_some_and(|(_, number)| number.starts_with(|c: char| c.is_ascii_digit()))
    };
    let mut plain = String::new();
    for word in text.split_inclusive(char::is_whitespace) {
        let before = plain.trim_end().trim_end_matches(':');
        let previous = before.rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        if names_issue(word) && KEYWORDS.iter().any(|keyword| previous.eq_ignore_ascii_case(keyword)) {
            plain += "issue ";
        }
        plain += word;
    }
    plain
}

fn is_live(before: &str, after: &str) -> bool {
    let ends = |half: &str| {
        let start = before.len().checked_sub(half.len());
        start.and_then(|start| before.get(start..)).is_some_and(|end| end.eq_ignore_ascii_case(half))
    };
    let starts = |half: &str| after.get(..half.len()).is_some_and(|start| start.eq_ignore_ascii_case(half));
    // After a letter or a digit, the sign is part of an address or a version, which no forge takes for a mention.
    let mentions = before.strip_suffix('@').is_some_and(|rest| !rest.ends_with(|c: char| c.is_ascii_alphanumeric()));
    (mentions && !after.starts_with(char::is_whitespace))
        || (after.starts_with(|c: char| c.is_ascii_digit()) && REFERENCES.into_iter().any(ends))
        || PHRASES.into_iter().any(|(left, right)| ends(left) && starts(right))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn references_mentions_and_markers_are_split() {
        for expected in [
            "does not fix #|12, **closes** acme/other#|3, Resolves GH-|4 and !|5",
            "fixes https://github.com/acme/widgets/issues/|7",
            "@|octocat (@|acme/team) _@|x_ &#|64;y &|#x40;z &|commat;w",
            "<|!-- shipwheel:0123 -->",
            "done [|skip ci]\n\nShipwheel|-Item: github:1:0\nCo|-authored-by: A <a@example.com>",
        ] {
            assert_eq!(defuse(&expected.replace('|', "")).replace(WORD_JOINER, "|"), expected);
        }
    }

    #[test]
    fn ordinary_text_is_untouched() {
        let text = "# Title\n\nMail a@example.com about left-pad@1.3 @ noon! #[derive(Debug)] 依赖 <b>";
        assert_eq!(defuse(text), text);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn defusing_is_complete_repeatable_and_reversible(text in "([#@! \n1a依]|<!--|fixes ){0,24}") {
            let inert = defuse(&text);
            prop_assert!(["#1", "!1", " @a", "<!--"].iter().all(|live| !inert.contains(live)));
            prop_assert_eq!(defuse(&inert), inert.clone());
            prop_assert_eq!(restore(&inert), text);
        }
    }
}
