//! The backlogs that are shipped.

use std::collections::HashMap;

const JOBS: usize = 4;
const RANDOM_ISSUES: usize = 30;
const RANDOM_SECONDS: [f64; 4] = [0.5, 1.0, 2.0, 4.0];
/// With five rounds at most, every item still ships.
const MOST_BLOCKS: u32 = 4;

/// The seconds that one turn of each role takes.
#[derive(Clone, Copy)]
pub struct Turns {
    pub dev: f64,
    pub predict: f64,
    pub review: f64,
    pub qa: f64,
}

impl Turns {
    /// Dev and review share `seconds` evenly.
    fn of(seconds: f64) -> Self {
        Self { dev: seconds / 2.0, predict: seconds / 8.0, review: seconds / 2.0, qa: seconds / 2.0 }
    }
}

/// What an issue's agents do besides writing its note. Their script knows these by name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Twist {
    Plain,
    /// Dev's first turn breaks a test, and its second repairs that.
    Red,
    /// Dev appends a test to a file that all issues share, and a line to the changelog.
    Appends,
    QaAddsTest,
}

#[derive(Clone)]
pub struct Issue {
    pub id: usize,
    pub depends_on: Vec<usize>,
    pub turns: Turns,
    pub twist: Twist,
    /// How many of its reviews block, and whether with a critical finding.
    pub blocks: u32,
    pub is_critical: bool,
    /// One-line files that each of its dev turns rewrites, as another issue's do.
    pub shared: Vec<String>,
}

#[derive(Clone)]
pub struct Graph {
    pub name: String,
    /// Prerequisites first.
    pub issues: Vec<Issue>,
    pub jobs: usize,
    /// Without a suite, the check is one instant command.
    pub suite_seconds: Option<f64>,
}

fn issue(id: usize, depends_on: impl IntoIterator<Item = usize>, seconds: f64) -> Issue {
    Issue {
        id,
        depends_on: depends_on.into_iter().collect(),
        turns: Turns::of(seconds),
        twist: Twist::Plain,
        blocks: 0,
        is_critical: false,
        shared: Vec::new(),
    }
}

impl Issue {
    /// What its agents take when no turn is wasted and no review blocks.
    pub fn seconds(&self) -> f64 {
        let Turns { dev, predict, review, qa } = self.turns;
        match self.twist {
            Twist::Plain | Twist::Appends => dev + review,
            Twist::Red => 2.0 * dev + review,
            Twist::QaAddsTest => dev + predict + review + qa,
        }
    }
}

impl Graph {
    fn new(name: String, issues: impl Iterator<Item = Issue>) -> Self {
        Self { name, issues: issues.collect(), jobs: JOBS, suite_seconds: None }
    }

    pub fn entangled() -> Self {
        let needs = [23..23, 23..24, 23..25, 23..26, 23..26, 25..26, 25..26, 23..30];
        let issues = (23..).zip(needs).map(|(id, needs)| issue(id, needs, 2.0));
        Self::new("8 entangled issues of 2 s".into(), issues)
    }

    /// In chain i, issue i is the slow one.
    pub fn uneven_chains() -> Self {
        let link = |n: usize| issue(n + 1, (!n.is_multiple_of(4)).then_some(n), if n % 4 == n / 4 { 4.0 } else { 0.5 });
        Self::new("4 uneven chains of 4".into(), (0..16).map(link))
    }

    pub fn independent(count: usize, seconds: f64) -> Self {
        let issues = (1..=count).map(|id| issue(id, [], seconds));
        Self::new(format!("{count} independent issues of {seconds} s"), issues)
    }

    /// Each issue needs up to two earlier ones.
    pub fn random(count: usize, seed: u64) -> Self {
        let mut dice = Dice(seed);
        let issues = (1..=count).map(|id| {
            let mut needs: Vec<_> = (0..dice.below(3).min(id - 1)).map(|_| 1 + dice.below(id - 1)).collect();
            needs.dedup();
            issue(id, needs, RANDOM_SECONDS[dice.below(RANDOM_SECONDS.len())])
        });
        Self::new(format!("{count} random issues, seed {seed}"), issues)
    }

    pub fn three_random(seed: u64) -> impl Iterator<Item = Self> {
        (seed..).take(3).map(|seed| Self::random(RANDOM_ISSUES, seed))
    }

    pub fn instant(self) -> Self {
        self.with_turns(Turns::of(0.0))
    }

    pub fn with_turns(mut self, turns: Turns) -> Self {
        self.issues.iter_mut().for_each(|issue| issue.turns = turns);
        self
    }

    pub fn with_twist(mut self, twist: Twist) -> Self {
        self.issues.iter_mut().for_each(|issue| issue.twist = twist);
        self
    }

    pub fn with_suite(mut self, seconds: f64) -> Self {
        self.suite_seconds = Some(seconds);
        self
    }

    /// Dev's first turn is red on `count` issues, which the seed picks.
    pub fn with_red_turns(mut self, count: usize, seed: u64) -> Self {
        let mut dice = Dice(seed.rotate_left(16));
        let mut green: Vec<_> = self.issues.iter_mut().collect();
        for _ in 0..count {
            green.swap_remove(dice.below(green.len())).twist = Twist::Red;
        }
        if count > 0 {
            self.name += &format!(", {count} red");
        }
        self
    }

    /// Each review blocks with a chance of 40%. One blocked issue in four has critical findings.
    pub fn with_blocking_reviews(mut self, seed: u64) -> Self {
        let mut dice = Dice(!seed);
        for issue in &mut self.issues {
            issue.blocks = (0..MOST_BLOCKS).take_while(|_| dice.below(100) < 40).count() as u32;
            issue.is_critical = dice.below(4) == 0;
        }
        self
    }

    /// One prerequisite in four shares a line with its first dependant, so a fix to it conflicts with stacked work.
    pub fn with_collisions(mut self, seed: u64) -> Self {
        let mut dice = Dice(seed.rotate_left(32));
        for below in 0..self.issues.len() {
            let id = self.issues[below].id;
            let above = self.issues.iter().position(|issue| issue.depends_on.contains(&id));
            if let Some(above) = above.filter(|_| dice.below(4) == 0) {
                [below, above].iter().for_each(|at| self.issues[*at].shared.push(format!("shared-{id}.txt")));
            }
        }
        self
    }

    /// No schedule beats the work divided by the jobs, or a chain of dev turns with one review after it.
    pub fn lower_bound(&self) -> f64 {
        let (mut developed, mut bound) = (HashMap::new(), self.agent_seconds() / self.jobs as f64);
        for issue in &self.issues {
            let start = issue.depends_on.iter().map(|id| developed[id]).fold(0.0, f64::max);
            developed.insert(issue.id, start + issue.turns.dev);
            bound = bound.max(start + issue.seconds());
        }
        bound
    }

    pub fn agent_seconds(&self) -> f64 {
        self.issues.iter().map(Issue::seconds).sum()
    }
}

/// SplitMix64, so that a seed names the same graph for ever.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }

    /// This many bytes of words that no other call repeats.
    pub fn prose(&mut self, bytes: usize) -> String {
        let words: Vec<_> =
            "the record order value field batch limit cursor is kept read sent when each of a".split(' ').collect();
        let mut text = String::new();
        while text.len() < bytes {
            text.extend([words[self.below(words.len())], " "]);
        }
        text.truncate(bytes);
        text
    }
}
