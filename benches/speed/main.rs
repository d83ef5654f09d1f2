//! Times the UI and the library, and makes large inputs. `benches/compare.py` runs it beside the peers.

mod generate;
mod ui;

use std::time::Instant;

use anyhow::{Result, bail};
use surfcon::model::Device;
use surfcon::project::Project;

const USAGE: &str = "usage: cargo bench --bench speed -- MODE
  ui [PROJECT]                                    with no project, the demo
  suggest|nearest|scan|link PROJECT QUERIES       the library's queries a second, for the top 10
  graph VOCABULARIES TERMS EDGES FOLDER           a generated graph
  rrf VOCABULARIES ROWS FILE                      a generated MRCONSO.RRF";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        [] | ["ui"] => ui::time(None),
        ["ui", project] => ui::time(Some(project)),
        ["graph", names, terms, edges, out] => {
            generate::graph(names.as_ref(), terms.parse()?, edges.parse()?, out.as_ref())
        }
        ["rrf", names, rows, out] => generate::rrf(names.as_ref(), rows.parse()?, out.as_ref()),
        [job, project, queries] => rate(job, project, &std::fs::read_to_string(queries)?),
        _ => bail!(USAGE),
    }
}

/// The median of five passes.
fn rate(job: &str, project: &str, queries: &str) -> Result<()> {
    let (engine, queries) = (Project::open(project.as_ref())?.engine(&Device::cpu())?, Vec::from_iter(queries.lines()));
    let engine = if job == "scan" { engine.exact() } else { engine };
    let pass = |_| {
        let started = Instant::now();
        match job {
            "suggest" => drop(engine.suggest(&queries, 10)?),
            "nearest" | "scan" => drop(engine.nearest(&queries, 10)?),
            "link" => drop(engine.link(&queries, 10)?),
            _ => bail!(USAGE),
        }
        Ok(started.elapsed())
    };
    let mut times = (0..5).map(pass).collect::<Result<Vec<_>>>()?;
    times.sort();
    println!("{:.0} queries/s", queries.len() as f32 / times[2].as_secs_f32());
    Ok(())
}
