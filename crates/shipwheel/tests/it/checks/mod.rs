//! What a check starts from, and who is blamed when it fails.

mod environment;
mod red_base;
mod setup_output;
mod stale_output;

use crate::world::World;

/// Dev gives up when it is asked to repair anything, so an item that is red fails after two dev turns.
const GIVES_UP: &str = r#"dev() {
    if [ $CALL = 1 ]; then change; finished; else verdict '{"status": "blocked", "summary": "I cannot."}'; fi
}"#;
const REJECTS_ITEM_1: &str = r#"review() {
    if [ $ITEM = 1 ]; then judged "$(finding important Unwanted)"; else judged; fi
}"#;

impl World {
    /// Asserts that the next run finds item `id` red, and lands nothing of it.
    #[track_caller]
    fn assert_red(&self, id: &str, case: &str) {
        let ran = self.run(&["loop", "--jobs", "1", "--json"]);
        assert!(!self.landed().contains(&id.into()), "{case}: broken work landed\n{}", ran.stderr);
        assert_eq!(ran.exits(1).item(id)["status"], "failed", "{case}");
        assert_eq!(self.dev_turns(id), 2, "{case}: {:?}", self.calls());
    }

    /// Asserts that the next run ships item `id` as dev first wrote it.
    #[track_caller]
    fn assert_green(&self, id: &str, case: &str) {
        let ran = self.run(&["loop", "--jobs", "1", "--json"]);
        assert_eq!(ran.item(id)["status"], "shipped", "{case}: sound work did not land\n{}", ran.stderr);
        assert_eq!(self.dev_turns(id), 1, "{case}");
    }

    pub fn dev_turns(&self, id: &str) -> usize {
        self.calls().iter().filter(|call| call.starts_with(&format!("dev {id} "))).count()
    }
}
