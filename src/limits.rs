//! The stated limits. Input past one is refused at once; `docs/limits.md` lists them for users.

/// Nodes in a network.
pub const NODES: usize = 20_000_000;
/// States of one template.
pub const STATES: usize = 2_000_000;
/// Bytes of a model or properties file.
pub const TEXT_BYTES: u64 = 500_000_000;
/// Entries of a template's table of rows: its states times the inputs that it tells apart.
pub const LOOKUP_ENTRIES: usize = 1 << 26;
/// Levels of nesting in a formula.
pub const FORMULA_DEPTH: usize = 200;
/// Operators and atoms in a formula, with its labels written out.
pub const FORMULA_SIZE: usize = 1_000_000;
/// Temporal operators in a formula.
pub const OPERATORS: usize = 1000;
/// Those of them that have no step bound.
pub const UNBOUNDED_OPERATORS: usize = 64;
/// Obligations that one state of a formula's automaton can hold at once.
pub const PENDING_OBLIGATIONS: usize = 2500;
/// Nodes of the decision diagrams behind a formula's automaton.
pub const AUTOMATON_NODES: usize = 12_000_000;
/// The furthest step that a bounded formula can look at.
pub const STEPS: u32 = 5_000_000;
/// Connected nodes that an exact answer can depend on, after reduction.
pub const EXACT_NODES: usize = 2000;
/// Results of one `--const` sweep.
pub const SWEEP: usize = 100_000;
/// Runs of one simulation.
pub const RUNS: u64 = 1_000_000_000_000;
/// Values that one call of `influence` works out.
pub const INFLUENCES: usize = 20_000_000;
/// Threads.
pub const THREADS: usize = 1024;
/// Rows of a table of observations, skipped times included.
pub const TABLE_ROWS: usize = 1_000_000_000;
/// Bytes of one row of a table.
pub const ROW_BYTES: usize = 1 << 27;
/// Bytes of a name in a table.
pub const NAME_BYTES: usize = 100_000;
/// Distinct outputs in a table.
pub const OUTPUTS: usize = 60_000;
/// Distinct numbers that a node may show without bins or `--categories`.
pub const UNBINNED: usize = 20;
/// Bytes that a compressed table may always unpack to, and the most that it may.
pub const UNPACKED_BYTES: [u64; 2] = [100_000_000, 16_000_000_000];
/// Between those two, how many times its size a compressed table may unpack to.
pub const PACKING_RATIO: u64 = 400;
/// Bytes that a workbook may unpack to: all of it is held in memory.
pub const WORKBOOK_BYTES: u64 = 1_000_000_000;
/// States of a product that is exported state by state.
pub const EXPLICIT_STATES: usize = 2_000_000;
/// Transitions of an exported product or template.
pub const EXPLICIT_TRANSITIONS: usize = 100_000_000;
/// Bytes of an exported property.
pub const TRANSLATION_BYTES: usize = 1_000_000;
/// Steps that one template is learned from: its nodes times the rows.
pub const TRAINING_STEPS: usize = 2_000_000_000;
/// Edges of a template while it is learned: its states times its inputs times its outputs.
pub const LEARNED_EDGES: usize = 1 << 25;
/// Regimes of a learned driver.
pub const REGIMES: usize = 32;
/// Nodes among which `--find-inputs` looks for sources.
pub const UNWIRED_NODES: usize = 20_000;
