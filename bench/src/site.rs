//! A throw-away home and repository, and timed commands in them.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::Bench;

const MEMORY_POLL: Duration = Duration::from_millis(20);
/// The unit of the times in /proc.
const TICKS_PER_SECOND: f64 = 100.0;

pub struct Site {
    pub root: TempDir,
    pub repo: PathBuf,
    /// All of the environment that commands get.
    pub env: Vec<(String, OsString)>,
    pub shipwheel: PathBuf,
}

pub struct Timed {
    pub seconds: f64,
    /// Of the command and all that it started.
    pub cpu_seconds: f64,
    /// Of the command's own process.
    pub peak_mb: f64,
    pub stdout: String,
}

impl Site {
    pub fn new(bench: &Bench) -> Result<Self> {
        let root = tempfile::Builder::new().prefix("shipwheel-bench-").disable_cleanup(bench.keep).tempdir()?;
        let (repo, home) = (root.path().join("repo"), root.path().join("home"));
        if bench.keep {
            eprintln!("keeping {}", root.path().display());
        }
        write(&home.join(".gitconfig"), "[user]\nname = Bench\nemail = bench@example.com\n")?;
        // The scripted agents read their scripts there, and log how long they slept.
        write(&home.join(".config/shipwheel/config.toml"), &format!("sandbox.writable = [{:?}]\n", root.path()))?;
        let path = std::env::var_os("PATH").unwrap_or_default();
        let env = [("HOME", home.into()), ("PATH", path), ("BENCH", root.path().into())];
        let env = env.into_iter().map(|(name, value)| (name.into(), value)).collect();
        let site = Self { root, repo, env, shipwheel: bench.shipwheel.clone() };
        site.write("README.md", "# Sample\n")?;
        site.git(&["init", "--quiet", "--initial-branch=main"])?;
        Ok(site)
    }

    pub fn write(&self, path: &str, text: &str) -> Result<()> {
        write(&self.repo.join(path), text)
    }

    pub fn commit(&self) -> Result<()> {
        self.git(&["add", "--all"])?;
        self.git(&["commit", "--quiet", "--message", "Set up"]).map(drop)
    }

    pub fn git(&self, args: &[&str]) -> Result<String> {
        Ok(self.time(self.command("git").args(args))?.stdout)
    }

    pub fn shipwheel(&self, args: &[&str]) -> Result<Timed> {
        self.shipwheel_exiting(args, 0)
    }

    pub fn shipwheel_exiting(&self, args: &[&str], code: i32) -> Result<Timed> {
        self.time_exiting(self.command(&self.shipwheel).args(args), code)
    }

    pub fn put_first_on_path(&mut self, folder: &Path) {
        for (_, path) in self.env.iter_mut().filter(|(name, _)| name == "PATH") {
            *path = [folder.as_os_str(), ":".as_ref(), path].into_iter().collect();
        }
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.repo).env_clear().envs(self.env.iter().cloned()).stdin(Stdio::null());
        command
    }

    /// Runs a command, which must succeed.
    pub fn time(&self, command: &mut Command) -> Result<Timed> {
        self.time_exiting(command, 0)
    }

    fn time_exiting(&self, command: &mut Command, code: i32) -> Result<Timed> {
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| self.root.path().join(name));
        command.stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);
        let name = format!("{:?} {:?}", command.get_program(), command.get_args().collect::<Vec<_>>());
        let (cpu_before, started) = (children_cpu_seconds()?, Instant::now());
        let mut child = command.spawn().with_context(|| format!("cannot start {name}"))?;
        let (pid, (running, ended)) = (child.id(), mpsc::channel::<()>());
        let gauge = thread::spawn(move || {
            let mut peak = 0.0;
            while ended.recv_timeout(MEMORY_POLL) == Err(RecvTimeoutError::Timeout) {
                peak = peak_mb(pid).unwrap_or(peak);
            }
            peak
        });
        let (status, seconds) = (child.wait()?, started.elapsed().as_secs_f64());
        drop(running);
        let stdout = fs::read_to_string(stdout)?;
        ensure!(
            status.code() == Some(code),
            "{name} ended with {status}:\n{}",
            last_lines(&(fs::read_to_string(stderr)? + &stdout))
        );
        let peak_mb = gauge.join().ok().context("the memory gauge failed")?;
        Ok(Timed { seconds, cpu_seconds: children_cpu_seconds()? - cpu_before, peak_mb, stdout })
    }
}

/// The middle one of `runs` results, by their time.
pub fn median<T>(runs: usize, run: impl FnMut() -> Result<T>, seconds: impl Fn(&T) -> f64) -> Result<T> {
    let mut results: Vec<_> = std::iter::repeat_with(run).take(runs).collect::<Result<_>>()?;
    results.sort_by(|a, b| seconds(a).total_cmp(&seconds(b)));
    Ok(results.swap_remove(runs / 2))
}

/// A path in `bench/`.
pub fn own_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn write(path: &Path, text: &str) -> Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}

fn last_lines(text: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(15)..].join("\n")
}

fn peak_mb(pid: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kib: f64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kib * 1024.0 / 1e6)
}

fn children_cpu_seconds() -> Result<f64> {
    let stat = fs::read_to_string("/proc/self/stat").context("the benchmarks need Linux's /proc")?;
    let after_name = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    let user_and_system = after_name.skip(13).take(2).map(str::parse::<f64>);
    Ok(user_and_system.sum::<Result<f64, _>>()? / TICKS_PER_SECOND)
}
