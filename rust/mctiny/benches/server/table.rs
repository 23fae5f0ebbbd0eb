//! The table of what one exchange costs: our server beside the others, with the targets.

use crate::process::Program;

#[derive(Clone, Copy)]
pub enum Target {
    None,
    /// Of our figure.
    AtMost(f64),
    /// The least ratio of the peer's figure to ours.
    TimesLower(f64),
}

pub struct Row {
    name: &'static str,
    /// Ours, and then those of the other servers, of which the first is the peer.
    figures: Vec<f64>,
    target: Target,
}

impl Row {
    pub fn new(name: &'static str, figures: Vec<f64>, target: Target) -> Row {
        Row { name, figures, target }
    }
}

/// Returns the targets that were missed.
pub fn print(others: &[Program], rows: &[Row]) -> Vec<String> {
    let titles = others.iter().map(|_| format!(" {:>8} {:>6}", "other", "ratio"));
    let titles = String::from_iter(titles).replacen("other", " peer", 1);
    println!("\n{:44} {:>8}{titles}  target", "For one exchange", "ours");
    let mut missed = Vec::new();
    for Row { name, figures, target } in rows {
        let ours = figures[0];
        let cells = (1..=others.len()).map(|index| match figures.get(index) {
            Some(figure) => format!(" {figure:8.2} {:6.2}", figure / ours),
            None => " ".repeat(16),
        });
        let (goal, is_met) = match *target {
            Target::None => (String::new(), Some(true)),
            Target::AtMost(most) => (format!("at most {most}"), Some(ours <= most)),
            Target::TimesLower(least) => {
                (format!("ratio {least}"), figures.get(1).map(|peer| peer / ours >= least))
            }
        };
        let verdict = match is_met {
            Some(true) => "",
            Some(false) => ", missed",
            None => ", NOT CHECKED without a peer",
        };
        let line = format!("{name:44} {ours:8.2}{}  {goal}{verdict}", String::from_iter(cells));
        println!("{}", line.trim_end());
        missed.extend((is_met == Some(false)).then(|| format!("{name} ({goal})")));
    }
    others
        .iter()
        .zip(1..)
        .for_each(|(program, place)| println!("Server {place} beside ours: {program}"));
    missed
}
