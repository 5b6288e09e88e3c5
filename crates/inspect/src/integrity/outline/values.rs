//! What variables hold, so that changing `want = 5` alters the assertion on `want`, and extracting a variable does not.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::rc::Rc;

use shipwheel_core::text::{among, fingerprint};

use crate::integrity::suite::identity;
use crate::syntax::{Kind, Token};

/// A longer value is stood for by its digest. Otherwise each assignment could double the next.
const MAX_TOKENS: usize = 300;

pub struct Value {
    /// Its tokens, if it is spelled out or is named as an expectation.
    constant: Option<Vec<Token>>,
    expanded: Vec<Token>,
    spans: Vec<Range<usize>>,
}

/// The variables in scope.
#[derive(Default)]
pub struct Values {
    current: HashMap<Rc<str>, Rc<Value>>,
    /// By the statement at which each name has that value again.
    hidden: BTreeMap<usize, Vec<Hidden>>,
}

struct Hidden {
    name: Rc<str>,
    value: Option<Rc<Value>>,
}

/// Whether a variable or file is named as what a test expects.
pub fn names_expectation(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.contains("expected") || name.starts_with("want") || among(&name, "exp expect golden")
}

/// Whether the token at `at` may be a variable, and is not a field or the name of an argument.
pub fn is_variable(tokens: &[Token], at: usize) -> bool {
    let code = |at: usize| tokens.get(at).map_or("", Token::code);
    let is_member = matches!(code(at.wrapping_sub(1)), "." | "?." | "->" | "::");
    let is_key = matches!(code(at.wrapping_sub(1)), "(" | "," | "{") && matches!(code(at + 1), "=" | ":");
    tokens[at].kind == Kind::Name && !is_member && !is_key
}

impl Values {
    fn read(&self, tokens: &[Token], at: usize) -> Option<&Value> {
        self.current.get(&tokens[at].text).filter(|_| is_variable(tokens, at)).map(Rc::as_ref)
    }

    pub fn reads_any(&self, tokens: &[Token]) -> bool {
        (0..tokens.len()).any(|at| self.read(tokens, at).is_some())
    }

    /// `tokens`, followed by the constants that they read.
    pub fn with_constants(&self, tokens: &[Token]) -> Vec<Token> {
        let constants = (0..tokens.len()).filter_map(|at| self.read(tokens, at)?.constant.as_ref());
        tokens.iter().chain(constants.flatten()).cloned().collect()
    }

    /// Where those constants are set.
    pub fn constants(&self, tokens: &[Token]) -> Vec<Range<usize>> {
        let values = (0..tokens.len()).filter_map(|at| self.read(tokens, at));
        values.filter(|value| value.constant.is_some()).flat_map(|value| value.spans.clone()).collect()
    }

    /// `tokens` with each variable replaced by its value.
    pub fn expand(&self, tokens: &[Token]) -> Vec<Token> {
        let value = |at| self.read(tokens, at).map_or(&tokens[at..=at], |value| &value.expanded);
        (0..tokens.len()).flat_map(value).cloned().collect()
    }

    /// Gives `names` the value of `tokens` until the statement `until`.
    pub fn bind(&mut self, names: &[Token], tokens: &[Token], is_constant: bool, span: Range<usize>, until: usize) {
        let mut spans = self.constants(tokens);
        spans.truncate(MAX_TOKENS);
        spans.push(span);
        let constant = is_constant.then(|| bounded(self.with_constants(tokens)));
        let expanded = bounded(self.expand(tokens));
        for (position, name) in names.iter().enumerate() {
            let mut expanded = expanded.clone();
            expanded.extend((position > 0).then(|| Token::new(Kind::Symbol, &position.to_string())));
            let value = Value { constant: constant.clone(), expanded, spans: spans.clone() };
            let value = self.current.insert(name.text.clone(), Rc::new(value));
            self.hidden.entry(until).or_default().push(Hidden { name: name.text.clone(), value });
        }
    }

    /// Takes in a statement such as `expected.append(1)`.
    pub fn amend(&mut self, tokens: &[Token], span: Range<usize>, until: usize) {
        let is_expectation = tokens.first().and_then(Token::name).is_some_and(names_expectation);
        if is_expectation && self.read(tokens, 0).is_some() {
            self.bind(&tokens[..1], tokens, true, span, until);
        }
    }

    /// Forgets `name` for as long as a parameter has it.
    pub fn hide(&mut self, name: &str, until: usize) {
        if let Some((name, value)) = self.current.remove_entry(name) {
            self.hidden.entry(until).or_default().push(Hidden { name, value: Some(value) });
        }
    }

    /// Ends the scopes that do not reach the statement `at`.
    pub fn leave(&mut self, at: usize) {
        while let Some(scope) = self.hidden.first_entry().filter(|scope| *scope.key() <= at) {
            for Hidden { name, value } in scope.remove().into_iter().rev() {
                match value {
                    Some(value) => self.current.insert(name, value),
                    None => self.current.remove(&name),
                };
            }
        }
    }
}

fn bounded(tokens: Vec<Token>) -> Vec<Token> {
    if tokens.len() > MAX_TOKENS { vec![Token::new(Kind::Literal, &fingerprint(identity(&tokens)))] } else { tokens }
}
