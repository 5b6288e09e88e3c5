//! JUnit XML. No schema binds its writers, so this asks for little more than `testcase` elements.

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use shipwheel_core::events::TestStatus;

use crate::case::Case;

pub struct TestCase {
    /// Its class, or else its suite.
    pub group: String,
    /// `file` is as the report gives it.
    pub case: Case,
}

#[derive(Default)]
struct Suite {
    name: String,
    file: Option<String>,
}

#[derive(Default)]
struct Parser {
    has_root: bool,
    depth: usize,
    suites: Vec<Suite>,
    open: Option<TestCase>,
    in_failure: bool,
    finished: Vec<TestCase>,
}

pub fn parse(text: &str) -> Result<Vec<TestCase>, String> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let mut parser = Parser::default();
    loop {
        match reader.read_event().map_err(|why| why.to_string())? {
            Event::Start(element) => parser.start(&element),
            Event::End(element) => parser.end(element.local_name().as_ref()),
            Event::Text(text) => parser.text(&text),
            Event::CData(text) => parser.text(&text),
            Event::GeneralRef(name) => parser.text(&unescaped(&format!("&{};", &*name))),
            Event::Eof if parser.depth > 0 => return Err("it ends in the middle".into()),
            Event::Eof if !parser.has_root => return Err("it has no `testsuite` element".into()),
            Event::Eof => return Ok(parser.finished),
            _ => {}
        }
    }
}

impl Parser {
    fn start(&mut self, element: &BytesStart) {
        self.depth += 1;
        let attribute = |name: &str| {
            let value = unescaped(&element.try_get_attribute(name).ok()??.value);
            Some(value).filter(|value| !value.is_empty())
        };
        match (element.local_name().as_ref(), &mut self.open) {
            ("testsuite" | "testsuites", _) => {
                self.has_root = true;
                let file = attribute("file").or_else(|| attribute("filepath"));
                self.suites.push(Suite { name: attribute("name").unwrap_or_default(), file });
            }
            ("testcase", _) => {
                let status = match attribute("status").as_deref() {
                    Some("notrun" | "disabled" | "skipped") => TestStatus::Skipped,
                    Some("fail" | "failed") => TestStatus::Failed,
                    _ => TestStatus::Passed,
                };
                let mut case = Case::new(attribute("name").unwrap_or_default(), status);
                case.file = attribute("file").or_else(|| self.suites.iter().rev().find_map(|suite| suite.file.clone()));
                let group = attribute("classname").or_else(|| self.suites.last().map(|suite| suite.name.clone()));
                self.open = Some(TestCase { group: group.unwrap_or_default(), case });
            }
            ("failure" | "error", Some(TestCase { case, .. })) => {
                case.status = TestStatus::Failed;
                case.message.extend(attribute("message").map(|message| message + "\n"));
                self.in_failure = true;
            }
            ("skipped", Some(TestCase { case, .. })) => case.status = case.status.max(TestStatus::Skipped),
            _ => {}
        }
    }

    fn end(&mut self, name: &str) {
        self.depth = self.depth.saturating_sub(1);
        match name {
            "testsuite" | "testsuites" => drop(self.suites.pop()),
            "testcase" => self.finished.extend(self.open.take()),
            "failure" | "error" => self.in_failure = false,
            _ => {}
        }
    }

    fn text(&mut self, text: &str) {
        if let Some(open) = self.open.as_mut().filter(|_| self.in_failure) {
            open.case.message.push_str(text);
        }
    }
}

/// Some writers leave a bare `&`, or escape a character that XML forbids.
fn unescaped(text: &str) -> String {
    unescape(text).map_or_else(|_| text.to_owned(), String::from)
}
