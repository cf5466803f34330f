//! A time axis in terminal columns.

use std::collections::BTreeSet;
use std::ops::Range;

use anstyle::Style;
use podvitals_model::{Span, Time};

use super::{DIM, Line, PLAIN};

const CUT: char = '┊';

/// Maps times to columns. A quiet stretch that would squeeze all the rest into a corner is cut short.
pub(crate) struct Axis {
    start: Time,
    end: Time,
    columns: usize,
    /// The stretches that are drawn as if they were `longest`.
    cuts: Vec<Range<Time>>,
    longest: Span,
}

/// One row of a chart.
pub(crate) struct Row<'a> {
    axis: &'a Axis,
    cells: Vec<(Style, char)>,
}

impl Axis {
    /// From the first of `moments` to the last.
    pub(crate) fn new(moments: impl IntoIterator<Item = Time>, columns: usize) -> Self {
        let moments: BTreeSet<Time> = moments.into_iter().collect();
        let (start, end) = (moments.first().copied().unwrap_or_default(), moments.last().copied().unwrap_or_default());
        let mut stretches: Vec<_> = moments.iter().zip(moments.iter().skip(1)).map(|(a, b)| *a..*b).collect();
        stretches.sort_by_key(|stretch| stretch.start - stretch.end);
        let length = |stretch: &Range<Time>| stretch.end - stretch.start;
        let rest = |cut: usize| stretches[cut..].iter().map(length).sum::<Span>();
        let dwarfs_the_rest = |cut: &usize| length(&stretches[cut - 1]) > (rest(*cut) * 4.0).max(Span::secs(60));
        let cut = (1..stretches.len().min(4)).rfind(dwarfs_the_rest).unwrap_or(0);
        let longest = (rest(cut) * 0.25).max(Span::secs(1));
        stretches.truncate(cut);
        Self { start, end, columns: columns.max(10), cuts: stretches, longest }
    }

    pub(crate) fn has_cuts(&self) -> bool {
        !self.cuts.is_empty()
    }

    pub(crate) fn row(&self) -> Row<'_> {
        Row { axis: self, cells: vec![(PLAIN, ' '); self.columns] }
    }

    /// The axis itself, from 0 to its length.
    pub(crate) fn ruler(&self) -> Line {
        let length = format!(" {}", self.end - self.start);
        let mut row = self.row();
        row.bar(self.start, self.end, DIM, '─');
        let labels = (0..).zip("0 ".chars()).chain((self.columns.saturating_sub(length.len())..).zip(length.chars()));
        for (column, character) in labels.filter(|(column, _)| *column < self.columns) {
            row.cells[column] = (DIM, character);
        }
        row.finish()
    }

    fn drawn(&self, time: Time) -> Span {
        let saved = |cut: &Range<Time>| {
            let (whole, passed) = (cut.end - cut.start, time.clamp(cut.start, cut.end) - cut.start);
            (whole - self.longest) * passed.share_of(whole)
        };
        time - self.start - self.cuts.iter().map(saved).sum()
    }

    fn position(&self, time: Time) -> f64 {
        self.drawn(time.clamp(self.start, self.end)).share_of(self.drawn(self.end)) * self.columns as f64
    }

    fn column(&self, time: Time) -> usize {
        (self.position(time) as usize).min(self.columns - 1)
    }
}

impl Row<'_> {
    /// Fills the columns of a stretch of time: at least one, however short it was.
    pub(crate) fn bar(&mut self, start: Time, end: Time, style: Style, fill: char) {
        let first = (self.axis.position(start).round() as usize).min(self.axis.columns - 1);
        let last = (self.axis.position(end).round() as usize).clamp(first + 1, self.axis.columns);
        self.cells[first..last].fill((style, fill));
    }

    pub(crate) fn mark(&mut self, time: Time, style: Style, mark: char) {
        self.cells[self.axis.column(time)] = (style, mark);
    }

    pub(crate) fn finish(mut self) -> Line {
        for cut in &self.axis.cuts {
            self.mark(cut.start + (cut.end - cut.start) * 0.5, DIM, CUT);
        }
        self.cells.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bars(edges: &[i64]) -> String {
        let times: Vec<_> = edges.iter().map(|seconds| Time::default() + Span::secs(*seconds)).collect();
        let axis = Axis::new(times.clone(), 25);
        let mut row = axis.row();
        times.windows(2).zip('a'..).for_each(|(span, fill)| row.bar(span[0], span[1], PLAIN, fill));
        let mut text = String::new();
        row.finish().render(false, &mut text);
        text
    }

    #[test]
    fn time_is_to_scale_unless_one_stretch_dwarfs_the_rest() {
        assert_eq!(bars(&[0, 10, 40, 50]), "aaaaabbbbbbbbbbbbbbbccccc\n");
        assert_eq!(bars(&[0, 10, 86_400, 86_410]), "aaaaaaaaaabb┊bbcccccccccc\n");
    }
}
