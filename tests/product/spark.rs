//! The Spark job on a real master with two workers, all on loopback.

use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::{BINARY, Desk};
use crate::text::{NAMES, graph, with_kb};

/// A process with its descendants, all of which are killed when it is dropped.
struct Daemon(Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        // SAFETY: the group is that of this test's own child.
        unsafe { libc::kill(-(self.0.id() as i32), libc::SIGKILL) };
        _ = self.0.wait();
    }
}

fn python() -> PathBuf {
    std::env::var_os("SURFCON_PYTHON").expect("SURFCON_PYTHON names a Python with tests/requirements.txt").into()
}

/// Starts one of Spark's scripts, with its output in a file of the desk.
fn spark(desk: &Desk, log: &str, arguments: &str) -> Daemon {
    let (script, arguments) = arguments.split_once(' ').unwrap();
    let log = std::fs::File::create(desk.path(log)).unwrap();
    let mut command = Command::new(python().with_file_name(script));
    command.args(arguments.split(' ')).current_dir(desk.root()).process_group(0);
    command
        .env("PYSPARK_PYTHON", python())
        .env("SPARK_LOCAL_IP", "127.0.0.1")
        .env("SPARK_LOCAL_DIRS", desk.path("scratch"));
    Daemon(command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap())
}

fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    let started = Instant::now();
    while !done() {
        assert!(started.elapsed().as_secs() < 300, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Each patient's notes lie in several files, under several spellings of the id.
fn write_notes(desk: &Desk) {
    let mut random = fastrand::Rng::with_seed(5);
    let others = [
        "Asthma",
        "pnuemonia",
        "zorbaxetine",
        "renal failures",
        "hepatic encephalopathy (HE)",
        "Crohn’s disease",
        "fièvre",
    ];
    let words = Vec::from_iter(NAMES.into_iter().chain(others));
    std::fs::create_dir(desk.path("notes")).unwrap();
    for file in 0..4 {
        let note = |_| {
            let (patient, day) = (random.u32(..60), random.u32(..9));
            let id = [format!("{patient}"), format!("00{patient}"), format!("{patient}.0"), "NA".to_owned()]
                [random.usize(..7) / 2]
                .clone();
            let [a, b, c] = [(); 3].map(|()| words[random.usize(..words.len())]);
            let text = format!("Seen for {a} and {b}.\tTreated with {c}.");
            format!("{}\n", serde_json::json!({ "patient_id": id, "day": day, "text": text }))
        };
        desk.write(&format!("notes/{file}.jsonl"), String::from_iter((0..120).map(note)));
    }
}

#[test]
#[ignore = "needs Java and tests/requirements.txt"]
fn spark_counts_as_one_machine_does_even_when_a_worker_is_killed() {
    let (desk, root) = (with_kb(), Path::new(env!("CARGO_MANIFEST_DIR")));
    write_notes(&desk);
    std::fs::copy(root.join("assets/count_on_spark.py"), desk.path("job.py")).unwrap();
    std::fs::copy(root.join("assets/extractor.safetensors.zst"), desk.path("model")).unwrap();
    std::os::unix::fs::symlink(BINARY, desk.path("surfcon")).unwrap();
    desk.write("approved.txt", "zorbaxetine\n");

    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let daemon = |name: &str, class: &str, options: String| {
        spark(
            &desk,
            &format!("{name}.log"),
            &format!("spark-class org.apache.spark.deploy.{class} --host 127.0.0.1 --webui-port 0 {options}"),
        )
    };
    let _master = daemon("master", "master.Master", format!("--port {}", address.port()));
    wait_until("the master", || TcpStream::connect(address).is_ok());
    let worker = |name: &str| {
        daemon(name, "worker.Worker", format!("-c 1 -m 1g -d {} spark://{address}", desk.path(name).display()))
    };
    let (_survivor, victim) = (worker("first"), worker("second"));
    wait_until("the workers", || desk.read("master.log").matches("Registering worker").count() >= 2);

    let submit = |script: &str| {
        spark(
            &desk,
            "job.log",
            &format!(
                "spark-submit --master spark://{address} --conf spark.ui.enabled=false --conf spark.sql.shuffle.partitions=4 {script}"
            ),
        )
    };
    let finish = |mut job: Daemon| assert!(job.0.wait().unwrap().success(), "{}", desk.read("job.log"));
    let assert_same = |options: &str| {
        desk.ok(&format!("count notes {options} -o local"));
        assert!(graph(&desk, "local").1.len() > 20);
        for file in ["/terms.tsv", "/edges.tsv.gz", "/manifest.json", ".waiting.tsv"] {
            let [local, spark] = ["local", "spark"].map(|name| std::fs::read(desk.path(&format!("{name}{file}"))).ok());
            assert!(local == spark, "{file}");
        }
    };

    let options = "--kb kb.tsv --model model --allow approved.txt --window 3d";
    let mut job = submit(&format!("job.py --surfcon ./surfcon --partitions 6 notes {options} -o spark"));
    // By then the victim holds notes and sums that must be made again.
    wait_until("the victim's work", || {
        assert!(job.0.try_wait().unwrap().is_none(), "{}", desk.read("job.log"));
        let logs = walkdir::WalkDir::new(desk.path("second"))
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_name() == "stderr");
        logs.filter_map(|log| std::fs::read_to_string(log.path()).ok())
            .any(|log| log.matches("Finished task").count() >= 3)
    });
    drop(victim);
    finish(job);
    assert!(desk.read("job.log").contains("Lost executor") && desk.read("spark.waiting.tsv").contains("pnuemonia"));
    assert_same(options);
    desk.ok("build -p p --graph spark --kb kb.tsv");

    desk.write("convert.py", "from pyspark.sql import SparkSession\nSparkSession.builder.getOrCreate().read.json('notes').write.parquet('table')\n");
    finish(spark(&desk, "job.log", "spark-submit --master local --conf spark.ui.enabled=false convert.py"));
    finish(submit("job.py --surfcon ./surfcon --partitions 3 --parquet table --kb kb.tsv --kb-only -o spark"));
    assert_same("--kb kb.tsv --kb-only");
}
