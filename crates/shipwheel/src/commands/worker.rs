use std::num::NonZeroU16;

use shipwheel_engine::Result;

use crate::session::{Exit, Session};

/// Take turns and checks from other machines; needs a build with `--features temporal`
#[derive(clap::Args)]
pub struct Args {
    /// The address of the Temporal server, such as 10.0.0.5:7233
    #[arg(long, value_name = "ADDRESS")]
    temporal: String,
    /// How many agents run here at once [default: `jobs` in the config, else 4]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroU16>,
}

#[cfg(feature = "temporal")]
pub fn run(session: &Session, args: Args) -> Result<Exit> {
    use serde_json::json;

    use crate::session::{here, own_binary};
    use crate::{doctor, terminal};

    shipwheel_temporal::serve(shipwheel_temporal::Settings {
        address: args.temporal,
        jobs: args.jobs.map(|jobs| jobs.get().into()),
        folder: here()?,
        env: session.env.clone(),
        exe: own_binary()?,
        stop: session.interrupt().clone(),
        say: |text| terminal::say(&terminal::plain(text)),
        examine: |project, is_live, cancel| json!(doctor::of_worker(project, is_live, cancel)),
    })?;
    session.print(&json!({"stopped": true}), || "The worker has stopped.".into());
    Ok(Exit::Done)
}

#[cfg(not(feature = "temporal"))]
pub fn run(_: &Session, _: Args) -> Result<Exit> {
    let problem = "this build of Shipwheel cannot be a worker";
    Err(shipwheel_engine::Error::refused(problem, "install it again with `--features temporal`"))
}
