//! The few SVG shapes that all pictures are made of. Users' text enters only through [`Escaped`].

use std::fmt::{self, Display, Write};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use unicode_width::UnicodeWidthChar;

pub type Point = (f64, f64);

pub const INK: &str = "#1f2933";
pub const MUTED: &str = "#616e7c";
pub const FAINT: &str = "#e4e7eb";
/// Okabe and Ito's colours, which stay apart for colour-blind readers; a violet and a grey stand for their yellow and
/// black.
pub const COLOURS: [&str; 8] = ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#7a5cc7", "#7b8794"];

pub fn colour(index: usize) -> &'static str {
    COLOURS[index % COLOURS.len()]
}

/// `share` of the colour `hex`, and the rest white.
pub fn tint(hex: &str, share: f64) -> String {
    let channel = |at: usize| f64::from(u8::from_str_radix(&hex[at..at + 2], 16).unwrap_or(0));
    let [red, green, blue] = [1, 3, 5].map(|at| (255.0 - share * (255.0 - channel(at))).round() as u8);
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// Text as XML content or as an attribute's value.
pub struct Escaped<'a>(pub &'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            // XML has no way to write these at all.
            _ if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') => f.write_char(' '),
            _ => f.write_char(c),
        })
    }
}

/// The width of `text` in the widest of the fonts that a viewer may choose, near enough.
pub fn width(text: &str, size: f64) -> f64 {
    let em = |c: char| match c {
        'i' | 'j' | 'l' | 't' | 'f' | 'r' | 'I' | ' ' | '.' | ',' | ':' | '\'' | '(' | ')' => 0.35,
        'm' | 'w' | 'M' | 'W' | '<' | '>' | '=' | '…' => 0.9,
        'A'..='Z' => 0.7,
        _ if c.width() == Some(2) => 1.0,
        _ => 0.62,
    };
    size * text.chars().map(em).sum::<f64>()
}

/// `text`, cut to `most` characters.
pub fn shortened(text: &str, most: usize) -> String {
    if text.chars().count() <= most { text.into() } else { text.chars().take(most - 1).chain(['…']).collect() }
}

/// How a text is set.
#[derive(Clone, Copy)]
pub struct Style<'a> {
    pub size: f64,
    pub colour: &'a str,
    /// `start`, `middle` or `end`.
    pub anchor: &'a str,
    pub bold: bool,
    /// Degrees, clockwise.
    pub turn: f64,
    /// A white rim keeps it readable over lines.
    pub halo: bool,
}

pub const TEXT: Style = Style { size: 12.0, colour: INK, anchor: "start", bold: false, turn: 0.0, halo: false };
pub const CENTRED: Style = Style { anchor: "middle", ..TEXT };

/// SVG elements, and the box that they fill.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Canvas {
    pub body: String,
    /// The least and the greatest corner.
    bounds: Option<[Point; 2]>,
}

fn path(points: &[Point]) -> impl Display {
    points.iter().format_with(" ", |(x, y), f| f(&format_args!("{x:.1},{y:.1}")))
}

impl Canvas {
    fn add(&mut self, element: fmt::Arguments, corners: impl IntoIterator<Item = Point>) {
        _ = writeln!(self.body, "{element}");
        for (x, y) in corners {
            let [least, most] = self.bounds.unwrap_or([(x, y); 2]);
            self.bounds = Some([(least.0.min(x), least.1.min(y)), (most.0.max(x), most.1.max(y))]);
        }
    }

    pub fn size(&self) -> Point {
        self.bounds.map_or((0.0, 0.0), |[least, most]| (most.0 - least.0, most.1 - least.1))
    }

    /// Draws `other` with its top left corner at `(x, y)`.
    pub fn place(&mut self, other: &Self, (x, y): Point) {
        let Some([least, _]) = other.bounds else { return };
        let (shift, size) = ((x - least.0, y - least.1), other.size());
        let corners = [(x, y), (x + size.0, y + size.1)];
        self.add(
            format_args!("<g transform=\"translate({:.1} {:.1})\">\n{}</g>", shift.0, shift.1, other.body),
            corners,
        );
    }

    /// Draws `other` at the left, `gap` below all that is here.
    pub fn append(&mut self, other: &Self, gap: f64) {
        self.place(other, self.bounds.map_or((0.0, 0.0), |[least, most]| (least.0, most.1 + gap)));
    }

    /// Gives what `draw` draws a tooltip.
    pub fn titled(&mut self, tooltip: &str, draw: impl FnOnce(&mut Self)) {
        _ = write!(self.body, "<g><title>{}</title>", Escaped(tooltip));
        draw(self);
        self.body.push_str("</g>");
    }

