//! Turns a network and the user's options into what is to be learned: which templates, from which nodes, with what wiring.

use itertools::Itertools;

use super::driver::Regimes;
use super::{Aggregation, Driver, LearnOptions, Method, Share, aggregate};
use crate::data::Observations;
use crate::error::{Error, Result};
use crate::model::{Aggregate, Model, Network, Node, NodeId, Template, TemplateId};
use crate::syntax::normalised;

/// What to learn.
pub struct Plan {
    /// The network without its driver. The templates to learn have no states, and every output has a symbol.
    pub model: Model,
    pub driver: Option<DriverPlan>,
}

/// A driver to fit.
pub struct DriverPlan {
    pub regimes: Regimes,
    /// The names that the network gave its node and template.
    pub names: Option<[String; 2]>,
    /// For each template, whether it reads the driver.
    pub is_read_by: Vec<bool>,
}

impl Plan {
    pub fn new(network: &Model, observations: &Observations, options: &LearnOptions) -> Result<Self> {
        network.validate()?;
        let mut model = network.clone();
        let declared = take_driver(&mut model)?;
        observations.outputs.iter().for_each(|name| _ = model.symbols.intern(name));
        let used = model.templates_in_use();
        let in_use = model.templates.iter().zip(&used).filter(|it| *it.1);
        if in_use.clone().next().is_none() || observations.rows() == 0 {
            return Err(Error::input("there is nothing to learn from: the observations have no nodes or no rows")
                .help("give a table with a column for each node and a row for each step"));
        }
        // A network that is complete already is a request to learn it afresh.
        if in_use.clone().all(|(template, _)| !template.states.is_empty()) {
            for (template, _) in model.templates.iter_mut().zip(&used).filter(|it| *it.1) {
                (template.states, template.initial, template.initial_seen) = (Vec::new(), Vec::new(), None);
            }
        }
        share_columns(&mut model, &options.shared)?;
        set_aggregates(&mut model, observations, &options.aggregate)?;
        let driver = plan_driver(&model, declared, options)?;
        Ok(Self { model, driver })
    }

    /// The groups of nodes that are each learned together.
    pub fn groups(&self, share: Share) -> Vec<Vec<NodeId>> {
        let mut groups = vec![Vec::new(); self.model.templates.len()];
        unlearned(&self.model).for_each(|node| groups[self.model.network.node(node).template.index()].push(node));
        match share {
            Share::None => groups.into_iter().flatten().map(|node| vec![node]).collect(),
            Share::All | Share::Structure => groups.into_iter().filter(|group| !group.is_empty()).collect(),
        }
    }
}

/// The nodes whose templates have no states.
pub fn unlearned(model: &Model) -> impl Iterator<Item = NodeId> {
    model.network.observed().filter(|&node| model.template_of(node).states.is_empty())
}

/// `wanted`, or else the first of `wanted_2`, `wanted_3` and so on that is not taken.
pub fn free_name(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2u64..).map(|number| format!("{wanted}_{number}"));
    std::iter::once(wanted.into()).chain(numbered).find(|name| !is_taken(name)).expect("the names never run out")
}

/// Removes the hidden node and its template, and tells what they were.
fn take_driver(model: &mut Model) -> Result<Option<DriverPlan>> {
    let Some(driver) = model.network.driver() else { return Ok(None) };
    let (old, template) = (std::mem::take(&mut model.network), model.templates.len());
    let own = old.node(driver).template;
    let names = [old.name(driver).to_owned(), model.templates[own].name.clone()];
    let regimes = match model.templates[own].states.len() {
        0 => Regimes::AtLeastTwo,
        count => Regimes::Exactly(count.min(crate::limits::REGIMES)),
    };
    let removed = if old.observed().any(|node| old.node(node).template == own) { template } else { own.index() };
    if removed < template {
        model.templates.remove(removed);
    }
    let moved = |node: NodeId| NodeId(node.0 - u32::from(node > driver));
    model.network = Network::default();
    for id in old.observed() {
        let template = old.node(id).template.index();
        let template = TemplateId::new(template - usize::from(template > removed));
        model.network.add(old.name(id), Node { template, ..old.node(id) })?;
    }
    model.network.connect(&old.edges().map(|(source, target)| (moved(source), moved(target))).collect_vec());
    let is_read_by = model.templates.iter().map(|template| template.shared.contains(&driver)).collect();
    for template in &mut model.templates {
        template.shared = template.shared.iter().copied().filter(|&node| node != driver).map(moved).collect();
    }
    Ok(Some(DriverPlan { regimes, names: Some(names), is_read_by }))
}

