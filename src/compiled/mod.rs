//! What the engines share: the part of a network that a question depends on, in flat tables.

mod cone;

pub use cone::Cone;

pub use crate::logic::FOREVER;
