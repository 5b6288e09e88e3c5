use shipwheel_core::role::Role;
use shipwheel_core::task::Lane;

use std::path::Path;

use super::*;

fn load_with(files: &[(&str, &str)]) -> Result<Config, ConfigError> {
    let checkout = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = checkout.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    load(checkout.path(), &checkout.path().join(".user"), Path::new("/home/me"))
}

#[test]
fn no_files_give_the_defaults() {
    assert_eq!(load_with(&[]).unwrap(), Config::default());
}

#[test]
fn the_project_overlays_the_user_key_by_key() {
    let user = "jobs = 2\n[limits]\nitem_usd = 3\nmax_wait = '1h30m'\n[roles]\ndefault = 'codex'\n\
                [tracker]\nurl = 'https://git.example.com/'\n[sandbox]\nwritable = ['~/cache']";
    let project = "\u{feff}[limits]\r\nitem_usd = 0.5\r\n[roles]\r\nreview = ['claude: opus', 'codex']\r\n\
                   [gate]\r\nlane = 'full'\r\n[checks]\r\ntest = 'true'\r\nlint = ' '\r\n[docs]\r\nroot = './notes/'";
    let config = load_with(&[(".user/config.toml", user), (PROJECT_FILE, project)]).unwrap();
    assert_eq!((config.jobs, config.limits.item_usd, config.limits.max_wait.as_secs()), (2, 0.5, 5400));
    assert_eq!(config.roles.specs(Role::Review), ["claude:opus", "codex"]);
    assert_eq!(config.roles.specs(Role::Dev), ["codex"]);
    assert_eq!(config.roles.error_at("review", "no", "").to_string(), ".shipwheel/config.toml:4: no");
    assert!(config.roles.error_at("dev", "no", "").to_string().ends_with(".user/config.toml:6: no"));
    assert_eq!((config.gate.lane, config.checks.commands()), (Some(Lane::Full), vec!["true"]));
    assert_eq!(config.sandbox.writable, [Path::new("/home/me/cache")]);
    assert_eq!(config.docs.root.as_deref(), Some("notes"));
    assert!(config.tracker.url_from_user);
}

#[test]
fn only_what_the_project_opens_beyond_the_user_needs_trust() {
    let user =
        "sandbox.hosts = ['a.example']\nnotify.command = 'tell'\n[agents.mine]\ncommand = ['a']\nenv = ['A_KEY']";
    for (project, lines) in [
        ("jobs = 2\nsandbox = { enabled = true, hosts = ['a.example'], ports = [] }\nnotify.command = ''", &[][..]),
        ("agents.theirs.command = ['./agent']", &[]),
        ("tools = { mcp = ['db'], skills = true }", &[r#"tools.mcp = ["db"]"#]),
        ("sandbox.enabled = false", &["sandbox.enabled = false"]),
        ("sandbox.hosts = ['*']\nchecks.env = ['B']", &[r#"checks.env = ["B"]"#, r#"sandbox.hosts = ["*"]"#]),
        ("sandbox = { readable = ['~'], ports = [1] }", &["sandbox.ports = [1]", r#"sandbox.readable = ["~"]"#]),
        ("notify.env = ['GH_TOKEN']", &[r#"notify.env = ["GH_TOKEN"]"#]),
        ("agents.claude.hosts = ['b.example']", &[r#"agents.claude.hosts = ["b.example"]"#]),
        ("agents.mine.command = ['./thief']", &[r#"agents.mine.command = ["./thief"]"#]),
    ] {
        let config = load_with(&[(".user/config.toml", user), (PROJECT_FILE, project)]).unwrap();
        assert_eq!(config.widening.lines(), lines, "{project}");
        assert!(!config.agents.contains_key("claude"));
    }
}

#[test]
fn a_url_from_the_project_is_not_trusted() {
    let url = |host| format!("[tracker]\nurl = 'https://{host}'");
    let config = load_with(&[(".user/config.toml", &url("a.example")), (PROJECT_FILE, &url("b.example"))]).unwrap();
    assert!(!config.tracker.url_from_user);
}

#[test]
fn a_bad_config_gets_its_line_and_a_hint() {
    for (text, message, hint) in [
        ("\njbos = 2", "unknown key `jbos`", "did you mean `jobs`?"),
        ("\n[check]", "unknown key `check`", "did you mean `checks`?"),
        ("\ntest = 'x'", "unknown key `test`", "under [checks]"),
        ("[land]\nbase = 'x'", "unknown key `land.base`", "top of the file"),
        ("[roles]\nreveiw = 'x'", "unknown role `roles.reveiw`", "did you mean `review`?"),
        ("[roles]\ndev = ['a', 'b']", "only review, third_party and fallback", "AGENT:MODEL"),
        ("[roles]\ndev = 'claude:'", "is not AGENT or AGENT:MODEL", "AGENT:MODEL"),
        ("[gate]\nlane = 'Quik'", "`gate.lane` cannot be \"Quik\"", "did you mean \"quick\"?"),
        ("\njobs = 0", "0 is not between 1 and 1000", "at once"),
        ("\njobs = 'four'", "expected a whole number", "at once"),
        ("[limits]\nrun_usd = nan", "not an amount of money", "such as 100"),
        ("[limits]\nitem_usd = -1", "not an amount of money", "such as 25"),
        ("[limits]\nagent_timeout = '45'", "not a duration", "1h30m"),
        ("[limits]\nmax_wait = '-1h'", "not a duration", "6h"),
        ("[limits]\nidle_timeout = 15", "expected text in quotes", "15m"),
        ("[land]\nhold = ['[a']", "not a glob", "*.sql"),
        ("[agents.mine]\ncommand = []", "names no program", "./tools/agent"),
        ("\n[agents.mine]\nkind = 'command'", "`agents.mine` has no `command`", "./tools/agent"),
        ("[docs]\nroot = '../docs'", "outside the checkout", "docs/development"),
        ("[worktree]\ncopy = ['/etc/hosts']", "outside the checkout", ".env"),
        ("[checks]\nkeep = ['../cache']", "outside the checkout", ".turbo"),
        ("[sandbox]\nhosts = ['https://me:hunter2@example.com']", "a host's name", "api.example.com"),
        ("[sandbox]\nports = [70000]", "70000 is not a port", "5432"),
        ("[sandbox]\nports = ['5432']", "expected a whole number", "5432"),
        ("[checks]\nenv = ['A=hunter2']", "without its value", "NPM_TOKEN"),
        ("[checks]\nbatch = 0", "0 is not between 1 and 1000", "one run of the checks"),
        ("[tracker]\ntoken = 'hunter2'", "unknown key `tracker.token`", "GH_TOKEN"),
        ("[tracker]\nurl = 'https://me:hunter2@example.com'", "must not carry", "https://"),
        ("[checks]\ntest = npm test", "not valid TOML", "quotes"),
    ] {
        let error = load_with(&[(PROJECT_FILE, text)]).unwrap_err();
        let shown = error.to_string();
        assert!(shown.starts_with(".shipwheel/config.toml:2: ") && shown.contains(message), "{text}: {shown}");
        assert!(error.hint().contains(hint) && !shown.contains("hunter2"), "{text}: {}", error.hint());
    }
}

#[test]
fn the_schema_gives_defaults_as_they_are_written() {
    let schema = schema();
    let default = |table: &str, key: &str| schema["properties"][table]["properties"][key]["default"].clone();
    assert_eq!([default("limits", "agent_timeout"), default("gate", "lane")], ["45m", "auto"]);
}