    /// Text whose middle is at the height `y`.
    pub fn text(&mut self, (x, y): Point, text: &str, style: Style) {
        let Style { size, colour, anchor, bold, turn, halo } = style;
        let length = width(text, size) * if bold { 1.12 } else { 1.0 };
        let start = length * ["start", "middle", "end"].iter().position(|&it| it == anchor).unwrap_or(0) as f64 / -2.0;
        let (sin, cos) = turn.to_radians().sin_cos();
        let corners = [start, start + length].into_iter().cartesian_product([-0.6 * size, 0.6 * size]);
        let mut extra = String::from(if bold { " font-weight=\"bold\"" } else { "" });
        if turn != 0.0 {
            _ = write!(extra, " transform=\"rotate({turn} {x:.1} {y:.1})\"");
        }
        if halo {
            extra.push_str(" stroke=\"#fff\" stroke-width=\"4\" stroke-linejoin=\"round\" paint-order=\"stroke\"");
        }
        let (base, text) = (y + 0.35 * size, Escaped(text));
        self.add(
            format_args!(
                "<text x=\"{x:.1}\" y=\"{base:.1}\" font-size=\"{size}\" fill=\"{colour}\" text-anchor=\"{anchor}\"{extra}>{text}</text>"
            ),
            corners.map(|(along, across)| (x + along * cos - across * sin, y + along * sin + across * cos)),
        );
    }

    /// A rectangle around `(x, y)`, with rounded corners.
    pub fn rectangle(&mut self, (x, y): Point, (width, height): Point, radius: f64, fill: &str, stroke: &str) {
        let (x, y) = (x - width / 2.0, y - height / 2.0);
        let place =
            format_args!("x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height:.1}\" rx=\"{radius:.1}\"");
        self.add(
            format_args!("<rect {place} fill=\"{fill}\" stroke=\"{stroke}\"/>"),
            [(x, y), (x + width, y + height)],
        );
    }

    pub fn dot(&mut self, at: Point, radius: f64, fill: &str, stroke: &str) {
        self.rectangle(at, (2.0 * radius, 2.0 * radius), radius, fill, stroke);
    }

    pub fn area(&mut self, points: &[Point], fill: &str, opacity: f64) {
        let element = format_args!("<polygon points=\"{}\" fill=\"{fill}\" opacity=\"{opacity}\"/>", path(points));
        self.add(element, points.iter().copied());
    }

    fn stroke(&mut self, data: &str, points: &[Point], pen: Pen) {
        let Pen { colour, width, dashed } = pen;
        let dashes = if dashed { " stroke-dasharray=\"5 4\"" } else { "" };
        let element = format_args!(
            "<path d=\"{data}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"{width:.1}\" stroke-linejoin=\"round\"{dashes}/>"
        );
        self.add(element, points.iter().copied());
    }

    pub fn line(&mut self, points: &[Point], pen: Pen) {
        self.stroke(&format!("M{}", path(points)), points, pen);
    }

    /// A line with rounded bends, and a head at its end.
    pub fn arrow(&mut self, points: &[Point], pen: Pen) {
        let [first, .., tip] = *points else { return };
        let before = points[points.len() - 2];
        let length = 6.0 + 1.5 * pen.width;
        let (mut data, neck) = (format!("M{}", path(&[first])), toward(tip, before, length));
        for &[from, bend, to] in points.array_windows() {
            let [enter, leave] = [from, to].map(|end| toward(bend, end, (distance(bend, end) / 2.0).min(10.0)));
            _ = write!(data, " L{} Q{}", path(&[enter]), path(&[bend, leave]));
        }
        self.stroke(&format!("{data} L{}", path(&[toward(tip, before, length - 1.0)])), points, pen);
        let side = (0.4 * (tip.1 - neck.1), 0.4 * (neck.0 - tip.0));
        self.area(&[tip, (neck.0 + side.0, neck.1 + side.1), (neck.0 - side.0, neck.1 - side.1)], pen.colour, 1.0);
    }

    /// Names with their colours, in lines of about `room`.
    pub fn legend<'a>(entries: impl IntoIterator<Item = (&'a str, &'a str)>, room: f64) -> Self {
        let (mut legend, mut x, mut y) = (Self::default(), 0.0, 0.0);
        for (name, colour) in entries {
            let name = shortened(name, 80);
            let length = width(&name, TEXT.size) + 34.0;
            if x > 0.0 && x + length > room {
                (x, y) = (0.0, y + 19.0);
            }
            legend.dot((x + 5.0, y), 5.0, colour, "none");
            legend.text((x + 15.0, y), &name, TEXT);
            x += length;
        }
        legend
    }
}

/// How a line is drawn.
#[derive(Clone, Copy)]
pub struct Pen<'a> {
    pub colour: &'a str,
    pub width: f64,
    pub dashed: bool,
}

impl<'a> Pen<'a> {
    pub const fn new(colour: &'a str, width: f64) -> Self {
        Self { colour, width, dashed: false }
    }
}

pub fn distance(a: Point, b: Point) -> f64 {
    ((a.0 - b.0).powi(2) + (a.1 - b.1).powi(2)).sqrt()
}

/// The point `length` from `from` in the direction of `to`.
pub fn toward(from: Point, to: Point, length: f64) -> Point {
    let share = length / distance(from, to).max(1e-9);
    (from.0 + share * (to.0 - from.0), from.1 + share * (to.1 - from.1))
}

/// `parts` from left to right, in rows of about `room`.
pub fn shelves<'a>(parts: impl IntoIterator<Item = &'a Canvas>, room: f64, gap: f64) -> Canvas {
    let (mut all, mut x, mut y) = (Canvas::default(), 0.0, 0.0);
    for part in parts {
        if x > 0.0 && x + part.size().0 > room {
            (x, y) = (0.0, all.size().1 + gap);
        }
        all.place(part, (x, y));
        x += part.size().0 + gap;
    }
    all
}
