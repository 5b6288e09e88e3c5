//! Results, as Markdown tables.

use std::fmt;

pub struct Table {
    title: &'static str,
    /// The first is the heading.
    rows: Vec<Vec<String>>,
    notes: Vec<String>,
    has_miss: bool,
}

impl Table {
    /// Every table ends in a column of targets.
    pub fn new(title: &'static str, columns: &[&str]) -> Self {
        let heading = columns.iter().chain(&["Target"]).map(|&name| name.into()).collect();
        Self { title, rows: vec![heading], notes: Vec::new(), has_miss: false }
    }

    pub fn row(&mut self, cells: impl Into<Vec<String>>) -> &mut Self {
        let mut cells = cells.into();
        cells.resize(self.rows[0].len(), String::new());
        self.rows.push(cells);
        self
    }

    /// Adds a row with one figure, in the last column before the targets.
    pub fn summary(&mut self, name: &str, figure: String) -> &mut Self {
        let mut cells = vec![name.into()];
        cells.resize(self.rows[0].len() - 2, String::new());
        cells.push(figure);
        self.row(cells)
    }

    /// Adds a target to the last row. `is_met` is `None` when a figure that it needs could not be had.
    pub fn target(&mut self, target: &str, is_met: impl Into<Option<bool>>) {
        let is_met = is_met.into();
        self.has_miss |= is_met != Some(true);
        let verdict = is_met.map_or("NOT MEASURED", |is_met| if is_met { "met" } else { "MISSED" });
        if let Some(cell) = self.rows.last_mut().and_then(|row| row.last_mut()) {
            let separator = if cell.is_empty() { "" } else { "; " };
            *cell += &format!("{separator}{target}: {verdict}");
        }
    }

    pub fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    pub fn meets_targets(&self) -> bool {
        !self.has_miss
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = |column: usize| self.rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths: Vec<_> = (0..self.rows[0].len()).map(width).collect();
        let rule: Vec<_> = widths.iter().map(|width| "-".repeat(*width)).collect();
        writeln!(f, "## {}\n", self.title)?;
        for row in [&self.rows[0], &rule].into_iter().chain(&self.rows[1..]) {
            let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
            writeln!(f, "| {} |", cells.join(" | "))?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "\n{note}"))
    }
}

pub fn seconds(seconds: f64) -> String {
    format!("{seconds:.2} s")
}

pub fn millis(seconds: f64) -> String {
    format!("{:.0} ms", seconds * 1000.0)
}

pub fn ratio(ratio: f64) -> String {
    format!("{ratio:.2}×")
}

/// A figure of the peer's, which may not have run.
pub fn or_absent(figure: Option<String>) -> String {
    figure.unwrap_or_else(|| "not run".into())
}

pub fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}
