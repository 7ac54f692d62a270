//! Properties in the part of the language that PRISM and Storm read alike: labels, `!`, `&`, `|`, `X`, `F` and `U`,
//! with every operand in brackets.

use itertools::Itertools;

use super::names::{Labels, STARTED};
use super::{ExportOptions, Translation};
use crate::check::{Measure, Question};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::limits;
use crate::logic::{FOREVER, Path, Window};
use crate::model::{Condition, Model, Resolver};
use crate::syntax::{Comparison, Constants, Extreme, Property};

/// The longest row of `X` that is written out. PRISM takes no step bound inside another operator.
const LONGEST_NEXT: u32 = 64;

type Asked<'a> = (&'a Property, Constants, Question);

/// Each property at each value of its constants. Their conditions are added to `labels`.
pub fn resolve<'a>(
    model: &Model,
    options: &'a ExportOptions,
    labels: &mut Labels,
    context: &Context,
) -> Result<Vec<Asked<'a>>> {
    let (mut resolver, mut asked) = (Resolver::new(model), Vec::new());
    for (property, combinations) in options.properties.iter().zip(options.constants.over(&options.properties, context)?)
    {
        for constants in combinations {
            let question =
                Question::resolve(property, &constants, &mut resolver).map_err(|error| property.locate(error))?;
            question.each_condition(|condition, _| labels.require(condition));
            asked.push((property, constants, question));
        }
    }
    Ok(asked)
}

/// With `shifted`, the file has an extra first step.
pub fn translate(model: &Model, asked: &[Asked], labels: &Labels, shifted: bool) -> Result<Vec<Translation>> {
    let translator = Translator { model, labels, shifted, is_mdp: model.has_choices() };
    let translate = |(property, constants, question): &Asked| {
        let (translation, divisor) = translator.question(question).map_err(|error| property.locate(error))?;
        Ok(Translation { property: property.text().into(), constants: constants.clone(), translation, divisor })
    };
    asked.iter().map(translate).collect()
}

struct Translator<'a> {
    model: &'a Model,
    labels: &'a Labels,
    shifted: bool,
    is_mdp: bool,
}

