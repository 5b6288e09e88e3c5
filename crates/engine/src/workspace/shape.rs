//! Paths without the parts that differ from one run of the checks to the next.

use std::path::Path;

use crate::workspace::ignore::ignore_pattern;

/// This many digits in a name are a process id or a time, and differ from run to run.
const SERIAL_DIGITS: usize = 4;

/// This many hexadecimal digits and hyphens are a hash or a UUID.
const HASH_DIGITS: usize = 16;

/// From this length on, a name that starts with `tmp` is one that `mktemp` made up.
const TEMPORARY_NAME: usize = 9;

/// A line of an ignore file for the paths of this shape.
pub fn pattern(shape: &str) -> String {
    ignore_pattern(shape).replace('#', "*")
}

/// The path without the parts that differ from run to run.
pub fn shape(path: &Path) -> String {
    let names = path.iter().map(|name| match name.as_encoded_bytes() {
        name if name.starts_with(b"tmp") && name.len() >= TEMPORARY_NAME => b"tmp#".into(),
        name => {
            let unhashed = without_runs(name, |byte| byte.is_ascii_hexdigit() || *byte == b'-', is_hash);
            without_runs(&unhashed, u8::is_ascii_digit, |run| run.len() >= SERIAL_DIGITS)
        }
    });
    String::from_utf8_lossy(&names.collect::<Vec<_>>().join(&b'/')).into()
}

/// A single number is no hash, however long. Otherwise the `e-` of `cache-123` would be part of one only when the number
/// is long, and two such names would differ in shape.
fn is_hash(run: &[u8]) -> bool {
    let numbers = run.split(|byte| !byte.is_ascii_digit());
    let beside_the_number = run.len() - numbers.clone().map(<[u8]>::len).max().unwrap_or(0);
    let is_one_number = numbers.filter(|number| !number.is_empty()).count() == 1 && beside_the_number <= SERIAL_DIGITS;
    run.len() >= HASH_DIGITS && !is_one_number
}

fn without_runs(name: &[u8], belongs: fn(&u8) -> bool, varies: fn(&[u8]) -> bool) -> Vec<u8> {
    let runs = name.chunk_by(|a, b| belongs(a) == belongs(b));
    runs.flat_map(|run| if run.iter().all(belongs) && varies(run) { b"#" } else { run }).copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_differ_from_run_to_run_have_one_shape_and_others_do_not() {
        let are_alike = |(one, other): (&str, &str)| shape(one.as_ref()) == shape(other.as_ref());
        let made_up = [
            (".nyc_output/5df1193310419e733528349260aa6e42.json", ".nyc_output/4eb548cfaeb9d6b2e7f214c06c416bf7.json"),
            ("run-123e4567-e89b-12d3-a456-426614174000/log", "run-00000000-aaaa-bbbb-cccc-ffffffffffff/log"),
            ("tmp.Xk3jfh2aQz/out", "tmp.p0LmmaWe1c/out"),
            ("core.4711", "core.31337"),
            ("cache-1798941772530.log", "cache-179894177231337.log"),
        ];
        let chosen =
            [("out1.txt", "out2.txt"), ("docs/api.md", "docs/faq.md"), ("tmpl.rs", "tmpfs.rs"), ("a/1234", "b/1234")];
        assert!(made_up.into_iter().all(are_alike) && !chosen.into_iter().any(are_alike));
    }
}
