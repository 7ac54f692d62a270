//! The nodes of a network and their wiring. Of a large one, the part that the first nodes listen to.

use indexmap::IndexSet;
use itertools::Itertools;

use super::canvas::{self, CENTRED, COLOURS, Canvas, MUTED, Pen, Point, Style, colour, distance, shortened, toward};
use super::{Picture, stress};
use crate::model::summary::{counted, listing};
use crate::model::{Model, NodeId, TemplateId};

/// The most nodes and edges that are drawn, and the most nodes that are named beside their dots.
const NODES: usize = 400;
const EDGES: usize = 6000;
const NAMED: usize = 48;
const WIDTH: f64 = 900.0;

struct Drawing<'a> {
    model: &'a Model,
    nodes: IndexSet<NodeId>,
    /// Each edge, as two positions in `nodes`.
    edges: IndexSet<(usize, usize)>,
    /// The templates, if they are few enough to have a colour each.
    templates: Vec<TemplateId>,
    named: bool,
}

/// Up to [`NODES`] nodes, found by following edges backward from the first.
fn sample(model: &Model) -> IndexSet<NodeId> {
    let (network, mut nodes, mut done) = (&model.network, IndexSet::new(), 0);
    let mut roots = network.observed();
    while nodes.len() < NODES {
        match nodes.get_index(done) {
            Some(&node) => {
                nodes.extend(network.sources(node).iter().take(NODES - nodes.len()));
                done += 1;
            }
            None if let Some(root) = roots.next() => _ = nodes.insert(root),
            None => break,
        }
    }
    nodes
}

pub fn picture(model: &Model) -> Picture {
    let (network, nodes) = (&model.network, sample(model));
    let into = |(target, &node): (usize, &NodeId)| {
        network.sources(node).iter().filter_map(|source| nodes.get_index_of(source)).map(move |source| (source, target))
    };
    let edges = nodes.iter().enumerate().flat_map(into).collect();
    let mut templates = nodes.iter().map(|&node| network.node(node).template).unique().sorted().collect_vec();
    if templates.len() > COLOURS.len() {
        templates.clear();
    }
    let drawing = Drawing { model, named: nodes.len() <= NAMED, nodes, edges, templates };
    let mut content = drawing.draw();
    let names = drawing.templates.iter().map(|&template| &*model.templates[template].name);
    content.append(&Canvas::legend(names.zip(COLOURS), WIDTH), 18.0);
    let (all, edges) = (network.observed().count(), network.ids().map(|node| network.sources(node).len()).sum());
    let mut remark = format!("{} and {}", counted(all, "node"), counted(edges, "edge"));
    match drawing.nodes.first() {
        Some(&first) if drawing.nodes.len() < all => {
            remark += &format!(": the {NODES} around {}.", network.name(first))
        }
        _ if drawing.named && edges > 0 => remark += ". Arrows run from a source to the node that reads it.",
        _ => remark += ".",
    }
    if drawing.edges.len() > EDGES {
        remark += &format!(" One edge in {} is drawn.", drawing.edges.len().div_ceil(EDGES));
    }
    let shared = model.templates.iter().flat_map(|template| &template.shared).unique();
    let describe =
        |&node: &NodeId| format!("{}{}", network.name(node), if network.node(node).hidden { " (hidden)" } else { "" });
    if let shared @ [_, ..] = &shared.map(describe).collect_vec()[..] {
        remark += &format!("\nShared, and read without an edge: {}.", listing(shared.iter(), 5));
    }
    Picture::new("Network", &remark, &content)
}

