//! Asks QA to look at a change that shows on a screen, and tells it how the program starts.

use serde_json::Value;
use shipwheel_core::brief::Brief;
use shipwheel_core::events::Head;

use crate::Result;
use crate::git::Repo;

const EXTENSIONS: &str =
    "astro css ejs erb hbs heex htm html jinja jsx less njk qml razor sass scss svelte svg tsx twig vue xaml";
/// A file, what it has to mention, and the command that then starts the program.
const STARTERS: [(&str, &str, &str); 9] = [
    ("Makefile", "\nrun:", "make run"),
    ("Makefile", "\nserve:", "make serve"),
    ("Makefile", "\ndev:", "make dev"),
    ("manage.py", "django", "python manage.py runserver"),
    ("app.py", "Flask(", "flask run"),
    ("bin/rails", "", "bin/rails server"),
    ("mix.exs", ":phoenix", "mix phx.server"),
    ("src/main.rs", "", "cargo run"),
    ("main.go", "", "go run ."),
];
const LOOK: &str = "This change shows on a screen. Start the program, use what changed as its user would, and look at it, wide and \
    narrow; a headless browser will do. Save screenshots in the worktree, read them, and list their paths in `attachments`. If \
    you cannot look at it, mark the criteria that need eyes as `manual`.";

/// `has_pictures` says that the task shows how something is to look.
pub fn ask_to_look(repo: &Repo, head: &Head, has_pictures: bool, brief: &mut Brief) -> Result<()> {
    let is_visible =
        |path: &String| path.rsplit_once('.').is_some_and(|(_, end)| EXTENSIONS.split(' ').any(|it| it == end));
    if has_pictures || head.measure.files.iter().any(is_visible) {
        brief.material("Commands that may start the program", &starters(repo, head)?.join("\n"));
        brief.instruct("Look at it", LOOK);
    }
    Ok(())
}

fn starters(repo: &Repo, head: &Head) -> Result<Vec<String>> {
    let file = |path| repo.file(&head.commit, path);
    let package: Value = file("package.json")?.and_then(|text| text.parse().ok()).unwrap_or_default();
    let scripts = ["dev", "start", "serve", "preview"].into_iter().filter(|name| package["scripts"][name].is_string());
    let mut commands: Vec<_> = scripts.map(|name| format!("npm run {name}")).collect();
    for (path, mention, command) in STARTERS {
        if file(path)?.is_some_and(|text| format!("\n{text}").contains(mention)) {
            commands.push(command.into());
        }
    }
    if commands.is_empty() && file("index.html")?.is_some() {
        commands.push("python3 -m http.server".into());
    }
    Ok(commands)
}
