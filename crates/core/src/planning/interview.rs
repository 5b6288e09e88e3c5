//! The interview behind `clarify` and `prd`: one question at a time, until the agent or the person has had enough.

use schemars::JsonSchema;
use serde::Deserialize;

use super::unfenced;
use crate::events::{Event, Question, QuestionKind};
use crate::outline::{self, Kind, Style};
use crate::role::Role;

/// After each this many questions, the person is asked whether to go on.
const CHECKPOINT: usize = 8;
const STOP_WORDS: [&str; 8] =
    ["enough", "start design", "start designing", "start the design", "够了", "开始设计", "夠了", "開始設計"];
const REFUSALS: [&str; 9] = ["no", "n", "nope", "stop", "不", "否", "不用", "不了", "不用了"];
/// Words around a stop word that leave it one.
const FILLERS: [&str; 14] =
    ["ok", "okay", "that's", "thats", "that", "is", "let's", "lets", "please", "now", "thanks", "好", "好了", "谢谢"];
const ASIDES: &str = "btw|incidentally|as an aside|side note|side question|one more thing|one other thing|another question|\
    second question|two questions|on another note|on a separate note|while we're at it|while we are at it|顺便|顺带|順便|对了，";
const INTERROGATIVES: [&str; 6] = ["what", "which", "who", "how", "when", "where"];
const BULLET: &str = "- ";
/// How a sentence starts that only offers more choices for the question before it.
const ALTERNATIVES: [&str; 7] = ["or", "for example", "for instance", "还是", "或者", "例如", "比如"];
/// How a second request starts, after the question.
const ADDITIONS: [&str; 8] = ["also", "and", "additionally", "ps", "p s", "另外", "还有", "此外"];
/// What follows ", and" when a second question is joined to the first, under one question mark.
const SECOND_OPENINGS: [&str; 9] = ["should", "do", "does", "is", "are", "can", "will", "would", "also"];
const CHINESE_JOINTS: [&str; 4] = ["，另外", "，还有", "，以及", "，此外"];

#[derive(Clone, Debug, Default)]
pub struct Interview {
    pub is_open: bool,
    /// Whatever the person brought unasked, oldest first.
    pub ideas: Vec<String>,
    /// Kept when the interview closes, as a later one builds on them.
    pub exchanges: Vec<Exchange>,
    unanswered: Option<Question>,
    since_checkpoint: usize,
    is_stopped: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exchange {
    /// Empty for a second answer to the question before.
    pub question: String,
    pub answer: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    AskPerson(Question),
    /// With `must_conclude`, only the document will do.
    AskAgent {
        must_conclude: bool,
    },
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct InterviewVerdict {
    pub question: Option<String>,
    pub document: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    Question(Question),
    Document(String),
}

impl Interview {
    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::Pitched { idea } => {
                self.is_open = true;
                self.ideas.extend(idea.clone());
            }
            _ if !self.is_open => {}
            Event::Asked { question } if question.kind == QuestionKind::Interview => {
                self.unanswered = Some(question.clone());
            }
            Event::Answered { text } => self.take_answer(text),
            Event::Written { role: Role::Clarify | Role::Prd, .. } => {
                self.is_open = false;
                self.unanswered = None;
                self.since_checkpoint = 0;
                self.is_stopped = false;
            }
            _ => {}
        }
    }

    fn take_answer(&mut self, text: &str) {
        let question = self.unanswered.take().map(|question| question.text);
        if question.is_some() && self.since_checkpoint >= CHECKPOINT {
            self.is_stopped |= clauses(text).next().is_some_and(|first| REFUSALS.contains(&first.as_str()));
            self.since_checkpoint = 0;
        } else if question.is_some() {
            self.since_checkpoint += 1;
        }
        self.is_stopped |= is_stop(text);
        self.exchanges.push(Exchange { question: question.unwrap_or_default(), answer: text.into() });
    }

    pub fn next(&self) -> Next {
        match &self.unanswered {
            Some(question) => Next::AskPerson(question.clone()),
            None if self.since_checkpoint >= CHECKPOINT && !self.is_stopped => Next::AskPerson(question(format!(
                "That makes {CHECKPOINT} questions. Go on? Answer yes for more, or no to have it written with what is known."
            ))),
            None => Next::AskAgent { must_conclude: self.is_stopped },
        }
    }
}

