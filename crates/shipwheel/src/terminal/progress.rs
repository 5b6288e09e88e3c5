//! A run as it happens: a line for each event, on stderr.

use shipwheel_core::ids::ItemKey;
use shipwheel_core::plan::Plan;
use shipwheel_core::state::State;
use shipwheel_core::status;
use shipwheel_core::text::one_line;
use shipwheel_engine::documents::narrate;
use shipwheel_engine::journal::News;
use shipwheel_engine::run::Observer;

use super::items::Items;
use super::{plain, say};

#[derive(Default)]
pub struct Progress {
    /// Print each of the agents' tool calls too, which suits a run of one item.
    pub shows_activity: bool,
}

impl Observer for Progress {
    fn planned(&self, state: &State, plan: &Plan) {
        let rows = status::rows(state, plan);
        if !rows.is_empty() {
            say(&format!("Plan, in dependency order:\n{}", Items::new(&rows).table()));
        }
    }

    fn recorded(&self, news: &[News], _: &State, _: &Plan) {
        for News { record, item } in news {
            let id = item.as_ref().map(|item| format!("[{}] ", one_line(item.task.id.as_str()))).unwrap_or_default();
            if let Some(line) = narrate(record, item.as_deref()) {
                say(&format!("{id}{line}"));
            }
        }
    }

    fn activity(&self, _: &ItemKey, what: &str) {
        if self.shows_activity {
            say(&format!("    {}", one_line(what)));
        }
    }

    fn remark(&self, text: &str) {
        say(&plain(text));
    }
}
