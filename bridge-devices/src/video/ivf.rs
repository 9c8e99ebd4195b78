//! IVF, the least container that gives each JPEG its own time.

use std::time::Duration;

use bridge_core::device::Picture;

pub(super) fn header((width, height): (u32, u32)) -> Vec<u8> {
    let side = |pixels: u32| u16::try_from(pixels).unwrap_or(u16::MAX).to_le_bytes();
    let parts: [&[u8]; 6] = [
        b"DKIF\0\0\x20\0MJPG",
        &side(width),
        &side(height),
        // Times are in thousandths of a second.
        &1000u32.to_le_bytes(),
        &1u32.to_le_bytes(),
        &[0; 8],
    ];
    parts.concat()
}

pub(super) fn frame(picture: &Picture, at: Duration) -> Vec<u8> {
    let (length, ms) = (picture.jpeg.len() as u32, at.as_millis() as u64);
    [&length.to_le_bytes()[..], &ms.to_le_bytes(), &picture.jpeg].concat()
}
