//! Kills, full disks, damage and rebuilds. `SURFCON_KILLS=1000` makes the long run.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use fastrand::Rng;
use surfcon::project::Project;

use crate::screen::Ui;
use crate::support::{BINARY, Desk, KB, limited, refusal};

fn kills() -> usize {
    std::env::var("SURFCON_KILLS").map_or(60, |kills| kills.parse().unwrap())
}

fn start(desk: &Desk, arguments: &str) -> Child {
    desk.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

fn time(desk: &Desk, arguments: &str) -> Duration {
    let started = Instant::now();
    desk.ok(arguments);
    started.elapsed()
}

/// Whether the process had finished by then. If not, it is killed.
fn finishes_within(mut child: Child, wait: Duration) -> bool {
    std::thread::sleep(wait);
    child.kill().unwrap();
    let status = child.wait().unwrap();
    assert!(status.success() || status.code().is_none(), "{status}");
    status.success()
}

fn decided(desk: &Desk) -> BTreeSet<String> {
    let ledger = Project::open(&desk.path("p")).unwrap().decisions().unwrap();
    ledger.current().iter().map(|decision| decision.target.term().to_owned()).collect()
}

#[test]
fn kills_during_decisions_lose_none_that_was_confirmed_and_halve_none() {
    let (desk, mut random) = (Desk::with_project(), Rng::with_seed(1));
    let (mut usual, mut kept, mut killed) = (time(&desk, "info -p p"), BTreeSet::new(), 0);
    for round in 0.. {
        let terms = ["a", "b"].map(|half| format!("term {round}{half}"));
        desk.write("pair.csv", format!("verdict,term,concept\naccept,{},K:1\nreject,{},K:2\n", terms[0], terms[1]));
        let is_confirmed =
            finishes_within(start(&desk, "decide -p p --from pair.csv"), usual.mul_f32(0.3 + random.f32()));
        let now = decided(&desk);
        if is_confirmed || now.len() > kept.len() {
            kept.extend(terms);
        }
        assert_eq!(now, kept, "round {round}");
        // This keeps the kills around the moment of saving, however fast the machine is.
        usual = usual.mul_f32(if is_confirmed { 0.9 } else { 1.05 });
        killed += usize::from(!is_confirmed);
        if killed >= kills() && !kept.is_empty() {
            break;
        }
    }
}

#[test]
fn kills_during_builds_leave_the_old_project_or_the_new() {
    let (desk, mut random) = (Desk::with_project(), Rng::with_seed(2));
    desk.ok("decide -p p accept pyrexia --with fever");
    let concepts = || Project::open(&desk.path("p")).unwrap().kb.len();
    let (usual, mut kb, mut killed) = (time(&desk, "build -p p"), KB.to_owned(), 0);
    for round in 6.. {
        kb += &format!("K:{round}\tname {round}\n");
        desk.write("kb.tsv", &kb);
        let (before, folders) = (concepts(), || {
            BTreeSet::from_iter(desk.path("p/builds").read_dir().unwrap().map(|entry| entry.unwrap().path()))
        });
        let (old, mut child) = (folders(), start(&desk, "build -p p"));
        // Every other kill waits until the build has begun to save.
        while round % 2 == 0 && folders().is_subset(&old) && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
        let is_done = finishes_within(child, usual.mul_f32(random.f32() * if round % 2 == 0 { 0.15 } else { 1.0 }));
        assert!(concepts() == round || !is_done && concepts() == before, "round {round}");
        assert_eq!((desk.rows("link -p p fevers")[0][2].as_str(), decided(&desk).len()), ("K:2", 1));
        killed += usize::from(!is_done);
        if killed >= kills() / 10 {
            break;
        }
    }
    desk.ok("build -p p --seed 1");
    assert_eq!(desk.path("p/builds").read_dir().unwrap().count(), 1);
}

#[test]
fn kills_during_exports_leave_the_old_file_or_the_new() {
    let (desk, mut random) = (Desk::with_project(), Rng::with_seed(3));
    desk.write(
        "many.csv",
        "verdict,term,concept\n".to_owned() + &String::from_iter((0..500).map(|at| format!("reject,term {at},K:1\n"))),
    );
    desk.ok("decide -p p --from many.csv");
    let export = "export -p p --to tsv -o out.tsv --overwrite";
    let (usual, whole, mut killed) = (time(&desk, export), desk.read("out.tsv"), 0);
    while killed < kills() / 10 {
        desk.write("out.tsv", "old");
        let is_done = finishes_within(start(&desk, export), usual.mul_f32(random.f32()));
        assert!(desk.read("out.tsv") == whole || !is_done && desk.read("out.tsv") == "old");
        killed += usize::from(!is_done);
    }
    assert_eq!(decided(&desk).len(), 500);
}

const WRITERS: [&str; 3] =
    ["decide -p p reject cough --concept K:2", "build -p p --seed 1", "export -p p --to xlsx -o p/out.xlsx"];

fn with_decision() -> (Desk, impl Fn(&Desk) -> [String; 4]) {
    let desk = Desk::with_project();
    desk.ok("decide -p p accept pyrexia --with fever");
    (desk, |desk: &Desk| {
        ["suggest -p p fever", "link -p p fevers", "queue -p p", "log -p p"].map(|command| desk.ok(command))
    })
}

#[test]
fn a_disk_without_room_is_named_and_costs_nothing() {
    let (desk, answers) = with_decision();
    let before = answers(&desk);
    for writer in WRITERS {
        let message = refusal(&mut limited(&desk.command(writer), "ulimit -f 2"));
        assert!(message.contains("cannot save to p/") || message.contains("cannot write p/"), "{message}");
        assert_eq!(answers(&desk), before);
    }
    assert!(desk.path("p/builds").read_dir().unwrap().count() == 1 && !desk.path("p/out.xlsx").exists());
}

#[test]
fn whoever_may_read_a_new_file_may_read_a_new_project() {
    let desk = Desk::with_project();
    desk.write("new.txt", "");
    let readers = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o444;
    for entry in walkdir::WalkDir::new(desk.path("p")).into_iter().flatten() {
        assert_eq!(readers(entry.path()), readers(&desk.path("new.txt")), "{entry:?}");
    }
}

#[test]
fn a_read_only_project_answers_and_refuses_changes() {
    let (desk, answers) = with_decision();
    let (before, program) = (answers(&desk), desk.path("surfcon"));
    fs::copy(BINARY, &program).unwrap();
    let permit = |mode| {
        for entry in walkdir::WalkDir::new(desk.root()) {
            fs::set_permissions(entry.unwrap().path(), fs::Permissions::from_mode(mode)).unwrap();
        }
    };
    // Permissions do not bind root, who therefore runs these as nobody.
    let as_user = |arguments: &str| {
        let mut command = Command::new("sh");
        command
            .args(["-c", &format!("./surfcon {arguments}")])
            .current_dir(desk.root())
            .env("SURFCON_CURATOR", "tester");
        // SAFETY: this call has no conditions.
        if unsafe { libc::geteuid() } == 0 {
            command.uid(65_534);
        }
        command
    };
    permit(0o555);
    assert_eq!(String::from_utf8(as_user("suggest -p p fever").output().unwrap().stdout).unwrap(), before[0]);
    for writer in WRITERS {
        let message = refusal(&mut as_user(writer));
        assert!(message.contains("readonly") || message.contains("Permission denied"), "{message}");
    }
    permit(0o755);
    assert_eq!(answers(&desk), before);
}

/// Cut to nothing, cut in half, and with one bit flipped at each of these places.
fn damages(whole: &[u8], places: impl Iterator<Item = usize>) -> impl Iterator<Item = Vec<u8>> {
    let flipped = places.map(|place| {
        Vec::from_iter(whole.iter().enumerate().map(|(at, byte)| byte ^ u8::from(at == place) << (at % 8)))
    });
    [Vec::new(), whole[..whole.len() / 2].to_vec()].into_iter().chain(flipped)
}

#[test]
fn damage_to_any_part_is_named_and_a_build_mends_it() {
    let ((desk, _), mut random) = (with_decision(), Rng::with_seed(4));
    desk.ok("build -p p --from-scratch");
    let manifest = Project::open(&desk.path("p")).unwrap().manifest;
    let path = |part: &str| desk.path(&format!("p/builds/{}/{part}.safetensors", manifest.build));
    let answer = || {
        let project = Project::open(&desk.path("p"))?;
        project.queue()?;
        project.engine(&surfcon::model::Device::cpu())?.link(&["fevers"], 3)
    };
    let before = answer().unwrap();
    // Only a build reads the graph.
    let files: Vec<PathBuf> = manifest.files.keys().filter(|part| *part != "graph").map(|part| path(part)).collect();
    for file in files.iter().chain([&desk.path("p/project.json")]) {
        let whole = fs::read(file).unwrap();
        for damaged in damages(&whole, (0..4).map(|_| random.usize(..whole.len()))) {
            fs::write(file, damaged).unwrap();
            assert!(format!("{:#}", answer().unwrap_err()).contains("is damaged"), "{file:?}");
        }
        fs::write(file, whole).unwrap();
    }
    ["graph", "models"].into_iter().for_each(|part| fs::write(path(part), "").unwrap());
    desk.ok("build -p p");
    assert_eq!(answer().unwrap(), before);

    desk.write("p/project.json", "{\"format\": 99}");
    assert!(["info -p p", "build -p p"].iter().all(|command| desk.error(command).contains("from a newer surfcon")));
    fs::remove_file(desk.path("p/project.json")).unwrap();
    desk.ok("build -p p --graph edges.tsv --kb kb.tsv");
    assert_eq!(decided(&desk).len(), 1);
}

#[test]
fn damaged_decisions_are_never_misread_and_the_spare_copy_has_them_all() {
    let (desk, _) = with_decision();
    ["accept coryza --concept K:3", "unsure chills --concept K:5", "undo"]
        .iter()
        .for_each(|action| _ = desk.ok(&format!("decide -p p {action}")));
    let (project, file) = (Project::open(&desk.path("p")).unwrap(), desk.path("p/decisions.sqlite"));
    let read = || project.decisions().map(|ledger| format!("{:?}", ledger.current()));
    let (before, whole) = (read().unwrap(), fs::read(&file).unwrap());
    for damaged in damages(&whole, (0..whole.len()).filter(|&place| whole[place] != 0)) {
        fs::write(&file, damaged).unwrap();
        read().map_or_else(
            |error| assert!(error.to_string().contains("decisions.sqlite"), "{error}"),
            |found| assert_eq!(found, before),
        );
    }
    desk.write("p/decisions.sqlite", "");
    assert!(
        desk.error("decide -p p undo")
            .contains("is damaged (the file is empty); copy p/decisions.spare.sqlite over it")
    );
    fs::copy(desk.path("p/decisions.spare.sqlite"), &file).unwrap();
    assert_eq!(read().unwrap(), before);
}

#[test]
fn a_rebuild_under_an_open_ui_is_announced_and_takes_nothing_away() {
    let desk = Desk::with_ontology();
    let mut ui = Ui::start(Project::open(&desk.path("p")).unwrap(), desk);
    ui.desk.ok("build -p p --seed 1");
    ui.keys("②").awaits("the project was rebuilt").shows("fevers").keys("a").shows("1 ✓");
    assert_eq!(decided(&ui.desk).len(), 1);
}

#[test]
fn no_command_replaces_an_input_or_a_folder_that_is_not_its_own() {
    let (desk, _) = with_decision();
    desk.write("review.tsv", "a reviewer's verdicts");
    desk.write("note.txt", "Fever and cough.");
    for command in [
        "export -p p --to tsv -o review.tsv",
        "export -p p --to tsv -o kb.tsv --overwrite",
        "export -p p --to tsv -o p/decisions.spare.sqlite --overwrite",
        "extract train --corpus note.txt --public --kb kb.tsv -o kb.tsv",
        "count note.txt --public --kb kb.tsv -o p",
        "count note.txt --public --kb kb.tsv -o kb.tsv",
        "build -p . --kb kb.tsv",
        "build -p kb.tsv --kb kb.tsv",
    ] {
        desk.error(command);
    }
    assert_eq!(
        (desk.read("kb.tsv").as_str(), desk.read("review.tsv").as_str(), decided(&desk).len()),
        (KB, "a reviewer's verdicts", 1)
    );
}
