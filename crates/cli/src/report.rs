//! `report`: workloads ranked by the harm that they came to, each with its main cause and fix.

use anyhow::Result;
use podvitals_model::fleet::{FleetReport, GroupHarm, Harm, WorkloadHarm};
use podvitals_model::{Name, Span};

use super::exit::{Exit, usage};
use super::lookup::{Lookup, Subject};
use super::options::{Output, Selection};
use super::screen::{BOLD, DIM, Line, Screen, YELLOW, words};
use super::source::{Filter, MOST_RANKED, Source};
use super::target::Target;

/// How far back a report looks, without `--since`.
const WEEK: Span = Span::secs(7 * 86_400);
/// How many workloads and groups fit a screen.
const TOP: usize = 10;
const HARM_HEADS: [&str; 7] = ["HARM", "TOO FEW", "NONE", "DEATHS", "FORCED", "STARTS", "STOPS"];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub(super) selection: Selection,
    /// Group by this label of the pods, such as `team`, instead of by namespace
    #[arg(long, value_name = "LABEL", visible_alias = "by")]
    group_by: Option<String>,
    /// How many workloads to show, up to 500; by default 10, and 500 for `wide`, `json` and `yaml`
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..=MOST_RANKED as i64))]
    top: Option<u16>,
    /// `markdown` is for a ticket
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Output,
}

pub(super) async fn run(source: &Source, args: &Args) -> Result<Exit> {
    let lookup = Lookup { source, selection: &args.selection };
    let refusal = || usage("a report covers workloads: name one, such as deploy/web, or use -n, -A or -l");
    let subject = match &args.selection.target {
        None => Subject::Group,
        Some(Target::Workload(_) | Target::Service(_)) => match lookup.subject().await? {
            workload @ Subject::Workload { .. } => workload,
            _ => return Err(refusal()),
        },
        Some(_) => return Err(refusal()),
    };
    let since = lookup.since_or(WEEK);
    let label = args.group_by.as_deref().filter(|label| *label != "namespace");
    let usual = if matches!(args.output, Output::Text | Output::Markdown) { TOP } else { MOST_RANKED };
    let limit = args.top.map_or(usual, usize::from);
    let report = source.fleet(&Filter { since, ..lookup.filter(&subject) }, label, limit).await?;
    // A mistyped namespace or selector must not pass for a healthy one.
    if report.workloads == 0 {
        return Err(lookup.no_pods());
    }
    let period = since.map(|since| format!("  {}", lookup.period(since))).unwrap_or_default();
    let heading = Line::of(BOLD, format!("Harm to workloads {}", lookup.place())).text(period);
    args.output.print(&report, |screen| {
        screen.indented(0, heading);
        screen.gap();
        draw(screen, &report, limit.max(TOP), !source.is_behind());
    })?;
    args.output.print_time(report.as_of)?;
    Ok(Exit::Answered)
}

fn draw(screen: &mut Screen, report: &FleetReport, most_groups: usize, is_current: bool) {
    let all = words::count(report.workloads as usize, "workload");
    if report.items.is_empty() {
        words::no_finding(screen, is_current && report.uncounted_pods == 0, &format!("No harm was seen in {all}"));
    } else {
        screen.indented(0, Line::plain(format!("{} of {all} came to harm.", report.harmed_workloads)));
        draw_groups(screen, report, most_groups);
        draw_ranking(screen, report);
        for (item, rank) in report.items.iter().zip(1..) {
            draw_cause(screen, report, item, rank);
        }
    }
    if report.uncounted_pods > 0 {
        screen.gap();
        let pods = words::count(report.uncounted_pods as usize, "pod");
        screen.indented(0, Line::of(YELLOW, format!("{pods} from before the upgrade not counted yet: ask again.")));
    }
}

/// What the groups are, as a column's head.
fn group_head(report: &FleetReport) -> String {
    report.group_by.as_deref().map_or("namespace", |label| label.rsplit('/').next().unwrap_or(label)).to_uppercase()
}

