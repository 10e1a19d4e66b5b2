//! Shapes laid out from the top down, which plotters then draws as SVG.

use std::sync::Once;

use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::units::printable;

/// Where DejaVu is not installed, Verdana has nearly its widths.
const FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";
/// plotters takes whole coordinates, so the drawing is this many times larger than it is shown.
const PRECISION: f64 = 4.0;
/// What plotters divides a font's size by in SVG, and DejaVu's line height, by which it measures.
const SVG_SIZE_RATIO: f64 = 1.24;
const LINE_HEIGHT_RATIO: f64 = 1.164;

pub const MARGIN: f64 = 22.0;
pub const INK: RGBColor = RGBColor(26, 26, 26);
pub const MUTED: RGBColor = RGBColor(85, 85, 85);
pub const GRID: RGBColor = RGBColor(230, 230, 230);
pub const PALE: RGBColor = RGBColor(236, 236, 236);
pub const GREY: RGBColor = RGBColor(178, 178, 178);

pub type Pixel = (f64, f64);

#[derive(Debug, Clone, Copy)]
pub struct Font {
    pub size: f64,
    pub bold: bool,
    pub color: RGBColor,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Marker {
    Circle,
    Diamond,
    Triangle,
    Square,
    Cross,
}

enum Shape {
    Line { points: Vec<Pixel>, color: RGBColor, width: f64, dash: Option<(f64, f64)> },
    Area { points: Vec<Pixel>, color: RGBAColor },
    Text { at: Pixel, text: String, font: Font, anchor: HPos },
}

pub struct Canvas {
    pub width: f64,
    /// The top of the space that is still free.
    pub y: f64,
    shapes: Vec<Shape>,
}

impl Font {
    pub const LABEL: Self = Self { size: 13.0, bold: false, color: INK };
    pub const SMALL: Self = Self { size: 12.0, bold: false, color: MUTED };

    pub fn bold(self) -> Self {
        Self { bold: true, ..self }
    }

    pub fn colored(self, color: RGBColor) -> Self {
        Self { color, ..self }
    }

    pub fn line_height(self) -> f64 {
        self.size * 1.4
    }

    pub fn width(self, text: &str) -> f64 {
        // Glyphs that DejaVu lacks are measured as its narrow box, but a browser draws them square.
        let wide = text.chars().filter(|c| *c >= '\u{2E80}').count() as f64 * 0.45 * self.size;
        self.face(LINE_HEIGHT_RATIO * PRECISION).box_size(text).map_or(0.0, |(width, _)| f64::from(width) / PRECISION)
            + wide
    }

    /// Cuts the middle out, since long names mostly differ at their ends.
    pub fn fitted(self, text: &str, width: f64) -> String {
        let chars: Vec<char> = text.chars().collect();
        let kept = |n: usize| {
            chars[..n.div_ceil(2)].iter().chain(&['…']).chain(&chars[chars.len() - n / 2..]).collect::<String>()
        };
        let most = chars.len().min((width / self.size * 4.0) as usize);
        let whole = (most == chars.len()).then(|| text.to_owned());
        whole.into_iter().chain((0..most).rev().map(kept)).find(|text| self.width(text) <= width).unwrap_or_default()
    }

    pub fn wrapped(self, text: &str, width: f64) -> Vec<String> {
        let wrap = |columns: usize| textwrap::wrap(text, columns).into_iter().map(String::from).collect::<Vec<_>>();
        let mut tries = (4..=(width / self.size * 2.1) as usize).rev().step_by(2).map(wrap);
        tries.find(|lines| lines.iter().all(|line| self.width(line) <= width)).unwrap_or_default()
    }

    fn face(self, scale: f64) -> FontDesc<'static> {
        static FONTS: Once = Once::new();
        FONTS.call_once(|| {
            for (style, bytes) in
                [(FontStyle::Normal, dejavu::sans::regular()), (FontStyle::Bold, dejavu::sans::bold())]
            {
                assert!(plotters::style::register_font(FAMILY, style, bytes).is_ok(), "the embedded font is valid");
            }
        });
        FontDesc::new(
            FontFamily::Name(FAMILY),
            self.size * scale,
            if self.bold { FontStyle::Bold } else { FontStyle::Normal },
        )
    }
}

impl Canvas {
    pub fn new(width: f64) -> Self {
        Self { width, y: MARGIN - 4.0, shapes: Vec::new() }
    }

    pub fn right(&self) -> f64 {
        self.width - MARGIN
    }

    pub fn is_narrow(&self) -> bool {
        self.width < 640.0
    }

    /// `at` is halfway up the text.
    pub fn text(&mut self, at: Pixel, text: &str, font: Font, anchor: HPos) {
        self.shapes.push(Shape::Text { at, text: printable(text).into_owned(), font, anchor });
    }

    /// Text on white, so that a line behind it does not strike it through.
    pub fn label(&mut self, at: Pixel, text: &str, font: Font) {
        self.label_on(WHITE, at, text, font);
    }

