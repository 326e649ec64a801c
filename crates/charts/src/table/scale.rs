//! Fractions for daemons that read only integers.
//!
//! The value is sent times a power of ten, and the dimension's divisor undoes that.

use gleaner_wire::chart::Algorithm;

use super::Style;

/// The power of ten by which a value is multiplied before it is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Scale(i8);

/// The scale at the start, and the size of each change.
const STEP: i8 = 3;
/// A little under the largest `i64`.
const TOO_LARGE: f64 = 9e18;
/// The daemon stores about seven digits, so a finer scale gains nothing above this.
const PRECISE_ENOUGH: f64 = 1e6;

impl Scale {
    pub(super) const UNCHOSEN: Self = Self(i8::MIN);

    /// The scale for `value`, which is this one for as long as it serves.
    ///
    /// A counter's scale never gets finer, since the daemon would draw the jump as a spike. A coarser one costs it
    /// a single sample.
    pub(super) fn fitted(self, style: Style, value: f64) -> Self {
        let room = |factor: i32| (i32::MAX / factor.saturating_abs()).ilog10() as i8;
        let (coarsest, finest) = (-room(style.multiplier), room(style.divisor));
        let mut scale = if self == Self::UNCHOSEN { Self(STEP.min(finest)) } else { self };
        if !value.is_finite() {
            return scale;
        }
        while scale.0 > coarsest && scale.apply(value).abs() >= TOO_LARGE {
            scale.0 = (scale.0 - STEP).max(coarsest);
        }
        let loses_digits =
            |scaled: f64| scaled.abs() < PRECISE_ENOUGH && (scaled - scaled.round()).abs() > scaled.abs() * 1e-9;
        while style.algorithm == Algorithm::Absolute && scale.0 < finest && loses_digits(scale.apply(value)) {
            scale.0 = (scale.0 + STEP).min(finest);
        }
        scale
    }

    /// The multiplier and divisor that undo it.
    pub(super) fn factors(self, style: Style) -> (i32, i32) {
        match self {
            Self::UNCHOSEN => (style.multiplier, style.divisor),
            Self(power @ 0..) => (style.multiplier, style.divisor * 10_i32.pow(power.unsigned_abs().into())),
            Self(power) => (style.multiplier * 10_i32.pow(power.unsigned_abs().into()), style.divisor),
        }
    }

    /// What to send, unless even the coarsest scale cannot hold it.
    pub(super) fn integer(self, value: f64) -> Option<i64> {
        let scaled = self.apply(value).round();
        (scaled.abs() < TOO_LARGE).then_some(scaled as i64)
    }

    fn apply(self, value: f64) -> f64 {
        value * 10_f64.powi(self.0.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::Number;

    /// What is sent for each value in turn: the integer, the multiplier and the divisor.
    fn sent(style: Style, values: &[f64]) -> Vec<(Option<i64>, i32, i32)> {
        let mut scale = Scale::UNCHOSEN;
        let send = |&value| {
            scale = scale.fitted(style, value);
            let (multiplier, divisor) = scale.factors(style);
            (scale.integer(value), multiplier, divisor)
        };
        values.iter().map(send).collect()
    }

    #[test]
    fn a_gauge_keeps_its_digits_at_any_size() {
        let gauge = Style::new(Algorithm::Absolute, Number::Float);
        let want = [
            (Some(912_250), 1, 1000),
            (Some(12_500), 1, 1_000_000_000),
            (Some(2_000_000_000), 1, 1_000_000_000),
            (Some(18_000_000_000_000_000), 1000, 1),
            (Some(500), 1, 1000),
            (None, 1_000_000_000, 1),
        ];
        assert_eq!(sent(gauge, &[912.25, 0.0000125, 2.0, 1.8e19, 0.5, 1e300]), want);
    }

    #[test]
    fn a_counter_only_gets_coarser() {
        let counter = Style::new(Algorithm::Incremental, Number::Float);
        let want = [(Some(0), 1, 1000), (Some(10_000_000_000_000_000), 1, 1), (Some(2), 1, 1)];
        assert_eq!(sent(counter, &[0.0001, 1e16, 1.5]), want);
    }

    #[test]
    fn the_factors_stay_within_32_bits() {
        let style = Style::new(Algorithm::Absolute, Number::Float).scaled(i32::MIN, 100_000_000);
        assert_eq!(sent(style, &[0.25, 1e19]), [(Some(3), i32::MIN, 1_000_000_000), (None, i32::MIN, 100_000_000)]);
    }
}
