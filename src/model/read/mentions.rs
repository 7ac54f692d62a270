//! Names that a file mentions, each with its place, in twelve bytes beside their text.

use crate::syntax::Span;

#[derive(Default)]
pub struct Mentions {
    text: String,
    /// Where each name ends in `text`, and where it starts and ends in the file.
    places: Vec<[u32; 3]>,
}

impl Mentions {
    pub fn push(&mut self, name: &str, span: Span) {
        self.text += name;
        self.places.push([self.text.len(), span.start, span.end].map(|at| at as u32));
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, Span)> {
        let mut start = 0;
        self.places.iter().map(move |place| {
            let [end, from, to] = place.map(|at| at as usize);
            (&self.text[std::mem::replace(&mut start, end)..end], from..to)
        })
    }
}
