//! A plotters backend on tiny-skia. plotters' own bitmaps have jagged lines and uneven letters.

use std::convert::Infallible;
use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, OutlineCurve};
use plotters_backend::text_anchor::HPos;
use plotters_backend::{
    BackendColor, BackendCoord, BackendStyle, BackendTextStyle, DrawingBackend, DrawingErrorKind,
    FontStyle,
};
use tiny_skia::{FillRule, LineJoin, Paint, PathBuilder, Pixmap, Rect, Stroke, Transform};

type Drawn = Result<(), DrawingErrorKind<Infallible>>;

/// plotters' font sizes are this much larger than an em.
pub const EM: f64 = 1.24;
/// Half the height of DejaVu's small letters, in ems.
const HALF_EX: f32 = 0.273;

pub struct Raster<'a>(&'a mut Pixmap);

pub fn png((width, height): (u32, u32), draw: impl FnOnce(Raster<'_>)) -> Vec<u8> {
    let mut pixmap = Pixmap::new(width, height).expect("the size is validated");
    draw(Raster(&mut pixmap));
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Fast);
    // Most rows of a chart repeat the row above, so trying every filter on each row gains little.
    encoder.set_filter(png::Filter::Up);
    encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(pixmap.data()))
        .expect("it is written to memory");
    bytes
}

fn face(is_bold: bool) -> &'static FontRef<'static> {
    static FACES: LazyLock<[FontRef<'static>; 2]> = LazyLock::new(|| {
        [dejavu::sans::regular(), dejavu::sans::bold()]
            .map(|bytes| FontRef::try_from_slice(bytes).expect("the font is built in"))
    });
    &FACES[usize::from(is_bold)]
}

/// A letter's advance in ems. A letter that DejaVu lacks gets a full em, since a browser's fallback may be
/// wide.
fn advance(face: &FontRef<'_>, letter: char) -> f32 {
    let glyph = face.glyph_id(letter);
    if glyph.0 == 0 {
        1.0
    } else {
        face.h_advance_unscaled(glyph) / face.units_per_em().unwrap_or(1.0)
    }
}

pub fn text_width(text: &str, size: f64, is_bold: bool) -> f64 {
    f64::from(text.chars().map(|letter| advance(face(is_bold), letter)).sum::<f32>()) * size
}

fn paint(colour: BackendColor) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color_rgba8(colour.rgb.0, colour.rgb.1, colour.rgb.2, (colour.alpha * 255.0) as u8);
    paint
}

fn path(points: impl IntoIterator<Item = BackendCoord>) -> PathBuilder {
    let mut path = PathBuilder::new();
    for (x, y) in points {
        if path.is_empty() {
            path.move_to(x as f32, y as f32)
        } else {
            path.line_to(x as f32, y as f32)
        }
    }
    path
}

impl Raster<'_> {
    fn fill(&mut self, path: PathBuilder, colour: BackendColor, transform: Transform) -> Drawn {
        if let Some(path) =
            path.finish().filter(|path| path.bounds().width() > 0.0 && path.bounds().height() > 0.0)
        {
            self.0.fill_path(&path, &paint(colour), FillRule::Winding, transform, None);
        }
        Ok(())
    }
}

impl DrawingBackend for Raster<'_> {
    type ErrorType = Infallible;

    fn get_size(&self) -> (u32, u32) {
        (self.0.width(), self.0.height())
    }

    fn ensure_prepared(&mut self) -> Drawn {
        Ok(())
    }

    fn present(&mut self) -> Drawn {
        Ok(())
    }

    fn draw_pixel(&mut self, (x, y): BackendCoord, colour: BackendColor) -> Drawn {
        self.draw_rect((x, y), (x + 1, y + 1), &colour, true)
    }

    fn draw_rect<S: BackendStyle>(
        &mut self,
        from: BackendCoord,
        to: BackendCoord,
        style: &S,
        _: bool,
    ) -> Drawn {
        if let Some(rect) = Rect::from_ltrb(from.0 as f32, from.1 as f32, to.0 as f32, to.1 as f32)
        {
            self.0.fill_rect(
                rect,
                &Paint { anti_alias: false, ..paint(style.color()) },
                Transform::identity(),
                None,
            );
        }
        Ok(())
    }

    fn draw_path<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(
        &mut self,
        points: I,
        style: &S,
    ) -> Drawn {
        if let Some(path) = path(points).finish() {
            let stroke = Stroke {
                width: style.stroke_width() as f32,
                line_join: LineJoin::Bevel,
                ..Stroke::default()
            };
            self.0.stroke_path(&path, &paint(style.color()), &stroke, Transform::identity(), None);
        }
        Ok(())
    }

    fn fill_polygon<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(
        &mut self,
        points: I,
        style: &S,
    ) -> Drawn {
        self.fill(path(points), style.color(), Transform::identity())
    }

    fn draw_circle<S: BackendStyle>(
        &mut self,
        (x, y): BackendCoord,
        radius: u32,
        style: &S,
        _: bool,
    ) -> Drawn {
        let mut path = PathBuilder::new();
        path.push_circle(x as f32, y as f32, radius as f32);
        self.fill(path, style.color(), Transform::identity())
    }

    fn draw_text<S: BackendTextStyle>(
        &mut self,
        text: &str,
        style: &S,
        (x, y): BackendCoord,
    ) -> Drawn {
        let is_bold = matches!(style.style(), FontStyle::Bold);
        let size = style.size() / EM;
        let before = match style.anchor().h_pos {
            HPos::Left => 0.0,
            HPos::Center => 0.5,
            HPos::Right => 1.0,
        };
        let face = face(is_bold);
        let mut left = x as f32 - (before * text_width(text, size, is_bold)) as f32;
        let scale = size as f32 / face.units_per_em().unwrap_or(1.0);
        let baseline = y as f32 + HALF_EX * size as f32;
        for letter in text.chars() {
            let mut path = PathBuilder::new();
            for curve in
                face.outline(face.glyph_id(letter)).into_iter().flat_map(|outline| outline.curves)
            {
                let (OutlineCurve::Line(from, _)
                | OutlineCurve::Quad(from, ..)
                | OutlineCurve::Cubic(from, ..)) = curve;
                if path.last_point().is_none_or(|last| (last.x, last.y) != (from.x, from.y)) {
                    path.move_to(from.x, from.y);
                }
                match curve {
                    OutlineCurve::Line(_, to) => path.line_to(to.x, to.y),
                    OutlineCurve::Quad(_, via, to) => path.quad_to(via.x, via.y, to.x, to.y),
                    OutlineCurve::Cubic(_, one, two, to) => {
                        path.cubic_to(one.x, one.y, two.x, two.y, to.x, to.y)
                    }
                }
            }
            self.fill(
                path,
                style.color(),
                Transform::from_row(scale, 0.0, 0.0, -scale, left, baseline),
            )?;
            left += advance(face, letter) * size as f32;
        }
        Ok(())
    }
}
