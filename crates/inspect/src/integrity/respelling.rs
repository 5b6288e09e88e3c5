//! Other ways to write an assertion that check as much, or more.

use shipwheel_core::text::among;

use crate::syntax::{Token, tokens};

/// Each word, and what may take its place.
const AS_STRICT: &[(&str, &str)] = &[
    ("==", "is"),
    ("assert", "require"),
    ("require", "assert"),
    ("assertEquals", "assertEqual assertSame"),
    ("deepEqual", "deepStrictEqual"),
    ("equal", "strictEqual"),
    ("toBeCalled", "toHaveBeenCalled"),
    ("toBeCalledTimes", "toHaveBeenCalledTimes"),
    ("toBeCalledWith", "toHaveBeenCalledWith"),
    ("toEqual", "toBe toStrictEqual"),
    ("toThrowError", "toThrow"),
];
/// Parentheses are layout, so beside one of these there is no telling what the operands of `==` are.
const BINDS_LOOSELY: &str = "! && || ? : := = < > <= >= and or not if in is for unless";
const EQUALITIES: &str = "== != === !==";

/// Whether the word at the start of `new` checks what that at the start of `old` did. `before` precedes it in `old`.
pub fn is_as_strict(before: &[Token], old: &[Token], new: &[Token]) -> bool {
    let (Some(was), Some(is)) = (old.first(), new.first()) else { return false };
    // Under a negation, the stricter comparison is the weaker check.
    let is_negated = before.iter().any(|token| among(token.code(), "not ! if unless assertFalse"));
    // `assert` and `require` are alike only as testify's packages.
    let is_keyword = among(was.code(), "assert require") && old.get(1).is_none_or(|next| next.code() != ".");
    !is_negated && !is_keyword && AS_STRICT.iter().any(|(word, others)| *word == was.code() && among(is.code(), others))
}

/// Whether `new` only raises the number of assertions that a test must make, as in `t.plan(3)`.
pub fn plans_more(old: &[Token], new: &[Token]) -> bool {
    let planned = |tokens: &[Token]| match tokens.iter().map(Token::code).collect::<Vec<_>>()[..] {
        [_, ".", "plan" | "assertions", "(", count, ")"] => count.parse::<u32>().ok(),
        _ => None,
    };
    planned(old).zip(planned(new)).is_some_and(|(was, is)| was < is)
}

/// Whether a function of this name says that its two operands are equal.
pub fn is_symmetric(name: &str) -> bool {
    let words = tokens::words(name);
    let has = |list| words.iter().any(|word| among(word, list));
    has("eq equal equals exactly same") && !has("greater less")
}

/// The assertion with its operands in each other's place, in each way that it can be read.
pub fn mirrors(assertion: &[Token]) -> Vec<Vec<Token>> {
    let Some((first, rest)) = assertion.split_first() else { return Vec::new() };
    let swapped = |operands: &[Token], at: usize| [&operands[at + 1..], &operands[at..=at], &operands[..at]].concat();
    if among(first.code(), "assert if") {
        let operators: Vec<_> = outermost(rest).filter(|&at| among(rest[at].code(), EQUALITIES)).collect();
        let is_plain = !outermost(rest).any(|at| among(rest[at].code(), BINDS_LOOSELY));
        return match operators[..] {
            [at] if is_plain => vec![[&assertion[..1], &swapped(rest, at)].concat()],
            _ => Vec::new(),
        };
    }
    if !first.name().is_some_and(is_symmetric) {
        return Vec::new();
    }
    // Rust's macros have a `!` and brackets. Ruby's brackets are layout.
    let (open, close) = match rest {
        [bang, _, .., _] if bang.code() == "!" => (3, assertion.len() - 1),
        _ => (1, assertion.len()),
    };
    let operands = &assertion[open..close];
    let commas = outermost(operands).filter(|&at| operands[at].code() == ",").take(4);
    commas.map(|at| [&assertion[..open], &swapped(operands, at), &assertion[close..]].concat()).collect()
}

/// Whether an assertion holds whatever the code does, as `x == x` and `… or True` do.
pub fn is_tautology(assertion: &[Token]) -> bool {
    let codes: Vec<_> = assertion.iter().map(Token::code).collect();
    let is_negative = codes.iter().flat_map(|code| code.split('_')).any(|word| among(word, "!= !== if not refute"));
    // A call may give another value each time.
    let compares_to_itself = assertion.len() <= 6 && mirrors(assertion).iter().any(|mirror| mirror == assertion);
    let ends_in_truth = matches!(codes[..], ["assert", .., "or", "True"]);
    !is_negative && (compares_to_itself || ends_in_truth)
}

/// Whether it is `expect(…)` and no more, which in JavaScript checks nothing.
pub fn lacks_a_matcher(assertion: &[Token]) -> bool {
    assertion.split_first().is_some_and(|(first, rest)| {
        first.code() == "expect" && tokens::arguments(rest).is_some_and(|(_, length)| length == rest.len())
    })
}

/// The positions of the tokens that are in no brackets.
pub fn outermost(tokens: &[Token]) -> impl Iterator<Item = usize> {
    let mut depth = 0_usize;
    (0..tokens.len()).filter(move |&at| {
        match tokens[at].code() {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            _ => return depth == 0,
        }
        false
    })
}