impl Translator<'_> {
    /// The query, and for a conditional on a chain the query to divide it by.
    fn question(&self, question: &Question) -> Result<(String, Option<String>)> {
        let (operator, body) = match &question.measure {
            Measure::Probability { path, given: None } => ("P", self.outermost(path)?),
            Measure::Probability { path, given: Some(given) } if self.is_mdp => {
                ("P", format!("({}) || ({})", self.reaching(path)?, self.reaching(given)?))
            }
            Measure::Probability { path, given: Some(given) } => {
                let both = Path::All(vec![path.clone(), given.clone()]);
                let query = |path| Ok::<_, Error>(format!("P=? [ {} ]", self.outermost(path)?));
                return Ok((query(&both)?, Some(query(given)?)));
            }
            Measure::Steps(goal) => ("R{\"steps\"}", format!("F {}", self.atom(goal))),
            Measure::LongRun(condition) => {
                self.model.require_chain("`S`")?;
                ("S", self.atom(condition))
            }
        };
        let extreme = question.extreme.filter(|_| self.is_mdp);
        let query = match (question.threshold, extreme) {
            (Some((relation, level)), _) => threshold(operator, relation, level, extreme, &body),
            (None, None) if self.is_mdp => {
                return Err(Error::input("the model is an MDP, so this has no single value")
                    .help("ask for the least or the most over all schedulers, such as `Pmax=?`"));
            }
            (None, None) => format!("{operator}=? [ {body} ]"),
            (None, Some(Extreme::Min)) => format!("{operator}min=? [ {body} ]"),
            (None, Some(Extreme::Max)) => format!("{operator}max=? [ {body} ]"),
        };
        Ok((query, None))
    }

    fn atom(&self, condition: &Condition) -> String {
        self.labels.atom(condition, self.shifted)
    }

    /// One side of a conditional on an MDP.
    fn reaching(&self, path: &Path) -> Result<String> {
        match path {
            Path::Until(Window { first: 0, last: FOREVER }, pair)
                if let [Path::Now(Condition::Constant(true)), Path::Now(goal)] = &**pair =>
            {
                Ok(format!("F {}", self.atom(goal)))
            }
            _ => Err(Error::input("on an MDP, no other tool has this conditional probability")
                .help("Storm takes only `F a || F b`, without bounds; `ioanet check` answers the rest")),
        }
    }

    /// The whole formula of a query. A lone temporal operator stays alone, which both tools check fastest.
    fn outermost(&self, path: &Path) -> Result<String> {
        let shift = u32::from(self.shifted);
        Ok(match path {
            Path::Not(inner) => format!("!({})", self.outermost(inner)?),
            Path::Next(steps, inner) if let Path::Now(goal) = &**inner => {
                format!("F[{0},{0}] {1}", steps + shift, self.atom(goal))
            }
            Path::Until(Window { first, last }, pair) if let [Path::Now(hold), Path::Now(goal)] = &**pair => {
                // No label holds before the extra step, so it only has to be let through.
                let hold = match hold {
                    Condition::Constant(true) => "true".into(),
                    _ if self.shifted => format!("!\"{STARTED}\" | {}", self.atom(hold)),
                    _ => self.atom(hold),
                };
                let window =
                    Window { first: if *first == 0 { 0 } else { first + shift }, last: last.saturating_add(shift) };
                let text = until(&hold, window, &self.atom(goal));
                // Storm gets a lower bound on an outermost `U` wrong, or refuses it; its LTL checker does not.
                if *first == 0 { text } else { format!("!(!({text}))") }
            }
            _ if self.shifted => format!("X ({})", self.path(path)?),
            Path::Now(condition) => format!("F<=0 {}", self.atom(condition)),
            Path::Until(Window { first: 1.., .. }, _) => format!("!(!({}))", self.path(path)?),
            _ => self.path(path)?,
        })
    }

    fn path(&self, path: &Path) -> Result<String> {
        let operands: Vec<String> = path.operands().iter().map(|operand| self.path(operand)).try_collect()?;
        let text = match (path, &operands[..]) {
            (Path::Now(condition), _) => self.labels.atom(condition, false),
            (Path::Not(_), [a]) => format!("!({a})"),
            (Path::Iff(_), [a, b]) => format!("(({a}) & ({b})) | ((!({a})) & (!({b})))"),
            (&Path::Next(steps @ ..=LONGEST_NEXT, _), [a]) => format!("{}({a})", "X ".repeat(steps as usize)),
            (&Path::Next(steps, _), [a]) => until("true", Window { first: steps, last: steps }, a),
            (&Path::Until(window, _), [a, b]) => until(a, window, b),
            (&Path::WeakUntil(window, _), [a, b]) => {
                format!("({}) | (!({}))", until(a, window, b), until("true", window, &format!("!({a})")))
            }
            _ => operands.iter().map(|part| format!("({part})")).join(" & "),
        };
        if text.len() > limits::TRANSLATION_BYTES {
            let message = format!("the translation is longer than the limit of {} bytes", limits::TRANSLATION_BYTES);
            return Err(Error::limit(message).help("nest `<=>` and `W` less deeply: each doubles what is inside it"));
        }
        Ok(text)
    }
}

fn until(hold: &str, window: Window, goal: &str) -> String {
    let bound = match window {
        Window { first: 0, last: FOREVER } => String::new(),
        Window { first: 0, last } => format!("<={last}"),
        Window { first, last: FOREVER } => format!(">={first}"),
        Window { first, last } => format!("[{first},{last}]"),
    };
    if hold == "true" { format!("F{bound} ({goal})") } else { format!("({hold}) U{bound} ({goal})") }
}

/// Both tools read a threshold as "under every scheduler", and neither has `=`.
fn threshold(operator: &str, relation: Comparison, level: f64, extreme: Option<Extreme>, body: &str) -> String {
    let denied = |opposite: Comparison| format!("!({operator}{opposite}{level} [ {body} ])");
    match (relation, extreme) {
        (Comparison::Equal | Comparison::Unequal, _) => [Comparison::AtLeast, Comparison::AtMost]
            .map(|side| format!("({})", threshold(operator, side, level, extreme, body)))
            .join(" & "),
        (Comparison::AtLeast, Some(Extreme::Max)) => denied(Comparison::Less),
        (Comparison::Greater, Some(Extreme::Max)) => denied(Comparison::AtMost),
        (Comparison::AtMost, Some(Extreme::Min)) => denied(Comparison::Greater),
        (Comparison::Less, Some(Extreme::Min)) => denied(Comparison::AtLeast),
        _ => format!("{operator}{relation}{level} [ {body} ]"),
    }
}
