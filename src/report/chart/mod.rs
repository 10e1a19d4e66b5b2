//! Charts that make sense alone on a slide: the finding as the title, and the assumptions in the footer.

pub mod bars;
mod canvas;
pub mod grid;
pub mod intervals;
pub mod lines;
mod scale;
pub mod stack;

use plotters::style::RGBColor;
use resvg::{tiny_skia, usvg};

pub use bars::{Bar, Bars, Panel};
pub use canvas::{GREY, INK, Marker};
pub use lines::{ChartAxis, Curve, Lines};

use crate::claude_code::client::Mode;
use crate::error::{Error, Result};
use canvas::{Canvas, Font};

pub const WIDE: f64 = 960.0;
pub const NARROW: f64 = 400.0;
const PNG_SCALE: f32 = 1.5;

/// From the Okabe-Ito set, which colour-blind readers can tell apart.
pub const BLUE: RGBColor = RGBColor(0x00, 0x72, 0xB2);
pub const VERMILION: RGBColor = RGBColor(0xD5, 0x5E, 0x00);
pub const GREEN: RGBColor = RGBColor(0x00, 0x9E, 0x73);
pub const PINK: RGBColor = RGBColor(0xCC, 0x79, 0xA7);
pub const ORANGE: RGBColor = RGBColor(0xE6, 0x9F, 0x00);
pub const SKY: RGBColor = RGBColor(0x56, 0xB4, 0xE9);
pub const YELLOW: RGBColor = RGBColor(0xF0, 0xE4, 0x42);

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

/// A colour mixed with this share of white.
pub fn paler(RGBColor(red, green, blue): RGBColor, white: f64) -> RGBColor {
    let mix = |channel: u8| (f64::from(channel) + (255.0 - f64::from(channel)) * white) as u8;
    RGBColor(mix(red), mix(green), mix(blue))
}

/// A mode has one colour and one dash in every chart.
pub fn color_of(mode: Mode) -> RGBColor {
    match mode {
        Mode::True => BLUE,
        Mode::False => VERMILION,
        Mode::Auto => GREEN,
        Mode::Unset => PINK,
        Mode::AutoAt(_) => ORANGE,
    }
}

pub fn dash_of(mode: Mode) -> Option<(f64, f64)> {
    match mode {
        Mode::True => None,
        Mode::False => Some((9.0, 3.0)),
        Mode::Auto | Mode::AutoAt(_) => Some((3.0, 5.0)),
        Mode::Unset => Some((14.0, 5.0)),
    }
}

/// The colour of whatever comes at this place in a list, such as a named option or a team.
pub fn color_at(place: usize) -> RGBColor {
    const COLORS: [RGBColor; 6] = [BLUE, VERMILION, GREEN, PINK, ORANGE, SKY];
    COLORS[place % COLORS.len()]
}

pub fn dash_at(place: usize) -> Option<(f64, f64)> {
    const DASHES: [Option<(f64, f64)>; 5] =
        [None, Some((9.0, 3.0)), Some((3.0, 5.0)), Some((14.0, 5.0)), Some((6.0, 6.0))];
    DASHES[place % DASHES.len()]
}

impl Chart {
    pub fn svg(&self, width: f64) -> String {
        let mut canvas = Canvas::new(width);
        let size = if canvas.is_narrow() { 16.0 } else { 20.0 };
        canvas.paragraph(&self.title, Font { size, ..Font::LABEL.bold() });
        canvas.y += 2.0;
        canvas.paragraph(&self.subtitle, Font { size: 13.0, ..Font::SMALL });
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

/// plotters' own bitmaps have jagged lines and uneven letters, so a PNG is its SVG, drawn with the embedded font.
pub fn png(svg: &str) -> Result<Vec<u8>> {
    let fonts = usvg::FontdbResolver::new(|| {
        let mut fonts = usvg::fontdb::Database::new();
        for face in [dejavu::sans::regular(), dejavu::sans::bold()] {
            fonts.load_font_source(usvg::fontdb::Source::Binary(std::sync::Arc::new(face)));
        }
        fonts
    });
    let resolvers = usvg::Resolvers { font: &fonts, ..usvg::Resolvers::default() };
    let draw = || {
        let tree = usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers).ok()?;
        let size = tree.size().to_int_size().scale_by(PNG_SCALE)?;
        let mut pixels = tiny_skia::Pixmap::new(size.width(), size.height())?;
        pixels.fill(tiny_skia::Color::WHITE);
        resvg::render(&tree, tiny_skia::Transform::from_scale(PNG_SCALE, PNG_SCALE), &mut pixels.as_mut());
        pixels.encode_png().ok()
    };
    draw().ok_or_else(|| Error::new("a chart could not be drawn as PNG").remedy("try fewer points or servers"))
}
