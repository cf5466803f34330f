//! Posts one message for each incident.

mod format;
mod incidents;
#[cfg(test)]
mod tests;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use hyper::StatusCode;
use podvitals_cluster::now;
use podvitals_model::{Span, Time};
use podvitals_store::replace_file;
use serde_json::Value;
use tokio::time::sleep;

use crate::metrics::{Metric, Metrics};
use crate::notice::Notice;
use crate::post::{Destination, Poster, read_roots, retry};
use format::Format;
use incidents::{Incident, Incidents};

/// Between two requests. Slack takes one message a second.
const PAUSE: Duration = Duration::from_secs(1);
/// How often Alertmanager is told that an alert still fires, and the most alerts in one request.
const RESEND: Span = Span::secs(60);
const ALERTS_AT_ONCE: usize = 100;
const ALERTS_PATH: &str = "/api/v2/alerts";

const TO: &str = "webhook";
/// Reasons for `events_dropped_total`.
const FULL: &str = "webhook_full";
const REJECTED: &str = "webhook_rejected";
const EXPIRED: &str = "webhook_expired";

/// The webhook's flags.
#[derive(Clone, clap::Args)]
#[group(id = "webhook")]
pub struct Options {
    /// Post each incident to the URL in this file, which is read again for each request
    #[arg(long, value_name = "FILE")]
    webhook_url_file: Option<PathBuf>,
    /// What that URL expects
    #[arg(long, default_value = "json", value_name = "FORMAT", requires = "webhook_url_file")]
    webhook_format: Format,
    /// Trust these PEM certificates for it, instead of the public CAs
    #[arg(long, value_name = "FILE", requires = "webhook_url_file")]
    webhook_ca: Option<PathBuf>,
    /// What its messages call this cluster
    #[arg(long, value_name = "NAME", requires = "webhook_url_file")]
    webhook_cluster: Option<String>,
}

/// A handle on the open incidents and their delivery. Clones share it.
#[derive(Clone)]
pub struct Webhook(Arc<Shared>);

struct Shared {
    options: Options,
    url_file: PathBuf,
    metrics: Metrics,
    incidents: Mutex<Incidents>,
    /// Where they are saved. It is locked meanwhile, so that no older state replaces a newer.
    file: Mutex<PathBuf>,
}

impl Webhook {
    /// `None` if the flags name none. With no saved state, what began before `since` gets no message. It needs a runtime.
    pub fn open(options: &Options, directory: &Path, since: Time, metrics: &Metrics) -> Result<Option<Self>> {
        let Some(url_file) = options.webhook_url_file.clone() else { return Ok(None) };
        let path = directory.join("webhook.json");
        let saved = load(&path).unwrap_or_else(|error| {
            tracing::error!("cannot read {}, so any unsent incidents are lost: {error}", path.display());
            None
        });
        let mut incidents = saved.unwrap_or_else(|| Incidents::new(since));
        incidents.resume(now());
        [FULL, REJECTED, EXPIRED].into_iter().for_each(|reason| metrics.add(Metric::EventsDropped, &[reason], 0));
        metrics.add(Metric::HubNotifications, &[TO], 0);
        let (options, metrics) = (options.clone(), metrics.clone());
        let webhook =
            Self(Arc::new(Shared { options, url_file, metrics, incidents: incidents.into(), file: path.into() }));
        webhook.poster()?;
        webhook.save();
        Ok(Some(webhook))
    }

    /// Takes all that is wrong with one pod. What lasts must be given again every two minutes, or it is taken to be over.
    pub fn add(&self, notices: &[Notice], now: Time) {
        let dropped = self.incidents().add(notices, now);
        self.0.metrics.add(Metric::EventsDropped, &[FULL], dropped);
    }

    /// Ends the incidents that were quiet up to `heard_through`, before which no notice is still to come.
    pub fn expire(&self, heard_through: Time, now: Time) {
        let expired = self.incidents().expire(heard_through, now);
        self.0.metrics.add(Metric::EventsDropped, &[EXPIRED], expired);
    }

