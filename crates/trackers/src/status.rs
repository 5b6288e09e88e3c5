//! What a status such as `Done`, `needs-info` or `草稿` means for the loop.

use shipwheel_core::outline::label;
use shipwheel_core::task::Standing;
use shipwheel_core::text::{one_line, shortened};

const OPEN: &str = "open, opened, reopened, new, todo, to do, pending, backlog, planned, queued, next, up next, \
    not started, unstarted, not done, incomplete, ready, ready for agent, ready for afk, ready for dev, \
    ready for development, ready for implementation, ready for work, ready to start, ready to implement, approved, \
    accepted, confirmed, triaged, selected for development, drafted, contexted, active, started, doing, in progress, \
    inprogress, in development, wip, 待办, 待辦, 待处理, 待开始, 待开发, 待实现, 未开始, 未完成, 进行中, 進行中, 开发中, 就绪, 打开";

const DONE: &str = "done, closed, complete, completed, finished, shipped, resolved, merged, fixed, implemented, \
    released, deployed, passed, verified, 完成, 已完成, 关闭, 已关闭, 已解决, 已合并, 已发布, 已实现";

const DROPPED: &str = "not planned, wontfix, wont fix, won t fix, wont do, won t do, will not do, cancelled, canceled, \
    rejected, abandoned, dropped, obsolete, superseded, duplicate, invalid, archived, skip, skipped, removed, deleted, \
    descoped, tombstone, 取消, 已取消, 不做, 废弃, 已废弃";

/// These hold an issue back as a label too.
const HELD_BY_LABEL: &str = "blocked, on hold, deferred, needs info, needs information, needs more info, \
    ready for human, needs human, in review, 阻塞, 已阻塞, 搁置, 暂缓";

const HELD: &str = "draft, icebox, postponed, paused, hold, later, someday, waiting, awaiting, needs, proposed, \
    triage, review, inreview, under review, code review, ready for review, ready for qa, ready for test, \
    ready for testing, ready for done, ready to merge, pending review, pending approval, testing, in testing, qa, \
    in qa, claimed, hooked, pinned, 草稿, 待确认, 待评审, 评审中, 待审核, 审核中, 待验收, 测试中";

/// Words that may follow a status without changing it: `merged in #7`.
const DETAILS: [&str; 7] = ["in", "on", "by", "as", "via", "with", "since"];
const SHOWN_BYTES: usize = 80;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    Open,
    Done,
    /// It will never be done, so its parent is complete without it.
    Dropped(String),
    /// It is put off, or is in a person's hands.
    Held(String),
    Unknown(String),
}

impl Status {
    pub fn of(text: &str) -> Self {
        let shown = shortened(&one_line(text), SHOWN_BYTES).to_lowercase();
        let words = label(&text.replace(['(', '（'], " "));
        let after_closed = words.trim_start_matches("closed ").trim_start_matches("as ");
        if starts_with_any(after_closed, DROPPED) {
            Self::Dropped(shown)
        } else if starts_with_any(&words, HELD_BY_LABEL) || starts_with_any(&words, HELD) {
            Self::Held(shown)
        } else if states(text, DONE) {
            Self::Done
        } else if shown.is_empty() || states(text, OPEN) {
            Self::Open
        } else {
            Self::Unknown(shown)
        }
    }

    pub fn standing(&self) -> Standing {
        match self {
            Self::Open => Standing::Open,
            Self::Done => Standing::Done,
            Self::Dropped(status) | Self::Held(status) => Standing::Withdrawn(format!("its status is {status}")),
            Self::Unknown(status) => Standing::Blocked(format!(
                "its status `{status}` is not one that Shipwheel knows; change it to `open`, `done` or `deferred`"
            )),
        }
    }
}

/// Whether a label such as `needs-info` or `status: blocked` keeps the loop away from an issue.
pub fn is_holding_label(name: &str) -> bool {
    let words = label(name);
    phrases(HELD_BY_LABEL).any(|phrase| phrase == words.trim_start_matches("status "))
}

fn phrases(list: &str) -> impl Iterator<Item = &str> {
    list.split(", ")
}

/// What follows `phrase` in `words`, if they start with the whole of it.
fn after<'a>(words: &'a str, phrase: &str) -> Option<&'a str> {
    words.strip_prefix(phrase).filter(|rest| rest.is_empty() || rest.starts_with(' ')).map(str::trim_start)
}

fn starts_with_any(words: &str, list: &str) -> bool {
    phrases(list).any(|phrase| after(words, phrase).is_some())
}

/// `Done`, `done (2027-01-02)` and `merged in #7` state a status. `done when it builds` and `closed beta` do not.
fn states(text: &str, list: &str) -> bool {
    let clause = text.split([',', '，', '—', '–', ';']).next().unwrap_or_default();
    let words = label(clause.split(" - ").next().unwrap_or_default());
    let is_detail = |rest: &str| {
        rest.is_empty() || rest.starts_with(char::is_numeric) || DETAILS.iter().any(|word| after(rest, word).is_some())
    };
    phrases(list).filter_map(|phrase| after(&words, phrase)).any(is_detail)
}
