//! Puts the learned templates and the driver into the network, and gives an account of them.

use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::complete::complete;
use super::draft::{Draft, Lesson, driver_template};
use super::driver::Fit;
use super::plan::{Plan, free_name};
use super::report::{DriverReport, Learned, TemplateReport};
use super::{AggregateRule, LearnOptions};
use crate::context::Context;
use crate::error::Result;
use crate::model::{Model, Node, NodeId, Symbol, Template, TemplateId, TemplateSummary};

/// What a row takes in the model, its account and its file together; and what each of its targets adds.
const ROW_BYTES: usize = 700;
const TARGET_BYTES: usize = 120;

pub fn assemble(
    plan: Plan,
    lessons: &[Lesson],
    driver: Option<&Fit>,
    options: &LearnOptions,
    context: &Context,
) -> Result<Learned> {
    let Plan { mut model, driver: wanted } = plan;
    let regimes = (1..=driver.map_or(0, Fit::regimes)).map(|it| model.symbols.intern(&format!("regime_{it}")));
    let regimes = regimes.collect_vec();
    let bytes = |Lesson { tally, rows, driven, .. }: &Lesson| {
        let entries = driven.as_ref().map_or(rows.len(), |(rows, _)| rows.len());
        (entries / tally.automaton.outputs * ROW_BYTES + entries * TARGET_BYTES) as f64
    };
    context.afford(lessons.iter().map(bytes).sum(), "the learned templates")?;
    let drafts = lessons.par_iter().flat_map_iter(|lesson| lesson.drafts(&model, &regimes, options.method));
    let mut drafts: Vec<_> = drafts.collect();
    install(&mut model, &mut drafts);
    let names = wanted.and_then(|it| it.names).unwrap_or(["driver".into(), "driver".into()]);
    let driver = driver.map(|fit| add_driver(&mut model, fit, &regimes, &names)).transpose()?;
    let learned = drafts.iter().map(|draft| model.network.node(draft.nodes[0]).template).collect_vec();
    complete(&mut model, learned.into_iter());
    drop_broken_labels(&mut model, context);
    model.validate()?;
    let accounts: Vec<_> = drafts.par_iter().map(|draft| account(&model, draft)).collect();
    let mut templates = IndexMap::from_iter(accounts);
    if let Some(template) = model.network.driver().map(|node| model.template_of(node)) {
        templates.insert(template.name.clone(), TemplateSummary::new(&model, template, 1).into());
    }
    let edges_found = options.find_inputs.map(|_| model.network.edges().count());
    Ok(Learned { model, method: options.method, templates, driver, edges_found, held_out: None })
}

/// Moves the drafts' templates into the places of their outlines. Several from one outline are named after their nodes.
///
/// The driver is taken to be the next node that the network gets.
fn install(model: &mut Model, drafts: &mut [Draft]) {
    let (outlines, driver) = (std::mem::take(&mut model.templates), NodeId::new(model.network.len()));
    let mut names: FxHashSet<String> = outlines.iter().map(|template| template.name.clone()).collect();
    let mut instances = model.network.ids().into_group_map_by(|&node| model.network.node(node).template.index());
    let mut drafts = drafts.iter_mut().into_group_map_by(|draft| model.network.node(draft.nodes[0]).template.index());
    let place = |model: &mut Model, template: Template, nodes: &[NodeId]| {
        let id = TemplateId::new(model.templates.len());
        nodes.iter().for_each(|&node| model.network.node_mut(node).template = id);
        model.templates.push(template);
    };
    for (index, outline) in outlines.into_iter().enumerate() {
        let Some(drafts) = drafts.remove(&index) else {
            place(model, outline, &instances.remove(&index).unwrap_or_default());
            continue;
        };
        let is_split = drafts.len() > 1;
        for draft in drafts {
            let name = match is_split {
                true => free_name(model.network.name(draft.nodes[0]), |name| names.contains(name)),
                false => outline.name.clone(),
            };
            names.insert(name.clone());
            let shared = outline.shared.iter().copied().chain(draft.lesson.driven.as_ref().map(|_| driver)).collect();
            place(model, Template { name, shared, ..std::mem::take(&mut draft.template) }, draft.nodes);
        }
    }
}

fn add_driver(
    model: &mut Model,
    fit: &Fit,
    regimes: &[Symbol],
    [node, template]: &[String; 2],
) -> Result<DriverReport> {
    let node = free_name(node, |name| model.network.find(name).is_some());
    let name = free_name(template, |name| model.templates.iter().any(|it| it.name == name));
    let template = TemplateId::new(model.templates.len());
    model.network.add(&node, Node { template, direct: false, hidden: true })?;
    model.templates.push(Template { name, ..driver_template(model, fit, regimes) });
    Ok(DriverReport { node, regimes: regimes.len(), gain: fit.gain })
}

fn account(model: &Model, &Draft { lesson, nodes, gain, .. }: &Draft) -> (String, TemplateReport) {
    let template = model.template_of(nodes[0]);
    let rules = lesson.aggregates.iter().map(|it| AggregateRule::of(it, &model.symbols));
    let report = TemplateReport {
        summary: TemplateSummary::new(model, template, nodes.len()),
        gain: Some(gain),
        epsilon: lesson.epsilon,
        aggregate: lesson.chose_aggregates.then(|| rules.format("; ").to_string()),
    };
    (template.name.clone(), report)
}

/// A label may name an output that the data never showed, and the file would then not load.
fn drop_broken_labels(model: &mut Model, context: &Context) {
    let mut broken = Vec::new();
    for (name, check) in model.labels.keys().zip(model.label_checks()) {
        if let Err(error) = check {
            context.note(format!("the label {name:?} is left out of the learned model: {}", error.message()));
            broken.push(name.clone());
        }
    }
    model.labels.retain(|name, _| !broken.contains(name));
}
