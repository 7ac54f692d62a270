//! The social study of Mao and Jaeger, from end to end: simulate five users, learn their two templates, move those to
//! another network, and set the learned answers there beside the true ones.

use std::fmt;

use serde::Serialize;

use crate::Context;
use crate::check::{CheckOptions, Checked, check};
use crate::error::Result;
use crate::learn::{LearnOptions, Learned, learn};
use crate::model::{Model, Network, NodeId};
use crate::simulate::{Length, SimulateOptions, simulate};
use crate::syntax::Property;

const TRUTH: &str = include_str!("../../examples/social/model.toml");
const PROPERTY: &str = "P=? [ F<=L u1=share ]";
const SWEEP: &str = "L=0:50";
const MEAN_STEPS: f64 = 20.0;
/// The other network: which user of the first each of its users is like, and who is friends with whom.
const LIKE: [u32; 7] = [0, 0, 0, 0, 4, 0, 4];
const FRIENDS: [(u32, u32); 10] = [(0, 1), (0, 2), (0, 3), (0, 5), (1, 2), (2, 3), (3, 4), (4, 5), (5, 6), (6, 1)];

/// The options of [`demo`].
#[derive(Clone, Debug)]
pub struct DemoOptions {
    /// The runs to learn from.
    pub runs: u64,
    /// The seed of those runs.
    pub seed: u64,
}

impl Default for DemoOptions {
    fn default() -> Self {
        Self { runs: 2000, seed: 0 }
    }
}

/// The result of [`demo`].
#[derive(Clone, Debug, Serialize)]
pub struct Demo {
    /// The runs that were simulated.
    pub runs: u64,
    /// Their rows.
    pub rows: usize,
    /// What was learned from them.
    pub learned: Learned,
    /// The learned templates on the other network.
    #[serde(skip)]
    pub moved: Model,
    /// The sweep on the other network, under the name `true` and then under `learned`.
    #[serde(flatten)]
    pub curves: Checked,
    /// The greatest difference between the two curves.
    pub largest_difference: f64,
}

/// Runs the study. It needs no file.
pub fn demo(options: &DemoOptions, context: &Context) -> Result<Demo> {
    let DemoOptions { runs, seed } = *options;
    let truth: Model = TRUTH.parse()?;
    let drawing = SimulateOptions { runs, length: Length::Geometric(MEAN_STEPS), seed, ..Default::default() };
    let observations = simulate(&truth, &drawing, context)?;
    let learned = learn(&observations, &truth, &LearnOptions { seed, ..Default::default() }, context)?;
    let moved = on_other_network(&learned.model)?;
    let sweep = CheckOptions { constants: SWEEP.parse()?, ..Default::default() };
    let curve = |name: &str, model: &Model| {
        let property = Property { name: Some(name.into()), ..PROPERTY.parse()? };
        check(model, &[property], &sweep, context)
    };
    let (mut curves, found) = (curve("true", &on_other_network(&truth)?)?, curve("learned", &moved)?);
    let differences = curves.results.iter().zip(&found.results).map(|(a, b)| (a.value - b.value).abs());
    let largest_difference = differences.fold(0.0, f64::max);
    curves.results.extend(found.results);
    Ok(Demo { runs, rows: observations.rows(), learned, moved, curves, largest_difference })
}

fn on_other_network(model: &Model) -> Result<Model> {
    let mut network = Network::default();
    for (like, number) in LIKE.into_iter().zip(1..) {
        network.add(&format!("u{number}"), model.network.node(NodeId(like)))?;
    }
    let edges = FRIENDS.map(|(a, b)| [(NodeId(a), NodeId(b)), (NodeId(b), NodeId(a))]);
    network.connect(edges.as_flattened());
    let mut moved = Model { network, ..model.clone() };
    // A small sample may have got a driver, which goes along.
    if let Some(driver) = model.network.driver() {
        let id = moved.network.add(model.network.name(driver), model.network.node(driver))?;
        moved.templates.iter_mut().for_each(|template| template.shared.fill(id));
    }
    moved.validate()?;
    Ok(moved)
}

impl fmt::Display for Demo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "1. Simulated five users who may pass a message on: {} runs, {} rows.", self.runs, self.rows)?;
        writeln!(f, "2. Learned each kind of user from their outputs alone:")?;
        for (name, template) in &self.learned.templates {
            writeln!(
                f,
                "     {name}: {} states, {} transitions",
                template.summary.states, template.summary.transitions
            )?;
        }
        writeln!(f, "3. Moved the templates to a network of {} users that was never observed.", LIKE.len())?;
        writeln!(f, "4. Checked {PROPERTY} there: the chance that u1 has shared within L steps.\n")?;
        writeln!(f, "{:>8}{:>10}{:>10}", "L", "true", "learned")?;
        let (truth, learned) = self.curves.results.split_at(self.curves.results.len() / 2);
        for (a, b) in truth.iter().zip(learned).step_by(5) {
            writeln!(f, "{:>8}{:>10.4}{:>10.4}", a.constants["L"], a.value, b.value)?;
        }
        writeln!(f, "\nThe two curves differ by at most {:.4}.", self.largest_difference)
    }
}
