//! Git's unified diff, taken apart into files and numbered lines.

#[derive(Debug, Default, PartialEq, Eq)]
pub struct FilePatch<'a> {
    pub path: &'a str,
    pub lines: Vec<Line<'a>>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Line<'a> {
    pub kind: Kind,
    pub old: Option<usize>,
    pub new: Option<usize>,
    pub text: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Kept,
    Added,
    Removed,
    /// What git says about the file, or where a hunk starts.
    Note,
}

impl FilePatch<'_> {
    pub fn count(&self, kind: Kind) -> usize {
        self.lines.iter().filter(|line| line.kind == kind).count()
    }
}

pub fn parse(diff: &str) -> Vec<FilePatch<'_>> {
    let mut files: Vec<FilePatch> = Vec::new();
    // The next line's number on each side, once a hunk has begun.
    let mut next: Option<[std::ops::RangeFrom<usize>; 2]> = None;
    for line in diff.lines() {
        if let Some(names) = line.strip_prefix("diff --git ") {
            // Both names are the same, unless a later line tells of a rename.
            let second = names.get(names.len() / 2 + 1..).unwrap_or(names).trim_matches('"');
            files.push(FilePatch { path: second.strip_prefix("b/").unwrap_or(second), lines: Vec::new() });
            next = None;
            continue;
        }
        let Some(file) = files.last_mut() else { continue };
        let (kind, old, new, text) = match (line.split_at_checked(1), &mut next) {
            (Some(("+", text)), Some([_, new])) => (Kind::Added, None, new.next(), text),
            (Some(("-", text)), Some([old, _])) => (Kind::Removed, old.next(), None, text),
            (Some((" ", text)), Some([old, new])) => (Kind::Kept, old.next(), new.next(), text),
            (None, Some([old, new])) if line.is_empty() => (Kind::Kept, old.next(), new.next(), line),
            _ if ["index ", "--- ", "+++ ", "similarity "].iter().any(|noise| line.starts_with(noise)) => continue,
            _ => {
                if line.starts_with("@@ ") {
                    next = Some([1, 2].map(|side| first_line(line, side)..));
                }
                file.path = line.strip_prefix("rename to ").map_or(file.path, |path| path.trim_matches('"'));
                (Kind::Note, None, None, line)
            }
        };
        file.lines.push(Line { kind, old, new, text });
    }
    files
}

/// From `@@ -old,count +new,count @@`.
fn first_line(header: &str, side: usize) -> usize {
    header.split(' ').nth(side).and_then(|range| range.get(1..)?.split(',').next()?.parse().ok()).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_that_look_like_headers_stay_lines_and_renames_take_the_new_name() {
        let files = parse(
            "diff --git a/a b/c.sql b/a b/c.sql\nindex 1..2 100644\n--- a/a b/c.sql\t\n+++ b/a b/c.sql\t\n\
             @@ -7,2 +9,2 @@\n kept\n--- a comment\n+diff --git a/x b/x\n\
             diff --git a/old b/发送器\nsimilarity index 100%\nrename from old\nrename to 发送器\n",
        );
        assert_eq!(files.iter().map(|file| file.path).collect::<Vec<_>>(), ["a b/c.sql", "发送器"]);
        let lines: Vec<_> = files[0].lines[1..].iter().map(|line| (line.old, line.new, line.text)).collect();
        assert_eq!(
            lines,
            [(Some(7), Some(9), "kept"), (Some(8), None, "-- a comment"), (None, Some(10), "diff --git a/x b/x")]
        );
    }
}
