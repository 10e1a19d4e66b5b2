//! Charts that make sense alone on a slide: the finding as the title, and the assumptions in the footer.

pub mod bars;
mod canvas;
pub mod grid;
pub mod intervals;
pub mod lines;
mod palette;
mod png;
mod scale;
pub mod stack;

pub use bars::{Bar, Bars, LimitLine, Panel};
pub use canvas::{GREY, INK, Marker, PALE};
pub use lines::{ChartAxis, Curve, Lines};
pub use palette::{
    BLUE, GREEN, ORANGE, PINK, PURPLE, SKY, VERMILION, YELLOW, color_at, color_of, dash_at, dash_of, paler,
};
pub use png::png;

use canvas::{Canvas, Font};

pub const WIDE: f64 = 960.0;
pub const NARROW: f64 = 400.0;

pub struct Chart {
    /// The stem of its files.
    pub name: &'static str,
    pub title: String,
    pub subtitle: String,
    pub footer: String,
    pub plot: Plot,
}

pub enum Plot {
    Lines(lines::Lines),
    Bars(bars::Bars),
    Grid(grid::Grid),
    Stack(stack::Stack),
    Intervals(intervals::Intervals),
}

impl Chart {
    pub fn svg(&self, width: f64) -> String {
        let mut canvas = Canvas::new(width);
        let size = if canvas.is_narrow() { 15.0 } else { 18.0 };
        canvas.paragraph(&self.title, Font { size, ..Font::LABEL.bold() });
        canvas.y += 2.0;
        if !self.subtitle.is_empty() {
            canvas.paragraph(&self.subtitle, Font { size: 13.0, ..Font::SMALL });
        }
        canvas.y += 10.0;
        match &self.plot {
            Plot::Lines(lines) => lines.draw(&mut canvas),
            Plot::Bars(bars) => bars.draw(&mut canvas),
            Plot::Grid(grid) => grid.draw(&mut canvas),
            Plot::Stack(stack) => stack.draw(&mut canvas),
            Plot::Intervals(intervals) => intervals.draw(&mut canvas),
        }
        canvas.y += 4.0;
        canvas.paragraph(&self.footer, Font { size: 11.0, ..Font::SMALL });
        canvas.y += 14.0;
        canvas.into_svg()
    }
}
