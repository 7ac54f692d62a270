//! Learns one template: its aggregates, its states across the gaps, and its rows.

use super::automaton::Automaton;
use super::corpus::Corpus;
use super::draft::Lesson;
use super::search::Effort;
use super::sequences::Sequences;
use super::tally::Tally;
use super::{Aggregation, LearnOptions, Method, Share, aggregate, alergia, gaps, search};
use crate::context::Context;
use crate::error::Result;
use crate::limits;
use crate::model::{Aggregate, NodeId};
use crate::simulate::Stream;

/// The choices of aggregates that get a search each, at most.
const AGGREGATE_TRIALS: usize = 2;

/// Learns one template.
pub struct Student<'a> {
    pub corpus: &'a Corpus<'a>,
    pub members: &'a [NodeId],
    pub options: &'a LearnOptions,
    pub stream: Stream,
    pub context: &'a Context,
}

/// A structure for one choice of aggregates.
struct Attempt {
    aggregates: Vec<Aggregate>,
    sequences: Sequences,
    automaton: Automaton,
    /// The search's score for each step that counts, or IOAlergia's threshold.
    figure: f64,
}

impl Student<'_> {
    pub fn learn(&self) -> Result<Lesson> {
        let model = self.corpus.model;
        let mut given = &model.template_of(self.members[0]).aggregates[..];
        let has_sources = self.members.iter().any(|&node| !model.network.sources(node).is_empty());
        if !has_sources && self.options.aggregate != Aggregation::Auto {
            given = &[];
        }
        let chooses = self.options.aggregate == Aggregation::Auto
            && given.is_empty()
            && aggregate::is_needed(self.corpus, self.members);
        let Attempt { aggregates, sequences, automaton, figure } =
            if chooses { self.with_best_aggregates()? } else { self.attempt(Some(given), None, Effort::Explore)? };
        let own_rows = if self.options.share == Share::Structure { self.members.len() } else { 1 };
        self.context.afford((own_rows * automaton.next.len()) as f64 * 60.0, "estimating the rows")?;
        let mut tally = Tally::new(sequences, &automaton, own_rows);
        let (rows, epsilon) = match self.options.method {
            Method::Search => (tally.estimates(), None),
            Method::Alergia => (tally.frequencies(), Some(figure)),
        };
        Ok(Lesson {
            members: self.members.into(),
            aggregates,
            chose_aggregates: chooses,
            tally,
            rows,
            driven: None,
            epsilon,
        })
    }

    /// Learns what a node's own past says; then chooses aggregates for the states so far, and states for those
    /// aggregates, in turn. Choosing first would credit the sources with all that they share with the node's past.
    fn with_best_aggregates(&self) -> Result<Attempt> {
        let choose = |it: &Attempt| aggregate::choose(self.corpus, self.members, &it.sequences, &it.automaton);
        let alone = self.attempt(None, None, Effort::Explore)?;
        let (first, alone) = (choose(&alone), alone.automaton);
        let mut best = self.attempt(Some(&first), Some(&alone), Effort::Climb)?;
        if self.options.method == Method::Alergia {
            return Ok(best);
        }
        for _ in 1..AGGREGATE_TRIALS {
            let aggregates = choose(&best);
            if aggregates == best.aggregates {
                break;
            }
            match self.attempt(Some(&aggregates), Some(&alone), Effort::Climb)? {
                attempt if attempt.figure > best.figure => best = attempt,
                _ => break,
            }
        }
        let (automaton, _) = search::search(&best.sequences.steps, best.automaton, Effort::Explore, self.context)?;
        Ok(Attempt { automaton, ..best })
    }

    /// Learns a structure for these aggregates, or with `None` for no input at all, from the states of `start`.
    fn attempt(&self, aggregates: Option<&[Aggregate]>, start: Option<&Automaton>, effort: Effort) -> Result<Attempt> {
        let Self { options, context, stream, .. } = *self;
        let mut sequences = self.corpus.sequences(self.members, aggregates, context)?;
        let is_search = options.method == Method::Search;
        let fits = |start: &&Automaton| start.next.len() * sequences.inputs.len() <= limits::LEARNED_EDGES;
        let start = start.filter(fits).map_or_else(|| Automaton::first_order(&sequences), |it| it.widened(&sequences));
        let (automaton, figure) =
            gaps::learn_across(&mut sequences, start, is_search, stream, |steps, start, is_new| {
                if !is_search {
                    return alergia::learn(steps, &start, options.epsilon.unwrap_or_default(), context);
                }
                let (automaton, score) =
                    search::search(steps, start, if is_new { effort } else { Effort::Climb }, context)?;
                Ok((automaton, score / steps.iter().map(|step| f64::from(step.weight())).sum::<f64>()))
            })?;
        let aggregates = aggregates.unwrap_or_default().to_vec();
        Ok(Attempt { aggregates, sequences, automaton, figure })
    }
}
