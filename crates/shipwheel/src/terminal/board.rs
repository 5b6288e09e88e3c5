//! The moving part of a run's view: a progress bar, and a line for each item that is being worked on.

use std::collections::HashSet;

use console::{Alignment, Style, measure_text_width, pad_str, truncate_str};
use serde::{Deserialize, Serialize};
use shipwheel_core::events::{Event, Millis, Record, Step};
use shipwheel_core::ids::ItemKey;
use shipwheel_core::item::Item;
use shipwheel_core::plan::{Plan, Reach};
use shipwheel_core::state::State;
use shipwheel_core::status::at_the_checks;
use shipwheel_core::text::{head, one_line};
use shipwheel_engine::documents::narrate;
use shipwheel_engine::journal::News;

/// More than any window shows of one text.
const TEXT_BYTES: usize = 400;
const ID_COLUMNS: usize = 16;
const BAR_COLUMNS: usize = 30;
/// With less room than this for the two of them, an item's title gives way to what is being done.
const TITLE_AND_ACTIVITY_COLUMNS: usize = 36;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Board {
    /// Also tells this run's board from the one that an earlier run left.
    pub started_at: Option<Millis>,
    total: usize,
    done: usize,
    /// Failed, skipped or blocked.
    stopped: usize,
    waiting: usize,
    cost_usd: f64,
    /// Why nothing may seem to happen.
    note: Option<String>,
    lines: Vec<Line>,
    /// The items that this run has had to do. What was settled before it began is no part of its progress.
    #[serde(skip)]
    tasks: HashSet<ItemKey>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Line {
    key: ItemKey,
    id: String,
    title: String,
    /// `None` between steps.
    stage: Option<String>,
    round: u32,
    doing: String,
    since: Millis,
    cost_usd: f64,
}

impl Board {
    pub fn new(state: &State, plan: &Plan) -> Self {
        let mut board = Self { started_at: state.run.started_at, ..Self::default() };
        board.count(state, plan);
        board
    }

    /// Looks at the whole plan only when an item's standing may have changed.
    pub fn take_in(&mut self, news: &[News], state: &State, plan: &Plan) {
        use Event::*;
        for News { record, item } in news {
            match (item, &record.event) {
                (Some(item), _) => self.update(record, item),
                (None, BackedOff { .. } | RunPaused { .. } | StopRequested) => self.note = narrate(record, None),
                (None, _) => {}
            }
        }
        self.cost_usd = state.run.usage.cost_usd;
        for line in self.lines.iter_mut().filter(|line| line.stage.as_ref().is_none_or(|it| it == Step::Checks.name()))
        {
            match state.item(&line.key).and_then(|item| at_the_checks(item, state)) {
                Some(words) => line.doing = brief(&words),
                None if line.stage.is_none() => line.doing.clear(),
                None => {}
            }
        }
        let is_turn = |event: &Event| {
            matches!(event, Planned { .. } | Ended { .. } | Retried | Waived { .. } | Parked { .. })
                || matches!(event, Asked { .. } | Answered { .. } | QuestionDropped | Aborted { .. })
        };
        if news.iter().any(|news| is_turn(&news.record.event)) {
            self.count(state, plan);
        }
    }

    pub fn set_activity(&mut self, item: &ItemKey, what: &str) {
        if let Some(line) = self.lines.iter_mut().find(|line| line.key == *item) {
            line.doing = brief(what);
        }
    }

    /// It is shown until the next agent starts.
    pub fn set_note(&mut self, text: &str) {
        self.note = Some(brief(text));
    }

    fn update(&mut self, record: &Record, item: &Item) {
        // A retro is not among an item's running steps. The next record of the item is about its end.
        let retro = matches!(
            record.event,
            Event::Started { step: Step::Retro, .. } | Event::Assigned { step: Step::Retro, .. }
        )
        .then_some(&Step::Retro);
        let step = item.progress.running.first().or(retro);
        if step.is_none() && is_at_rest(item) {
            self.lines.retain(|line| line.key != item.key);
            return;
        }
        let is_start = matches!(record.event, Event::Started { .. });
        if is_start && self.lines.iter().all(|line| line.key != item.key) {
            let (id, title) = (brief(item.task.id.as_str()), brief(&item.task.title));
            self.lines.push(Line { key: item.key.clone(), id, title, since: record.at, ..Line::default() });
        }
        let Some(line) = self.lines.iter_mut().find(|line| line.key == item.key) else { return };
        (line.round, line.cost_usd) = (item.gate.round, item.spending.usage.cost_usd);
        let stage = step.map(|step| step.name().to_owned());
        if stage != line.stage {
            let step = step.cloned();
            let doing = step.and_then(|step| {
                narrate(&Record { event: Event::Started { step, budget_usd: None }, ..record.clone() }, None)
            });
            (line.stage, line.doing) = (stage, doing.unwrap_or_default());
        }
        if let Event::Assigned { worker, .. } = &record.event {
            line.doing = brief(&format!("on worker {worker}"));
        }
        if is_start && item.progress.running.iter().any(|step| step.role().is_some()) {
            self.note = None;
        }
    }

    fn count(&mut self, state: &State, plan: &Plan) {
        (self.done, self.stopped, self.waiting) = (0, 0, 0);
        let mut moving = HashSet::new();
        for (_, (item, reach)) in plan.nodes.iter().zip(plan.survey(state)).filter(|(node, _)| node.selected) {
            if !self.tasks.contains(&item.key) {
                if reach != Reach::Live {
                    continue;
                }
                self.tasks.insert(item.key.clone());
            }
            match reach {
                Reach::Done => self.done += 1,
                Reach::Stopped(_) | Reach::Blocked(_) => self.stopped += 1,
                Reach::Live if is_at_rest(item) => self.waiting += 1,
                Reach::Live if item.progress.last_step.is_some() => drop(moving.insert(&item.key)),
                Reach::Live => {}
            }
        }
        self.total = self.tasks.len();
        self.lines.retain(|line| line.stage.is_some() || moving.contains(&line.key));
    }

    /// At most `rows` lines of at most `columns` cells, styled for stderr.
    pub fn render(&self, now: Millis, columns: usize, rows: usize) -> Vec<String> {
        let mut lines = vec![self.headline(now, columns)];
        lines.extend(self.note.iter().map(|note| style().yellow().apply_to(fit(note, columns)).to_string()));
        let room = rows.saturating_sub(lines.len());
        let mut shown: Vec<_> = self.lines.iter().collect();
        if shown.len() > room {
            shown.sort_by_key(|line| line.stage.is_none());
            shown.truncate(room.saturating_sub(1));
        }
        let widest = |text: fn(&Line) -> &str| shown.iter().map(|line| measure_text_width(text(line))).max();
        let id_columns = widest(|line| &line.id).unwrap_or(0).min(ID_COLUMNS).min(columns / 4);
        let title_columns = widest(|line| &line.title).unwrap_or(0);
        lines.extend(shown.iter().map(|line| line.render(now, columns, id_columns, title_columns)));
        if shown.len() < self.lines.len() {
            lines.push(format!("  and {} more", self.lines.len() - shown.len()));
        }
        lines.iter().take(rows).map(|line| fit(line, columns)).collect()
    }

    fn headline(&self, now: Millis, columns: usize) -> String {
        let mut facts = format!("{}/{} done", self.done, self.total);
        for (count, what) in [(self.waiting, "waiting for you"), (self.stopped, "not shipped")] {
            if count > 0 {
                facts += &format!(", {count} {what}");
            }
        }
        facts += &format!("  {}  ${:.2}", duration(now - self.started_at.unwrap_or(now)), self.cost_usd);
        let cells = columns.saturating_sub(facts.len() + 3).min(BAR_COLUMNS);
        if cells < 5 {
            return facts;
        }
        let upto = |count: usize| (count * cells / self.total.max(1)).min(cells);
        let (done, settled) = (upto(self.done), upto(self.done + self.stopped + self.waiting));
        format!(
            "[{}{}{}] {}",
            style().green().apply_to("=".repeat(done)),
            style().yellow().apply_to("!".repeat(settled - done)),
            style().dim().apply_to(".".repeat(cells - settled)),
            style().bold().apply_to(facts)
        )
    }
}

impl Line {
    fn render(&self, now: Millis, columns: usize, id_columns: usize, title_columns: usize) -> String {
        let colour = if self.stage.is_some() { style().cyan() } else { style().dim() };
        let facts = format!(
            "{} {} r{} {:>6} {:>6}",
            style().bold().apply_to(cell(&self.id, id_columns, Alignment::Right)),
            colour.apply_to(format!("{:<8}", self.stage.as_deref().unwrap_or("queued"))),
            self.round,
            duration(now - self.since),
            format!("${:.2}", self.cost_usd)
        );
        let room = columns.saturating_sub(measure_text_width(&facts) + 2);
        match room {
            ..4 => facts,
            4..TITLE_AND_ACTIVITY_COLUMNS => {
                format!("{facts}  {}", if self.doing.is_empty() { &self.title } else { &self.doing })
            }
            _ => {
                let title_columns = title_columns.min(room * 2 / 5);
                let doing = style().dim().apply_to(fit(&self.doing, room - title_columns - 2));
                format!("{facts}  {}  {doing}", cell(&self.title, title_columns, Alignment::Left))
            }
        }
    }
}

/// It has ended or waits for a person. Its retro may still run.
fn is_at_rest(item: &Item) -> bool {
    item.outcome.is_some() || item.waits_for_a_person()
}

fn style() -> Style {
    Style::new().for_stderr()
}

fn brief(text: &str) -> String {
    one_line(head(text, TEXT_BYTES))
}

fn fit(text: &str, columns: usize) -> String {
    truncate_str(text, columns, if columns > 0 { "…" } else { "" }).into()
}

/// Padded after it is cut, since a cut before a wide character leaves a cell empty.
fn cell(text: &str, columns: usize, alignment: Alignment) -> String {
    pad_str(&fit(text, columns), columns, alignment, None).into()
}

fn duration(millis: Millis) -> String {
    match millis.max(0) / 1000 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn board(items: usize) -> Board {
        let line = |number: usize| Line {
            id: number.to_string(),
            title: ["Add the sender", "给发送器加上重试和退避，并记录每次失败"][number % 2].into(),
            stage: (number != 1).then(|| "review".into()),
            round: 2,
            doing: if number == 1 { "" } else { "Read src/发送器/sender.rs" }.into(),
            cost_usd: 0.84,
            ..Line::default()
        };
        let lines = (1..=items).map(line).collect();
        Board { started_at: Some(0), total: 10, done: 4, waiting: 1, cost_usd: 3.5, lines, ..Board::default() }
    }

    fn drawn(board: &Board, columns: usize, rows: usize) -> Vec<String> {
        let lines = board.render(75_000, columns, rows);
        lines.iter().map(|line| console::strip_ansi_codes(line).trim_end().into()).collect()
    }

    #[test]
    fn wide_characters_keep_the_columns_in_line() {
        let expected = [
            "[============!!!...............] 4/10 done, 1 waiting for you  1m15s  $3.50",
            "1 queued   r2  1m15s  $0.84  给发送器加上重试和…",
            "2 review   r2  1m15s  $0.84  Add the sender        Read src/发送器/sender.rs",
            "3 review   r2  1m15s  $0.84  给发送器加上重试和…   Read src/发送器/sender.rs",
        ];
        assert_eq!(drawn(&board(3), 80, 24), expected);
    }

    #[test]
    fn the_board_fits_any_window() {
        let board = Board { note: Some("claude: rate limit, waiting until 03:00:00".into()), ..board(12) };
        for (columns, rows) in (0..120).flat_map(|columns| [0, 1, 3, 14].map(|rows| (columns, rows))) {
            let lines = drawn(&board, columns, rows);
            assert!(lines.len() <= rows && lines.iter().all(|line| measure_text_width(line) <= columns), "{lines:#?}");
        }
    }

    #[test]
    fn a_short_window_shows_working_items_first_and_counts_the_rest() {
        let lines = drawn(&board(1000), 50, 4);
        assert!(lines[1].starts_with("2 review") && lines[2].starts_with("3 review"), "{lines:#?}");
        assert_eq!(lines[3], "  and 998 more");
    }
}
