//! What a check on the lab works with.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use podvitals_lab::cluster::{Lab, Options};
use podvitals_scenarios::Scenario;

use crate::scenarios::{self, Outcome};

/// A lab with podvitals on it, and the scenarios that were played there.
pub struct Fixture {
    /// The lab.
    pub lab: Lab,
    /// The static binary that runs there. The plugin lies beside it.
    pub binary: PathBuf,
    outcomes: Mutex<BTreeMap<String, Outcome>>,
}

impl Fixture {
    /// Deploys `binary` on the running lab, or else on one that ends with this value.
    pub fn start(options: &Options, binary: &Path) -> Result<Self> {
        let lab = Lab::start(options)?;
        lab.deploy(binary)?;
        Ok(Self { lab, binary: binary.to_owned(), outcomes: Mutex::default() })
    }

    /// Plays, once each, those of the scenarios that this kind of lab can.
    pub fn play(&self, scenarios: Vec<Scenario>) -> Result<Vec<Outcome>> {
        let scenarios = scenarios::playable(&self.lab, scenarios)?;
        let outcomes = scenarios::play_all(&self.lab, &scenarios, scenarios::JOBS, scenarios::print)?;
        self.outcomes().extend(outcomes.iter().map(|outcome| (outcome.name.clone(), outcome.clone())));
        Ok(outcomes)
    }

    /// What came of a scenario. If `--only` kept it from being played, it is played now.
    pub(crate) fn outcome(&self, name: &str) -> Result<Outcome> {
        if let Some(outcome) = self.outcomes().get(name) {
            return Ok(outcome.clone());
        }
        let mut played = self.play(scenarios::named(&[name])?)?;
        scenarios::ensure_right(&played)?;
        played.pop().context("nothing was played")
    }

    fn outcomes(&self) -> MutexGuard<'_, BTreeMap<String, Outcome>> {
        self.outcomes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
