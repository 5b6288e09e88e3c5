//! The user's settings for git and for package managers, without their tokens.

use std::path::{Path, PathBuf};
use std::process::Command;

use shipwheel_core::text;
use url::Url;

use super::places;
use crate::Environment;
use crate::environment::{is_secret, names_a_registry, without_logins};

/// By their place in the home folder.
const FILES: &[&str] = &[
    ".bunfig.toml",
    ".cargo/config",
    ".cargo/config.toml",
    ".condarc",
    ".config/go/env",
    ".config/mise/config.toml",
    ".config/pip/pip.conf",
    ".config/pnpm/config.yaml",
    ".config/pnpm/rc",
    ".config/uv/uv.toml",
    ".gemrc",
    ".m2/settings.xml",
    ".npmrc",
    ".pip/pip.conf",
    ".yarnrc",
    ".yarnrc.yml",
    "Library/Application Support/go/env",
    "Library/Application Support/pip/pip.conf",
    "Library/Preferences/pnpm/rc",
];
/// Steps read these where they are.
const SYSTEM_FILES: &[&str] = &["/etc/npmrc", "/etc/pip.conf", "/etc/uv/uv.toml"];
const PROJECT_FILES: &[&str] = &[".cargo/config.toml", ".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", "uv.toml"];

/// Keys that would lead a tool around the step's proxy, or to the user's own caches. In lower case, letters only.
const REPLACED_KEYS: &[&str] = &[
    "allproxy",
    "builddir",
    "cache",
    "cachedir",
    "cachefolder",
    "credentialprovider",
    "globalfolder",
    "gocache",
    "gomodcache",
    "gopath",
    "httpproxy",
    "httpsproxy",
    "noproxy",
    "proxy",
    "proxyservers",
    "storedir",
    "targetdir",
];
/// Parts of keys that say who logs in, or that hold any variable at all.
const LOGIN_KEYS: &[&str] = &["apikey", "authident", "otp", "username"];
/// Parts of keys whose values are copied whatever they are. Any other value must be a switch, an address or a path.
const REGISTRY_WORDS: &[&str] = &[
    "channel",
    "goflags",
    "gonosumdb",
    "goprivate",
    "goproxy",
    "gosumdb",
    "gotoolchain",
    "index",
    "registr",
    "trustedhost",
];
const CERTIFICATE_WORDS: &[&str] = &["cabundle", "cacert", "cafile", "cainfo", "capath", "cert", "sslroots"];
const GIT_KEYS: &[&str] = &[
    "core.autocrlf",
    "filter.lfs.",
    "http.sslcainfo",
    "http.sslcapath",
    "http.sslverify",
    "init.defaultbranch",
    "safe.directory",
    "url.http",
    "user.email",
    "user.name",
];

#[derive(Default)]
pub(super) struct ToolSettings {
    pub files: Vec<SettingsFile>,
    /// The registries and mirrors that they name.
    pub registries: Vec<Url>,
    pub certificates: Vec<PathBuf>,
    /// The proxy that they name, with its login.
    pub proxy: Option<String>,
}

pub(super) struct SettingsFile {
    pub place: &'static str,
    pub source: PathBuf,
    pub text: String,
    /// The source may hold a credential that `text` does not.
    pub had_secret: bool,
}

impl ToolSettings {
    /// A reference to one of the `passed` variables is kept, since it is no secret itself.
    pub fn read(env: &Environment, passed: &[String]) -> ToolSettings {
        let mut settings = ToolSettings::default();
        for &place in FILES {
            let source = places::locate(place, env);
            let Some(content) = read_text(&source) else { continue };
            let mut filter = Filter { passed, settings: &mut settings, had_secret: false };
            let text = filter.file(place, &content);
            let had_secret = filter.had_secret;
            settings.files.push(SettingsFile { place, source, text, had_secret });
        }
        for content in SYSTEM_FILES.iter().filter_map(|path| read_text(path.as_ref())) {
            Filter { passed, settings: &mut settings, had_secret: false }.lines(&content);
        }
        settings.add_git(env);
        for (name, value) in env.text() {
            if names_a_registry(name) {
                settings.registries.extend(urls(value));
            }
            if !is_secret(name, value) {
                settings.note_certificate(name, value);
            }
        }
        settings
    }

