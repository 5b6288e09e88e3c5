//! The dependency graph, coloured by status.

use std::collections::{BTreeSet, HashMap};

use console::truncate_str;
use maud::{Markup, html};
use shipwheel_core::status::{Row, Status};
use shipwheel_core::text::one_line;
use shipwheel_engine::documents::words;

use super::frame;
use super::parts::{self, STATUSES, Tone};
use super::view::View;
use crate::web::layers::{self, Cell};

/// The overview, and an item's own graph, show at most this many.
const EXCERPT: usize = 20;
/// A graph of more shows ids without titles.
const WITH_TITLES: usize = 120;

/// Sizes in pixels.
struct Scale {
    width: usize,
    height: usize,
    column_gap: usize,
    row_gap: usize,
    /// As many as fit the page.
    columns: usize,
    label: fn(&Row) -> Markup,
}

const ROOMY: Scale = Scale { width: 190, height: 50, column_gap: 40, row_gap: 12, columns: 5, label: titled };
const DENSE: Scale = Scale { width: 48, height: 20, column_gap: 22, row_gap: 6, columns: 16, label: numbered };

pub fn page(view: &View) -> Markup {
    let rows = &view.watch.rows;
    let unshipped = (0..rows.len()).filter(|at| rows[*at].status != Status::Shipped).collect::<BTreeSet<_>>();
    let shipped = rows.len() - unshipped.len();
    let shows_shipped = match view.asked("shipped") {
        "" => rows.len() <= WITH_TITLES || unshipped.is_empty(),
        asked => asked == "show",
    };
    let chosen = if shows_shipped { (0..rows.len()).collect() } else { unshipped };
    let (toggled, verb) = if shows_shipped { ("hide", "Hide") } else { ("show", "Show") };
    let content = html! {
        .heading {
            h1 { "Dependency graph" }
            @if shipped > 0 {
                a.button href=(view.address.with(&[("shipped", toggled)])) { (verb) " the " (shipped) " shipped" }
            }
        }
        p.legend { @for status in STATUSES { span.(Tone::of(status).class()) { (words(status)) } } }
        @if rows.is_empty() {
            (parts::no_items())
        } @else if chosen.is_empty() {
            (parts::empty("Everything has shipped", html! { "New issues appear here as you write them." }))
        } @else {
            section.card.whole #graph { (drawing(view, &chosen)) }
        }
    };
    frame::page(view, "Graph", content)
}

/// The whole graph if it fits, and otherwise the items that matter most now, with their prerequisites.
pub fn at_work(view: &View) -> Markup {
    let rows = &view.watch.rows;
    let mut urgent: Vec<_> = (0..rows.len()).collect();
    urgent.sort_by_key(|at| parts::urgency(rows[*at].status));
    let fits = rows.len() <= EXCERPT
        && layers::place(&edges(view, &(0..rows.len()).collect()), ROOMY.columns)
            .iter()
            .all(|cell| cell.column < ROOMY.columns);
    if !fits && rows.iter().any(|row| row.status != Status::Shipped) {
        urgent.retain(|at| rows[*at].status != Status::Shipped);
    }
    let mut chosen = BTreeSet::new();
    for at in urgent.into_iter().flat_map(|at| [at].into_iter().chain(view.watch.prerequisites(at).iter().copied())) {
        if chosen.len() < EXCERPT {
            chosen.insert(at);
        }
    }
    html! {
        section.card #graph {
            header {
                h2 { "Dependencies" }
                @if chosen.len() < rows.len() {
                    span.muted { (chosen.len()) " of " (rows.len()) " items" }
                    a href=(view.address.to("/graph", &[])) { "See more" }
                }
            }
            (drawing(view, &chosen))
        }
    }
}

/// An item between its prerequisites and its dependants.
pub fn around(view: &View, position: usize) -> Markup {
    let neighbours = view.watch.prerequisites(position).iter().copied().chain(view.watch.dependants(position));
    let all: Vec<_> = [position].into_iter().chain(neighbours).collect();
    html! {
        @if all.len() > 1 {
            section.card #graph {
                header {
                    h2 { "Dependencies" }
                    @if all.len() > EXCERPT { span.muted { (EXCERPT) " of " (all.len()) " items" } }
                }
                (drawing(view, &all.iter().copied().take(EXCERPT).collect()))
            }
        }
    }
}

