//! Views of a network that several tasks share: the light cone of a question, and the product state by state.

mod cone;
mod explicit;

pub use cone::{Cone, each_distinct_test};
pub use explicit::Explicit;
