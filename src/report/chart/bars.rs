//! Panels of horizontal bars that start at zero, each with its value beside it.

use plotters::style::text_anchor::HPos;
use plotters::style::{RGBColor, WHITE};

use super::canvas::{Canvas, Font, GRID, INK, MARGIN, MUTED, Marker, PALE};
use super::scale::{Scale, tick_label};

const ROW: f64 = 26.0;
const NOTE_ROW: f64 = 16.0;
const LIMIT_ROW: f64 = 16.0;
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
    pub limits: Vec<LimitLine>,
    /// The places of the bars that are the answer. They stand on a band.
    pub chosen: Vec<usize>,
}

/// A labelled line across the bars to which it applies.
pub struct LimitLine {
    pub at: f64,
    pub label: String,
    /// Empty for all of them.
    pub bars: Vec<usize>,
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

impl LimitLine {
    pub fn of_all(at: f64, label: String) -> Self {
        Self { at, label, bars: Vec::new() }
    }
}

impl Bar {
    pub fn length(&self) -> f64 {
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
        let limits = panels.iter().flat_map(|panel| &panel.limits).map(|limit| limit.at);
        let high = bars().map(Bar::length).chain(limits).fold(0.0, f64::max);
        let room = left + width - start;
        // The longest scale at which every note still ends inside the panel.
        let allows = |bar: &Bar| (room - 8.0 - Font::LABEL.width(&bar.note)) / (bar.length() / high).max(1e-6);
        let length = bars().map(allows).fold(room - 16.0, f64::min);
        let notes_below = length < room * if is_narrow { 0.5 } else { 0.3 };
        Self {
            label_width,
            notes_below,
            tall_rows: is_narrow && bars().any(|bar| Font::LABEL.width(&bar.label) > label_width),
            scale: Scale::new(0.0, high, (start, start + if notes_below { room - 16.0 } else { length })),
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
    pub fn new(title: impl Into<String>, format: fn(f64) -> String, bars: Vec<Bar>) -> Self {
        Self { title: title.into(), format, bars, limits: Vec::new(), chosen: Vec::new() }
    }

    /// Returns its bottom.
    fn draw(&self, canvas: &mut Canvas, frame: &Frame, left: f64, width: f64, mut top: f64) -> f64 {
        let (scale, heading) = (&frame.scale, Font::LABEL.bold());
        for line in heading.wrapped(&self.title, width) {
            canvas.text((left, top + 12.0), &line, heading, HPos::Left);
            top += heading.line_height();
        }
        let labels_top = top + 12.0;
        top += 8.0 + LIMIT_ROW * self.limits.len() as f64;
        let row = if frame.tall_rows { ROW + 12.0 } else { ROW };
        let note_font = if frame.notes_below { Font::SMALL.colored(INK) } else { Font::LABEL };
        // A note under its bar has the panel's whole width, so that no figure in it is cut.
        let below = |bar: &Bar| if frame.notes_below { note_font.wrapped(&bar.note, width - 4.0) } else { Vec::new() };
        let mut edges = vec![top];
        for bar in &self.bars {
            let of_notes = below(bar).len() as f64 * NOTE_ROW;
            edges.push(edges[edges.len() - 1] + row + of_notes);
        }
        let bottom = edges[self.bars.len()];
        for &place in &self.chosen {
            canvas.rectangle((left - 4.0, edges[place]), (left + width + 4.0, edges[place + 1]), PALE);
        }
        for tick in scale.ticks(70.0) {
            canvas.line(
                [(scale.place(tick), top), (scale.place(tick), bottom)],
                if tick == 0.0 { MUTED } else { GRID },
                1.0,
                None,
            );
            canvas.text((scale.place(tick), bottom + 11.0), &tick_label(self.format, tick), Font::SMALL, HPos::Center);
        }
        let middles = || self.bars.iter().zip(&edges).map(|(bar, top)| (bar, top + row / 2.0));
        for (bar, y) in middles() {
            frame.draw_label(canvas, &bar.label, y);
            bar.parts.iter().fold(0.0, |start, &(value, color)| {
                canvas.rectangle((scale.place(start), y - 8.5), (scale.place(start + value), y + 8.5), color);
                start + value
            });
        }
        for (place, limit) in self.limits.iter().enumerate() {
            let (x, y, font) = (scale.place(limit.at), labels_top + LIMIT_ROW * place as f64, Font::SMALL.colored(INK));
            let spans = limit.bars.iter().map(|&bar| (edges[bar], edges[bar + 1]));
            for (from, to) in spans.chain(limit.bars.is_empty().then_some((y + 8.0, bottom))) {
                canvas.line([(x, from), (x, to)], INK, 1.25, Some((5.0, 4.0)));
            }
            let start = (x - font.width(&limit.label) / 2.0).min(left + width - font.width(&limit.label)).max(left);
            canvas.label((start, y), &limit.label, font);
        }
        for (place, (bar, y)) in middles().enumerate() {
            let ground = if self.chosen.contains(&place) { PALE } else { WHITE };
            for (line, text) in below(bar).iter().enumerate() {
                let x = (scale.ends.0 + 4.0).min(left + width - note_font.width(text));
                canvas.label_on(ground, (x, y + 19.0 + NOTE_ROW * line as f64), text, note_font);
            }
            if !frame.notes_below {
                // A note starts past a limit that is just ahead, so that it does not hide the line.
                let (end, length) = (scale.place(bar.length()) + 7.0, note_font.width(&bar.note));
                let crossing = self.limits.iter().map(|limit| scale.place(limit.at) + 7.0);
                let x = crossing.filter(|x| *x < end + 32.0 && x + length <= left + width).fold(end, f64::max);
                canvas.label_on(ground, (x, y), &bar.note, note_font);
            }
        }
        bottom + 24.0
    }
}
