//! The dependency graph of a run: its order, and which items cannot be reached.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use crate::events::Outcome;
use crate::ids::{ItemId, ItemKey};
use crate::item::Item;
use crate::state::State;
use crate::task::Standing;

const DEFAULT_PRIORITY: u32 = 2;
/// A message names this many members of a cycle.
const NAMED_IN_CYCLE: usize = 20;

#[derive(Clone, Debug)]
pub struct Node {
    pub key: ItemKey,
    /// Asked for in this run. The others are here as prerequisites.
    pub selected: bool,
    /// Positions in the plan, all earlier than this node's unless it is in a cycle.
    pub prerequisites: Vec<usize>,
    /// Items on the longest chain that this one starts.
    pub rank: usize,
    /// An unknown prerequisite or a cycle.
    obstacle: Option<String>,
}

/// Prerequisites first; among those that are free to go, longest path, then priority, then id.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub nodes: Vec<Node>,
}

/// Where an item stands, as its dependants see it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reach {
    Done,
    Live,
    /// It failed or was skipped, as this word says.
    Stopped(&'static str),
    Blocked(Blocker),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Blocker {
    /// Something in the item's own text, which a person has to correct.
    #[error("{0}")]
    Own(String),
    /// A prerequisite, and what became of it.
    #[error("its prerequisite {0} {1}")]
    Prerequisite(ItemId, &'static str),
    #[error("its prerequisite {0} was not selected")]
    Unselected(ItemId),
}

impl Plan {
    /// `items` are in `state`, each with whether it is selected. Of two with one id, the first is the prerequisite.
    pub fn new(items: &[(&Item, bool)]) -> Self {
        let mut by_id = HashMap::new();
        for (position, (item, _)) in items.iter().enumerate() {
            by_id.entry((&item.task.source, &item.task.id)).or_insert(position);
        }
        let nodes = items.iter().map(|(item, selected)| {
            let find = |id| by_id.get(&(&item.task.source, id)).copied();
            let unknown = item.task.depends_on.iter().find(|id| find(id).is_none());
            Node {
                key: item.key.clone(),
                selected: *selected,
                prerequisites: item.task.depends_on.iter().filter_map(find).collect(),
                rank: 1,
                obstacle: unknown.map(|id| format!("it depends on {id}, which is unknown: no such issue exists")),
            }
        });
        let mut nodes: Vec<Node> = nodes.collect();
        let items: Vec<&Item> = items.iter().map(|(item, _)| *item).collect();
        let edges = break_cycles(&mut nodes, &items);
        let order = order(&mut nodes, &items, &edges);

        let mut new_position = vec![0; nodes.len()];
        order.iter().enumerate().for_each(|(new, old)| new_position[*old] = new);
        let mut placed: Vec<_> = new_position.iter().copied().zip(nodes).collect();
        placed.sort_unstable_by_key(|(position, _)| *position);
        let renumbered = placed.into_iter().map(|(_, mut node)| {
            node.prerequisites.iter_mut().for_each(|position| *position = new_position[*position]);
            node
        });
        Self { nodes: renumbered.collect() }
    }

    /// Each node's item and where it stands, in the plan's order.
    pub fn survey<'a>(&self, state: &'a State) -> Vec<(&'a Item, Reach)> {
        let mut surveyed: Vec<(&Item, Reach)> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let item =
                state.item(&node.key).expect("a plan is made from items of the state, and items are never removed");
            let reach = own_reach(item).unwrap_or_else(|| {
                let mut prerequisites = node.prerequisites.iter().filter_map(|position| {
                    let (prerequisite, reach) = surveyed.get(*position)?;
                    let id = || prerequisite.task.id.clone();
                    match reach {
                        Reach::Done => None,
                        Reach::Live if self.nodes[*position].selected => None,
                        Reach::Live => Some(Blocker::Unselected(id())),
                        Reach::Stopped(what) => Some(Blocker::Prerequisite(id(), what)),
                        Reach::Blocked(_) => Some(Blocker::Prerequisite(id(), "is blocked")),
                    }
                });
                let blocker = node.obstacle.clone().map(Blocker::Own).or_else(|| prerequisites.next());
                blocker.map_or(Reach::Live, Reach::Blocked)
            });
            surveyed.push((item, reach));
        }
        surveyed
    }
}