    fn add_git(&mut self, env: &Environment) {
        let Some(git) = env.find_program("git") else { return };
        let mut list = Command::new(git);
        list.args(["config", "--global", "--includes", "--list", "-z"]).current_dir("/");
        let Ok(listed) = list.env_clear().envs(env.without_session().iter()).output() else { return };
        let mut text = String::new();
        for entry in String::from_utf8_lossy(&listed.stdout).split('\0') {
            let (name, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            if GIT_KEYS.iter().any(|start| name.starts_with(start)) {
                self.note_certificate(name, value);
                text.extend(git_config_entry(&without_logins(name), &without_logins(value)));
            }
        }
        let source = env.home().join(".gitconfig");
        self.files.push(SettingsFile { place: ".gitconfig", source, text, had_secret: true });
    }

    fn note_certificate(&mut self, key: &str, value: &str) {
        let key = letters(key);
        let is_client = key.contains("client") || key.ends_with("certfile") && !key.contains("ssl");
        if CERTIFICATE_WORDS.iter().any(|word| key.contains(word)) && !is_client {
            self.certificates.extend(std::env::split_paths(value).filter(|path| path.is_absolute()));
        }
    }
}

/// One setting as a git config file has it.
pub fn git_config_entry(name: &str, value: &str) -> Option<String> {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"));
    let (section, key) = name.rsplit_once('.')?;
    let header = section.split_once('.').map_or(section.into(), |(section, sub)| format!("{section} {}", quoted(sub)));
    Some(format!("[{header}]\n\t{key} = {}\n", quoted(value)))
}

/// The registries that the project's own files name.
pub(super) fn project_registries(checkout: &Path) -> Vec<Url> {
    let mut settings = ToolSettings::default();
    let mut filter = Filter { passed: &[], settings: &mut settings, had_secret: false };
    for place in PROJECT_FILES {
        filter.file(place, &read_text(&checkout.join(place)).unwrap_or_default());
    }
    let project: Option<toml::Table> = read_text(&checkout.join("pyproject.toml")).and_then(|text| text.parse().ok());
    for (tool, key) in [("uv", "index"), ("uv", "index-url"), ("poetry", "source")] {
        if let Some(indexes) = project.as_ref().and_then(|project| project.get("tool")?.get(tool)?.get(key)) {
            filter.toml(key, &mut indexes.clone());
        }
    }
    settings.registries
}

struct Filter<'a> {
    passed: &'a [String],
    settings: &'a mut ToolSettings,
    had_secret: bool,
}

impl Filter<'_> {
    fn file(&mut self, place: &str, content: &str) -> String {
        // People keep an old token in a comment. No comment is copied.
        let comments = content.lines().filter_map(|line| line.split_once(['#', ';']));
        self.had_secret = comments.into_iter().any(|(_, comment)| comment.contains(['=', ':']));
        if place.ends_with(".xml") {
            self.had_secret = true;
            return self.maven_mirrors(content);
        }
        if !place.ends_with(".toml") && place != ".cargo/config" {
            return self.lines(content);
        }
        let mut table = content.parse::<toml::Table>().unwrap_or_default();
        self.had_secret |= table.is_empty();
        // What is in a table is a build setting, unless the table holds variables.
        table.retain(|key, value| {
            let is_known = value.as_str().map_or(key != "env", |text| self.is_known(key, text));
            self.had_secret |= !is_known;
            self.toml(key, value) && is_known
        });
        table.to_string()
    }

    /// Files with one `key=value`, `key: value` or `key value` on a line. A value may go on in indented lines.
    fn lines(&mut self, content: &str) -> String {
        let mut kept = String::new();
        let mut dropped_at = None;
        for line in content.lines() {
            let setting = line.split(" #").next().unwrap_or(line).trim();
            let indent = line.len() - line.trim_start().len();
            if setting.is_empty() || setting.starts_with(['#', ';']) || dropped_at.is_some_and(|at| indent > at) {
                continue;
            }
            let (key, value) = setting.split_once(['=', ' ']).unwrap_or((setting, ""));
            let is_bare_address = key.contains("://") && value.is_empty();
            let (key, value) = if is_bare_address { ("", key) } else { (key, value.trim_start_matches(['=', ' '])) };
            let value = value.trim().trim_matches(['"', '\'']);
            let is_heading = value.is_empty() && setting.ends_with([']', ':', '=']);
            let is_in_a_list = key == "-" || indent > 0 && value.is_empty();
            dropped_at = (!(self.keeps(key, value) && (is_heading || is_in_a_list || self.is_known(key, value))))
                .then_some(indent);
            if dropped_at.is_none() {
                kept += &format!("{}{}\n", &line[..indent], without_logins(setting));
            }
        }
        kept
    }

    fn toml(&mut self, key: &str, value: &mut toml::Value) -> bool {
        match value {
            toml::Value::String(text) => {
                let is_kept = self.keeps(key, text);
                *text = without_logins(text);
                return is_kept;
            }
            toml::Value::Array(items) => items.retain_mut(|item| self.toml(key, item)),
            toml::Value::Table(table) if self.keeps(key, "") => table.retain(|key, value| self.toml(key, value)),
            toml::Value::Table(_) => return false,
            _ => {}
        }
        true
    }

    /// The rest of Maven's settings is mostly logins.
    fn maven_mirrors(&mut self, content: &str) -> String {
        let pieces = content.split("<!--").enumerate();
        let uncommented: String = pieces
            .map(|(at, piece)| if at == 0 { piece } else { piece.split_once("-->").map_or("", |(_, rest)| rest) })
            .collect();
        let mirrors = uncommented.split_once("<mirrors>").and_then(|(_, rest)| rest.split_once("</mirrors>"));
        let mirrors = without_logins(mirrors.map_or("", |(mirrors, _)| mirrors));
        self.settings.registries.extend(urls(&mirrors));
        format!("<settings><mirrors>{mirrors}</mirrors></settings>\n")
    }

    fn is_known(&mut self, key: &str, value: &str) -> bool {
        let is_switch = ["true", "false"].contains(&value) || value.parse::<u16>().is_ok();
        let is_a_place = urls(value).next().is_some() || value.starts_with('/') && Path::new(value).exists();
        let is_about_registries = !value.is_empty() && REGISTRY_WORDS.iter().any(|word| letters(key).contains(word));
        let is_known = is_switch || is_a_place || is_about_registries || self.is_reference(value);
        self.had_secret |= !is_known;
        is_known
    }

    fn is_reference(&self, value: &str) -> bool {
        self.passed.iter().any(|name| value == format!("${{{name}}}"))
    }

    fn keeps(&mut self, key: &str, value: &str) -> bool {
        // npm puts a registry's address before the key that concerns it.
        let key = key.trim().trim_end_matches(':').rsplit(':').next().unwrap_or(key);
        let bare = letters(key);
        if REPLACED_KEYS.contains(&bare.as_str()) {
            self.had_secret |= without_logins(value) != value;
            if bare.ends_with("proxy") && value.contains("://") {
                self.settings.proxy = Some(value.to_owned());
            }
            return false;
        }
        if self.is_reference(value) {
            return true;
        }
        let is_switch = ["true", "false"].contains(&value);
        let is_login = is_secret(key, &without_logins(value)) || LOGIN_KEYS.iter().any(|word| bare.ends_with(word));
        if is_login && !is_switch {
            self.had_secret = true;
            return false;
        }
        self.had_secret |= without_logins(value) != value;
        // `npm init` has the author's address.
        if !bare.starts_with("init") {
            self.settings.registries.extend(urls(value));
        }
        self.settings.note_certificate(key, value);
        true
    }
}

