//! What a person wants to know the morning after: what needs them, and what shipped with what caveats.

use serde::Serialize;

use crate::events::QuestionKind;
use crate::events::retro::Standing;
use crate::item::Item;
use crate::outline::{self, Kind};
use crate::state::State;
use crate::status::{Row, Status};

#[derive(Debug, Serialize)]
pub struct Report<'a> {
    #[serde(serialize_with = "ids")]
    pub needs_you: Vec<&'a Row>,
    pub shipped: Vec<Shipped<'a>>,
    /// Those of `needs_you` that wait to land, whose caveats bear on the answer.
    pub held: Vec<Shipped<'a>>,
    /// The ids of the amendments to prompts that wait for a decision.
    pub amendments: Vec<&'a str>,
}

#[derive(Debug, Serialize)]
pub struct Shipped<'a> {
    #[serde(flatten)]
    pub row: &'a Row,
    /// `None` for what shipped from another clone.
    pub size: Option<Size>,
    pub deviations: &'a [String],
    pub open_questions: &'a [String],
    /// Blocking findings and criteria that were deferred, justified or waived.
    pub let_through: Vec<String>,
    /// Criteria, and rows of the design, that only a person can confirm.
    pub to_confirm: Vec<String>,
    /// The names of what QA kept.
    pub attachments: &'a [String],
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Size {
    pub files: usize,
    pub lines: usize,
}

impl<'a> Report<'a> {
    /// It lists what the last run shipped, or with `all`, whatever has landed.
    pub fn new(rows: &'a [Row], state: &'a State, all: bool) -> Self {
        let with_items = || rows.iter().filter_map(|row| Some((row, state.item(&row.key)?.as_ref())));
        let is_listed = |row: &Row| row.commit.is_some() && (all || state.run.latest_work().contains(&row.key));
        let is_held = |row: &Row| {
            row.status == Status::Waiting && row.question.as_ref().is_some_and(|asked| asked.kind == QuestionKind::Hold)
        };
        let proposed = state.evolution.amendments.iter().filter(|it| it.standing == Standing::Proposed);
        let mut report = Self {
            held: with_items().filter(|(row, _)| is_held(row)).map(|(row, item)| shipped(row, item)).collect(),
            amendments: proposed.map(|amendment| amendment.id.as_str()).collect(),
            needs_you: with_items().filter(|(row, item)| needs_a_person(row, item)).map(|(row, _)| row).collect(),
            shipped: with_items().filter(|(row, _)| is_listed(row)).map(|(row, item)| shipped(row, item)).collect(),
        };
        report.needs_you.sort_by_key(|row| &row.id);
        report.shipped.sort_by_key(|shipped| &shipped.row.id);
        report
    }
}

impl Shipped<'_> {
    /// Each with its label.
    pub fn caveats(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let lists = [
            ("for you to confirm", &self.to_confirm[..]),
            ("open question", self.open_questions),
            ("deviation", self.deviations),
            ("let through", &self.let_through),
        ];
        lists.into_iter().flat_map(|(label, texts)| texts.iter().map(move |text| (label, text)))
    }

    pub fn other_notices(&self) -> impl Iterator<Item = &String> {
        self.row.notices.iter().filter(|notice| !self.let_through.contains(notice))
    }
}

fn needs_a_person(row: &Row, item: &Item) -> bool {
    match row.status {
        Status::Failed => true,
        // Otherwise it waits only because the run has paused, which is said once.
        Status::Waiting => item.waits_for_a_person() || item.is_own() || item.planning.proposal.is_some(),
        Status::Blocked => !row.is_blocked_by_another(),
        _ => false,
    }
}

fn shipped<'a>(row: &'a Row, item: &'a Item) -> Shipped<'a> {
    let manual = item.criteria().filter(|(id, _)| item.gate.manual_criteria.contains(id));
    let criteria = manual.map(|(id, text)| format!("{id}: {text}"));
    let measure = item.patch.head.as_ref().map(|head| &head.measure);
    Shipped {
        row,
        size: measure.map(|measure| Size { files: measure.files.len(), lines: measure.changed_lines }),
        deviations: &item.dev.notes.deviations,
        open_questions: &item.dev.notes.open_questions,
        attachments: &item.gate.qa.attachments,
        let_through: item.excuses(),
        to_confirm: criteria.chain(item.task.design.iter().flat_map(|design| manual_rows(design))).collect(),
    }
}

/// The rows of a design's test table whose owner is a person.
fn manual_rows(design: &str) -> Vec<String> {
    let is_manual = |cell: &&str| outline::label(cell).split(' ').next() == Some("manual") && cell.len() < 20;
    let rows = outline::blocks(design).into_iter().filter(|block| block.kind == Kind::Row { header: false });
    let manual = rows.filter_map(|row| {
        let (owners, cells): (Vec<_>, Vec<_>) = row.text.split_terminator('\t').map(str::trim).partition(is_manual);
        (!owners.is_empty()).then(|| cells.join(": "))
    });
    manual.collect()
}

fn ids<S: serde::Serializer>(rows: &[&Row], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(rows.iter().map(|row| &row.id))
}
