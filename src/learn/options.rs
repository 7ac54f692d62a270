//! The choices that a user can make about learning, and how each is spelled.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::limits;
use crate::model::{Aggregate, AggregateKind, Symbols, split_outside_quotes};
use crate::syntax::{Bins, normalised};

/// How to learn. The default needs no tuning.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LearnOptions {
    /// How the states are found.
    pub method: Method,
    /// How IOAlergia gets its threshold; by default from BIC.
    pub epsilon: Option<Epsilon>,
    /// What the nodes of one template have in common.
    pub share: Share,
    /// How sources become inputs.
    pub aggregate: Aggregation,
    /// Whether the network gets a hidden driver.
    pub driver: Driver,
    /// Observed nodes that every other node reads.
    pub shared: Vec<String>,
    /// Choose up to this many sources for each node, in place of those that it has.
    pub find_inputs: Option<usize>,
    /// Also report the likelihood of this many held-out folds.
    pub folds: Option<usize>,
    /// The seed for the driver's starts and for the draws across gaps.
    pub seed: u64,
}

/// How the states of a template are found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// A search for the structure with the best Bayesian score.
    #[default]
    Search,
    /// IOAlergia: state merging with a Hoeffding test.
    Alergia,
}

/// The threshold of IOAlergia's test. A larger one makes more states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Epsilon {
    /// The candidate with the best Bayesian information criterion.
    #[default]
    Bic,
    /// The candidate with the best likelihood on held-out sequences.
    CrossValidation,
    /// This one, above 0 and at most 1.
    Fixed(f64),
}

/// What the nodes of one template have in common once it is learned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Share {
    /// States and probabilities.
    #[default]
    All,
    /// The states; each node has its own probabilities.
    Structure,
    /// Nothing: each node is learned from its own data.
    None,
}

/// How a template's sources become its input.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Aggregation {
    /// The network's own aggregates; chosen by score where it has none, and in-degrees differ or inputs are too many.
    #[default]
    Auto,
    /// The sources' outputs as they are.
    None,
    /// These, for every template with sources.
    Given(Vec<AggregateRule>),
}

/// An aggregate by its names, spelled `count ill: none < 1 <= some`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AggregateRule {
    /// How the amount is made.
    pub kind: AggregateKind,
    /// The outputs that count.
    pub of: Vec<String>,
    /// The bins of the amount.
    pub bins: Bins,
}

/// Whether the network gets a hidden driver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Driver {
    /// Where the network declares one; and, with the search, where the score says so.
    #[default]
    Auto,
    /// Never.
    None,
    /// One with this many regimes.
    Regimes(usize),
}

impl LearnOptions {
    pub(super) fn check(&self) -> Result<()> {
        let fail = |fault: &str, remedy: &str| Err(Error::input(fault).help(remedy));
        match (self.epsilon, self.driver) {
            (Some(_), _) if self.method == Method::Search => {
                fail("--epsilon is a setting of IOAlergia, and the search has none", "add --method alergia, or drop it")
            }
            (Some(Epsilon::Fixed(epsilon)), _) if !(epsilon > 0.0 && epsilon <= 1.0) => fail(
                &format!("--epsilon {epsilon} is out of range"),
                "give a number above 0 and at most 1, such as 0.05",
            ),
            (_, Driver::Regimes(0)) => fail("a driver needs regimes", "ask for 2 or more, or for --driver none"),
            (_, Driver::Regimes(regimes)) if regimes > limits::REGIMES => {
                Err(Error::limit(format!("{regimes} regimes are more than the limit of {}", limits::REGIMES))
                    .help("ask for fewer, or for --driver auto"))
            }
            _ if self.find_inputs == Some(0) => fail("--find-inputs 0 leaves nothing to find", "ask for 1 or more"),
            _ => Ok(()),
        }
    }
}

fn one_of<T: Copy>(word: &str, what: &str, choices: &[(&str, T)]) -> Result<T> {
    choices.iter().find(|choice| choice.0 == word).map(|choice| choice.1).ok_or_else(|| {
        Error::input(format!("{word:?} is no {what}")).suggest(word, choices.iter().map(|choice| choice.0))
    })
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        one_of(word, "method", &[("search", Self::Search), ("alergia", Self::Alergia)])
    }
}

impl FromStr for Share {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        one_of(word, "way to share", &[("all", Self::All), ("structure", Self::Structure), ("none", Self::None)])
    }
}

impl FromStr for Epsilon {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        let named =
            |_| one_of(word, "number or way to choose one", &[("bic", Self::Bic), ("cv", Self::CrossValidation)]);
        word.parse().map(Self::Fixed).or_else(named)
    }
}

impl FromStr for Driver {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        let named = |_| one_of(word, "number of regimes", &[("auto", Self::Auto), ("none", Self::None)]);
        word.parse().map(Self::Regimes).or_else(named)
    }
}

/// `auto`, `none`, or rules with `;` between them.
impl FromStr for Aggregation {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match text.trim() {
            "auto" => Self::Auto,
            "none" => Self::None,
            rules => Self::Given(split_outside_quotes(rules, ';').into_iter().map(str::parse).try_collect()?),
        })
    }
}

impl FromStr for AggregateRule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let malformed = || {
            Error::input(format!("{text:?} is no aggregate"))
                .help("write auto, none, or a kind, outputs and bins, such as 'count ill: none < 1 <= some'")
        };
        let head = split_outside_quotes(text, ':')[0];
        let bins = text[head.len()..].strip_prefix(':').ok_or_else(malformed)?;
        let (kind, outputs) = head.trim().split_once(char::is_whitespace).ok_or_else(malformed)?;
        let name =
            |name: &str| normalised(&serde_json::from_str(name).unwrap_or_else(|_| name.trim().to_owned())).into();
        let of = split_outside_quotes(outputs, ',').into_iter().map(name).unique().collect();
        Ok(Self { kind: kind.parse()?, of, bins: bins.trim().parse()? })
    }
}

impl AggregateRule {
    pub(super) fn of(aggregate: &Aggregate, symbols: &Symbols) -> Self {
        let of = aggregate.of.iter().map(|&output| symbols[output].into()).collect();
        Self { kind: aggregate.kind, of, bins: aggregate.bins.clone() }
    }
}

impl fmt::Display for AggregateRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spelled = self.of.iter().map(|name| match name.contains([',', ':', ';', '"']) || name.trim() != name {
            true => serde_json::Value::from(name.as_str()).to_string(),
            false => name.clone(),
        });
        write!(f, "{} {}: {}", self.kind, spelled.format(","), self.bins)
    }
}
