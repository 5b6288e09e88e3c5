//! The log of a run that nobody watches: `debug.log`, beside the journal.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use shipwheel_agents::Redactor;
use shipwheel_engine::project::Project;
use shipwheel_engine::{Error, Result};
use tracing_subscriber::filter::LevelFilter;

const LEVEL_VARIABLE: &str = "SHIPWHEEL_LOG";
/// A longer log becomes `debug.log.1`, in place of the one before.
const MOST_BYTES: u64 = 16 << 20;

struct DebugLog {
    path: PathBuf,
    redactor: Redactor,
}

pub fn start(project: &Project) -> Result<()> {
    let level = project.env.get(LEVEL_VARIABLE).map_or(Ok(LevelFilter::INFO), str::parse).map_err(|_| {
        Error::refused(format!("{LEVEL_VARIABLE} names no level"), "use off, error, warn, info, debug or trace")
    })?;
    let log = DebugLog { path: project.journal_dir().join("debug.log"), redactor: project.redactor() };
    // A command that opens its project twice keeps the first log.
    let _ = tracing_subscriber::fmt()
        .with_max_level(level)
        .with_writer(Arc::new(log))
        .with_ansi(false)
        .log_internal_errors(false)
        .try_init();
    Ok(())
}

/// Each call has one whole event. The file is opened for each, so a view that logs nothing leaves none behind.
impl Write for &DebugLog {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        if self.path.metadata().is_ok_and(|log| log.len() > MOST_BYTES) {
            std::fs::rename(&self.path, self.path.with_extension("log.1"))?;
        }
        let text = self.redactor.redact(&String::from_utf8_lossy(event));
        File::options().append(true).create(true).open(&self.path)?.write_all(text.as_bytes())?;
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
