//! Screenshots at a size that a model can take in.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bridge_core::device::Picture;
use bridge_core::{Fault, Value};
use image::codecs::jpeg::JpegEncoder;
use image::{ImageFormat, ImageReader, ImageResult};

pub(crate) const LONGEST_SIDE: u32 = 1280;
pub(crate) const QUALITY: u8 = 70;

/// A PNG or JPEG file as a JPEG that is no larger than that.
pub(crate) async fn picture(file: Vec<u8>) -> Result<Picture, Fault> {
    let unreadable = |why: String| Fault::ours(format!("the screenshot cannot be read: {why}"));
    let fitted = tokio::task::spawn_blocking(|| fit(file)).await;
    fitted
        .map_err(|error| unreadable(error.to_string()))?
        .map_err(|error| unreadable(error.to_string()))
}

pub(crate) fn decoded(base64: &Value) -> Vec<u8> {
    let text = base64.as_str().unwrap_or_default().replace(['\r', '\n'], "");
    BASE64_STANDARD.decode(text).unwrap_or_default()
}

fn fit(file: Vec<u8>) -> ImageResult<Picture> {
    let reader = || ImageReader::new(Cursor::new(&file)).with_guessed_format();
    let size = reader()?.into_dimensions()?;
    let fits = size.0.max(size.1) <= LONGEST_SIDE;
    if fits && reader()?.format() == Some(ImageFormat::Jpeg) {
        return Ok(Picture::new(file, size));
    }
    let image = reader()?.decode()?;
    let image = if fits { image } else { image.thumbnail(LONGEST_SIDE, LONGEST_SIDE) }.into_rgb8();
    let mut jpeg = Vec::new();
    JpegEncoder::new_with_quality(&mut jpeg, QUALITY).encode_image(&image)?;
    Ok(Picture::new(jpeg, image.dimensions()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_screenshot_becomes_a_jpeg_that_keeps_its_proportions() {
        let mut png = Cursor::new(Vec::new());
        image::GrayImage::new(20, 2560).write_to(&mut png, ImageFormat::Png).unwrap();
        let picture = fit(png.into_inner()).unwrap();
        assert_eq!(picture.size, (10, LONGEST_SIDE));
        assert_eq!(image::guess_format(&picture.jpeg).unwrap(), ImageFormat::Jpeg);
        assert!(fit(b"no picture".to_vec()).is_err());
    }
}
