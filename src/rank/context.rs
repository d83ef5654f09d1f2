//! Context signals: what the graph says of two terms, as observed, as predicted, and as borrowed from like terms.

use anyhow::Result;

use super::pairs::Slate;
use super::signal::{Signal, columns, grade};
use super::{Profile, Ranker, acronym};
use crate::math::{Matrix, dot};
use crate::model::MatchExample;

/// The columns that [`measure`] writes, in order.
pub const SIGNALS: &[Signal] = &[
    Signal {
        name: "static match",
        priors: &[0.5, 0.0, 0.0, 0.0],
        describe: |x| {
            grade(
                x[0],
                &[(0.9, "predicted contexts agree"), (0.65, "predicted contexts overlap")],
                "predicted contexts differ",
            )
        },
    },
    Signal {
        name: "dynamic match",
        priors: &[1.5],
        describe: |x| {
            grade(
                x[0],
                &[(0.9, "attended contexts agree"), (0.65, "attended contexts overlap")],
                "attended contexts differ",
            )
        },
    },
    Signal {
        name: "neighbours",
        priors: &[1.0, 0.0, 0.0, 0.0],
        describe: |x| match x[3] {
            0.0 => "not both in the graph".to_owned(),
            _ => grade(x[0], &[(0.75, "the same neighbours"), (0.45, "like neighbours")], "unlike neighbours"),
        },
    },
    Signal {
        name: "together",
        priors: &[0.0; 6],
        describe: |x| match x[0].exp() {
            times if times >= 1.5 => format!("seen together {times:.0}x above chance"),
            _ => "not seen together above chance".to_owned(),
        },
    },
    Signal {
        name: "borrowed",
        priors: &[1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
        describe: |x| {
            grade(
                x[0].max(x[1]),
                &[(0.75, "look-alikes share its neighbours"), (0.45, "look-alikes have like neighbours")],
                "look-alikes have other neighbours",
            )
        },
    },
    Signal {
        name: "abbreviation",
        priors: &[2.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
        describe: |x| {
            let bridged =
                grade(x[4].max(x[6]), &[(0.7, "its long or short form matches")], "no abbreviation seen beside it");
            grade(x[0], &[(0.2, "seen beside its abbreviation")], &bridged)
        },
    },
    Signal {
        name: "frequency",
        priors: &[0.0; 3],
        describe: |x| match x[0] {
            0.0 => format!("candidate seen {:.0} times", x[1].exp_m1()),
            _ => format!("seen {:.0} and {:.0} times", x[0].exp_m1(), x[1].exp_m1()),
        },
    },
];

/// Where a pair's static and dynamic similarities stand.
pub const STATIC_COLUMN: usize = 0;
pub const DYNAMIC_COLUMN: usize = 4;

/// A row of [`SIGNALS`] for each candidate of each query.
pub fn measure(ranker: &Ranker, slates: &[Slate]) -> Result<Matrix> {
    let observed = &ranker.observed;
    let examples = slates.iter().map(|(query, candidates)| MatchExample {
        query: &query.profile.contexts,
        candidates: candidates.iter().map(|candidate| &candidate.contexts[..]).collect(),
    });
    let dynamic = ranker.models.matcher.similarities(&Vec::from_iter(examples), &ranker.index.features.vectors)?;
    let pairs = slates.iter().flat_map(|(query, candidates)| {
        let overlaps =
            ranker.index.overlaps.cosines(observed, query.profile.id, candidates.iter().map(|candidate| candidate.id));
        candidates.iter().zip(overlaps).map(move |(candidate, overlap)| (query, candidate, overlap))
    });
    let mut rows = Vec::with_capacity(dynamic.len() * columns(SIGNALS));
    for ((query, b, second_order), dynamic) in pairs.zip(dynamic) {
        let a = &query.profile;
        // How far its predicted probability as a context lies below the likeliest's, as a logarithm.
        let log_odds = |term| (ranker.models.predictor.contexts.dot(term, &query.reading) - query.top_logit).max(-16.0);
        let expected = b.id.map_or(0.0, log_odds);
        rows.extend([
            dot(&a.fixed, &b.fixed),
            dot(&a.fixed, &b.features),
            dot(&a.features, &b.fixed),
            expected,
            dynamic,
        ]);

        let both = a.id.zip(b.id);
        let likeness = dot(&a.features, &b.features);
        rows.extend([
            likeness,
            second_order,
            both.map_or(0.0, |_| likeness - query.closest_features),
            f32::from(both.is_some()),
        ]);

        let count = both.map_or(0.0, |(a, b)| observed.together(a, b));
        let together = both.map_or([0.0; 3], |(a, b)| meeting(ranker, a, b, count));
        // Had the two been independent, they would have met about this often.
        let chance = both.map_or(0.0, |(a, b)| observed.chance.expected(a, b));
        rows.extend(together.into_iter().chain([count.ln_1p(), together[1].min(together[2]), chance.ln_1p()]));

        rows.extend([dot(&a.borrowed, &b.features), dot(&a.features, &b.borrowed), dot(&a.borrowed, &b.borrowed)]);
        let (lent_to_a, lent_to_b) = (lent(ranker, a, b), lent(ranker, b, a));
        rows.extend(lent_to_a.into_iter().chain(lent_to_b).chain([a.nearness, b.nearness]));

        let fit = acronym::fit(&a.surface.spelling.plain, &b.surface.spelling.plain);
        let strength = fit * (together[1] * together[2]).sqrt();
        let (of_a, of_b) = (bridge(ranker, a, b), bridge(ranker, b, a));
        rows.extend([
            strength,
            fit * lent_to_a[1].max(lent_to_a[2]).max(lent_to_b[1]).max(lent_to_b[2]),
            fit * likeness.max(dot(&a.fixed, &b.features)),
            fit,
        ]);
        rows.extend([of_a[0], of_a[1], of_b[0], of_b[1], of_a[2], of_b[2]]);

        let [count_a, count_b] = [a, b].map(|term| term.id.map_or(0.0, |term| ranker.terms.count(term).ln_1p()));
        rows.extend([count_a, count_b, both.map_or(0.0, |_| (count_a - count_b).abs())]);
    }
    Ok(Matrix::new(columns(SIGNALS), rows))
}

/// Two terms' PPMI, and the root of the rate at which each is found beside the other.
fn meeting(ranker: &Ranker, a: u32, b: u32, count: f32) -> [f32; 3] {
    if count == 0.0 {
        return [0.0; 3];
    }
    let rate = |term| (count / ranker.terms.count(term).max(1.0)).min(1.0).sqrt();
    [ranker.observed.chance.ppmi(a, b, count), rate(a), rate(b)]
}

/// How `term`'s stand-ins meet `other`.
fn lent(ranker: &Ranker, term: &Profile, other: &Profile) -> [f32; 3] {
    let Some(other) = other.id else { return [0.0; 3] };
    term.stand_ins.iter().filter(|&&(_, weight)| weight > 0.02).fold([0.0; 3], |sum, &(stand_in, weight)| {
        let meeting = meeting(ranker, stand_in, other, ranker.observed.together(stand_in, other));
        std::array::from_fn(|at| sum[at] + weight * meeting[at])
    })
}

/// Where `term`, or a stand-in, has an abbreviation or long form in the graph: the best such partner's cosine
/// with `other` and its strength. Then the strength of its strongest partner of all.
fn bridge(ranker: &Ranker, term: &Profile, other: &Profile) -> [f32; 3] {
    let worth = |[cosine, strength]: [f32; 2]| cosine.powi(3) * strength;
    let routes = term
        .partners
        .iter()
        .map(|&(partner, strength)| [ranker.index.vectors.dot(partner, &other.surface.vector), strength]);
    let [cosine, strength] = routes.max_by(|&x, &y| worth(x).total_cmp(&worth(y))).unwrap_or_default();
    [cosine, strength, term.partners.iter().fold(0.0, |most, &(_, strength)| strength.max(most))]
}
