use serde_json::json;
use shipwheel_engine::error::Result;

use crate::session::{Exit, Session};
use crate::terminal;
use crate::web::Site;

/// Watch the project, and answer its questions, in a browser
#[derive(clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1 to listen on; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 0)]
    port: u16,
}

pub fn run(session: &Session, args: Args) -> Result<Exit> {
    let site = Site::open(session.project()?, args.port)?;
    let (url, interrupt) = (site.url(), session.interrupt());
    terminal::out(&url);
    terminal::say("Open that address, and keep it to yourself: it can approve held changes. Ctrl-C ends the page.");
    site.serve(interrupt)?;
    if session.json {
        terminal::out(&json!({"url": url}).to_string());
    }
    Ok(Exit::Interrupted)
}
