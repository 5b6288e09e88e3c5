//! Examines the set-up by asking the code that a run would ask, so that the two cannot disagree.

mod agents;
mod checkup;
mod context;
mod tools;
mod workers;

use std::path::Path;

use shipwheel_agents::brief::{CONTEXT_FILES, Prompts};
use shipwheel_agents::{Cancel, Environment, HostError};
use shipwheel_core::task::Standing;
use shipwheel_core::text::one_line;
use shipwheel_engine::commands::rehearsal::Rehearser;
use shipwheel_engine::config::{self, PROJECT_FILE, TrackerKind};
use shipwheel_engine::documents::Templates;
use shipwheel_engine::evolve::store::Store;
use shipwheel_engine::exec::Workers;
use shipwheel_engine::git::{Git, Repo};
use shipwheel_engine::project::Project;
use shipwheel_engine::project::forge::Waiter;
use shipwheel_engine::{Error, Result, detect};
use shipwheel_trackers::forge::ForgeError;
use shipwheel_trackers::local;

pub use self::checkup::{Checkup, Health};
pub use self::context::Inventory;
use crate::session::{CONNECT_WORKERS, Session};
use crate::terminal::say;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Quick,
    /// The base's checks and the hooks run too.
    Rehearsal,
}

/// Whatever cannot be examined for want of a repository or a config is left out. The rest still is.
pub fn examine(session: &Session, depth: Depth, is_live: bool) -> Vec<Checkup> {
    let env = &session.env;
    let here = std::env::current_dir().unwrap_or_default();
    let mut checkups = vec![git(env)];
    let repo = Repo::discover(&here, env).inspect_err(|error| checkups.push(Checkup::refused("repository", error)));
    let config = config::load(repo.as_ref().map_or(&here, |repo| &repo.checkout), &env.config_dir(), &env.home());
    checkups.extend(config.err().map(|error| Checkup::refused("config", &error.into())));

    if let Ok(mut project) = session.project() {
        checkups.extend([Checkup::of("repository", repository(&project)), Checkup::of("config", settings(&project))]);
        // With workers, a run needs no agent here, though planning does.
        let runs_here = !project.has_workers();
        checkups.extend(agents::of_project(&project).into_iter().map(|it| agents::soften(it, runs_here)));
        checkups.extend(tools::examine(&project));
        checkups.extend(checks(&project));
        checkups.extend(sandbox(&project));
        checkups.extend([forge(&mut project), backlog(&project)]);
        checkups.extend(memory(&project));
        let is_prerequisite = |checkup: &&Checkup| ["repository", "tools", "checks", "sandbox"].contains(&checkup.name);
        let is_sound = checkups.iter().filter(is_prerequisite).all(|it| it.status != Health::Fail);
        if is_sound && (depth == Depth::Rehearsal || !runs_here) {
            checkups.extend(rehearsal(&project, depth, is_live, session.interrupt()));
        }
        if is_live && runs_here {
            checkups.extend(agents::live(&project, session.interrupt()));
        }
    } else {
        checkups.extend(agents::of_machine(env));
        checkups.extend(is_live.then(|| Checkup::fail("live", "no agent was asked", "mend the faults above first")));
    }
    checkups.extend(repo.iter().flat_map(|repo| project_context(repo, env)));
    checkups
}

/// What a worker finds of its own machine, for a coordinator's `doctor`.
#[cfg(feature = "temporal")]
pub fn of_worker(project: &Project, is_live: bool, cancel: &Cancel) -> Vec<Checkup> {
    let mut checkups = agents::of_project(project);
    checkups.extend(tools::examine(project));
    checkups.push(programs_of_the_checks(project));
    checkups.extend(sandbox(project));
    if is_live {
        checkups.extend(agents::live(project, cancel));
    }
    checkups
}

fn git(env: &Environment) -> Checkup {
    match Git::new(Path::new("/"), env).and_then(|git| git.require_version()) {
        Ok(version) => Checkup::ok("git", one_line(&version)),
        Err(error) => Checkup::refused("git", &error),
    }
}

fn repository(project: &Project) -> Result<String> {
    let (base, _) = project.base()?;
    let nameless =
        |_| Error::refused("git does not know who you are", "set user.name and user.email with `git config`");
    project.repo.git.call(["var", "GIT_COMMITTER_IDENT"]).run().map_err(nameless)?;
    project.journal_to_read()?;
    let engine = if project.is_engine_running() { "; an engine is running" } else { "" };
    Ok(format!("{}; work lands on {base}{engine}", project.repo.checkout.display()))
}

