//! Panels of horizontal bars that start at zero, each with its value beside it.

use plotters::style::RGBColor;
use plotters::style::text_anchor::HPos;

use super::canvas::{Canvas, Font, GRID, INK, MARGIN, MUTED, Marker};
use super::scale::{Scale, tick_label};

const ROW: f64 = 26.0;
const GUTTER: f64 = 36.0;

pub struct Bar {
    pub label: String,
    /// Stacked from zero.
    pub parts: Vec<(f64, RGBColor)>,
    pub note: String,
}

pub struct Panel {
    pub title: String,
    pub format: fn(f64) -> String,
    pub bars: Vec<Bar>,
    /// A line across all the bars.
    pub limit: Option<(f64, String)>,
}

pub struct Bars {
    pub panels: Vec<Panel>,
    /// Panels of one unit share a scale, one above the other. Others stand two in a row.
    pub same_unit: bool,
    pub keys: Vec<(Marker, RGBColor, String)>,
}

/// What panels must share for their bars to line up.
struct Frame {
    label_width: f64,
    scale: Scale,
    /// Notes go under their bars where there is no room beside them.
    notes_below: bool,
    tall_rows: bool,
}

impl Bar {
    fn length(&self) -> f64 {
        self.parts.iter().map(|(value, _)| value).sum()
    }
}

impl Bars {
    pub fn draw(&self, canvas: &mut Canvas) {
        canvas.legend(&self.keys);
        let columns = if self.same_unit || canvas.is_narrow() { 1 } else { 2 };
        let width = (canvas.right() - MARGIN + GUTTER) / columns as f64 - GUTTER;
        for row in self.panels.chunks(columns) {
            let (top, mut bottom) = (canvas.y, canvas.y);
            for (column, panel) in row.iter().enumerate() {
                let left = MARGIN + column as f64 * (width + GUTTER);
                let frame = Frame::new(
                    if self.same_unit { &self.panels } else { std::slice::from_ref(panel) },
                    left,
                    width,
                    canvas.is_narrow(),
                );
                bottom = bottom.max(panel.draw(canvas, &frame, left, width, top));
            }
            canvas.y = bottom + 8.0;
        }
    }
}

impl Frame {
    fn new(panels: &[Panel], left: f64, width: f64, is_narrow: bool) -> Self {
        let bars = || panels.iter().flat_map(|panel| &panel.bars);
        let label_width = bars().map(|bar| Font::LABEL.width(&bar.label)).fold(0.0, f64::max).min(width * 0.36);
        let start = left + label_width + 10.0;
        let limits = panels.iter().filter_map(|panel| panel.limit.as_ref().map(|(limit, _)| *limit));
        let high = bars().map(Bar::length).chain(limits).fold(0.0, f64::max);
        let room = left + width - start;
        // The longest scale at which every note still ends inside the panel.
        let allows = |bar: &Bar| (room - 8.0 - Font::LABEL.width(&bar.note)) * high / bar.length().max(high * 1e-6);
        let length = bars().map(allows).fold(room - 16.0, f64::min);
        let notes_below = is_narrow && length < room * 0.5;
        Self {
            label_width,
            notes_below,
            tall_rows: notes_below || is_narrow && bars().any(|bar| Font::LABEL.width(&bar.label) > label_width),
            scale: Scale::new(
                0.0,
                high,
                (start, start + if notes_below { room - 16.0 } else { length.max(room * 0.2) }),
            ),
        }
    }

    /// A long name takes several small lines, and is cut only if those are not enough.
    fn draw_label(&self, canvas: &mut Canvas, label: &str, y: f64) {
        let (right, width) = (self.scale.ends.0 - 10.0, self.label_width + 0.5);
        if Font::LABEL.width(label) <= width {
            return canvas.text((right, y), label, Font::LABEL, HPos::Right);
        }
        let (font, most) = (Font { size: 10.5, ..Font::LABEL }, if self.tall_rows { 3 } else { 2 });
        let mut lines = font.wrapped(label, width);
        if lines.len() > most {
            let rest = lines.split_off(most - 1).concat();
            lines.push(font.fitted(&rest, width));
        }
        for (i, line) in lines.iter().enumerate() {
            canvas.text((right, y + 11.5 * (i as f64 - (lines.len() - 1) as f64 / 2.0)), line, font, HPos::Right);
        }
    }
}

impl Panel {
    /// Returns its bottom.
    fn draw(&self, canvas: &mut Canvas, frame: &Frame, left: f64, width: f64, mut top: f64) -> f64 {
        let (scale, heading) = (&frame.scale, Font::LABEL.bold());
        for line in heading.wrapped(&self.title, width) {
            canvas.text((left, top + 12.0), &line, heading, HPos::Left);
            top += heading.line_height();
        }
        top += if self.limit.is_some() { 24.0 } else { 8.0 };
        let row = if frame.tall_rows { ROW + 16.0 } else { ROW };
        let bottom = top + row * self.bars.len() as f64;
        for tick in scale.ticks(70.0) {
            canvas.line(
                [(scale.place(tick), top), (scale.place(tick), bottom)],
                if tick == 0.0 { MUTED } else { GRID },
                1.0,
                None,
            );
            canvas.text((scale.place(tick), bottom + 11.0), &tick_label(self.format, tick), Font::SMALL, HPos::Center);
        }
        let middles = || self.bars.iter().enumerate().map(|(i, bar)| (bar, top + row * i as f64 + ROW / 2.0));
        for (bar, y) in middles() {
            frame.draw_label(canvas, &bar.label, if frame.notes_below { y + 8.0 } else { y });
            bar.parts.iter().fold(0.0, |start, &(value, color)| {
                canvas.rectangle((scale.place(start), y - 8.5), (scale.place(start + value), y + 8.5), color);
                start + value
            });
        }
        if let Some((limit, label)) = &self.limit {
            let (x, font) = (scale.place(*limit), Font::SMALL.colored(INK));
            canvas.line([(x, top - 4.0), (x, bottom)], INK, 1.0, Some((5.0, 4.0)));
            canvas.text(
                ((x - font.width(label) / 2.0).min(left + width - font.width(label)).max(left), top - 12.0),
                label,
                font,
                HPos::Left,
            );
        }
        for (bar, y) in middles() {
            let (x, y) =
                if frame.notes_below { (scale.ends.0 + 4.0, y + 19.0) } else { (scale.place(bar.length()) + 7.0, y) };
            let font = if frame.notes_below { Font::SMALL.colored(INK) } else { Font::LABEL };
            canvas.label((x, y), &font.fitted(&bar.note, left + width - x + 2.0), font);
        }
        bottom + 24.0
    }
}
