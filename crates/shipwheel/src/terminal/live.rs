//! The view of a run, from inside its process or from another.
//!
//! What an agent is doing now is not worth a place in the journal, so the run leaves its board in a file for followers.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use shipwheel_agents::Cancel;
use shipwheel_core::events::Event;
use shipwheel_core::ids::ItemKey;
use shipwheel_core::plan::Plan;
use shipwheel_core::state::State;
use shipwheel_core::text::one_line;
use shipwheel_engine::Result;
use shipwheel_engine::journal::News;
use shipwheel_engine::project::Project;
use shipwheel_engine::run::observer::Observer;
use shipwheel_engine::system::clock::now;
use shipwheel_engine::system::{files, threads};

use super::board::Board;
use super::screen::Screen;
use super::{plain, progress};

const FRAME: Duration = Duration::from_millis(200);
/// The window that a board is laid out for when it is printed once, as plain text.
const PLAIN_COLUMNS: usize = 120;

pub struct Live<'a> {
    project: &'a Project,
    /// Where there is no board to show them on, print the agents' tool calls, which suits a run of one item.
    prints_activity: bool,
    view: Mutex<View>,
}

struct View {
    screen: Screen,
    /// `None` until the engine has its lock and its plan.
    board: Option<Board>,
    is_shared: bool,
}

impl<'a> Live<'a> {
    /// Keeps the view moving while `run` lasts, and takes the board down afterwards.
    pub fn during<T>(project: &'a Project, prints_activity: bool, run: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let view = View { screen: Screen::new(&project.env), board: None, is_shared: true };
        let live = &Self { project, prints_activity, view: Mutex::new(view) };
        std::thread::scope(|scope| {
            let (_running, ended) = mpsc::channel::<()>();
            threads::spawn(scope, move || {
                while ended.recv_timeout(FRAME) == Err(RecvTimeoutError::Timeout) {
                    live.refresh();
                }
            })?;
            run(live)
        })
    }

    /// Prints above the board.
    pub fn say(&self, text: &str) {
        self.view().show(&format!("{}\n", text.trim_end()));
    }

    fn refresh(&self) {
        let mut view = self.view();
        view.show("");
        if !std::mem::replace(&mut view.is_shared, true) {
            let board = serde_json::to_vec(&view.board).unwrap_or_default();
            drop(view);
            // Without the file a follower still has the journal's events.
            let _ = files::replace(&board_file(self.project), board);
        }
    }

    fn view(&self) -> MutexGuard<'_, View> {
        self.view.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl View {
    fn show(&mut self, text: &str) {
        self.screen.show(text, self.board.as_ref());
    }

    fn change(&mut self, change: impl FnOnce(&mut Board)) {
        if let Some(board) = &mut self.board {
            change(board);
        }
        self.is_shared = false;
    }
}

impl Observer for Live<'_> {
    fn planned(&self, state: &State, plan: &Plan) {
        let mut view = self.view();
        view.show(&progress::plan(state, plan));
        (view.board, view.is_shared) = (Some(Board::new(state, plan)), false);
    }

    fn recorded(&self, news: &[News], state: &State, plan: &Plan) {
        let mut view = self.view();
        view.change(|board| board.take_in(news, state, plan));
        let text = scrolled(news, self.project, &view.screen);
        if !text.is_empty() {
            view.show(&text);
        }
    }

    fn activity(&self, item: &ItemKey, what: &str) {
        let mut view = self.view();
        view.change(|board| board.set_activity(item, what));
        if self.prints_activity && !view.screen.is_live {
            view.show(&format!("    {}\n", one_line(what)));
        }
    }

    fn remark(&self, text: &str) {
        self.view().change(|board| board.set_note(text));
        self.say(&plain(text));
    }
}

/// Shows another process's run until its engine ends, however it ends, or until `interrupt`.
pub fn follow(project: &Project, interrupt: &Cancel) -> Result<()> {
    let (mut screen, mut journal) = (Screen::new(&project.env), project.journal_to_read()?);
    journal.news();
    let mut owes_overview = !screen.is_live;
    loop {
        // Asked first, so that the journal is read once more after the engine's last word.
        let is_running = project.is_engine_running();
        if journal.state().seq == 0 {
            // The engine may not have made the file yet when it was opened.
            journal = project.journal_to_read()?;
            journal.news();
        }
        journal.catch_up()?;
        let board = shared_board(project).filter(|board| board.started_at == journal.state().run.started_at);
        let mut text = scrolled(&journal.news(), project, &screen);
        if let Some(board) = board.as_ref().filter(|_| is_running && owes_overview) {
            text.extend(board.render(now(), PLAIN_COLUMNS, usize::MAX).iter().map(|line| format!("{line}\n")));
            owes_overview = false;
        }
        screen.show(&text, board.as_ref());
        if !is_running || interrupt.is_cancelled() {
            return Ok(());
        }
        std::thread::sleep(FRAME);
    }
}

/// A board shows which steps have started, so only their results scroll above one.
fn scrolled(news: &[News], project: &Project, screen: &Screen) -> String {
    let told = news
        .iter()
        .filter(|news| !screen.is_live || !matches!(news.record.event, Event::Started { .. } | Event::Assigned { .. }));
    told.filter_map(|news| progress::event(news, Some(&project.repo))).collect()
}

fn board_file(project: &Project) -> PathBuf {
    project.journal_dir().join("board.json")
}

fn shared_board(project: &Project) -> Option<Board> {
    serde_json::from_slice(&std::fs::read(board_file(project)).ok()?).ok()
}
