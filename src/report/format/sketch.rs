//! A chart in characters, for the formats that have no pictures.

use textwrap::core::display_width;

use crate::report::chart::{Chart, Lines, Panel, Plot};
use crate::stats::Range;
use crate::units::{printable, without_middle};

const LEVELS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const MOST_ROWS: usize = 10;
const LONGEST_BAR: usize = 30;
const SHORTEST_BAR: usize = 8;

/// A label, a picture of a given width, and a note.
struct SketchRow<'c> {
    label: &'c str,
    picture: Box<dyn Fn(usize) -> String + 'c>,
    note: String,
}

/// Empty for a kind of chart that characters cannot show.
pub fn lines(chart: &Chart, width: usize) -> Vec<String> {
    let (title, rows) = match &chart.plot {
        Plot::Bars(bars) => bars.panels.first().map(|panel| (panel.title.clone(), of_bars(panel))).unwrap_or_default(),
        Plot::Lines(lines) => (format!("{}, by {}", lines.y.label, lines.x.label), of_lines(lines)),
        _ => return Vec::new(),
    };
    let rows = &rows[..rows.len().min(MOST_ROWS)];
    let labels = Vec::from_iter(rows.iter().map(|row| without_middle(&printable(row.label), width / 3)));
    let label_width = labels.iter().map(|label| display_width(label)).max().unwrap_or(0);
    let note_width = rows.iter().map(|row| display_width(&row.note)).max().unwrap_or(0);
    let length = width.saturating_sub(label_width + note_width + 4).clamp(SHORTEST_BAR, LONGEST_BAR);
    let line = |(row, label): (&SketchRow, &String)| {
        let start =
            format!("{label}{}  {:length$}  ", " ".repeat(label_width - display_width(label)), (row.picture)(length));
        let indent = " ".repeat(label_width + length + 4);
        let options = textwrap::Options::new(width).initial_indent(&start).subsequent_indent(&indent);
        Vec::from_iter(textwrap::wrap(&printable(&row.note), options).iter().map(|line| line.trim_end().to_owned()))
    };
    let title = textwrap::wrap(&printable(&title), width).into_iter().map(String::from).collect::<Vec<_>>();
    if rows.is_empty() {
        Vec::new()
    } else {
        title.into_iter().chain(rows.iter().zip(&labels).flat_map(line)).collect()
    }
}

fn of_bars(panel: &Panel) -> Vec<SketchRow<'_>> {
    let bars = panel.bars.iter().map(|bar| (&*bar.label, bar.length(), '█', &*bar.note));
    let all = Vec::from_iter(bars.chain(panel.limits.iter().map(|limit| ("", limit.at, '╌', &*limit.label))));
    let longest = all.iter().map(|(_, value, ..)| *value).fold(f64::MIN_POSITIVE, f64::max);
    let row = |(label, value, fill, note): (_, f64, char, &str)| SketchRow {
        label,
        picture: Box::new(move |length| fill.to_string().repeat((value / longest * length as f64).round() as usize)),
        note: note.to_owned(),
    };
    all.into_iter().map(row).collect()
}

/// All lines share their scales, and heights count from zero.
fn of_lines(lines: &Lines) -> Vec<SketchRow<'_>> {
    let points = || lines.series.iter().flat_map(|curve| &curve.points);
    let highest = points().map(|(_, y)| *y).fold(f64::MIN_POSITIVE, f64::max);
    let Some(ends) = Range::of(points().map(|(x, _)| *x)) else { return Vec::new() };
    let rows = lines.series.iter().filter_map(|curve| {
        let ((first_x, first), (last_x, last)) = (*curve.points.first()?, *curve.points.last()?);

        let picture = move |length: usize| {
            let level = |column: usize| {
                let x = ends.low + (ends.high - ends.low) * column as f64 / (length - 1) as f64;
                let between = curve.points.array_windows().find(|[from, to]| (from.0..=to.0).contains(&x));
                let height = between.map(|[from, to]| from.1 + (to.1 - from.1) * (x - from.0) / (to.0 - from.0));
                let alone = (curve.points.len() == 1 && x == first_x).then_some(first);
                height.or(alone).map_or(' ', |y| LEVELS[(y / highest * 7.0).round().min(7.0) as usize])
            };
            (0..length).map(level).collect()
        };
        let at = |x: f64, y: f64| format!("{} at {}", (lines.y.format)(y), (lines.x.format)(x));
        let note = if first_x == last_x {
            at(first_x, first)
        } else {
            format!("{}, {}", at(first_x, first), at(last_x, last))
        };
        Some(SketchRow { label: &curve.label, picture: Box::new(picture), note })
    });
    rows.collect()
}