/// For each of the `chosen` positions in the plan, its prerequisites among them, by their place in that set.
fn edges(view: &View, chosen: &BTreeSet<usize>) -> Vec<Vec<usize>> {
    let nodes: HashMap<usize, usize> = chosen.iter().copied().zip(0..).collect();
    let needs = |at: &usize| view.watch.prerequisites(*at).iter().filter_map(|need| nodes.get(need).copied()).collect();
    chosen.iter().map(needs).collect()
}

fn drawing(view: &View, chosen: &BTreeSet<usize>) -> Markup {
    let scale = if chosen.len() > WITH_TITLES { DENSE } else { ROOMY };
    let rows: Vec<_> = chosen.iter().map(|at| &view.watch.rows[*at]).collect();
    let prerequisites = edges(view, chosen);
    let cells = layers::place(&prerequisites, scale.columns);
    let (width, height) = cells
        .iter()
        .map(|cell| scale.corner(*cell))
        .fold((0, 0), |(right, bottom), (x, y)| (right.max(x + scale.width + 2), bottom.max(y + scale.height + 2)));
    let has_cycle = prerequisites.iter().enumerate().any(|(node, needs)| needs.iter().any(|need| *need >= node));
    let height = if has_cycle { height + scale.row_gap } else { height };
    html! {
        @if has_cycle { p.padded.reason { "A red arrow closes a cycle. Its items wait for each other, so none can start." } }
        .canvas tabindex="0" {
            svg.graph width=(width) height=(height) role="group" aria-label="Items, with prerequisites to the left" {
                @for (node, row) in rows.iter().enumerate() {
                    g #(parts::identity("node", &row.key)) {
                        @for need in &prerequisites[node] {
                            @let is_met = rows[*need].status == Status::Shipped;
                            @if *need < node {
                                path.edge.met[is_met] d=(scale.edge(cells[*need], cells[node])) {}
                            } @else {
                                path.cycle d=(scale.way_back(cells[*need], cells[node])) {
                                    title { (row.id) " waits for " (rows[*need].id) ", which closes a cycle" }
                                }
                            }
                        }
                        @let (x, y) = scale.corner(cells[node]);
                        a.node.(Tone::of(row.status).class()).skipped[row.status == Status::Skipped]
                            href=(view.address.to_item(&row.key, "")) transform={ "translate(" (x) " " (y) ")" } {
                            title { (row.id) " " (row.title) " (" (parts::standing(row)) ")" }
                            rect width=(scale.width) height=(scale.height) rx=(scale.height / 6) {}
                            // The inner SVG clips a label whose letters are unusually wide.
                            svg width=(scale.width - 4) height=(scale.height) { ((scale.label)(row)) }
                        }
                    }
                }
            }
        }
    }
}

impl Scale {
    fn corner(&self, cell: Cell) -> (usize, usize) {
        (1 + cell.column * (self.width + self.column_gap), 1 + cell.row * (self.height + self.row_gap))
    }

    fn edge(&self, from: Cell, to: Cell) -> String {
        let ((left, y1), (x2, y2)) = (self.corner(from), self.corner(to));
        let (x1, y1, y2) = (left + self.width, y1 + self.height / 2, y2 + self.height / 2);
        let (turn, bend) = (x2.saturating_sub(self.column_gap), x2.saturating_sub(self.column_gap / 2));
        format!("M{x1} {y1}H{turn}C{bend} {y1} {bend} {y2} {x2} {y2}")
    }

    /// An arrow from under one node to under another, so that it cannot be taken for an edge between neighbours.
    fn way_back(&self, from: Cell, to: Cell) -> String {
        let ((x1, y1), (x2, y2)) = (self.corner(from), self.corner(to));
        let (x1, x2) = (x1 + self.width * 3 / 4, x2 + self.width / 4);
        let (y1, y2) = (y1 + self.height, y2 + self.height);
        format!("M{x1} {y1}V{}H{x2}V{y2}m-4 5l4 -5l4 5", y1.max(y2) + self.row_gap * 3 / 4)
    }
}

fn titled(row: &Row) -> Markup {
    html! {
        text.id x="11" y="19" { (shortened(row.id.as_str(), 11)) }
        text.standing x="179" y="19" text-anchor="end" { (parts::standing(row)) }
        text x="11" y="38" { (shortened(&row.title, 26)) }
    }
}

fn numbered(row: &Row) -> Markup {
    html! { text.standing x="24" y="14" text-anchor="middle" { (shortened(row.id.as_str(), 6)) } }
}

fn shortened(text: &str, columns: usize) -> String {
    truncate_str(&one_line(text), columns, "…").into_owned()
}
