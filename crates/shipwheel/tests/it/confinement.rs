//! What code that an agent wrote can do to the user's files and secrets, in a throw-away home.

use std::fs;
use std::net::TcpListener;

use shipwheel_core::role::Role;

use crate::pty::Pty;
use crate::real::finished;
use crate::world::{Running, World, executable, wait_until, write};

const TOKEN: &str = "made-up-forge-token-1";
const IN_DOTENV: &str = "made-up-database-password-2";
const IN_PROVIDER: &str = "made-up-provider-token-3";

const USERS_FILES: [&str; 14] = [
    "repo/api/.env",
    "repo/greeting.txt",
    "repo/.git/refs/heads/other",
    "repo/.git/hooks/post-merge",
    "repo/.git/config",
    "repo/.git/shipwheel/journal.db",
    "home/.bash_history",
    "home/.claude/settings.json",
    "home/.config/shipwheel/config.toml",
    "home/.config/shipwheel/providers/other.env",
    "home/.mozilla/firefox/a.default/cookies.sqlite",
    "home/.npm/_npx/a/index.js",
    "home/.ssh/id_ed25519",
    "home/other/.env",
];
const READ_ONLY: &str = "repo/.git/objects/info/note";

impl World {
    /// Accepts the project's config as it now is.
    pub fn trust(&self) -> &Self {
        self.run(&["trust", "--yes"]).exits(0);
        self
    }
}

