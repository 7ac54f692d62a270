//! Names that are spelled almost alike: in another case, or as `1.0` for `1`.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Case;
use super::table::{canonical, loosely, name_in};
use crate::context::Context;
use crate::error::{Error, Result, suggestion};
use crate::model::summary::listing;

/// Gives each name in a column one spelling: a model's if it has one, else the first.
pub(super) struct Speller<'a> {
    known: FxHashSet<&'a str>,
    first: FxHashMap<String, String>,
    case: Option<Case>,
}

impl<'a> Speller<'a> {
    pub fn new(known: impl DoubleEndedIterator<Item = &'a str> + Clone, case: Option<Case>) -> Self {
        let first = known.clone().rev().map(|name| (loosely(name), name.into())).collect();
        Self { known: known.collect(), first, case }
    }

    pub fn knows(&self, name: &str) -> bool {
        self.known.contains(name)
    }

    /// The spelling of `name`, which is one of the `kind` (outputs, nodes).
    pub fn spell(&mut self, name: &str, kind: &str) -> Result<String> {
        if self.knows(name) {
            return Ok(name.into());
        }
        let first = self.first.entry(loosely(name)).or_insert_with(|| name.into());
        let is_same = first == name || canonical(name).is_some() || name_in(first.as_bytes())? == name.trim();
        match self.case {
            _ if is_same => Ok(first.clone()),
            Some(Case::Ignore) => Ok(first.clone()),
            Some(Case::Keep) => Ok(name.into()),
            None => Err(Error::input(format!("the {kind} {name:?} and {first:?} differ only in case"))
                .help("add --case ignore if they are one, or --case keep if they are two")),
        }
    }
}

/// Finds names among others.
pub(super) struct Alike(FxHashMap<String, Option<usize>>);

impl Alike {
    pub fn new<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let mut positions = FxHashMap::default();
        for (at, name) in names.enumerate() {
            positions.entry(loosely(name)).and_modify(|twice| *twice = None).or_insert(Some(at));
        }
        Self(positions)
    }

    /// The position of the only name that is like `name`.
    pub fn find(&self, name: &str) -> Option<usize> {
        *self.0.get(&loosely(name))?
    }
}

/// The position among the table's `nodes` of each `wanted` one. A note names those that are left out.
pub(super) fn select(nodes: &IndexSet<String>, wanted: &[&str], place: &str, context: &Context) -> Result<Vec<usize>> {
    let exact = wanted.iter().map(|&name| nodes.get_index_of(name)).collect_vec();
    let mut taken = vec![false; nodes.len()];
    exact.iter().flatten().for_each(|&at| taken[at] = true);
    let alike = std::cell::LazyCell::new(|| Alike::new(nodes.iter().map(String::as_str)));
    let mut found = Vec::with_capacity(wanted.len());
    for (&name, exact) in wanted.iter().zip(exact) {
        let at = exact.or_else(|| alike.find(name).filter(|&at| !taken[at])).ok_or_else(|| {
            Error::input(format!("node {name:?} is in the network, but not in the observations"))
                .at(place)
                .help(format!("add it, or list the nodes to keep with --nodes; {}", suggestion(name, nodes)))
        })?;
        taken[at] = true;
        found.push(at);
    }
    let unused = nodes.iter().zip(taken).filter(|(_, taken)| !taken).map(|(name, _)| name).collect_vec();
    if !unused.is_empty() {
        let names = listing(unused.iter().map(|name| format!("{name:?}")), 5);
        context.note(format!("{place}: left out, as not in the network: {names}"));
    }
    Ok(found)
}
