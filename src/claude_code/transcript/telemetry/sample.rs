//! A fair sample of sessions. A few of them cost many times the median, so a sample by chance would often be far off.

use crate::stats::nearest_to_mean;

/// Sorts the sessions by cost, cuts them into `size` runs of one length, and takes from each the one that is nearest to
/// its mean. Each comes with the number that it stands for, and they are in the order of `sessions`.
pub fn by_cost(mut sessions: Vec<usize>, size: usize, usd: impl Fn(usize) -> f64) -> Vec<(usize, f64)> {
    let (all, size) = (sessions.len(), size.min(sessions.len()));
    sessions.sort_by(|a, b| usd(*a).total_cmp(&usd(*b)));
    let of_run = |run: usize| {
        let alike = &sessions[run * all / size..(run + 1) * all / size];
        Some((*nearest_to_mean(alike, |session| usd(*session))?, alike.len() as f64))
    };
    let mut sample: Vec<(usize, f64)> = (0..size).filter_map(of_run).collect();
    sample.sort_by_key(|(session, _)| *session);
    sample
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_keeps_the_count_and_nearly_the_total_of_skewed_costs() {
        let usd = |session: usize| (((session * 7919) % 50_000) as f64 / 6_000.0).exp();
        let sample = by_cost((0..50_000).collect(), 2_000, usd);
        let total: f64 = sample.iter().map(|(session, stands_for)| usd(*session) * stands_for).sum();
        assert_eq!((sample.len(), sample.iter().map(|(_, stands_for)| stands_for).sum()), (2_000, 50_000.0));
        assert!((total / (0..50_000).map(usd).sum::<f64>() - 1.0).abs() < 0.001);
        assert_eq!(by_cost(vec![2, 0, 1], 5, usd), [(0, 1.0), (1, 1.0), (2, 1.0)]);
    }
}
