//! Rows of estimates on one axis that includes zero, each a point with its interval.

use plotters::style::RGBColor;
use plotters::style::text_anchor::HPos;

use super::canvas::{Canvas, Font, GRID, INK, MARGIN, MUTED, Marker};
use super::lines::ChartAxis;
use super::scale::{Scale, tick_label};

/// A row has its name on one line and its interval on the next, so that long names need no margin.
const ROW: f64 = 48.0;

pub struct Interval {
    pub label: String,
    pub color: RGBColor,
    pub low: f64,
    pub middle: f64,
    pub high: f64,
    /// A second value to hold against the first, drawn as a diamond.
    pub other: Option<f64>,
}

pub struct Intervals {
    pub x: ChartAxis,
    pub rows: Vec<Interval>,
    pub keys: Vec<(Marker, RGBColor, String)>,
}

impl Intervals {
    pub fn draw(&self, canvas: &mut Canvas) {
        canvas.legend(&self.keys);
        let values = || self.rows.iter().flat_map(|row| [row.low, row.high].into_iter().chain(row.other));
        let (low, high) = (values().fold(0.0, f64::min), values().fold(0.0, f64::max));
        let slack = (high - low) * 0.08;
        let x = Scale::new(low - slack, high + slack, (MARGIN + 16.0, canvas.right() - 16.0));
        let top = canvas.y + 4.0;
        let bottom = top + ROW * self.rows.len() as f64;

        for tick in x.ticks(80.0) {
            canvas.line([(x.place(tick), top), (x.place(tick), bottom)], GRID, 1.0, None);
            canvas.text((x.place(tick), bottom + 12.0), &tick_label(self.x.format, tick), Font::SMALL, HPos::Center);
        }
        canvas.line([(x.place(0.0), top), (x.place(0.0), bottom)], MUTED, 1.0, None);
        for (position, row) in self.rows.iter().enumerate() {
            let y = top + ROW * position as f64 + 33.0;
            let label = Font::LABEL.fitted(&row.label, canvas.right() - MARGIN);
            let width = Font::LABEL.width(&label);
            let start = (x.place(row.middle) - width / 2.0).min(canvas.right() - width).max(MARGIN);
            canvas.label((start, y - 18.0), &label, Font::LABEL);
            canvas.line([(x.place(row.low), y), (x.place(row.high), y)], row.color, 3.0, None);
            if let Some(other) = row.other {
                canvas.marker((x.place(other), y), Marker::Diamond, INK);
            }
            canvas.marker((x.place(row.middle), y), Marker::Circle, row.color);
        }
        let label = Font::SMALL.fitted(&self.x.label, canvas.right() - MARGIN);
        canvas.text((canvas.width / 2.0, bottom + 32.0), &label, Font::SMALL, HPos::Center);
        canvas.y = bottom + 46.0;
    }
}