fn letters(key: &str) -> String {
    key.chars().filter(char::is_ascii_alphabetic).map(|c| c.to_ascii_lowercase()).collect()
}

fn urls(text: &str) -> impl Iterator<Item = Url> {
    let words = text.split(|c: char| c.is_whitespace() || ",|\"'<>".contains(c));
    words.filter_map(|word| Url::parse(&word[word.find("http://").or(word.find("https://"))?..]).ok())
}

fn read_text(path: &Path) -> Option<String> {
    path.is_file().then(|| text::decode(&std::fs::read(path).ok()?).ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn registries_are_kept_and_logins_are_not() {
        for (place, content, expected) in [
            (
                ".npmrc",
                "registry=https://me:hush@a.example/\r\n; //a.example/:_authToken=hush\r\n//a.example/:_authToken=hush\r\n\
                 _auth = hush\n//a.example/:username=hush\n//a.example/:_password=hush\nalways-auth=true\n\
                 //b.example/:_authToken=${NPM_TOKEN}\nhttps-proxy=http://p.example\ncache=/home/me/.npm\nmine=hush\nhush",
                "registry=https://a.example/\nalways-auth=true\n//b.example/:_authToken=${NPM_TOKEN}\n",
            ),
            (
                ".config/pip/pip.conf",
                "[global]\nextra-index-url =\n    https://hush@a.example/simple\nproxy = http://p.example",
                "[global]\nextra-index-url =\n    https://a.example/simple\n",
            ),
            (
                ".yarnrc.yml",
                "npmRegistryServer: \"https://a.example\"\nnpmScopes:\n  mine:\n    npmAuthToken: hush==\n    npmAuthIdent: hush",
                "npmRegistryServer: \"https://a.example\"\nnpmScopes:\n  mine:\n",
            ),
            (
                ".cargo/config.toml",
                "[registries.mine]\nindex = 'sparse+https://a.example/'\ntoken = 'hush' # or hush\n[env]\nMINE = 'hush'",
                "[registries.mine]\nindex = \"sparse+https://a.example/\"\n",
            ),
            (
                ".m2/settings.xml",
                "<settings><password>hush</password><mirrors><!-- hush --><url>https://a.example</url></mirrors></settings>",
                "<settings><mirrors><url>https://a.example</url></mirrors></settings>\n",
            ),
        ] {
            let mut settings = ToolSettings::default();
            let mut filter = Filter { passed: &["NPM_TOKEN".into()], settings: &mut settings, had_secret: false };
            assert_eq!(filter.file(place, content), expected);
            assert!(filter.had_secret, "{place}");
            let hosts: Vec<_> = settings.registries.iter().filter_map(Url::host_str).collect();
            assert_eq!(hosts, ["a.example"], "{place}");
        }
    }
}
