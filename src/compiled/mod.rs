//! What the engines share: the part of a network that a question depends on, in flat tables.

mod cone;
mod explicit;

pub use cone::Cone;
pub use explicit::Explicit;

pub use crate::logic::FOREVER;
