//! Every relative link leads to a file, and to a heading if it names one.

use std::path::Path;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::page;

fn links(text: &str) -> Vec<String> {
    let target = |event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url.into_string()),
        _ => None,
    };
    Parser::new_ext(text, Options::ENABLE_TABLES).filter_map(target).filter(|link| !link.contains("://")).collect()
}

/// The anchors that GitHub gives to the headings.
fn anchors(text: &str) -> Vec<String> {
    let (mut anchors, mut title) = (Vec::new(), String::new());
    for event in Parser::new(text) {
        match event {
            Event::Start(Tag::Heading { .. }) => title.clear(),
            Event::Text(words) | Event::Code(words) => title += &words,
            Event::End(TagEnd::Heading(_)) => {
                title.retain(|letter| letter.is_alphanumeric() || " -_".contains(letter));
                anchors.push(title.to_lowercase().replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}

fn resolves(from: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { from.to_owned() } else { from.with_file_name(file) };
    page::root().join(&target).exists()
        && (anchor.is_empty() || anchors(&page::read(target)).iter().any(|known| known == anchor))
}

#[test]
fn every_relative_link_resolves() {
    let mut broken = Vec::new();
    for path in page::all() {
        let dead = links(&page::read(&path)).into_iter().filter(|link| !resolves(&path, link));
        broken.extend(dead.map(|link| format!("{}: {link}", path.display())));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn a_missing_file_or_heading_is_noticed() {
    let links = links("| [a](docs/symptoms.md#oomkilled) | [b](docs/symptoms.md#none) |\n|-|-|\n\n![c](none.png)");
    let resolved: Vec<_> = links.iter().map(|link| resolves(Path::new("README.md"), link)).collect();
    assert_eq!(resolved, [true, false, false]);
}

#[test]
fn the_readme_links_to_every_page() {
    let links = links(&page::read("README.md"));
    for path in page::all().iter().filter(|path| path.starts_with("docs")) {
        assert!(links.iter().any(|link| Path::new(link) == path), "{}", path.display());
    }
}
