//! The product through its real parts. One binary, since each would link all of burn again.

mod commands;
mod curation;
mod encoders;
mod privacy;
mod ranking;
mod readers;
mod screen;
mod support;
#[cfg(unix)]
mod terminal;
mod text;
