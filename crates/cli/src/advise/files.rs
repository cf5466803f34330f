//! `advise -f`: what manifests show, with no cluster.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use podvitals_analysis::advice::review;
use podvitals_model::observation::Workload;
use walkdir::WalkDir;

use super::advised::Advised;
use super::documents::{self, Object};
use super::services::Services;
use super::template::{self, Fault};
use crate::input::{self, MIB};
use crate::screen;

const LARGEST: u64 = 32 * MIB;

/// Advice on each workload in these files and directories.
pub(super) fn advise(paths: &[PathBuf]) -> Result<Vec<Advised>> {
    let mut files = Vec::new();
    for path in paths {
        for path in expand(path).with_context(|| format!("cannot list {}", path.display()))? {
            files.push((input::name(&path), input::read(&path, LARGEST)?));
        }
    }
    let advised = advise_texts(&files)?;
    let names: Vec<_> = paths.iter().map(|path| input::name(path)).collect();
    ensure!(!advised.is_empty(), "no workload in {}: expected a Deployment, a Pod or the like", names.join(", "));
    Ok(advised)
}

/// A directory stands for the manifests below it. As with `kubectl -R`, links to directories are not followed.
pub(super) fn expand(root: &Path) -> Result<Vec<PathBuf>> {
    if !root.is_dir() {
        return Ok(vec![root.to_owned()]);
    }
    let mut paths = Vec::new();
    for entry in WalkDir::new(root).min_depth(1).sort_by_file_name() {
        let entry = entry?;
        let path = entry.path();
        let is_manifest = |kind: &OsStr| ["yaml", "yml", "json"].iter().any(|known| kind.eq_ignore_ascii_case(known));
        if entry.path_is_symlink() && path.is_dir() {
            screen::note(format!("{} is a link to a directory: name it with -f to read it", path.display()));
        } else if path.extension().is_some_and(is_manifest) && (path.is_file() || !path.exists()) {
            // A pipe would never end, and a broken link is an error.
            paths.push(entry.into_path());
        }
    }
    Ok(paths)
}

/// `files` are names and texts.
pub(super) fn advise_texts(files: &[(String, String)]) -> Result<Vec<Advised>> {
    let mut objects = Vec::new();
    for file @ (name, text) in files {
        let read = documents::objects(text).map_err(|error| anyhow!("{name}, {error}"))?;
        objects.extend(read.into_iter().map(|object| (file, object)));
    }
    let services = Services::new(objects.iter().map(|(_, object)| &object.value).filter(|it| it["kind"] == "Service"));
    let mut advised = Vec::new();
    for ((file, text), Object { value, path }) in &objects {
        let name =
            value["metadata"]["name"].as_str().or(value["metadata"]["generateName"].as_str()).unwrap_or("unnamed");
        let at = |below: &[String]| {
            let line = documents::line_of(text, &[&path[..], below].concat());
            line.map_or(file.clone(), |line| format!("{file}, line {line}"))
        };
        let kind = value["kind"].as_str().filter(|kind| !kind.is_empty());
        let kind = kind.with_context(|| format!("{}: {name} has no kind", at(&[])))?;
        let workload = Workload { kind: kind.into(), name: name.into() };
        let template = template::read(value, &services).map_err(|Fault { path: below, message }| {
            let hint = documents::template_hint(text);
            anyhow!("{}: {} of {kind}/{name}: {message}{hint}", at(&below), below.join("."))
        })?;
        advised.extend(template.map(|template| Advised {
            file: Some(file.clone()),
            namespace: value["metadata"]["namespace"].as_str().map(Into::into),
            workload,
            revision: None,
            advice: review(&template),
        }));
    }
    Ok(advised)
}
