//! What inspection is given.

/// One file of a change, whole, before and after.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileChange {
    pub path: String,
    /// The path that it was renamed from.
    pub renamed_from: Option<String>,
    /// `None` where the file does not exist. A binary file's text is empty; a symbolic link's is its target.
    pub before: Option<String>,
    pub after: Option<String>,
    /// Git's names for the contents before and after, which tell binary files apart.
    pub blobs: [String; 2],
    pub binary: bool,
    /// What is printable in a binary file, before and after.
    pub printable: [String; 2],
    /// A side was too large to be read, before and after. It counts as binary.
    pub unread: [bool; 2],
    pub loses_execute_bit: bool,
    pub symlink: bool,
    /// Lines added plus lines removed.
    pub changed_lines: usize,
}

impl FileChange {
    pub(crate) fn old_path(&self) -> &str {
        self.renamed_from.as_deref().unwrap_or(&self.path)
    }

    /// Its path, and the other side of a rename.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> {
        self.renamed_from.as_deref().into_iter().chain([self.path.as_str()])
    }

    pub(crate) fn old_text(&self) -> &str {
        self.before.as_deref().unwrap_or_default().trim_start_matches('\u{feff}')
    }

    pub(crate) fn new_text(&self) -> &str {
        self.after.as_deref().unwrap_or_default().trim_start_matches('\u{feff}')
    }
}

/// The tree of the fork point.
pub struct Base<'a> {
    pub files: &'a [TrackedFile],
    /// Gives a file's text, or a link's target.
    pub read: &'a dyn Fn(&str) -> Option<String>,
}

pub struct TrackedFile {
    pub path: String,
    pub is_link: bool,
}
