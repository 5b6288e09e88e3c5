//! What `ship` sends to the model for one feature of three rounds, through the real `claude`.

use std::collections::BTreeMap;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use shipwheel_testkit::model::{Request, ScriptedModel, Step, agents_bin_dir};

use crate::Bench;
use crate::graph::Dice;
use crate::report::Table;
use crate::site::{Site, write};

const FILES: usize = 6;
/// How many files dev reads and edits in each round.
const TOUCHED: [usize; 3] = [FILES, 2, 2];
const DEV_SUMMARY_BYTES: [usize; 3] = [5000, 1000, 1000];
const REVIEW_BYTES: [usize; 3] = [12_000, 14_000, 15_000];
/// Rounds 1 and 2 each raise this many findings, of 1 kB each.
const FINDINGS: usize = 5;
const COMMAND: &str = "seq -f 'test case %g ... ok' 200";
const REQUIREMENTS: &str = "# Export records\n\n## Success Criteria\n\n- Every record is exported\n";
/// Each role but the retro, and how its prompt starts.
const ROLES: [(&str, &str); 4] = [
    ("dev", "# You are the developer"),
    ("predict", "# You predict"),
    ("review", "# You are the reviewer"),
    ("qa", "# You are QA"),
];
const TARGET_BYTES: f64 = 900_000.0;

#[derive(Clone, Copy, Default)]
struct Input {
    requests: usize,
    sent: usize,
    uncached: usize,
}

impl Input {
    fn weighted(self) -> f64 {
        1.25 * self.uncached as f64 + 0.1 * (self.sent - self.uncached) as f64
    }

    fn plus(self, other: Self) -> Self {
        let (requests, sent) = (self.requests + other.requests, self.sent + other.sent);
        Self { requests, sent, uncached: self.uncached + other.uncached }
    }

    fn row(self, name: &str) -> [String; 5] {
        let kb = |bytes: f64| format!("{:.0} kB", bytes / 1000.0);
        [name.into(), self.requests.to_string(), kb(self.sent as f64), kb(self.uncached as f64), kb(self.weighted())]
    }
}

pub fn measure(bench: &Bench) -> Result<Table> {
    let mut table = Table::new("Model input", &["Role", "Requests", "Sent", "Uncached", "Weighted"]);
    let total = |inputs: &BTreeMap<&str, Input>| inputs.values().copied().fold(Input::default(), Input::plus);
    let mut inputs = ship(bench, true)?;
    let retro = inputs.remove("retro").unwrap_or_default();
    for (role, input) in &inputs {
        table.row(input.row(role));
    }
    let feature = total(&inputs);
    table.row(feature.row("Three rounds and QA")).target("900 kB", feature.weighted() < TARGET_BYTES);
    table.row(feature.plus(retro).row("With the retro that follows"));
    let mut inputs = ship(bench, false)?;
    inputs.remove("retro");
    table.row(total(&inputs).row("Another workload: the reviewer reads only the diff"));
    Ok(table)
}

/// Ships the feature, and returns what each role sent.
fn ship(bench: &Bench, reviewer_reads: bool) -> Result<BTreeMap<&'static str, Input>> {
    let conversations = Mutex::new(BTreeMap::new());
    let model = ScriptedModel::start(move |request| {
        let (role, mut conversations) = (role_of(request), conversations.lock().unwrap());
        let round: &mut usize = conversations.entry(role).or_default();
        if request.turn() == 0 {
            *round += 1;
        }
        let steps = conversation(role, *round - 1, reviewer_reads);
        steps.get(request.turn()).cloned().unwrap_or_else(|| Step::error(400, "invalid_request_error", "Off script"))
    });
    let mut site = Site::new(bench)?;
    site.put_first_on_path(&agents_bin_dir());
    site.env.extend(model.claude_env().map(|(name, value)| (name.into(), value.into())));
    (0..FILES).try_for_each(|file| site.write(&path(file), &code(&format!("part_{file}"), 8000)))?;
    site.write(".shipwheel/config.toml", "[checks]\ntest = 'test -d src'\n")?;
    site.write("docs/development/export/requirements.md", REQUIREMENTS)?;
    let mut dice = Dice(0);
    let paragraphs: Vec<_> = (0..100).map(|_| dice.prose(288)).collect();
    site.write("docs/development/export/design.md", &format!("# Design\n\n{}\n", paragraphs.join("\n\n")))?;
    site.commit()?;
    site.shipwheel(&["ship", "export"])?;
    let landed = site.git(&["grep", "--count", "fn round_2_0", "main", "--", "src"])?;
    ensure!(landed.lines().count() == TOUCHED[2], "the last round's edits did not land");
    site.git(&["cat-file", "-e", "main:tests/export_test.rs"]).context("QA's test did not land")?;

    let (mut earlier, mut inputs) = (Vec::<String>::new(), BTreeMap::<_, Input>::new());
    for (number, request) in model.requests().iter().filter(|it| it.path.ends_with("/messages")).enumerate() {
        let text = cacheable(request);
        ensure!(!text.contains("\"is_error\":true"), "a tool call failed: {:?}", request.tool_results().last());
        write(&site.root.path().join(format!("requests/{number:02}-{}.json", role_of(request))), &text)?;
        let shared = |other: &String| other.bytes().zip(text.bytes()).take_while(|(a, b)| a == b).count();
        let cached = earlier.iter().map(shared).max().unwrap_or(0);
        let input = inputs.entry(role_of(request)).or_default();
        *input = input.plus(Input { requests: 1, sent: text.len(), uncached: text.len() - cached });
        earlier.push(text);
    }
    Ok(inputs)
}

