//! Ranks a term's synonyms, explains the best, and links the term to the KB.
//!
//! `cargo run --release --example synonyms -- TERM [PROJECT]`

use anyhow::{Context, Result};
use surfcon::model::Device;
use surfcon::project::Project;

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let term = arguments.next().context("usage: synonyms TERM [PROJECT]")?;
    let project = arguments.next().map_or_else(Project::demo, |folder| Project::open(folder.as_ref()))?;
    let engine = project.engine(&Device::cpu())?;

    let synonyms = engine.suggest(&[&term], 5)?.remove(0);
    for synonym in &synonyms {
        println!("{:.2}  {}", synonym.scores.score, synonym.term);
    }
    if let Some(best) = synonyms.first() {
        for share in engine.explain(&term, &best.term)?.shares.iter().take(3) {
            println!("{:+.2} {}", share.share, share.reading);
        }
    }
    for link in engine.link(&[&term], 1)?.remove(0) {
        println!("{:.2}  {}", link.scores.score, link.concept);
    }
    Ok(())
}
