//! From properties to questions, to an engine, to results.

use super::auto::answer_knowing;
use super::{
    Answer, CheckOptions, CheckResult, Checked, Engine, Measure, Question, Strategy, against, exact, uncertainty,
};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Model, Resolver};
use crate::syntax::{Comparison, Extreme, Property};

/// What a result takes, with its constants and all that an engine keeps of it.
const BYTES_PER_RESULT: usize = 1000;

/// Answers each property at each value of its constants.
pub fn check(model: &Model, properties: &[Property], options: &CheckOptions, context: &Context) -> Result<Checked> {
    model.require_learned()?;
    if options.uncertainty {
        uncertainty::require_counts(model)?;
    }
    for name in options.constants.names() {
        if !properties.iter().flat_map(Property::constants).any(|used| used.text == name) {
            context.note(format!("no property uses the constant {name}"));
        }
    }
    // Every property is resolved before any is checked, so that a typing mistake shows at once.
    let (mut resolver, is_chain) = (Resolver::new(model), !model.has_choices());
    let (mut sweeps, mut bytes) = (Vec::new(), 0);
    for property in properties {
        let used = property.constants();
        let constants = options.constants.combinations(|name| used.iter().any(|it| it.text == name));
        let questions = constants.iter().map(|constants| {
            let question = Question::resolve(property, constants, &mut resolver)?;
            bytes += BYTES_PER_RESULT + property.text().len() + 3 * question.bytes();
            context.afford(bytes as f64, "asking so many questions at once").map(|()| question)
        });
        let asked =
            questions.collect::<Result<Vec<_>>>().and_then(|questions| directed(model, is_chain, questions, options));
        let asked = asked.and_then(|directions| match options.against {
            Some(_) => against::require_testable(model, &directions[0]).map(|()| directions),
            None => Ok(directions),
        });
        sweeps.push((property, constants, asked.map_err(|error| property.locate(error))?));
    }
    let mut checked = Checked::default();
    if options.strategy {
        require_one_extreme(model, sweeps.iter().flat_map(|sweep| sweep.2.iter().flatten()).count(), options)?;
    }
    for (property, constants, directions) in sweeps {
        let answers = directions.iter().map(|questions| {
            if !options.strategy {
                return answer_knowing(model, is_chain, questions, options, context);
            }
            let (answer, strategy) = context.install(|| exact::strategy(model, &questions[0], options, context))?;
            checked.strategy = Some(Strategy { property: property.text().into(), ..strategy });
            Ok(vec![answer])
        });
        let (answers, answered) = match answers.collect::<Result<Vec<_>>>() {
            // One property that is too large must not cost the others their results.
            Err(error) if error.kind() == ErrorKind::Limit && properties.len() > 1 => {
                let unknown =
                    |questions: &Vec<Question>| questions.iter().map(|it| Answer::unknown(it, &error)).collect();
                (directions.iter().map(unknown).collect(), false)
            }
            answers => (answers.map_err(|error| property.locate(error))?, true),
        };
        let first = checked.results.len();
        for (index, constants) in constants.into_iter().enumerate() {
            let each = directions.iter().zip(&answers).map(|(questions, answers)| (&questions[index], &answers[index]));
            let judged = each.map(|(question, answer)| (question.verdict(answer.lower, answer.upper), answer));
            let worst = judged.min_by_key(|&(verdict, _)| verdict.map_or(1, |holds| 2 * u8::from(holds)));
            let (verdict, answer) = worst.expect("each property is asked in at least one direction");
            checked.results.push(CheckResult {
                name: property.name.clone(),
                property: property.text().into(),
                constants,
                engine: answer.engine,
                value: answer.value,
                lower: answer.lower,
                upper: answer.upper,
                confidence: answer.confidence,
                holds: property.threshold.map(|_| verdict),
                guessed: Some(answer.guessed).filter(|&guessed| guessed > 0.0),
                shortfall: answer.shortfall.clone(),
                runs: answer.runs,
                approximate: answer.approximate,
                data_interval: None,
                against: None,
            });
        }
        if answered {
            weigh_data(model, &directions, options, &mut checked.results[first..], context)?;
        }
        remark(property, &checked.results[first..], context);
    }
    Ok(checked)
}