    /// Writes to disk what a restart must not lose, if anything. It blocks.
    pub fn save(&self) {
        let path = self.0.file.lock().unwrap_or_else(PoisonError::into_inner);
        let contents = {
            let mut incidents = self.incidents();
            self.0.metrics.set(Metric::HubNotificationsWaiting, &[TO], incidents.unsent() as f64);
            if !std::mem::take(&mut incidents.is_unsaved) {
                return;
            }
            serde_json::to_vec(&*incidents)
        };
        // The next change saves all again. Until then, incidents are sent from memory.
        if let Err(error) = contents.map_err(Into::into).and_then(|contents| replace_file(&path, &contents)) {
            tracing::error!("cannot write {}, so a restart may lose or repeat incidents: {error}", path.display());
        }
    }

    /// Delivers until it is dropped.
    pub async fn run(&self) {
        loop {
            sleep(PAUSE).await;
            retry("post to the webhook", u32::MAX, || self.deliver(now())).await.ok();
        }
    }

    /// Makes one request, if one is due. An error is worth another try.
    pub async fn deliver(&self, now: Time) -> Result<()> {
        let (due, Some(body)) = self.next(now) else { return Ok(()) };
        self.save_in_background().await?;
        let reply = self.poster()?.post("application/json", body.to_string().into_bytes()).await?;
        let faults = [StatusCode::BAD_REQUEST, StatusCode::PAYLOAD_TOO_LARGE, StatusCode::UNPROCESSABLE_ENTITY];
        let is_rejected = faults.contains(&reply.status);
        // Any other refusal is of the URL and not of the message, which can wait until that is mended.
        if !(is_rejected || reply.status.is_success()) {
            return Err(reply.into());
        }
        let new = self.incidents().settle(&due, now);
        if is_rejected {
            tracing::warn!("the webhook rejected an incident: {reply}; check its format");
            self.0.metrics.add(Metric::EventsDropped, &[REJECTED], new);
        } else {
            self.0.metrics.add(Metric::HubNotifications, &[TO], new);
        }
        self.save_in_background().await
    }

    fn next(&self, now: Time) -> (Vec<(i64, Incident)>, Option<Value>) {
        let (format, cluster) = (self.0.options.webhook_format, self.0.options.webhook_cluster.as_deref());
        let due = match format {
            Format::Json | Format::Slack => self.incidents().next_message(now),
            Format::Alertmanager => self.incidents().next_alerts(RESEND, ALERTS_AT_ONCE, now),
        };
        let body = due.first().map(|(id, first)| match format {
            Format::Json => format::json(*id, first, cluster),
            Format::Slack => format::slack(first, cluster),
            Format::Alertmanager => due.iter().map(|(_, incident)| format::alert(incident, cluster, now)).collect(),
        });
        (due, body)
    }

    /// Made afresh each time, since kubelet replaces the files when their Secret changes.
    fn poster(&self) -> Result<Poster> {
        let (file, options) = (self.0.url_file.display(), &self.0.options);
        let url =
            fs::read_to_string(&self.0.url_file).with_context(|| format!("cannot read the webhook's URL in {file}"))?;
        let url = match url.trim().trim_end_matches('/') {
            base if options.webhook_format == Format::Alertmanager && !base.contains(ALERTS_PATH) => {
                base.to_owned() + ALERTS_PATH
            }
            _ => url,
        };
        let mut to = Destination::parse(&url).with_context(|| format!("{file} should hold one http or https URL"))?;
        if let Some(ca) = &options.webhook_ca {
            to.roots =
                Some(read_roots(ca).with_context(|| format!("cannot use the webhook's CA in {}", ca.display()))?);
        }
        Poster::new(to).context("cannot set up TLS for the webhook")
    }

    async fn save_in_background(&self) -> Result<()> {
        let webhook = self.clone();
        Ok(tokio::task::spawn_blocking(move || webhook.save()).await?)
    }

    fn incidents(&self) -> MutexGuard<'_, Incidents> {
        self.0.incidents.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// `None` if there is no such file.
fn load(path: &Path) -> io::Result<Option<Incidents>> {
    match fs::read(path) {
        Ok(bytes) => Ok(Some(serde_json::from_slice(&bytes)?)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}
