//! Puts learned structures, probabilities and the driver together as a model, with names that a person can read.

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::automaton::ROOT;
use super::complete::complete;
use super::driver::Fit;
use super::estimate::Tally;
use super::plan::{Plan, free_name};
use super::report::{DriverReport, Learned, TemplateReport};
use super::{AggregateRule, LearnOptions, Method};
use crate::context::Context;
use crate::error::Result;
use crate::model::{
    Aggregate, Model, Next, Node, NodeId, Resolver, Row, State, StateId, Symbol, Template, TemplateId, TemplateSummary,
};
use crate::syntax::Constants;

/// All that was learned about one group of nodes, but for the driver.
pub struct Lesson {
    pub members: Vec<NodeId>,
    pub aggregates: Vec<Aggregate>,
    pub chose_aggregates: bool,
    pub tally: Tally,
    /// The probabilities, laid out like the tally's counts.
    pub rows: Vec<f64>,
    pub epsilon: Option<f64>,
}

pub fn assemble(
    plan: Plan,
    lessons: &[Lesson],
    driver: Option<Fit>,
    options: &LearnOptions,
    context: &Context,
) -> Result<Learned> {
    let Plan { mut model, driver: wanted } = plan;
    let regimes = (1..=driver.as_ref().map_or(0, Fit::regimes)).map(|it| model.symbols.intern(&format!("regime_{it}")));
    let regimes = regimes.collect_vec();
    let driver_node = NodeId::new(model.network.len());
    let mut driven = driver.iter().flat_map(|fit| fit.rows.iter().zip(&fit.counts));
    let by_template = lessons.iter().into_group_map_by(|it| model.network.node(it.members[0]).template.index());
    let old = std::mem::take(&mut model.templates);
    let mut names: FxHashSet<String> = old.iter().map(|template| template.name.clone()).collect();
    let mut new_ids = vec![None; model.network.len()];
    // For each new template: where an unchanged one came from, or the lesson and the gain of a learned one.
    let (mut kept, mut origins) = (vec![TemplateId(0); old.len()], Vec::new());
    for (index, outline) in old.iter().enumerate() {
        let Some(lessons) = by_template.get(&index) else {
            kept[index] = TemplateId::new(model.templates.len());
            model.templates.push(outline.clone());
            continue;
        };
        let is_driven = driver.is_some() && wanted.as_ref().is_some_and(|it| it.is_read_by[index]);
        for &lesson in lessons {
            let (rows, counts) =
                is_driven.then(|| driven.next()).flatten().unwrap_or((&lesson.rows, &lesson.tally.counts));
            let drafter = Drafter::new(&model, lesson, if is_driven { &regimes } else { &[] }, options.method);
            let (copies, length) = (lesson.tally.members, rows.len() / lesson.tally.members);
            for (member, gain) in lesson.tally.gains(&lesson.rows).into_iter().enumerate() {
                let nodes = if copies > 1 { &lesson.members[member..=member] } else { &lesson.members };
                let mut template = drafter.template(member, &rows[member * length..], &counts[member * length..]);
                template.name = outline.name.clone();
                if lessons.len() > 1 || copies > 1 {
                    template.name = free_name(model.network.name(nodes[0]), |name| names.contains(name));
                    names.insert(template.name.clone());
                }
                template.shared = outline.shared.iter().copied().chain(is_driven.then_some(driver_node)).collect();
                nodes.iter().for_each(|node| new_ids[node.index()] = Some(TemplateId::new(model.templates.len())));
                origins.push((TemplateId::new(model.templates.len()), lesson, gain, nodes.len()));
                model.templates.push(template);
            }
        }
    }
    for (id, new) in model.network.ids().zip(new_ids) {
        let node = model.network.node_mut(id);
        node.template = new.unwrap_or(kept[node.template.index()]);
    }
    let mut driver_report = None;
    if let Some(fit) = &driver {
        let [node, template] = wanted.and_then(|it| it.names).unwrap_or(["driver".into(), "driver".into()]);
        let node = free_name(&node, |name| model.network.find(name).is_some());
        let name = free_name(&template, |name| model.templates.iter().any(|it| it.name == name));
        model
            .network
            .add(&node, Node { template: TemplateId::new(model.templates.len()), direct: false, hidden: true })?;
        model.templates.push(Template { name, ..driver_template(&model, fit, &regimes) });
        driver_report = Some(DriverReport { node, regimes: regimes.len(), gain: fit.gain });
    }
    complete(&mut model, origins.iter().map(|origin| origin.0));
    drop_broken_labels(&mut model, context);
    model.validate()?;
    let mut templates = IndexMap::new();
    for (id, lesson, gain, nodes) in origins {
        let rules = lesson.aggregates.iter().map(|it| AggregateRule::of(it, &model.symbols));
        let aggregate = lesson.chose_aggregates.then(|| rules.format("; ").to_string());
        let report = TemplateReport {
            gain: Some(gain),
            epsilon: lesson.epsilon,
            aggregate,
            summary: TemplateSummary::new(&model, &model.templates[id], nodes),
        };
        templates.insert(model.templates[id].name.clone(), report);
    }
    templates.extend(
        driver.and(model.templates.last()).map(|it| (it.name.clone(), TemplateSummary::new(&model, it, 1).into())),
    );
    let edges_found = options.find_inputs.map(|_| model.network.edges().count());
    Ok(Learned { model, method: options.method, templates, driver: driver_report, edges_found, held_out: None })
}

