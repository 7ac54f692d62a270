//! A template as a state diagram, or as a matrix of its busiest states when it has too many arrows to follow.

use graphlay::{Direction, Edge, EdgeId, GraphBuilder, LayoutOptions, Node, NodeId, Placement, RankConstraint, Size};
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Picture;
use super::canvas::{self, CENTRED, Canvas, INK, MUTED, Pen, Point, Style, colour, shortened, tint};
use super::matrix::Matrix;
use crate::model::summary::{brief, counted};
use crate::model::{Model, Next, Row, State, StateId, Template};

/// The most states and arrows of a diagram, and the most states of a matrix.
const DIAGRAM: (usize, usize) = (16, 48);
const MATRIX: usize = 40;
/// A diagram that would be wider than this runs down the page.
const WIDEST: f64 = 1700.0;
/// The most lines beside an arrow; past that, it shows the range of its probabilities.
const LINES: usize = 4;
const LABEL: Style = Style { size: 10.5, ..CENTRED };
const LEADING: f64 = 13.0;

/// All the rows that lead from one state to another.
pub struct Arrow {
    pub from: StateId,
    pub to: StateId,
    /// For each of them: the input, and the probability unless a scheduler chooses.
    pub cases: Vec<(String, Option<f64>)>,
    /// No data stands behind any of them.
    pub guessed: bool,
}

impl Arrow {
    /// The arrows that leave the state `from`.
    pub fn leaving(model: &Model, template: &Template, from: StateId) -> impl Iterator<Item = Self> {
        let (rows, mut arrows) = (&template.states[from].rows, IndexMap::new());
        for row in rows {
            let input = match &row.on[..] {
                [] => if rows.len() == 1 { "" } else { "else" }.into(),
                on => on.iter().map(|&symbol| &model.symbols[symbol]).join(", "),
            };
            for (to, p) in row.next.targets() {
                let arrow = arrows.entry(to).or_insert_with(|| Self { from, to, cases: Vec::new(), guessed: true });
                arrow.cases.push((input.clone(), matches!(row.next, Next::Random(_)).then_some(p)));
                arrow.guessed &= row.is_guessed();
            }
        }
        arrows.into_values()
    }

    /// One line for each case.
    pub fn lines(&self) -> Vec<String> {
        let line = |(input, p): &(String, Option<f64>)| {
            let amount = p.map_or("choice".into(), brief);
            if input.is_empty() { amount } else { format!("{input}: {amount}") }
        };
        self.cases.iter().map(line).collect()
    }

    fn label(&self) -> Vec<String> {
        match self.cases.iter().filter_map(|case| case.1).minmax().into_option() {
            _ if self.cases.len() <= LINES => self.lines().iter().map(|line| shortened(line, 32)).collect(),
            Some((least, most)) => vec![format!("{} to {}", brief(least), brief(most))],
            None => vec!["choice".into()],
        }
    }
}

pub fn picture(model: &Model, template: &Template) -> Picture {
    let states = template.states.len();
    let arrows = (0..states).take(DIAGRAM.0).flat_map(|from| Arrow::leaving(model, template, StateId::new(from)));
    let arrows = arrows.collect_vec();
    let title = format!("Template {}", template.name);
    let is_sparse = states <= DIAGRAM.0 && arrows.len() <= DIAGRAM.1.min((4 * states).max(16));
    let drawn = |direction| is_sparse.then(|| diagram(model, template, &arrows, direction)).flatten();
    let level = drawn(Direction::LeftRight).filter(|canvas| canvas.size().0 <= WIDEST);
    let Some(content) = level.or_else(|| drawn(Direction::TopBottom)) else { return matrix(template, &title) };
    let mut remark =
        format!("{}, coloured by output. Arrows give the input and the probability", counted(states, "state"));
    if arrows.iter().any(|arrow| arrow.cases.len() > LINES) {
        remark += ", or the range over many inputs";
    }
    remark += if arrows.iter().any(|arrow| arrow.guessed) { ". Dashed ones are guessed." } else { "." };
    Picture::new(&title, &remark, &content)
}

