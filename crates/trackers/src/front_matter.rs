//! The `key: value` block at the top of an issue.
//!
//! People do not write it as strict YAML, which reads `depends_on: #3` as an empty value, `09` as a bad number and
//! `title: Fix: the parser` as an error. So plain values are taken as typed, and only quoted text goes to a YAML reader.

use shipwheel_core::outline::label;

/// One key and its values: one for text, any number for a list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Field {
    /// In lower-case words: `blockedBy` and `blocked_by` are both `blocked by`.
    pub key: String,
    pub values: Vec<String>,
    /// It was written as a list, so a comma inside a value separates nothing.
    pub is_list: bool,
}

impl Field {
    pub fn new(key: impl Into<String>, values: Vec<String>) -> Self {
        Self { key: key.into(), values, is_list: false }
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct BadFrontMatter {
    line: usize,
    cause: &'static str,
}

/// The fields at the top of `text`, if it has any, and the rest of it.
pub fn split(text: &str) -> Result<(Vec<Field>, &str), BadFrontMatter> {
    let start = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let first_line = text[..text.len() - start.len()].matches('\n').count() + 1;
    let (fence, inside) = start.split_once('\n').map_or(("", ""), |(fence, inside)| (fence.trim_end(), inside));
    let separator = match fence {
        "---" => ':',
        "+++" => '=',
        _ => return Ok((Vec::new(), text)),
    };
    let mut lines = Vec::new();
    let mut read = 0;
    let mut closed = false;
    for line in inside.split_inclusive('\n') {
        read += line.len();
        closed = line.trim_end() == fence || line.trim_end() == "...";
        if closed {
            break;
        }
        lines.push(line.trim_end());
    }
    let starts_with_key = lines.iter().find(|line| !line.is_empty()).is_some_and(|l| entry(l, separator).is_some());
    if !closed && starts_with_key {
        return Err(BadFrontMatter { line: first_line, cause: "the front matter is never closed" });
    }
    let is_meant = starts_with_key || !lines.contains(&"");
    match closed.then(|| fields(&lines, separator, first_line + 1)) {
        Some(Ok(fields)) if is_meant || !fields.is_empty() => Ok((fields, &inside[read..])),
        Some(Err(error)) if is_meant => Err(error),
        // Text after a horizontal rule.
        _ => Ok((Vec::new(), text)),
    }
}

/// The first value under any of `keys`, which are in order of preference.
pub fn first<'a>(fields: &'a [Field], keys: &[&str]) -> Option<&'a str> {
    let value = |key: &&str| fields.iter().filter(|field| field.key == *key).find_map(|field| field.values.first());
    keys.iter().find_map(value).map(String::as_str)
}

fn entry(line: &str, separator: char) -> Option<(&str, &str)> {
    let (key, value) = line.split_once([separator, '：'])?;
    let key = key.trim().trim_matches(['"', '\'']);
    let is_name = key.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_alphanumeric() || "_-. ".contains(c))
        && key.split(' ').nth(3).is_none();
    is_name.then(|| (key, value.trim()))
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn is_comment(line: &str) -> bool {
    line.trim_start().strip_prefix('#').is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
}

fn fields(lines: &[&str], separator: char, first_line: usize) -> Result<Vec<Field>, BadFrontMatter> {
    let mut fields: Vec<Field> = Vec::new();
    let mut at = 0;
    while let Some(line) = lines.get(at) {
        let bad = move |cause| BadFrontMatter { line: first_line + at, cause };
        at += 1;
        if line.is_empty() || is_comment(line) {
            continue;
        }
        let (key, value) = entry(line, separator).ok_or(bad("the front matter needs `key: value` here"))?;
        let continues = |next: &&&str| {
            next.is_empty() || indent(next) > indent(line) || next.trim_start().starts_with(['-', ']', '#'])
        };
        let more = &lines[at..at + lines[at..].iter().take_while(continues).count()];
        at += more.len();
        let field =
            Field { key: key_words(key), values: values(value, more).map_err(bad)?, is_list: value.starts_with('[') };
        if field.key == "id" && !field.values.is_empty() && first(&fields, &["id"]).is_some() {
            return Err(bad("the front matter gives `id` twice"));
        }
        fields.push(field);
    }
    Ok(fields)
}

