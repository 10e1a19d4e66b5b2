//! Layers stacked from zero, as areas or as columns, each named beside the plot.

use plotters::style::RGBColor;
use plotters::style::text_anchor::HPos;

use super::canvas::{Canvas, Font, GRID, INK, MARGIN, MUTED, Marker, Pixel};
use super::lines::ChartAxis;
use super::scale::{Scale, tick_label};

/// The share of its place that a column fills.
const COLUMN_FILL: f64 = 0.8;
const WIDEST_COLUMN: f64 = 90.0;
/// More steps than a chart has pixels only make the file large.
const MOST_STEPS: usize = 900;
const MARK_ROW: f64 = 17.0;

pub struct Layer {
    pub label: String,
    pub color: RGBColor,
    /// One for each step.
    pub values: Vec<f64>,
}

pub enum Steps {
    /// Touching, and numbered from 1 along an axis of this name.
    Numbered(String),
    /// Columns with these names.
    Named(Vec<String>),
}

/// Events of one kind, marked in a row above the steps at which they happened.
pub struct EventRow {
    pub label: String,
    pub marker: Marker,
    pub color: RGBColor,
    pub steps: Vec<usize>,
}

pub struct Stack {
    pub y: ChartAxis,
    pub steps: Steps,
    /// From the bottom up.
    pub layers: Vec<Layer>,
    pub marks: Vec<EventRow>,
}

impl Stack {
    pub fn draw(&self, canvas: &mut Canvas) {
        let marks: Vec<&EventRow> = self.marks.iter().filter(|marks| !marks.steps.is_empty()).collect();
        let layer_keys = self.layers.iter().map(|layer| (Marker::Square, layer.color, &layer.label));
        let mark_keys = marks.iter().map(|marks| (marks.marker, marks.color, &marks.label));
        let key_width = canvas.right() - MARGIN - 20.0;
        let fitted = |(marker, color, label): (_, _, &String)| (marker, color, Font::SMALL.fitted(label, key_width));
        let keys: Vec<_> = layer_keys.chain(mark_keys).map(fitted).collect();
        canvas.legend(&keys);
        canvas.paragraph(&self.y.label, Font::SMALL);

        let marks_top = canvas.y + 12.0;
        let top = marks_top + MARK_ROW * marks.len() as f64;
        let bottom = top + if canvas.is_narrow() { 240.0 } else { 330.0 };
        let highest = (0..self.step_count()).map(|step| self.total(step)).fold(0.0, f64::max);
        let y = Scale::new(0.0, highest * 1.03, (bottom, top));
        let left = self.draw_y_axis(canvas, &y);
        let x = Scale::new(0.0, self.step_count() as f64, (left, canvas.right()));

        match &self.steps {
            Steps::Numbered(label) => {
                self.draw_areas(canvas, &x, &y);
                draw_numbers(canvas, label, &x, bottom);
                canvas.y = bottom + 46.0;
            }
            Steps::Named(names) => {
                self.draw_columns(canvas, &x, &y);
                draw_names(canvas, names, &x, bottom);
                canvas.y = bottom + 30.0;
            }
        }
        for (row, marks) in marks.iter().enumerate() {
            let height = marks_top + MARK_ROW * row as f64;
            for &step in marks.steps.iter().step_by(marks.steps.len().div_ceil(MOST_STEPS)) {
                let at = x.place(step as f64 + 0.5);
                canvas.line([(at, height), (at, y.place(self.total(step)))], MUTED, 0.75, Some((2.0, 3.0)));
                canvas.marker((at, height), marks.marker, marks.color);
            }
        }
    }

    fn step_count(&self) -> usize {
        self.layers.first().map_or(0, |layer| layer.values.len())
    }

    fn total(&self, step: usize) -> f64 {
        self.layers.iter().map(|layer| layer.values[step]).sum()
    }

