//! A container's memory over its life in a few points, for telling a leak from a spike.

const MAX_POINTS: usize = 24;

/// Times and bytes. The older they are, the further apart.
#[derive(Default)]
pub(super) struct Curve(Vec<(u64, u64)>);

impl Curve {
    pub(super) fn push(&mut self, time: u64, bytes: u64) {
        if self.0.len() == MAX_POINTS {
            // What the hole that a point would leave is worth, against its age.
            let cost =
                |at: &usize| (self.0[at + 1].0 - self.0[at - 1].0) as f64 / time.saturating_sub(self.0[*at].0) as f64;
            let cheapest = (1..MAX_POINTS - 1).min_by(|a, b| cost(a).total_cmp(&cost(b)));
            self.0.remove(cheapest.unwrap_or(1));
        }
        if self.0.last().is_none_or(|(last, _)| *last < time) {
            self.0.reserve_exact(MAX_POINTS - self.0.len());
            self.0.push((time, bytes));
        }
    }

    /// The points before a kill. What follows it is a new curve.
    pub(super) fn take_until(&mut self, time: u64) -> impl Iterator<Item = (u64, u64)> {
        self.0.drain(..self.0.partition_point(|(sampled, _)| *sampled < time))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_month_keeps_its_start_and_is_fine_at_its_end() {
        let (mut curve, month) = (Curve::default(), 30 * 86_400);
        (0..=month).step_by(10).for_each(|second| curve.push(second, second));
        let ages: Vec<_> = curve.take_until(month + 1).map(|(time, _)| month - time).collect();
        assert_eq!((ages.len(), ages[0], ages[MAX_POINTS - 1]), (MAX_POINTS, month, 0));
        for reach in [60, 3600, 86_400] {
            assert!(ages.iter().any(|age| (reach / 4..=reach).contains(age)), "{ages:?}");
        }
        assert_eq!(curve.take_until(month + 1).count(), 0);
    }
}