/// A state's name, and its output if that is another word.
fn captions(model: &Model, state: &State) -> Vec<String> {
    [&*state.name, &model.symbols[state.output]].into_iter().dedup().map(|text| shortened(text, 28)).collect()
}

fn extent(lines: &[String], size: f64) -> Size {
    Size::new(lines.iter().map(|line| canvas::width(line, size)).fold(0.0, f64::max), LEADING * lines.len() as f64)
}

fn write_lines(canvas: &mut Canvas, (x, y): Point, lines: &[String], style: impl Fn(usize) -> Style<'static>) {
    for (index, line) in lines.iter().enumerate() {
        canvas.text((x, y + LEADING * (index as f64 - (lines.len() - 1) as f64 / 2.0)), line, style(index));
    }
}

/// The states in the order in which a depth-first search from the initial ones leaves them. Only an arrow that closes
/// a cycle leads to a later one.
fn postorder(template: &Template, arrows: &[Arrow]) -> IndexSet<StateId> {
    let (mut order, mut path) = (IndexSet::new(), Vec::new());
    let roots = template.initial.iter().map(|&(state, _)| state).chain((0..template.states.len()).map(StateId::new));
    for root in roots {
        path.push(root);
        while let Some(&state) = path.last() {
            let is_new = |to: &StateId| !order.contains(to) && !path.contains(to);
            match arrows.iter().filter(|arrow| arrow.from == state).map(|arrow| arrow.to).find(is_new) {
                Some(next) => path.push(next),
                None => order.extend(path.pop()),
            }
        }
    }
    order
}

/// Adds an edge, and gives its pieces. Its label becomes a node between two of them: the layout would otherwise move
/// a label that it has no room for away from its edge.
fn connect(graph: &mut GraphBuilder, from: NodeId, to: NodeId, label: &[String], backward: bool) -> Vec<EdgeId> {
    let size = extent(label, LABEL.size);
    if label.is_empty() || from == to {
        return vec![graph.add_edge(Edge { label_size: (from == to).then_some(size), ..Edge::new(from, to) })];
    }
    let middle = graph.add_node(Node { size: Size::new(size.width + 8.0, size.height + 4.0), ..Node::default() });
    let pieces = [(from, middle), (middle, to)].into_iter();
    pieces.map(|(from, to)| graph.add_edge(Edge { reverse_for_ranking: backward, ..Edge::new(from, to) })).collect()
}

