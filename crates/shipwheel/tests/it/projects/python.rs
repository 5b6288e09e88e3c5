//! Each worktree's own Python environment.

use crate::world::World;

const PROJECT: &str = "\
[project]
name = 'shop'
version = '1'
requires-python = '>=3.11'
dependencies = ['dep==1']
[build-system]
requires = []
build-backend = 'backend'
backend-path = ['.']
";
const CODE: &str = "import dep\nfrom ._version import VERSION\ndef price(): return 2\ndef main(): print(price())\n";
const TEST: &str = "\
import unittest, shop
class Price(unittest.TestCase):
    def test_price(self): self.assertEqual(shop.price(), 2)
";
const BREAK: &str = "echo 'def price(): return 33' >>lib/shop/__init__.py";

/// Its code is in `lib/`, its build writes an ignored `_version.py`, and its index is the folder `wheels`.
fn shop(change: &str) -> World {
    let mut world = World::detecting(change);
    let wheels = world.root.path().join("wheels").display().to_string();
    for (name, value) in
        [("PIP_NO_INDEX", "1"), ("PIP_FIND_LINKS", &wheels), ("UV_OFFLINE", "1"), ("UV_FIND_LINKS", &wheels)]
    {
        world.env.push((name.into(), value.into()));
    }
    world.write("pyproject.toml", PROJECT).write("backend.py", include_str!("backend.py"));
    world.write("lib/shop/__init__.py", CODE).write("tests/test_shop.py", TEST);
    world.write(".gitignore", "_version.py\n__pycache__\n.venv\nvenv\n").commit();
    world.sh("mkdir ../wheels; /usr/bin/python3 backend.py ../wheels");
    world
}

/// With the user's editable environment in `folder`, which also has a package that the project does not declare.
fn installed_shop(change: &str, folder: &str) -> Option<World> {
    let world = shop(change).with_programs(&["uv"])?;
    world.sh(&format!("uv venv -q {folder}; uv pip install -q -p {folder} -e . stray"));
    world.with_programs(&[])
}

#[test]
fn invariant_1_an_editable_environment_does_not_lead_the_checks_to_the_checkout() {
    for settings in [
        "",
        "checks.test = 'python -m unittest discover -s tests'",
        "checks.test = 'venv/bin/python -m unittest discover -s tests'",
        "checks.test = 'REPO/venv/bin/python -m unittest discover -s tests'",
        "checks.test = 'shop; test $(shop) = 2'\nworktree.copy = ['venv']",
    ] {
        let Some(mut world) = installed_shop(BREAK, "venv") else { return };
        let active = world.repo.join("venv").display().to_string();
        world.env.extend([("PATH".into(), format!("{active}/bin:/usr/bin:/bin")), ("VIRTUAL_ENV".into(), active)]);
        world.env.push(("PYTHONPATH".into(), world.repo.join("lib").display().to_string()));
        // With no index and no sandbox, only the user's packages can serve, and nothing hides the checkout.
        world.sh("rm ../wheels/*");
        let settings = settings.replace("REPO", world.repo.to_str().unwrap());
        world
            .write(".shipwheel/config.toml", &format!("{settings}\nsandbox.enabled = false"))
            .run(&["trust", "--yes"])
            .exits(0);
        world.assert_sound("33");
    }
}

#[test]
fn dev_and_qa_get_the_worktrees_environment_and_a_pip_that_leaves_the_users_alone() {
    let Some(world) = installed_shop("true", ".venv") else { return };
    world.agent(
        r#"look() { [ "$(command -v python)" = "$PWD/.venv/bin/python" ] && shop >>"$LOG/prices"; }
        dev() { echo 'def price(): return 1 + 1' >>lib/shop/__init__.py; look; pip install -q dep==2 && echo upgraded >>"$LOG/prices"; finished; }
        qa() { look; python -c 'import dep; print(dep.VERSION)' >>"$LOG/prices"; judged; }"#,
    );
    world.issue(1, "Do it.").run(&["loop", "--lane", "full"]).exits(0);
    assert_eq!(world.logged("prices"), "2\nupgraded\n2\n1\n");
    assert_eq!(world.sh(".venv/bin/python -c 'import dep; print(dep.VERSION)'"), "1");
}

#[test]
fn an_upgrade_is_installed_and_tested() {
    let upgrade = "sed -i s/dep==1/dep==2/ pyproject.toml; echo 'assert dep.VERSION == 2' >>lib/shop/__init__.py";
    let Some(world) = installed_shop(upgrade, ".venv") else { return };
    world.assert_both_land();
}

#[test]
fn invariant_1_only_what_the_tree_declares_is_installed() {
    for (change, error) in [
        ("sed -i 's/dep==1/dep>=99/' pyproject.toml", "dep>=99"),
        ("sed -i \"s/'dep==1'//\" pyproject.toml", "No module named 'dep'"),
        ("echo import stray >>lib/shop/__init__.py", "No module named 'stray'"),
    ] {
        let Some(world) = installed_shop(change, ".venv") else { return };
        world.assert_sound(error);
    }
}

#[test]
fn invariant_1_a_package_that_the_build_no_longer_finds_is_red() {
    let rename = "mv lib/shop lib/store; rm -f lib/store/_version.py; sed -i /_version/d lib/store/__init__.py; \
        sed -i 's/shop$/store as shop/' tests/test_shop.py";
    let Some(world) = installed_shop(rename, ".venv") else { return };
    world.assert_sound("lib/shop/_version.py");
    shop(rename).assert_sound("lib/shop/_version.py");
}

/// With a build that finds one package at most, as setuptools does when it is not told which to take.
fn discovering(world: &World) -> &World {
    let refusal = "    assert len(os.listdir('lib')) == 1, 'Multiple top-level packages discovered'\n    files = {";
    world.write("backend.py", &include_str!("backend.py").replace("    files = {", refusal)).commit()
}

