//! tox's default environment, from any of the files in which it can be written. tox itself is not run: it would
//! want every interpreter on its list, and make its environments anew for each check.

use crate::workspace::tree::{Folder, at, entries_at, strings_at};

#[derive(Default)]
pub struct Tox {
    pub deps: Vec<String>,
    /// Extras and dependency groups.
    pub sets: Vec<String>,
    pub commands: Vec<Vec<String>>,
    pub variables: Vec<(String, String)>,
}

impl Tox {
    pub fn of(folder: &Folder) -> Self {
        let (own, project) = (folder.toml("tox.toml"), folder.toml("pyproject.toml"));
        if let Some(table) = at(&own, "env_run_base").or_else(|| at(&project, "tool.tox.env_run_base")) {
            return Self::from_toml(table);
        }
        let embedded = at(&project, "tool.tox.legacy_tox_ini").and_then(toml::Value::as_str).unwrap_or_default();
        Self::from_ini(&[&folder.read("tox.ini"), embedded, &folder.read("setup.cfg")].join("\n"))
    }

    fn from_toml(table: &toml::Value) -> Self {
        let commands = at(table, "commands").and_then(toml::Value::as_array).into_iter().flatten();
        let words = |command: &Vec<toml::Value>| command.iter().filter_map(|it| Some(it.as_str()?.into())).collect();
        let variables = entries_at(table, "set_env").filter_map(|(name, it)| Some((name.clone(), it.as_str()?.into())));
        Self {
            deps: strings_at(table, "deps"),
            sets: [strings_at(table, "extras"), strings_at(table, "dependency_groups")].concat(),
            commands: commands.filter_map(toml::Value::as_array).map(words).collect(),
            variables: variables.collect(),
        }
    }

    fn from_ini(text: &str) -> Self {
        let text = text.replace("\\\n", " ").replace("{toxinidir}", ".").replace("{tox_root}", ".");
        let lines = |keys: &[&str]| -> Vec<String> {
            let all = keys.iter().flat_map(|key| ini_value(&text, "testenv", key));
            all.filter(|line| !is_for_some_environments(line)).collect()
        };
        let sets = lines(&["extras", "dependency_groups"]).join(",");
        let variable =
            |line: &String| line.split_once('=').map(|(name, value)| (name.trim().into(), value.trim().into()));
        Self {
            deps: lines(&["deps"]).into_iter().filter(|line| !line.contains('{')).collect(),
            sets: sets.split(',').map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect(),
            commands: lines(&["commands"])
                .iter()
                .filter_map(|line| shlex::split(&with_default_arguments(line)))
                .collect(),
            variables: lines(&["setenv", "set_env"]).iter().filter_map(variable).collect(),
        }
    }
}

/// The lines of a value in a file of Python's `configparser`.
pub fn ini_value(text: &str, section: &str, key: &str) -> Vec<String> {
    let lines = text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with(['#', ';']));
    let mut lines = lines.skip_while(|line| line.trim() != format!("[{section}]")).skip(1);
    let mut body = lines.by_ref().take_while(|line| !line.starts_with('['));
    let first = body.find_map(|line| line.strip_prefix(key)?.trim_start().strip_prefix(['=', ':']));
    let all = first.into_iter().chain(body.take_while(|line| line.starts_with(char::is_whitespace)));
    let uncommented = all.map(|line| line.split(" #").next().unwrap_or_default().trim());
    uncommented.filter(|line| !line.is_empty()).map(Into::into).collect()
}

/// Such as `py38,pypy: mock`.
fn is_for_some_environments(line: &str) -> bool {
    let is_factor = |c: char| c.is_alphanumeric() || "_-.,!{} ".contains(c);
    line.split_once(": ").is_some_and(|(factors, _)| factors.chars().all(is_factor) && !factors.contains(" -"))
}

fn with_default_arguments(command: &str) -> String {
    let Some((before, rest)) = command.split_once("{posargs") else { return command.replace(" []", "") };
    // The default may hold substitutions of its own, and so may what follows it.
    let closes = |end: &usize| rest[..*end].matches('{').count() == rest[..*end].matches('}').count();
    let end = rest.match_indices('}').map(|(end, _)| end).find(closes);
    let (default, after) = end.map(|end| (&rest[..end], &rest[end + 1..])).unwrap_or_default();
    format!("{before}{}{after}", default.trim_start_matches(':'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_arguments_end_at_their_own_brace() {
        assert_eq!(with_default_arguments("run {posargs} --tmp={envtmpdir}"), "run  --tmp={envtmpdir}");
        assert_eq!(with_default_arguments("run {posargs:{toxinidir}/tests} -v"), "run {toxinidir}/tests -v");
    }
}
