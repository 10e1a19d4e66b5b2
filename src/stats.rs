//! Means, percentiles and 95% intervals. Sums run in session order, so threads change no bit of them.

use serde::Serialize;

/// Student's t at 97.5% for 1 to 9 degrees of freedom.
const SMALL_SAMPLE_T: [f64; 9] = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262];
const NORMAL_QUANTILE: f64 = 1.96;
/// A few sessions cost many times the median. This is about the skewness of a log-normal distribution whose
/// 95th percentile is four times its median, as that of sessions' lengths roughly is.
const SESSION_SKEWNESS: f64 = 4.0;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Stat {
    pub mean: f64,
    pub p50: f64,
    pub p95: f64,
    /// Half the width of the mean's 95% interval.
    pub margin: f64,
}

/// A mean and its 95% interval.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Estimate {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

/// The least and the greatest of some figures.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Range {
    pub low: f64,
    pub high: f64,
}

/// Two options' figures for the same sessions or tasks, wherever both have one.
pub struct Pairs(Vec<(f64, f64)>);

impl Range {
    /// None if there are no values.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let points = values.into_iter().map(|value| Self { low: value, high: value });
        points.reduce(|a, b| Self { low: a.low.min(b.low), high: a.high.max(b.high) })
    }
}

impl Pairs {
    pub fn of(own: impl Iterator<Item = Option<f64>>, other: impl Iterator<Item = Option<f64>>) -> Self {
        Self(own.zip(other).filter_map(|(own, other)| own.zip(other)).collect())
    }

    /// Each of the first option's figures less the other's.
    pub fn gaps(&self) -> Vec<f64> {
        self.0.iter().map(|(own, other)| own - other).collect()
    }

    /// The first option's total as a multiple of the other's. None if that is zero.
    pub fn ratio(&self) -> Option<f64> {
        let (own, other) = self.0.iter().fold((0.0, 0.0), |sums, pair| (sums.0 + pair.0, sums.1 + pair.1));
        (other > 0.0).then(|| own / other)
    }

    pub fn mean_of_other(&self) -> f64 {
        self.0.iter().map(|(_, other)| other).sum::<f64>() / self.0.len() as f64
    }

    /// A few recorded sessions differ so much in size that an interval in dollars can hide a saving that
    /// every one of them shows. As a share of each session, it is plain.
    pub fn agree_in_proportion(&self) -> bool {
        let sign = self.gaps().iter().sum::<f64>().signum();
        let changed = self.0.iter().filter(|(own, other)| own != other);
        let shares: Vec<f64> = changed.map(|(own, other)| (own - other) / (own + other) * sign).collect();
        let all_agree = !shares.is_empty() && shares.iter().all(|share| *share > 0.0);
        all_agree || Estimate::student(shares.into_iter()).low > 0.0
    }
}

/// The item whose figure is nearest to the mean of them all, and the first of several that are as near.
pub fn nearest_to_mean<T>(items: &[T], figure: impl Fn(&T) -> f64) -> Option<&T> {
    let mean = items.iter().map(&figure).sum::<f64>() / items.len() as f64;
    items.iter().min_by(|a, b| (figure(a) - mean).abs().total_cmp(&(figure(b) - mean).abs()))
}

/// The mean of each column over the rows in which every column has a figure. None if there is no such row.
pub fn comparable_means<C: Iterator<Item = Option<f64>>>(columns: impl Iterator<Item = C> + Clone) -> Vec<Option<f64>> {
    let mut lacking = foldhash::HashSet::default();
    columns
        .clone()
        .for_each(|column| lacking.extend(column.enumerate().filter(|(_, cell)| cell.is_none()).map(|(row, _)| row)));
    let mean = |column: C| {
        let kept = column.enumerate().filter(|(row, _)| !lacking.contains(row)).filter_map(|(_, cell)| cell);
        let (sum, count) = kept.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
        (count > 0.0).then(|| sum / count)
    };
    columns.map(mean).collect()
}

impl Stat {
    /// The figures of several samples as one population. Each has its share of it, and `mean` is that of the whole.
    pub fn new(mean: Estimate, mut samples: Vec<(Vec<f64>, f64)>) -> Self {
        let (mean, margin) = (mean.mean, mean.margin());
        if let [(values, _)] = &mut samples[..] {
            return Self { mean, margin, p50: percentile(values, 50), p95: percentile(values, 95) };
        }
        let mut weighted: Vec<(f64, f64)> = Vec::new();
        for (values, share) in &samples {
            weighted.extend(values.iter().map(|value| (*value, share / values.len() as f64)));
        }
        weighted.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self { mean, margin, p50: weighted_quantile(&weighted, 0.5), p95: weighted_quantile(&weighted, 0.95) }
    }
}

impl Estimate {
    /// For figures of sessions. A small sample usually misses the rare costly ones, and so looks surer than
    /// it is. Student's interval is therefore widened by the first term of the Edgeworth expansion.
    pub fn of(values: impl ExactSizeIterator<Item = f64> + Clone) -> Self {
        let for_skew = SESSION_SKEWNESS * (2.0 * NORMAL_QUANTILE.powi(2) + 1.0) / (6.0 * (values.len() as f64).sqrt());
        Self::widened(values, for_skew)
    }