/// Writes the templates of one lesson.
struct Drafter<'a> {
    lesson: &'a Lesson,
    regimes: &'a [Symbol],
    /// Whether a node with no data for a row takes the estimate that the other nodes give it.
    borrows: bool,
    /// The states, without rows.
    states: Vec<State>,
    /// The rows of the tally, in the order in which they are written.
    order: Vec<usize>,
}

impl<'a> Drafter<'a> {
    fn new(model: &Model, lesson: &'a Lesson, regimes: &'a [Symbol], method: Method) -> Self {
        let Tally { automaton, sequences, rows, .. } = &lesson.tally;
        let mut taken: FxHashSet<String> = sequences.outputs.iter().map(|&it| model.symbols[it].into()).collect();
        let mut states = Vec::new();
        for classes in automaton.classes[1..].chunk_by(|a, b| a == b) {
            let output = sequences.outputs[classes[0]];
            let (name, first) = (&model.symbols[output], states.len());
            let numbered = (2u64..).map(|number| format!("{name}_{number}")).filter(|it| !taken.contains(it));
            let names = std::iter::once(name.into()).chain(numbered).take(classes.len());
            states.extend(names.map(|name| State { name, output, rows: Vec::new() }));
            taken.extend(states[first..].iter().map(|state| state.name.clone()));
        }
        // Bins go from low to high. An input that names no bin can only come from a `direct` node, and has no row.
        let rank = |input: &[Symbol]| -> Option<Vec<usize>> {
            let bins =
                lesson.aggregates.iter().zip(input).map(|(it, bin)| it.names.iter().position(|name| name == bin));
            bins.chain(input.iter().skip(lesson.aggregates.len()).map(|output| Some(output.index()))).collect()
        };
        let ranked = (1..rows.len()).filter_map(|row| Some((rows[row].0, rank(&sequences.inputs[rows[row].1])?, row)));
        Self {
            lesson,
            regimes,
            borrows: method == Method::Search,
            states,
            order: ranked.sorted().map(|it| it.2).collect(),
        }
    }

    /// The template of one member, whose probabilities and counts begin `rows` and `counts`.
    fn template(&self, member: usize, rows: &[f64], counts: &[f64]) -> Template {
        let Tally { automaton, sequences, .. } = &self.lesson.tally;
        let (outputs, regimes) = (automaton.outputs, self.regimes.len().max(1));
        let targets = |(state, input): (usize, usize), row: &[f64]| {
            let next = automaton.of(state, &automaton.next)[input * outputs..].iter();
            next.zip(&row[..outputs]).filter(|it| *it.1 > 0.0).map(|(&next, &p)| (StateId(next - 1), p)).collect()
        };
        let own = &self.lesson.tally.counts[member * self.lesson.tally.rows.len() * outputs..];
        let size = |counts: &[f64], row: usize| counts[row * outputs..][..outputs].iter().sum::<f64>();
        let mut states = self.states.clone();
        for &row in self.order.iter().filter(|&&row| self.borrows || size(own, row) > 0.0) {
            let (state, input) = self.lesson.tally.rows[row];
            for (regime, at) in (row * regimes..(row + 1) * regimes).enumerate() {
                states[state - 1].rows.push(Row {
                    on: sequences.inputs[input].iter().chain(self.regimes.get(regime)).copied().collect(),
                    next: Next::Random(targets((state, input), &rows[at * outputs..])),
                    seen: Some(if size(own, row) > 0.0 { rounded(size(counts, at)) } else { 0.0 }),
                });
            }
        }
        let (initial, aggregates) = (targets((ROOT, 0), rows), self.lesson.aggregates.clone());
        Template { aggregates, states, initial, initial_seen: Some(size(own, 0)), ..Template::default() }
    }
}

/// An expected count, to two places. It stays above 0, which marks a guess.
fn rounded(seen: f64) -> f64 {
    (seen * 100.0).round().max(1.0) / 100.0
}

fn driver_template(model: &Model, fit: &Fit, regimes: &[Symbol]) -> Template {
    let targets = |row: &[f64]| row.iter().enumerate().map(|(regime, &p)| (StateId::new(regime), p)).collect();
    let rows = fit.chain.moves.chunks_exact(regimes.len()).zip(fit.chain_counts.moves.chunks_exact(regimes.len()));
    let state = |(&output, (row, counts)): (&Symbol, (&[f64], &[f64]))| State {
        name: model.symbols[output].into(),
        output,
        rows: vec![Row { on: Vec::new(), next: Next::Random(targets(row)), seen: Some(rounded(counts.iter().sum())) }],
    };
    Template {
        states: regimes.iter().zip(rows).map(state).collect(),
        initial: targets(&fit.chain.initial),
        initial_seen: Some(fit.chain_counts.initial.iter().sum::<f64>().round()),
        ..Template::default()
    }
}

/// A label may name an output that the data never showed, and the file would then not load.
fn drop_broken_labels(model: &mut Model, context: &Context) {
    let mut broken = Vec::new();
    for (name, label) in &model.labels {
        let mut constants = Constants::new();
        label.formula.each_constant(&mut |name| _ = constants.insert(name.text.clone(), 0));
        if let Err(error) = Resolver::new(model).condition(&label.formula, &label.source, &constants) {
            context.note(format!("the label {name:?} is left out of the learned model: {}", error.message()));
            broken.push(name.clone());
        }
    }
    model.labels.retain(|name, _| !broken.contains(name));
}
