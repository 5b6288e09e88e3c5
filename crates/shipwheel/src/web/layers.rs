//! Puts a dependency graph on a grid, prerequisites to the left.
//!
//! A node keeps its row clear up to the column before its last dependant. An edge runs along that row and turns only
//! in the last gap, so it never passes behind a node.

use std::collections::HashMap;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cell {
    pub column: usize,
    pub row: usize,
}

/// A cell for each node, given each node's prerequisites. Those that do not come earlier in the list are in a cycle
/// and have no say. Unconnected groups stand side by side, as far as they fit in `columns`.
pub fn place(prerequisites: &[Vec<usize>], columns: usize) -> Vec<Cell> {
    let mut cells = vec![Cell::default(); prerequisites.len()];
    let mut dependants = vec![Vec::new(); prerequisites.len()];
    for (node, needs) in prerequisites.iter().enumerate() {
        for need in needs.iter().filter(|need| **need < node) {
            cells[node].column = cells[node].column.max(cells[*need].column + 1);
            dependants[*need].push(node);
        }
    }
    let graph = Graph { prerequisites, dependants };
    // Where that shortens more edges than it lengthens, a node moves up to its first dependant.
    for (node, dependants) in graph.dependants.iter().enumerate().rev() {
        if let Some(first) = dependants.iter().map(|next| cells[*next].column).min()
            && dependants.len() >= graph.earlier(node).count()
        {
            cells[node].column = first - 1;
        }
    }
    let mut groups = graph.groups();
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));

    let (mut corner, mut bottom) = (Cell::default(), 0);
    for mut group in groups {
        let height = graph.assign_rows(&mut group, &mut cells);
        let width = group.iter().map(|node| cells[*node].column + 1).max().unwrap_or(0);
        if corner.column + width > columns {
            corner = Cell { column: 0, row: bottom };
        }
        for node in group {
            cells[node] = Cell { column: corner.column + cells[node].column, row: corner.row + cells[node].row };
        }
        corner.column += width;
        bottom = bottom.max(corner.row + height);
    }
    cells
}

struct Graph<'a> {
    prerequisites: &'a [Vec<usize>],
    dependants: Vec<Vec<usize>>,
}

impl Graph<'_> {
    fn earlier(&self, node: usize) -> impl Iterator<Item = usize> {
        self.prerequisites[node].iter().copied().filter(move |need| *need < node)
    }

    /// The connected groups, each in an order that keeps neighbours together.
    fn groups(&self) -> Vec<Vec<usize>> {
        let mut seen = vec![false; self.dependants.len()];
        let groups = (0..seen.len()).map(|first| {
            let (mut group, mut stack) = (Vec::new(), vec![first]);
            while let Some(node) = stack.pop() {
                if !std::mem::replace(&mut seen[node], true) {
                    group.push(node);
                    stack.extend(self.dependants[node].iter().rev().copied().chain(self.earlier(node)));
                }
            }
            group
        });
        groups.filter(|group| !group.is_empty()).collect()
    }

    /// Gives each node the free row nearest to its neighbours, and returns the number of rows.
    fn assign_rows(&self, group: &mut [usize], cells: &mut [Cell]) -> usize {
        group.sort_by_key(|node| (cells[*node].column, self.earlier(*node).next().is_none()));
        let mut free_from: Vec<usize> = Vec::new();
        // For each node, the row of the last of its prerequisites to be given one.
        let mut drawn_to = HashMap::new();
        for &node in group.iter() {
            let column = cells[node].column;
            let rows: Vec<usize> = match self.earlier(node).next() {
                Some(_) => self.earlier(node).map(|need| cells[need].row).collect(),
                None => self.dependants[node].iter().filter_map(|next| drawn_to.get(next).copied()).collect(),
            };
            let wanted = rows.iter().sum::<usize>() / rows.len().max(1);
            let free = (0..free_from.len()).filter(|row| free_from[*row] <= column);
            let row = free.min_by_key(|row| row.abs_diff(wanted)).unwrap_or(free_from.len());
            free_from.resize(free_from.len().max(row + 1), 0);
            free_from[row] = self.dependants[node].iter().map(|next| cells[*next].column).max().unwrap_or(column + 1);
            cells[node].row = row;
            drawn_to.extend(self.dependants[node].iter().map(|next| (*next, row)));
        }
        free_from.len()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn in_every_graph_of_five_no_nodes_collide_and_no_edge_passes_behind_one() {
        let pairs: Vec<(usize, usize)> = (0..5).flat_map(|to| (0..to).map(move |from| (from, to))).collect();
        for chosen in 0..1 << pairs.len() {
            let edges: Vec<_> = (0..pairs.len()).filter(|n| chosen >> n & 1 == 1).map(|n| pairs[n]).collect();
            let needs = |node| edges.iter().filter(|(_, to)| *to == node).map(|(from, _)| *from).collect();
            let cells = place(&(0..5).map(needs).collect::<Vec<_>>(), 4);
            let taken: HashSet<_> = cells.iter().collect();
            assert_eq!(taken.len(), 5, "{edges:?}");
            for (from, to) in edges.iter().map(|(from, to)| (cells[*from], cells[*to])) {
                assert!(from.column < to.column, "{edges:?}");
                assert!((from.column + 1..to.column).all(|column| !taken.contains(&Cell { column, ..from })));
            }
        }
    }

    #[test]
    fn a_cycle_is_laid_out_and_unconnected_nodes_wrap() {
        let cells = place(&[vec![0, 1], vec![0], vec![], vec![]], 3);
        assert_eq!(
            cells.iter().map(|cell| (cell.column, cell.row)).collect::<Vec<_>>(),
            [(0, 0), (1, 0), (2, 0), (0, 1)]
        );
    }
}
