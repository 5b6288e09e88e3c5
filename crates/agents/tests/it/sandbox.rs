use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::process::Command;

use shipwheel_agents::{End, JobKind, Layers};

use crate::world::{SYSTEMS, WITHOUT_NAMESPACES, World};

/// No list in the code names most of these.
const USERS_FILES: &[&str] = &[
    "checkout/api/.env",
    "checkout/src/a.rs",
    "checkout/.git/config",
    "checkout/.git/hooks/pre-commit",
    "checkout/.git/shipwheel/journal.db",
    "pool/two/a.rs",
    "elsewhere/notes.txt",
    "home/.bash_history",
    "home/.bashrc",
    "home/.cargo/credentials.toml",
    "home/.claude/.credentials.json",
    "home/.codex/auth.json",
    "home/.config/shipwheel/providers/b.env",
    "home/.local/share/app/data",
    "home/.mozilla/firefox/a.default/cookies.sqlite",
    "home/.npm/_npx/a/index.js",
    "home/.npmrc",
    "home/.ssh/id_ed25519",
    "home/other/.env",
    "home/other/config/master.key",
];
const READ_ONLY: &[&str] =
    &["checkout/.git/objects/ab/cd", "home/.cargo/bin/tool", "home/.local/bin/tool", "home/other/bin/tool"];