fn group_name(name: Option<&Name>) -> Line {
    name.map_or(Line::of(DIM, "(none)"), Line::plain)
}

/// The cells below [`HARM_HEADS`].
fn harm_cells(harm: &Harm) -> [Line; 7] {
    let nothing = || Line::of(DIM, "-");
    let seconds = |span: Span| Span::secs(span.as_secs().round() as i64);
    let time = |span: Span| if seconds(span) > Span::ZERO { Line::plain(seconds(span)) } else { nothing() };
    let count = |count: u32| if count > 0 { Line::plain(count) } else { nothing() };
    [
        Line::of(BOLD, format!("{}{}", if harm.estimated { "≈" } else { "" }, seconds(harm.score_seconds))),
        time(harm.too_few_ready_seconds),
        time(harm.none_ready_seconds),
        count(harm.deaths),
        count(harm.forced_stops),
        time(harm.lost_start_seconds),
        time(harm.lost_stop_seconds),
    ]
}

fn draw_groups(screen: &mut Screen, report: &FleetReport, most: usize) {
    if report.groups.len() < 2 && report.group_by.is_none() {
        return;
    }
    let row = |group: &GroupHarm| {
        let own = [group_name(group.name.as_ref()), Line::plain(group.harmed_workloads)];
        own.into_iter().chain(harm_cells(&group.harm)).collect()
    };
    screen.gap();
    let head = group_head(report);
    screen
        .table(&[&[&head, "WORKLOADS"], &HARM_HEADS[..]].concat(), report.groups.iter().take(most).map(row).collect());
    draw_rest(screen, report.groups.len().saturating_sub(most), "more group");
}

fn draw_ranking(screen: &mut Screen, report: &FleetReport) {
    let row = |(item, rank): (&WorkloadHarm, u32)| {
        let own = [Line::plain(rank), group_name(item.group.as_ref()), Line::plain(words::workload(&item.workload))];
        own.into_iter().chain(harm_cells(&item.harm)).collect()
    };
    screen.gap();
    let head = group_head(report);
    screen
        .table(&[&["", &head, "WORKLOAD"], &HARM_HEADS[..]].concat(), report.items.iter().zip(1..).map(row).collect());
    draw_rest(screen, (report.harmed_workloads as usize).saturating_sub(report.items.len()), "more workload");
    screen.gap();
    let key = "TOO FEW, NONE: time with too few ready pods, and with none. FORCED: stops that ended in SIGKILL. \
         STARTS, STOPS: time that pods lost to them.";
    screen.indented(0, Line::of(DIM, key).add(DIM, if report.total.estimated { " ≈: partly estimated." } else { "" }));
}

fn draw_rest(screen: &mut Screen, count: usize, thing: &str) {
    if count > 0 {
        screen.indented(0, Line::of(DIM, format!("{} with a higher --top.", words::count(count, thing))));
    }
}

fn draw_cause(screen: &mut Screen, report: &FleetReport, item: &WorkloadHarm, rank: u32) {
    screen.gap();
    let pods = words::count(item.pods as usize, "pod");
    let name = Line::of(BOLD, format!("{rank}  {}", words::workload(&item.workload)));
    screen.indented(0, name.text(format!("  {}  {pods}", item.namespace)));
    let Some(finding) = &item.finding else {
        let text = if item.harm.too_few_ready_seconds > item.harm.lost_start_seconds {
            "No finding: pods were replaced or briefly unready. `timeline` shows when."
        } else {
            "No finding: its pods were slow to start or stop. `timeline` of one shows in which stage."
        };
        return screen.indented(2, Line::of(DIM, text));
    };
    screen.hanging(Line::plain("  ").join(words::mark(finding.severity)), words::verdict(finding));
    // The finding may be a later one of its kind, if the window ends in the past.
    if finding.time <= report.as_of && finding.end.is_none_or(|end| end <= report.as_of) {
        words::remark(screen, "When", &words::how_often(finding.count, finding, report.as_of));
    }
    words::remark(screen, "Fix", &finding.fix);
}
