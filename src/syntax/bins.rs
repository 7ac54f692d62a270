//! Bin chains, such as `dry <= 0 < rain`: names for the intervals of the number line.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::scanner::Scanner;
use super::{Source, normalised, print};
use crate::error::{Error, Result};

/// A partition of the numbers into named intervals, in rising order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bins {
    names: Vec<String>,
    /// Between each two names: the number, and whether it belongs to the lower bin.
    edges: Vec<(f64, bool)>,
}

impl Bins {
    /// Bins from their names and the edges between them: each a number, and whether it belongs to the lower bin.
    pub fn new(names: Vec<String>, edges: Vec<(f64, bool)>) -> Result<Self> {
        if edges.is_empty() || names.len() != edges.len() + 1 {
            return Err(Error::input("bins need two or more names, with a number between each two").help(EXAMPLE));
        }
        if let Some(name) = names.iter().duplicates().next() {
            return Err(Error::input(format!("two bins are named {name:?}")).help("give each bin its own name"));
        }
        if let Some(empty) = edges.windows(2).position(|pair| pair[0] >= pair[1]) {
            return Err(Error::input(format!("no number falls in the bin {:?}", names[empty + 1]))
                .help("the numbers must rise from left to right"));
        }
        Ok(Self { names, edges })
    }

    /// The names, lowest bin first.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Between each two names: the number, and whether it belongs to the lower bin.
    pub fn edges(&self) -> &[(f64, bool)] {
        &self.edges
    }

    /// The position in [`Self::names`] of the bin that holds `amount`.
    #[inline]
    pub fn index(&self, amount: f64) -> usize {
        self.edges.partition_point(|&(edge, to_lower)| amount > edge || (amount == edge && !to_lower))
    }

    /// The least whole number in the last bin: counting further changes nothing.
    pub fn saturation(&self) -> u32 {
        let (edge, to_lower) = self.edges[self.edges.len() - 1];
        (if to_lower { edge.floor() + 1.0 } else { edge.ceil() }) as u32
    }
}

const EXAMPLE: &str = "write names and numbers in turn, such as: dry <= 0 < light < 10 <= heavy";

impl FromStr for Bins {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let source = Source::new("bins", text);
        let mut scanner = Scanner::new(&source);
        let (mut names, mut edges) = (Vec::new(), Vec::new());
        loop {
            let name = match scanner.string()? {
                Some(name) => name,
                None => normalised(scanner.until(&['<', '>', '=', '≤'])).into(),
            };
            if name.is_empty() {
                return Err(scanner.expected("the name of a bin").help(EXAMPLE));
            }
            names.push(name);
            if scanner.at_end() {
                return Self::new(names, edges);
            }
            let start = scanner.position();
            let to_lower = relation(&mut scanner)?;
            let edge = scanner.number().ok_or_else(|| scanner.expected("a number").help(EXAMPLE))?;
            if relation(&mut scanner)? == to_lower {
                let fault = format!("{edge} falls in {}", if to_lower { "two bins" } else { "no bin" });
                return Err(scanner.fault(fault, start).help("put `<=` on one side of a number and `<` on the other"));
            }
            edges.push((edge, to_lower));
        }
    }
}

/// Reads `<=` (true) or `<` (false).
fn relation(scanner: &mut Scanner) -> Result<bool> {
    if scanner.eat("<=") || scanner.eat("≤") {
        Ok(true)
    } else if scanner.eat("<") {
        Ok(false)
    } else {
        Err(scanner.expected("`<` or `<=`").help(EXAMPLE))
    }
}

impl fmt::Display for Bins {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (i, name) in self.names.iter().enumerate() {
            let plain = !name.contains(['<', '>', '=', '≤', '"', '/']) && name.trim() == name;
            f.write_str(&if plain { name.clone() } else { print::string(name) })?;
            match self.edges.get(i) {
                Some((edge, true)) => write!(f, " <= {edge} < ")?,
                Some((edge, false)) => write!(f, " < {edge} <= ")?,
                None => {}
            }
        }
        Ok(())
    }
}
