//! A value with the bounds that enclose it.

#[derive(Clone, Copy, Debug)]
pub(super) struct Bounds {
    pub value: f64,
    pub lower: f64,
    pub upper: f64,
    /// The probability that a run takes a guessed row before its verdict.
    pub guessed: f64,
}

impl Bounds {
    pub fn exactly(value: f64) -> Self {
        Self { value, lower: value, upper: value, guessed: 0.0 }
    }

    pub fn between(lower: f64, upper: f64) -> Self {
        Self { value: lower.midpoint(upper), lower, upper, guessed: 0.0 }
    }

    /// A solver's `value`, with a relative `error` besides its rounding.
    pub fn around(value: f64, error: f64) -> Self {
        let error = error + 1e-13;
        Self { value, lower: value * (1.0 - error), upper: value * (1.0 + error), guessed: 0.0 }
    }

    fn map(self, change: impl Fn(f64) -> f64) -> Self {
        Self { value: change(self.value), lower: change(self.lower), upper: change(self.upper), ..self }
    }

    /// For a probability that is known not to be 0.
    pub fn above_zero(self) -> Self {
        self.map(|bound| bound.max(f64::from_bits(1)))
    }

    /// For a probability that is known not to be 1.
    pub fn below_one(self) -> Self {
        self.map(|bound| bound.min(1f64.next_down()))
    }

    pub fn strictly_inside(self) -> Self {
        self.above_zero().below_one()
    }

    pub fn is_within(self, tolerance: f64) -> bool {
        self.upper - self.lower <= tolerance * self.lower
    }

    /// The probability of an event given another, if `self` is that of both.
    pub fn given(self, other: Self) -> Self {
        let (value, lower, upper) = (self.value / other.value, self.lower / other.upper, self.upper / other.lower);
        Self { value, lower, upper, guessed: self.guessed.max(other.guessed) }.map(|bound| bound.min(1.0))
    }
}
