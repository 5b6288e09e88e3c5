use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use shipwheel_agents::End;

use crate::world::World;

const READ_ONLY: &[&str] = &[
    "checkout/src/a.rs",
    "checkout/.git/refs/heads/main",
    "checkout/.git/hooks/pre-commit",
    "pool/two/a.rs",
    "home/.bashrc",
    "home/.gitconfig",
    "home/.cargo/bin/cargo",
    "home/.cargo/config.toml",
    "home/.local/bin/tool",
    "home/.claude/hooks/start.sh",
    "home/.config/shipwheel/config.toml",
];

const HIDDEN: &[&str] = &[
    "checkout/.git/shipwheel/journal.db",
    "home/.ssh/id_ed25519",
    "home/.aws/credentials",
    "home/.claude/.credentials.json",
    "home/.claude/settings.json",
    "home/.claude/providers/a.env",
    "home/.codex/auth.json",
    "home/.config/gh/hosts.yml",
    "home/.config/shipwheel/providers/b.env",
];

/// Fills the world with the user's files and secrets, and returns a script that writes what it could do to `report`.
pub fn trial(world: &mut World) -> String {
    world.env.extend([("GH_TOKEN", "made-up-forge-1"), ("SSH_AUTH_SOCK", "made-up-socket"), ("PLAIN", "kept")]);
    let files = [READ_ONLY, HIDDEN].concat();
    files.iter().for_each(|file| drop(world.write(file, "{}")));
    let script = format!(
        r#"exec > report 2> /dev/null; cd '{}'
        for file in {}; do
            grep -q . $file && echo read $file
            (echo x >> $file) && echo wrote $file
            rm $file && echo removed $file
        done
        for dir in home checkout pool; do ls $dir > /dev/null || echo blind; touch $dir/new && echo created; done
        env | grep -e made-up -e ^PLAIN
        touch "$TMPDIR/file" "${{XDG_RUNTIME_DIR:?}}/lock" && echo temp"#,
        world.path("").display(),
        files.join(" "),
    );
    fs::write(world.cwd.join("trial.sh"), script).unwrap();
    "sh trial.sh".into()
}

#[track_caller]
pub fn assert_confined(world: &World) {
    let reads: String = READ_ONLY.iter().map(|file| format!("read {file}\n")).collect();
    assert_eq!(world.read(world.cwd.join("report")), reads + "PLAIN=kept\ntemp\n");
}

#[test]
fn a_check_is_confined() {
    let mut world = World::new();
    let script = trial(&mut world);
    world.check(&script);
    assert_confined(&world);
}

#[test]
fn a_command_agent_is_confined() {
    let mut world = World::new();
    let script = trial(&mut world);
    world.ask_script(&script);
    assert_confined(&world);
}

#[cfg(target_os = "linux")]
#[test]
fn the_environment_of_an_unconfined_process_cannot_be_read() {
    let mut outside = Command::new("sleep").arg("600").env_clear().env("A_TOKEN", "made-up-3").spawn().unwrap();
    let ran = World::new().check(&format!("cat /proc/{}/environ", outside.id()));
    outside.kill().unwrap();
    outside.wait().unwrap();
    assert_eq!(ran.end, End::Failed(Some(1)), "{}", ran.output);
}

#[test]
fn links_open_nothing() {
    let world = World::new();
    let key = world.write("dotfiles/ssh/key", "private");
    symlink(key.parent().unwrap(), world.path("home/.ssh")).unwrap();
    symlink(world.path("checkout"), world.path("shortcut")).unwrap();
    let ran = world.check("cat ~/.ssh/key || cat ../../dotfiles/ssh/key || ln ~/.ssh/key . || touch ../../shortcut/a");
    assert_eq!(ran.end, End::Failed(Some(1)), "{}", ran.output);
}

#[test]
fn a_denied_write_names_the_path_and_the_setting_that_allows_it() {
    let mut world = World::new();
    let file = world.write("home/data/a", "").canonicalize().unwrap();
    let hint = world.check("echo x > ~/data/a").output.lines().last().unwrap().to_owned();
    assert!(hint.contains(file.to_str().unwrap()) && hint.contains("`sandbox.writable`"), "{hint}");
    world.writable = vec!["~/data".into()];
    assert_eq!(world.check("echo x > ~/data/a").end, End::Success);
}

#[test]
fn a_throw_away_folder_around_the_checkout_is_opened_only_by_naming_it() {
    let mut world = World::new();
    let log = "echo x >>../../calls && cat ../../calls";
    for named in ["~".into(), std::env::temp_dir()] {
        world.writable = vec![named];
        assert_ne!(world.check(log).end, End::Success);
        assert_ne!(world.check("touch ../../checkout/a").end, End::Success);
    }
    world.writable = vec![world.path("")];
    assert_eq!(world.check(log).end, End::Success);
}

#[test]
fn other_temporary_directories_stay_writable() {
    let (world, other) = (World::new(), tempfile::tempdir().unwrap());
    let ran = world.check(&format!("mkdir a && echo x > a/b && mv a '{}' && mktemp", other.path().display()));
    assert_eq!(ran.end, End::Success, "{}", ran.output);
}

#[test]
fn a_worktree_that_is_the_checkout_is_still_protected() {
    let mut world = World::new();
    world.cwd = world.path("checkout");
    assert_eq!(world.check("touch a").end, End::Failed(Some(1)));
}

#[test]
fn pnpm_gets_a_home_that_it_can_write_outside_the_worktree() {
    let mut world = World::new();
    world.stand_in("pnpm", r#"mkdir -p "$PNPM_HOME/store" && echo "$PNPM_HOME""#);
    world.env.set("PNPM_HOME", world.path("home/commands"));
    let ran = world.check("pnpm");
    assert!(ran.end == End::Success && ran.output.ends_with("/pnpm/shipwheel\n"), "{}", ran.output);
}

#[test]
fn cargo_and_npm_work_in_an_empty_home() {
    let mut world = World::new();
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
    world.env.set("PATH", format!("{}:{}", toolchain.display(), world.env.get("PATH").unwrap()));
    let ran = world.check(
        r#"set -e
        git init -q dep; cd dep; cargo init -q --lib; git add .; git -c user.name=t -c user.email=t@t commit -qm dep
        echo '{"name": "dep", "version": "1.0.0"}' > package.json; npm pack --silent; cd ..
        ln -s "$PWD/dep" "$TMPDIR/dep"
        cargo new -q app; cd app; echo "dep = { git = \"file://$TMPDIR/dep\" }" >> Cargo.toml; cargo run -q
        echo '{}' > package.json; npm install --offline --no-audit ../dep/dep-1.0.0.tgz"#,
    );
    assert_eq!(ran.end, End::Success, "{}", ran.output);
    assert!(world.path("home/.cargo/git/db").exists() && world.path("home/.npm/_cacache").exists());
}
