//! A table of numbers as coloured squares.

use rustc_hash::FxHashMap;

use super::canvas::{CENTRED, Canvas, FAINT, INK, MUTED, Style, TEXT, colour, shortened, tint};

/// Up to this many rows and columns, the squares are large enough to hold their numbers.
const NUMBERED: usize = 14;

pub struct Matrix<'a> {
    pub rows: &'a [&'a str],
    pub columns: &'a [&'a str],
    /// The value at each row and column that has one.
    pub cells: &'a FxHashMap<(usize, usize), f64>,
    /// The size of a value that gets the full colour.
    pub scale: f64,
}

impl Matrix<'_> {
    fn fill(&self, value: f64) -> String {
        tint(colour(if value < 0.0 { 3 } else { 0 }), (value.abs() / self.scale).min(1.0))
    }

    pub fn draw(&self) -> Canvas {
        let numbered = self.rows.len().max(self.columns.len()) <= NUMBERED;
        let (side, size) = if numbered { (40.0, 12.0) } else { (16.0, 10.5) };
        let decimals = (2.0 - self.scale.log10().ceil()).clamp(2.0, 3.0) as usize;
        let mut canvas = Canvas::default();
        for (column, name) in self.columns.iter().enumerate() {
            let style = Style { size, turn: if numbered { -40.0 } else { -60.0 }, ..TEXT };
            canvas.text((column as f64 * side, -side / 2.0 - 8.0), &shortened(name, 28), style);
        }
        for (row, name) in self.rows.iter().enumerate() {
            let y = row as f64 * side;
            canvas.text((-side / 2.0 - 7.0, y), &shortened(name, 28), Style { size, anchor: "end", ..TEXT });
            for (column, other) in self.columns.iter().enumerate() {
                let at = (column as f64 * side, y);
                let Some(&value) = self.cells.get(&(row, column)).filter(|&&value| value != 0.0) else {
                    canvas.rectangle(at, (side, side), 0.0, "#fff", FAINT);
                    continue;
                };
                canvas.titled(&format!("{name} → {other}: {value:.6}"), |canvas| {
                    canvas.rectangle(at, (side, side), 0.0, &self.fill(value), FAINT);
                    if numbered {
                        let colour = if value.abs() > 0.65 * self.scale { "#fff" } else { INK };
                        canvas.text(at, &format!("{value:.decimals$}"), Style { size: 10.5, colour, ..CENTRED });
                    }
                });
            }
        }
        if !numbered {
            canvas.append(&self.key(), 14.0);
        }
        canvas
    }

    /// The colours, with the values at their ends.
    fn key(&self) -> Canvas {
        let (least, mut key) = (if self.cells.values().any(|&value| value < 0.0) { -10 } else { 0 }, Canvas::default());
        for tenth in least..=10 {
            key.rectangle(
                (f64::from(tenth) * 12.0, 0.0),
                (12.0, 12.0),
                0.0,
                &self.fill(f64::from(tenth) / 10.0 * self.scale),
                FAINT,
            );
        }
        for (tenth, offset, anchor) in [(f64::from(least), -12.0, "end"), (10.0, 12.0, "start")] {
            let text = format!("{:.3}", tenth / 10.0 * self.scale);
            key.text(
                (tenth * 12.0 + offset, 0.0),
                text.trim_end_matches('0').trim_end_matches('.'),
                Style { colour: MUTED, anchor, ..TEXT },
            );
        }
        key
    }
}
