//! Readers for single values. They refuse a bad one while the parser still knows its line.

use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use jiff::{SignedDuration, Span, SpanRelativeTo};
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use shipwheel_agents::HostPattern;
use shipwheel_core::task::Lane;

const MAX_COUNT: u16 = 1000;
/// Keeps every deadline far from overflowing a clock.
const MAX_DURATION: Duration = Duration::from_hours(365 * 24);

fn text<'de, D: Deserializer<'de>, T>(input: D, read: fn(&str) -> Result<T, String>) -> Result<T, D::Error> {
    read(String::deserialize(input)?.trim()).map_err(Error::custom)
}

fn list<'de, D: Deserializer<'de>, T>(input: D, read: fn(&str) -> Result<T, String>) -> Result<Vec<T>, D::Error> {
    Vec::<String>::deserialize(input)?.iter().map(|entry| read(entry.trim()).map_err(Error::custom)).collect()
}

pub fn count<'de, D: Deserializer<'de>, T: From<u16>>(input: D) -> Result<T, D::Error> {
    let number = i64::deserialize(input)?;
    let count = u16::try_from(number).ok().filter(|count| (1..=MAX_COUNT).contains(count));
    count.map(T::from).ok_or_else(|| Error::custom(format!("{number} is not between 1 and {MAX_COUNT}")))
}

pub fn dollars<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    match f64::deserialize(input)? {
        amount if amount.is_finite() && amount >= 0.0 => Ok(amount),
        amount => Err(Error::custom(format!("{amount} is not an amount of money"))),
    }
}

pub fn duration<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    text(input, |text| {
        let signed = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
        match signed.ok().and_then(|signed| Duration::try_from(signed).ok()) {
            Some(duration) if duration <= MAX_DURATION => Ok(duration),
            Some(_) => Err(format!("{text:?} is longer than a year")),
            None => Err(format!("{text:?} is not a duration in ms, s, m, h or d")),
        }
    })
}

pub fn timeout<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    Some(duration(input)?).filter(|limit| !limit.is_zero()).ok_or_else(|| Error::custom("nothing ends in no time"))
}

pub fn write_duration<S: Serializer>(duration: &Duration, output: S) -> Result<S::Ok, S::Error> {
    output.collect_str(&format_args!("{:#}", SignedDuration::try_from(*duration).unwrap_or(SignedDuration::MAX)))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LaneChoice {
    Auto,
    Quick,
    Full,
}

pub fn lane<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Lane>, D::Error> {
    Ok(match LaneChoice::deserialize(input)? {
        LaneChoice::Auto => None,
        LaneChoice::Quick => Some(Lane::Quick),
        LaneChoice::Full => Some(Lane::Full),
    })
}

pub fn write_lane<S: Serializer>(lane: &Option<Lane>, output: S) -> Result<S::Ok, S::Error> {
    match lane {
        Some(lane) => lane.serialize(output),
        None => output.serialize_str("auto"),
    }
}

pub fn shell_command<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    text(input, |command| Ok((!command.is_empty()).then(|| command.to_owned())))
}

pub fn branch<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    text(input, |name| {
        let forbidden = |c: char| c.is_whitespace() || c.is_control() || "~^:?*[\\".contains(c);
        if name.starts_with('-') || name.contains("..") || name.contains(forbidden) {
            return Err(format!("{name:?} is not a branch name"));
        }
        Ok((!name.is_empty()).then(|| name.to_owned()))
    })
}

pub fn branch_template<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    let Some(template) = branch(input)? else { return Ok(None) };
    let sample = template.replace("{id}", "1").replace("{slug}", "a");
    let is_bad_part = |part: &str| part.is_empty() || part.starts_with('.') || part.ends_with(".lock");
    if sample == template || sample.contains(['{', '}']) {
        Err(Error::custom(format!("{template:?} needs {{id}} or {{slug}}, and may have nothing else in braces")))
    } else if sample.split('/').any(is_bad_part) {
        Err(Error::custom(format!("{template:?} is not a branch name")))
    } else {
        Ok(Some(template))
    }
}

pub fn program<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let words = Vec::<String>::deserialize(input)?;
    if words.first().is_none_or(|program| program.trim().is_empty()) {
        return Err(Error::custom("it names no program"));
    }
    Ok(words)
}

pub fn variable_names<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    list(input, |name| {
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            // The entry is not repeated, since it may be NAME=secret.
            return Err("each entry must be a variable's name alone, without its value".to_owned());
        }
        Ok(name.to_owned())
    })
}

/// The path in the form that git prints: no `./` and no trailing slash.
fn inner_path(path: &str) -> Result<String, String> {
    let mut names = Vec::new();
    for component in Path::new(path).components() {
        match component {
            Component::CurDir => {}
            Component::Normal(name) if name != "~" && !name.eq_ignore_ascii_case(".git") => {
                names.push(name.to_string_lossy());
            }
            _ => return Err(format!("{path:?} is outside the checkout's files")),
        }
    }
    if names.is_empty() {
        return Err(format!("{path:?} names nothing inside the checkout"));
    }
    Ok(names.join("/"))
}

pub fn inner_paths<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    list(input, inner_path)
}

pub fn inner_folder<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    text(input, inner_path).map(Some)
}

pub fn folders<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<PathBuf>, D::Error> {
    list(input, |folder| {
        let unexpanded = folder.starts_with('$') || (folder.starts_with('~') && !Path::new(folder).starts_with("~"));
        if folder.is_empty() || unexpanded {
            return Err(format!("{folder:?} is not a folder's path; only a leading ~/ is expanded"));
        }
        Ok(PathBuf::from(folder))
    })
}

pub fn hosts<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    // The entry is not repeated, since it may be an address with a token.
    list(input, |host| host.parse::<HostPattern>().map(|_| host.to_owned()).map_err(|why| why.to_string()))
}

pub fn ports<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<u16>, D::Error> {
    let port = |number: i64| {
        let port = u16::try_from(number).ok().filter(|port| *port > 0);
        port.ok_or_else(|| Error::custom(format!("{number} is not a port")))
    };
    Vec::<i64>::deserialize(input)?.into_iter().map(port).collect()
}

pub fn globs<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    list(input, |glob| match globset::Glob::new(glob) {
        Ok(_) if glob.is_empty() || glob.starts_with('!') => Err(format!("{glob:?} would hold nothing")),
        Ok(_) => Ok(glob.to_owned()),
        Err(error) => Err(format!("{glob:?} is not a glob: {}", error.kind())),
    })
}

pub fn address<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    text(input, |url| {
        let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://")).unwrap_or_default();
        if rest.contains(['@', '?']) {
            return Err("it must not carry a user name, token or query".to_owned());
        }
        if rest.is_empty() || rest.starts_with('/') || rest.contains(char::is_whitespace) {
            return Err("it is not an http:// or https:// address".to_owned());
        }
        Ok(Some(url.trim_end_matches('/').to_owned()))
    })
}

/// An address, a path or the name of a remote.
pub fn place<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    text(input, |place| {
        if place.starts_with('-') || place.contains(char::is_control) {
            return Err("it is not an address".to_owned());
        }
        Ok((!place.is_empty()).then(|| place.to_owned()))
    })
}