impl InterviewVerdict {
    /// What the person gets to see, or what the agent has to correct first.
    pub fn accept(self, must_conclude: bool) -> Result<Reply, String> {
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        match (given(self.question), given(self.document)) {
            (None, Some(document)) => Ok(Reply::Document(unfenced(&document).into())),
            (_, Some(document)) if must_conclude => Ok(Reply::Document(unfenced(&document).into())),
            (_, None) if must_conclude => Err("the owner has ended the interview, so give the `document` now".into()),
            (Some(text), None) if is_bundle(&text) => {
                Err("it asks more than one thing; ask the one that matters most, with one question mark and no aside"
                    .into())
            }
            (Some(text), None) => Ok(Reply::Question(question(text.trim().into()))),
            _ => Err("give either a `question` or the `document`".into()),
        }
    }
}

fn question(text: String) -> Question {
    Question { kind: QuestionKind::Interview, text, choices: Vec::new() }
}

/// A stop word counts as a clause of its own at the end, so "10 MB is enough" is only an answer.
fn is_stop(answer: &str) -> bool {
    clauses(answer).last().is_some_and(|last| STOP_WORDS.contains(&last.as_str()))
}

/// Each clause that says something, in lower case and without the fillers at its ends.
fn clauses(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| ",.;:!\n—，。；：！、".contains(c)).filter_map(|clause| {
        let clause = clause.to_lowercase().replace('’', "'");
        let words = clause.split_whitespace().map(|word| word.trim_matches(|c: char| "\"'“”「」吧".contains(c)));
        let mut words: Vec<_> = words.skip_while(|word| FILLERS.contains(word)).collect();
        while words.pop_if(|word| FILLERS.contains(word)).is_some() {}
        Some(words.join(" ")).filter(|clause| !clause.is_empty())
    })
}

fn is_bundle(question: &str) -> bool {
    let text = own_words(question).replace('’', "'");
    let sentences = sentences(&text);
    let first = sentences.iter().position(|sentence| sentence.ends_with(['?', '？']));
    let Some(at) = first.or(sentences.len().checked_sub(1)) else { return false };
    let (asking, after) = (sentences[at].to_lowercase(), &sentences[at + 1..]);
    let asks_again = |sentence: &&str| match sentence.ends_with(['?', '？']) {
        true => !opens_with(sentence, &ALTERNATIVES),
        // "Also the archived ones" is a choice.
        false => opens_with(sentence, &ADDITIONS) && (!sentence.starts_with(BULLET) || sentence.contains([',', '，'])),
    };
    let is_unmarked_list = first.is_none() && sentences.iter().filter(|it| opens_with(it, &INTERROGATIVES)).count() > 1;
    after.iter().any(asks_again) || is_unmarked_list || joins_two(&asking) || has_aside(&text.to_lowercase())
}

fn joins_two(asking: &str) -> bool {
    // "Should it show the total and how many failed?" asks one thing.
    let is_open = opens_with(asking, &INTERROGATIVES);
    let mut joints =
        asking.match_indices(" and ").map(|(at, and)| (asking[..at].ends_with(','), &asking[at + and.len()..]));
    CHINESE_JOINTS.iter().any(|joint| asking.contains(joint))
        || joints.any(|(has_comma, rest)| {
            (has_comma || is_open) && opens_with(rest, &INTERROGATIVES)
                || has_comma && opens_with(rest, &SECOND_OPENINGS)
        })
}

fn has_aside(text: &str) -> bool {
    // "Limited by the way that it reads" is none.
    let is_set_off = |(at, words): (usize, &str)| {
        !text[..at].trim_end_matches(' ').ends_with(char::is_alphanumeric)
            || !text[at + words.len()..].trim_start_matches(' ').starts_with(char::is_alphanumeric)
    };
    ASIDES.split('|').any(|aside| text.contains(aside)) || text.match_indices("by the way").any(is_set_off)
}

fn opens_with(sentence: &str, openings: &[&str]) -> bool {
    let start = outline::label(sentence) + " ";
    openings.iter().any(|word| start.strip_prefix(word).is_some_and(|rest| !word.is_ascii() || rest.starts_with(' ')))
}

