//! The right checks for projects that have several candidates.

use shipwheel_testkit::runners;

use crate::world::World;

#[test]
fn ctest_is_run_where_ci_runs_it_and_the_makefile_only_has_a_demonstration() {
    let Some(runners) = runners::installed() else { return };
    let mut world = World::detecting("echo 'int area(int side) { return 0; }' >area.c");
    world.env.push(("PATH".into(), format!("/usr/bin:/bin:{}/bin", runners.folder.display())));
    world.write("area.c", "int area(int side) { return side * side; }\n");
    world.write("check.c", "int area(int);\nint main(void) { return area(2) != 4; }\n");
    world.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(area C)\noption(AREA_BUILD_TESTS \"\" OFF)\nif(AREA_BUILD_TESTS)\n\
         enable_testing()\nadd_executable(squares check.c area.c)\nadd_test(NAME squares COMMAND squares)\nendif()\n",
    );
    world.write("Makefile", "test:\n\techo demo\n").write(".github/workflows/ci.yml", "steps:\n  - run: ctest\n");
    world.commit().assert_sound("squares");
}

#[test]
fn the_tests_of_each_package_of_an_npm_workspace_run() {
    let Some(world) = World::detecting("echo 'throw Error(6 * 7)' >packages/a/a.js").with_programs(&["npm"]) else {
        return;
    };
    world.write("package.json", r#"{"workspaces": ["packages/*"], "scripts": {"build": "true"}}"#);
    world
        .write("packages/a/package.json", r#"{"name": "a", "scripts": {"test": "node a.js"}}"#)
        .write("packages/a/a.js", "");
    world.write("packages/b/package.json", r#"{"name": "b"}"#).write("packages/b/b.test.js", "").commit();
    world.run(&["doctor", "--quick"]).exits(0).says("no check is known to run packages/b/b.test.js");
    world.assert_sound("Error: 42");
}

#[test]
fn a_bun_project_needs_no_npm() {
    let Some(world) = World::detecting("echo 'export default 33' >a.ts").with_programs(&["bun"]) else { return };
    world.write("package.json", "{}").write("a.ts", "export default 2\n");
    world.write(
        "a.test.ts",
        "import { test, expect } from 'bun:test'\nimport a from './a'\ntest('a', () => expect(a).toBe(2))\n",
    );
    world.commit().assert_sound("33");
}

#[test]
fn a_recipe_of_just_is_run() {
    let Some(world) = World::detecting("echo 33 >price").with_programs(&["just"]) else { return };
    world
        .write("justfile", "test:\n    cat price; grep -qx 2 price\n")
        .write("price", "2\n")
        .commit()
        .assert_sound("33");
}

#[test]
fn a_project_whose_tests_nothing_runs_stops_with_lines_that_work_when_pasted() {
    let world = World::detecting("echo 33 >price");
    world
        .write("Makefile", "all:\n\ttrue\n")
        .write("price", "2\n")
        .write("tests/price.sh", "cat price; grep -qx 2 price\n");
    let ran = world.commit().run_both().exits(2).says("no check is known to run tests/price.sh");
    assert!(world.calls().is_empty());
    world.write(".shipwheel/config.toml", &ran.stderr[ran.stderr.find("[checks]").unwrap()..]).assert_sound("33");
}
