//! The checkout's Markdown files, and holding one to what it should say.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{env, fs};

use walkdir::{DirEntry, WalkDir};

/// Several tests rewrite one page.
static PAGES: Mutex<()> = Mutex::new(());

pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// Every Markdown file, as a path from the root.
pub(crate) fn all() -> Vec<PathBuf> {
    let is_source = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name == "target" || name == "node_modules")
    };
    let entries = WalkDir::new(root()).sort_by_file_name().into_iter().filter_entry(is_source);
    let paths = entries.map(|entry| entry.unwrap().path().strip_prefix(root()).unwrap().to_owned());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

pub(crate) fn read(path: impl AsRef<Path>) -> String {
    let _alone = PAGES.lock().unwrap_or_else(PoisonError::into_inner);
    fs::read_to_string(root().join(path)).unwrap().replace("\r\n", "\n")
}

/// Holds a page to what `regenerate` makes of it.
pub(crate) fn check(path: impl AsRef<Path>, regenerate: impl FnOnce(&str) -> String) {
    let path = path.as_ref();
    let (page, current) = {
        let _alone = PAGES.lock().unwrap_or_else(PoisonError::into_inner);
        let page = fs::read_to_string(root().join(path)).unwrap().replace("\r\n", "\n");
        let current = regenerate(&page);
        if page != current && env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
            return fs::write(root().join(path), current).unwrap();
        }
        (page, current)
    };
    let difference = page.lines().zip(current.lines()).find(|(written, wanted)| written != wanted);
    assert!(page == current, "{} is stale, so run this test with INSTA_UPDATE=always: {difference:#?}", path.display());
}

/// Holds each table of a page, which is found by its heading row, to these rows.
pub(crate) fn check_tables(path: &str, tables: &[(&str, Vec<String>)]) {
    let replace = |page: String, (head, rows): &(&str, Vec<String>)| {
        let (before, rest) = page.split_once(&format!("\n| {head} |\n")).expect(head);
        let after: String = rest.split_inclusive('\n').skip_while(|line| line.starts_with('|')).collect();
        let rule = "|---".repeat(head.split('|').count());
        let rows: String = rows.iter().map(|row| format!("| {row} |\n")).collect();
        format!("{before}\n| {head} |\n{rule}|\n{rows}{after}")
    };
    check(path, |page| tables.iter().fold(page.to_owned(), replace));
}
