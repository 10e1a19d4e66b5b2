//! Lines with direct labels, bands, markers and labelled limits.

use plotters::style::text_anchor::HPos;
use plotters::style::{Color, RGBColor};

use super::canvas::{Canvas, Font, GREY, GRID, INK, MARGIN, MUTED, Marker, Pixel};
use super::scale::{Scale, spread, tick_label};

/// A limit that is further above the data than this is named but not drawn, as it would flatten the lines.
const FURTHEST_LIMIT: f64 = 2.2;
const MOST_MARKS: usize = 4;
/// More points than a chart has pixels only make the file large.
const MOST_POINTS: usize = 2000;
const LIMIT_DASH: Option<(f64, f64)> = Some((5.0, 4.0));

pub struct ChartAxis {
    pub label: String,
    pub format: fn(f64) -> String,
}

pub struct Curve {
    pub label: String,
    pub color: RGBColor,
    pub dash: Option<(f64, f64)>,
    pub points: Vec<Pixel>,
    /// Half the band's height at each point. Empty for no band.
    pub margins: Vec<f64>,
    pub markers: Vec<(Pixel, Marker)>,
}

pub struct Lines {
    pub x: ChartAxis,
    pub y: ChartAxis,
    /// Whether x counts things, so that a tick between whole numbers would mean nothing.
    pub whole_x: bool,
    pub series: Vec<Curve>,
    /// Horizontal lines, and vertical ones.
    pub limits: Vec<(f64, String)>,
    pub marks: Vec<(f64, String)>,
    pub keys: Vec<(Marker, RGBColor, String)>,
}

impl Lines {
    pub fn draw(&self, canvas: &mut Canvas) {
        canvas.legend(&self.keys);
        let (low, high) = self.extent(|series, i| {
            [-1.0, 1.0].map(|side| series.points[i].1 + side * series.margins.get(i).unwrap_or(&0.0))
        });
        let (near, far): (Vec<_>, Vec<_>) = self.limits.iter().partition(|(limit, _)| *limit <= high * FURTHEST_LIMIT);
        let high = near.iter().fold(high.max(0.0), |high, (limit, _)| high.max(*limit));
        let off_scale: Vec<&str> = far.iter().map(|(_, label)| &**label).collect();
        let above =
            if far.is_empty() { String::new() } else { format!("  (above the chart: {})", off_scale.join(", ")) };
        canvas.paragraph(&format!("{}{above}", self.y.label), Font::SMALL);

        let marks = &self.marks[..self.marks.len().min(MOST_MARKS)];
        let marks_top = canvas.y + 12.0;
        let top = canvas.y + 14.0 + 18.0 * marks.len() as f64;
        let bottom = top + if canvas.is_narrow() { 240.0 } else { 260.0 };
        let y = Scale::new(low.min(0.0) * 1.06, high * 1.06, (bottom, top));
        let ticks = y.ticks(48.0);
        let left = MARGIN
            + 8.0
            + ticks.iter().map(|tick| Font::SMALL.width(&tick_label(self.y.format, *tick))).fold(0.0, f64::max);
        let name_font = Font::LABEL.bold();
        let names: Vec<String> =
            self.series.iter().map(|series| name_font.fitted(&series.label, canvas.width * 0.24)).collect();
        let right = canvas.right() - 12.0 - names.iter().map(|name| name_font.width(name)).fold(0.0, f64::max);
        let (first, last) = self.extent(|series, i| [series.points[i].0; 2]);
        let x = Scale {
            logarithmic: first > 0.0 && last / first >= 1000.0 && !self.series.iter().any(|s| s.points.len() > 200),
            ..Scale::new(first, last, (left + 8.0, right))
        };

        for tick in ticks {
            canvas.line(
                [(left, y.place(tick)), (right, y.place(tick))],
                if tick == 0.0 { MUTED } else { GRID },
                1.0,
                None,
            );
            canvas.text((left - 8.0, y.place(tick)), &tick_label(self.y.format, tick), Font::SMALL, HPos::Right);
        }
        self.draw_x_axis(canvas, &x, bottom);
        draw_marks(canvas, marks, &x, marks_top, bottom);
        draw_limits(canvas, &near, &y, (left, right));
        self.series.iter().for_each(|series| series.draw_band(canvas, &x, &y));
        self.series.iter().for_each(|series| series.draw_line(canvas, &x, &y));
        let end = |series: &Curve| series.points.last().map_or((left, bottom), |&(a, b)| (x.place(a), y.place(b)));
        let ends: Vec<Pixel> = self.series.iter().map(end).collect();
        let places = spread(&ends.iter().map(|end| end.1).collect::<Vec<_>>(), 17.0, (top, bottom - 6.0));
        for (((series, name), end), place) in self.series.iter().zip(&names).zip(ends).zip(places) {
            canvas.label((end.0 + 12.0, place), name, name_font.colored(series.color));
        }
        canvas.y = bottom + 46.0;
    }

