//! One half of a system at one step: which rows its states take, and what they tell the other half.

use itertools::Itertools;
use smallvec::SmallVec;

use super::shapes::Tuples;
use super::system::{Port, System, Unit};

/// The half that a step sums out first. Its states lie across the lanes of a vector.
pub(super) const FRONT: usize = 0;
/// The other half, which is the whole system when that is not split.
pub(super) const BACK: usize = 1;

/// The wires of a port that come from one half: each source's place in a state, and its weights.
type Wires<'a> = SmallVec<(usize, &'a [u32]), 4>;

fn sum(wires: &Wires, state: &[u32]) -> u32 {
    wires.iter().fold(0, |sum, &(place, weights)| sum.saturating_add(weights[state[place] as usize]))
}

struct Mover<'a> {
    index: usize,
    unit: &'a Unit,
    place: usize,
    /// Each port, with its wires from this half, and its entry in the other half's message.
    ports: Vec<(&'a Port, Wires<'a>, Option<usize>)>,
}

pub(super) struct Half<'a> {
    system: &'a System,
    /// The units that matter at this step: a state has an entry for each.
    pub units: Vec<usize>,
    /// Those that matter at the next step too.
    movers: Vec<Mover<'a>>,
    /// For each port of the other half that hears this one: the wires, and the sum past which nothing changes.
    heard: Vec<(Wires<'a>, u32)>,
    chooses: bool,
}

impl<'a> Half<'a> {
    /// Both halves at `step`, with the first `cut` units in front.
    pub fn both(system: &'a System, cut: usize, step: u32) -> [Self; 2] {
        let mut halves = [0..cut, cut..system.units.len()].map(|range| {
            let chooses = system.units[range.clone()].iter().any(Unit::has_choices);
            let units = range.filter(|&unit| system.units[unit].last_step >= step).collect();
            Self { system, units, movers: Vec::new(), heard: Vec::new(), chooses }
        });
        for (own, other) in [(FRONT, BACK), (BACK, FRONT)] {
            for (place, index) in halves[own].units.clone().into_iter().enumerate() {
                let unit = &system.units[index];
                if unit.last_step == step {
                    continue;
                }
                let ports = unit.ports.iter().map(|port| {
                    let far = halves[other].wires(port);
                    let entry = (!far.is_empty()).then_some(halves[other].heard.len());
                    halves[other].heard.extend(entry.map(|_| (far, port.cap().saturating_sub(port.base))));
                    (port, halves[own].wires(port), entry)
                });
                let ports = ports.collect();
                halves[own].movers.push(Mover { index, unit, place, ports });
            }
        }
        halves
    }

    fn wires(&self, port: &'a Port) -> Wires<'a> {
        port.wires
            .iter()
            .filter_map(|wire| Some((self.units.binary_search(&wire.unit).ok()?, &wire.weights[..])))
            .collect()
    }

    pub fn movers(&self) -> Vec<&'a Unit> {
        self.movers.iter().map(|mover| mover.unit).collect()
    }

    /// All that the other half's rows depend on, of `state`.
    pub fn message(&self, state: &[u32]) -> SmallVec<u32, 8> {
        self.heard.iter().map(|(wires, cap)| sum(wires, state).min(*cap)).collect()
    }

    /// The row of each mover in `state`, when the other half sends `message`.
    pub fn rows(&self, state: &[u32], message: &[u32]) -> SmallVec<u32, 16> {
        let row = |mover: &Mover| {
            let offsets = mover.ports.iter().map(|(port, wires, entry)| {
                port.offset(sum(wires, state).saturating_add(entry.map_or(0, |at| message[at])))
            });
            mover.unit.row(state[mover.place], offsets.sum())
        };
        self.movers.iter().map(row).collect()
    }

    /// The ways to resolve the choices in `rows`.
    pub fn count_actions(&self, rows: &[u32]) -> f64 {
        let choices = self.movers.iter().zip(rows).filter(|(mover, row)| self.chooses && mover.unit.is_choice(**row));
        choices.map(|(mover, &row)| mover.unit.targets(row).len() as f64).product()
    }

    /// The rows of the action with this number in `state`, of a system that is not split.
    pub fn action(&self, state: &[u32], number: usize) -> SmallVec<u32, 16> {
        let (mut rows, mut rest) = (self.rows(state, &[]), number);
        for (Mover { unit, .. }, row) in self.movers.iter().zip(&mut rows).rev() {
            if unit.is_choice(*row) {
                let targets = unit.targets(*row);
                (*row, rest) = (unit.row_to(targets[rest % targets.len()].0), rest / targets.len());
            }
        }
        rows
    }

    /// Adds to `actions` each tuple of rows that the choices in `rows` can be resolved to. All are made before any coin
    /// of the step is thrown.
    pub fn actions(&self, state: &[u32], mut rows: SmallVec<u32, 16>, actions: &mut Tuples) {
        if let Some(controller) = self.system.controller.as_ref().filter(|_| !self.units.is_empty()) {
            let watched = controller.watched.iter().map(|unit| state[self.units.partition_point(|it| it < unit)]);
            let orders = controller.rules.get(&watched.collect_vec()).map_or(&[][..], |orders| orders);
            for (Mover { index, unit, .. }, row) in self.movers.iter().zip(&mut rows) {
                let order = orders.iter().find(|order| order.0 == *index).map(|order| order.1);
                if let Some(state) = order.or_else(|| unit.is_choice(*row).then(|| unit.targets(*row)[0].0)) {
                    *row = unit.row_to(state);
                }
            }
        }
        if !self.chooses {
            return actions.push(&rows);
        }
        let options = self.movers.iter().zip(rows).map(|(Mover { unit, .. }, row)| match unit.is_choice(row) {
            true => unit.targets(row).iter().map(|&(state, _)| unit.row_to(state)).collect(),
            false => SmallVec::from([row]),
        });
        options.map(SmallVec::<u32, 4>::into_iter).multi_cartesian_product().for_each(|tuple| actions.push(&tuple));
    }
}