    pub fn label_on(&mut self, ground: RGBColor, (x, y): Pixel, text: &str, font: Font) {
        self.rectangle((x - 2.0, y - font.size * 0.6), (x + font.width(text) + 2.0, y + font.size * 0.6), ground);
        self.text((x, y), text, font, HPos::Left);
    }

    pub fn paragraph(&mut self, text: &str, font: Font) {
        for line in font.wrapped(&printable(text), self.right() - MARGIN) {
            self.text((MARGIN, self.y + font.line_height() / 2.0), &line, font, HPos::Left);
            self.y += font.line_height();
        }
    }

    pub fn line(&mut self, points: impl Into<Vec<Pixel>>, color: RGBColor, width: f64, dash: Option<(f64, f64)>) {
        self.shapes.push(Shape::Line { points: points.into(), color, width, dash });
    }

    pub fn area(&mut self, points: impl Into<Vec<Pixel>>, color: impl Color) {
        self.shapes.push(Shape::Area { points: points.into(), color: color.to_rgba() });
    }

    pub fn rectangle(&mut self, (left, top): Pixel, (right, bottom): Pixel, color: impl Color) {
        self.area([(left, top), (right, top), (right, bottom), (left, bottom)], color);
    }

    pub fn marker(&mut self, (x, y): Pixel, marker: Marker, color: RGBColor) {
        let (corners, radius, turn) = match marker {
            Marker::Circle => (16, 4.2, 0.0),
            Marker::Diamond => (4, 6.5, 0.0),
            Marker::Triangle => (3, 7.5, 0.25),
            Marker::Square => (4, 7.5, 0.125),
            Marker::Cross => {
                return [-5.0, 5.0]
                    .into_iter()
                    .for_each(|dy| self.line([(x - 5.0, y - dy), (x + 5.0, y + dy)], color, 2.5, None));
            }
        };
        let outline = |radius: f64| -> Vec<Pixel> {
            let angles = (0..corners).map(|i| (f64::from(i) / f64::from(corners) + turn) * std::f64::consts::TAU);
            angles.map(|angle| (x + radius * angle.cos(), y + radius * angle.sin())).collect()
        };
        self.area(outline(radius + 1.5), WHITE);
        self.area(outline(radius), color);
    }

    /// A row of keys, on as many lines as it needs.
    pub fn legend(&mut self, keys: &[(Marker, RGBColor, String)]) {
        let (font, mut x) = (Font::SMALL.colored(INK), MARGIN);
        for (marker, color, label) in keys {
            let width = 20.0 + font.width(label);
            if x > MARGIN && x + width > self.right() {
                (x, self.y) = (MARGIN, self.y + 20.0);
            }
            self.marker((x + 6.0, self.y + 10.0), *marker, *color);
            for (row, line) in font.wrapped(label, self.right() - MARGIN - 18.0).iter().enumerate() {
                self.y += if row > 0 { font.line_height() } else { 0.0 };
                self.text((x + 18.0, self.y + 10.0), line, font, HPos::Left);
            }
            x += width + 16.0;
        }
        self.y += if keys.is_empty() { 0.0 } else { 26.0 };
    }

    pub fn into_svg(self) -> String {
        let (width, height) = (self.width.ceil(), self.y.ceil());
        let size = ((width * PRECISION) as u32, (height * PRECISION) as u32);
        let mut svg = String::new();
        let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        let drawn = area
            .fill(&WHITE)
            .and_then(|()| self.shapes.iter().try_for_each(|shape| shape.draw(&area)))
            .and_then(|()| area.present());
        drawn.expect("drawing into a string cannot fail");
        drop(area);
        svg.replacen(
            &format!("width=\"{}\" height=\"{}\"", size.0, size.1),
            &format!("width=\"{width}\" height=\"{height}\""),
            1,
        )
    }
}

impl Shape {
    fn draw(
        &self,
        area: &DrawingArea<SVGBackend, plotters::coord::Shift>,
    ) -> Result<(), DrawingAreaErrorKind<std::io::Error>> {
        let whole = |length: f64| (length * PRECISION).round() as i32;
        let place = |&(x, y): &Pixel| (whole(x), whole(y));
        match self {
            Self::Line { points, color, width, dash } => {
                let (points, style) =
                    (points.iter().map(place).collect::<Vec<_>>(), color.stroke_width(whole(*width) as u32));
                match *dash {
                    Some((on, off)) => area.draw(&DashedPathElement::new(points, whole(on), whole(off), style)),
                    None => area.draw(&PathElement::new(points, style)),
                }
            }
            Self::Area { points, color } => {
                area.draw(&Polygon::new(points.iter().map(place).collect::<Vec<_>>(), color.filled()))
            }
            Self::Text { at, text, font, anchor } => {
                let style =
                    font.face(SVG_SIZE_RATIO * PRECISION).color(&font.color).pos(Pos::new(*anchor, VPos::Center));
                area.draw_text(text, &style, place(at))
            }
        }
    }
}