fn settings(project: &Project) -> Result<String> {
    Templates::load(&project.repo.checkout)?;
    let is_there = project.repo.checkout.join(PROJECT_FILE).exists();
    Ok(if is_there {
        format!("{PROJECT_FILE} loads")
    } else {
        format!("no {PROJECT_FILE}; `shipwheel init` writes one")
    })
}

fn checks(project: &Project) -> Vec<Checkup> {
    let checks = &project.config.checks;
    let unrun = match detect::vet(checks) {
        Ok(unrun) => unrun,
        Err(error) => return vec![Checkup::refused("checks", &error)],
    };
    let remedy = format!("name them in {PROJECT_FILE}:\n[checks]\n{}", detect::suggested_setting(checks));
    let unrun = unrun.map(|warning| Checkup::warn("checks", warning, remedy));
    [programs_of_the_checks(project)].into_iter().chain(unrun).collect()
}

fn programs_of_the_checks(project: &Project) -> Checkup {
    let checks = &project.config.checks;
    let commands = checks.commands();
    // What a worktree's Python environment will hold cannot be looked for here.
    let are_installed = checks.python.is_empty();
    let inventory = Inventory::take(&project.repo, &project.env).ok();
    let missing =
        inventory.iter().flat_map(|has| commands.iter().flat_map(|line| has.missing_in_command(line, are_installed)));
    let mut missing: Vec<_> = missing.filter(|it| !checks.detected || !it.contains('/')).collect();
    missing.dedup();
    if !missing.is_empty() {
        let remedy = format!("install it, or correct [checks] in {PROJECT_FILE}, unless an earlier check provides it");
        let origin = if checks.detected { format!("{} (detected); ", commands.join("; ")) } else { String::new() };
        return Checkup::warn("checks", format!("{origin}they run what was not found: {}", missing.join(", ")), remedy);
    }
    Checkup::ok("checks", format!("{}{}", commands.join("; "), if checks.detected { " (detected)" } else { "" }))
}

fn rehearsal(project: &Project, depth: Depth, is_live: bool, cancel: &Cancel) -> Vec<Checkup> {
    let rehearser = match Rehearser::open(project, cancel) {
        Ok(rehearser) => rehearser,
        Err(error) => return vec![Checkup::refused("base", &error)],
    };
    if !project.has_workers() {
        return base_and_commit(&rehearser, None);
    }
    let workers = match rehearser.workers(CONNECT_WORKERS) {
        Ok(workers) => workers,
        Err(error) => return vec![Checkup::refused(workers::NAME, &error)],
    };
    let mut checkups = workers::examine(&*workers, is_live, cancel);
    if depth == Depth::Rehearsal && checkups.iter().all(|it| it.status != Health::Fail) {
        checkups.extend(base_and_commit(&rehearser, Some(&*workers)));
    }
    workers.close(false);
    checkups
}

fn base_and_commit(rehearser: &Rehearser, workers: Option<&dyn Workers>) -> Vec<Checkup> {
    say("Running the checks on the base; `--quick` skips that.");
    let passed = rehearser.check_base(workers).map(|took| format!("the checks pass, in {:.1} s", took.as_secs_f64()));
    if passed.is_err() {
        return vec![Checkup::of("base", passed)];
    }
    let commit = match rehearser.commit() {
        Ok(None) => Checkup::ok("commit", "one can be made, and no hook refuses it"),
        Ok(Some(refusal)) => Checkup::warn(
            "commit",
            format!("a hook refuses a plain message:\n{}", refusal.ending()),
            "nothing, if it takes others: dev is asked for one in the project's convention",
        ),
        Err(error) => Checkup::refused("commit", &error),
    };
    vec![Checkup::of("base", passed), commit]
}

fn sandbox(project: &Project) -> Vec<Checkup> {
    const NAME: &str = "sandbox";
    let host = match project.host() {
        Ok(host) => host,
        // That is said under its own name.
        Err(_) if project.confinement().require_trust().is_ok() && project.tools().is_err() => return Vec::new(),
        Err(error) => return vec![Checkup::refused(NAME, &error)],
    };
    let Some(means) = host.means() else {
        return vec![Checkup::warn(NAME, host.gaps().concat(), "remove `sandbox.enabled = false` from the config")];
    };
    let mut detail = format!("agents and checks are confined by {means}");
    let learned = Vec::from_iter(host.learned_hosts());
    if !learned.is_empty() {
        detail += &format!("; the project has been seen to need {}", learned.join(", "));
    }
    let mut checkups = match host.gaps().as_slice() {
        [] => vec![Checkup::ok(NAME, detail)],
        gaps => {
            vec![Checkup::warn(NAME, format!("{detail}\n{}", gaps.join("\n")), "see \"Systems\" in docs/safety.md")]
        }
    };
    let refusals = agents::in_a_run(project).into_iter().filter_map(|agent| host.probe_agent(&agent).err());
    let refusals = refusals.filter(|error| matches!(error, HostError::AgentSandbox { .. }));
    checkups.extend(refusals.map(|error| Checkup::fail(NAME, &error, error.hint())));
    checkups
}

