//! Compiles the light cone of a network into what the stepping kernel reads.
//!
//! Nodes talk through *planes*: for each node and output, the set of lanes in which the node shows it. An edge then
//! costs one word for 64 runs, and the planes of a million nodes fit in the processor's cache.
//!
//! Invariant: units are sorted by the last step at which they matter, latest first, so those in play are a prefix.
//! Cost: linear in the cone's nodes and edges, and in the tables of its templates.

use std::cmp::Reverse;
use std::ops::Range;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Batch;
use super::lanes::{LANES, Lanes};
use super::stream::Lottery;
use super::table::Table;
use crate::Context;
use crate::compiled::Cone;
use crate::error::{Error, Result};
use crate::executor::cut;
use crate::logic::FOREVER;
use crate::model::{Aggregate, AggregateKind, Local, Lookup, Model, NodeId, Part, Start, Symbol, Template};

/// One node, compiled. Its entry is its state, plus `base`, plus the weights of its terms and cuts that hold.
#[derive(Clone)]
pub(super) struct Unit {
    pub node: NodeId,
    pub last_step: u32,
    pub table: u32,
    /// The plane of its first output. The others follow at the distance of its table's `instances`.
    pub plane: u32,
    /// It is stepped lane by lane in 32 bits, since something about it does not fit in a byte.
    pub wide: bool,
    /// Where its state is kept. If it has a total, one slot for each of its aggregates follows.
    pub slot: u32,
    pub slots: u32,
    /// A position in [`Program::starts`].
    pub start: u32,
    pub base: u32,
    pub terms: Range<u32>,
    pub ears: Range<u32>,
}

/// One aggregate of one node.
#[derive(Clone)]
pub(super) struct Ear {
    /// The part of [`Program::heard`] that it counts.
    pub planes: Range<usize>,
    /// A position in [`Program::cuts`].
    pub cuts: u32,
    pub is_total: bool,
}

/// A chain, or the part of it that a question depends on, ready to be simulated.
pub struct Program {
    pub(super) units: Vec<Unit>,
    pub(super) tables: Vec<Table>,
    /// A plane, and what it adds to an entry. Sums wrap, so a weight may stand for a negative number.
    pub(super) terms: Vec<(u32, u32)>,
    pub(super) ears: Vec<Ear>,
    pub(super) heard: Vec<u32>,
    /// For each bin but the first: the least count in it, and what reaching it adds to an entry.
    pub(super) cuts: Vec<Vec<(u32, u32)>>,
    pub(super) starts: IndexSet<Lottery<Local>, FxBuildHasher>,
    pub(super) planes: usize,
    /// The slots of the narrow units, and of the wide ones.
    pub(super) slots: [u32; 2],
    /// For each node of the network: its unit, table and first plane. Kept apart, since edges read it at random.
    places: Vec<Option<[u32; 3]>>,
}

impl Program {
    /// Compiles the nodes in `cone`. The model must be learned and have no choices.
    pub fn new(model: &Model, cone: &Cone, start: &Start, context: &Context) -> Result<Self> {
        let mut nodes = cone.nodes().to_vec();
        nodes.sort_by_key(|&node| Reverse(cone.last_step(node)));
        let mut program = Self {
            units: Vec::with_capacity(nodes.len()),
            tables: Vec::new(),
            terms: Vec::new(),
            ears: Vec::new(),
            heard: Vec::new(),
            cuts: Vec::new(),
            starts: IndexSet::default(),
            planes: 0,
            slots: [0; 2],
            places: vec![None; model.network.len()],
        };
        let lookups = program.lay_out(model, &nodes, context)?;
        let mut known_cuts = FxHashMap::default();
        for (done, &node) in nodes.iter().enumerate() {
            if done % 4096 == 0 {
                context.proceed()?;
            }
            let mut unit = program.wire(model, node, &lookups, &mut known_cuts);
            unit.last_step = cone.last_step(node).unwrap_or(0);
            unit.start = program.starts.insert_full(Lottery::new(start.of(model, node))).0 as u32;
            program.units.push(unit);
        }
        context.afford(program.batch_bytes(), "simulating this network")?;
        Ok(program)
    }

    /// Compiles every node, for runs of any length.
    pub fn whole(model: &Model, start: &Start, context: &Context) -> Result<Self> {
        let cone = Cone::new(model, model.network.ids().map(|node| (node, FOREVER)));
        Self::new(model, &cone, start, context)
    }

