//! The software PLC.

mod image;

pub use image::Image;
