use std::num::NonZeroU16;

use serde_json::json;
use shipwheel_engine::error::Result;
use shipwheel_temporal::{Settings, serve};

use crate::doctor;
use crate::session::{Exit, Session, here, own_binary};
use crate::terminal::{plain, say};

/// Take turns and checks from other machines, until Ctrl-C
#[derive(clap::Args)]
pub struct Args {
    /// The address of the Temporal server, such as 10.0.0.5:7233
    #[arg(long, value_name = "ADDRESS")]
    temporal: String,
    /// How many agents run here at once [default: `jobs` in the config, else 4]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroU16>,
}

pub fn run(session: &Session, args: Args) -> Result<Exit> {
    serve(Settings {
        address: args.temporal,
        jobs: args.jobs.map(|jobs| jobs.get().into()),
        folder: here()?,
        env: session.env.clone(),
        exe: own_binary()?,
        stop: session.interrupt().clone(),
        say: |text| say(&plain(text)),
        examine: |project, is_live, cancel| json!(doctor::of_worker(project, is_live, cancel)),
    })?;
    session.print(&json!({"stopped": true}), || "The worker has stopped.".into());
    Ok(Exit::Done)
}