fn own_reach(item: &Item) -> Option<Reach> {
    Some(match (&item.outcome, &item.task.standing) {
        _ if item.is_settling() => Reach::Live,
        _ if item.is_done() || item.is_marked_done() => Reach::Done,
        _ if item.identity.is_reverted => Reach::Stopped("was reverted"),
        (Some(Outcome::Skipped { .. }), _) => Reach::Stopped("was skipped"),
        _ if item.task.skip_reason().is_some() => Reach::Stopped("was skipped"),
        (Some(Outcome::Failed { .. }), _) => Reach::Stopped("failed"),
        (None, Standing::Blocked(reason)) => Reach::Blocked(Blocker::Own(reason.clone())),
        _ => return None,
    })
}

/// A prerequisite and its dependant, by position.
type Edge = (usize, usize);

/// Marks the members of each cycle, and returns the edges that the order can honour.
fn break_cycles(nodes: &mut [Node], items: &[&Item]) -> Vec<Edge> {
    let edges = nodes.iter().enumerate().flat_map(|(to, node)| node.prerequisites.iter().map(move |from| (*from, to)));
    let edges: Vec<Edge> = edges.collect();
    // What is done needs nothing, so no cycle runs through it. It is still listed after its prerequisites if it can be.
    let (needed, past): (Vec<Edge>, Vec<Edge>) =
        edges.iter().partition(|(_, to)| own_reach(items[*to]) != Some(Reach::Done));
    let (cycle, tangle) = (components(nodes.len(), &needed), components(nodes.len(), &edges));
    let (cyclic, mut kept): (Vec<Edge>, Vec<Edge>) = needed.iter().partition(|(from, to)| cycle[*from] == cycle[*to]);
    kept.extend(past.iter().filter(|(from, to)| tangle[*from] != tangle[*to]));

    let mut members: Vec<usize> = cyclic.iter().map(|(_, to)| *to).collect();
    members.sort_by_key(|member| (cycle[*member], &items[*member].task.id, *member));
    members.dedup();
    for members in members.chunk_by(|a, b| cycle[*a] == cycle[*b]) {
        let named: Vec<_> = members.iter().take(NAMED_IN_CYCLE).map(|member| items[*member].task.id.as_str()).collect();
        let more = if members.len() > named.len() { ", …" } else { "" };
        let obstacle = format!("it is in a dependency cycle: {}{more}", named.join(", "));
        members.iter().for_each(|member| nodes[*member].obstacle = Some(obstacle.clone()));
    }
    kept
}

/// A number for each node, shared by exactly those that can reach each other.
fn components(nodes: usize, edges: &[Edge]) -> Vec<usize> {
    let mut graph = DiGraph::<(), (), usize>::default();
    for _ in 0..nodes {
        graph.add_node(());
    }
    graph.extend_with_edges(edges);
    let mut numbers = vec![0; nodes];
    for (number, members) in kosaraju_scc(&graph).iter().enumerate() {
        members.iter().for_each(|member| numbers[member.index()] = number);
    }
    numbers
}

/// Ranks the nodes and returns their positions in the order in which they would start.
fn order(nodes: &mut [Node], items: &[&Item], edges: &[Edge]) -> Vec<usize> {
    let mut dependants = vec![Vec::new(); nodes.len()];
    edges.iter().for_each(|(from, to)| dependants[*from].push(*to));
    let sorted = |nodes: &[Node]| {
        let mut waits_for = vec![0; nodes.len()];
        edges.iter().for_each(|(_, to)| waits_for[*to] += 1);
        let urgency = |position: usize| {
            let task = &items[position].task;
            (nodes[position].rank, Reverse((task.priority.unwrap_or(DEFAULT_PRIORITY), &task.id, position)))
        };
        let mut free: BinaryHeap<_> =
            (0..nodes.len()).filter(|position| waits_for[*position] == 0).map(urgency).collect();
        let mut order = Vec::with_capacity(nodes.len());
        while let Some((_, Reverse((_, _, position)))) = free.pop() {
            order.push(position);
            for dependant in &dependants[position] {
                waits_for[*dependant] -= 1;
                if waits_for[*dependant] == 0 {
                    free.push(urgency(*dependant));
                }
            }
        }
        order
    };
    for position in sorted(nodes).into_iter().rev() {
        let chains = dependants[position].iter().filter(|dependant| nodes[**dependant].selected);
        nodes[position].rank = 1 + chains.map(|dependant| nodes[*dependant].rank).max().unwrap_or(0);
    }
    sorted(nodes)
}
