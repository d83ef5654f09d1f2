//! The neural networks, and the only code that uses burn. Each is written once and runs on any [`Device`].
//!
//! SurfCon is by Wang, Yue, Moosavinasab, Huang, Lin and Sun (KDD 2019, arXiv 1906.09285).

mod calibration;
mod device;
pub mod edits;
pub mod encoder;
mod fusion;
mod lessons;
mod matching;
mod mining;
mod neighbourhoods;
mod nn;
mod predictor;
pub mod pretrained;
mod table;
mod trainer;

pub use device::{Device, DeviceChoice};
pub use edits::Edits;
pub use encoder::{Encoder, EncoderLearner, Targets};
pub use fusion::{Fusion, Goal, List, Scores, Teaches};
pub use lessons::{Example, Group, Lessons};
pub use matching::{MatchExample, Matcher, Matching};
pub use mining::mine_examples;
pub use predictor::{Predictor, PredictorLearner};
pub use pretrained::Pretrained;
