//! The UI with its real workers, drawn to a buffer.

use crossterm::event::{Event, KeyCode, KeyModifiers, MouseEvent, MouseEventKind};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::style::Color;
use surfcon::model::DeviceChoice;
use surfcon::project::Project;
use surfcon::tui::{Opening, Session};

use crate::support::Desk;

pub struct Ui {
    session: Session,
    terminal: Terminal<TestBackend>,
    pub desk: Desk,
}

impl Ui {
    pub fn demo() -> Self {
        let desk = Desk::new();
        Self::start(Project::demo().unwrap().with_decisions_in(desk.root()), desk)
    }

    fn small() -> Self {
        let desk = Desk::with_project();
        Self::start(Project::open(&desk.path("p")).unwrap(), desk)
    }

    pub fn start(project: Project, desk: Desk) -> Self {
        let mut ui = Self {
            session: Session::start(project, DeviceChoice::Cpu, "tester", Opening::Explore),
            terminal: Terminal::new(TestBackend::new(80, 24)).unwrap(),
            desk,
        };
        ui.send(Event::FocusGained);
        ui
    }

    /// Sends the events together, as fast typing does, and waits for all answers.
    fn burst(&mut self, events: impl IntoIterator<Item = Event>) -> &mut Self {
        events.into_iter().for_each(|event| self.session.send(event));
        self.session.wait().unwrap();
        while !self.session.is_idle() {
            self.session.wait().unwrap();
        }
        self.terminal.draw(|frame| self.session.draw(frame)).unwrap();
        self
    }

    fn send(&mut self, event: Event) -> &mut Self {
        self.burst([event])
    }

    pub fn keys(&mut self, keys: &str) -> &mut Self {
        keys.chars().fold(self, |ui, c| ui.send(key(c)))
    }

    pub fn resize(&mut self, width: u16, height: u16) -> &mut Self {
        self.terminal.backend_mut().resize(width, height);
        self.send(Event::Resize(width, height))
    }

