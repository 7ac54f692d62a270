//! Curves with their bounds, on a pair of axes.

use itertools::Itertools;

use super::canvas::{CENTRED, Canvas, FAINT, MUTED, Pen, Point, Style, TEXT, colour};

/// The size of a full chart's frame.
pub const FRAME: Point = (620.0, 300.0);

/// A value at one place on the x-axis, and the range around it.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub x: f64,
    pub value: f64,
    pub lower: f64,
    pub upper: f64,
}

/// One line, through samples with finite values in the order of x.
#[derive(Clone, Debug)]
pub struct Curve {
    pub name: String,
    /// Curves with the same number have the same colour.
    pub hue: usize,
    pub samples: Vec<Sample>,
    /// It is data, not a result: only its points are drawn.
    pub observed: bool,
}

impl Curve {
    pub fn new(name: &str, hue: usize, samples: impl IntoIterator<Item = Sample>) -> Self {
        let finite = samples.into_iter().filter(|sample| sample.value.is_finite());
        Self {
            name: name.into(),
            hue,
            samples: finite.sorted_by(|a, b| a.x.total_cmp(&b.x)).collect(),
            observed: false,
        }
    }
}

/// A range of numbers with round ends and ticks.
pub struct Axis {
    pub least: f64,
    pub most: f64,
    step: f64,
}

impl Axis {
    fn new(values: impl Iterator<Item = f64>, ticks: f64, finest: f64) -> Self {
        let (least, most) = values.filter(|value| value.is_finite()).minmax().into_option().unwrap_or((0.0, 1.0));
        let rough = ((if most - least > 1e-300 { most - least } else { 1.0 }) / ticks).max(finest);
        let power = 10f64.powf(rough.log10().floor());
        let step =
            [1.0, 2.0, 5.0, 10.0].into_iter().map(|it| it * power).find(|&it| it >= 0.999 * rough).unwrap_or(rough);
        Self { least, most, step }
    }

    /// The axis of the places of `curves`, which are whole numbers.
    pub fn across(curves: &[Curve], ticks: f64) -> Self {
        let axis = Self::new(curves.iter().flat_map(|curve| &curve.samples).map(|sample| sample.x), ticks, 1.0);
        if axis.most > axis.least { axis } else { Self { least: axis.least - 1.0, most: axis.most + 1.0, ..axis } }
    }

    /// The axis of the values and bounds of `curves`. It includes 0.
    pub fn up(curves: &[Curve], ticks: f64) -> Self {
        let values = curves.iter().flat_map(|curve| &curve.samples).flat_map(|it| [it.value, it.lower, it.upper]);
        let Self { least, most, step } = Self::new(values.chain([0.0]), ticks, 0.0);
        let least = (least / step + 1e-6).floor() * step;
        Self { least, most: ((most / step - 1e-6).ceil() * step).max(least + step), step }
    }

    /// Where `value` lies, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        ((value - self.least) / (self.most - self.least)).clamp(0.0, 1.0)
    }

    /// A value with as many digits as the ticks need.
    pub fn spell(&self, value: f64) -> String {
        match self.step {
            _ if value == 0.0 => "0".into(),
            ..1e-4 => format!("{value:.1e}"),
            step => format!("{value:.*}", (-step.log10() - 1e-9).ceil().max(0.0) as usize),
        }
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        let [first, last] = [(self.least / self.step - 1e-6).ceil(), (self.most / self.step + 1e-6).floor()];
        (first as i64..=last as i64).map(|tick| tick as f64 * self.step)
    }
}

/// Draws `curves` in a frame of `size`, against the axis `up`.
pub fn draw(curves: &[Curve], up: &Axis, size: Point, x_name: &str) -> Canvas {
    let (across, mut canvas) = (Axis::across(curves, (size.0 / 60.0).max(4.0)), Canvas::default());
    let at = |x: f64, y: f64| (across.share(x) * size.0, (1.0 - up.share(y)) * size.1);
    let small = Style { size: 11.0, colour: MUTED, ..CENTRED };
    for tick in up.ticks() {
        let (_, y) = at(0.0, tick);
        canvas.line(&[(0.0, y), (size.0, y)], Pen::new(if tick == 0.0 { MUTED } else { FAINT }, 1.0));
        canvas.text((-8.0, y), &up.spell(tick), Style { anchor: "end", ..small });
    }
    for tick in across.ticks() {
        let (x, _) = at(tick, 0.0);
        canvas.line(&[(x, size.1), (x, size.1 + 4.0)], Pen::new(MUTED, 1.0));
        canvas.text((x, size.1 + 14.0), &across.spell(tick), small);
    }
    if !x_name.is_empty() {
        canvas.text((size.0 / 2.0, size.1 + 33.0), x_name, Style { anchor: "middle", ..TEXT });
    }
    for Curve { hue, samples, observed, .. } in curves {
        let hue = colour(*hue);
        let trace = |value: fn(&Sample) -> f64| outline(samples.iter().map(|sample| at(sample.x, value(sample))));
        let (line, lower, upper) = (trace(|it| it.value), trace(|it| it.lower), trace(|it| it.upper));
        if let ([low], [high]) = (&lower[..], &upper[..]) {
            canvas.line(&[*low, *high], Pen::new(hue, 1.5));
        } else if lower != upper {
            canvas.area(&lower.into_iter().chain(upper.into_iter().rev()).collect_vec(), hue, 0.2);
        }
        if *observed {
            line.iter().for_each(|&point| canvas.dot(point, 3.2, "#fff", hue));
        } else if !line.is_empty() {
            canvas.line(&line, Pen::new(hue, 2.0));
            line.iter()
                .filter(|_| line.len() as f64 <= size.0 / 20.0)
                .for_each(|&point| canvas.dot(point, 2.6, hue, "none"));
        }
    }
    canvas
}

/// Of the points that share a column of pixels, the highest and the lowest.
fn outline(points: impl Iterator<Item = Point>) -> Vec<Point> {
    let columns = points.chunk_by(|point| point.0.round() as i64);
    let extremes =
        columns.into_iter().filter_map(|(_, column)| column.minmax_by(|a, b| a.1.total_cmp(&b.1)).into_option());
    extremes.flat_map(|(a, b)| if a.0 <= b.0 { [a, b] } else { [b, a] }).dedup().collect()
}

/// What the bands mean, if there are any to see.
pub fn bands(confidence: Option<f64>) -> String {
    confidence.map_or(String::new(), |level| format!("Simulated; the bands hold at {}%. ", (level * 1e6).round() / 1e4))
}

/// `curves` at full size, with their names below.
pub fn with_legend(curves: &[Curve], x_name: &str) -> Canvas {
    let mut content = draw(curves, &Axis::up(curves, 6.0), FRAME, x_name);
    let named = curves.iter().filter(|curve| !curve.name.is_empty());
    content.append(&Canvas::legend(named.map(|curve| (&*curve.name, colour(curve.hue))), FRAME.0), 12.0);
    content
}
