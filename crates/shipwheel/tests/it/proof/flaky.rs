//! Tests that fail and then pass.

use super::python::pytest;
use super::{assert_stopped_by, findings};
use crate::world::World;

/// Python that counts its calls in a file, and is true on those for which `when` holds of `n`.
fn on_calls(world: &World, when: &str) -> String {
    let counter = world.log.join("counter");
    format!(
        "\n\ndef is_unlucky():\n    with open({counter:?}, 'a') as file:\n        file.write('.')\n        \
         n = file.tell()\n    return {when}\n"
    )
}

#[test]
fn a_test_that_is_flaky_on_the_base_too_costs_no_turn() {
    // The second pattern fails in both runs of the patch, and passes in the run of the base between them.
    for when in ["n % 3 == 2", "n % 2 == 0"] {
        let Some(world) = pytest("work", "") else { return };
        let test = format!("{}\n\ndef test_luck():\n    assert not is_unlucky()\n", on_calls(&world, when));
        world.write("tests/test_luck.py", &test).commit();
        world
            .run(&["loop"])
            .exits(0)
            .says("flaky test, through no fault of this change: tests/test_luck.py: test_luck");
        assert_eq!((world.calls(), findings(&world, "1")), (vec!["dev 1 1".into(), "review 1 1".into()], vec![]));
    }
}

#[test]
fn a_test_that_the_patch_makes_flaky_is_a_finding() {
    let Some(world) = pytest(r#"cp "$LOG/words.py" words.py"#, "") else { return };
    let source =
        format!("def shout(text):\n    return '' if is_unlucky() else text.upper()\n{}", on_calls(&world, "n % 2"));
    crate::world::write(&world.log.join("words.py"), &source);
    assert_eq!(assert_stopped_by(&world, "The change makes tests flaky")["quote"], "tests/test_words.py: test_shout");
}

#[test]
fn a_lucky_pass_of_a_later_head_does_not_close_that_finding() {
    let dev = r#"dev() { if [ $CALL = 1 ]; then cp "$LOG/words.py" .; else echo '# Mended.' >>words.py; printf . >"$LOG/counter"; fi; finished; }"#;
    let Some(world) = pytest(":", dev) else { return };
    world.write(".shipwheel/config.toml", &world.read(".shipwheel/config.toml").replace("= 1", "= 2"));
    let source =
        format!("def shout(text):\n    return '' if is_unlucky() else text.upper()\n{}", on_calls(&world, "n % 2"));
    crate::world::write(&world.log.join("words.py"), &source);
    assert_stopped_by(&world, "The change makes tests flaky");
    assert_eq!(world.calls_to("dev"), 2);
}
