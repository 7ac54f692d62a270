//! Cuts a large model file into pieces that are TOML on their own.
//!
//! A cut is chosen by the look of a line. If it falls within a string or a list, the piece before it does not parse.

use memchr::memmem;

use crate::syntax::Span;

/// A piece is cut off once it has this many bytes.
const PIECE_BYTES: usize = 1 << 16;

/// A stretch of the file.
#[derive(Clone)]
pub struct Cut {
    pub span: Span,
    /// It continues the table `[nodes]`, whose header it lacks.
    pub in_nodes: bool,
}

/// Whether `header` opens a whole template or node, and no part of one.
fn opens_item(header: &str) -> bool {
    let key = header.strip_prefix("[templates.").or_else(|| header.strip_prefix("[nodes."));
    key.and_then(|key| key.strip_suffix(']')).is_some_and(|key| {
        !key.contains('.') || key.strip_circumfix('"', '"').is_some_and(|quoted| !quoted.contains('"'))
    })
}

/// The pieces of `text`, in order. There is at least one.
pub fn cuts(text: &str) -> Vec<Cut> {
    let mut cuts = vec![Cut { span: 0..text.len(), in_nodes: false }];
    let mut start = 0;
    let mut cut = |start: &mut usize, at: usize, in_nodes| {
        cuts.last_mut().into_iter().for_each(|last| last.span.end = at);
        cuts.push(Cut { span: at..text.len(), in_nodes });
        *start = at;
    };
    let mut headers = memmem::find_iter(text.as_bytes(), "\n[").map(|feed| feed + 1).peekable();
    while let Some(at) = headers.next() {
        let table = &text[at..headers.peek().copied().unwrap_or(text.len())];
        let header = table.lines().next().unwrap_or_default().trim_end();
        if header == "[nodes]" && table.len() > PIECE_BYTES {
            cut(&mut start, at, false);
            for line in memchr::memchr_iter(b'\n', table.as_bytes()).map(|feed| at + feed + 1) {
                if line - start >= PIECE_BYTES && ["}\n", "}\r\n"].iter().any(|end| text[..line].ends_with(end)) {
                    cut(&mut start, line, true);
                }
            }
            cut(&mut start, at + table.len(), false);
        } else if at - start >= PIECE_BYTES && opens_item(header) {
            cut(&mut start, at, false);
        }
    }
    cuts
}