    /// The memory of one [`Batch`].
    fn batch_bytes(&self) -> f64 {
        let [narrow, wide] = self.slots.map(f64::from);
        (narrow + 4.0 * wide) * LANES as f64 + 2.0 * (self.planes * size_of::<Lanes>()) as f64
    }

    /// The node-steps of one run up to `steps`.
    pub fn work(&self, steps: u32) -> f64 {
        self.units.iter().map(|unit| 1.0 + f64::from(unit.last_step.min(steps))).sum()
    }

    /// How many batches to have under way at once: one for each thread, as far as memory allows.
    fn batches_at_once(&self, context: &Context) -> usize {
        let fits = |&batches: &usize| context.afford(batches as f64 * self.batch_bytes(), "").is_ok();
        (1..=rayon::current_num_threads()).rev().find(fits).unwrap_or(1)
    }

    /// Calls `play` for each of `items` with a batch to use, on all threads. The results keep the items' order.
    pub fn play_each<I: Sync, T: Send>(
        &self,
        items: &[I],
        context: &Context,
        play: impl Fn(&mut Batch, &I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let at_once = self.batches_at_once(context);
        let share = if at_once < rayon::current_num_threads() { items.len().div_ceil(at_once) } else { 1 };
        items.par_iter().with_min_len(share).map_init(|| Batch::new(self), |batch, item| play(batch, item)).collect()
    }

    /// Cuts a range of batches into a few shares for each thread, and calls `play` for each share.
    pub fn play_shares<T: Send>(
        &self,
        batches: Range<u64>,
        context: &Context,
        play: impl Fn(&mut Batch, Range<u64>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let shares = cut(batches, 2 * rayon::current_num_threads());
        self.play_each(&shares, context, |batch, share| play(batch, share.clone()))
    }

    /// The plane that tells where `node` shows `output`; `None` if it never does, or is outside the cone.
    pub fn plane(&self, node: NodeId, output: Symbol) -> Option<u32> {
        let [_, table, first] = self.places[node.index()]?;
        let table = &self.tables[table as usize];
        Some(first + table.outputs.get_index_of(&output)? as u32 * table.instances)
    }

    /// The unit of `node`, if that is in the cone.
    pub(super) fn find(&self, node: NodeId) -> Option<&Unit> {
        Some(&self.units[self.places[node.index()]?[0] as usize])
    }

    /// Builds the tables and gives each node its planes.
    fn lay_out<'a>(&mut self, model: &'a Model, nodes: &[NodeId], context: &Context) -> Result<Vec<Lookup<'a>>> {
        let mut groups: IndexMap<_, Vec<u32>, FxBuildHasher> = IndexMap::default();
        for (unit, &node) in nodes.iter().enumerate() {
            let key = (model.network.node(node).template, model.network.node(node).direct, model.parts(node).count());
            groups.entry(key).or_default().push(unit as u32);
        }
        let mut lookups = Vec::with_capacity(groups.len());
        for ((template, _, arity), units) in groups {
            let template = &model.templates[template];
            let possible = possible_inputs(model, arity, units.iter().map(|&unit| nodes[unit as usize]));
            let is_closed =
                |at: usize, named: &[Symbol]| possible[at].iter().all(|symbol| named.binary_search(symbol).is_ok());
            let lookup = Lookup::new(template, arity, is_closed)?;
            let table = Table::new(template, &lookup, units.len() as u32);
            let first = self.planes;
            self.planes += table.outputs.len() * units.len();
            context.afford(2.0 * (self.planes * size_of::<Lanes>()) as f64, "simulating this network")?;
            if u32::try_from(self.planes).is_err() {
                return Err(Error::limit("the nodes have more than four thousand million outputs among them")
                    .help("keep the part of the network that the question is about"));
            }
            for (unit, plane) in units.into_iter().zip(first as u32..) {
                self.places[nodes[unit as usize].index()] = Some([unit, self.tables.len() as u32, plane]);
            }
            self.tables.push(table);
            lookups.push(lookup);
        }
        Ok(lookups)
    }

