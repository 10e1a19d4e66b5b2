//! The colours and dashes of charts. Within a report, each keeps one meaning.

use plotters::style::RGBColor;

use crate::claude_code::client::Mode;

/// From the Okabe-Ito set, which colour-blind readers can tell apart.
pub const BLUE: RGBColor = RGBColor(0x00, 0x72, 0xB2);
pub const VERMILION: RGBColor = RGBColor(0xD5, 0x5E, 0x00);
pub const GREEN: RGBColor = RGBColor(0x00, 0x9E, 0x73);
pub const PINK: RGBColor = RGBColor(0xCC, 0x79, 0xA7);
pub const ORANGE: RGBColor = RGBColor(0xE6, 0x9F, 0x00);
pub const SKY: RGBColor = RGBColor(0x56, 0xB4, 0xE9);
pub const YELLOW: RGBColor = RGBColor(0xF0, 0xE4, 0x42);
/// A change to the servers, which can stand beside options of any other colour.
pub const PURPLE: RGBColor = RGBColor(0x7B, 0x5E, 0xA7);
/// Whatever comes after the colours have run out.
const SLATE: RGBColor = RGBColor(0x70, 0x80, 0x90);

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
    COLORS.get(place).copied().unwrap_or(SLATE)
}

pub fn dash_at(place: usize) -> Option<(f64, f64)> {
    const DASHES: [Option<(f64, f64)>; 5] =
        [None, Some((9.0, 3.0)), Some((3.0, 5.0)), Some((14.0, 5.0)), Some((6.0, 6.0))];
    DASHES[place % DASHES.len()]
}
