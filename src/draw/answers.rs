//! Pictures of a check's sweeps and single values.

use indexmap::IndexMap;
use itertools::Itertools;

use super::Picture;
use super::canvas::{COLOURS, Canvas, FAINT, INK, MUTED, Pen, Style, TEXT, colour, shortened, tint};
use super::chart::{Curve, Sample, bands, with_legend};
use crate::check::{CheckResult, Checked};
use crate::model::summary::brief;

/// The most single values that are drawn.
const BARS: usize = 40;
const FIT: (&str, &str) = (
    "The model against the data",
    "Rings are the share of windows observed; the rest is what the model expects, with its 95% range.",
);

/// The value, with its bounds widened to what the training data allows.
fn answer(result: &CheckResult) -> Option<Sample> {
    let [low, high] = result.data_interval.unwrap_or([result.value; 2]);
    let (lower, upper) = (result.lower.min(low), result.upper.max(high));
    (!result.value.is_nan()).then_some(Sample { x: 0.0, value: result.value, lower, upper })
}

/// The share of windows that the model expects, with its range.
fn expected(result: &CheckResult) -> Option<Sample> {
    result.against.as_ref().map(|it| Sample { x: 0.0, value: it.expected, lower: it.range[0], upper: it.range[1] })
}

fn observed(result: &CheckResult) -> Option<Sample> {
    result.against.as_ref().map(|it| Sample { x: 0.0, value: it.observed, lower: it.observed, upper: it.observed })
}

fn name(result: &CheckResult, but: Option<&str>) -> String {
    let constants = result.constants.iter().filter(|(name, _)| Some(name.as_str()) != but);
    let constants = constants.map(|(name, value)| format!(", {name}={value}"));
    format!("{}{}", result.name.as_ref().unwrap_or(&result.property), constants.format(""))
}

/// The results of each property, with the constant that takes the most values, if one takes several.
fn by_property(checked: &Checked) -> impl Iterator<Item = (Option<&str>, &[CheckResult])> {
    checked.results.chunk_by(|a, b| a.property == b.property && a.name == b.name).map(|results| {
        let count = |name: &String| results.iter().map(|result| result.constants.get(name)).unique().count();
        let widest = results[0].constants.keys().map(|name| (name.as_str(), count(name))).max_by_key(|pair| pair.1);
        (widest.filter(|pair| pair.1 > 1).map(|pair| pair.0), results)
    })
}

/// The curves over one constant.
pub struct Sweep<'a> {
    pub constant: &'a str,
    /// The results on each curve, by its name.
    results: IndexMap<String, Vec<&'a CheckResult>>,
}

/// The sweeps of `checked`. Expected steps keep apart from probabilities.
pub fn sweeps(checked: &Checked) -> impl Iterator<Item = Sweep<'_>> {
    let mut charts: IndexMap<(&str, bool), IndexMap<String, Vec<&CheckResult>>> = IndexMap::new();
    for (constant, results) in by_property(checked).filter_map(|(constant, results)| Some((constant?, results))) {
        let curves = charts.entry((constant, is_steps(&results[0]))).or_default();
        results.iter().for_each(|result| curves.entry(name(result, Some(constant))).or_default().push(result));
    }
    charts.into_iter().map(|((constant, _), results)| Sweep { constant, results })
}

fn is_steps(result: &CheckResult) -> bool {
    result.property.starts_with('T')
}

