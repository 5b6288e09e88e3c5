//! In a shell script without `set -e`, a bare `[ … ]` counts only if it is the last command.

use std::collections::HashSet;

use shipwheel_core::text::among;

use super::file::{File, Voided};
use crate::paths;
use crate::syntax::Role;

/// The commands whose failure would go unnoticed.
pub fn unheeded_statuses(file: &File) -> Vec<Voided> {
    let source = file.source;
    let shebang = source.tree.text.lines().next().filter(|line| line.starts_with("#!")).unwrap_or_default();
    let mut stops =
        file.setting.shell_stops || paths::extension(file.path) == "bats" || shebang.split(' ').any(turns_on);
    let set_at_top = source.children(None).filter_map(|at| errexit(file, at)).next();
    let mut relaxed_by = None;
    // These end the script, or note the failure, by themselves.
    let reporting: HashSet<_> = (0..file.places.len())
        .filter(|&at| file.places[at].fails && !source.has(at, Role::Return))
        .filter_map(|at| file.places[at].helper)
        .collect();
    let defined: HashSet<_> = file.places.iter().filter_map(|place| place.function).collect();
    let mut found = Vec::new();
    for (at, place) in file.places.iter().enumerate() {
        if let Some(is_on) = errexit(file, at) {
            stops = is_on;
            relaxed_by = (!is_on).then_some(at);
        }
        let roles = source.statements[at].roles;
        // A function runs after the `set` below it.
        let stops = stops || (place.in_function && relaxed_by.is_none() && set_at_top == Some(true));
        let is_bare = place.asserts && !place.fails && !place.guards_failure && !roles.has(Role::Fallback);
        if !is_bare || (stops && !roles.has(Role::Lenient)) {
            continue;
        }
        let program = source.own_names(at).next().unwrap_or_default();
        let is_a_library_check = !defined.contains(program)
            && (among(program, "ok is")
                || ["assert", "check", "expect", "verify", "test_"].iter().any(|start| program.starts_with(start)));
        if let Some(next) = next_command(file, at).filter(|_| !reporting.contains(program) && !is_a_library_check) {
            let why = "the exit status of the command before it no longer counts";
            found.push(Voided { why, by: relaxed_by.unwrap_or(next), covers: at..at + 1 });
        }
    }
    found
}

fn turns_on(flags: &str) -> bool {
    flags.starts_with('-') && !flags.starts_with("--") && flags.contains('e')
}

fn errexit(file: &File, at: usize) -> Option<bool> {
    crate::syntax::shell::errexit(&file.source.own_tokens(at).iter().map(|word| &*word.text).collect::<Vec<_>>())
}

/// The statement that runs after `at` in its function or script, unless that looks at the status of `at`.
fn next_command(file: &File, at: usize) -> Option<usize> {
    let source = file.source;
    let enclosing = source.ancestors(at).take_while(|&outer| file.places[outer].function.is_none());
    let next = std::iter::once(at).chain(enclosing).find_map(|inner| {
        let next = source.statements[inner].end;
        let is_sibling = source.statements.get(next)?.parent == source.statements[inner].parent;
        (is_sibling && !source.has(next, Role::Else)).then_some(next)
    })?;
    let text = source.tree.text[source.header(next)].trim();
    (!text.contains("$?") && !among(text, "exit return")).then_some(next)
}
