//! One table of keys, which drives dispatch, the hint bar and the help.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use self::Action::*;
use self::Focus::*;
use self::Key::*;
use crate::curate::Verdict::{self, Accept, Reject, Unsure};
use crate::kb::Scope;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Focus {
    /// Every printable key is text.
    Search,
    /// Letters are commands.
    Review,
    /// Choosing among a term's concepts.
    Pick,
    Help,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Decide(Verdict, Scope),
    Undo,
    Move(isize),
    ScrollWhy(isize),
    Complete,
    /// Into review, or the chosen concept.
    Confirm,
    Follow,
    Back,
    NewSearch,
    /// One level out.
    Escape,
    ZoomWhy,
    ToggleMouse,
    ShowHelp,
    Suspend,
    Quit,
    Interrupt,
}

#[derive(Clone, Copy, PartialEq)]
enum Key {
    Plain(KeyCode),
    Letter(char),
    Control(char),
}

pub struct Binding {
    focuses: &'static [Focus],
    keys: &'static [(Key, Action)],
    pub shown: &'static str,
    /// Its word in the hint bar, if it is there.
    pub hint: &'static str,
    pub help: &'static str,
}

const fn bind(
    focuses: &'static [Focus],
    keys: &'static [(Key, Action)],
    shown: &'static str,
    hint: &'static str,
    help: &'static str,
) -> Binding {
    Binding { focuses, keys, shown, hint, help }
}

const EVERYWHERE: &[Focus] = &[Search, Review, Pick, Help];
const ARROWS: &[(Key, Action)] = &[
    (Plain(KeyCode::Up), Move(-1)),
    (Plain(KeyCode::Down), Move(1)),
    (Control('p'), Move(-1)),
    (Control('n'), Move(1)),
];

#[rustfmt::skip]
const BINDINGS: &[Binding] = &[
    bind(&[Search], &[(Plain(KeyCode::Enter), Confirm)], "⏎", "review", "review the results"),
    bind(&[Pick], &[(Plain(KeyCode::Enter), Confirm)], "⏎", "choose", "choose this concept"),
    bind(&[Search], &[(Plain(KeyCode::Tab), Complete)], "tab", "complete", "next completion"),
    bind(&[Review], &[(Letter('a'), Decide(Accept, Scope::Exact))], "a", "accept", "accept as exact"),
    bind(&[Review], &[(Letter('b'), Decide(Accept, Scope::Broad))], "b", "", "accept as broad"),
    bind(&[Review], &[(Letter('n'), Decide(Accept, Scope::Narrow))], "n", "", "accept as narrow"),
    bind(&[Review], &[(Letter('l'), Decide(Accept, Scope::Related))], "l", "", "accept as related"),
    bind(&[Review], &[(Letter('r'), Decide(Reject, Scope::Exact))], "r", "reject", "reject"),
    bind(&[Review], &[(Letter('s'), Decide(Unsure, Scope::Exact))], "s", "unsure", "mark unsure"),
    bind(&[Review], &[(Letter('u'), Undo)], "u", "undo", "undo, again and again"),
    bind(&[Search, Pick], ARROWS, "↑↓", "move", "move"),
    bind(&[Review], ARROWS, "", "", ""),
    bind(&[Review, Pick], &[(Letter('k'), Move(-1)), (Letter('j'), Move(1))], "↑↓ j k", "", "move"),
    bind(&[Review], &[(Plain(KeyCode::Enter), Follow), (Plain(KeyCode::Right), Follow)], "⏎", "follow", "make this term the query"),
    bind(&[Review], &[(Plain(KeyCode::Left), Back), (Plain(KeyCode::Backspace), Back)], "←", "back", "back to the last query"),
    bind(&[Review], &[(Letter('/'), NewSearch)], "/", "find", "type a new query"),
    bind(&[Review], &[(Plain(KeyCode::Esc), Escape)], "esc", "", "edit this query"),
    bind(&[Search], &[(Plain(KeyCode::Esc), Escape)], "esc", "clear", "clear the query"),
    bind(&[Pick], &[(Plain(KeyCode::Esc), Escape)], "esc", "cancel", "cancel"),
    bind(&[Help], &[(Plain(KeyCode::Esc), Escape), (Letter('?'), Escape), (Letter('q'), Escape), (Plain(KeyCode::F(1)), Escape)], "esc", "close", ""),
    bind(&[Review], &[(Letter('w'), ZoomWhy)], "w", "", "enlarge the Why pane"),
    bind(&[Search, Review], &[(Plain(KeyCode::PageUp), ScrollWhy(-5)), (Plain(KeyCode::PageDown), ScrollWhy(5))], "pgup/dn", "", "scroll the Why pane"),
    bind(&[Review], &[(Letter('m'), ToggleMouse)], "m", "", "free the mouse, to copy"),
    bind(&[Review], &[(Letter('?'), ShowHelp), (Plain(KeyCode::F(1)), ShowHelp)], "?", "help", "this help"),
    bind(&[Search], &[(Plain(KeyCode::F(1)), ShowHelp)], "F1", "help", "this help"),
    bind(&[Review], &[(Letter('q'), Quit)], "q", "quit", "quit"),
    bind(&[Search], &[(Control('c'), Interrupt)], "ctrl-c", "quit", "quit"),
    bind(EVERYWHERE, &[(Control('c'), Interrupt), (Control('z'), Suspend)], "", "", ""),
];

pub fn bindings(focus: Focus) -> impl Iterator<Item = &'static Binding> {
    BINDINGS.iter().filter(move |binding| binding.focuses.contains(&focus))
}

pub fn action(focus: Focus, event: KeyEvent) -> Option<Action> {
    let key = match (event.code, event.modifiers - KeyModifiers::SHIFT) {
        (KeyCode::Char(letter), KeyModifiers::CONTROL) => Control(letter),
        (KeyCode::Char(letter), KeyModifiers::NONE) => Letter(letter),
        (code, KeyModifiers::NONE) => Plain(code),
        _ => return None,
    };
    bindings(focus).flat_map(|binding| binding.keys).find(|(bound, _)| *bound == key).map(|&(_, action)| action)
}
