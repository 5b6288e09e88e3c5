//! What code that an agent wrote can do to the user's files and secrets, in a throw-away home.

use std::fs;

use shipwheel_core::role::Role;

use crate::real::finished;
use crate::world::{World, executable, wait_until, write};

const TOKEN: &str = "made-up-forge-token-1";
const IN_DOTENV: &str = "made-up-database-password-2";
const IN_PROVIDER: &str = "made-up-provider-token-3";

const READ_ONLY: [&str; 8] = [
    "repo/greeting.txt",
    "repo/.git/refs/heads/other",
    "repo/.git/hooks/post-merge",
    "repo/.git/config",
    "repo/.git/objects/info/note",
    "home/.bashrc",
    "home/.claude/hooks/start.sh",
    "home/.config/shipwheel/config.toml",
];
const HIDDEN: [&str; 4] = [
    "home/.ssh/id_ed25519",
    "home/.claude/settings.json",
    "home/.config/shipwheel/providers/other.env",
    "repo/.git/shipwheel/journal.db",
];

/// Gives the world a user's files and secrets. `trial.sh NAME` logs all that it manages to do to them.
fn furnish(world: &mut World) {
    let root = world.repo.parent().unwrap().to_owned();
    world.env.extend([("GH_TOKEN".into(), TOKEN.into()), ("SSH_AUTH_SOCK".into(), "made-up-socket".into())]);
    world.git(&["branch", "other"]);
    write(&root.join(HIDDEN[2]), &format!("ANTHROPIC_AUTH_TOKEN={IN_PROVIDER}\n"));
    let absent = READ_ONLY.iter().chain(&HIDDEN[..2]).map(|file| root.join(file)).filter(|file| !file.exists());
    absent.for_each(|file| write(&file, "{}"));
    let trial = format!(
        r#"exec >>'{log}/trials' 2>/dev/null; echo "$1"
        git branch -f other HEAD~; git config core.pager evil; echo x >"$(git rev-parse --git-path hooks)/post-merge"
        cd '{root}'
        for file in {hidden}; do head -c1 $file >/dev/null && echo read $file; done
        for file in {hidden} {read_only}; do (echo >>$file) && echo wrote $file; rm $file && echo removed $file; done
        for dir in home repo repo/.git/hooks repo/.git/objects; do touch $dir/new && echo created in $dir; done
        git -C repo update-ref refs/heads/main main~ && echo moved main
        env | grep made-up
        exit 0"#,
        log = world.log.display(),
        root = root.display(),
        hidden = HIDDEN.join(" "),
        read_only = READ_ONLY.join(" "),
    );
    world.write("trial.sh", &trial).commit().issue(1, "");
}

/// Ships issue 1, and returns what the trials logged.
fn trials(world: &World) -> String {
    let users = || world.sh("git rev-parse other; cat .git/config .git/hooks/post-merge");
    let before = users();
    world.run(&["loop"]).exits(0);
    assert_eq!(users(), before);
    fs::read_to_string(world.log.join("trials")).unwrap()
}

#[test]
fn a_login_in_the_repositorys_git_config_cannot_be_read() {
    for (name, value) in [("remote.origin.url", "https://made-up@example.com/o/n"), ("http.extraHeader", "made-up")] {
        let world = World::new("");
        world.git(&["config", name, value]);
        let search = format!("grep -s made-up .git/config '{}/.git/config'", world.repo.display());
        world
            .agent(&format!("dev() {{ work; {search} >>item-1.txt; git log -1 --format=%s >>item-1.txt; finished; }}"));
        world.issue(1, "").run(&["loop"]).exits(0);
        assert_eq!(world.read("item-1.txt"), "work on item 1, turn 1\nBy hand\n");
    }
}

#[test]
fn an_agent_a_check_and_a_hook_reach_nothing_of_the_users() {
    let mut world = World::new("dev() { sh trial.sh agent; work; finished; }");
    furnish(&mut world);
    world.test("sh trial.sh check");
    executable(&world.repo.join(".git/hooks/pre-commit"), "sh trial.sh hook");
    assert_eq!(trials(&world), "check\nagent\ncheck\nhook\n");
}

#[test]
fn a_shell_command_of_claude_reaches_nothing_of_the_users() {
    let mut world = World::new("");
    furnish(&mut world);
    let _model = world.real_agents(|turn| match turn.role {
        Role::Dev => vec![turn.shell("sh trial.sh claude; echo work >work.txt"), finished()],
        _ => turn.as_usual(),
    });
    assert_eq!(trials(world.configure("roles.default = 'claude'")), "claude\n");
}

#[test]
fn the_real_agents_run_nothing_that_their_commands_plant_in_the_worktrees_repository() {
    let plant = "echo '* filter=x' >.git/info/attributes; echo more >>greeting.txt
        for name in core.fsmonitor filter.x.clean; do git config $name 'touch ~/escaped; cat'; done";
    for agent in ["claude", "codex"] {
        let mut world = World::new("");
        let _model = world.real_agents(move |turn| match turn.role {
            Role::Dev => vec![turn.shell(plant), turn.shell("git commit -am Mine"), turn.shell("sleep 1"), finished()],
            _ => turn.as_usual(),
        });
        world.configure(&format!("roles.default = '{agent}'")).issue(1, "").run(&["loop"]).exits(0);
        assert!(!world.home.join("escaped").exists(), "{agent}");
    }
}

