//! What people say about the patch goes through the gate as findings. A comment on the pull request gets an answer.

use super::Item;
use crate::events::{CommentId, Outcome, ReviewComment};
use crate::ledger::{Finding, FindingStatus, Source};
use crate::text::{first_line, one_line, shortened};
use crate::verdict::{Category, Report, Severity};

const TITLE_BYTES: usize = 80;
const TEXT_BYTES: usize = 8000;

impl Item {
    pub(super) fn take_comments(&mut self, comments: &[ReviewComment]) {
        for comment in comments {
            let source = Source::Person(comment.author.clone());
            let finding = self.gate.ledger.add(report(comment), source, self.gate.round);
            self.landing.proposal.comments.push((comment.id, finding.id.clone()));
        }
        self.await_another_round();
    }

    pub(super) fn take_owners_comment(&mut self, file: &str, line: u32, text: &str) {
        if matches!(self.outcome, Some(Outcome::Failed { .. })) {
            self.reopen();
        }
        let report =
            Report { file: Some(file.into()), line: Some(line.into()), ..said("The owner wrote on this line", text) };
        self.gate.ledger.add(report, Source::Person("the owner".into()), self.gate.round);
        self.await_another_round();
    }

    fn await_another_round(&mut self) {
        self.landing.candidate = None;
        self.landing.proposal.is_catching_up = false;
        // While CI counts as green, the pull request could be merged as it was pushed, with the comment unanswered.
        self.landing.proposal.green = None;
        // A person asked for this round, so the rounds before it do not count against the item.
        self.gate.judged_round = self.gate.round;
        self.counters.rounds_before = self.gate.round;
        self.counters.idle_turns = 0;
    }

    /// What became of each comment whose finding is closed. `commit` is the short name of what was pushed.
    pub fn answers_to_comments(&self, commit: &str) -> Vec<(CommentId, String)> {
        let comments = self.landing.proposal.comments.iter();
        comments.filter_map(|(id, finding)| Some((*id, answer(self.gate.ledger.get(finding)?, commit)?))).collect()
    }
}

fn report(comment: &ReviewComment) -> Report {
    let report = said(&format!("{} wrote on the pull request", one_line(&comment.author)), &comment.text);
    Report { file: comment.file.clone(), line: comment.line, quote: comment.quote.clone(), ..report }
}

fn said(introduction: &str, text: &str) -> Report {
    let title = shortened(&first_line(text).unwrap_or_default(), TITLE_BYTES);
    Report::new(Severity::Important, Category::Other, title, format!("{introduction}: {}", shortened(text, TEXT_BYTES)))
}

fn answer(finding: &Finding, commit: &str) -> Option<String> {
    let result = match finding.status {
        FindingStatus::Open => return None,
        FindingStatus::Fixed => format!("Fixed in {commit}."),
        FindingStatus::Deferred => "Left for a follow-up.".into(),
        FindingStatus::Withdrawn | FindingStatus::Justified | FindingStatus::Waived => "Not changed.".into(),
    };
    let by_dev = finding.disposition.as_ref().filter(|_| finding.status != FindingStatus::Waived);
    let grounds = by_dev.and_then(|said| said.detail.as_ref()).or(finding.why.as_ref());
    Some(format!("{result} {}", grounds.map_or("", String::as_str)).trim_end().into())
}
