//! The product through its real parts. One binary, since each would link all of burn again.

mod commands;
mod curation;
mod encoders;
mod exports;
mod formats;
mod privacy;
mod queue;
mod ranking;
mod readers;
mod screen;
mod support;
mod teams;
#[cfg(unix)]
mod terminal;
mod text;
