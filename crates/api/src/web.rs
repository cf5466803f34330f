//! The web page, embedded in the binary. Its sources are served as they are, so there is no build step.

use axum::Router;
use axum::http::{HeaderName, header};
use axum::routing::get;

/// The page may load only its own files and ask only its own server, and no string can be made into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; \
    trusted-types 'none'";

const INDEX: &str = include_str!("../web/index.html");

macro_rules! embed {
    ($($path:literal,)*) => { &[$(($path, include_str!(concat!("../web/", $path)))),*] };
}

/// Each file's path below `web/`, and its text.
const FILES: &[(&str, &str)] = embed![
    "api.js",
    "chart/axis.js",
    "chart/chart.js",
    "chart/draw.js",
    "chart/graph.js",
    "chart/input.js",
    "chart/layout.js",
    "chart/link.js",
    "chart/model.js",
    "chart/range.js",
    "chart/selection.js",
    "chart/text.js",
    "copy.js",
    "dom.js",
    "failure.js",
    "filters.js",
    "finding.js",
    "fix.js",
    "format.js",
    "icon.svg",
    "list.js",
    "live.js",
    "main.js",
    "place.js",
    "pod/context.js",
    "pod/events.js",
    "pod/header.js",
    "pod/lanes.js",
    "pod/moments.js",
    "pod/page.js",
    "pod/runs.js",
    "pod/usage.js",
    "pod/verdict.js",
    "prose.js",
    "recency.js",
    "report/page.js",
    "report/tables.js",
    "routes.js",
    "search.js",
    "status.js",
    "styles/chart.css",
    "styles/finding.css",
    "styles/lists.css",
    "styles/page.css",
    "styles/shapes.css",
    "styles/shell.css",
    "styles/theme.css",
    "styles/workload.css",
    "token.js",
    "widgets.js",
    "workload/advice.js",
    "workload/causes.js",
    "workload/changes.js",
    "workload/header.js",
    "workload/keys.js",
    "workload/lanes.js",
    "workload/page.js",
    "workload/ready.js",
    "workload/rollout.js",
];

/// Serves `/` and the files below `/web/`. They hold no data, so they need no token.
pub fn router() -> Router {
    let index = Router::new().route("/", get((headers("index.html"), INDEX)));
    FILES.iter().fold(index, |router, &(path, text)| router.route(&format!("/web/{path}"), get((headers(path), text))))
}

fn headers(path: &str) -> [(HeaderName, &'static str); 5] {
    let content_type = match path.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    [
        (header::CONTENT_TYPE, content_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        // Modules of two releases must not meet after an upgrade.
        (header::CACHE_CONTROL, "no-cache"),
    ]
}

#[cfg(test)]
mod tests {
    use std::path::{Path, PathBuf};

    use super::*;

    fn files_below(directory: &Path) -> Vec<PathBuf> {
        let paths = directory.read_dir().unwrap().map(|entry| entry.unwrap().path());
        paths.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
    }

    #[test]
    fn every_source_file_is_embedded() {
        let web = Path::new(env!("CARGO_MANIFEST_DIR")).join("web");
        let mut left_out = files_below(&web);
        left_out.retain(|file| file.extension().is_some_and(|kind| kind == "js" || kind == "css" || kind == "svg"));
        left_out.retain(|file| FILES.iter().all(|(path, _)| web.join(path) != *file));
        assert!(left_out.is_empty(), "add {left_out:?} to FILES");
    }
}
