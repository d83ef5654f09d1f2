use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use surfcon::model::Device;
use surfcon::project::{Engine, Project};
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_surfcon");

pub const EDGES: &str = "a\tb\tcount
heart attack\tchest pain\t30
heart attack\ttroponin\t20
myocardial infarction\tchest pain\t25
myocardial infarction\ttroponin\t40
MI\tmyocardial infarction\t12
MI\ttroponin\t9
fever\tchills\t22
pyrexia\tchills\t6
fever\tcough\t18
cold\tcough\t15
common cold\tcough\t8
Ménière’s disease\tvertigo\t7
";

pub const KB: &str = "concept\tterm
K:1\tMyocardial infarction
K:1\theart attack
K:2\tFever
K:3\tCommon cold
K:3\tcold
K:4\tCold temperature
K:4\tcold
K:5\tRigors
";

/// Out of order, as edited files are.
pub const OBO: &str = r#"format-version: 1.2
synonymtypedef: abbreviation "abbreviation"
synonymtypedef: layperson "layperson term"
synonymtypedef: plural_form "plural form"
ontology: hp

[Term]
id: HP:0000003
name: Myocardial infarction
def: "Death of heart muscle." []
synonym: "heart attack" EXACT layperson []
is_a: HP:0000006 ! Heart abnormality

[Term]
id: HP:0000001
name: All

[Term]
id: HP:0000002
name: Fever
def: "A raised body temperature." []
synonym: "Hyperthermia" RELATED []
is_a: HP:0000001

[Term]
id: HP:0000004
name: obsolete Ague
is_obsolete: true
replaced_by: HP:0000002

[Term]
id: HP:0000005
name: Cough
is_a: HP:0000001

[Term]
id: HP:0000006
name: Heart abnormality
is_a: HP:0000001

[Term]
id: HP:0000007
name: Rigors
is_a: HP:0000001
"#;

pub static DEMO: LazyLock<Engine> = LazyLock::new(|| Project::demo().unwrap().engine(&Device::cpu()).unwrap());

/// A scratch folder in which the binary runs, with its own data folder.
pub struct Desk(TempDir);

impl Desk {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With a project `p`, built from `edges.tsv` and `kb.tsv`.
    pub fn with_project() -> Self {
        let desk = Self::new();
        desk.write("edges.tsv", EDGES);
        desk.write("kb.tsv", KB);
        desk.ok("build -p p --graph edges.tsv --kb kb.tsv");
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    /// Arguments are parted by spaces, and `_` is a space within one.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(arguments.split(' ').map(|argument| argument.replace('_', " "))).current_dir(self.root());
        command.env("SURFCON_DATA", self.path("data")).env("SURFCON_CURATOR", "tester").env_remove("SURFCON_PROJECT");
        command
    }

    pub fn run(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// The standard output of a command that succeeds.
    pub fn ok(&self, arguments: &str) -> String {
        let output = self.run(arguments);
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Standard output and standard error of a command that succeeds. Its arguments are parted by bars.
    pub fn verbatim(&self, arguments: &str) -> (String, String) {
        let (first, rest) = arguments.split_once('|').unwrap();
        let output = self.command(first).args(rest.split('|')).output().unwrap();
        let [out, message] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(output.status.success(), "{arguments}: {message}");
        (out, message)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// With a project `p`, built from `edges.tsv` and `kb.obo`.
    pub fn with_ontology() -> Self {
        let desk = Self::new();
        desk.write("edges.tsv", EDGES.to_owned() + "fevers\tchills\t5\nheart attacks\ttroponin\t4\ncoughs\tcold\t3\n");
        desk.write("kb.obo", OBO);
        desk.ok("build -p p --graph edges.tsv --kb kb.obo");
        desk
    }

    /// The rows of a command's TSV, without the header.
    pub fn rows(&self, arguments: &str) -> Vec<Vec<String>> {
        parse_tsv(&self.ok(&format!("{arguments} --format tsv")))
    }

    /// The message of a command that fails as it should.
    pub fn error(&self, arguments: &str) -> String {
        refusal(&mut self.command(arguments))
    }
}

pub fn parse_tsv(text: &str) -> Vec<Vec<String>> {
    let table = csv::ReaderBuilder::new().delimiter(b'\t').from_reader(text.as_bytes());
    table.into_records().map(|row| row.unwrap().iter().map(str::to_owned).collect()).collect()
}

/// The wgpu device, or else a word past the test runner's capture that the test is skipped.
/// CI sets `SURFCON_REQUIRE_ADAPTER`, and then nothing is skipped.
pub fn adapter(test: &str) -> Option<Device> {
    use std::io::Write;
    let device = Device::for_queries(surfcon::model::DeviceChoice::Gpu);
    if let Err(error) = &device {
        assert!(std::env::var_os("SURFCON_REQUIRE_ADAPTER").is_none(), "{error}");
        _ = writeln!(std::io::stderr(), "SKIPPED {test}: {error}");
    }
    device.ok()
}

/// A folder of the real data, which `SURFCON_TEST_DATA` may place elsewhere, or else a word that the test is skipped.
pub fn shared_data(test: &str, folder: &str) -> Option<PathBuf> {
    use std::io::Write;
    let usual = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data");
    let path = std::env::var_os("SURFCON_TEST_DATA").map_or_else(usual, PathBuf::from).join(folder);
    if !path.exists() {
        _ = writeln!(std::io::stderr(), "SKIPPED {test}: {} is not there", path.display());
    }
    path.exists().then_some(path)
}

pub fn copy_folder(from: &Path, to: &Path) {
    for entry in walkdir::WalkDir::new(from).into_iter().map(Result::unwrap) {
        let copy = to.join(entry.path().strip_prefix(from).unwrap());
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy).unwrap()
        } else {
            fs::copy(entry.path(), copy).map(drop).unwrap()
        }
    }
}

/// The message of a command that fails as it should.
pub fn refusal(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(2), "{command:?}: {message}");
    message
}

/// Runs the command after the shell has set these limits.
pub fn limited(command: &Command, limits: &str) -> Command {
    let mut shell = Command::new("sh");
    shell
        .arg("-c")
        .arg(format!("trap '' XFSZ; {limits}; exec \"$0\" \"$@\""))
        .arg(command.get_program())
        .args(command.get_args());
    shell
        .current_dir(command.get_current_dir().unwrap())
        .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell
}
