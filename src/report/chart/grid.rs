//! A map of coloured cells, with a few words in each where they fit.

use plotters::style::text_anchor::HPos;
use plotters::style::{RGBColor, WHITE};

use super::canvas::{Canvas, Font, INK, MARGIN, Marker};

const TALLEST: f64 = 700.0;

pub struct Cell {
    pub color: RGBColor,
    pub is_dark: bool,
    pub lines: Vec<String>,
}

pub struct Grid {
    pub x_label: String,
    pub y_label: String,
    pub columns: Vec<String>,
    /// From the bottom up, each with its label.
    pub rows: Vec<(String, Vec<Cell>)>,
    pub keys: Vec<(Marker, RGBColor, String)>,
}

impl Grid {
    pub fn draw(&self, canvas: &mut Canvas) {
        canvas.legend(&self.keys);
        canvas.paragraph(&self.y_label, Font::SMALL);
        let font = Font::SMALL.colored(INK);
        let label_width =
            self.rows.iter().map(|(label, _)| font.width(label)).fold(0.0, f64::max).min(canvas.width * 0.3);
        let (left, top) = (MARGIN + label_width + 8.0, canvas.y + 6.0);
        let width = (canvas.right() - left) / self.columns.len() as f64;
        let height = (TALLEST / self.rows.len() as f64).min(46.0);
        let (label_step, seam) = ((16.0 / height).ceil() as usize, (height / 8.0).min(1.0));
        let cell_font = Font { size: if canvas.is_narrow() { 10.0 } else { 12.0 }, ..font };
        for (row, (label, cells)) in self.rows.iter().rev().enumerate() {
            let y = top + height * row as f64;
            if row.is_multiple_of(label_step) {
                canvas.text((left - 8.0, y + height / 2.0), &font.fitted(label, label_width + 0.5), font, HPos::Right);
            }
            for (column, cell) in cells.iter().enumerate() {
                let (x, gap) = (left + width * column as f64, (width / 8.0).min(1.0));
                canvas.rectangle((x + gap, y + seam), (x + width - gap, y + height - seam), cell.color);
                let font = cell_font.colored(if cell.is_dark { WHITE } else { INK });
                let within_height = cell.lines.iter().take((height / 15.0) as usize);
                let lines: Vec<&String> = within_height.filter(|line| font.width(line) < width - 3.0).collect();
                for (i, line) in lines.iter().enumerate() {
                    let offset = (i as f64 - (lines.len() - 1) as f64 / 2.0) * 14.5;
                    canvas.text((x + width / 2.0, y + height / 2.0 + offset), line, font, HPos::Center);
                }
            }
        }
        let bottom = top + height * self.rows.len() as f64;
        let widest = self.columns.iter().map(|label| font.width(label)).fold(0.0, f64::max) + 6.0;
        let step = (widest / width).ceil() as usize;
        for (column, label) in self.columns.iter().enumerate().step_by(step.max(1)) {
            let half = font.width(label) / 2.0;
            canvas.text(
                ((left + width * (column as f64 + 0.5)).min(canvas.width - half - 2.0), bottom + 12.0),
                label,
                font,
                HPos::Center,
            );
        }
        canvas.text((left.midpoint(canvas.right()), bottom + 32.0), &self.x_label, Font::SMALL, HPos::Center);
        canvas.y = bottom + 44.0;
    }
}
