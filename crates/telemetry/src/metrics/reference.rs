//! Keeps the tables of `docs/metrics.md` equal to the catalog.

use std::fs;

use super::catalog::{Kind, Metric};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/metrics.md");
const START: &str = "<!-- Generated from crates/podvitals/src/metrics/catalog.rs -->\n";
const END: &str = "<!-- End of the generated part -->\n";

fn table(title: &str, of_pods: bool) -> String {
    let definitions = Metric::ALL.iter().map(|metric| metric.definition()).filter(|metric| metric.of_pods == of_pods);
    let rows = definitions.map(|metric| {
        let (kind, buckets) = match metric.kind {
            Kind::Counter => ("counter", String::new()),
            Kind::Gauge => ("gauge", String::new()),
            Kind::Histogram(bounds) => {
                let bounds: Vec<_> = bounds.iter().map(f64::to_string).collect();
                ("histogram", format!(" Buckets: {}.", bounds.join(", ")))
            }
        };
        let labels: Vec<_> = metric.labels.iter().map(|label| format!("`{label}`")).collect();
        format!("| `{}` | {kind} | {} | {}{buckets} |\n", metric.name, labels.join(", "), metric.help)
    });
    format!("\n## {title}\n\n| Metric | Type | Labels | Meaning |\n|---|---|---|---|\n{}", rows.collect::<String>())
}

#[test]
fn the_reference_page_is_current() {
    let page = fs::read_to_string(PAGE).unwrap().replace("\r\n", "\n");
    let (before, after) = (page.split_once(START).unwrap().0, page.split_once(END).unwrap().1);
    let current = format!("{before}{START}{}{}\n{END}{after}", table("Of pods", true), table("Of podvitals", false));
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        return fs::write(PAGE, current).unwrap();
    }
    assert!(page == current, "docs/metrics.md is stale: run `INSTA_UPDATE=always cargo test -p podvitals metrics`");
}