impl Sweep<'_> {
    /// The first curves, through one `sample` of each result.
    fn curves(&self, sample: fn(&CheckResult) -> Option<Sample>) -> Vec<Curve> {
        let placed =
            |result: &&CheckResult| Some(Sample { x: result.constants[self.constant] as f64, ..sample(result)? });
        let first = self.results.iter().take(COLOURS.len()).enumerate();
        first.map(|(hue, (name, results))| Curve::new(name, hue, results.iter().filter_map(placed))).collect()
    }

    pub fn answers(&self) -> Vec<Curve> {
        self.curves(answer)
    }

    fn chart(&self) -> Picture {
        let (mut curves, all) = (self.answers(), || self.results.values().flatten());
        let mut remark = match all().any(|result| result.data_interval.is_some()) {
            true => "The bands are the 95% range that the training data allows. ".into(),
            false => bands(all().find_map(|result| result.confidence)),
        };
        if self.results.len() > curves.len() {
            remark += &format!("The first {} of {} curves.", curves.len(), self.results.len());
        }
        let title = match (&mut curves[..], all().map(|result| &result.property).all_equal_value()) {
            ([only], _) => std::mem::take(&mut only.name),
            (_, Ok(property)) => property.clone(),
            _ => format!("Answers as {} varies", self.constant),
        };
        Picture::new(&title, &remark, &with_legend(&curves, self.constant))
    }

    fn fit(&self) -> Option<Picture> {
        let dots = self.curves(observed).into_iter().map(|it| Curve { name: String::new(), observed: true, ..it });
        let curves = self.curves(expected).into_iter().chain(dots).filter(|it| !it.samples.is_empty()).collect_vec();
        (!curves.is_empty()).then(|| Picture::new(FIT.0, FIT.1, &with_legend(&curves, self.constant)))
    }
}

/// The results that are part of no sweep.
fn singles(checked: &Checked) -> impl Iterator<Item = &CheckResult> {
    by_property(checked).filter(|(constant, _)| constant.is_none()).flat_map(|(_, results)| results)
}

/// One `sample` of each result as a bar, with a line for its bounds. With `fit`, a ring marks what was observed.
fn bars(checked: &Checked, fit: bool) -> Option<Picture> {
    let sample = if fit { expected } else { answer };
    let rows = singles(checked).filter_map(|result| Some((result, sample(result)?))).collect_vec();
    let steps = rows.iter().filter(|(result, _)| is_steps(result)).map(|(_, it)| it.upper).filter(|it| it.is_finite());
    let (length, most_steps, mut canvas) = (420.0, steps.fold(1.0, f64::max), Canvas::default());
    for (row, &(result, Sample { value, lower, upper, .. })) in rows.iter().take(BARS).enumerate() {
        let x = |value: f64| length * (value / if is_steps(result) { most_steps } else { 1.0 }).min(1.0);
        let (y, hue) = (46.0 * row as f64, colour(is_steps(result).into()));
        canvas.text((0.0, y - 18.0), &shortened(&name(result, None), 90), TEXT);
        canvas.rectangle((length / 2.0, y), (length, 14.0), 2.0, FAINT, "none");
        canvas.rectangle((x(value) / 2.0, y), (x(value), 14.0), 2.0, &tint(hue, 0.8), "none");
        canvas.line(&[(x(lower), y), (x(upper), y)], Pen::new(INK, 2.0));
        let seen = observed(result).filter(|_| fit).inspect(|seen| canvas.dot((x(seen.value), y), 4.5, "#fff", INK));
        let caption =
            seen.map_or(result.to_string(), |it| format!("observed {}, expected {}", brief(it.value), brief(value)));
        canvas.text((length + 10.0, y), &caption, Style { colour: MUTED, ..TEXT });
    }
    let (title, remark) = if fit { FIT } else { ("Answers", "") };
    let cut = if rows.len() > BARS { format!("The first {BARS} of {}. ", rows.len()) } else { String::new() };
    (!rows.is_empty()).then(|| Picture::new(title, &(cut + remark), &canvas))
}

/// A chart for each sweep.
pub fn charts(checked: &Checked) -> impl Iterator<Item = Picture> {
    sweeps(checked).map(|sweep| sweep.chart())
}

/// What the model expects beside what was observed, for all results that were tested against data.
pub fn fits(checked: &Checked) -> impl Iterator<Item = Picture> {
    sweeps(checked).filter_map(|sweep| sweep.fit()).chain(bars(checked, true))
}

impl Picture {
    /// The sweeps as curves and the other answers as bars, and then their fit to any data.
    pub fn of_check(checked: &Checked) -> Self {
        Self::gathered(&charts(checked).chain(bars(checked, false)).chain(fits(checked)).collect_vec())
    }
}
