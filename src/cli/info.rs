use anyhow::Result;

use super::Common;
use super::sheet::{Cell, Sheet};
use crate::count::Summary;
use crate::model::Device;
use crate::project::{Input, Start};

pub fn run(common: &Common) -> Result<()> {
    let project = common.open()?;
    let (manifest, recipe, tally) = (&project.manifest, &project.manifest.recipe, project.decisions()?.tally());
    let start = match &recipe.start {
        Start::Embedded => "the embedded models".to_owned(),
        Start::Scratch => "scratch".to_owned(),
        Start::Project(folder) => folder.display().to_string(),
    };
    let mut facts: Vec<(&str, Cell)> = vec![
        (
            "project",
            Cell::Text(project.folder().map_or_else(|| "demo".to_owned(), |folder| folder.display().to_string())),
        ),
        ("format", Cell::Count(manifest.format)),
        ("terms", project.terms.len().into()),
        ("edges", manifest.edges.into()),
        ("concepts", project.kb.len().into()),
        ("names", project.kb.names().len().into()),
        ("accepted", tally.accepted.into()),
        ("rejected", tally.rejected.into()),
        ("unsure", tally.unsure.into()),
        ("contexts", recipe.contexts.into()),
        ("seed", Cell::Count(recipe.seed)),
        ("started from", Cell::Text(start)),
        ("encoder", recipe.encoder.as_deref().unwrap_or("none").into()),
        (
            "built",
            Cell::Text(format!("{} by surfcon {} on the {}", manifest.built, manifest.surfcon, manifest.trained_on)),
        ),
        ("device", Device::for_training(common.device)?.name().into()),
    ];
    if let Some(Summary { policy, census, new_terms, .. }) = &manifest.counted {
        let floors = format!("terms in {} and edges in {} {}", policy.term_floor, policy.edge_floor, policy.unit());
        facts.extend([
            ("documents", census.documents.into()),
            ("new terms", (*new_terms).into()),
            ("window", Cell::Text(policy.window.to_string())),
            ("floor", Cell::Text(floors)),
        ]);
    }
    for (role, inputs) in [
        ("corpus", &recipe.corpus[..]),
        ("CRF file", recipe.model.as_slice()),
        ("graph file", recipe.graph.as_slice()),
        ("terms file", recipe.terms.as_slice()),
        ("kb file", &recipe.kbs),
    ] {
        let describe = |input: &Input| {
            format!("{} (XXH3 {})", input.path.display(), input.checksum.as_deref().unwrap_or("unknown"))
        };
        facts.extend(inputs.iter().map(|input| (role, Cell::Text(describe(input)))));
    }
    Sheet::new(common.format, ["key", "value"]).print(facts.into_iter().map(|(key, value)| [key.into(), value]))
}