fn role_of(request: &Request) -> &'static str {
    let told = request.system() + &request.prompt();
    ROLES.iter().find(|(_, start)| told.contains(start)).map_or("retro", |(role, _)| role)
}

/// The request in the order in which a vendor caches it.
fn cacheable(request: &Request) -> String {
    fn unmark(value: &mut Value) {
        match value {
            Value::Object(fields) => {
                fields.remove("cache_control");
                fields.values_mut().for_each(unmark);
            }
            Value::Array(values) => values.iter_mut().for_each(unmark),
            _ => {}
        }
    }
    let mut parts: Value =
        ["model", "tools", "system", "messages"].iter().map(|part| request.body[part].clone()).collect();
    // The vendor reads this block for billing, and leaves it out of the prompt and of the cache.
    if let Some(system) = parts[2].as_array_mut() {
        system
            .retain(|block| !block["text"].as_str().is_some_and(|text| text.starts_with("x-anthropic-billing-header")));
    }
    unmark(&mut parts);
    parts.to_string()
}

/// What the model does in a role's turn. Rounds count from 0.
fn conversation(role: &str, round: usize, reviewer_reads: bool) -> Vec<Step> {
    let (round, mut dice) = (round.min(2), Dice((role.len() * 10 + round) as u64));
    let reads = |files| Step::Tools((0..files).map(|file| ("Read".into(), json!({"file_path": path(file)}))).collect());
    let answered = (round.saturating_sub(1) * FINDINGS..round * FINDINGS).map(|number| format!("F{}", number + 1));
    match role {
        "dev" => {
            let edits = (0..TOUCHED[round]).map(|file| {
                let old = format!("fn part_{file}_{round}(");
                let new = code(&format!("round_{round}"), 1500) + &old;
                Step::tool("Edit", json!({"file_path": path(file), "old_string": old, "new_string": new}))
            });
            let dispositions: Vec<_> = answered.map(|id| json!({"finding": id, "action": "fixed"})).collect();
            let summary = dice.prose(DEV_SUMMARY_BYTES[round]);
            let verdict = Step::verdict(json!({"status": "done", "summary": summary, "dispositions": dispositions}));
            [reads(TOUCHED[round])].into_iter().chain(edits).chain([Step::bash(COMMAND), verdict]).collect()
        }
        "predict" => {
            let predictions: Vec<_> = (0..4).map(|_| json!({"category": "logic", "text": dice.prose(250)})).collect();
            vec![Step::verdict(json!({"predictions": predictions}))]
        }
        "review" => {
            let findings = (0..if round < 2 { FINDINGS } else { 0 }).map(|_| {
                json!({
                    "severity": "important", "category": "logic", "title": dice.prose(60), "problem": dice.prose(600),
                    "fix": dice.prose(300), "file": path(0), "line": 1, "quote": format!("fn round_{round}_0(input: &Batch)"),
                })
            });
            let findings: Vec<_> = findings.collect();
            let rulings: Vec<_> =
                answered.map(|id| json!({"finding": id, "ruling": "fixed", "why": dice.prose(300)})).collect();
            let verdict =
                json!({"findings": findings, "rulings": rulings, "criteria": [{"criterion": "C1", "met": true}]});
            let grep = Step::bash("grep -rn 'fn round_._0' src");
            let reads = reviewer_reads.then(|| reads(TOUCHED[round]));
            reads.into_iter().chain([grep, padded(verdict, REVIEW_BYTES[round], &mut dice)]).collect()
        }
        "qa" => {
            let test = Step::write("tests/export_test.rs", &code("exports", 2000));
            vec![reads(2), test, Step::bash(COMMAND), padded(json!({"findings": []}), 10_000, &mut dice)]
        }
        _ => vec![Step::verdict(json!({"report": dice.prose(2000)}))],
    }
}

/// A verdict whose summary brings it to this size.
fn padded(mut verdict: Value, bytes: usize, dice: &mut Dice) -> Step {
    verdict["summary"] = dice.prose(bytes.saturating_sub(verdict.to_string().len())).into();
    Step::verdict(verdict)
}

fn path(file: usize) -> String {
    format!("src/part_{file}.rs")
}

/// Functions `name_0`, `name_1`, … up to this size, in lines of about 40 bytes.
fn code(name: &str, bytes: usize) -> String {
    let function = |number| {
        format!(
            "fn {name}_{number}(input: &Batch) -> Result<Vec<Row>> {{\n    let rows = input.records().skip({number}).map(Row::from);\n    \
             Ok(rows.filter(Row::is_kept).collect())\n}}\n"
        )
    };
    let mut text = String::new();
    for number in 0.. {
        if text.len() + function(number).len() / 2 > bytes {
            break;
        }
        text += &function(number);
    }
    text
}