/// A key in lower-case words, whether it was written in snake, kebab or camel case.
fn key_words(key: &str) -> String {
    let mut spaced = String::with_capacity(key.len() + 2);
    for c in key.chars() {
        if c.is_ascii_uppercase() && spaced.ends_with(|last: char| last.is_ascii_lowercase()) {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    label(&spaced)
}

fn values(value: &str, more: &[&str]) -> Result<Vec<String>, &'static str> {
    if value.starts_with(['|', '>']) && value.len() <= 3 {
        return Ok(vec![more.iter().map(|line| line.trim()).collect::<Vec<_>>().join("\n")]);
    }
    let value = if is_comment(value) { "" } else { value };
    let more = more.iter().map(|line| line.trim()).filter(|line| !line.is_empty() && !is_comment(line));
    let mut entries = vec![value.to_owned()];
    for line in more {
        let is_open = entries.last().is_some_and(|last| last.starts_with(['[', '{', '"', '\'']));
        match (line.strip_prefix("- "), entries.last_mut()) {
            (Some(item), _) if value.is_empty() => entries.push(item.trim().into()),
            (None, Some(last)) if is_open || entry(line, ':').is_none() || !value.is_empty() => {
                *last = if last.is_empty() { line.into() } else { std::mem::take(last) + " " + line };
            }
            _ => entries.push(line.into()),
        }
    }
    let mut values = Vec::new();
    for text in &entries {
        match list_items(text)? {
            Some(items) => values.extend(items.into_iter().map(scalar).collect::<Result<Vec<_>, _>>()?),
            None => values.push(scalar(text)?),
        }
    }
    values.retain(|value| !value.is_empty());
    Ok(values)
}

/// The items of `[a, b]`. Text such as `[bug] Crash on start` is not a list.
fn list_items(text: &str) -> Result<Option<Vec<&str>>, &'static str> {
    if !text.starts_with(['[', '{']) {
        return Ok(None);
    }
    let mut items = Vec::new();
    let mut start = 1;
    let mut depth = 0;
    let mut at = 0;
    while let Some(byte) = text.as_bytes().get(at) {
        match byte {
            b'"' | b'\'' if text[start.min(at)..at].trim().is_empty() => at += quoted_len(&text[at..])? - 1,
            b'[' | b'{' => depth += 1,
            b']' | b'}' if depth > 1 => depth -= 1,
            b']' | b'}' => {
                items.push(text[start..at].trim());
                let rest = text[at + 1..].trim();
                return Ok((rest.is_empty() || is_comment(rest)).then_some(items));
            }
            b',' if depth == 1 => {
                items.push(text[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
        at += 1;
    }
    Err("a bracket in the front matter is never closed")
}

/// The length of the quoted text that `text` starts with, quotes included.
fn quoted_len(text: &str) -> Result<usize, &'static str> {
    let bytes = text.as_bytes();
    let mut at = 1;
    while let Some(&byte) = bytes.get(at) {
        match (bytes[0], byte) {
            (b'"', b'\\') => at += 1,
            (b'\'', b'\'') if bytes.get(at + 1) == Some(&b'\'') => at += 1,
            (quote, _) if quote == byte => return Ok(at + 1),
            _ => {}
        }
        at += 1;
    }
    Err("a quote in the front matter is never closed")
}

fn scalar(text: &str) -> Result<String, &'static str> {
    if !text.starts_with(['"', '\'']) {
        let plain = text.split(" # ").next().unwrap_or_default().trim();
        return Ok(if matches!(plain, "null" | "Null" | "NULL" | "~") { String::new() } else { plain.into() });
    }
    let (quoted, rest) = text.split_at(quoted_len(text)?);
    let inner = &quoted[1..quoted.len() - 1];
    if !rest.trim().is_empty() && !is_comment(rest) {
        Ok(text.into())
    } else if inner.contains(['\\', '\'']) {
        serde_saphyr::from_str(quoted).map_err(|_| "quoted text in the front matter has a bad escape")
    } else {
        Ok(inner.into())
    }
}