impl Drawing<'_> {
    fn name(&self, node: usize) -> String {
        shortened(self.model.network.name(self.nodes[node]), 28)
    }

    fn draw(&self) -> Canvas {
        let mut neighbours = vec![Vec::new(); self.nodes.len()];
        for &(source, target) in &self.edges {
            neighbours[source].push(target);
            neighbours[target].push(source);
        }
        let (mut places, mut placed) = (vec![(0.0, 0.0); self.nodes.len()], vec![false; self.nodes.len()]);
        let mut parts = Vec::new();
        while let Some(start) = placed.iter().position(|&placed| !placed) {
            let members = stress::reach(&neighbours, start).into_iter().map(|(node, _)| node).collect_vec();
            members.iter().for_each(|&node| placed[node] = true);
            stress::place(&neighbours, &members, &mut places);
            let scale = self.scale(&members, &places);
            members.iter().for_each(|&node| places[node] = (scale * places[node].0, scale * places[node].1));
            parts.push(self.component(&members, &places, &neighbours));
        }
        parts.sort_by(|a, b| b.size().1.total_cmp(&a.size().1));
        let room = parts.iter().map(|part| part.size().0).fold(0.75 * WIDTH, f64::max);
        canvas::shelves(&parts, room, if self.named { 34.0 } else { 20.0 })
    }

    /// Pixels to the unit: enough to keep near nodes and their names apart, as far as the page allows.
    fn scale(&self, members: &[usize], places: &[Point]) -> f64 {
        let nearest = |&a: &usize| {
            members.iter().filter(|&&b| b != a).map(|&b| distance(places[a], places[b])).fold(1.0, f64::min)
        };
        let gaps = members.iter().map(nearest).sorted_by(f64::total_cmp).collect_vec();
        let longest = members.iter().map(|&node| canvas::width(&self.name(node), CENTRED.size)).fold(0.0, f64::max);
        let wanted = if self.named { (longest + 8.0).max(84.0) } else { 28.0 };
        let (least, most) = members.iter().map(|&node| places[node].0).minmax().into_option().unwrap_or_default();
        (wanted / gaps[gaps.len() / 4].max(1e-3)).min(WIDTH / (most - least).max(1e-3))
    }

    fn component(&self, members: &[usize], places: &[Point], neighbours: &[Vec<usize>]) -> Canvas {
        let (mut canvas, radius) = (Canvas::default(), if self.named { 9.0 } else { 4.5 });
        let pen = if self.named { Pen::new(MUTED, 1.1) } else { Pen::new("#b6bfc9", 0.7) };
        let edges = self.edges.iter().step_by(self.edges.len().div_ceil(EDGES).max(1));
        for &(source, target) in edges.filter(|(source, _)| members.contains(source)) {
            let (from @ (x, y), to) = (places[source], places[target]);
            match (self.named, source == target) {
                (true, true) => {
                    let corners = [(-5.0, -9.0), (-13.0, -32.0), (13.0, -32.0), (5.0, -9.0)];
                    canvas.arrow(&corners.map(|(dx, dy)| (x + dx, y + dy)), pen);
                }
                (true, false) => canvas.arrow(&[toward(from, to, radius + 5.0), toward(to, from, radius + 2.0)], pen),
                (false, _) if source < target || !self.edges.contains(&(target, source)) => {
                    canvas.line(&[from, to], pen)
                }
                (false, _) => {}
            }
        }
        for &node in members {
            let (id, (x, y)) = (self.nodes[node], places[node]);
            let hue = self.templates.iter().position(|&it| it == self.model.network.node(id).template).unwrap_or(0);
            let tooltip = format!("{} ({})", self.model.network.name(id), self.model.template_of(id).name);
            canvas.titled(&tooltip, |canvas| canvas.dot((x, y), radius, colour(hue), "#fff"));
            if self.named {
                // The name goes on the side that has fewer edges.
                let pull: f64 = neighbours[node].iter().map(|&other| places[other].1 - y).sum();
                let above = pull > 20.0 && !self.edges.contains(&(node, node));
                canvas.text(
                    (x, y + if above { -20.0 } else { 20.0 }),
                    &self.name(node),
                    Style { halo: true, ..CENTRED },
                );
            }
        }
        canvas
    }
}