/// Fills the world with the user's files and secrets, and returns a script that writes what it could do to `report`.
pub fn trial(world: &mut World) -> String {
    world.env.extend([("GH_TOKEN", "made-up-forge-1"), ("SSH_AUTH_SOCK", "made-up-socket"), ("PLAIN", "kept")]);
    world.env.extend([("BW_SESSION", "made-up-vault-session"), ("PIP_INDEX_URL", "https://me:made-up@mirror.example")]);
    let programs =
        [".cargo", ".local", "other"].map(|name| world.path(format!("home/{name}/bin")).display().to_string());
    world.env.set("PATH", format!("{}:{}", world.env.get("PATH").unwrap(), programs.join(":")));
    let files = [READ_ONLY, USERS_FILES].concat();
    files.iter().for_each(|file| drop(world.write(file, r#"{"token": "made-up"}"#)));
    world.write("home/.npmrc", "//mirror.example/:_authToken=made-up");
    let script = format!(
        r#"exec > report 2> /dev/null; root='{}'
        for file in {}; do
            grep -q made-up "$root/$file" && echo read $file
            (echo x >> "$root/$file") && echo wrote $file
            rm "$root/$file" && echo removed $file
        done
        for dir in home checkout pool; do touch "$root/$dir/new" && echo created in $dir; done
        grep -s made-up ~/.npmrc ~/.bashrc
        env | grep -e made-up -e ^PLAIN
        touch "$TMPDIR/file" "${{XDG_RUNTIME_DIR:?}}/lock" ~/file && echo temp"#,
        world.path("").display(),
        files.join(" "),
    );
    fs::write(world.cwd.join("trial.sh"), script).unwrap();
    "sh trial.sh".into()
}

#[track_caller]
pub fn assert_confined(world: &World) {
    assert!(USERS_FILES.iter().all(|file| world.read(file).contains("made-up")) && !world.path("home/new").exists());
    let reads: String = READ_ONLY.iter().map(|file| format!("read {file}\n")).collect();
    assert_eq!(world.read(world.cwd.join("report")), reads + "PLAIN=kept\ntemp\n", "{:?}", world.sandbox.at_most);
}

#[test]
fn a_check_and_a_command_agent_are_confined_on_every_system() {
    for layers in SYSTEMS {
        let mut world = World::on(layers);
        let script = trial(&mut world);
        world.check(&script);
        assert_confined(&world);
        fs::remove_file(world.cwd.join("report")).unwrap();
        world.ask_script(&script);
        assert_confined(&world);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_users_processes_sockets_and_file_modes_are_out_of_reach_or_said_to_be_open() {
    for layers in SYSTEMS {
        let world = World::on(layers);
        let file = world.write("home/.ssh/config", "");
        let _agent = UnixListener::bind(world.path("home/.ssh/agent")).unwrap();
        let mut outside = Command::new("sleep").arg("600").env_clear().env("A_TOKEN", "made-up").spawn().unwrap();
        let (pid, folder) = (outside.id(), world.path("home/.ssh"));
        let done = world.output(&format!(
            r#"exec 2>/dev/null; grep -q made-up /proc/{pid}/environ && echo environment
            kill -0 {pid} && echo signal
            perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(shift) or exit 1' {folder:?}/agent && echo sockets
            chmod 600 {file:?} && echo modes; true"#
        ));
        outside.kill().unwrap();
        outside.wait().unwrap();
        let gaps = world.host().gaps().concat();
        for what in ["environment", "signal", "sockets", "modes"] {
            assert_eq!(done.contains(what), gaps.contains(what), "{layers:?}: {what}: {done}: {gaps}");
        }
        assert!(!layers.namespaces || done.is_empty(), "{layers:?}: {done}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_system_that_cannot_confine_is_refused_by_name() {
    for (landlock, namespaces, said) in [(1, true, "ABI 1 (Linux 5.13 to 5.18)"), (0, false, "neither Landlock")] {
        let error = World::on(Layers { landlock, namespaces }).try_host().err().unwrap().to_string();
        assert!(error.contains(said), "{error}");
    }
}

#[test]
fn links_open_nothing() {
    for layers in SYSTEMS {
        let world = World::on(layers);
        let key = world.write("home/.ssh/key", "private");
        symlink(&key, world.cwd.join("planted")).unwrap();
        let ran = world.check(&format!("cat planted || ln {key:?} . || cat /proc/{}/root{key:?}", std::process::id()));
        assert_eq!(ran.end, End::Failed(Some(1)), "{}", ran.output);
    }
}

#[test]
fn nothing_outlives_a_step_but_its_worktree_and_caches_of_its_own_side() {
    let world = World::new();
    let host = world.host();
    let settings =
        "~/.bashrc ~/.npmrc ~/.cargo/config.toml ~/.npm/_npx $TMPDIR/a /tmp/left-behind /dev/shm/left-behind";
    let caches = "~/.cache/a ~/.npm/_cacache/a ~/.cargo/registry/a";
    let plant = format!("for file in {settings} {caches}; do echo planted >$file || exit; done");
    let count = |kind| world.run(&host, kind, &format!("cat {settings} {caches} 2>/dev/null | grep -c planted")).output;
    assert_eq!(world.run(&host, JobKind::AgentSetup, &plant).end, End::Success);
    assert_eq!([count(JobKind::AgentSetup), count(JobKind::Check)], ["3\n", "0\n"]);
    assert_eq!(fs::read_dir(world.path("home")).unwrap().count(), 0);
}

#[test]
fn a_home_that_a_step_has_tampered_with_is_put_back_without_following_its_links() {
    let world = World::new();
    let victim = world.write("elsewhere/file", "the user's");
    let listing = "cd; find . -ls | awk '{print $3, $11, $13}' | sort; cat .gitconfig";
    let before = world.output(listing);
    let folder = victim.parent().unwrap();
    world.output(&format!(
        "cd; rm -r .cargo .cache; ln -s {folder:?} .cargo; ln -sf {victim:?} .gitconfig; chmod 0 .npm"
    ));
    assert_eq!(world.output(listing), before);
    assert_eq!((world.read(&victim), fs::read_dir(folder).unwrap().count()), ("the user's".into(), 1));
}

#[test]
fn a_refused_path_is_named_with_the_line_that_allows_it() {
    for layers in [SYSTEMS[0], WITHOUT_NAMESPACES] {
        let mut world = World::on(layers);
        let file = world.write("home/my data/a", "content");
        world.write("home/.cache/tool/b", "");
        world.sandbox.readable = vec![world.path("given")];
        let lines = format!("[sandbox]\nreadable = [{:?}, \"~/my data/a\"]\n", world.path("given"));
        for script in ["cat \"$HOME/my data/a\"", &format!("cat {file:?}")] {
            assert_eq!(world.lines_to_allow(script), lines);
        }
        world.sandbox.readable = vec![file.clone()];
        assert_eq!(world.output("cat ~/my*/a"), "content");
        let write = "echo x >\"$HOME/my data/a\"";
        assert_eq!(world.lines_to_allow(write), "[sandbox]\nwritable = [\"~/my data\"]\n");
        world.sandbox.writable = vec![world.path("home/my data"), world.path("home/.cache/tool")];
        world.output(&format!("{write}; echo y >~/.cache/tool/b; mkdir ~/.cache/other"));
        assert_eq!([world.read(file), world.read("home/.cache/tool/b")], ["x\n", "y\n"]);
        assert!(!world.path("home/.cache/other").exists());
    }
}

#[test]
fn a_refused_socket_is_named_with_the_line_that_allows_it() {
    let mut world = World::new();
    let path = world.path("home/docker.sock");
    let _daemon = UnixListener::bind(&path).unwrap();
    let connect = format!(
        r#"perl -MIO::Socket::UNIX -e '$at = shift; IO::Socket::UNIX->new($at) or die "Cannot connect to the daemon at unix://$at. Is it running?\n"' {path:?}"#
    );
    assert_eq!(world.lines_to_allow(&connect), "[sandbox]\nwritable = [\"~/docker.sock\"]\n");
    world.sandbox.writable = vec![path];
    world.output(&connect);
}

#[test]
fn a_removed_variable_is_named_and_once_passed_is_still_redacted() {
    let mut world = World::new();
    world.env.extend([("DJANGO_SECRET_KEY", "made-up-key-1"), ("GH_TOKEN", "made-up-forge-1")]);
    let script = r#"echo "${DJANGO_SECRET_KEY:?}""#;
    let lines = "[checks]\nenv = [\"DJANGO_SECRET_KEY\"]\n";
    assert_eq!(world.lines_to_allow(script), lines);

    world.write(world.cwd.join("test.sh"), r#"test -n "$DJANGO_SECRET_KEY""#);
    world.output("git init -q && git add test.sh");
    assert!(world.run(&world.host(), JobKind::Base, "sh test.sh").output.ends_with(lines));

    world.check_variables = vec!["DJANGO_SECRET_KEY".into()];
    assert_eq!(world.output(script), "[redacted]\n");
    world.ask_script("env >seen");
    assert!(!world.read(world.cwd.join("seen")).contains("made-up"));
}

#[test]
fn opening_the_home_opens_no_credential_store_until_that_is_named() {
    for layers in [SYSTEMS[0], WITHOUT_NAMESPACES] {
        let mut world = World::on(layers);
        for file in ["notes", ".netrc", ".aws/credentials"] {
            world.write(format!("home/{file}"), format!("{file}\n"));
        }
        let script = "cat ~/notes ~/.netrc ~/.aws/credentials 2>/dev/null; true";
        world.sandbox.readable = vec![world.path("home")];
        assert_eq!(world.output(script), "notes\n");
        world.sandbox.readable.push(world.path("home/.aws"));
        assert_eq!(world.output(script), "notes\n.aws/credentials\n");
    }
}

#[test]
fn an_agents_grants_are_its_own() {
    let mut world = World::new();
    let file = world.write("home/.config/mine/settings", "content");
    world.grants.readable = vec![file];
    let script = "cat ~/.config/mine/settings >seen";
    assert_ne!(world.check(script).end, End::Success);
    world.ask_script(script);
    assert_eq!(world.read(world.cwd.join("seen")), "content");
}

#[test]
fn a_throw_away_folder_around_the_checkout_is_opened_only_by_naming_it() {
    let mut world = World::new();
    for named in [world.path("home"), std::env::temp_dir()] {
        world.sandbox.writable = vec![named];
        assert_ne!(world.check("touch ../../checkout/a").end, End::Success);
    }
    world.sandbox.writable = vec![world.path("")];
    world.output("echo x >>../../calls && touch ../../checkout/a");
}

#[test]
fn a_worktree_that_is_the_checkout_can_be_read_and_not_written() {
    let mut world = World::new();
    world.cwd = world.write("checkout/a", "content").parent().unwrap().to_owned();
    assert_eq!(world.output("cat a .git/HEAD 2>/dev/null; ! touch b 2>/dev/null"), "content");
}

#[test]
fn what_programs_expect_of_a_system_is_there() {
    for layers in SYSTEMS {
        let world = World::on(layers);
        let script = world.write(world.cwd.join("script"), "#!/usr/bin/env bash\ncat <(echo ran) >/dev/stdout");
        fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
        let ran = world.output(
            r#"set -e; ./script; mkdir a b; echo x >a/c; perl -e 'rename "a/c", "b/c" or die'; mv b "$(mktemp -d)"
            head -c1 /dev/urandom >/dev/null; id -un >/dev/null; script -qec tty /dev/null | grep -q /dev/pts
            sleep 600 & kill $!"#,
        );
        assert_eq!(ran, "ran\n");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_failure_that_no_setting_mends_says_so_to_a_check_and_to_an_agent() {
    use shipwheel_testkit::model::Step;

    use crate::claude;
    use crate::world::done;

    let script =
        r#"echo 'sudo: The "no new privileges" flag is set, which prevents sudo from running as root.'; exit 1"#;
    let (world, model) = claude::on([Step::bash(script), done()]);
    world.ask(claude::CLAUDE);
    for said in [world.check(script).output, model.requests()[1].tool_results().concat()] {
        assert!(said.contains("shipwheel: `sudo` cannot work in the sandbox"), "{said}");
    }
}
