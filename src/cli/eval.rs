use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::bars::Bars;
use super::sheet::{Cell, Format, Sheet};
use super::{Common, say};
use crate::eval::{self, Report};
use crate::kb;

#[derive(Args)]
pub struct Eval {
    /// Known synonyms, in any format of a KB [default: show the figures that the build measured]
    #[arg(long, value_name = "FILE")]
    gold: Option<PathBuf>,
}

impl Eval {
    pub fn run(self, common: &Common) -> Result<()> {
        let project = common.open()?;
        let Some(gold) = self.gold else {
            return print(
                project.manifest.report.as_ref().context("the build held no concepts out; give --gold FILE")?,
                common.format,
            );
        };
        let bars = Bars::default();
        let cases = eval::cases(&kb::read(&gold, &kb::Selection::default(), &bars)?.concepts, &project.terms);
        ensure!(
            cases.iter().any(|case| !case.synonyms.is_empty()),
            "{}: no name has a synonym among the graph's terms",
            gold.display()
        );
        let report =
            common.with_engine(&project, false, |engine| engine.run(|ranker| eval::evaluate(ranker, &cases, &bars)))?;
        drop(bars);
        print(&report, common.format)
    }
}

pub fn print(report: &Report, format: Format) -> Result<()> {
    let header = [
        "method",
        "queries",
        "synonyms",
        "n",
        "map",
        "low",
        "high",
        "mrr",
        "recall@1",
        "recall@10",
        "recall@100",
        "sampled_map",
    ];
    Sheet::new(format, header).print(report.rows.iter().map(|row| {
        let [one, ten, hundred] = row.recall.map(Cell::from);
        let [queries, synonyms] =
            [if row.in_graph { "inv" } else { "oov" }, if row.dissimilar { "dissim" } else { "all" }].map(Cell::from);
        let [map, low, high, mrr, sampled] =
            [row.map.mean, row.map.low, row.map.high, row.mrr, row.sampled_map].map(Cell::from);
        [
            Cell::Text(format!("{:?}", row.method).to_lowercase()),
            queries,
            synonyms,
            row.queries.into(),
            map,
            low,
            high,
            mrr,
            one,
            ten,
            hundred,
            sampled,
        ]
    }))?;
    let (calibration, attention) = (&report.calibration, report.attention);
    let bins = calibration
        .bins
        .iter()
        .filter(|bin| bin.pairs > 0)
        .map(|bin| format!("{:.2}→{:.2}", bin.mean_score, bin.right));
    say(&format!(
        "calibration error {:.3}; mean score → share right: {}",
        calibration.error,
        bins.collect::<Vec<_>>().join(" ")
    ));
    say(&format!(
        "removing five contexts moves the context score by {:.4} if most attended, {:.4} if random",
        attention.most_attended, attention.random
    ));
    Ok(())
}
