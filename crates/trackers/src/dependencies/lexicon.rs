//! The English and Chinese phrases that say how one issue stands to another.

use std::collections::HashMap;
use std::sync::LazyLock;

/// The part that a token plays in a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Names an issue of this backlog.
    Issue,
    /// Names an issue elsewhere.
    Foreign,
    /// A number or a plain word that names an issue only where one is expected.
    Bare,
    Word,
    /// `depends on`: seldom said of anything but a prerequisite.
    Needs,
    /// `requires`: said of many things.
    Wants,
    /// `prerequisite`
    Noun,
    Blocks,
    After,
    Before,
    Until,
    Without,
    /// `see`, `related`: what follows in the same entry is only a mention.
    Pointer,
    /// `closes`, `milestone`: takes the reference directly after it, and is otherwise an ordinary word.
    Keyword,
    Nothing,
    Except,
    Not,
    Hedge,
    This,
    /// Auxiliaries and adverbs, which may stand between a subject and its verb.
    Is,
    /// `issue`, `PR`: makes a reference of the number after it.
    Item,
    Filler,
    Finish,
    First,
    From,
    Within,
    Which,
    /// `but`, `because`: starts another clause.
    But,
    /// 被, as in 被 #3 阻塞.
    Passive,
    /// 之后, which follows its object.
    Afterwards,
    /// 之前, which follows its object.
    Beforehand,
    /// 再, 才: what is to happen afterwards.
    Then,
    And,
    To,
    Dash,
    Colon,
    Semicolon,
    Open,
    Close,
    Quote,
    Stop,
    Question,
    /// `·` or `|`, between the fields of one line.
    Bar,
    Newline,
    End,
}