    /// The mean of `sample`, with an interval that takes the spread from `further` values of the same kind too.
    pub fn with_spread_of(sample: &[f64], further: &[f64]) -> Self {
        let own = Self::of(sample.iter().copied());
        if further.is_empty() {
            return own;
        }
        let all = [sample, further].concat();
        let times_fewer = all.len() as f64 / sample.len().max(1) as f64;
        Self::around(own.mean, Self::of(all.into_iter()).margin() * times_fewer.sqrt())
    }

    /// Student's interval, for values with no long tail.
    pub fn student(values: impl ExactSizeIterator<Item = f64> + Clone) -> Self {
        Self::widened(values, 0.0)
    }

    /// One value is taken as exact, as a script's is.
    fn widened(values: impl ExactSizeIterator<Item = f64> + Clone, more_standard_errors: f64) -> Self {
        let n = values.len();
        let mean = values.clone().sum::<f64>() / n.max(1) as f64 + 0.0;
        let freedom = n.saturating_sub(1);
        if freedom == 0 {
            return Self::around(mean, 0.0);
        }
        let variance = values.map(|value| (value - mean) * (value - mean)).sum::<f64>() / freedom as f64;
        Self::around(mean, (student_t(freedom) + more_standard_errors) * (variance / n as f64).sqrt())
    }

    fn around(mean: f64, margin: f64) -> Self {
        Self { mean, low: mean - margin, high: mean + margin }
    }

    /// The difference between the means of two independent samples.
    pub fn less(self, other: Self) -> Self {
        Self::around(self.mean - other.mean, self.margin().hypot(other.margin()))
    }

    /// The margins add up in full, since samples that were drawn with one seed err in the same direction.
    pub fn weighted_sum(terms: impl IntoIterator<Item = (Self, f64)>) -> Self {
        let add = |sum: Self, (term, weight): (Self, f64)| Self {
            mean: sum.mean + term.mean * weight,
            low: sum.low + term.low * weight,
            high: sum.high + term.high * weight,
        };
        terms.into_iter().fold(Self::default(), add)
    }

    pub fn margin(&self) -> f64 {
        (self.high - self.low) / 2.0
    }

    pub fn includes_zero(&self) -> bool {
        self.low <= 0.0 && 0.0 <= self.high
    }
}

/// At 97.5%. Beyond the table, the first terms of its expansion in 1/freedom are within 0.1%.
fn student_t(freedom: usize) -> f64 {
    let inverse = 1.0 / freedom as f64;
    let expansion = NORMAL_QUANTILE + 2.372 * inverse + 2.823 * inverse * inverse;
    SMALL_SAMPLE_T.get(freedom - 1).copied().unwrap_or(expansion)
}

/// `sorted` holds values and their weights, which add up to 1.
fn weighted_quantile(sorted: &[(f64, f64)], share: f64) -> f64 {
    let mut reached = 0.0;
    for (value, weight) in sorted {
        reached += weight;
        if reached >= share - 1e-9 {
            return *value;
        }
    }
    0.0
}

/// The nearest-rank percentile, which is always one of the values. Zero if there are none.
pub fn percentile(values: &mut [f64], percent: usize) -> f64 {
    let rank = (values.len() * percent).div_ceil(100).saturating_sub(1);
    if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(rank, f64::total_cmp).1 }
}

/// A sample's variance. One value has none.
pub fn variance(values: &[f64]) -> Option<f64> {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    (values.len() > 1).then(|| values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0))
}

/// The sum of the first figures over the sum of the second, such as dollars a request, where each pair is one
/// session's. The interval is that of the ratio's linear approximation.
pub fn ratio(pairs: impl ExactSizeIterator<Item = (f64, f64)> + Clone) -> Estimate {
    let (top, bottom) = pairs.clone().fold((0.0, 0.0), |sums, pair| (sums.0 + pair.0, sums.1 + pair.1));
    let (ratio, mean_bottom) = (top / bottom, bottom / pairs.len() as f64);
    Estimate::of(pairs.map(move |(top, bottom)| ratio + (top - ratio * bottom) / mean_bottom))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hand_worked_sample_has_its_interval_and_percentiles() {
        let values = vec![4.0, 2.0, 9.0, 5.0];
        let stat = Stat::new(Estimate::of(values.iter().copied()), vec![(values, 1.0)]);
        assert_eq!((stat.mean, stat.p50, stat.p95), (5.0, 4.0, 9.0));
        let student = Estimate::student([4.0, 2.0, 9.0, 5.0].into_iter());
        assert!((student.margin() - 3.182 * (26.0_f64 / 3.0 / 4.0).sqrt()).abs() < 1e-9);
        assert!(stat.margin > student.margin());
    }

    #[test]
    fn a_sample_counts_by_its_share_and_not_by_its_length() {
        let stat = Stat::new(Estimate::default(), vec![(vec![1.0; 90], 0.25), (vec![5.0; 2], 0.75)]);
        assert_eq!((stat.p50, stat.p95), (5.0, 5.0));
    }

    #[test]
    fn a_large_sample_is_near_the_normal_interval() {
        let estimate = Estimate::student((0..1000).map(|i| f64::from(i % 2) * 2.0 - 1.0));
        assert!((estimate.margin() - 1.9623 / 999_f64.sqrt()).abs() < 1e-4 && estimate.includes_zero());
    }
}
