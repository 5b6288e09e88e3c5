//! What an assertion claims, so that `assertTrue(x == null)` may become `assertNull(x)`.

use shipwheel_core::text::among;

use super::respelling::outermost;
use super::suite::identity;
use crate::language::Language;
use crate::syntax::{Kind, Token, tokens};

/// Parentheses are layout, so beside one of these there is no telling what a comparison's operands are.
const BINDS_LOOSELY: &str = "! & && | || ? : := = < > <= >= and or not if for lambda let";
const COMPARISONS: &str = "== != is in instanceof";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Relation {
    True,
    Equal,
    Identical,
    Member,
    Instance,
    Throws,
}

#[derive(Clone, Hash)]
pub struct Claim {
    relation: Relation,
    is_negated: bool,
    pub operands: Vec<Vec<Token>>,
}

impl Claim {
    /// `None` for an unknown form, and for languages such as JavaScript, whose libraries disagree on what is equal.
    pub fn of(assertion: &[Token], language: Language) -> Option<Claim> {
        if !matches!(language, Language::Go | Language::Java | Language::Python | Language::Rust) {
            return None;
        }
        let (first, rest) = assertion.split_first()?;
        match first.code() {
            // Its block fails the test.
            "if" => Some(of_condition(rest, language).negated()),
            "assert" if language == Language::Python => Some(of_condition(rest, language)),
            "assertThrows" => of_throws(rest),
            _ => of_call(assertion, language),
        }
    }

    pub fn throws(class: &[Token], call: &[Token]) -> Claim {
        Claim::new(Relation::Throws, &[class, call])
    }

    /// A weaker claim that follows from this one.
    pub fn consequence(&self) -> Option<Claim> {
        let is_identity = self.relation == Relation::Identical && !self.is_negated;
        is_identity.then(|| Claim { relation: Relation::Equal, ..self.clone() })
    }

    fn new(relation: Relation, operands: &[&[Token]]) -> Claim {
        let mut operands: Vec<_> = operands.iter().map(|operand| operand.to_vec()).collect();
        if matches!(relation, Relation::Equal | Relation::Identical) {
            operands.sort_by_cached_key(|operand| identity(operand));
        }
        Claim { relation, is_negated: false, operands }
    }

    fn negated(self) -> Claim {
        Claim { is_negated: !self.is_negated, ..self }
    }
}

/// A call, or a chain of them such as `assertThat(a).isEqualTo(b)`.
fn of_call(assertion: &[Token], language: Language) -> Option<Claim> {
    let mut name = String::new();
    let mut operands = Vec::new();
    let mut rest = assertion;
    while let Some(token) = rest.first() {
        let mut length = 1;
        if token.code() == "(" {
            let (arguments, with_brackets) = tokens::arguments(rest)?;
            operands.extend(arguments);
            length = with_brackets;
        } else if !among(token.code(), ". ! self assertThat") {
            name += &token.name()?.to_lowercase();
        }
        rest = &rest[length..];
    }
    // testify takes the test first.
    if language == Language::Go && operands.first().is_some_and(|first| is_word(first, "t tb b")) {
        operands.remove(0);
    }
    let is_bare = name == "assert" && language == Language::Rust;
    let name = name.trim_start_matches("require").trim_start_matches("assert").trim_start_matches('_');
    let nothing = [Token::new(Kind::Name, "null")];
    Some(match (name, &operands[..]) {
        (_, [a]) if is_bare => of_condition(a, language),
        ("true" | "istrue", [a]) => of_condition(a, language),
        ("false" | "isfalse", [a]) => of_condition(a, language).negated(),
        ("null" | "nil" | "isnull" | "isnone" | "noerror", [a]) => equal(a, &nothing, language),
        ("notnull" | "notnil" | "isnotnull" | "isnotnone" | "error", [a]) => equal(a, &nothing, language).negated(),
        ("equal" | "equals" | "eq" | "isequalto", [a, b]) => equal(a, b, language),
        ("notequal" | "notequals" | "ne" | "isnotequalto", [a, b]) => equal(a, b, language).negated(),
        ("is" | "same", [a, b]) => identical(a, b, language),
        ("isnot" | "notsame", [a, b]) => identical(a, b, language).negated(),
        ("len", [a, length]) => equal(&length_of(a), length, language),
        ("in", [a, b]) => Claim::new(Relation::Member, &[a, b]),
        ("notin", [a, b]) => Claim::new(Relation::Member, &[a, b]).negated(),
        ("isinstance" | "isinstanceof", [a, class]) | ("instanceof", [class, a]) => {
            Claim::new(Relation::Instance, &[a, class_name(class)])
        }
        _ => return None,
    })
}

