//! What a loop's header says, however it is spelled.

use shipwheel_core::text::among;

use crate::syntax::{Kind, Token, tokens};

/// The words and signs by which loops are written, which say nothing of what they go through.
const LOOP_WORDS: &str = "as auto cloned const copied count do done each entries enumerate enumerated expand for foreach \
    in index indexed indices int into items iter len length let list mark of parametrize range reversed seq size slice \
    sorted times to tuple until val values var with";
/// Names that stand where a variable could, and are none.
const LOOP_NAMES: &str = "Arrays Enum List Object auto describe for int it pytest size_t test until";
const LOOP_SYMBOLS: &str = "( ) [ ] { } , . : := = < <- ++ += .. ..< ... & | => -> $( * @";

/// Whether a loop with the header `new` goes through all that one with `old` did.
pub fn goes_as_far(old: &[Token], new: &[Token]) -> bool {
    if new.strip_prefix(old).is_some_and(only_chains) {
        return true;
    }
    let [old, new] = [old, new].map(Extent::of);
    old.subject == new.subject && old.limit.is_some() == new.limit.is_some() && old.limit <= new.limit
}

/// Whether the tokens are calls such as `.chain(more)`, which add to what a loop goes through.
fn only_chains(mut calls: &[Token]) -> bool {
    while let [dot, method, rest @ ..] = calls {
        let is_chained = dot.code() == "." && among(method.code(), "chain concat");
        let Some((_, length)) = tokens::arguments(rest).filter(|_| is_chained) else { return false };
        calls = &rest[length..];
    }
    calls.is_empty()
}

struct Extent<'t> {
    subject: Vec<&'t str>,
    /// The number before which it stops counting.
    limit: Option<u64>,
}

impl Extent<'_> {
    fn of(header: &[Token]) -> Extent<'_> {
        let mut subject = Vec::new();
        let mut limit = None;
        for (at, token) in header.iter().enumerate() {
            let code = |offset: isize| header.get(at.wrapping_add_signed(offset)).map_or("", Token::code);
            let ends_a_range = code(1) == ")" && ((code(-1) == "(" && code(-2) == "range") || code(-4) == "range");
            let is_inclusive = among(code(-1), "<= ..=");
            let is_limit = ends_a_range || is_inclusive || among(code(-1), "< .. ..< range until");
            match token.code().parse::<u64>() {
                Ok(number) if is_limit && limit.is_none() && !among(code(1), "- / * %") => {
                    subject.pop_if(|_| is_inclusive);
                    limit = Some(number.saturating_add(is_inclusive.into()));
                }
                // Counting from zero in steps of one goes without saying.
                Ok(0) if among(code(-1), "= :=") || among(code(1), ".. ..= ..< ... until") => {}
                Ok(0) if code(-1) == "(" && code(1) == "," => {}
                Ok(1) if code(-1) == "+=" => {}
                _ if among(token.code(), LOOP_NAMES) => {}
                _ if token.kind == Kind::Name && code(1) != "(" && !among(code(-1), ". -> ::") => {
                    subject.push(&*token.text)
                }
                _ if is_filler(token) => {}
                _ => subject.push(&*token.text),
            }
        }
        subject.sort_unstable();
        Extent { subject, limit }
    }
}

fn is_filler(token: &Token) -> bool {
    match token.kind {
        Kind::Literal => false,
        Kind::Symbol if !token.text.contains(char::is_alphanumeric) => among(&token.text, LOOP_SYMBOLS),
        _ => tokens::words(&token.text).iter().all(|word| among(word, LOOP_WORDS)),
    }
}

/// What each of a loop's variables holds, if it goes through one named list: a position, or the list at that position.
///
/// `gives_positions` says that the language hands out the position first, as Go's `range` does.
pub fn values(header: &[Token], variables: usize, gives_positions: bool) -> Vec<Vec<Token>> {
    let [list] = Extent::of(header).subject[..] else { return Vec::new() };
    let has = |words| header.iter().any(|token| among(token.code(), words));
    let position = Token::new(Kind::Symbol, "#");
    let element = vec![
        Token::new(Kind::Name, list),
        Token::new(Kind::Symbol, "["),
        position.clone(),
        Token::new(Kind::Symbol, "]"),
    ];
    match variables {
        1 if gives_positions || has("len length size count Count Length indices") => vec![vec![position]],
        1 => vec![element],
        2 if gives_positions || has("enumerate enumerated") => vec![vec![position], element],
        _ if gives_positions || has("enumerate enumerated") => Vec::new(),
        // The element is taken apart, as by an assignment to several names.
        _ => {
            let part = |at: usize| (at > 0).then(|| Token::new(Kind::Symbol, &at.to_string()));
            (0..variables).map(|at| element.iter().cloned().chain(part(at)).collect()).collect()
        }
    }
}
