//! The product through its real parts. One binary, since each would link all of burn again.

mod commands;
mod curation;
mod encoders;
mod exports;
#[cfg(unix)]
mod faults;
mod formats;
#[cfg(unix)]
mod limits;
mod privacy;
mod queue;
mod ranking;
mod readers;
mod screen;
#[cfg(unix)]
mod spark;
mod support;
mod teams;
#[cfg(unix)]
mod terminal;
mod text;
