//! The columns of a Backlog.md board, which its user may name anything.

use std::path::Path;

use super::file;
use super::place::BacklogError;
use crate::front_matter::{self, first};
use crate::status::Status;

#[derive(Default)]
pub struct Board {
    /// In lower case.
    columns: Vec<String>,
    /// The column of a new task.
    start: Option<String>,
}

impl Board {
    /// The board of the tasks in `folder`. It has no columns unless Backlog.md's settings are beside that.
    pub fn of(folder: &Path) -> Result<Self, BacklogError> {
        let Some(home) = folder.parent().filter(|_| folder.ends_with("tasks")) else { return Ok(Self::default()) };
        let places = [home.with_file_name("backlog.config.yml"), home.join("config.yml"), home.join("config.yaml")];
        let Some(path) = places.into_iter().find(|path| path.exists()) else { return Ok(Self::default()) };
        let text = file::read(&path, file::ISSUE_BYTES).map_err(|cause| BacklogError::Unreadable { path, cause })?;
        let text = format!("---\n{}\n---\n", text.trim_start().trim_start_matches("---"));
        // The file may be another tool's. A status that it would have explained then blocks its task as unknown.
        let fields = front_matter::split(&text).map(|(fields, _)| fields).unwrap_or_default();
        let columns = fields.iter().filter(|field| field.key == "statuses").flat_map(|field| &field.values);
        let start = first(&fields, &["default status"]).map(str::to_lowercase);
        Ok(Self { columns: columns.map(|column| column.to_lowercase()).collect(), start })
    }

    /// What a column means by its place, where its name does not say enough.
    pub fn status(&self, column: &str) -> Option<Status> {
        let column = Some(column.trim().to_lowercase());
        let is_last = self.columns.last() == column.as_ref();
        let is_start = self.columns.first() == column.as_ref() || self.start == column;
        // Some boards end with `Done, Won't do` or `Done, Blocked`.
        let has_done = || self.columns.iter().any(|column| Status::of(column) == Status::Done);
        match Status::of(&column?) {
            Status::Unknown(_) if is_last => Some(Status::Done),
            Status::Open | Status::Held(_) if is_last && !is_start && !has_done() => Some(Status::Done),
            Status::Unknown(_) if is_start => Some(Status::Open),
            _ => None,
        }
    }
}
