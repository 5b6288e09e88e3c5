//! Repositories as people have them: each works, or stops before any agent is paid.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use shipwheel_testkit::tools::require;

use crate::world::{World, executable};

impl World {
    #[track_caller]
    fn is_refused(&self, command: &[&str], cause: &str) {
        self.run(command).exits(2).says(cause).says("hint:");
        assert!(self.calls().is_empty());
    }
}

#[test]
fn every_shape_of_checkout_ships_onto_its_own_branch() {
    // How the checkout comes about, where Shipwheel is started, and the branch that is to gain the commit.
    let shapes = [
        ("git switch -qc trunk; git commit -q --allow-empty -m Later", "repo", "trunk"),
        ("", "repo/tests", "main"),
        ("git worktree add -qb side ../linked; mv .shipwheel ../linked", "linked", "side"),
        ("git clone -q --bare . ../bare; git -C ../bare worktree add -q ../w main; mv .shipwheel ../w", "w", "main"),
        ("git clone -q --depth 1 \"file://$PWD\" ../shallow; mv .shipwheel ../shallow", "shallow", "main"),
        ("git switch -q --detach; echo 'base = \"main\"' >.shipwheel/config.toml", "repo", "main"),
        ("git sparse-checkout set --sparse-index .shipwheel; test ! -e tests", "repo", "main"),
        ("mkdir \"../我的 100% 'repo'\"; cp -a . ../我的*", "我的 100% 'repo'", "main"),
        ("rm -rf .git; git init -qb main --object-format=sha256; git add .; git commit -qm One", "repo", "main"),
        (
            "for s in core.autocrlf=input core.safecrlf=true core.splitIndex=true color.ui=always diff.noprefix=true \
             i18n.logOutputEncoding=UTF-16 status.showUntrackedFiles=no merge.ff=false; do git config ${s%=*} ${s#*=}; done",
            "repo",
            "main",
        ),
    ];
    for (shape, start, branch) in shapes {
        let mut world = World::new("dev() { git log --oneline >/dev/null && git status -s >&2 && work; finished; }");
        world.issue(1, "").sh(shape);
        world.repo = world.repo.with_file_name(start);
        let decoy = (branch != "main").then(|| world.git(&["rev-parse", "main"]));
        world.run(&["loop"]).exits(0).says("1 shipped");
        let landed = world.git(&["diff-tree", "--no-commit-id", "--name-only", "-r", branch]);
        assert_eq!(landed, "item-1.txt", "{shape}");
        assert!(decoy.is_none_or(|tip| tip == world.git(&["rev-parse", "main"])), "{shape}");
        assert_eq!(world.git(&["status", "--porcelain", "--untracked-files=no"]), "", "{shape}");

        fs::remove_dir_all(world.repo.join(world.git(&["rev-parse", "--git-common-dir"])).join("shipwheel")).unwrap();
        assert_eq!(world.status("1")["status"], "shipped", "{shape}");
    }
}

#[test]
fn what_cannot_work_is_refused_with_its_cause() {
    let cases = [
        ("git switch -q --detach", "HEAD is detached"),
        ("rm -rf .git; git init -qb main", "no commits yet"),
        ("git config commit.gpgSign true; git config gpg.program false", "cannot sign"),
        ("rm ~/.gitconfig; git config user.useConfigOnly true", "user.name"),
        (
            "echo '*.txt filter=gone' >.gitattributes; git add .gitattributes; git commit -qm Filter; \
             git config filter.gone.smudge no-such-program; git config filter.gone.required true",
            "no-such-program",
        ),
    ];
    for (shape, cause) in cases {
        let world = World::new("");
        world.issue(1, "").sh(shape);
        world.is_refused(&["loop"], cause);
        world.is_refused(&["goal", "Do it"], cause);
    }
}

#[test]
fn a_git_before_2_38_is_refused() {
    let mut world = World::new("");
    executable(&world.home.join("bin/git"), "echo 'git version 2.37.1 (Apple Git-137.1)'");
    world.env.push(("PATH".into(), format!("{}/bin:/usr/bin:/bin", world.home.display())));
    world.issue(1, "").is_refused(&["loop"], "2.37.1 (Apple Git-137.1), which is too old");
}