fn forge(project: &mut Project) -> Checkup {
    // A run would wait out a rate limit. An examination only reports it.
    project.config.limits.max_wait = std::time::Duration::ZERO;
    match project.connect(Waiter { cancel: &Cancel::default(), remark: &|_| () }) {
        Ok(None) => Checkup::ok("forge", "none: the tracker is local, and nothing is pushed"),
        Ok(Some(forge)) => {
            let remote = forge.client.remote();
            Checkup::ok("forge", format!("{} on {}: logged in, and allowed to push", remote.full_name(), remote.host()))
        }
        Err(error @ Error::Forge(ForgeError::RateLimited(_))) => {
            Checkup::warn("forge", &error, "nothing; a run waits for the limit to pass")
        }
        Err(error) => Checkup::refused("forge", &error),
    }
}

fn backlog(project: &Project) -> Checkup {
    if project.config.tracker.kind != TrackerKind::Local {
        return Checkup::ok("backlog", "issues come from the forge");
    }
    let loaded = match local::load(&project.repo.checkout, None) {
        Ok(loaded) => loaded,
        Err(error) => return Checkup::refused("backlog", &error.into()),
    };
    let unreadable = loaded.tasks.iter().filter(|task| matches!(task.standing, Standing::Blocked(_))).count();
    let place = loaded.location.strip_prefix(&project.repo.checkout).unwrap_or(&loaded.location).display();
    let detail = format!("issues in {place}: {}", loaded.tasks.len());
    match unreadable {
        0 => Checkup::ok("backlog", detail),
        _ => Checkup::warn(
            "backlog",
            format!("{detail}, of which {unreadable} cannot be worked on"),
            "`shipwheel status` says why",
        ),
    }
}

fn memory(project: &Project) -> Vec<Checkup> {
    let mut memory = Store::new(project).memory();
    if let Ok(files) = project.repo.git.call(["ls-files", "-z"]).fields() {
        memory.mark_stale(&files);
    }
    let problems = memory.problems().into_iter().map(|found| {
        Checkup::warn(
            "memory",
            format!("{}: {}", found.file, found.problem),
            "edit or remove it; nothing is deleted for you",
        )
    });
    let stale = memory.lessons.iter().filter(|lesson| lesson.stale).map(|lesson| {
        let remedy = format!("correct its paths, or `shipwheel memory forget {}`", lesson.name);
        Checkup::warn("memory", format!("{}: the paths that it names are gone", lesson.file), remedy)
    });
    let warnings: Vec<_> = problems.chain(stale).collect();
    if warnings.is_empty() {
        vec![Checkup::ok("memory", format!("lessons: {}", memory.lessons.len()))]
    } else {
        warnings
    }
}

fn project_context(repo: &Repo, env: &Environment) -> Vec<Checkup> {
    let read = Prompts::load(&repo.checkout)
        .map_err(Error::from)
        .and_then(|prompts| Ok((prompts, Inventory::take(repo, env)?)));
    let (prompts, inventory) = match read {
        Ok(read) => read,
        Err(error) => return vec![Checkup::refused("context", &error)],
    };
    if !prompts.left_out().is_empty() {
        let remedy = "put the text itself in the repository";
        return prompts.left_out().iter().map(|detail| Checkup::warn("context", detail, remedy)).collect();
    }
    if prompts.context().is_empty() {
        let (detail, first) = match CONTEXT_FILES.iter().find(|name| repo.checkout.join(name).exists()) {
            Some(blank) => (format!("{blank} is empty"), "remove it, then "),
            None => ("CLAUDE.md is missing, and so is AGENTS.md".into(), ""),
        };
        let remedy = format!(
            "write down the project's commands and conventions, or {first}have them drafted: `shipwheel init --context`"
        );
        return vec![Checkup::warn("context", detail, remedy)];
    }
    let examine = |(name, text): &(String, String)| match Vec::from_iter(inventory.missing_from(text)) {
        missing if missing.is_empty() => Checkup::ok("context", name),
        missing => Checkup::warn(
            "context",
            format!("{name} names what no longer exists: `{}`", missing.join("`, `")),
            format!("bring {name} up to date; every agent is told to follow it"),
        ),
    };
    prompts.context().iter().map(examine).collect()
}
