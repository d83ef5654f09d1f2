//! The real binary in a pseudo-terminal.

use std::io::{Read, Write};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::support::{BINARY, Desk};

struct Pty {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    parser: vt100::Parser,
}

impl Drop for Pty {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            _ = self.child.kill();
        }
    }
}

impl Pty {
    fn start(desk: &Desk, variables: &[(&str, &str)]) -> Self {
        let pair = native_pty_system().openpty(PtySize { rows: 24, cols: 80, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::new(BINARY);
        command.cwd(desk.root());
        command.env("SURFCON_DATA", desk.path("data"));
        ["NO_COLOR", "SURFCON_PROJECT"].into_iter().for_each(|variable| command.env_remove(variable));
        variables.iter().for_each(|(name, value)| command.env(name, value));
        let ((sender, output), mut reader) = (channel(), pair.master.try_clone_reader().unwrap());
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(read @ 1..) = reader.read(&mut buffer) {
                _ = sender.send(buffer[..read].to_vec());
            }
        });
        let (child, keyboard) = (pair.slave.spawn_command(command).unwrap(), pair.master.take_writer().unwrap());
        let mut pty = Self {
            child,
            master: pair.master,
            keyboard,
            output,
            parser: vt100::Parser::new(24.try_into().unwrap(), 80.try_into().unwrap(), 0),
        };
        pty.wait_for("CPU");
        pty
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    fn wait_until(&mut self, done: impl Fn(&vt100::Screen) -> bool) -> &mut Self {
        while !done(self.parser.screen()) {
            let bytes = self.output.recv_timeout(Duration::from_secs(90));
            self.parser
                .process(&bytes.unwrap_or_else(|_| panic!("the screen stays\n{}", self.parser.screen().contents())));
        }
        self
    }

    fn wait_for(&mut self, text: &str) -> &mut Self {
        self.wait_until(|screen| screen.contents().contains(text))
    }

    fn signal(&mut self, signal: i32) {
        // SAFETY: the process is this test's own child.
        assert_eq!(unsafe { libc::kill(self.child.process_id().unwrap() as i32, signal) }, 0);
    }

    fn is_coloured(&self) -> bool {
        (0..24).any(|row| {
            (0..80).any(|column| self.parser.screen().cell(row, column).unwrap().fgcolor() != vt100::Color::Default)
        })
    }
}

#[test]
fn a_confirmed_decision_survives_kill_9() {
    let desk = Desk::new();
    let mut pty = Pty::start(&desk, &[]);
    pty.press("viatmin c\r")
        .wait_for("accept: viatmin c → Ascorbic Acid")
        .press("a")
        .wait_for("accepted as exact")
        .signal(libc::SIGKILL);
    pty.child.wait().unwrap();
    Pty::start(&desk, &[]).wait_for("1 ✓").press("viatmin c").wait_for("✓ vitamin C");
    assert_eq!(desk.rows("export --to tsv")[0][..3], ["accept", "viatmin c", "MESH:D001205"]);
}

#[test]
fn every_exit_restores_the_terminal() {
    let desk = Desk::with_project();
    type Leave = fn(&mut Pty);
    let exits: [(Leave, u32); 3] =
        [(|pty| _ = pty.press("x\rq"), 0), (|pty| _ = pty.press("\x03"), 130), (|pty| pty.signal(libc::SIGTERM), 143)];
    for (leave, status) in exits {
        let mut pty = Pty::start(&desk, &[("SURFCON_PROJECT", "p")]);
        assert!(pty.parser.screen().alternate_screen() && pty.parser.screen().bracketed_paste());
        leave(&mut pty);
        pty.wait_until(|screen| !screen.alternate_screen() && !screen.bracketed_paste() && !screen.hide_cursor());
        assert_eq!(pty.parser.screen().mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        assert_eq!(pty.child.wait().unwrap().exit_code(), status);
        assert_ne!(pty.master.get_termios().unwrap().local_flags.bits() & libc::ECHO, 0);
    }
}

#[test]
fn paste_resize_and_no_color() {
    let desk = Desk::with_project();
    for (variables, coloured) in
        [(&[("SURFCON_PROJECT", "p")][..], true), (&[("SURFCON_PROJECT", "p"), ("NO_COLOR", "1")], false)]
    {
        let mut pty = Pty::start(&desk, variables);
        pty.press("fever\r")
            .wait_for("Why: fever")
            .press("\x1b[200~heart attack\x1b[201~")
            .wait_for("Why: heart attack")
            .wait_for("0 ✓ 0 ✗");
        assert_eq!(pty.is_coloured(), coloured);
        pty.wait_for("▶").wait_for("= myocardial infarction");
        pty.master.resize(PtySize { rows: 5, cols: 30, ..PtySize::default() }).unwrap();
        pty.wait_for("surfcon needs 40×10").signal(libc::SIGTERM);
    }
}
