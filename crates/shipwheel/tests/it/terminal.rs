//! What a person sees, through a pseudo-terminal and through a pipe.

use console::measure_text_width;

use crate::pty::Pty;
use crate::world::{World, wait_until};

const SLOW_DEV: &str = "dev() { await go; work; finished; }";

fn open_window(world: &World, args: &[&str], env: &[(&str, &str)], size: (u16, u16)) -> Pty {
    let mut command = world.shipwheel(args);
    command.env("TERM", "xterm").envs(env.iter().copied());
    Pty::watched(command, size)
}

impl Pty {
    /// The lines that a terminal would hold by now, scrolled ones included.
    fn lines(&self) -> Vec<String> {
        let (mut lines, mut row, raw) = (vec![String::new()], 0, self.raw());
        for (index, piece) in raw.split("\x1b[").enumerate() {
            let end = piece.find(|c: char| c.is_ascii_alphabetic()).map_or(piece.len(), |letter| letter + 1);
            let (code, text) = piece.split_at(if index == 0 { 0 } else { end });
            match code {
                "K" => lines[row].clear(),
                "J" => lines.truncate(row + 1),
                _ => row -= code.strip_suffix('A').map_or(0, |count| count.parse().unwrap()),
            }
            for (index, part) in text.replace('\r', "").split('\n').enumerate() {
                row += usize::from(index > 0);
                lines.resize(lines.len().max(row + 1), String::new());
                lines[row] += part;
            }
        }
        lines
    }

    /// The lines from the progress bar down, once one of them holds `text`.
    fn board_with(&self, text: &str) -> Vec<String> {
        let mut board = Vec::new();
        wait_until(|| {
            board = self.lines().into_iter().skip_while(|line| !line.contains(" done")).collect();
            board.iter().any(|line| line.contains(text))
        });
        board
    }
}

fn has_colour(raw: &str) -> bool {
    raw.contains("\x1b[0m")
}

#[test]
fn a_run_and_its_follower_show_the_same_board_and_leave_only_the_events() {
    let world = World::new(SLOW_DEV);
    let mut run = open_window(world.issue(1, "Do it."), &["loop"], &[], (100, 24));
    run.board_with("dev is implementing");
    let mut follower = open_window(&world, &["status", "--follow"], &[], (100, 24));
    for window in [&run, &follower] {
        let board = window.board_with("dev is implementing");
        assert!(board[0].contains("0/1 done") && board[1].starts_with("1 dev      r1"), "{board:#?}");
        assert!(board[1].contains("$0.00  Issue 1  dev is implementing"), "{board:#?}");
    }
    world.release("go");
    for window in [&mut run, &mut follower] {
        assert_eq!(window.finish(), Some(0));
        let left = window.lines().join("\n");
        assert!(left.contains("[1] shipped as") && left.contains("1 shipped, 0 skipped"), "{left}");
        assert!(!left.contains("/1 done") && !left.contains("implementing"), "{left}");
        assert!(has_colour(&window.raw()));
    }
}

#[test]
fn a_follower_sees_what_a_real_agent_is_doing() {
    let mut world = World::new("");
    let _model = world.real_agents(|turn| vec![turn.shell("sleep 1000")]);
    let running = world.configure("[roles]\ndev = 'claude'").start(&["goal", "Do it"]);
    wait_until(|| world.run(&["status", "--json"]).json()["engine_running"] == true);
    let board = open_window(&world, &["status", "--follow"], &[], (100, 24)).board_with("sleep 1000");
    assert!(board[1].starts_with("goal-1 dev      r1"), "{board:#?}");
    world.run(&["stop"]).exits(0);
    running.finish().exits(130).says("sleep 1000");
}

#[test]
fn a_small_window_without_colour_holds_wide_titles_and_more_items_than_rows() {
    let world = World::new(SLOW_DEV);
    for id in 1..=6 {
        world.write(&format!(".shipwheel/issues/{id}.md"), &format!("# {}\x1b]0;x\x07\n", "重试".repeat(30)));
    }
    let mut window = open_window(&world, &["loop", "--jobs", "6"], &[("NO_COLOR", "1")], (70, 7));
    let board = window.board_with("and 3 more");
    assert!(board.len() == 5 && board[1].contains("重试"), "{board:#?}");
    assert!(board.iter().all(|line| measure_text_width(line) < 70), "{board:#?}");
    world.run(&["stop"]).exits(0);
    assert_eq!(window.finish(), Some(130));
    assert!(!has_colour(&window.raw()) && !window.raw().contains(['\x07']));
}

#[test]
fn a_dumb_terminal_and_a_pipe_get_plain_lines() {
    let world = World::new("");
    let mut window = open_window(&world, &["goal", "Do it"], &[("TERM", "dumb")], (80, 24));
    assert_eq!(window.finish(), Some(0));
    for output in [window.raw(), world.run(&["goal", "Do more"]).exits(0).stderr] {
        assert!(output.contains("] dev is implementing") && !output.contains('\x1b'), "{output}");
    }
}

#[test]
fn a_blocking_finding_is_shown_with_its_code_and_the_advice_names_it() {
    let world = World::new(
        r#"review() { if [ $ROUND = 1 ]; then judged "$(finding critical 'Off by one')"; else judged; fi; }"#,
    );
    let diagnostic = "critical[F1]: Off by one\n --> item-1.txt:1\n1 | work on item 1, turn 1\n";
    world.configure("[gate]\nmax_rounds = 1").issue(1, "Do it.").issue(2, "Depends on: #9");
    let ran = world.run(&["loop"]).exits(1).says(diagnostic).says("`shipwheel waive 1 F1 --why");
    ran.says("2: correct the dependencies in .shipwheel/issues/002.md");
    world.run(&["show", "1"]).exits(0).says(diagnostic);
}

#[test]
fn a_large_backlog_is_counted_not_listed_and_each_run_has_its_own_cost() {
    let world = World::new("");
    for id in 1..=200 {
        world.write(&format!(".shipwheel/issues/{id}.md"), &format!("---\nstatus: done\n---\n# Old {id}\n"));
    }
    world.issue(201, "Do it.").run(&["loop"]).exits(0);
    let ran = world.issue(202, "Do it.").run(&["loop"]).exits(0).says("not listed: 201 shipped");
    assert!(ran.stdout.lines().chain(ran.stderr.lines()).count() < 30, "{ran:?}");
    ran.says("202  pending").says("cost $0.04 in all, $0.02 in this run");
    world.run(&["status", "--all"]).says("Old 200");
    assert_eq!(world.run(&["status", "--json"]).json()["items"].as_array().unwrap().len(), 202);
}
