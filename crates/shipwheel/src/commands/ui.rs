use serde_json::json;
use shipwheel_engine::Result;

use crate::session::{Exit, Session};
use crate::terminal;
use crate::web::Site;

/// Watch the project, and act on it, in a browser
#[derive(clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1 to listen on; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 0)]
    port: u16,
}

pub fn run(session: &Session, args: Args) -> Result<Exit> {
    let site = Site::open(session.project()?, args.port)?;
    let url = site.invite()?;
    let interrupt = session.interrupt();
    terminal::out(&url);
    terminal::say(
        "Open that address. It works once, and that browser can then approve held changes. Ctrl-C ends the page.",
    );
    // In a file or a pipe, an unused address would lie where others can find it.
    let show_next = |url: &str| terminal::say(&format!("That address has been used. To open the page again: {url}"));
    site.serve(interrupt, session.is_interactive().then_some(show_next))?;
    if session.json {
        terminal::out(&json!({"url": url}).to_string());
    }
    Ok(Exit::Interrupted)
}