    /// Returns where the plot can begin.
    fn draw_y_axis(&self, canvas: &mut Canvas, y: &Scale) -> f64 {
        let ticks: Vec<(f64, String)> =
            y.ticks(48.0).into_iter().map(|tick| (tick, tick_label(self.y.format, tick))).collect();
        let left = MARGIN + 8.0 + ticks.iter().map(|(_, label)| Font::SMALL.width(label)).fold(0.0, f64::max);
        for (tick, label) in ticks {
            let height = y.place(tick);
            canvas.line([(left, height), (canvas.right(), height)], if tick == 0.0 { MUTED } else { GRID }, 1.0, None);
            canvas.text((left - 8.0, height), &label, Font::SMALL, HPos::Right);
        }
        left
    }

    /// The highest layer is drawn first and each lower one over it, so that no seam shows between two.
    fn draw_areas(&self, canvas: &mut Canvas, x: &Scale, y: &Scale) {
        let count = self.step_count();
        let stride = count.div_ceil(MOST_STEPS).max(1);
        // Each stretch is drawn as its highest step, which keeps the peak before a compaction.
        let stretches: Vec<(usize, usize, usize)> = (0..count)
            .step_by(stride)
            .map(|start| {
                let end = (start + stride).min(count);
                let peak = (start..end).max_by(|a, b| self.total(*a).total_cmp(&self.total(*b))).unwrap_or(start);
                (start, end, peak)
            })
            .collect();
        for (position, layer) in self.layers.iter().enumerate().rev() {
            let mut outline: Vec<Pixel> = vec![(x.ends.1, y.place(0.0)), (x.ends.0, y.place(0.0))];
            for &(start, end, peak) in &stretches {
                let height = y.place(self.layers[..=position].iter().map(|below| below.values[peak]).sum());
                outline.extend([(x.place(start as f64), height), (x.place(end as f64), height)]);
            }
            canvas.area(outline, layer.color);
        }
    }

    fn draw_columns(&self, canvas: &mut Canvas, x: &Scale, y: &Scale) {
        let room = x.place(1.0) - x.place(0.0);
        let half = (room * COLUMN_FILL).min(WIDEST_COLUMN) / 2.0;
        let font = Font::SMALL.colored(INK);
        let totals: Vec<String> = (0..self.step_count()).map(|step| (self.y.format)(self.total(step))).collect();
        let totals_fit = totals.iter().all(|total| font.width(total) + 2.0 <= room);
        for (step, total) in totals.iter().enumerate() {
            let middle = x.place(step as f64 + 0.5);
            let mut base = 0.0;
            for layer in self.layers.iter().filter(|layer| layer.values[step] > 0.0) {
                let top = base + layer.values[step];
                canvas.rectangle((middle - half, y.place(top)), (middle + half, y.place(base)), layer.color);
                base = top;
            }
            if totals_fit && base > 0.0 {
                canvas.text((middle, y.place(base) - 9.0), total, font, HPos::Center);
            }
        }
    }
}

fn draw_numbers(canvas: &mut Canvas, label: &str, x: &Scale, bottom: f64) {
    for tick in x.ticks(64.0).into_iter().filter(|tick| *tick >= 1.0 && tick.fract() == 0.0) {
        let at = x.place(tick - 0.5);
        canvas.line([(at, bottom), (at, bottom + 4.0)], MUTED, 1.0, None);
        canvas.text((at, bottom + 14.0), &crate::units::number(tick), Font::SMALL, HPos::Center);
    }
    canvas.text((x.ends.0.midpoint(x.ends.1), bottom + 33.0), label, Font::SMALL, HPos::Center);
}

/// As many names as fit, at even distances.
fn draw_names(canvas: &mut Canvas, names: &[String], x: &Scale, bottom: f64) {
    let widest = names.iter().map(|name| Font::SMALL.width(name)).fold(0.0, f64::max);
    let stride = ((widest + 16.0) / (x.place(1.0) - x.place(0.0))).ceil().max(1.0) as usize;
    for (step, name) in names.iter().enumerate().step_by(stride) {
        let at = x.place(step as f64 + 0.5);
        if at + widest / 2.0 <= canvas.width {
            canvas.line([(at, bottom), (at, bottom + 4.0)], MUTED, 1.0, None);
            canvas.text((at, bottom + 14.0), name, Font::SMALL, HPos::Center);
        }
    }
}
