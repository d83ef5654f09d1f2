//! One table of keys, which drives dispatch, the hint bar and the help.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use self::Action::*;
use self::Focus::*;
use self::Key::*;
use super::screens::Screen;
use crate::curate::Verdict::{self, Accept, Reject, Unsure};
use crate::kb::Scope;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Focus {
    /// Every printable key is text.
    Search,
    /// Letters are commands.
    Review,
    Queue,
    Graph,
    Log,
    Form,
    /// Searching for a concept.
    Choose,
    /// Choosing among a term's concepts.
    Pick,
    Help,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Decide(Verdict, Scope),
    /// On the term by itself: a new concept, or no term.
    Alone(Verdict),
    Edit,
    Undo,
    Move(isize),
    Across(isize),
    /// Selects the row and moves so far. Zero selects it or lets it go, and moves down.
    Mark(isize),
    Cite,
    Filter,
    Different,
    Pair,
    Export,
    Show(Screen),
    Cycle(isize),
    ScrollWhy(isize),
    Complete,
    /// Into review, or the chosen concept.
    Confirm,
    Follow,
    Back,
    Find,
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

const EVERYWHERE: &[Focus] = &[Search, Review, Queue, Graph, Log, Form, Choose, Pick, Help];
/// Where letters are commands.
const SCREENS: &[Focus] = &[Review, Queue, Graph, Log];
const DECIDING: &[Focus] = &[Review, Queue, Log];
const ARROWS: &[(Key, Action)] = &[
    (Plain(KeyCode::Up), Move(-1)),
    (Plain(KeyCode::Down), Move(1)),
    (Control('p'), Move(-1)),
    (Control('n'), Move(1)),
];

#[rustfmt::skip]
const BINDINGS: &[Binding] = &[
    bind(&[Search], &[(Plain(KeyCode::Enter), Confirm)], "⏎", "review", "review the results"),
    bind(&[Pick, Choose], &[(Plain(KeyCode::Enter), Confirm)], "⏎", "choose", "choose this concept"),
    bind(&[Form], &[(Plain(KeyCode::Enter), Confirm)], "⏎", "done", ""),
    bind(&[Form], &[(Plain(KeyCode::Tab), Move(1)), (Plain(KeyCode::BackTab), Move(-1))], "←→", "change", ""),
    bind(&[Search], &[(Plain(KeyCode::Tab), Complete)], "tab", "complete", "next completion"),
    bind(&[Log], &[(Letter('e'), Edit)], "e", "amend", "amend, in a form"),
    bind(&[Log], &[(Letter('/'), Filter), (Letter('f'), Filter)], "/", "filter", "show only some"),
    bind(&[Log], &[(Letter('o'), Export)], "o", "export", "export to a file"),
    bind(DECIDING, &[(Letter('a'), Decide(Accept, Scope::Exact))], "a", "accept", "accept as exact"),
    bind(DECIDING, &[(Letter('b'), Decide(Accept, Scope::Broad))], "b", "", "accept as broad"),
    bind(DECIDING, &[(Letter('n'), Decide(Accept, Scope::Narrow))], "n", "", "accept as narrow"),
    bind(DECIDING, &[(Letter('l'), Decide(Accept, Scope::Related))], "l", "", "accept as related"),
    bind(DECIDING, &[(Letter('r'), Decide(Reject, Scope::Exact))], "r", "reject", "reject"),
    bind(DECIDING, &[(Letter('s'), Decide(Unsure, Scope::Exact))], "s", "unsure", "mark unsure"),
    bind(DECIDING, &[(Letter('u'), Undo)], "u", "undo", "undo, again and again"),
    bind(&[Queue], &[(Letter('d'), Different)], "d", "different", "only what looks different"),
    bind(&[Review, Queue], &[(Letter('e'), Edit)], "e", "edit", "spelling, type, source"),
    bind(&[Queue], &[(Letter('c'), Find), (Letter('/'), Find)], "c", "concept", "choose another concept"),
    bind(&[Queue], &[(Letter('f'), Filter)], "f", "filter", "branch, score, origin"),
    bind(&[Queue], &[(Letter('x'), Alone(Reject))], "x", "no term", "not a term"),
    bind(&[Queue], &[(Letter('N'), Alone(Accept))], "N", "new", "ask for a new concept"),
    bind(&[Queue], &[(Letter(' '), Mark(0)), (Letter('J'), Mark(1)), (Letter('K'), Mark(-1))], "space J", "select", "select, for one verdict"),
    bind(&[Queue], &[(Letter('p'), Cite)], "p", "cite", "cite the sentences' PMIDs"),
    bind(&[Graph], &[(Plain(KeyCode::Enter), Confirm)], "⏎", "walk", "put this term in the middle"),
    bind(&[Graph], &[(Letter('p'), Pair)], "p", "pair", "what it shares with the hub"),
    bind(&[Graph], &[(Plain(KeyCode::Backspace), Back), (Plain(KeyCode::Esc), Back)], "⌫", "back", "a step back"),
    bind(&[Graph], &[(Letter('e'), Follow)], "e", "explore", "this term's synonyms"),
    bind(&[Graph], &[(Plain(KeyCode::Left), Across(-1)), (Plain(KeyCode::Right), Across(1)), (Letter('h'), Across(-1)), (Letter('l'), Across(1))], "←→ h l", "", "another column"),
    bind(&[Search, Pick, Choose, Form], ARROWS, "↑↓", "move", "move"),
    bind(SCREENS, ARROWS, "", "", ""),
    bind(&[Review, Queue, Graph, Log, Pick], &[(Letter('k'), Move(-1)), (Letter('j'), Move(1))], "↑↓ j k", "", "move"),
    bind(&[Log], &[(Plain(KeyCode::PageUp), Move(-15)), (Plain(KeyCode::PageDown), Move(15))], "", "", ""),
    bind(&[Review], &[(Letter('/'), Find)], "/", "find", "type a new query"),
    bind(&[Review], &[(Plain(KeyCode::Enter), Follow), (Plain(KeyCode::Right), Follow)], "⏎", "follow", "make this term the query"),
    bind(&[Queue, Log], &[(Plain(KeyCode::Enter), Follow)], "⏎", "", "explore this term"),
    bind(&[Review], &[(Plain(KeyCode::Left), Back), (Plain(KeyCode::Backspace), Back)], "←", "back", "back to the last query"),
    bind(&[Review], &[(Plain(KeyCode::Esc), Escape)], "esc", "", "edit this query"),
    bind(&[Queue, Log], &[(Plain(KeyCode::Esc), Escape)], "", "", ""),
    bind(&[Search], &[(Plain(KeyCode::Esc), Escape)], "esc", "clear", "clear the query"),
    bind(&[Pick, Choose, Form], &[(Plain(KeyCode::Esc), Escape)], "esc", "cancel", "cancel"),
    bind(&[Help], &[(Plain(KeyCode::Esc), Escape), (Plain(KeyCode::Enter), Escape), (Letter('?'), Escape), (Letter('q'), Escape), (Plain(KeyCode::F(1)), Escape)], "esc", "close", ""),
    bind(&[Review, Queue], &[(Letter('g'), Show(Screen::Graph))], "g", "", "this pair in the graph"),
    bind(&[Review, Queue], &[(Letter('o'), Export)], "o", "", "export to a file"),
    bind(&[Review, Queue], &[(Letter('w'), ZoomWhy)], "w", "", "enlarge the Why pane"),
    bind(&[Search, Review, Queue], &[(Plain(KeyCode::PageUp), ScrollWhy(-5)), (Plain(KeyCode::PageDown), ScrollWhy(5))], "pgup/dn", "", "scroll the Why pane"),
    bind(SCREENS, &[(Letter('1'), Show(Screen::Explore)), (Letter('2'), Show(Screen::Queue)), (Letter('3'), Show(Screen::Graph)), (Letter('4'), Show(Screen::Log)), (Plain(KeyCode::Tab), Cycle(1))], "tab 1-4", "screen", "another screen"),
    bind(&[Search], &[(Plain(KeyCode::F(2)), Show(Screen::Queue))], "F2", "queue", "the Queue; F3 Graph, F4 Log"),
    bind(&[Search, Review, Queue, Graph, Log], &[(Plain(KeyCode::F(2)), Show(Screen::Queue)), (Plain(KeyCode::F(3)), Show(Screen::Graph)), (Plain(KeyCode::F(4)), Show(Screen::Log)), (Plain(KeyCode::BackTab), Cycle(-1))], "", "", ""),
    bind(SCREENS, &[(Letter('m'), ToggleMouse)], "m", "", "free the mouse, to copy"),
    bind(SCREENS, &[(Letter('?'), ShowHelp), (Plain(KeyCode::F(1)), ShowHelp)], "?", "help", "this help"),
    bind(&[Search], &[(Plain(KeyCode::F(1)), ShowHelp)], "F1", "help", "this help"),
    bind(SCREENS, &[(Letter('q'), Quit)], "q", "quit", "quit"),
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
