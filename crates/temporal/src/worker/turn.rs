//! A coordinator's turn as it is taken on a worker. Its files stay until its answer is delivered, for another attempt.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use shipwheel_agents::pictures::attachments;
use shipwheel_core::ids::ItemKey;
use shipwheel_core::job::{Job, TurnJob, Workspace};
use shipwheel_core::text::fingerprint;
use shipwheel_engine::exec::{Execute, Executor};
use shipwheel_engine::project::Project;
use shipwheel_engine::system::files;
use shipwheel_engine::{At, Result};

use crate::parcel::{Bytes, Order, unreadable};

/// Starts the key under which a turn's files are kept. In a user's checkout they lie among those of their own items.
const KEY: &str = "worker-";
/// A turn that has not come back by then has gone to another worker.
const KEPT_FOR: Duration = Duration::from_hours(24);

/// The order's turn with this machine's paths, and a key that stands for `name`.
pub fn localize(job: &TurnJob, order: &Order, project: &Project, name: &str) -> Result<TurnJob> {
    let key = ItemKey::stored(&format!("{KEY}{}", fingerprint(name)));
    let folder = handouts(project, &key);
    let (theirs, ours) = (escaped(&order.handouts), escaped(&folder));
    let moved = serde_json::json!((job, &order.pictures)).to_string().replace(&theirs, &ours);
    let (mut job, pictures): (TurnJob, BTreeMap<PathBuf, Bytes>) = serde_json::from_str(&moved).map_err(unreadable)?;

    // These files are written outside the sandbox, and their folders are opened to the agent.
    let is_handout = |path: &PathBuf| {
        let inner = path.strip_prefix(&folder).unwrap_or(Path::new("/"));
        inner.file_name().is_some() && inner.components().all(|part| matches!(part, Component::Normal(_)))
    };
    let named = attachments(&job.brief.lists);
    if !job.handouts.iter().map(|(path, _)| path).chain(pictures.keys()).chain(&named).all(is_handout) {
        return Err(unreadable("it names a file outside the folder for handouts"));
    }
    pictures.iter().try_for_each(|(path, content)| files::replace(path, &content.0))?;

    match &mut job.workspace {
        Workspace::Develop(work) => work.takes_commits = false,
        Workspace::Test { item, .. } => item.key = key.clone(),
        _ => {}
    }
    Ok(TurnJob { key, receipt: None, ..job })
}

/// Whether the turn that last used a worktree may yet come back.
pub fn is_unfinished(project: &Project, turn: &str) -> bool {
    turn.split_once(' ').is_some_and(|(key, _)| project.transcripts_dir(&ItemKey::stored(key)).exists())
}

/// The whole lines among the last `bytes` of its transcript.
pub fn transcript(executor: &Executor, job: &TurnJob, bytes: u64) -> String {
    let read = || {
        let mut file = File::open(executor.transcript(job))?;
        let start = file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(bytes)))?;
        let mut end = Vec::new();
        file.read_to_end(&mut end)?;
        let text = String::from_utf8_lossy(&end);
        let lines = text.split_inclusive('\n').skip(usize::from(start > 0));
        std::io::Result::Ok(lines.filter(|line| line.ends_with('\n')).collect())
    };
    // There is none until the agent has started.
    read().unwrap_or_default()
}

/// What QA has saved.
pub fn saved(project: &Project, job: &TurnJob) -> Result<BTreeMap<String, Bytes>> {
    let mut saved = BTreeMap::new();
    for entry in files::entries(&project.attachments_dir(&job.key))? {
        let path = entry.path();
        saved.insert(entry.file_name().to_string_lossy().into(), Bytes(std::fs::read(&path).at(&path)?));
    }
    Ok(saved)
}

pub fn forget(executor: &Executor, job: &TurnJob) -> Result<()> {
    files::remove(&executor.project.transcripts_dir(&job.key))?;
    executor.acknowledge(&Job::Turn(job.clone().into()));
    files::remove(&handouts(executor.project, &job.key))
}

pub fn forget_old(project: &Project) -> Result<()> {
    for folder in [project.journal_dir().join("transcripts"), project.handouts_dir()] {
        for entry in files::entries(&folder)? {
            let age = entry.metadata().and_then(|found| found.modified()).ok().and_then(|time| time.elapsed().ok());
            if entry.file_name().to_string_lossy().starts_with(KEY) && age.is_some_and(|age| age > KEPT_FOR) {
                files::remove(&entry.path())?;
            }
        }
    }
    Ok(())
}

fn handouts(project: &Project, key: &ItemKey) -> PathBuf {
    project.handouts_dir().join(key.as_str())
}

/// A folder as it stands inside a JSON string, before the name of a file in it.
fn escaped(folder: &Path) -> String {
    serde_json::json!(format!("{}/", folder.display())).to_string().trim_matches('"').into()
}
