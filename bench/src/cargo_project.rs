//! Whether worktrees stay warm: what Cargo compiles for each of three issues, shipped one run after another.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::Bench;
use crate::report::{Table, seconds};
use crate::site::{Site, own_file, write};

/// Shipwheel's own dependencies, so that building it has already downloaded them.
const MANIFEST: &str = "[package]\nname = \"sample\"\nversion = \"0.1.0\"\nedition = \"2024\"\n\n\
                        [dependencies]\nregex = \"1\"\nserde_json = \"1\"\n";
const CHECK: &str = "cargo test --offline --color never 2>>\"$BENCH/cargo.log\"";
/// Dev adds a function and runs the tests, as a real one would.
const AGENT: &str = r#"cat >/dev/null
if [ "$SHIPWHEEL_ROLE" = dev ]; then
    echo "pub fn number_$SHIPWHEEL_ITEM() -> serde_json::Value { $SHIPWHEEL_ITEM.into() }" >>src/lib.rs
    sh check.sh >/dev/null || exit 1
    echo '{"verdict": {"status": "done", "summary": "Added it."}}'
else
    echo '{"verdict": {"findings": []}}'
fi
"#;

pub fn measure(bench: &Bench) -> Result<Table> {
    let site = project(bench)?;
    let log = site.root.path().join("cargo.log");
    let mut table = Table::new("A Cargo project", &["Issue", "Time", "Dependencies compiled"]);
    for id in 1..=3 {
        write(&log, "")?;
        site.write(&format!(".shipwheel/issues/{id}.md"), &format!("# Add number {id}\n"))?;
        let timed = site.shipwheel(&["loop"])?;
        ensure!(site.git(&["show", "main:src/lib.rs"])?.contains(&format!("number_{id}")), "issue {id} did not land");
        let log = fs::read_to_string(&log)?;
        let compiled = log.lines().filter(|line| line.contains("Compiling") && !line.contains("sample")).count();
        ensure!(id > 1 || compiled > 0, "the first build was not seen");
        table.row([id.to_string(), seconds(timed.seconds), compiled.to_string()]);
        if id > 1 {
            table.target("no cold build", compiled == 0);
        }
    }
    Ok(table)
}

fn project(bench: &Bench) -> Result<Site> {
    let mut site = Site::new(bench)?;
    let home = std::env::home_dir().context("there is no home directory")?;
    for (name, usual) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        site.env.push((name.into(), std::env::var_os(name).map_or(home.join(usual), PathBuf::from).into()));
    }
    let agent = site.root.path().join("agent.sh");
    write(&agent, AGENT)?;
    let config = format!(
        "[checks]\ntest = 'sh check.sh'\n[roles]\ndefault = 'scripted'\n\
         [agents.scripted]\nkind = 'command'\ncommand = ['sh', {agent:?}]\n"
    );
    let lock = fs::read_to_string(own_file("../Cargo.lock"))?;
    let files = [
        (".shipwheel/config.toml", &*config),
        (".gitignore", "/target\n"),
        ("Cargo.lock", &lock),
        ("Cargo.toml", MANIFEST),
        ("check.sh", CHECK),
        ("src/lib.rs", "pub use regex::Regex;\n"),
    ];
    files.iter().try_for_each(|(path, text)| site.write(path, text))?;
    // Steps see neither the user's registry nor a network. This also cuts the lock file down to what the sample needs.
    let vendor = site.root.path().join("vendor");
    let settings = site.time(site.command("cargo").args(["vendor", "--offline"]).arg(vendor))?.stdout;
    site.write(".cargo/config.toml", &settings)?;
    site.commit()?;
    Ok(site)
}
