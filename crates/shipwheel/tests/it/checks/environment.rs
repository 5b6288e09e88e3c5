//! The checks run as they would in CI, whatever the user has running or lying about.

use super::GIVES_UP;
use crate::world::{World, write};

#[test]
fn setup_and_every_check_get_ci_set_to_1() {
    for users in [None, Some(""), Some("false")] {
        let mut world = World::new("");
        world.env.extend(users.map(|value| ("CI".into(), value.into())));
        let names = ["setup", "build", "lint", "test"];
        let lines = names.map(|name| format!("{name} = 'echo {name} CI=$CI >>{}/seen'\n", world.log.display()));
        world.configure(&format!("[checks]\n{}", lines.concat())).issue(1, "Do it.").run(&["loop"]).exits(0);
        assert_eq!(world.sh("sort -u ../log/seen"), "build CI=1\nlint CI=1\nsetup CI=1\ntest CI=1", "{users:?}");
    }
}

/// A browser test's runner starts a server of its own only in CI. Here the user's server is a file.
#[test]
fn a_test_that_would_reuse_the_users_server_judges_the_commits_page() {
    let world = World::new(&format!("{GIVES_UP}\nchange() {{ echo '<h1></h1>' >page.html; }}"));
    write(&world.log.join("served.html"), "<h1>Cards</h1>\n");
    world.write("page.html", "<h1>Cards</h1>\n").test(
        &world.with_log(
            r#"if [ -z "${CI:-}" ]; then grep -q Cards "$LOG/served.html"; else grep -q Cards page.html; fi"#,
        ),
    );
    world.issue(1, "Restyle it.").assert_red("1", "the page has lost its title");
}

#[test]
fn a_change_that_passes_only_by_reading_the_users_checkout_is_red() {
    for is_ignored in [true, false] {
        let world = World::new("");
        world.write(".gitignore", if is_ignored { "local.json\n" } else { "\n" });
        world.write("settings", "greeting.txt\n").test("cat $(cat settings)").write("local.json", "{}\n");
        let change = format!("change() {{ echo '{}/local.json' >settings; }}", world.repo.display());
        world.agent(&format!("{GIVES_UP}\n{change}")).issue(1, "Do it.");
        world.assert_red("1", &format!("ignored: {is_ignored}"));
    }
}