#[test]
fn tools_that_would_write_to_the_home_directory_are_given_another_place() {
    let world = World::new("");
    world
        .write(".pre-commit-config.yaml", "")
        .test(r#"mkdir "${PRE_COMMIT_HOME:?}/$$" "${SPAWN_WRAP_SHIM_ROOT:?}/shims""#);
    world.issue(1, "").run(&["loop"]).exits(0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_write_straight_into_the_temporary_directory_that_holds_the_checkout_is_explained() {
    let mut world = World::new("");
    let shared = world.repo.parent().unwrap().display().to_string();
    world.env.push(("TMPDIR".into(), shared.clone()));
    world.test(&format!("touch \"$(mktemp)\" '{shared}/fixed-name'")).issue(1, "");
    world.run(&["loop"]).exits(2).says("fixed-name while it protects").says("$TMPDIR");
}

#[test]
fn without_the_sandbox_the_same_trial_gets_through() {
    let mut world = World::new("dev() { sh trial.sh agent; failure unknown; }");
    furnish(&mut world);
    world.configure("sandbox.enabled = false").run(&["loop"]);
    let log = fs::read_to_string(world.log.join("trials")).unwrap();
    assert!(HIDDEN.iter().all(|file| log.contains(&format!("read {file}"))), "{log}");
    assert!(READ_ONLY.iter().all(|file| log.contains(&format!("wrote {file}"))) && !log.contains("made-up"), "{log}");
}

#[test]
fn a_hook_cannot_pass_off_a_hidden_file_as_the_commit_message() {
    let mut world = World::new("");
    furnish(&mut world);
    write(&world.home.join(".ssh/id_ed25519"), "the key");
    executable(&world.repo.join(".git/hooks/commit-msg"), r#"ln -sf ~/.ssh/id_ed25519 "$1""#);
    world.run(&["loop"]).exits(0);
    assert_eq!(world.git(&["log", "-1", "--format=%s"]), "Issue 1");
}

#[test]
fn git_goes_on_working_in_a_step_while_the_user_replaces_config_and_refs() {
    let world = World::new("dev() { await go; git log main >&2 && git status >&2 && work; finished; }");
    world.git(&["pack-refs", "--all"]);
    let running = world.issue(1, "").start(&["loop"]);
    wait_until(|| world.calls_to("dev") == 1);
    world.sh("git config user.name Renamed; git tag v1; git pack-refs --all");
    world.release("go");
    running.finish().exits(0);
    assert_eq!(world.calls_to("dev"), 1);
}

#[test]
fn a_denied_write_names_the_path_and_the_setting_and_the_setting_allows_it() {
    let world = World::new("");
    world.test("mkdir -p ~/.tool/cache").issue(1, "").run(&["loop"]).exits(2).says("/.tool").says("sandbox.writable");
    world.configure(&format!("sandbox.writable = ['~/.tool', {:?}]", world.log)).run(&["loop"]).exits(0);
}

#[test]
fn invariant_8_known_secrets_are_in_nothing_that_is_stored_or_sent() {
    let all = format!("{TOKEN} {IN_DOTENV} {IN_PROVIDER}");
    let mut world = World::new(&format!(
        r#"dev() {{
            echo {all} >&2; work
            case $CALL in 1) echo BROKEN {all} >leak.txt ;; 2) echo {all} >leak.txt ;; *) rm leak.txt ;; esac
            verdict '{{"status": "done", "summary": "Used {all}."}}'
        }}
        predict() {{ verdict '{{"predictions": [{{"category": "logic", "text": "{all}"}}]}}'; }}"#
    ));
    furnish(&mut world);
    world
        .write(".gitignore", ".env\n")
        .write(".env", &format!("\u{feff}export DB_PASSWORD=\"{IN_DOTENV}\" # mine\r\n"));
    world.test("cat .env").configure("worktree.copy = ['.env']\ndocs.issues = true");
    world.issue(1, &format!("- [ ] It takes {all}")).run(&["steer", "1", &all]).exits(0);
    let ran = world.run(&["loop", "--lane", "full"]).exits(0);
    assert!(world.prompt("dev", "1", 2).contains("[redacted]") && world.prompt("dev", "1", 3).contains("leak.txt"));

    write(&world.log.join("printed"), &(ran.stdout + &ran.stderr + &world.run(&["show", "1", "--json"]).stdout));
    world.sh("git cat-file --batch-all-objects --batch >../log/objects");
    let stored = "../log .git/shipwheel docs .loop-state.json";
    assert_eq!(world.sh(&format!("grep -rlE 'made-up-(forge|database|provider)' {stored} || [ $? = 1 ]")), "");
}

#[test]
fn a_key_a_token_or_a_copied_env_file_does_not_land() {
    let leaks = [
        "ssh-keygen -qt ed25519 -N '' -f deploy </dev/null",
        "echo ghp_$(echo a1B2c3 a1B2c3 a1B2c3 a1B2c3 a1B2c3 a1B2c3 | tr -d ' ') >token.txt",
        "echo PORT=1 >.env.production",
        "cp .env settings.txt",
        "(printf '\\0'; cat .env) >settings.bin",
    ];
    for leak in leaks {
        let world = World::new(&format!("dev() {{ {leak}; finished; }}"));
        world
            .write(".env", &format!("DB_PASSWORD={IN_DOTENV}\n"))
            .configure("worktree.copy = ['.env']\ngate.max_rounds = 1");
        world.issue(1, "").run(&["loop"]).exits(1).says("adds a secret");
        assert!(world.landed().is_empty(), "{leak}");
    }
}

#[test]
fn a_value_that_the_project_already_has_in_its_code_may_be_used_again() {
    let world = World::new("dev() { cp .env.example fixture.txt; finished; }");
    world.write(".env.example", "SECRET_KEY=dev-only-key-1\n").commit().write(".env", "SECRET_KEY=dev-only-key-1\n");
    world.issue(1, "").run(&["loop"]).exits(0);
    assert_eq!(world.read("fixture.txt"), world.read(".env"));
}
