//! A sweep drawn in Braille dots, for the terminal.

use std::fmt::Write;

use super::answers::sweeps;
use super::chart::{Axis, Curve};
use crate::check::Checked;

/// The size of the drawing in characters, each of which has two dots across and four up.
const COLUMNS: usize = 60;
const ROWS: usize = 10;

/// The first few sweeps of `checked` that have enough points to show a shape; empty if there is none.
pub fn sketch(checked: &Checked) -> String {
    let mut text = String::new();
    for sweep in sweeps(checked) {
        for curve in sweep.answers().iter().filter(|curve| curve.samples.len() > 3).take(4) {
            _ = write!(text, "\n{}\n{}", curve.name, dots(curve, sweep.constant));
        }
    }
    text
}

fn dots(curve: &Curve, constant: &str) -> String {
    const BITS: [[u32; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];
    let curves = std::slice::from_ref(curve);
    let (across, up, mut cells) = (Axis::across(curves, 4.0), Axis::up(curves, 4.0), [[0; COLUMNS]; ROWS]);
    for pair in curve.samples.array_windows() {
        let [from, to] = pair.map(|it| {
            (across.share(it.x) * (2 * COLUMNS - 1) as f64, (1.0 - up.share(it.value)) * (4 * ROWS - 1) as f64)
        });
        let steps = (to.0 - from.0).abs().max((to.1 - from.1).abs()).ceil().max(1.0);
        for share in (0..=steps as u32).map(|step| f64::from(step) / steps) {
            let [x, y] =
                [from.0 + share * (to.0 - from.0), from.1 + share * (to.1 - from.1)].map(|it| it.round() as usize);
            cells[y / 4][x / 2] |= BITS[y % 4][x % 2];
        }
    }
    let (top, bottom) = (up.spell(up.most), up.spell(up.least));
    let (margin, mut text) = (2 + top.len().max(bottom.len()), String::new());
    for (row, cells) in cells.iter().enumerate() {
        let (label, rule) = match row {
            0 => (&*top, '┤'),
            _ if row == ROWS - 1 => (&*bottom, '┤'),
            _ => ("", '│'),
        };
        let line: String =
            cells.iter().map(|&bits| char::from_u32(0x2800 + bits).filter(|_| bits > 0).unwrap_or(' ')).collect();
        _ = writeln!(text, "{label:>margin$} {rule}{}", line.trim_end());
    }
    let [first, last] = [across.least, across.most].map(|end| format!("{constant}={end}"));
    let room = COLUMNS.saturating_sub(first.len());
    text + &format!("{:margin$} └{}\n{:margin$}  {first}{last:>room$}\n", "", "─".repeat(COLUMNS), "")
}