    fn extent(&self, span: impl Fn(&Curve, usize) -> [f64; 2]) -> (f64, f64) {
        let spans =
            self.series.iter().flat_map(|series| (0..series.points.len()).map(|i| span(series, i)).collect::<Vec<_>>());
        spans.map(<(f64, f64)>::from).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 1.0))
    }

    fn draw_x_axis(&self, canvas: &mut Canvas, x: &Scale, bottom: f64) {
        for tick in x.ticks(64.0).into_iter().filter(|tick| !self.whole_x || (tick - tick.round()).abs() < 1e-6) {
            canvas.line([(x.place(tick), bottom), (x.place(tick), bottom + 4.0)], MUTED, 1.0, None);
            canvas.text((x.place(tick), bottom + 14.0), &(self.x.format)(tick), Font::SMALL, HPos::Center);
        }
        let label = format!("{}{}", self.x.label, if x.logarithmic { " (log scale)" } else { "" });
        canvas.text((x.ends.0.midpoint(x.ends.1), bottom + 33.0), &label, Font::SMALL, HPos::Center);
    }
}

/// Each label has a row of its own, the leftmost at the top, so that no line runs through a label to its right.
fn draw_marks(canvas: &mut Canvas, marks: &[(f64, String)], x: &Scale, top: f64, bottom: f64) {
    let font = Font::SMALL.colored(INK);
    let rows =
        || marks.iter().enumerate().map(|(row, (value, label))| (x.place(*value), top + 18.0 * row as f64, label));
    rows().for_each(|(at, y, _)| canvas.line([(at, y - 7.0), (at, bottom)], GREY, 1.0, None));
    for (at, y, label) in rows() {
        let label = font.fitted(label, canvas.right() - MARGIN);
        let width = font.width(&label);
        let start = if at + 6.0 + width <= canvas.right() { at + 6.0 } else { (at - 6.0 - width).max(MARGIN) };
        canvas.label((start, y), &label, font);
    }
}

fn draw_limits(canvas: &mut Canvas, limits: &[&(f64, String)], y: &Scale, (left, right): (f64, f64)) {
    limits.iter().for_each(|(limit, _)| {
        canvas.line([(left, y.place(*limit)), (right, y.place(*limit))], MUTED, 1.0, LIMIT_DASH)
    });
    let wanted: Vec<f64> = limits.iter().map(|(limit, _)| y.place(*limit) - 9.0).collect();
    for ((_, label), place) in limits.iter().zip(spread(&wanted, 18.0, (y.ends.1 - 4.0, y.ends.0))) {
        canvas.label((left + 6.0, place), label, Font::SMALL.colored(INK));
    }
}

impl Curve {
    fn draw_band(&self, canvas: &mut Canvas, x: &Scale, y: &Scale) {
        let edge = |side: f64| {
            self.points.iter().zip(&self.margins).map(move |(&(a, b), margin)| (x.place(a), y.place(b + side * margin)))
        };
        if self.margins.len() > 1 {
            canvas.area(edge(1.0).chain(edge(-1.0).rev()).collect::<Vec<_>>(), self.color.mix(0.16));
        }
    }

    fn draw_line(&self, canvas: &mut Canvas, x: &Scale, y: &Scale) {
        let place = |&(a, b): &Pixel| (x.place(a), y.place(b));
        // Keeping each stretch's extremes keeps the peaks and troughs of compactions.
        let extremes = |stretch: &[Pixel]| {
            let by_height = |a: &&Pixel, b: &&Pixel| a.1.total_cmp(&b.1);
            let extremes = [stretch.iter().min_by(by_height), stretch.iter().max_by(by_height)];
            let mut kept: Vec<Pixel> = extremes.into_iter().flatten().map(place).collect();
            kept.sort_by(|a, b| a.0.total_cmp(&b.0));
            kept.dedup();
            kept
        };
        let points: Vec<Pixel> =
            self.points.chunks(self.points.len().div_ceil(MOST_POINTS).max(1)).flat_map(extremes).collect();
        match points[..] {
            [only] if self.markers.is_empty() => canvas.marker(only, Marker::Square, self.color),
            [] | [_] => {}
            _ => canvas.line(points, self.color, 2.25, self.dash),
        }
        for (point, marker) in self.markers.iter().step_by(self.markers.len().div_ceil(MOST_POINTS / 4).max(1)) {
            canvas.marker(place(point), *marker, self.color);
        }
    }
}