fn diagram(model: &Model, template: &Template, arrows: &[Arrow], direction: Direction) -> Option<Canvas> {
    let (mut graph, order) = (GraphBuilder::new(), postorder(template, arrows));
    for state in &template.states {
        let size = Size::new(extent(&captions(model, state), 13.0).width.max(56.0) + 28.0, 52.0);
        graph.add_node(Node { size, ..Node::default() });
    }
    let entry = graph.add_node(Node { size: Size::new(10.0, 10.0), rank: RankConstraint::First, ..Node::default() });
    let outputs: IndexSet<_> = model.templates.iter().flat_map(|it| &it.states).map(|state| state.output).collect();
    let hue = |state: StateId| colour(outputs.get_index_of(&template.states[state].output).unwrap_or(0));
    let mut edges = Vec::new();
    for &(to, p) in &template.initial {
        let label = Vec::from_iter((p < 1.0).then(|| brief(p)));
        edges.push((
            connect(&mut graph, entry, NodeId(to.0), &label, false),
            label,
            Pen::new(MUTED, 1.2),
            "start".into(),
        ));
    }
    for arrow @ Arrow { from, to, .. } in arrows {
        let (label, backward) = (arrow.label(), order.get_index_of(to) > order.get_index_of(from));
        let most = arrow.cases.iter().filter_map(|case| case.1).fold(0.0, f64::max);
        let pen = Pen { colour: hue(*from), width: 0.9 + 1.6 * most, dashed: arrow.guessed };
        let pieces = connect(&mut graph, NodeId(from.0), NodeId(to.0), &label, backward);
        edges.push((pieces, label, pen, arrow.lines().iter().take(40).join("; ")));
    }
    let (mut graph, mut options) = (graph.build(), LayoutOptions { direction, ..LayoutOptions::layered_default() });
    // The layout measures the label of a loop along and across the flow.
    for size in
        graph.edges.iter_mut().filter_map(|edge| edge.label_size.as_mut()).filter(|_| direction == Direction::TopBottom)
    {
        *size = Size::new(size.height, size.width);
    }
    (options.spacing.layer_gap, options.spacing.node_gap, options.routing.bundle_parallel) = (30.0, 16.0, false);
    let (layout, mut canvas) = (graphlay::layout(&graph, &options).ok()?, Canvas::default());
    for (pieces, label, pen, tooltip) in &edges {
        let points =
            |piece: &EdgeId| layout.edges[piece.index()].points.iter().map(|it| (it.x, it.y)).dedup().collect_vec();
        canvas.titled(tooltip, |canvas| {
            canvas.arrow(&pieces.iter().flat_map(points).collect_vec(), *pen);
            if let [first, _] = pieces[..] {
                let Placement { center, size, .. } = layout.nodes[graph.edges[first.index()].target.index()];
                canvas.rectangle((center.x, center.y), (size.width, size.height), 4.0, "#fff", &tint(pen.colour, 0.45));
                write_lines(canvas, (center.x, center.y), label, |_| LABEL);
            } else if let Some(at) = layout.edges[pieces[0].index()].label_anchor {
                write_lines(canvas, (at.x, at.y), label, |_| Style { halo: true, ..LABEL });
            }
        });
    }
    for (index, (state, Placement { center, size, .. })) in template.states.iter().zip(&layout.nodes).enumerate() {
        let (at, hue) = ((center.x, center.y), hue(StateId::new(index)));
        canvas.rectangle(at, (size.width, size.height), 12.0, &tint(hue, 0.16), hue);
        let styles = [Style { size: 13.0, bold: true, ..CENTRED }, Style { size: 10.5, colour: MUTED, ..CENTRED }];
        write_lines(&mut canvas, at, &captions(model, state), |line| styles[line]);
    }
    let entry = layout.nodes[entry.index()].center;
    canvas.dot((entry.x, entry.y), 5.0, INK, "none");
    Some(canvas)
}

fn matrix(template: &Template, title: &str) -> Picture {
    let weight = |row: &Row| row.seen.map_or(1.0, |seen| seen.max(1e-9));
    let seen = |state: &State| state.rows.iter().filter_map(|row| row.seen).sum::<f64>();
    let busiest = template
        .states
        .iter()
        .enumerate()
        .k_smallest_by(MATRIX, |a, b| seen(b.1).total_cmp(&seen(a.1)).then(a.0.cmp(&b.0)));
    let shown = busiest.sorted_by_key(|&(index, state)| (state.output, index)).collect_vec();
    let position: FxHashMap<usize, usize> = shown.iter().enumerate().map(|(at, &(index, _))| (index, at)).collect();
    let mut cells = FxHashMap::default();
    for (from, (_, state)) in shown.iter().enumerate() {
        let total: f64 = state.rows.iter().map(weight).sum();
        for row in &state.rows {
            let sum: f64 = row.next.targets().map(|(_, p)| p).sum();
            for (&to, p) in row.next.targets().filter_map(|(to, p)| Some((position.get(&to.index())?, p))) {
                *cells.entry((from, to)).or_default() += p / sum * weight(row) / total;
            }
        }
    }
    let names = shown.iter().map(|(_, state)| &*state.name).collect_vec();
    let content = Matrix { rows: &names, columns: &names, cells: &cells, scale: 1.0 }.draw();
    let which = match template.states.len() {
        all if all == shown.len() => counted(all, "state"),
        all if template.rows().any(|row| row.seen.is_some()) => format!("The {MATRIX} most seen of {all} states"),
        all => format!("The first {MATRIX} of {all} states"),
    };
    Picture::new(
        title,
        &format!("{which}: the probability of going from a row to a column, averaged over the inputs."),
        &content,
    )
}
