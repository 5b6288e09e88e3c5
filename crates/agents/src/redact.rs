//! Keeps known secret values out of everything that is stored or posted.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use serde_json::Value;
use shipwheel_core::text;

use crate::claude_settings::UserSettings;
use crate::environment::{is_secret, logins};
use crate::user_files::{gemini_dir, gemini_variables, opencode_config, opencode_login, read_json};
use crate::{Environment, Provider, dotenv};

const MASK: &str = "[redacted]";
/// As in `AUTH_MODE` or `KEY_FILE`. Such a value may well be in the code, where it must not pass for a leak.
const SETTING_WORDS: &[&str] =
    &["DIR", "DOMAIN", "FILE", "HOST", "METHOD", "MODE", "NAME", "PATH", "TYPE", "USER", "USERNAME"];

#[derive(Default)]
pub struct Redactor {
    secrets: RwLock<BTreeSet<String>>,
}

impl Redactor {
    /// Knows the secrets in the environment, in the agents' settings and logins, and in the provider files.
    pub fn of(env: &Environment) -> Self {
        let (redactor, files) = (Self::default(), Provider::variables_of_all(env));
        for variables in [env, &UserSettings::read(env).env, &gemini_variables(env)].into_iter().chain(&files) {
            variables.text().for_each(|(name, value)| redactor.add_variable(name, value));
        }
        // These two programs have file tools that run beside their logins.
        let logins = [opencode_login(env), gemini_dir(env).join("oauth_creds.json")].map(|file| read_json(&file));
        logins.iter().chain([&opencode_config(env)["provider"]]).for_each(|login| redactor.add_fields(login));
        redactor
    }

    fn add_fields(&self, object: &Value) {
        for (name, value) in object.as_object().into_iter().flatten() {
            match value.as_str() {
                Some(token) if name == "access" || name == "refresh" => self.add(token),
                Some(text) => self.add_variable(name, text),
                None => self.add_fields(value),
            }
        }
    }

    /// Learns a secret. A value that could be ordinary text, such as `true` or `postgres`, is ignored.
    pub fn add(&self, value: impl AsRef<str>) {
        let mut secrets = self.secrets.write().unwrap_or_else(PoisonError::into_inner);
        // Line by line, because output is redacted in whole lines and a key may have many.
        for line in value.as_ref().lines().map(str::trim).filter(|line| is_distinctive(line)) {
            let quoted = Value::from(line).to_string();
            secrets.insert(quoted[1..quoted.len() - 1].to_owned());
            secrets.insert(line.to_owned());
        }
    }

    /// Learns the value of a variable if it is a credential, and not a setting that only concerns one.
    pub fn add_variable(&self, name: &str, value: &str) {
        let last_word = name.rsplit('_').next().unwrap_or_default().to_ascii_uppercase();
        if is_secret(name, value) && !SETTING_WORDS.contains(&last_word.as_str()) {
            self.add(value);
        }
        self.add_logins(value);
    }

    /// Learns the passwords in the addresses that `value` holds.
    fn add_logins(&self, value: &str) {
        for login in logins(value) {
            login.split_once(':').into_iter().for_each(|(_, password)| self.add(password));
        }
    }

    /// Learns the credentials in a `.env` file, however the project's loader reads them.
    pub fn add_env_file(&self, bytes: &[u8]) {
        let content = text::decode(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into());
        let mut variables = Environment::default();
        for entry in dotenv::entries(&content) {
            let literal = entry.literal();
            let expanded = entry.expanded(|name| variables.get(name));
            for value in [&literal, &literal.replace("\\n", "\n"), &expanded] {
                self.add_variable(&entry.name, value);
            }
            variables.set(entry.name, expanded);
        }
    }

    /// The secrets that are in `text`, longest first.
    pub fn found_in(&self, text: &str) -> Vec<String> {
        let mut found: Vec<_> = self.secrets().iter().filter(|secret| text.contains(*secret)).cloned().collect();
        found.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        found
    }

    pub fn redact(&self, text: &str) -> String {
        let secrets = self.secrets();
        let found = secrets.iter().flat_map(|secret| text.match_indices(secret));
        let mut spans: Vec<_> = found.map(|(start, secret)| (start, start + secret.len())).collect();
        spans.sort_unstable();
        let (mut clean, mut done) = (String::with_capacity(text.len()), 0);
        for (start, end) in spans {
            if start >= done {
                clean.push_str(&text[done..start]);
                clean.push_str(MASK);
            }
            done = done.max(end);
        }
        clean + &text[done..]
    }

    pub fn redact_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.redact(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_json(item)),
            Value::Object(fields) => {
                for (name, mut field) in std::mem::take(fields) {
                    self.redact_json(&mut field);
                    fields.insert(self.redact(&name), field);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn secrets(&self) -> RwLockReadGuard<'_, BTreeSet<String>> {
        self.secrets.read().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_distinctive(value: &str) -> bool {
    let word = value.chars().all(|c| c.is_ascii_lowercase()) || value.chars().all(|c| c.is_ascii_digit());
    let names_a_file = value.starts_with('/') && Path::new(value).exists();
    value.len() >= if word { 16 } else { 8 } && !names_a_file && !value.starts_with("-----")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn overlapping_escaped_and_multi_line_secrets_leave_nothing() {
        let redactor = Redactor::default();
        ["abcd-1234", "1234-wxyz", "qu\"ote-99", "first-line-1\nsecond-line-2"].iter().for_each(|s| redactor.add(s));
        assert_eq!(
            redactor.redact("<abcd-1234-wxyz> qu\\\"ote-99 second-line-2"),
            "<[redacted]> [redacted] [redacted]"
        );
        let mut value = json!({"abcd-1234": ["a qu\"ote-99", 1]});
        redactor.redact_json(&mut value);
        assert_eq!(value, json!({"[redacted]": ["a [redacted]", 1]}));
    }

    #[test]
    fn every_line_of_every_secret_in_an_env_file_is_learned() {
        let redactor = Redactor::default();
        let file = "# it's mine\r\nexport A_KEY=\"first-line-1\r\nsecond-line-2\" # note\r\nNAME=it's plain-text-1\n\
                    not an entry\nB_KEY='pa$$word-3'\nC_KEY=\"escaped-4\\nescaped-5\"\nD_KEY=\"unclosed-6\nE_KEY=last-one-7";
        redactor.add_env_file(file.as_bytes());
        let secrets = "first-line-1 second-line-2 pa$$word-3 escaped-4 escaped-5 unclosed-6 last-one-7";
        assert_eq!(redactor.redact(secrets), [MASK; 7].join(" "));
        assert_eq!(redactor.redact("plain-text-1"), "plain-text-1");
    }

    #[test]
    fn ordinary_words_are_not_secrets() {
        let redactor = Redactor::default();
        ["", "true", "postgres", "development", "86400000"].iter().for_each(|word| redactor.add(word));
        redactor.add_variable("AUTH_DOMAIN", "login.example.com");
        redactor.add_variable("SITE", "www.example.com");
        assert!(redactor.found_in("true postgres development 86400000 login.example.com www.example.com").is_empty());
    }
}
