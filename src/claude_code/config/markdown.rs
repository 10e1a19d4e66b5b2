//! What Claude Code makes of the Markdown in a memory file.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

pub struct Markdown {
    /// Without the comments that stand as blocks of their own.
    pub text: String,
    /// Each `@path` outside code and comments.
    pub imports: Vec<String>,
}

impl Markdown {
    pub fn of(source: &str) -> Self {
        let (mut comments, mut not_prose) = (Vec::new(), Vec::new());
        for (event, range) in Parser::new(source).into_offset_iter() {
            match event {
                Event::Start(Tag::HtmlBlock) => {
                    let comment = leading_comment(source, range);
                    comments.extend(comment.clone());
                    not_prose.extend(comment);
                }
                Event::Start(Tag::CodeBlock(_)) | Event::Code(_) | Event::InlineHtml(_) => not_prose.push(range),
                _ => {}
            }
        }
        // A space with a backslash before it belongs to a path.
        let mut follows_backslash = false;
        let ends_word =
            move |c: char| c.is_whitespace() & !(std::mem::replace(&mut follows_backslash, c == '\\') && c == ' ');
        let words = outside(source, &not_prose).into_iter().flat_map(|prose| prose.split(ends_word));
        Self { text: outside(source, &comments).concat(), imports: words.filter_map(import_in).collect() }
    }
}

/// A comment that is never closed is text.
fn leading_comment(source: &str, block: Range<usize>) -> Option<Range<usize>> {
    let html = Some(&source[block.clone()]).filter(|html| html.trim_start().starts_with("<!--"))?;
    let (_, after) = html.split_once("-->")?;
    Some(block.start..block.end - after.trim_start().len())
}

/// `ranges` are in order, and do not overlap.
fn outside<'a>(source: &'a str, ranges: &[Range<usize>]) -> Vec<&'a str> {
    let mut pieces = Vec::new();
    let mut start = 0;
    for range in ranges {
        pieces.extend(source.get(start..range.start));
        start = range.end;
    }
    pieces.push(&source[start..]);
    pieces
}

fn import_in(word: &str) -> Option<String> {
    // A path runs to the next space, or to the end of its emphasis.
    let path = word.trim_start_matches('*').strip_prefix('@')?.split(['#', '*']).next()?;
    (!path.is_empty()).then(|| path.replace("\\ ", " "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn block_comments_go_and_code_keeps_its_comments_and_hides_its_imports() {
        let source = "See @a.md#top, `@b.md` and **@c\\ d.md**.\r\n\r\n<!-- for\r\n\r\npeople @d.md --> rest\r\n\r\n\
                      ~~~\n<!-- kept --> @e.md\n~~~\nAn <!-- inline --> one.\n\n<!-- open";
        let markdown = Markdown::of(source);
        assert_eq!(markdown.text, source.replace("<!-- for\r\n\r\npeople @d.md --> ", ""));
        assert_eq!(markdown.imports, ["a.md", "c d.md"]);
    }
}
