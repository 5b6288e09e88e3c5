//! How much scrutiny a change gets.

use crate::measure::Measure;
use crate::task::{Lane, Task};

const QUICK_LINES: usize = 30;
const QUICK_FILES: usize = 2;

pub fn measure(patch: &Measure, task: &Task) -> Lane {
    let is_small = patch.changed_lines <= QUICK_LINES && patch.files.len() <= QUICK_FILES && !patch.has_binary;
    let is_sensitive = !patch.held.is_empty() || !patch.violations.is_empty() || task.design.is_some();
    if (is_small || patch.docs_only) && !is_sensitive { Lane::Quick } else { Lane::Full }
}
