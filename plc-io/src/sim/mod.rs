//! The software PLC.

mod image;
mod program;

pub use image::Image;
pub use program::{Program, ProgramOptions, Results, Tally};