/// Each with the mark that ends it.
fn sentences(text: &str) -> Vec<&str> {
    let (mut sentences, mut start) = (Vec::new(), 0);
    for (at, mark) in text.match_indices(['?', '？', '.', '。', '\n']) {
        let end = at + mark.len();
        let ends = text[end..].chars().next().is_none_or(|next| match mark {
            "." => next.is_whitespace(),
            // A mark before a small letter belongs to a URL, and one before a closing quote to a quotation.
            "?" => next.is_whitespace() || ")）".contains(next) || next.is_alphabetic() && !next.is_ascii_lowercase(),
            "？" => !"？\"”」』".contains(next),
            _ => true,
        });
        if ends {
            sentences.push(text[start..end].trim());
            start = end;
        }
    }
    sentences.retain(|sentence| sentence.contains(char::is_alphanumeric));
    sentences
}

/// The text less its code, in which a question mark asks nothing. Each block ends with a line break.
fn own_words(markdown: &str) -> String {
    let lines = outline::blocks(markdown).into_iter().map(|mut block| {
        for (code, _) in block.spans.iter().rev().filter(|(_, style)| *style == Style::Code) {
            block.text.replace_range(code.clone(), "x");
        }
        format!("{}{}\n", if matches!(block.kind, Kind::Item(_)) { BULLET } else { "" }, block.text)
    });
    lines.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_question_passes_with_its_context_options_and_code() {
        let single = [
            "Which format do you want?",
            "`parse()?` fails on https://x.test/a?b=1, and what it returns is lost. Should it retry?\n\n1. Yes, twice\n2. No",
            "Should it cover cards and boards? I would start with cards. Android can wait.",
            "The dialog says \"Are you sure?\" today. Should it stay?",
            "导出给谁用？例如财务或客服。",
            "Name the file format.",
            "Should it be CSV? Or JSON?",
            "Size is limited by the way that it reads. Is 10 MB enough?",
            "Should it show the total and how many failed?",
            "Which cards?\n- Open ones\n- Also archived ones",
            "现在会提示「确定吗？」。保留它吗？还是去掉？",
        ];
        single.into_iter().for_each(|text| assert!(!is_bundle(text), "{text}"));
    }

    #[test]
    fn a_second_question_or_an_aside_is_a_bundle() {
        let bundles = [
            "Which format? Who reads it?",
            "1. **Which format?**\n2. How large?",
            "Which format, and who reads it?",
            "Which format and who reads it?",
            "Which format?Who reads it?",
            "Tell me:\n1. Which format\n2. Who reads it",
            "Which format? (Incidentally, the docs are old.)",
            "Which format? by the way the docs are old",
            "Which format? By the way, tell me the deadline.",
            "Which format? Also, name the deadline.",
            "用什么格式？谁来用？",
            "用什么格式？顺便说一下期限。",
            "用什么格式，另外期限是什么时候？",
        ];
        bundles.into_iter().for_each(|text| assert!(is_bundle(text), "{text}"));
    }

    #[test]
    fn a_stop_word_is_one_only_on_its_own() {
        for stop in [
            " Enough! ",
            "OK, that’s enough, thanks",
            "CSV only. Let's start design now",
            "够了。",
            "好，开始设计吧",
            "\"enough\"",
        ] {
            assert!(is_stop(stop), "{stop}");
        }
        for answer in ["10 MB is enough", "Not enough", "Enough rows to fill a page", "一千行就够了", "enough?", "ok"]
        {
            assert!(!is_stop(answer), "{answer}");
        }
    }

    fn answer(interview: &mut Interview, text: &str) {
        let question = match interview.next() {
            Next::AskPerson(checkpoint) => checkpoint,
            Next::AskAgent { .. } => question("Why?".into()),
        };
        interview.apply(&Event::Asked { question });
        interview.apply(&Event::Answered { text: text.into() });
    }

    #[test]
    fn every_eighth_answer_brings_the_checkpoint_and_no_only_counts_there() {
        let mut interview = Interview::default();
        interview.apply(&Event::Pitched { idea: None });
        for (reply, must_conclude) in [("yes", false), ("No, thanks", true)] {
            for _ in 0..CHECKPOINT {
                assert_eq!(interview.next(), Next::AskAgent { must_conclude: false });
                answer(&mut interview, "no");
            }
            assert!(matches!(interview.next(), Next::AskPerson(_)));
            answer(&mut interview, reply);
            assert_eq!(interview.next(), Next::AskAgent { must_conclude });
        }
    }
}