const PHRASES: &[(Class, &str)] = &[
    (
        Class::Needs,
        "depends on, depend on, depending on, depends upon, depend upon, depends, dependent on, dependent upon, \
         dependant on, dependency on, dependencies on, dep on, blocked by, blocked on, blocked, gated on, gated by, \
         gated behind, contingent on, conditional on, held up by, stacked on, 依赖, 依赖于, 依賴, 依賴於, 依存于, \
         阻塞于, 受阻于, 被阻塞, 被阻塞于, 阻塞自",
    ),
    (
        Class::Wants,
        "requires, require, required, requiring, needs, need, needed, relies on, rely on, relying on, builds on, \
         build on, builds upon, building on, builds on top of, waiting on, waiting for, waits on, waits for, wait on, \
         wait for, awaiting, awaits, assumes, pending, unblocked by, 需要, 需, 取决于, 等待, 等, 待, 要等",
    ),
    (
        Class::Noun,
        "dependencies, dependency, dependancies, dependency list, deps, dep, prerequisites, prerequisite, prereqs, \
         prereq, preconditions, precondition, blockers, blocker, blocking issues, blocking dependencies, \
         implementation dependencies, feature dependencies, project dependencies, pre work, \
         predecessors, predecessor, upstream dependencies, 前置, 前置依赖, 前置条件, 前置要求, 前置工作, 前置项, 前提, \
         前提条件, 先决条件, 依赖项, 依赖关系, 依赖列表, 阻塞项, 阻塞因素, 上游依赖, 前置依賴, 前置條件, 依賴項, 依賴關係",
    ),
    (
        Class::Blocks,
        "blocks, block, blocking, unblocks, unblock, unlocks, enables, required by, required for, needed by, \
         needed for, prerequisite for, prerequisite of, prerequisite to, prereq for, dependency of, dependency for, \
         blocker for, blocker of, depended on by, depended upon by, dependents, dependants, dependent issues, blocked issues, blocked tasks, \
         reverse dependencies, downstream, downstream dependencies, successors, precedes, 被依赖, 被依赖于, 被依賴, \
         被依赖项, 阻塞, 阻碍, 卡住, 阻挡, 解锁, 后续依赖, 下游, 下游依赖, 反向依赖, 后置, 后置依赖, 先于",
    ),
    (Class::After, "after, once, when, as soon as, 晚于"),
    (Class::Before, "before, prior to, ahead of"),
    (Class::Until, "until, till, unless"),
    (Class::Without, "without"),
    (
        Class::Pointer,
        "see, see also, cf, related, related to, relates to, related work, unrelated, unrelated to, similar, \
         similar to, same as, like, unlike, alongside, along side, parallel, in parallel, parallel with, \
         can run in parallel, can be done in parallel, independent, independent of, independently, part of, parent, \
         epic, umbrella, child of, sub issue of, subtask of, follow up, follow up to, split from, split out of, \
         spun off from, duplicate of, instead of, rather than, discussed in, mentioned in, reported in, tracked in, \
         tracked by, as in, for context, for reference, compare, conflicts with, coordinate with, overlaps with, \
         optional, optionally, optional dependencies, optional dependency, soft, soft dependency, soft dependencies, \
         nice to have, follow, can wait, come later, non blocking, out of scope, non goals, informational, fyi, 参见, 参考, 详见, 另见, 见, 相关, 关联, 类似, 无关, 并行, \
         可并行, 可与, 可选, 可选依赖, 软依赖, 弱依赖, 非阻塞, 父任务, 父级, 父, 属于, 拆分自, 相關, 參考",
    ),
    (
        Class::Keyword,
        "closes, close, fixes, fix, resolves, resolve, refs, ref, references, reference, duplicates, duplicate, \
         supersedes, superseded by, replaces, replaced by, reverts, children, child, sub issues, subtasks, note, \
         notes, context, background, type, priority, status, labels, milestone, size, estimate, owner, assignee, \
         source, next, 关闭, 修复, 解决, 重复, 子任务, 后续, 备注, 背景, 类型, 优先级, 状态, 标签, 里程碑",
    ),
    (
        Class::Nothing,
        "none, nothing, nil, null, false, na, empty, no one, nobody, no other, no response, not applicable, standalone, can start immediately, 暂无, \
         无依赖, 无前置, 无前置依赖, 没有依赖",
    ),
    (Class::Except, "except, other than, apart from, besides, beyond, 除了"),
    (
        Class::Not,
        "not, no, never, no longer, cannot, cant, dont, doesnt, isnt, neither, nor, was, were, used to, previously, \
         formerly, originally, remove, removes, removed, drop, dropped, 不, 不再, 无, 無, 无需, 无须, 无法, 没有, 没, 未, 并非, 曾, 曾经, 原本, 原先",
    ),
    (Class::Hedge, "may, might, maybe, perhaps, possibly, if, whether, 可能, 也许, 是否, 如果"),
    (
        Class::This,
        "this, this one, this work, this change, this feature, this issue, this task, this ticket, this story, \
         this pr, 本任务, 本issue, 本需求, 本功能, 本工单, 本项, 此任务, 此issue, 此功能, 该任务, 该issue, 该功能, \
         这个任务, 这个issue, 当前任务, 当前issue, 本任務",
    ),
    (
        Class::Is,
        "is, are, be, been, being, has, have, has to, have to, needs to, need to, must, should, will, can, does, to be, \
         also, still, now, currently, only, just, directly, strictly, really, actually, a, an, any, please, \
         i'll, i’ll, we'll, we’ll, let's, let’s, \
         comes, come, goes, go, happen, 是, 为, 也, 还, 仍, 仍然, 必须, 须, 应, 应该, 要, 请, 会, 能, 都, 均, 仅, 只",
    ),
    (
        Class::Item,
        "issue, issues, pr, prs, pull request, pull requests, task, tasks, ticket, tickets, story, stories, 任务, \
         议题, 工单, 任務",
    ),
    (
        Class::Filler,
        "the, it, it's, it’s, we, we're, we’re, you, both, all, all of, either, hard, direct, known, open, id, ids, x, following, these, below, \
         on, other, what, technical, functional, internal, external, explicit, key, 技术, 内部, 外部, \
         completion of, merge of, merging, finishing, completing, landing, 的, 了, 在, 于, 强, 硬, 以下, 如下, 下列, 第, 号",
    ),
    (
        Class::Finish,
        "do, done, finish, finished, finishes, complete, completed, completes, land, lands, merge, merged, merges, \
         ship, ships, shipped, implement, implemented, start, starts, started, starting, begin, begins, proceed, \
         fixed, closed, resolved, ready, in place, picked up, pick up, worked on, work on, tackle, \
         pick this up, pick it up, take this on, go in, goes in, working on, doing, tackling, \
         完成, 合并, 合入, \
         上线, 落地, 做, 做完, 实现, 合併",
    ),
    (Class::First, "first, beforehand, 先, 首先"),
    (Class::From, "from, added in, added by, introduced in, introduced by, provided by, built in, created in"),
    (Class::Within, "in, of"),
    (Class::Which, "which, that, whose, itself, in turn, 后者, 它"),
    (Class::But, "but, because, since, so, although, though, however, while, whereas, 但, 但是, 因为, 所以, 不过"),
    (Class::Passive, "被, 受"),
    (Class::Afterwards, "后, 之后, 以后, 後, 之後"),
    (Class::Beforehand, "之前, 以前"),
    (Class::Then, "再, 才, 方可, 即可, 开始, 进行"),
    (Class::And, "and, or, plus, as well as, then, 和, 与, 及, 以及, 或, 跟, 还有, 并, 并且, 且, 與"),
    (Class::To, "to, through, thru, up to, 至, 到"),
];

