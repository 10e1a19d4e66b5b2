//! Maps values to places along an axis, with round ticks.

use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;

#[derive(Debug, Clone, Copy)]
pub struct Scale {
    pub low: f64,
    pub high: f64,
    pub logarithmic: bool,
    /// The places of `low` and `high`.
    pub ends: (f64, f64),
}

impl Scale {
    /// A single value gets room around it.
    pub fn new(low: f64, high: f64, ends: (f64, f64)) -> Self {
        let (low, high) = if high > low { (low, high) } else { ((low - 1.0).max(low.min(0.0)), low + 1.0) };
        Self { low, high, logarithmic: false, ends }
    }

    pub fn place(&self, value: f64) -> f64 {
        let along = |value: f64| if self.logarithmic { value.ln() } else { value };
        self.ends.0
            + (self.ends.1 - self.ends.0) * (along(value) - along(self.low)) / (along(self.high) - along(self.low))
    }

    /// Ticks at least `spacing` apart.
    pub fn ticks(&self, spacing: f64) -> Vec<f64> {
        let most = ((self.ends.1 - self.ends.0).abs() / spacing).max(2.0) as usize + 1;
        if self.logarithmic {
            let powers = (0..10).map(|power| 10_f64.powi(power));
            return powers.filter(|tick| (self.low..=self.high).contains(tick)).collect();
        }
        RangedCoordf64::from(self.low..self.high).key_points(most)
    }
}

/// A round tick needs no cents.
pub fn tick_label(format: fn(f64) -> String, tick: f64) -> String {
    format(tick).trim_end_matches(".00").to_owned()
}

/// Moves labels that want these places at least `gap` apart, within `bounds`, keeping their order.
pub fn spread(wanted: &[f64], gap: f64, bounds: (f64, f64)) -> Vec<f64> {
    let mut order: Vec<usize> = (0..wanted.len()).collect();
    order.sort_by(|&a, &b| wanted[a].total_cmp(&wanted[b]));
    let mut places = wanted.to_vec();
    let mut floor = bounds.0;
    for &i in &order {
        places[i] = places[i].max(floor);
        floor = places[i] + gap;
    }
    let mut ceiling = bounds.1;
    for &i in order.iter().rev() {
        places[i] = places[i].min(ceiling);
        ceiling = places[i] - gap;
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_move_apart_and_stay_inside() {
        assert_eq!(spread(&[99.0, 10.0, 98.0], 15.0, (0.0, 100.0)), [100.0, 10.0, 85.0]);
    }
}
