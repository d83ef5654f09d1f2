use clap::Args;

use crate::kb::Selection;

#[derive(Args)]
#[command(next_help_heading = "Large KBs")]
pub struct Names {
    /// Take only the names of these UMLS sources or OMOP vocabularies, such as MSH,SNOMEDCT_US
    #[arg(long, value_name = "SOURCE", value_delimiter = ',')]
    sources: Vec<String>,
    /// Take the names of this language, as the file writes it: SPA, es [default: English]
    #[arg(long, value_name = "CODE")]
    language: Option<String>,
    /// Take UMLS's suppressed names too
    #[arg(long)]
    suppressed: bool,
}

impl From<Names> for Selection {
    fn from(Names { sources, language, suppressed }: Names) -> Self {
        Self { sources, language, suppressed }
    }
}
