use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process};
use shipwheel_agents::End;

use crate::world::{HELPER, SYSTEMS, World, wait_until};

/// Starts a child in a session of its own, a double-forked one and one that ignores signals, and lists them in `pids`.
const STRAYS: &str = r#"
    stay='echo $$ >> pids; exec sleep 600'
    : > pids
    perl -e 'use POSIX; setsid(); exec @ARGV' sh -c "$stay" &
    (nohup sh -c "$stay" > /dev/null 2>&1 &)
    sh -c "trap '' INT TERM HUP; $stay" &
    until [ $(wc -l < pids) -eq 3 ]; do sleep 0.01; done
    echo $$ >> pids; echo $PPID > supervisor; touch ready
"#;

fn pids(world: &World, file: &str) -> Vec<Pid> {
    world.read(world.cwd.join(file)).lines().map(|line| Pid::from_raw(line.parse().unwrap()).unwrap()).collect()
}

fn survivors(world: &World) -> usize {
    let zombie = |pid: Pid| fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    let all = pids(world, "pids");
    assert_eq!(all.len(), 4);
    all.into_iter().filter(|&pid| test_kill_process(pid).is_ok() && !zombie(pid)).count()
}

fn start_engine(world: &World) -> Child {
    let mut engine = Command::new(HELPER);
    engine.arg(world.path("checkout/.git/shipwheel/scratch")).arg(format!("{STRAYS} exec sleep 600"));
    let engine = engine.env_clear().envs(world.env.iter()).current_dir(&world.cwd).process_group(0).spawn().unwrap();
    wait_until("the step runs", || world.cwd.join("ready").exists());
    engine
}

#[test]
fn nothing_outlives_a_step_that_ends_by_itself() {
    let world = World::new();
    assert_eq!(world.check(STRAYS).end, End::Success);
    assert_eq!(survivors(&world), 0);
}

#[cfg(target_os = "linux")]
#[test]
fn nothing_outlives_a_step_on_any_system() {
    for layers in SYSTEMS {
        let world = World::on(layers);
        // A lock shows whether its holder lives, also where process ids mean nothing outside the step.
        world.output(
            "setsid env -i flock lock sh -c 'touch ready; sleep 600' & until [ -e ready ]; do sleep 0.01; done",
        );
        fs::File::open(world.cwd.join("lock")).unwrap().try_lock().unwrap();
    }
}

#[test]
fn nothing_outlives_a_cancelled_step_even_if_it_ignores_the_interrupt() {
    let world = World::new();
    let ran = world.cancelled_when_ready(|| world.check(&format!("trap '' INT; {STRAYS} sleep 600")));
    assert_eq!((ran.end, survivors(&world)), (End::Cancelled, 0));
    assert_eq!(world.check("touch again").end, End::Cancelled);
    assert!(!world.cwd.join("again").exists());
}

#[test]
fn nothing_outlives_a_killed_supervisor() {
    let world = World::new();
    let ran = std::thread::scope(|scope| {
        let check = scope.spawn(|| world.check(&format!("{STRAYS} exec sleep 600")));
        wait_until("the step runs", || world.cwd.join("ready").exists());
        rustix::process::kill_process(pids(&world, "supervisor")[0], Signal::KILL).unwrap();
        check.join().unwrap()
    });
    assert_eq!(ran.end, End::Failed(None));
    wait_until("all are gone", || survivors(&world) == 0);
}

#[test]
fn nothing_outlives_a_killed_engine_or_its_group() {
    for kill in [kill_process, kill_process_group] {
        let world = World::new();
        let mut engine = start_engine(&world);
        kill(Pid::from_child(&engine), Signal::KILL).unwrap();
        engine.wait().unwrap();
        wait_until("all are gone", || survivors(&world) == 0);
        world.host().sweep();
    }
}

#[test]
fn a_sweep_ends_what_a_dead_engine_left_in_this_repository_and_nothing_else() {
    let (world, elsewhere) = (World::new(), World::new());
    let mut engine = start_engine(&world);
    world.host().sweep();
    assert_eq!(survivors(&world), 4, "its engine is alive");

    kill_process(Pid::from_child(&engine), Signal::STOP).unwrap();
    kill_process(pids(&world, "supervisor")[0], Signal::KILL).unwrap();
    engine.kill().unwrap();
    engine.wait().unwrap();
    elsewhere.host().sweep();
    assert_eq!(survivors(&world), 4, "it is another repository's");

    world.host().sweep();
    wait_until("all are gone", || survivors(&world) == 0);
    assert_eq!(fs::read_dir(world.path("checkout/.git/shipwheel/scratch/hosts")).unwrap().count(), 0);
}

#[test]
fn a_check_reports_its_status_and_the_end_of_both_streams_in_order() {
    let ran = World::new().check(r"seq 100000; echo first >&2; printf 'caf\351\n'; echo last >&2; exit 7");
    assert_eq!(ran.end, End::Failed(Some(7)));
    assert!(ran.output.ends_with("100000\nfirst\ncaf\u{fffd}\nlast\n") && ran.output.len() <= 16 * 1024);
}

#[test]
fn a_check_that_hangs_times_out() {
    let mut world = World::new();
    world.timeout = Duration::from_millis(50);
    assert_eq!(world.check("sleep 600").end, End::TimedOut);
}

#[test]
fn a_step_inherits_no_descriptor_of_the_engines() {
    let world = World::new();
    let script = r#"exec "$0" "$PWD/scratch" '(cat <&7 >seen); echo ran >>seen' 7<"$1""#;
    let mut engine = Command::new("sh");
    engine.args(["-c", script, HELPER]).arg(world.write("home/note", "private\n"));
    assert!(engine.current_dir(&world.cwd).env_clear().envs(world.env.iter()).status().unwrap().success());
    assert_eq!(world.read(world.cwd.join("seen")), "ran\n");
}
