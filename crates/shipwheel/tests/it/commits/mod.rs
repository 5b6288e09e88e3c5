//! The commits that land: their messages, the hooks that they pass, and a person's among them.

mod by_hand;
mod hook_managers;
mod hooks;
mod messages;

use crate::world::World;

/// `described SUBJECT BODY [DISPOSITION]` is a finished turn of dev's with a message.
pub const DESCRIBED: &str = r#"described() {
    verdict "{\"status\": \"done\", \"summary\": \"Turn $CALL.\", \"dispositions\": [${3:-}],
        \"message\": {\"subject\": \"$1\", \"body\": \"$2\"}}" | tr -d '\n'
}"#;

fn with_messages(roles: &str) -> World {
    World::new(&format!("{DESCRIBED}\n{roles}"))
}

/// The last commit's, with no key in its trailer.
fn last_message(world: &World) -> String {
    let message = world.git(&["log", "-1", "--format=%B"]);
    message.rsplit_once(": local:").map_or(&*message, |(before, _)| before).into()
}
