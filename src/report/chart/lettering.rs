//! Text in the built-in font.

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, Glyph, ScaleFont, point};

use crate::report::format::printable;

static FONT: LazyLock<FontRef> =
    LazyLock::new(|| FontRef::try_from_slice(dejavu::sans::regular()).expect("the built-in font parses"));

/// Each glyph at its place on a line whose middle is at height zero, and the line's width.
fn lay_out(text: &str, size: f64) -> (Vec<Glyph>, f64) {
    let font = FONT.as_scaled(size as f32);
    let baseline = ((font.ascent() + font.descent()) / 2.0).round();
    let (mut glyphs, mut x) = (Vec::<Glyph>::new(), 0.0);
    for glyph in text.chars().map(|c| font.scaled_glyph(c)) {
        x += glyphs.last().map_or(0.0, |last| font.kern(last.id, glyph.id));
        let position = point(x, baseline);
        x += font.h_advance(glyph.id);
        glyphs.push(Glyph { position, ..glyph });
    }
    (glyphs, x.into())
}

pub(super) fn text_width(text: &str, size: f64) -> f64 {
    lay_out(text, size).1
}

/// As much of `text` as fits.
pub(super) fn clipped(text: &str, size: f64, width: f64) -> String {
    let (text, full) = (printable(text), text_width(text, size));
    if full <= width {
        return text;
    }
    let kept = (text.chars().count() as f64 * width / full) as usize;
    text.chars().take(kept.saturating_sub(2)).chain(['…']).collect()
}

/// The pixels of `text` and how much of each it covers. Plotters' own drop each glyph's left bearing, which spaces words badly.
pub(super) fn coverage(text: &str, size: f64) -> Vec<(i32, i32, f64)> {
    let mut pixels = Vec::new();
    for outline in lay_out(text, size).0.into_iter().filter_map(|glyph| FONT.outline_glyph(glyph)) {
        let corner = outline.px_bounds().min;
        outline.draw(|x, y, share| pixels.push((corner.x as i32 + x as i32, corner.y as i32 + y as i32, share.into())));
    }
    pixels
}