    /// Connects `node` to the planes that it reads. Sources outside the cone are left out: they cannot matter in time.
    fn wire(
        &mut self,
        model: &Model,
        node: NodeId,
        lookups: &[Lookup],
        known_cuts: &mut FxHashMap<(u32, usize, usize), u32>,
    ) -> Unit {
        let [_, table, plane] = self.places[node.index()].expect("every node is laid out");
        let (states, sources) = (model.template_of(node).states.len() as u32, model.network.sources(node));
        let (first_term, first_ear) = (self.terms.len() as u32, self.ears.len() as u32);
        let (mut base, mut wide) = (0u32, self.tables[table as usize].bytes.is_none());
        for (position, part) in model.parts(node).enumerate() {
            let weight = |symbol| lookups[table as usize].offset(position, symbol) * states;
            match part {
                Part::Output(source) => base += self.read_output(model.template_of(source), source, weight),
                Part::Bin(aggregate) => {
                    let cuts = *known_cuts.entry((table, position, sources.len())).or_insert_with(|| {
                        self.cuts.push(cuts(aggregate, sources.len(), weight));
                        self.cuts.len() as u32 - 1
                    });
                    base += weight(aggregate.names[0]);
                    wide |= self.cuts[cuts as usize].iter().any(|&(least, _)| least > u8::MAX.into());
                    self.add_ear(aggregate, sources, cuts);
                }
            }
        }
        let (terms, ears) = (first_term..self.terms.len() as u32, first_ear..self.ears.len() as u32);
        let has_total = self.ears[first_ear as usize..].iter().any(|ear| ear.is_total);
        let (slot, slots) = (self.slots[usize::from(wide)], 1 + if has_total { ears.len() as u32 } else { 0 });
        self.slots[usize::from(wide)] += slots;
        Unit { node, last_step: 0, table, plane, wide, slot, slots, start: 0, base, terms, ears }
    }

    /// Adds a term for each output of `source` whose weight differs from that of its first, and gives that weight.
    fn read_output(&mut self, template: &Template, source: NodeId, weight: impl Fn(Symbol) -> u32) -> u32 {
        let base = weight(template.states[0].output);
        if let Some([_, table, first]) = self.places[source.index()] {
            let table = &self.tables[table as usize];
            let planes = (0..).map(|rank| first + rank * table.instances);
            let weights = table.outputs.iter().map(|&output| weight(output).wrapping_sub(base));
            self.terms.extend(weights.zip(planes).filter(|&(weight, _)| weight != 0).map(|(w, plane)| (plane, w)));
        }
        base
    }

    fn add_ear(&mut self, aggregate: &Aggregate, sources: &[NodeId], cuts: u32) {
        let mut heard = std::mem::take(&mut self.heard);
        let first = heard.len();
        for (i, &output) in aggregate.of.iter().enumerate() {
            if !aggregate.of[..i].contains(&output) {
                heard.extend(sources.iter().filter_map(|&source| self.plane(source, output)));
            }
        }
        self.ears.push(Ear { planes: first..heard.len(), cuts, is_total: aggregate.kind == AggregateKind::Total });
        self.heard = heard;
    }
}

/// For each position of the input of `nodes`, which share a template, the symbols that can come there.
fn possible_inputs(model: &Model, arity: usize, nodes: impl Iterator<Item = NodeId>) -> Vec<FxHashSet<Symbol>> {
    let (mut possible, mut met) = (vec![FxHashSet::default(); arity], FxHashSet::default());
    for (position, part) in nodes.flat_map(|node| model.parts(node).enumerate()) {
        match part {
            Part::Bin(aggregate) if possible[position].is_empty() => possible[position].extend(&aggregate.names),
            Part::Output(source) if met.insert((position, model.network.node(source).template)) => {
                possible[position].extend(model.template_of(source).states.iter().map(|state| state.output));
            }
            _ => {}
        }
    }
    possible
}

/// The least count in each later bin that a node with so many `sources` can reach, and the step in weight there.
fn cuts(aggregate: &Aggregate, sources: usize, weight: impl Fn(Symbol) -> u32) -> Vec<(u32, u32)> {
    let most = if aggregate.kind == AggregateKind::Total { u32::MAX } else { sources as u32 };
    let least_count = |bin: usize| {
        let (mut low, mut high) = (0, most);
        while low < high {
            let middle = low.midpoint(high);
            if aggregate.bin(middle, sources) >= bin { high = middle } else { low = middle + 1 }
        }
        low
    };
    let steps = aggregate.names.iter().tuple_windows().map(|(&below, &name)| weight(name).wrapping_sub(weight(below)));
    (1..=aggregate.bin(most, sources)).map(least_count).zip(steps).collect()
}
