use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;

use super::sheet::{Cell, Sheet};
use super::{Bars, Common, say};
use crate::curate::queue::{Filter, Proposal};
use crate::curate::suggest_type;
use crate::graph::{Origin, read_list};
use crate::text::thousands;
use crate::tui::Opening;

#[derive(Args)]
pub struct Queue {
    /// Open the queue in the terminal UI
    #[arg(short, long)]
    review: bool,
    /// Your own terms, in place of the graph's: one a line, or a table with the columns term and count
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Only concepts at or under this one, by its id or name
    #[arg(long, value_name = "CONCEPT")]
    branch: Option<String>,
    /// Only proposals with at least this score
    #[arg(long, value_name = "P", default_value_t = 0.0, value_parser = share)]
    min_score: f32,
    /// Only terms that came into the graph in this way
    #[arg(long, value_enum, value_delimiter = ',')]
    origin: Vec<Origin>,
    /// Only terms that look different from all their concept's names, with at most this resemblance
    #[arg(long, value_name = "MOST", num_args = 0..=1, default_missing_value = "0.5", value_parser = share)]
    different: Option<f32>,
    /// The rows to print
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
}

fn share(text: &str) -> Result<f32> {
    let share = text.parse()?;
    ensure!((0.0..=1.0).contains(&share), "it must be from 0 to 1");
    Ok(share)
}

impl Queue {
    pub fn run(self, common: &Common) -> Result<ExitCode> {
        let project = common.open()?;
        ensure!(!project.kb.is_empty(), "the project has no KB to extend; add one with `surfcon build --kb FILE`");
        let filter = Filter {
            branch: self.branch.unwrap_or_default(),
            least_score: self.min_score,
            origins: self.origin,
            most_resemblance: self.different,
        };
        let mut queue = match &self.from {
            Some(path) => {
                let terms = read_list(path)?;
                ensure!(!terms.is_empty(), "{}:1: the file lists no term", path.display());
                common.with_engine(&project, false, |engine| engine.queue_of(&terms, &Bars::default()))?
            }
            None => project.queue()?,
        };
        queue.update(&project.decisions()?);
        let page = queue.page(&filter, self.top, &|_| false)?;
        if self.review {
            return common.open_ui(project, Opening::Queue(Box::new(queue), filter));
        }
        let row = |(Proposal { term, count, origin, offers, .. }, rank): (&Proposal, usize)| {
            let (id, label) = offers.first().map_or(("", ""), |offer| (&offer.concept.id, &offer.concept.label));
            let ([score, surface, context], resemblance) =
                offers.first().map_or(([0.0; 3], 0.0), |offer| (offer.scores, offer.resemblance));
            let kind = Cell::Text(suggest_type(&project.kb, term, *origin, id));
            [
                rank.into(),
                term.as_str().into(),
                id.into(),
                label.into(),
                score.into(),
                surface.into(),
                context.into(),
                resemblance.into(),
                Cell::Count(*count),
                origin.as_str().into(),
                kind,
            ]
        };
        let header = [
            "rank",
            "term",
            "concept",
            "label",
            "score",
            "surface",
            "context",
            "resemblance",
            "count",
            "origin",
            "type",
        ];
        Sheet::new(common.format, header).print(page.proposals.iter().zip(1..).map(row))?;
        say(&format!(
            "{} terms are left, {} of them likely; review them with `surfcon queue --review`",
            thousands(page.counts.left),
            thousands(page.counts.likely)
        ));
        Ok(ExitCode::SUCCESS)
    }
}