fn plan_driver(model: &Model, declared: Option<DriverPlan>, options: &LearnOptions) -> Result<Option<DriverPlan>> {
    let is_new = model.templates.iter().map(|template| template.states.is_empty());
    let mut plan =
        declared.unwrap_or(DriverPlan { regimes: Regimes::IfAny, names: None, is_read_by: is_new.collect() });
    plan.is_read_by.resize(model.templates.len(), false);
    if let Some((given, _)) = model.templates.iter().zip(&plan.is_read_by).find(|it| *it.1 && !it.0.states.is_empty()) {
        return Err(Error::input(format!(
            "the template {:?} has states, and reads a driver that is to be fitted",
            given.name
        ))
        .help("remove its states, so that it is learned with the driver"));
    }
    let readers = unlearned(model).filter(|&node| plan.is_read_by[model.network.node(node).template.index()]).count();
    Ok(match options.driver {
        Driver::None => None,
        _ if readers == 0 => None,
        Driver::Regimes(count) => Some(DriverPlan { regimes: Regimes::Exactly(count), ..plan }),
        Driver::Auto => (plan.names.is_some() || (options.method == Method::Search && readers > 1)).then_some(plan),
    })
}

/// Makes every template that is to be learned read these nodes, which get templates of their own.
fn share_columns(model: &mut Model, names: &[String]) -> Result<()> {
    let named = names.iter().map(|name| model.network.named(&normalised(name)).map_err(|error| error.at("--shared")));
    let shared: Vec<NodeId> = named.process_results(|nodes| nodes.unique().collect())?;
    for &node in &shared {
        let template = model.network.node(node).template;
        let has_siblings = model.network.ids().any(|it| it != node && model.network.node(it).template == template);
        if has_siblings && model.templates[template].states.is_empty() {
            let name = free_name(model.network.name(node), |name| model.templates.iter().any(|it| it.name == name));
            *model.network.node_mut(node) =
                Node { template: TemplateId::new(model.templates.len()), ..Node::default() };
            model.templates.push(Template { name, ..Template::default() });
        }
    }
    let readers = unlearned(model).filter(|node| !shared.contains(node)).map(|node| model.network.node(node).template);
    for template in readers.unique().collect_vec() {
        let known = &mut model.templates[template].shared;
        *known = known.iter().chain(&shared).copied().unique().collect();
    }
    Ok(())
}

fn set_aggregates(model: &mut Model, observations: &Observations, aggregation: &Aggregation) -> Result<()> {
    let rules = match aggregation {
        Aggregation::Auto => {
            aggregate::BIN_NAMES.iter().for_each(|name| _ = model.symbols.intern(name));
            return Ok(());
        }
        Aggregation::None => &[][..],
        Aggregation::Given(rules) => rules,
    };
    let mut aggregates = Vec::new();
    for rule in rules {
        if let Some(name) = rule.of.iter().find(|name| !observations.outputs.contains(name)) {
            let unknown = Error::input(format!("the observations have no output {name:?}")).at("--aggregate");
            return Err(unknown.suggest(name, &observations.outputs));
        }
        let of = rule.of.iter().map(|name| model.symbols.intern(name)).collect();
        aggregates.push(Aggregate::new(rule.kind, of, rule.bins.clone(), &mut model.symbols));
    }
    for node in unlearned(model).collect_vec() {
        model.network.node_mut(node).direct &= !aggregates.is_empty();
        model.templates[model.network.node(node).template].aggregates.clone_from(&aggregates);
    }
    Ok(())
}