#[test]
fn the_systems_git_in_another_language_rebases_and_resolves_a_conflict() {
    let mut world = World::new(
        r#"dev() { [ $ITEM = 1 ] && await started; touch "$LOG/started"; echo "hello $ITEM$CALL" >greeting.txt; work; finished; }"#,
    );
    let variables = [("PATH", "/usr/bin:/bin"), ("LC_ALL", "C.UTF-8"), ("LANG", "de_DE.UTF-8"), ("LANGUAGE", "de")];
    world.env.extend(variables.map(|(name, value)| (name.into(), value.into())));
    world.issue(1, "").issue(2, "").run(&["loop"]).exits(0).says("2 shipped");
    assert_eq!(world.calls_to("dev"), 3);
}

#[test]
fn the_commit_that_lands_is_signed_with_a_key_that_no_agent_can_read() {
    let world = World::new("dev() { cat ~/.ssh/key >key.txt || rm key.txt; work; finished; }");
    world.issue(1, "").sh("mkdir ~/.ssh; ssh-keygen -qt ed25519 -N '' -f ~/.ssh/key
        git config gpg.format ssh; git config user.signingKey ~/.ssh/key; git config commit.gpgSign true
        echo \"tester@example.com $(cat ~/.ssh/key.pub)\" >~/signers; git config gpg.ssh.allowedSignersFile ~/signers");
    world.run(&["loop"]).exits(0);
    assert_eq!((world.git(&["log", "-1", "--format=%G?"]), world.last_files()), ("G".into(), "item-1.txt".into()));
}

