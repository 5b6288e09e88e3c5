use console::style;
use serde_json::json;
use shipwheel_engine::{Error, Result};

use crate::doctor::{self, Checkup, Depth, Health};
use crate::session::{Exit, Session};
use crate::terminal::plain;

/// Check the set-up, and say how to mend what is wrong; calls no model unless asked to
#[derive(clap::Args)]
pub struct Args {
    /// Do not run the checks or the hooks
    #[arg(long)]
    quick: bool,
    /// Also give each role's agent one tiny real turn, which your account pays for
    #[arg(long)]
    live: bool,
}

pub fn run(session: &Session, args: Args) -> Result<Exit> {
    let checkups = doctor::examine(session, if args.quick { Depth::Quick } else { Depth::Rehearsal }, args.live);
    if session.interrupt().is_cancelled() {
        return Err(Error::Interrupted);
    }
    let count = |health| checkups.iter().filter(|checkup| checkup.status == health).count();
    let (failures, warnings) = (count(Health::Fail), count(Health::Warn));
    session.print(&json!({"ok": failures == 0, "checks": checkups}), || {
        let verdict = match (failures, warnings) {
            (0, _) if args.quick => "No fault was found, but the checks and the hooks were not run.",
            (0, 0) => "Ready to run.",
            (0, _) => "Ready to run. The warnings would not stop it.",
            _ => "Not ready: mend what is marked `fail`, then run `shipwheel doctor` again.",
        };
        checkups.iter().map(entry).collect::<String>() + "\n" + verdict
    });
    Ok(if failures == 0 { Exit::Done } else { Exit::Failed })
}

fn entry(checkup: &Checkup) -> String {
    let label = match checkup.status {
        Health::Ok => style("ok  ").green(),
        Health::Warn => style("warn").yellow().bold(),
        Health::Fail => style("fail").red().bold(),
    };
    let remedy = checkup.remedy.iter().map(|remedy| format!("\nfix: {remedy}")).collect::<String>();
    let text = plain(&format!("{}{remedy}", checkup.detail.trim_end()));
    format!("{label}  {:<10}  {}\n", checkup.name, text.replace('\n', &format!("\n{:18}", "")))
}
