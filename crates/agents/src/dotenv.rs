//! Reads `.env` files. The libraries for this expand `$NAME` from the process's own environment, and lose a line that
//! they cannot parse, whose secret must still be redacted.

/// One `NAME=value`, or a line that should have been one.
pub(crate) struct Entry {
    pub line: usize,
    pub name: String,
    /// Without its quotes. A `$` that must not be expanded is held as [`LITERAL_DOLLAR`].
    template: String,
    pub fault: Option<Fault>,
}

/// Why a shell would not read an entry as a plain value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Syntax,
    Command,
}

/// Decoded text has no NUL, so one can carry a quoted `$` past the expansion.
const LITERAL_DOLLAR: char = '\0';

impl Entry {
    /// The value as a loader reads it that expands nothing.
    pub fn literal(&self) -> String {
        self.template.trim().replace(LITERAL_DOLLAR, "$")
    }

    /// The value with `$NAME`, `${NAME}` and `${NAME:-default}` replaced as a shell would.
    pub fn expanded<'a>(&self, lookup: impl Fn(&str) -> Option<&'a str>) -> String {
        let mut parts = self.template.split('$');
        let mut expanded = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let name_ends = part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(part.len());
            let braced = part.strip_prefix('{').and_then(|inner| inner.split_once('}'));
            let (reference, rest) = braced.unwrap_or(part.split_at(name_ends));
            let (name, default) = reference.split_once(":-").unwrap_or((reference, ""));
            expanded += if name.is_empty() { "$" } else { lookup(name).unwrap_or(default) };
            expanded += rest;
        }
        expanded.trim().replace(LITERAL_DOLLAR, "$")
    }
}

pub(crate) fn entries(text: &str) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut rest = text;
    let mut line = 1;
    while !rest.is_empty() {
        let first = first_line(rest);
        let mut used = first.len();
        let is_blank = first.trim().is_empty() || first.trim_start().starts_with('#');
        match first.split_once('=') {
            _ if is_blank => {}
            None => {
                entries.push(Entry { line, name: String::new(), template: String::new(), fault: Some(Fault::Syntax) })
            }
            Some((before, _)) => {
                let name = before.split_whitespace().last().unwrap_or_default().to_owned();
                let value = Value::read(&rest[before.len() + 1..]);
                used = before.len() + 1 + value.length;
                entries.push(Entry { line, name, template: value.template, fault: value.fault });
            }
        }
        line += rest[..used].matches('\n').count();
        rest = &rest[used..];
    }
    entries
}

fn first_line(text: &str) -> &str {
    text.split_inclusive('\n').next().unwrap_or_default()
}

#[derive(Default)]
struct Value {
    template: String,
    fault: Option<Fault>,
    /// The bytes that it takes in the file, to the end of its last line.
    length: usize,
}

impl Value {
    /// Reads the value at the start of `text`. One in quotes may span lines.
    fn read(text: &str) -> Value {
        let mut value = Value { length: text.len(), ..Value::default() };
        let mut chars = text.char_indices().peekable();
        let mut quote = None;
        let mut after_space = false;
        while let Some((at, c)) = chars.next() {
            let next = chars.peek().map(|(_, next)| *next);
            let ends = quote.is_none() && (c == '\n' || (c == '#' && after_space));
            if ends {
                value.length = at + first_line(&text[at..]).len();
                return value;
            }
            if after_space && !c.is_whitespace() && !value.template.trim().is_empty() {
                value.fault.get_or_insert(Fault::Syntax);
            }
            after_space = quote.is_none() && c.is_whitespace();
            let opens_value = value.template.trim().is_empty();
            match (quote, c) {
                (Some(open), _) if open == c => quote = None,
                (None, '"' | '\'') if opens_value || first_line(&text[at + 1..]).contains(c) => quote = Some(c),
                (Some('\''), _) => value.push_literal(c),
                (_, '\\') if next.is_some_and(|next| "$`\"\\".contains(next)) => {
                    chars.next().into_iter().for_each(|(_, escaped)| value.push_literal(escaped));
                }
                _ => {
                    if c == '`' || (c == '$' && next == Some('(')) {
                        value.fault = Some(Fault::Command);
                    } else if quote.is_none() && (c == '"' || c == '\'') {
                        value.fault.get_or_insert(Fault::Syntax);
                    }
                    value.template.push(c);
                }
            }
        }
        if quote.is_none() {
            return value;
        }
        // A quote that is never closed must not swallow the entries below it.
        let line = first_line(text);
        let template = line.trim().trim_start_matches(['"', '\'']).to_owned();
        Value { template, fault: Some(Fault::Syntax), length: line.len() }
    }

    fn push_literal(&mut self, c: char) {
        self.template.push(if c == '$' { LITERAL_DOLLAR } else { c });
    }
}
