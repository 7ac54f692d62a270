//! Pictures of a check's sweeps and single values.

use indexmap::IndexMap;
use itertools::Itertools;

use super::Picture;
use super::canvas::{COLOURS, Canvas, FAINT, INK, MUTED, Pen, Style, TEXT, colour, shortened, tint};
use super::chart::{Curve, Sample, bands, with_legend};
use crate::check::{CheckResult, Checked};

/// The most single values that are drawn.
const BARS: usize = 40;

fn sample(x: f64, result: &CheckResult) -> Sample {
    Sample { x, value: result.value, lower: result.lower, upper: result.upper }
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

/// The curves of the sweeps, gathered by the constant that they run over. Expected steps keep apart from probabilities.
pub(super) fn sweeps(checked: &Checked) -> Vec<(String, Vec<Curve>)> {
    let mut charts: IndexMap<(&str, bool), IndexMap<String, Vec<&CheckResult>>> = IndexMap::new();
    for (constant, results) in by_property(checked).filter_map(|(constant, results)| Some((constant?, results))) {
        let curves = charts.entry((constant, results[0].property.starts_with('T'))).or_default();
        results.iter().for_each(|result| curves.entry(name(result, Some(constant))).or_default().push(result));
    }
    let chart = |((constant, _), curves): ((&str, bool), IndexMap<String, Vec<&CheckResult>>)| {
        let curves = curves.iter().enumerate().map(|(hue, (name, results))| {
            Curve::new(name, hue, results.iter().map(|result| sample(result.constants[constant] as f64, result)))
        });
        (constant.into(), curves.collect())
    };
    charts.into_iter().map(chart).collect()
}

/// Single values as bars, with a line for their bounds.
fn bars(results: &[&CheckResult]) -> Picture {
    let (length, mut canvas) = (420.0, Canvas::default());
    let steps = results.iter().filter(|it| it.property.starts_with('T')).map(|it| it.upper).filter(|it| it.is_finite());
    let most_steps = steps.fold(1.0, f64::max);
    for (row, result) in results.iter().take(BARS).enumerate() {
        let is_steps = result.property.starts_with('T');
        let x = |value: f64| length * (value / if is_steps { most_steps } else { 1.0 }).min(1.0);
        let (y, hue) = (46.0 * row as f64, colour(is_steps.into()));
        canvas.text((0.0, y - 18.0), &shortened(&name(result, None), 90), TEXT);
        canvas.rectangle((length / 2.0, y), (length, 14.0), 2.0, FAINT, "none");
        canvas.rectangle((x(result.value) / 2.0, y), (x(result.value), 14.0), 2.0, &tint(hue, 0.8), "none");
        canvas.line(&[(x(result.lower), y), (x(result.upper), y)], Pen::new(INK, 2.0));
        canvas.text(
            (length + 10.0, y),
            result.to_string().lines().next().unwrap_or(""),
            Style { colour: MUTED, ..TEXT },
        );
    }
    let remark = if results.len() > BARS { format!("The first {BARS} of {}.", results.len()) } else { String::new() };
    Picture::new("Answers", &remark, &canvas)
}

impl Picture {
    /// A chart for each constant that `checked` sweeps.
    pub fn of_sweeps(checked: &Checked) -> Vec<Self> {
        let confidence = checked.results.iter().find_map(|result| result.confidence);
        let chart = |(constant, mut curves): (String, Vec<Curve>)| {
            let (count, mut remark) = (curves.iter().map(|curve| curve.hue + 1).max().unwrap_or(0), bands(confidence));
            if count > COLOURS.len() {
                curves.retain(|curve| curve.hue < COLOURS.len());
                remark += &format!("The first {} of {count} curves. ", COLOURS.len());
            }
            let title =
                if count == 1 { std::mem::take(&mut curves[0].name) } else { format!("Answers as {constant} varies") };
            Self::new(&title, &remark, &with_legend(&curves, &constant))
        };
        sweeps(checked).into_iter().map(chart).collect()
    }

    /// The sweeps as curves, and the other answers as bars.
    pub fn of_check(checked: &Checked) -> Self {
        let single =
            by_property(checked).filter(|(constant, _)| constant.is_none()).flat_map(|pair| pair.1).collect_vec();
        let mut pictures = Self::of_sweeps(checked);
        pictures.extend((!single.is_empty()).then(|| bars(&single)));
        Self::gathered(&pictures)
    }
}