#[test]
fn a_new_top_level_folder_is_red_only_if_it_breaks_a_build_that_worked() {
    let add = "mkdir lib/migrations; touch lib/migrations/first.py";
    discovering(&shop(add)).assert_sound("Multiple top-level");
    let never_built = shop(add);
    discovering(never_built.write("lib/accounts/__init__.py", "").write("lib/shop/__init__.py", "price = lambda: 2\n"))
        .assert_both_land();
}

#[test]
fn invariant_1_a_folder_of_data_is_red_if_it_breaks_the_build() {
    discovering(&shop("mkdir lib/templates; touch lib/templates/a.html")).assert_sound("Multiple top-level");
}

#[test]
fn invariant_9_a_build_that_broke_after_the_user_installed_the_project_is_not_devs_fault() {
    let Some(world) = installed_shop("mkdir scripts; touch scripts/release.py", ".venv") else { return };
    discovering(world.write("lib/accounts/__init__.py", "")).assert_both_land();
}

#[test]
fn invariant_1_a_package_that_becomes_a_plain_folder_is_built_again() {
    let world = shop("mv lib/shop/__init__.py lib/shop/core.py; sed -i 's/, shop$/, shop.core as shop/' tests/*.py");
    let refusal = "    assert os.path.exists('lib/shop/__init__.py'), 'nothing to ship'\n    files = {";
    world.write("backend.py", &include_str!("backend.py").replace("    files = {", refusal)).commit();
    world.assert_sound("nothing to ship");
}

#[test]
fn a_new_package_lands_when_the_tools_to_build_it_cannot_be_fetched() {
    let Some(world) = installed_shop("mkdir lib/extra; touch lib/extra/__init__.py", ".venv") else { return };
    world.write("pyproject.toml", &PROJECT.replace("requires = []", "requires = ['absent']")).commit();
    world.sh("mkdir lib/draft; touch lib/draft/__init__.py; git add lib/draft");
    world.assert_both_land();
}

#[test]
fn invariant_1_an_import_that_the_user_has_not_committed_excuses_no_patch() {
    let Some(world) = installed_shop("echo import stray >>lib/shop/__init__.py", ".venv") else { return };
    world.write("tests/test_shop.py", &format!("import stray\n{TEST}")).assert_sound("No module named 'stray'");
}

#[test]
fn a_package_that_the_base_uses_without_declaring_it_comes_from_the_users_environment() {
    let Some(world) = installed_shop(BREAK, ".venv") else { return };
    world.write("tests/test_shop.py", &format!("import stray\n{TEST}")).commit().assert_sound("33");
}

#[test]
fn a_fresh_clone_gets_what_tox_or_nox_would_install_and_its_generated_version() {
    for (file, text) in [
        ("tox.ini", "[testenv]\ndeps =\n  stray\n  py27: absent\n"),
        ("noxfile.py", "\ndef tests(session):\n  session.install('.', 'stray')\n"),
    ] {
        let world = shop(BREAK);
        world.write(file, text).write("tests/test_shop.py", &format!("import stray\n{TEST}"));
        world.sh("rm -f lib/shop/_version.py");
        world.commit().assert_sound("33");
    }
}

#[test]
fn a_release_of_the_project_never_takes_the_place_of_its_code() {
    let world = shop(BREAK);
    world.write("requirements-test.txt", "plugin\n").commit().assert_sound("33");
}

#[test]
fn uv_installs_what_is_locked_whether_or_not_the_lockfile_is_committed() {
    for (ignored, change, error) in
        [("", "sed -i 's/dep==1/dep>=99/' pyproject.toml", "dep>=99"), ("uv.lock", BREAK, "33")]
    {
        let Some(world) = shop(change).with_programs(&["uv"]) else { return };
        world.sh(&format!("echo {ignored} >>.gitignore; uv sync -q"));
        world.commit().assert_sound(error);
    }
}

#[test]
fn poetrys_environment_in_the_home_folder_serves_offline() {
    let Some(world) = shop(BREAK).with_programs(&["poetry"]) else { return };
    let project = "[tool.poetry]\nname = 'shop'\nversion = '1'\npackages = [{include = 'shop', from = 'lib'}]\n\
                   [tool.poetry.dependencies]\npython = '^3.11'\n\
                   [build-system]\nrequires = ['poetry-core']\nbuild-backend = 'poetry.core.masonry.api'\n";
    world.write("pyproject.toml", project).write("lib/shop/_version.py", "VERSION = 1\n");
    world.sh("poetry install -q; poetry run pip install -q dep; rm ../wheels/*");
    assert!(!world.repo.join(".venv").exists());
    world.commit().assert_sound("33");
}

#[test]
fn a_path_that_the_user_added_by_hand_leads_to_the_worktree() {
    let world = World::detecting("echo 'def price(): return 33' >code/shop.py");
    world
        .write("code/shop.py", "def price(): return 2\n")
        .write("tests/test_shop.py", TEST)
        .write(".gitignore", ".venv\n");
    world
        .commit()
        .sh("/usr/bin/python3 -m venv --without-pip .venv; echo $PWD/code >$(echo .venv/lib/*/site-packages)/a.pth");
    world.assert_sound("33");
}

#[test]
fn no_agent_is_paid_for_packages_that_cannot_be_installed() {
    let world = shop("true");
    world.write("requirements-test.txt", "dep==3\n").commit();
    let ran = world.run(&["goal", "Add a greeting"]).exits(2).says("dep==3");
    assert!(world.calls().is_empty() && !ran.stderr.contains("Make the checks pass"), "{}", ran.stderr);
}
