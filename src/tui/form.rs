//! A few fields, each a line of text or one of some options.

use crossterm::event::{Event, KeyCode};
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input, InputRequest};

use crate::text::printable;

/// Types or pastes into a line of at most `most` characters, and returns whether it changed.
pub fn edit(input: &mut Input, event: &Event, most: usize) -> bool {
    let changed = match event {
        Event::Paste(text) => {
            printable(text.trim_matches(['\r', '\n']))
                .chars()
                .take(most)
                .filter_map(|c| input.handle(InputRequest::InsertChar(c)))
                .count()
                > 0
        }
        _ => input.handle_event(event).is_some_and(|change| change.value),
    };
    if input.value().chars().count() > most {
        *input = Input::new(input.value().chars().take(most).collect());
    }
    changed
}

pub enum Value {
    Text(Input),
    OneOf(Vec<String>, usize),
}

pub struct Field {
    pub label: &'static str,
    pub value: Value,
}

impl Field {
    pub fn text(label: &'static str, text: &str) -> Self {
        Self { label, value: Value::Text(Input::new(text.to_owned())) }
    }

    pub fn one_of<S: ToString>(label: &'static str, options: impl IntoIterator<Item = S>, chosen: usize) -> Self {
        Self { label, value: Value::OneOf(options.into_iter().map(|option| option.to_string()).collect(), chosen) }
    }

    pub fn shown(&self) -> &str {
        match &self.value {
            Value::Text(input) => input.value().trim(),
            Value::OneOf(options, chosen) => &options[*chosen],
        }
    }

    pub fn chosen(&self) -> usize {
        if let Value::OneOf(_, chosen) = self.value { chosen } else { 0 }
    }

    /// Returns whether the value changed.
    pub fn edit(&mut self, event: &Event) -> bool {
        const MOST_CHARS: usize = 2000;
        match (&mut self.value, event.as_key_event().map(|key| key.code)) {
            (Value::Text(input), _) => return edit(input, event, MOST_CHARS),
            (Value::OneOf(options, chosen), Some(KeyCode::Right | KeyCode::Char(' '))) => {
                *chosen = (*chosen + 1) % options.len()
            }
            (Value::OneOf(options, chosen), Some(KeyCode::Left)) => {
                *chosen = (*chosen + options.len() - 1) % options.len()
            }
            (Value::OneOf(options, chosen), Some(KeyCode::Char(letter))) => {
                let mut onward = (1..=options.len()).map(|step| (*chosen + step) % options.len());
                *chosen = onward.find(|&at| options[at].starts_with(letter)).unwrap_or(*chosen);
            }
            _ => return false,
        }
        true
    }
}
