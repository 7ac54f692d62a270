//! Draws runs of a chain: the one stepping kernel, and [`simulate`] on top of it.
//!
//! A [`Program`] is a network compiled once. A [`Batch`] steps 64 of its runs with each vector instruction, and
//! [`Probes`] read conditions off it. Batches are numbered, and each draws from its own [`Stream`], so they may be
//! played in any order and anywhere.

mod batch;
mod lanes;
mod probes;
mod program;
mod runs;
mod stream;
mod table;
mod tape;
mod write;

pub use batch::{Altered, Batch, Ripple};
pub use lanes::{LANES, Lanes, count_lanes, each_lane, first_lanes};
pub use probes::{Probes, Readings};
pub use program::Program;
pub use runs::{Length, SimulateOptions, Simulated, simulate};
pub use stream::Stream;
pub use tape::Tape;
pub use write::simulate_to;
