//! How much scrutiny a change gets.

use crate::item::Item;
use crate::measure::Measure;
use crate::rules::Rules;
use crate::task::{Lane, Task};

const QUICK_LINES: usize = 30;
const QUICK_FILES: usize = 2;

pub fn measure(patch: &Measure, task: &Task) -> Lane {
    let is_small = patch.changed_lines <= QUICK_LINES && patch.files.len() <= QUICK_FILES && !patch.has_binary;
    let is_sensitive = !patch.held.is_empty() || !patch.violations.is_empty() || task.design.is_some();
    if (is_small || patch.docs_only) && !is_sensitive { Lane::Quick } else { Lane::Full }
}

/// The flag, else the label, else the config, else the highest lane that was ever measured.
pub fn of(item: &Item, rules: &Rules) -> Option<Lane> {
    rules.forced_lane.or(item.task.labelled_lane()).or(rules.default_lane).or(item.measured_lane)
}