    pub fn text(&self) -> String {
        let buffer = self.terminal.backend().buffer();
        let lines = buffer
            .content
            .chunks(buffer.area.width.into())
            .map(|row| row.iter().map(|cell| cell.symbol()).collect::<String>());
        lines.map(|line| line.trim_end().to_owned()).collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    pub fn shows(&mut self, wanted: &str) -> &mut Self {
        assert!(self.text().contains(wanted), "no `{wanted}` in\n{}", self.text());
        self
    }

    /// For what comes in its own time, such as example sentences.
    pub fn awaits(&mut self, wanted: &str) -> &mut Self {
        let started = std::time::Instant::now();
        while !self.send(Event::FocusGained).text().contains(wanted) && started.elapsed().as_secs() < 30 {
            std::thread::yield_now();
        }
        self.shows(wanted)
    }

    /// Moves down to the row of `term`.
    fn select(&mut self, term: &str) -> &mut Self {
        for _ in 0..40 {
            if !self.text().contains(&format!("↔ {term} ─")) {
                self.keys("j");
            }
        }
        self.shows(&format!("↔ {term} ─"))
    }
}

fn key(c: char) -> Event {
    let named = [
        ('\n', KeyCode::Enter),
        ('\t', KeyCode::Tab),
        ('⎋', KeyCode::Esc),
        ('←', KeyCode::Left),
        ('→', KeyCode::Right),
        ('②', KeyCode::F(2)),
        ('↓', KeyCode::Down),
        ('⌫', KeyCode::Backspace),
        ('⇟', KeyCode::PageDown),
    ];
    Event::Key(named.iter().find(|(name, _)| *name == c).map_or(KeyCode::Char(c), |&(_, code)| code).into())
}

fn wheel(column: u16, row: u16) -> Event {
    Event::Mouse(MouseEvent { kind: MouseEventKind::ScrollDown, column, row, modifiers: KeyModifiers::NONE })
}

#[test]
fn snapshots() {
    let mut ui = Ui::demo();
    insta::assert_snapshot!("empty_80x24", ui.text());
    insta::assert_snapshot!("typing_80x24", ui.keys("viatmin c").text());
    insta::assert_snapshot!("help_80x24", ui.keys("\n?").text());
    insta::assert_snapshot!("review_132x32", ui.keys("⎋j").resize(132, 32).text());
    insta::assert_snapshot!("zoomed_100x40", ui.keys("w").resize(100, 40).text());
    insta::assert_snapshot!("graph_80x24", ui.keys("g").resize(80, 24).text());
    insta::assert_snapshot!("queue_80x24", ui.keys("2aa").text());
    insta::assert_snapshot!("queue_132x32", ui.keys("j").resize(132, 32).text());
    // Only the theme's own colours, and never its black or white, suit both light and dark terminals.
    let themed = [Color::Reset, Color::Red, Color::Green, Color::Blue, Color::Magenta, Color::Cyan];
    assert!(
        ui.keys("1")
            .terminal
            .backend()
            .buffer()
            .content
            .iter()
            .all(|cell| cell.bg == Color::Reset && themed.contains(&cell.fg))
    );
}

#[test]
fn completing_following_and_going_back() {
    let mut ui = Ui::small();
    ui.keys("myoinf").shows("tab: myocardial infarction").shows("not in graph");
    ui.keys("\t").shows("seen 40× · Myocardial infarction K:1");
    ui.keys("\n").select("troponin").keys("\n").shows("Why: troponin ↔");
    ui.keys("←").shows("Why: myocardial infarction ↔ troponin");
    ui.keys("/myocardial infractions").shows("Myocardial infarction K:1").shows("likely (");
}

#[test]
fn deciding_picking_and_undoing() {
    let mut ui = Ui::small();
    ui.keys("fever\n").shows("q quit").select("pyrexia").shows("accept: pyrexia → Fever K:2");
    ui.keys("a").shows("✓ pyrexia").shows("1 ✓ 0 ✗");
    ui.keys("u").shows("undone: accepted as exact: pyrexia").shows("▶   pyrexia").shows("0 ✓ 0 ✗");
    ui.keys("s").shows("? pyrexia");
    ui.keys("/heart attack\n")
        .select("myocardial infarction")
        .shows("= myocardial infarction")
        .keys("a")
        .shows("nothing to decide");
    ui.keys("kkkkkkkkkkkk")
        .select("fever")
        .shows("≠ fever")
        .keys("a")
        .shows("mapping Fever K:2 ↔ Myocardial infarction K:1");
    ui.keys("/cold\n")
        .select("cough")
        .keys("r")
        .shows("reject: which concept?")
        .keys("j\n")
        .shows("rejected: cough → Cold temperature K:4");
    assert_eq!(ui.desk.rows("export -p p --to tsv").len(), 3);
}

#[test]
fn what_was_not_seen_is_not_decided() {
    let mut ui = Ui::small();
    ui.keys("fever\n").send(Event::Paste("\x1b[2Jrash\rara\n".into())).shows("[2Jrash ara").shows("0 ✓ 0 ✗ 0 ?");
    ui.burst("⎋fever\na".chars().map(key)).shows("nothing was decided").shows("0 ✓ 0 ✗ 0 ?");
    ui.burst("rrr⎋".chars().map(key));
    assert!(!ui.desk.rows("export -p p --to tsv").is_empty());
}

#[test]
fn the_wheel_scrolls_the_pane_under_it() {
    let mut ui = Ui::small();
    ui.keys("fever").send(wheel(10, 6)).shows(" 2/12 ").shows("from sum");
    assert!(!ui.send(wheel(10, 16)).shows(" 2/12 ").text().contains("from sum"));
}

#[test]
fn random_input_at_any_size_never_panics() {
    let (mut ui, mut random) = (Ui::small(), fastrand::Rng::with_seed(7));
    let keys: Vec<char> = "\n\n\t⎋←↓⌫⇟/?warsubnljk→②②1234ecdfxNJKpg é心🫀-".chars().collect();
    for _ in 0..1500 {
        match random.u8(..12) {
            0 => ui.resize(random.u16(1..150), random.u16(1..45)),
            1 => ui.send(Event::Paste((0..random.usize(..400)).map(|_| random.char('\0'..'\u{3100}')).collect())),
            2 => ui.send(wheel(random.u16(..150), random.u16(..45))),
            _ => ui.burst(random.choose_multiple(&keys, 2).into_iter().map(|&c| key(c))),
        };
        assert!(!ui.text().contains(|c: char| c.is_control() && c != '\n'));
    }
    assert!(!ui.desk.rows("export -p p --to tsv").is_empty());
}
