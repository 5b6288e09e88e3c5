//! What becomes of the conversation of a turn that is cut short.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use shipwheel_agents::{Backend, Cancel, Outcome, remove_conversations};
use shipwheel_testkit::model::{Request, ScriptedModel, Step, path_with_agents};
use walkdir::WalkDir;

use crate::claude::CLAUDE;
use crate::world::{World, answer, done};

const SECRET: &str = "made-up-printed-secret-1";

fn on(script: impl Fn(&Request) -> Step + Send + Sync + 'static) -> (World, ScriptedModel) {
    let (mut world, model) = (World::new(), ScriptedModel::start(script));
    world.env.extend([("PATH", path_with_agents()), ("A_TOKEN", SECRET.into())]);
    world.env.extend(model.claude_env());
    world.env.extend(model.configure_codex(&world.path("home")));
    world.write(world.cwd.join("note"), format!("the first output {SECRET}"));
    (world, model)
}

/// A turn that has read the secret and is then stopped. Any later one writes a file and answers.
fn stopped(backend: &Backend) -> (World, ScriptedModel) {
    let is_stopped = Arc::new(AtomicBool::new(false));
    let is_later = Arc::clone(&is_stopped);
    let (mut world, model) = on(move |request| match (is_later.load(Ordering::SeqCst), request.turn()) {
        (false, 0) => request.shell("cat note"),
        (false, _) => request.shell("touch ready; sleep 600"),
        (true, _) if request.mentions("echo here >later") => done(),
        (true, _) => request.shell("echo here >later"),
    });
    assert_eq!(world.cancelled_when_ready(|| world.ask(backend.clone())).outcome, Outcome::Cancelled);
    is_stopped.store(true, Ordering::SeqCst);
    world.cancel = Cancel::default();
    (world, model)
}

fn saved(world: &World) -> Vec<PathBuf> {
    let all = ["home/.claude/projects", "home/.codex/sessions"].map(|folder| WalkDir::new(world.path(folder)));
    all.into_iter().flatten().flatten().filter(|it| it.file_type().is_file()).map(|it| it.into_path()).collect()
}

#[test]
fn a_stopped_turn_waits_redacted_and_goes_on_in_another_worktree() {
    for backend in [CLAUDE, Backend::Codex] {
        let (mut world, model) = stopped(&backend);
        let on_disk: String = saved(&world).iter().map(|file| world.read(file)).collect();
        assert!(on_disk.contains("the first output [redacted]") && !on_disk.contains(SECRET), "{backend:?}");

        world.cwd = world.path("pool/two");
        world.prompt = "the task, as it is now".into();
        let reply = world.ask(backend.clone());
        let last = model.requests().pop().unwrap();
        assert_eq!(reply.outcome, answer(), "{backend:?}");
        assert!(last.mentions("the first output") && last.prompt().contains("as it is now"), "{backend:?}");
        assert_eq!((world.read("pool/two/later"), saved(&world)), ("here\n".into(), Vec::new()), "{backend:?}");
    }
}

#[test]
fn a_resumed_turn_is_charged_for_its_own_requests_and_has_its_whole_budget() {
    for backend in [CLAUDE, Backend::Codex] {
        let (mut world, _model) = stopped(&backend);
        // It makes two requests, as the stopped one has.
        let (fresh, _model) = on(|request| if request.turn() == 0 { request.shell("true") } else { done() });
        let usual = fresh.ask(backend.clone()).usage.charged_usd();
        world.budget_usd = Some(usual * 1.2);
        let reply = world.ask(backend.clone());
        assert_eq!(reply.outcome, answer(), "{backend:?}");
        assert!((reply.usage.charged_usd() - usual).abs() < 1e-9, "{backend:?}: {reply:?}, not {usual}");
    }
}

#[test]
fn a_turn_that_an_outage_ended_goes_on_too() {
    for backend in [CLAUDE, Backend::Codex] {
        let (mut world, model) = on(|request| match request.turn() {
            0 | 1 => request.shell("cat note"),
            _ if request.mentions("echo later") => done(),
            _ if request.prompt().contains("cut short") => request.shell("echo later"),
            _ => Step::error(429, "rate_limit_error", "Slow down").header("retry-after", 600),
        });
        let first = world.ask(backend.clone());
        assert!(first.outcome.is_cut_short(), "{first:?}");
        world.budget_usd = Some(first.usage.charged_usd() * 1.2);
        let second = world.ask(backend);
        assert_eq!(second.outcome, answer());
        assert!((second.usage.charged_usd() - first.usage.charged_usd()).abs() < 1e-9, "{first:?} {second:?}");
        assert_eq!(model.requests().iter().filter(|it| !it.model().is_empty() && it.turn() == 0).count(), 1);
    }
}

#[test]
fn a_conversation_that_is_damaged_or_removed_starts_over() {
    let damage = |world: &World| saved(world).iter().for_each(|file| drop(world.write(file, "{\"type\":\"us")));
    let remove = |world: &World| {
        remove_conversations(&world.path("checkout/.git/shipwheel/scratch"));
        assert!(saved(world).is_empty());
    };
    for (backend, spoil) in [(CLAUDE, &damage as &dyn Fn(&World)), (Backend::Codex, &damage), (CLAUDE, &remove)] {
        let (world, model) = stopped(&backend);
        spoil(&world);
        assert_eq!(world.ask(backend.clone()).outcome, answer(), "{backend:?}");
        let last = model.requests().pop().unwrap();
        assert!(last.prompt().contains("the task") && !last.mentions("the first output"), "{backend:?}");
    }
}

#[test]
fn a_conversation_that_the_provider_keeps_refusing_is_given_up() {
    let (mut world, _model) = on(|request| match request.turn() {
        0 if request.prompt().contains("the task") => request.shell("true"),
        0 => done(),
        _ => Step::error(429, "rate_limit_error", "Request too large").header("retry-after", 600),
    });
    world.ask(CLAUDE);
    world.prompt = "another wording".into();
    assert_eq!((0..10).position(|_| world.ask(CLAUDE).outcome == answer()), Some(5));
}