/// Phrases, and the starts of phrases, with nothing between their words. `depends-on` and `dependsOn` match too.
static TABLE: LazyLock<HashMap<String, Option<Class>>> = LazyLock::new(|| {
    let mut table = HashMap::with_capacity(1024);
    for (class, phrases) in PHRASES {
        for phrase in phrases.split(", ") {
            let mut key = String::new();
            for c in phrase.chars() {
                if !key.is_empty() && !c.is_ascii_alphabetic() || key.ends_with(is_han) {
                    table.entry(key.clone()).or_insert(None);
                }
                key.extend(Some(c).filter(|c| *c != ' '));
            }
            table.insert(key, Some(*class));
        }
    }
    table
});

/// Whether `c` belongs to a script that is written without spaces.
pub fn is_han(c: char) -> bool {
    c >= '\u{2e80}' && c.is_alphabetic()
}

/// The longest phrase that `words` start with, and how many of them it takes.
pub fn phrase<'a>(words: impl Iterator<Item = &'a str>, key: &mut String) -> Option<(Class, usize)> {
    key.clear();
    let mut longest = None;
    for (index, word) in words.enumerate() {
        if index == 0 && (word.ends_with("n't") || word.ends_with("n’t")) {
            return Some((Class::Not, 1));
        }
        key.extend(word.chars().filter(|c| !matches!(c, '-' | '_')).map(|c| c.to_ascii_lowercase()));
        match TABLE.get(key) {
            Some(class) => longest = class.map(|class| (class, index + 1)).or(longest),
            None => break,
        }
    }
    longest
}

/// Whether `text` holds a word without which no line declares anything. Most lines are spared a closer look.
pub fn may_declare(text: &str) -> bool {
    const STEMS: &[&[u8]] = &[
        b"dep", b"bloc", b"req", b"need", b"pre", b"wait", b"await", b"aft", b"once", b"bef", b"unt", b"till", b"unl",
        b"unb", b"witho", b"first", b"reli", b"rely", b"build", b"gated", b"conti", b"condi", b"held", b"stack",
        b"pend", b"enab", b"down", b"succ", b"soon", b"when", b"prior ", b"ahead", b"assumes",
    ];
    let bytes = text.as_bytes();
    let starts_stem = |rest: &[u8]| {
        let initial = rest[0].to_ascii_lowercase();
        let matches = |stem: &&[u8]| rest.get(..stem.len()).is_some_and(|start| start.eq_ignore_ascii_case(stem));
        STEMS.iter().filter(|stem| stem[0] == initial).any(matches)
    };
    (0..bytes.len()).any(|at| (at == 0 || !bytes[at - 1].is_ascii_alphabetic()) && starts_stem(&bytes[at..]))
        || !text.is_ascii() && text.contains(|c| "依阻卡需取等待前先后後解游晚".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_declaring_phrase_is_screened_out() {
        use Class::*;
        let declaring = [Needs, Wants, Noun, Blocks, After, Before, Until, Without, First, Afterwards, Beforehand];
        for (_, phrases) in PHRASES.iter().filter(|(class, _)| declaring.contains(class)) {
            assert_eq!(phrases.split(", ").find(|phrase| !may_declare(phrase)), None);
        }
    }
}
