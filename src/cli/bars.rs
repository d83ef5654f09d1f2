use std::io::IsTerminal;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::say;
use crate::io::Progress;

/// A bar for the current stage on a terminal, and a line for each finished stage anywhere.
pub struct Bars {
    bar: ProgressBar,
    stage: Mutex<Option<(String, Instant)>>,
}

impl Default for Bars {
    fn default() -> Self {
        let bar = ProgressBar::new(0);
        if std::io::stderr().is_terminal() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        Self { bar, stage: Mutex::new(None) }
    }
}

impl Bars {
    /// Notes alone, for commands whose results are on the screen too.
    pub fn quiet() -> Self {
        Self { bar: ProgressBar::hidden(), stage: Mutex::new(None) }
    }

    fn switch(&self, next: Option<&str>) {
        let next = next.map(|stage| (stage.to_owned(), Instant::now()));
        let ended = std::mem::replace(&mut *self.stage.lock().unwrap_or_else(PoisonError::into_inner), next);
        if let Some((stage, started)) = ended.filter(|(_, started)| started.elapsed() >= Duration::from_millis(500)) {
            self.note(&format!("{stage}: {:.1} s", started.elapsed().as_secs_f32()));
        }
    }
}

impl Progress for Bars {
    fn start(&self, stage: &str, steps: usize) {
        self.switch(Some(stage));
        let template =
            if steps == 0 { "{msg:20} {spinner} {elapsed}" } else { "{msg:20} {wide_bar} {percent:>3}%, {eta} left" };
        self.bar.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()));
        self.bar.set_length(steps as u64);
        self.bar.set_message(stage.to_owned());
        self.bar.reset();
    }

    fn advance(&self, steps: usize) {
        self.bar.inc(steps as u64);
    }

    fn note(&self, message: &str) {
        self.bar.suspend(|| say(message));
    }
}

impl Drop for Bars {
    fn drop(&mut self) {
        self.switch(None);
        self.bar.finish_and_clear();
    }
}
