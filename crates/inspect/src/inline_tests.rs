//! The tests that a Rust file keeps beside its code.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use crate::language::Language;

/// Matches an attribute without its white space.
static MARKS_TESTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^#!?\[(cfg\((all\(([^()]*,)?)?test[,)]|[\w:]*(test|test_case|quickcheck|bench)[\](])").unwrap()
});
const MAX_DEPTH: usize = 32;

struct Item {
    /// With the attributes and comments above it.
    span: Range<usize>,
    /// Tells it from its siblings, on either side of a change.
    key: String,
    is_test: bool,
    /// Of a module, `impl` or trait.
    body: Option<Body>,
}

struct Body {
    /// Between the braces.
    span: Range<usize>,
    items: Vec<Item>,
}

/// A file's tokens, without comments.
pub struct Split<'a> {
    pub source: Vec<&'a str>,
    pub tests: Vec<&'a str>,
}

/// The code of `source_from` with the `#[cfg(test)]` and `#[test]` items of `tests_from` in place of its own. Doctests
/// stay with the code. `None` if either does not parse.
pub fn graft(source_from: &str, tests_from: &str) -> Option<String> {
    let source = file(source_from, &parse(source_from)?);
    let tests = file(tests_from, &parse(tests_from)?);
    Some(merged(source_from, &source, tests_from, &tests.items))
}

pub fn split(text: &str) -> Option<Split<'_>> {
    let tree = parse(text)?;
    let mut spans = Vec::new();
    test_spans(&file(text, &tree).items, &mut spans);
    let mut split = Split { source: Vec::new(), tests: Vec::new() };
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        if is_comment(node) || node.byte_range().is_empty() {
            continue;
        }
        if node.child_count() == 0 && node.parent().is_some() {
            let at = spans.partition_point(|span| span.end <= node.start_byte());
            let is_test = spans.get(at).is_some_and(|span| span.contains(&node.start_byte()));
            let tokens = if is_test { &mut split.tests } else { &mut split.source };
            tokens.push(&text[node.byte_range()]);
        }
        let children: Vec<_> = node.children(&mut node.walk()).collect();
        pending.extend(children.into_iter().rev());
    }
    Some(split)
}

fn parse(text: &str) -> Option<tree_sitter::Tree> {
    Language::Rust.parse(text).filter(|tree| !tree.root_node().has_error())
}

fn is_comment(node: Node) -> bool {
    node.kind().ends_with("comment")
}

fn file(text: &str, tree: &tree_sitter::Tree) -> Body {
    Body { span: 0..text.len(), items: items(text, tree.root_node(), 0) }
}

fn items(text: &str, list: Node, depth: usize) -> Vec<Item> {
    let compact = |span: Range<usize>| text[span].split_whitespace().collect::<String>();
    let mut items: Vec<Item> = Vec::new();
    let mut start = None;
    let mut is_marked = false;
    let mut are_all_tests = false;
    for node in list.named_children(&mut list.walk()) {
        let is_inner_comment = is_comment(node) && node.child_by_field_name("inner").is_some();
        let marks_tests = node.kind().ends_with("attribute_item") && MARKS_TESTS.is_match(&compact(node.byte_range()));
        if node.kind() == "attribute_item" || (is_comment(node) && !is_inner_comment) {
            start.get_or_insert(node.start_byte());
            is_marked |= marks_tests;
            continue;
        }
        if let Some(last) = items.last_mut().filter(|_| node.kind() == "empty_statement") {
            last.span.end = node.end_byte();
            continue;
        }
        are_all_tests |= marks_tests;
        let body =
            node.child_by_field_name("body").filter(|body| body.kind() == "declaration_list" && depth < MAX_DEPTH);
        let header = node.start_byte()..body.map_or(node.end_byte(), |body| body.start_byte());
        let name = node.child_by_field_name("name").map_or(header, |name| name.byte_range());
        items.push(Item {
            span: start.take().unwrap_or(node.start_byte())..node.end_byte(),
            key: format!("{} {}", node.kind(), compact(name)),
            is_test: std::mem::take(&mut is_marked) || are_all_tests,
            body: body.map(|body| Body {
                span: body.start_byte() + 1..body.end_byte() - 1,
                items: self::items(text, body, depth + 1),
            }),
        });
    }
    items
}

fn test_spans(items: &[Item], spans: &mut Vec<Range<usize>>) {
    for item in items {
        match &item.body {
            _ if item.is_test => spans.push(item.span.clone()),
            Some(body) => test_spans(&body.items, spans),
            None => {}
        }
    }
}

/// Test items keep their place before the code that followed them, since a macro must be defined before its use.
fn merged(source_text: &str, source: &Body, tests_text: &str, theirs: &[Item]) -> String {
    let mut before = vec![String::new(); source.items.len()];
    let mut partners: Vec<Option<&Item>> = vec![None; source.items.len()];
    let mut waiting = String::new();
    for item in theirs {
        let mut candidates = source.items.iter().zip(&partners);
        let at = candidates.position(|(ours, taken)| !ours.is_test && taken.is_none() && ours.key == item.key);
        match at.filter(|_| !item.is_test) {
            Some(at) => {
                partners[at] = Some(item);
                before[at] = std::mem::take(&mut waiting);
            }
            None => waiting += &tests_in(tests_text, item),
        }
    }
    let mut text = String::new();
    let mut copied = source.span.start;
    for (at, item) in source.items.iter().enumerate() {
        text += &source_text[copied..item.span.start];
        text += &before[at];
        copied = item.span.end;
        match &item.body {
            _ if item.is_test => {}
            Some(body) => {
                let theirs = partners[at].and_then(|partner| partner.body.as_ref()).map_or(&[][..], |body| &body.items);
                text += &source_text[item.span.start..body.span.start];
                text += &merged(source_text, body, tests_text, theirs);
                copied = body.span.end;
            }
            None => text += &source_text[item.span.clone()],
        }
    }
    text += &source_text[copied..source.span.end];
    if !waiting.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text + &waiting
}

/// The item if it is a test, or the tests in it if it is a module.
fn tests_in(text: &str, item: &Item) -> String {
    if item.is_test {
        return format!("{}\n", &text[item.span.clone()]);
    }
    let Some(body) = item.body.as_ref().filter(|_| item.key.starts_with("mod_item")) else { return String::new() };
    let tests: String = body.items.iter().map(|inner| tests_in(text, inner)).collect();
    if tests.is_empty() { tests } else { format!("{}\n{tests}}}\n", &text[item.span.start..body.span.start]) }
}