/// The questions of one property, once for each extreme that must be found: two only for `P=p` on an MDP.
fn directed(
    model: &Model,
    is_chain: bool,
    questions: Vec<Question>,
    options: &CheckOptions,
) -> Result<Vec<Vec<Question>>> {
    let Some(first) = questions.first() else { return Ok(vec![questions]) };
    let extremes: &[_] = match (first.extreme, first.threshold) {
        _ if options.follow.is_some() || is_chain => &[None],
        _ if matches!(first.measure, Measure::LongRun(_)) => return model.require_chain("`S`").map(|()| Vec::new()),
        (Some(_), _) => &[first.extreme],
        (None, Some((Comparison::AtLeast | Comparison::Greater, _))) => &[Some(Extreme::Min)],
        (None, Some((Comparison::AtMost | Comparison::Less, _))) => &[Some(Extreme::Max)],
        (None, Some(_)) => &[Some(Extreme::Min), Some(Extreme::Max)],
        (None, None) => {
            let letter = if matches!(first.measure, Measure::Steps(_)) { 'T' } else { 'P' };
            return Err(Error::input(format!("the model is an MDP, so `{letter}=?` has no single value")).help(
                format!("ask for `{letter}min=?` or `{letter}max=?`, the least and the most over all schedulers"),
            ));
        }
    };
    let towards = |&extreme| questions.iter().map(|question| Question { extreme, ..question.clone() }).collect();
    Ok(extremes.iter().map(towards).collect())
}

fn require_one_extreme(model: &Model, questions: usize, options: &CheckOptions) -> Result<()> {
    let (fault, remedy) = match () {
        () if !model.has_choices() => {
            ("the model has no choices to make", "a strategy needs an MDP: one with `choose` rows")
        }
        () if options.follow.is_some() => {
            ("a strategy that is followed leaves no choices", "drop --strategy or --follow")
        }
        () if options.engine == Engine::Simulate => {
            ("strategies are not found by simulation", "drop --engine simulate")
        }
        () if questions != 1 => ("a strategy is for one extreme", "ask one Pmin, Pmax, Tmin or Tmax, with no sweep"),
        () => return Ok(()),
    };
    Err(Error::input(fault).at("--strategy").help(remedy))
}

/// Adds to the results of one property what the data says of them, as far as `options` asks.
fn weigh_data(
    model: &Model,
    directions: &[Vec<Question>],
    options: &CheckOptions,
    results: &mut [CheckResult],
    context: &Context,
) -> Result<()> {
    for questions in directions.iter().filter(|_| options.uncertainty) {
        let ranges =
            context.install(|| uncertainty::data_intervals(model, questions, options, results[0].engine, context))?;
        for (result, [low, high]) in results.iter_mut().zip(ranges) {
            let [least, most] = result.data_interval.unwrap_or([result.value; 2]);
            result.data_interval = Some([low.min(least), high.max(most)]);
        }
    }
    if let Some(observations) = &options.against {
        let tests =
            context.install(|| against::test(model, &directions[0], observations, options.sampling.seed, context))?;
        if tests.contains(&None) {
            context.note(format!(
                "{}: where no fit is given, the data or the model has no whole window that meets the condition",
                results[0].property
            ));
        }
        results.iter_mut().zip(tests).for_each(|(result, test)| result.against = test);
    }
    Ok(())
}

/// Says what the numbers of one property do not.
fn remark(property: &Property, results: &[CheckResult], context: &Context) {
    if let Some(most) = results.iter().filter_map(|result| result.guessed).reduce(f64::max) {
        let up_to = if results.len() > 1 { "up to " } else { "" };
        context.note(format!(
            "{} leans on guessed rows, which have no data behind them: a run takes one with probability {up_to}{most:.3e}",
            property.text()
        ));
    }
    if results.iter().all(|it| it.runs.is_some() && it.value == 0.0 && it.holds.is_none() && it.shortfall.is_none()) {
        let advice = "only the upper bound says how rare it is; --relative-error 0.1 looks closer";
        context.note(format!("{} held in no run: {advice}", property.text()));
    }
    if let Some(shortfall) = results.iter().find_map(|result| result.shortfall.as_ref()) {
        context.note(format!("{}: {shortfall}", property.text()));
    }
}
