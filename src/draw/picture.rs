//! A finished picture, and the files that it can be saved as.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::canvas::{self, Canvas, Escaped, MUTED, Style, TEXT};
use super::{Format, diagram, network};
use crate::error::{Error, Result};
use crate::files;
use crate::model::{Model, Template};

const MARGIN: f64 = 18.0;
const FONTS: &str = "Helvetica, Arial, 'Liberation Sans', 'DejaVu Sans', 'Noto Sans', sans-serif";
/// The templates that a picture of a whole model shows.
const TEMPLATES: usize = 6;

/// A drawing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    title: String,
    canvas: Canvas,
}

impl Picture {
    /// `content` under a title, and a remark if there is one.
    pub(super) fn new(title: &str, remark: &str, content: &Canvas) -> Self {
        let mut canvas = Canvas::default();
        canvas.text((0.0, 0.0), &canvas::shortened(title, 90), Style { size: 15.0, bold: true, ..TEXT });
        for (line, text) in remark.lines().enumerate() {
            canvas.text(
                (0.0, 21.0 + 17.0 * line as f64),
                &canvas::shortened(text, 130),
                Style { colour: MUTED, ..TEXT },
            );
        }
        canvas.append(content, 16.0);
        Self { title: title.into(), canvas }
    }

    /// Several pictures as one, side by side where they fit.
    pub fn gathered(pictures: &[Self]) -> Self {
        let room = pictures.iter().map(|picture| picture.canvas.size().0).fold(1200.0, f64::max);
        let canvas = canvas::shelves(pictures.iter().map(|picture| &picture.canvas), room, 48.0);
        Self { title: pictures.first().map_or(String::new(), |first| first.title.clone()), canvas }
    }

    /// The network, and the first few templates.
    pub fn of_model(model: &Model) -> Self {
        let learned = model.templates.iter().filter(|template| !template.states.is_empty());
        let mut pictures: Vec<_> = learned.clone().take(TEMPLATES).map(|it| Self::of_template(model, it)).collect();
        if let left @ 1.. = learned.count() - pictures.len() {
            pictures.push(Self::new(&format!("{left} more templates are not drawn"), "", &Canvas::default()));
        }
        pictures.insert(0, Self::of_network(model));
        Self::gathered(&pictures)
    }

    /// A template of `model`: a state diagram, or a matrix where that would be unreadable.
    pub fn of_template(model: &Model, template: &Template) -> Self {
        diagram::picture(model, template)
    }

    /// The nodes and their wiring; of a large network, a part.
    pub fn of_network(model: &Model) -> Self {
        network::picture(model)
    }

    /// The picture as an SVG document, which may also stand inside a page.
    pub fn svg(&self) -> String {
        let mut framed = Canvas::default();
        framed.place(&self.canvas, (MARGIN, MARGIN));
        let [width, height] = <[f64; 2]>::from(self.canvas.size()).map(|length| (length + 2.0 * MARGIN).ceil());
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
             font-family=\"{FONTS}\" role=\"img\" aria-label=\"{}\">\n<rect width=\"{width}\" height=\"{height}\" fill=\"#fff\"/>\n{}</svg>\n",
            Escaped(&self.title),
            framed.body
        )
    }

    /// The picture as a PNG file, at twice its size in pixels. The text takes a font of this machine.
    #[cfg(feature = "png")]
    pub fn png(&self) -> Result<Vec<u8>> {
        use resvg::{tiny_skia, usvg};

        let failed =
            |cause: &dyn std::fmt::Display| Error::input(format!("cannot draw a PNG: {cause}")).help("draw an .svg");
        let mut fonts = usvg::fontdb::Database::new();
        fonts.load_system_fonts();
        let any = fonts.faces().find_map(|face| Some(face.families.first()?.0.clone()));
        fonts.set_sans_serif_family(any.ok_or_else(|| failed(&"this machine has no font"))?);
        let fonts = usvg::FontdbResolver::new(move || fonts);
        let resolvers = usvg::Resolvers { font: &fonts, ..usvg::Resolvers::default() };
        let tree =
            usvg::Tree::from_str(&self.svg(), &usvg::Options::default(), &resolvers).map_err(|it| failed(&it))?;
        let (width, height) = (tree.size().width(), tree.size().height());
        let scale = (3e7 / (width * height)).sqrt().min(2.0);
        let mut pixels = tiny_skia::Pixmap::new((width * scale) as u32, (height * scale) as u32)
            .ok_or_else(|| failed(&"the picture is too large"))?;
        resvg::render(&tree, tiny_skia::Transform::from_scale(scale, scale), &mut pixels.as_mut());
        pixels.encode_png().map_err(|cause| failed(&cause))
    }

    /// Fails unless a picture can be saved under this name. Call it before a long job.
    pub fn check_name(path: &Path) -> Result<()> {
        match Format::of(path) {
            Ok(Format::Svg) => Ok(()),
            Ok(Format::Png) if cfg!(feature = "png") => Ok(()),
            _ => Err(Error::input(format!("a picture cannot be saved as {}", path.display()))
                .help(if cfg!(feature = "png") { "end the name in .svg or .png" } else { "end the name in .svg" })),
        }
    }

    /// Writes an SVG or PNG file, as the extension of `path` says.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        Self::check_name(path)?;
        let bytes = match Format::of(path)? {
            #[cfg(feature = "png")]
            Format::Png => self.png()?,
            _ => self.svg().into_bytes(),
        };
        files::replace(path, |out| Ok(out.write_all(&bytes)?))
    }
}
