//! Finding the token that belongs to a forge, and lending it to git.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};

use super::error::{ForgeError, Result};
use super::remote::{Kind, Remote};

/// Has neither `Debug` nor `Display`, so that it cannot reach a log by accident.
#[derive(Clone)]
pub(super) struct Token {
    pub secret: String,
    /// Where it came from, for messages.
    pub source: &'static str,
}

impl Token {
    pub fn find(remote: &Remote, env: &BTreeMap<String, String>) -> Result<Self> {
        let names = variables(remote, env);
        let set = names.iter().find_map(|name| Self::new(env.get(*name)?, name));
        let token = set.or_else(|| (remote.kind == Kind::GitHub).then(|| Self::from_gh(remote, env))?);
        let token = token.ok_or_else(|| {
            let host = remote.host();
            let login = match remote.kind {
                Kind::GitHub => format!(" or run `gh auth login --hostname {host}`"),
                Kind::Gitea => String::new(),
            };
            ForgeError::Auth(format!("there is no token for {host}; set {}{login}", names[0]))
        })?;
        if !token.secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(ForgeError::Auth(format!("{} holds more than a token; set it again", token.source)));
        }
        Ok(token)
    }

    fn new(text: &str, source: &'static str) -> Option<Self> {
        let secret = text.trim();
        (!secret.is_empty()).then(|| Self { secret: secret.into(), source })
    }

    fn from_gh(remote: &Remote, env: &BTreeMap<String, String>) -> Option<Self> {
        let mut gh = Command::new("gh");
        gh.args(["auth", "token", "--hostname", remote.host()]).env_clear().envs(env).stdin(Stdio::null());
        let output = gh.output().ok().filter(|output| output.status.success())?;
        Self::new(&String::from_utf8_lossy(&output.stdout), "`gh auth token`")
    }

    /// A credential helper for this host alone. Unlike an extra header, git does not carry it to another host.
    pub fn git_env(&self, remote: &Remote, env: &BTreeMap<String, String>) -> Vec<(String, String)> {
        const HELPER: &str = r#"!f() { printf 'username=x-access-token\npassword=%s\n' "$SHIPWHEEL_FORGE_TOKEN"; }; f"#;
        let key = format!("credential.{}://{}.helper", remote.site.scheme(), remote.host());
        let taken = env.get("GIT_CONFIG_COUNT").and_then(|count| count.parse::<u16>().ok()).map_or(0, usize::from);
        let mut variables = vec![
            ("SHIPWHEEL_FORGE_TOKEN".into(), self.secret.clone()),
            ("GIT_TERMINAL_PROMPT".into(), "0".into()),
            ("GIT_CONFIG_COUNT".into(), (taken + 2).to_string()),
        ];
        // The empty value drops the user's helpers, which would otherwise be asked to store the token.
        for (index, helper) in (taken..).zip(["", HELPER]) {
            variables.push((format!("GIT_CONFIG_KEY_{index}"), key.clone()));
            variables.push((format!("GIT_CONFIG_VALUE_{index}"), helper.into()));
        }
        variables
    }
}

/// `GH_TOKEN` belongs to github.com, unless the user has said that their GitHub is elsewhere.
fn variables(remote: &Remote, env: &BTreeMap<String, String>) -> &'static [&'static str] {
    let is_gh_host = env.get("GH_HOST").is_some_and(|host| host.eq_ignore_ascii_case(remote.host()));
    match remote.kind {
        Kind::Gitea => &["GITEA_TOKEN"],
        Kind::GitHub if remote.is_github_cloud() => &["GH_TOKEN", "GITHUB_TOKEN"],
        Kind::GitHub if remote.chosen_by_user || remote.is_loopback() || is_gh_host => {
            &["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"]
        }
        Kind::GitHub => &["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forge::TrackerUrl;

    fn found(host: &str, url: Option<&TrackerUrl>, env: &[(&str, &str)]) -> String {
        let remote = Remote::resolve(Kind::GitHub, &format!("git@{host}:o/n"), url).unwrap();
        let env = [("PATH", "/nonexistent")].iter().chain(env).map(|(k, v)| (k.to_string(), v.to_string())).collect();
        Token::find(&remote, &env).map_or_else(|error| error.to_string(), |token| token.secret)
    }

    #[test]
    fn a_token_goes_only_to_its_own_forge() {
        let env = [("GH_TOKEN", " cloud\n"), ("GITEA_TOKEN", "gitea")];
        let (user, project) =
            (TrackerUrl::FromUser("example.com".into()), TrackerUrl::FromProject("example.com".into()));
        assert_eq!(found("github.com", None, &env), "cloud");
        assert_eq!(found("127.0.0.1", None, &env), "cloud");
        assert_eq!(found("example.com", Some(&user), &env), "cloud");
        assert!(found("example.com", Some(&project), &env).contains("set GH_ENTERPRISE_TOKEN"));
        assert!(found("github.com", None, &[("GH_ENTERPRISE_TOKEN", "x"), ("GH_TOKEN", "")]).contains("set GH_TOKEN"));
        assert!(found("github.com", None, &[("GH_TOKEN", "a\nb")]).contains("more than a token"));
    }

    #[test]
    fn gh_is_asked_for_this_host() {
        let bin = tempfile::tempdir().unwrap();
        // Written by another process, because a file that a forking thread holds open cannot be run.
        let install = r#"printf '#!/bin/sh\necho "$1-$2-$4"\n' >gh && chmod +x gh"#;
        assert!(Command::new("sh").args(["-c", install]).current_dir(&bin).status().unwrap().success());
        assert_eq!(found("example.com", None, &[("PATH", bin.path().to_str().unwrap())]), "auth-token-example.com");
    }
}