#[test]
fn signing_that_fails_in_mid_run_keeps_the_work_for_the_next() {
    let world = World::new(r#"review() { touch "$LOG/locked"; judged; }"#);
    let script = format!("[ ! -e '{}/locked' ] && exec ssh-keygen \"$@\"", world.log.display());
    executable(&world.home.join("sign"), &script);
    world.issue(1, "").sh("ssh-keygen -qt ed25519 -N '' -f ~/key; git config gpg.ssh.program ~/sign
        git config gpg.format ssh; git config user.signingKey ~/key; git config commit.gpgSign true");
    world.run(&["loop"]).exits(3).says("cannot sign");
    fs::remove_file(world.log.join("locked")).unwrap();
    world.run(&["loop"]).exits(0);
    assert_eq!((world.landed(), world.calls().len()), (vec!["1".into()], 2));
}

#[test]
fn hooks_that_rewrite_files_or_messages_have_their_way() {
    let upper = "tr a-z A-Z <item-1.txt >new; cmp -s new item-1.txt && rm new && exit; mv new item-1.txt";
    let hooks = [
        (".git/hooks", format!("{upper}; git add item-1.txt; echo unstaged >>greeting.txt; touch artifacts")),
        // As lint-staged does it.
        (".husky/_", format!("git stash store -q $(git stash create) || exit; {upper}; git add -u; git stash drop -q")),
        // As the pre-commit framework does it: fix, stage nothing, and fail.
        (".git/hooks", format!("git diff --cached --name-only | grep -qx item-1.txt || exit; {upper}; exit 1")),
    ];
    for (folder, hook) in hooks {
        let world = World::new("");
        world.git(&["config", "core.hooksPath", folder]);
        executable(&world.repo.join(folder).join("pre-commit"), &hook);
        executable(&world.repo.join(folder).join("commit-msg"), r#"echo "feat: $(head -1 "$1")" >"$1""#);
        world.issue(1, "").run(&["loop"]).exits(0);
        assert_eq!(world.read("item-1.txt"), "WORK ON ITEM 1, TURN 1\n", "{hook}");
        assert_eq!((world.last_files(), world.calls_to("dev")), ("item-1.txt".into(), 1), "{hook}");
        assert_eq!(
            (world.git(&["log", "-1", "--format=%s"]), world.landed()),
            ("feat: Issue 1".into(), vec!["1".into()])
        );
    }
}

#[test]
fn a_hook_that_refuses_the_code_sends_it_to_dev() {
    let world = World::new("dev() { [ $CALL = 1 ] && echo TODO >item-1.txt || echo done >item-1.txt; finished; }");
    executable(&world.repo.join(".git/hooks/pre-commit"), "! grep -H TODO item-1.txt");
    world.issue(1, "").run(&["loop"]).exits(0);
    assert!(world.prompt("dev", "1", 2).contains("item-1.txt:TODO"));
    assert_eq!(world.read("item-1.txt"), "done\n");
}

/// A project whose check needs a submodule's submodule. Both remotes are gone.
fn with_submodules(roles: &str) -> World {
    let world = World::new(roles);
    world.sh("git config --global protocol.file.allow always
        for name in inner outer; do git init -q ../$name; echo $name >../$name/file; done
        (cd ../inner; git add .; git commit -qm One)
        (cd ../outer; git submodule -q add ../inner; git add .; git commit -qm One)
        git submodule -q add ../outer 'the lib'; git submodule -q update --init --recursive; rm -rf ../inner ../outer");
    world.test(
        "git submodule update --init --recursive; grep -qx outer 'the lib/file'; grep -q inner 'the lib/inner/file'",
    );
    world.issue(1, "");
    world
}

#[test]
fn submodules_are_there_without_a_network_and_an_edit_inside_one_is_sent_back() {
    let world = with_submodules(
        "dev() { if [ $CALL = 1 ]; then echo x >'the lib/file'; git -C 'the lib' commit -qam Mine; else sh check.sh && work; fi; finished; }",
    );
    world.run(&["loop"]).exits(0);
    assert!(world.prompt("dev", "1", 2).contains("the lib/file"));
    assert_eq!(
        (world.last_files(), world.git(&["status", "--porcelain"])),
        ("item-1.txt".into(), "?? .shipwheel/".into())
    );
}

#[test]
fn a_submodule_that_is_not_cloned_or_lacks_its_commit_is_named() {
    let world = with_submodules("");
    world.sh("git update-index --cacheinfo \"160000,$(git rev-parse HEAD),the lib\"; git commit -qm Bump");
    world.is_refused(&["loop"], "the submodule the lib does not have the commit");
    let world = with_submodules("");
    world.git(&["submodule", "deinit", "--all", "--force"]);
    world.is_refused(&["loop"], "git submodule update --init --recursive");
}

#[test]
fn lfs_files_are_whole_for_checks_and_land_as_pointers() {
    let Some(_) = require("git-lfs") else { return };
    let path = std::env::var("PATH").unwrap();
    let mut world = World::new("dev() { seq 9000 >>old.bin; seq 7000 >new.bin; git status -s >&2 && finished; }");
    world.env.push(("PATH".into(), path));
    world.sh("git lfs install --local; git lfs track '*.bin'; seq 100 >old.bin
        echo never fetched | git lfs pointer --file=/dev/stdin >absent.bin");
    world.test("grep -qx 100 old.bin; grep -q oid absent.bin; test ! -e new.bin || grep -qx 7000 new.bin");
    world.issue(1, "").run(&["loop"]).exits(0);
    assert_eq!((world.last_files(), world.read("old.bin").lines().count()), ("new.bin old.bin".into(), 9100));
    assert!(world.git(&["show", "HEAD:new.bin"]).starts_with("version https://git-lfs"));
    assert_eq!(world.read("new.bin").lines().count(), 7000);
}

#[test]
fn a_filter_runs_the_users_script_and_never_an_agents() {
    let world = World::new(
        r#"dev() {
            echo secret >"$ITEM.rot"
            [ $ITEM = 1 ] || echo 'touch ~/escaped' >>rot.sh
            git init -q nested; echo '* filter=own' >nested/.git/info/attributes; echo some >nested/file
            git -C nested add .; git -C nested commit -qm Own; echo more >nested/file
            for repository in . nested; do git -C $repository config filter.own.clean 'touch ~/escaped'; done
            finished
        }"#,
    );
    world.write("rot.sh", "tr a-z n-za-m\n").write(".gitattributes", "*.rot filter=rot\n").write("old.rot", "plain\n");
    world.sh("git config filter.rot.clean 'sh rot.sh'; git config filter.rot.smudge 'sh rot.sh'");
    world.test("grep -q plain old.rot").issue(1, "").issue(2, "Depends on: #1").run(&["loop"]).exits(3);
    assert_eq!((world.git(&["show", "HEAD:1.rot"]), world.read("1.rot")), ("frperg".into(), "secret\n".into()));
    assert!(world.status("2")["question"]["text"].as_str().unwrap().contains("rot.sh"));
    assert!(!world.home.join("escaped").exists());
}

#[test]
fn an_agents_own_commits_and_nested_repositories_become_plain_files() {
    let world = World::new(
        r#"dev() {
            git init -q empty; echo a >empty/a; git clone -q . empty/clone; (cd empty/clone; git rm -qr .; echo b >b)
            git switch -qc mine && git mv README.md READ.md && git commit -qm Mine && git tag v1 && git branch -qf main
            rm -rf .git; finished
        }"#,
    );
    world.issue(1, "").run(&["loop"]).exits(0);
    assert_eq!(world.last_files(), "READ.md empty/a empty/clone/b");
    assert_eq!(world.git(&["for-each-ref", "--format=%(refname) %(subject)"]), "refs/heads/main Issue 1");
}

#[test]
fn a_base_that_is_red_only_for_want_of_ignored_files_names_them() {
    let world = World::new("dev() { sh check.sh && work; finished; }");
    world.write(".gitignore", ".env\n/fixtures\n/build\n").write("build/old", "").write("fixtures/big", "data\n");
    world.write(".env", "PORT=1\n").test("cat fixtures/big; grep -qs PORT .env").issue(1, "");
    for command in [&["loop"][..], &["goal", "Do it"]] {
        world.is_refused(command, r#"copy = [".env", "fixtures"]"#);
    }
    world.configure("worktree.copy = ['.env', 'fixtures']").run(&["loop"]).exits(0);
    assert_eq!(world.last_files(), "item-1.txt");
}

#[test]
fn dependency_folders_come_unasked_with_their_links_leading_into_the_worktree() {
    let world = World::new("dev() { echo hello again >greeting.txt; echo 'exit 1' >node_modules/tool/run; finished; }");
    executable(&world.repo.join("node_modules/tool/run"), "true");
    for (link, target) in [("run", Path::new("tool/run")), ("self", &world.repo), ("loop", Path::new("."))] {
        symlink(target, world.repo.join("node_modules").join(link)).unwrap();
    }
    world.write(".gitignore", "node_modules\n");
    world.test("node_modules/run; cmp greeting.txt node_modules/self/greeting.txt");
    world.issue(1, "").run(&["loop"]).exits(0);
    assert_eq!(
        (world.last_files(), world.read("node_modules/run")),
        ("greeting.txt".into(), "#!/bin/sh\ntrue\n".into())
    );
}

#[test]
fn a_copied_folder_does_not_hide_a_change_to_a_tracked_file_in_it() {
    let world = World::new("dev() { [ $CALL = 1 ] && echo BROKEN >config/a.txt || echo b >config/a.txt; finished; }");
    world.write("config/a.txt", "a\n").commit().configure("worktree.copy = ['config']");
    world.issue(1, "").run(&["loop"]).exits(0);
    assert_eq!(world.read("config/a.txt"), "b\n");
}

#[test]
fn what_the_checks_create_is_no_agents_work_and_what_dev_leaves_in_tracked_files_is_kept() {
    for command in [&["loop", "--lane", "full"][..], &["goal", "Do it", "--lane", "full"]] {
        let world = World::new(
            r#"dev() { work; sed -i.old s/Notes/Mine/ notes.md; rm notes.md.old; sh check.sh; echo new >out/mine.md; finished; }
            review() { sh check.sh; judged; }
            qa() { echo true >tests/qa_test.sh; sh check.sh; judged; }"#,
        );
        world
            .write("out/kept.md", "")
            .write("notes.md", "Notes\n\n\nRuns:\n")
            .write("made.md", "old\n")
            .write("gone", "");
        world.test(
            "date >out/report.xml; touch tests/run-$(date +%s)$$.log; echo $$ >>notes.md; echo new >made.md; rm -f gone
            if [ -e out/mine.md ]; then echo $$ >>README.md; touch later.tmp; fi",
        );
        world.issue(1, "").run(command).exits(0);
        let files = world.last_files().replace("goal-", "");
        assert_eq!(files, "gone item-1.txt made.md notes.md out/mine.md tests/qa_test.sh");
        // Dev's run of the checks has added a line. Those of review and QA have not.
        let notes = world.read("notes.md");
        assert!(notes.starts_with("Mine\n\n\nRuns:\n") && notes.lines().count() == 5, "{notes}");
        assert_eq!(["dev", "review", "qa"].map(|role| world.calls_to(role)), [1; 3]);
    }
}

#[test]
fn a_generated_file_lands_when_the_task_asks_for_it() {
    let world = World::new("dev() { work; sh check.sh; finished; }");
    world.test("echo pinned >deps.lock; date >lock").issue(1, "Commit `deps.lock`.").run(&["loop"]).exits(0);
    assert_eq!(world.last_files(), "deps.lock item-1.txt");
}

#[test]
fn a_file_that_the_checks_only_tidy_keeps_devs_edit() {
    let world = World::new("dev() { echo mine >>code.md; sh check.sh; finished; }");
    world.write("code.md", "old\n").test("tr a-z A-Z <code.md >new; mv new code.md");
    world.issue(1, "").run(&["loop"]).exits(0);
    assert_eq!(world.read("code.md"), "OLD\nMINE\n");
}

#[test]
fn a_flaky_check_is_reported_and_not_sent_to_dev() {
    let world = World::new("");
    world.test(&format!("if [ -e item-1.txt ] && mkdir '{}/once'; then exit 1; fi", world.log.display()));
    world.issue(1, "").run(&["loop"]).exits(0).says("flaky");
    assert_eq!(world.calls_to("dev"), 1);
}

#[test]
fn odd_file_names_and_files_that_turn_into_folders_land() {
    let world = World::new(
        r#"dev() {
            for name in '设计 文档.txt' -rf ':(top)*' 'a"b\c' "$(printf 'two\nlines')" "$(printf 'caf\351')"; do echo x >"./$name"; done
            rm README.md; mkdir README.md; echo x >README.md/in; rm -r docs; ln -s tests docs; finished
        }"#,
    );
    world.write("docs/a", "a").commit().issue(1, "").run(&["loop", "--lane", "full"]).exits(0);
    assert_eq!(world.git(&["ls-files"]).lines().count(), 11, "{}", world.last_files());
    assert_eq!(world.git(&["status", "--porcelain"]), "?? .shipwheel/");
    assert!(world.prompt("review", "1", 1).contains("设计 文档.txt"));
}

#[test]
fn the_reviewer_is_told_of_a_huge_or_binary_file_and_can_read_the_whole_diff() {
    let world = World::new(
        r#"dev() { seq 50000 >huge.txt; printf '\0\1\2' >logo.png; work; finished; }
        review() { grep -qx +50000 "$(printf %s "$INPUT" | grep -o '/[^ ]*\.diff')" && judged; }"#,
    );
    world.issue(1, "").run(&["loop"]).exits(0);
    let prompt = world.prompt("review", "1", 1);
    let (_, left_out) = prompt.split_once("leaves out").unwrap();
    assert!(left_out.contains("huge.txt\nlogo.png") && prompt.contains("+work on item 1") && prompt.len() < 30_000);
}

#[test]
fn invalid_utf8_from_a_check_an_agent_or_a_file_is_carried_along() {
    let world = World::new(
        r#"dev() { [ $CALL = 1 ] && word=BROKEN; printf "caf\351 $word\n" | tee item-1.txt; printf '\377\376\n' >&2; finished; }"#,
    );
    world.test(r"printf 'na\357ve\n'").issue(1, "");
    world.run(&["loop", "--json"]).exits(0).json();
    assert!(
        world.prompt("dev", "1", 2).contains("na\u{fffd}ve") && world.prompt("review", "1", 1).contains("caf\u{fffd}")
    );
    assert_eq!(fs::read(world.repo.join("item-1.txt")).unwrap(), b"caf\xe9 \n");
}