/// The arguments of `assertThrows(A.class, () -> call())`, where the lambda's body follows the closing bracket.
fn of_throws(rest: &[Token]) -> Option<Claim> {
    let (arguments, length) = tokens::arguments(rest)?;
    let [class, lambda] = arguments[..] else { return None };
    is_word(lambda, "->").then(|| Claim::throws(class_name(class), &rest[length..]))
}

/// The claim that an expression is true.
fn of_condition(condition: &[Token], language: Language) -> Claim {
    let operators = outermost(condition).filter(|&at| {
        let code = condition[at].code();
        condition[at].kind == Kind::Symbol && (among(code, BINDS_LOOSELY) || among(code, COMPARISONS))
    });
    let operators: Vec<_> = operators.collect();
    let (Some(&first), Some(&last)) = (operators.first(), operators.last()) else {
        return of_predicate(condition, language);
    };
    let left = &condition[..first];
    let right = &condition[last + 1..];
    match condition[first..=last].iter().map(Token::code).collect::<Vec<_>>()[..] {
        ["!" | "not"] if left.is_empty() => of_predicate(right, language).negated(),
        ["=="] if language == Language::Java => identical(left, right, language),
        ["!="] if language == Language::Java => identical(left, right, language).negated(),
        ["=="] => equal(left, right, language),
        ["!="] => equal(left, right, language).negated(),
        ["is"] => identical(left, right, language),
        ["is", "not"] => identical(left, right, language).negated(),
        ["in"] => Claim::new(Relation::Member, &[left, right]),
        ["not", "in"] => Claim::new(Relation::Member, &[left, right]).negated(),
        ["instanceof"] => Claim::new(Relation::Instance, &[left, right]),
        _ => Claim::new(Relation::True, &[condition]),
    }
}

/// The same for an expression without a comparison or a connective, such as `a.equals(b)`.
fn of_predicate(predicate: &[Token], language: Language) -> Claim {
    let last_name = outermost(predicate).last().unwrap_or(0);
    let (callee, brackets) = predicate.split_at((last_name + 1).min(predicate.len()));
    let arguments = tokens::arguments(brackets).filter(|&(_, length)| length == brackets.len());
    match (callee, arguments.as_ref().map(|(arguments, _)| &arguments[..])) {
        ([name], Some([a, class])) if name.code() == "isinstance" => Claim::new(Relation::Instance, &[a, class]),
        ([a @ .., _, name], Some([b])) if name.code() == "equals" && language == Language::Java => {
            equal(a, b, language)
        }
        _ => Claim::new(Relation::True, &[predicate]),
    }
}

fn equal(a: &[Token], b: &[Token], language: Language) -> Claim {
    for (value, other) in [(a, b), (b, a)] {
        // Python's `True` is left out, since much that is true there does not equal it.
        if language != Language::Python && is_word(value, "true false") {
            let claim = of_condition(other, language);
            return if is_word(value, "true") { claim } else { claim.negated() };
        }
        if is_word(value, "null nil None") {
            return Claim::new(Relation::Equal, &[other]);
        }
    }
    Claim::new(Relation::Equal, &[a, b])
}

/// With a constant on one side, identity is equality.
fn identical(a: &[Token], b: &[Token], language: Language) -> Claim {
    let is_number = |value: &[Token]| matches!(value, [token] if token.code().parse::<f64>().is_ok());
    if [a, b].iter().any(|value| is_number(value) || is_word(value, "null nil None")) {
        return equal(a, b, language);
    }
    Claim::new(Relation::Identical, &[a, b])
}

fn is_word(tokens: &[Token], words: &str) -> bool {
    matches!(tokens, [token] if among(token.code(), words))
}

fn length_of(value: &[Token]) -> Vec<Token> {
    let call = [Token::new(Kind::Name, "len"), Token::new(Kind::Symbol, "(")];
    [&call, value, &[Token::new(Kind::Symbol, ")")]].concat()
}

/// `A` for Java's `A.class`.
fn class_name(class: &[Token]) -> &[Token] {
    match class {
        [name @ .., _, last] if last.code() == "class" => name,
        _ => class,
    }
}
