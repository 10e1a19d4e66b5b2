//! A chart as a picture. plotters' own bitmaps have jagged lines and uneven letters, so a PNG is its SVG, drawn.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use resvg::usvg::{FontFamily, FontKey, FontResolver, FontdbResolver, fontdb};
use resvg::{tiny_skia, usvg};

use crate::error::{Error, Result};

const SCALE: f32 = 1.5;
/// A family of this name and a character stands for any font that has that character.
const ANY_WITH: &str = "any with ";

static EMBEDDED: LazyLock<FontdbResolver> = LazyLock::new(|| FontdbResolver::new(embedded_fonts));
/// Reading the machine's fonts takes time, so it waits for a chart that needs one.
static OF_MACHINE: LazyLock<ByCharacter> = LazyLock::new(|| {
    ByCharacter(FontdbResolver::new(|| {
        let mut fonts = embedded_fonts();
        fonts.load_system_fonts();
        fonts
    }))
});

pub struct Png {
    pub bytes: Vec<u8>,
    /// The characters that are drawn as boxes, as the machine has no font for them.
    pub missing: String,
}

struct ByCharacter(FontdbResolver);

pub fn png(svg: &str) -> Result<Png> {
    let draw = || {
        let mut tree = parse(svg, &*EMBEDDED)?;
        let lacking = boxes(tree.root());
        if !lacking.is_empty() {
            tree = parse(&in_runs(svg, &lacking), &*OF_MACHINE)?;
        }
        let size = tree.size().to_int_size().scale_by(SCALE)?;
        let mut pixels = tiny_skia::Pixmap::new(size.width(), size.height())?;
        pixels.fill(tiny_skia::Color::WHITE);
        resvg::render(&tree, tiny_skia::Transform::from_scale(SCALE, SCALE), &mut pixels.as_mut());
        Some(Png { bytes: pixels.encode_png().ok()?, missing: boxes(tree.root()).into_iter().collect() })
    };
    draw().ok_or_else(|| Error::new("a chart could not be drawn as PNG").remedy("try fewer points or servers"))
}

fn parse(svg: &str, font: &dyn FontResolver) -> Option<usvg::Tree> {
    usvg::Tree::from_str(svg, &usvg::Options::default(), &usvg::Resolvers { font, ..Default::default() }).ok()
}

fn embedded_fonts() -> fontdb::Database {
    let mut fonts = fontdb::Database::new();
    for face in [dejavu::sans::regular(), dejavu::sans::bold()] {
        fonts.load_font_source(fontdb::Source::Binary(Arc::new(face)));
    }
    fonts
}

/// The characters that got no glyph.
fn boxes(group: &usvg::Group) -> BTreeSet<char> {
    let of_node = |node: &usvg::Node| match node {
        usvg::Node::Group(inner) => boxes(inner),
        usvg::Node::Text(text) => {
            let glyphs = text.layouted().iter().flat_map(|span| &span.positioned_glyphs);
            glyphs.filter(|glyph| glyph.id.0 == 0).flat_map(|glyph| glyph.text.chars()).collect()
        }
        _ => BTreeSet::new(),
    };
    group.children().iter().flat_map(of_node).filter(|c| !c.is_ascii()).collect()
}

/// usvg shapes a line as one script, and cannot change fonts within it for a joined one such as Devanagari. So each run
/// of `lacking` characters is set by itself. plotters writes the words of a text on the line after its tag.
fn in_runs(svg: &str, lacking: &BTreeSet<char>) -> String {
    let mut lines = Vec::from_iter(svg.lines().map(String::from));
    for place in 1..lines.len() {
        if lines[place].contains(|c| lacking.contains(&c))
            && let Some(text) = set_in_runs(&lines[place - 1], &lines[place], lacking)
        {
            [lines[place - 1], lines[place]] = text;
        }
    }
    lines.join("\n")
}

/// The new tag and content of one text. A span with a `y` of its own is shaped by itself, and goes on where the last
/// one ended, but only in a text that is anchored at its start.
fn set_in_runs(tag: &str, words: &str, lacking: &BTreeSet<char>) -> Option<[String; 2]> {
    let attribute = |name: &str| tag.split_once(&format!(" {name}=\""))?.1.split('"').next();
    let (y, dy, anchor) = (attribute("y")?, attribute("dy")?, attribute("text-anchor")?);
    let span = |run: &[char]| {
        let font =
            if lacking.contains(&run[0]) { format!(" font-family=\"'{ANY_WITH}{}'\"", run[0]) } else { String::new() };
        format!("<tspan y=\"{y}\" dy=\"{dy}\"{font}>{}</tspan>", String::from_iter(run))
    };
    let characters = Vec::from_iter(words.chars());
    let spans = String::from_iter(characters.chunk_by(|a, b| lacking.contains(a) == lacking.contains(b)).map(span));
    let tag = tag.replacen(&format!("text-anchor=\"{anchor}\""), "text-anchor=\"start\"", 1);
    let alone = parse(&format!("<svg xmlns=\"http://www.w3.org/2000/svg\">{tag}{spans}</text></svg>"), &*OF_MACHINE)?;
    let share = match anchor {
        "end" => 1.0,
        "middle" => 0.5,
        _ => 0.0,
    };
    let shift = -share * alone.root().bounding_box()?.width();
    Some([tag.replacen("<text", &format!("<text transform=\"translate({shift})\""), 1), spans])
}

impl FontResolver for ByCharacter {
    fn select_font(&self, font: &usvg::Font) -> Option<FontKey> {
        let wanted = match font.families().first() {
            Some(FontFamily::Named(name)) => name.strip_prefix(ANY_WITH).and_then(|rest| rest.chars().next()),
            _ => None,
        };
        let embedded = FontKey(0);
        wanted
            .map_or_else(|| self.0.select_font(font), |c| self.select_fallback(c, font, &[embedded]).or(Some(embedded)))
    }

    fn select_fallback(&self, c: char, font: &usvg::Font, used: &[FontKey]) -> Option<FontKey> {
        self.0.select_fallback(c, font, used)
    }

    fn load(&self, key: FontKey) -> Option<usvg::FontData> {
        self.0.load(key)
    }
}
