//! `advise -f`: what manifests show, with no cluster.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use podvitals_analysis::advice::review;
use podvitals_model::observation::Workload;
use serde_json::Value;

use super::Advised;
use super::documents::{self, Object};
use super::template::{self, Fault};
use crate::input::{self, MIB};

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

/// A directory stands for its manifests, as it does for kubectl.
fn expand(path: &PathBuf) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.clone()]);
    }
    let mut paths = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| {
        path.extension()
            .is_some_and(|kind| ["yaml", "yml", "json"].iter().any(|known| kind.eq_ignore_ascii_case(known)))
    });
    paths.sort();
    Ok(paths)
}

/// `files` are names and texts.
pub(super) fn advise_texts(files: &[(String, String)]) -> Result<Vec<Advised>> {
    let mut objects = Vec::new();
    for file @ (name, text) in files {
        let read = documents::objects(text).map_err(|error| anyhow!("{name}, {error}"))?;
        objects.extend(read.into_iter().map(|object| (file, object)));
    }
    let namespace = |object: &Value| object["metadata"]["namespace"].as_str().map(str::to_owned);
    let services: Vec<_> =
        objects.iter().map(|(_, object)| &object.value).filter(|object| object["kind"] == "Service").collect();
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
        let own: Vec<_> = services.iter().copied().filter(|service| namespace(service) == namespace(value)).collect();
        let template = template::read(value, &own).map_err(|Fault { path: below, message }| {
            let hint = documents::template_hint(text);
            anyhow!("{}: {} of {kind}/{name}: {message}{hint}", at(&below), below.join("."))
        })?;
        advised.extend(template.map(|template| Advised {
            file: Some(file.clone()),
            namespace: namespace(value).map(Into::into),
            workload,
            revision: None,
            advice: review(&template),
        }));
    }
    Ok(advised)
}