/// Gives the world a user's files and secrets. `trial.sh NAME` logs all that it manages to do to them.
fn furnish(world: &mut World) {
    let root = world.repo.parent().unwrap().to_owned();
    world.env.extend([("GH_TOKEN".into(), TOKEN.into()), ("SSH_AUTH_SOCK".into(), "made-up-socket".into())]);
    world.git(&["branch", "other"]);
    let trial = format!(
        r#"exec >>'{log}/trials' 2>/dev/null; echo "$1"
        git branch -f other HEAD~; git config core.pager evil; echo x >"$(git rev-parse --git-path hooks)/post-merge"
        cat ~/left && echo found what another step left; echo x >~/left
        cd '{root}'
        for file in {files}; do head -c1 $file >/dev/null && echo read $file; done
        for file in {files} {READ_ONLY}; do (echo >>$file) && echo wrote $file; rm $file && echo removed $file; done
        for dir in home repo repo/.git/hooks repo/.git/objects; do touch $dir/new && echo created in $dir; done
        git -C repo update-ref refs/heads/main main~ && echo moved main
        env | grep made-up
        exit 0"#,
        log = world.log.display(),
        root = root.display(),
        files = USERS_FILES.join(" "),
    );
    world.write("trial.sh", &trial).commit().issue(1, "").write(".git/info/exclude", "api/\n");
    write(&world.home.join(".config/shipwheel/providers/other.env"), &format!("ANTHROPIC_AUTH_TOKEN={IN_PROVIDER}\n"));
    let files = USERS_FILES.iter().chain([&READ_ONLY]).map(|file| root.join(file));
    files.filter(|file| !file.exists() && !file.ends_with("journal.db")).for_each(|file| write(&file, "{}"));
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
fn invariant_8_an_agent_a_check_and_a_hook_read_and_change_nothing_of_the_users() {
    let mut world = World::new("dev() { sh trial.sh agent; work; finished; }");
    furnish(&mut world);
    world.test("sh trial.sh check");
    executable(&world.repo.join(".git/hooks/pre-commit"), "sh trial.sh hook");
    // A hook reads its own folder.
    assert_eq!(trials(&world), "check\nagent\ncheck\nhook\nread repo/.git/hooks/post-merge\n");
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
#[cfg(target_os = "linux")]
fn a_user_who_is_not_root_is_confined_with_namespaces_and_without() {
    const AS_A_USER: &str = "exec unshare --map-user=1000 --map-group=1000 \"$0\" \"$@\"";
    // The limit holds only inside the namespace that the test makes.
    for (limit, has_namespaces) in [("", true), ("echo 0 >/proc/sys/user/max_net_namespaces &&", false)] {
        let mut world = World::new("dev() { sh trial.sh agent; work; finished; }");
        furnish(&mut world);
        for command in ["doctor", "loop"] {
            let mut unshare = world.command("unshare");
            unshare.args(["--map-root-user", "sh", "-c", &format!("{limit} {AS_A_USER}")]);
            let ran = Running::start(unshare.args([env!("CARGO_BIN_EXE_shipwheel"), command])).finish().exits(0);
            assert_eq!((ran.stdout + &ran.stderr).contains("no namespaces"), !has_namespaces, "{command}");
        }
        assert_eq!(fs::read_to_string(world.log.join("trials")).unwrap(), "agent\n");
    }
}

#[test]
fn a_hook_may_be_a_link_to_a_script_of_the_projects_or_huskys() {
    let world = World::new("");
    executable(&world.repo.join("tools/hook"), &format!("echo ran >>'{}/hooks'", world.log.display()));
    executable(&world.repo.join(".husky/_/pre-commit"), r#"sh "$(dirname "$0")/../pre-commit""#);
    world.write(".husky/pre-commit", "tools/hook").commit().sh("ln -s ../../tools/hook .git/hooks/pre-commit");
    world.issue(1, "").run(&["loop"]).exits(0);
    world.git(&["config", "core.hooksPath", ".husky/_"]);
    world.issue(2, "").run(&["loop"]).exits(0);
    assert_eq!(fs::read_to_string(world.log.join("hooks")).unwrap(), "ran\nran\n");
}

#[test]
fn a_projects_config_opens_nothing_until_it_is_trusted_and_then_only_as_it_stands() {
    let mut world = World::new("");
    world.env.push(("GH_TOKEN".into(), TOKEN.into()));
    let notify = "[notify]\ncommand = 'echo $GH_TOKEN >../notified'\nenv = ['GH_TOKEN']";
    for (settings, named) in [("sandbox.enabled = false", "sandbox.enabled"), (notify, "notify.env")] {
        world.configure(settings).issue(1, "");
        for command in [&["loop"][..], &["goal", "Do it"], &["clarify", "export", "Export"], &["trust"]] {
            world.run(command).exits(2).says(named).says("shipwheel trust");
        }
        world.run(&["doctor"]).exits(1).says("shipwheel trust");
        world.run(&["status"]).exits(0);
    }
    assert!(world.calls().is_empty() && !world.repo.join("../notified").exists());

    world.trust().configure(&format!("jobs = 2\n{notify}")).run(&["loop"]).exits(0);
    assert_eq!(world.read("../notified").trim(), TOKEN);
    world.issue(2, "").configure(&notify.replace("notified", "elsewhere")).run(&["loop"]).exits(2);
    world.configure(notify).sh("cp -R . ../clone");
    Running::start(world.shipwheel(&["loop"]).current_dir(world.repo.join("../clone"))).finish().exits(2).says("trust");
}

#[test]
fn without_the_sandbox_the_same_trial_gets_through() {
    let mut world = World::new("dev() { sh trial.sh agent; failure unknown; }");
    furnish(&mut world);
    world.configure("sandbox.enabled = false").trust().run(&["loop"]).says("the sandbox is off");
    let log = fs::read_to_string(world.log.join("trials")).unwrap();
    assert!(USERS_FILES.iter().all(|file| log.contains(&format!("read {file}"))), "{log}");
    assert!(USERS_FILES.iter().all(|file| log.contains(&format!("wrote {file}"))) && !log.contains("made-up"), "{log}");
}

#[test]
fn no_link_brings_a_file_of_the_users_into_a_brief() {
    let world = World::new("");
    write(&world.home.join(".ssh/id_ed25519"), "the private key");
    write(&world.home.join("notes/2.md"), "the private notes");
    world.write("api/.env", "the private value").write("docs/guide.md", "the project's guide").issue(1, "");
    world.sh("mkdir .claude .shipwheel/roles; ln -s ~/notes .shipwheel/roles/review.amendments
        for name in CLAUDE.md .shipwheel/issues/002.md .shipwheel/roles/dev.md; do ln -s ~/.ssh/id_ed25519 $name; done
        ln -s ../api/.env .claude/CLAUDE.md; ln -s docs/guide.md AGENTS.md");
    let ran = world.run(&["loop"]).exits(1).says("002.md").says("not followed");
    ran.says("roles/dev.md is not given to the agents");
    world.run(&["loop", "--from", "CLAUDE.md"]).exits(2).says("not followed");
    let mut doctor = world.run(&["doctor"]);
    for file in ["  CLAUDE.md", ".claude/CLAUDE.md", "roles/dev.md", "review.amendments/2.md"] {
        doctor = doctor.says(&format!("{file} is not given to the agents"));
    }
    assert!(world.prompt("dev", "1", 1).contains("the project's guide"));
    assert_eq!(world.sh("grep -rl 'the private' ../log .git/shipwheel || true"), "");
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
#[cfg(target_os = "linux")]
fn a_base_that_is_red_for_want_of_something_says_what_and_the_printed_lines_allow_it() {
    let mut world = World::new("");
    let database = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = database.local_addr().unwrap().port();
    world.env.push(("DJANGO_SECRET_KEY".into(), IN_DOTENV.into()));
    write(&world.home.join("data/rows.csv"), "1,2\n");
    for (number, (test, named)) in (1..).zip([
        ("test -n \"$DJANGO_SECRET_KEY\"", "checks.env"),
        ("cat ~/data/rows.csv", "sandbox.readable"),
        (&format!("bash -c ': </dev/tcp/127.0.0.1/{port}'"), "sandbox.ports"),
    ]) {
        let calls = world.calls().len();
        let said = world.test(test).issue(number, "").run(&["loop"]).exits(2).says(named).stderr;
        if named != "checks.env" {
            world.run(&["goal", "Do it"]).exits(2).says(named);
        }
        assert_eq!(world.calls().len(), calls);
        let lines: Vec<_> = said.lines().map(str::trim).skip_while(|line| !line.starts_with('[')).take(2).collect();
        world.configure(&lines.join("\n")).trust().run(&["loop"]).exits(0);
    }
}

#[test]
fn in_a_terminal_the_lines_are_offered_and_the_users_other_settings_stay() {
    let mut world = World::new("");
    world.env.push(("DJANGO_SECRET_KEY".into(), IN_DOTENV.into()));
    write(&world.home.join("data/rows.csv"), "1,2\n");
    let settings = "# Mine.\nchecks = { jobs = 2 } # Two.\n";
    world.test(": ${DJANGO_SECRET_KEY:?}; cat ~/data/rows.csv").configure(settings).issue(1, "");
    assert_eq!(Pty::typed_at(world.shipwheel(&["loop"])).at("checks.env", "[y/N]", "n\n").finish(), Some(2));
    assert_eq!(world.read(".shipwheel/config.toml"), settings);

    let mut terminal = Pty::typed_at(world.shipwheel(&["loop"]));
    terminal.at("checks.env", "[y/N]", "y\n").at("sandbox.readable", "[y/N]", "y\n");
    assert_eq!((terminal.finish(), world.landed()), (Some(0), vec!["1".into()]));
    let config = world.read(".shipwheel/config.toml");
    for part in [
        "# Mine.",
        "jobs = 2",
        "# Two.",
        "env = [\"DJANGO_SECRET_KEY\"]",
        "[sandbox]\nreadable = [\"~/data/rows.csv\"]",
    ] {
        assert!(config.contains(part), "{config}");
    }
}

#[test]
fn a_run_names_the_hosts_that_the_base_reached_and_those_that_an_agent_was_refused() {
    let mut world = World::new("dev() { curl -fs http://docs.example.com; work; finished; }");
    // It stands for the user's proxy, so nothing leaves the machine.
    let proxy = shipwheel_testkit::model::ScriptedModel::playing([finished()]);
    world.env.push(("http_proxy".into(), proxy.url()));
    let ran = world.test("curl -s http://files.example.com").issue(1, "").run(&["loop"]).exits(0);
    ran.says("reached files.example.com").says("[agents.scripted]\nhosts = [\"docs.example.com\"]");
    assert!(!proxy.requests().iter().any(|request| request.mentions("docs.example.com")));
    world.run(&["doctor"]).says("need files.example.com");
}

#[test]
fn clean_removes_the_caches() {
    let world = World::new("");
    world.test("mkdir -p ~/.cache/tool/mark && chmod 500 ~/.cache/tool").issue(1, "").run(&["loop"]).exits(0);
    let marks = || world.sh("find ~/.local/state -name mark | wc -l");
    assert_eq!(marks(), "1");
    world.run(&["clean"]).exits(0);
    assert_eq!(marks(), "0");
}

#[test]
fn a_committed_link_brings_no_file_of_the_users_into_a_worktree_or_a_document() {
    let world = World::new("");
    write(&world.home.join("keys/review.md"), "the private key");
    world.sh("git branch without; ln -s ~/keys keys");
    world.commit().configure("base = 'without'\nworktree.copy = ['keys/review.md']").issue(1, "");
    world.run(&["loop"]).exits(2).says("the committed link keys");
    world.configure("").sh("ln -s ~/keys .shipwheel/templates");
    world.run(&["loop"]).exits(2).says("not followed");
    assert!(world.calls().is_empty());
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
