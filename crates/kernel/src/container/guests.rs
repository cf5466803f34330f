//! Probes, hooks and exec sessions. Most repeat for ever, so they are summed and only changes are reported.

use podvitals_model::observation::{CommandTotals, ExecRun};
use podvitals_model::{Digest, Span, Time};

use crate::clock::span;

const MAX_RUNNING: usize = 64;
const MAX_COMMANDS: usize = 16;
/// A command that ran once, and this long ago, has not "just run": a preStop hook may equal the postStart hook.
const RECENT: Span = Span::secs(60);

#[derive(Default)]
pub(super) struct Guests {
    running: Vec<Running>,
    commands: Vec<Command>,
}

/// An instant in a guest's life.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub(super) pid: u32,
    pub(super) time: u64,
    pub(super) wall: Time,
    /// The container's throttled time so far.
    pub(super) throttled: u64,
}

struct Running {
    began: Moment,
    digest: Digest,
    is_reported: bool,
    is_cut_off: bool,
}

struct Command {
    totals: CommandTotals,
    /// The latest outcome, and how many times in a row it has come.
    streak: (Outcome, u32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Passed,
    Failed,
    CutOff,
}

impl Guests {
    /// Notes an exec, and returns whether to report it.
    pub(super) fn begin(&mut self, began: Moment, digest: Digest) -> bool {
        // Its exit was lost, if the ID is in use again.
        self.running.retain(|guest| guest.began.pid != began.pid);
        let is_reported = match self.commands.iter().find(|command| command.totals.digest == digest) {
            Some(Command { totals, .. }) => totals.runs == 1 && began.wall - totals.latest > RECENT,
            None => self.running.iter().all(|guest| guest.digest != digest),
        };
        if self.running.len() == MAX_RUNNING {
            self.running.remove(0);
        }
        self.running.push(Running { began, digest, is_reported, is_cut_off: false });
        is_reported
    }

    pub(super) fn cut_off(&mut self, pid: u32) {
        self.running.iter_mut().filter(|guest| guest.began.pid == pid).for_each(|guest| guest.is_cut_off = true);
    }

    /// Notes an exit. Returns the run and whether to report it, if its exec was seen.
    pub(super) fn end(&mut self, ended: Moment, has_passed: bool) -> Option<(ExecRun, bool)> {
        let guest = self.running.remove(self.running.iter().position(|guest| guest.began.pid == ended.pid)?);
        let (outcome, worth_reporting) = match (has_passed, guest.is_cut_off) {
            (true, _) => (Outcome::Passed, 1),
            (false, false) => (Outcome::Failed, 3),
            (false, true) => (Outcome::CutOff, 3),
        };
        let run = ExecRun {
            digest: guest.digest,
            took: span(ended.time.saturating_sub(guest.began.time)),
            throttled: span(ended.throttled.saturating_sub(guest.began.throttled)),
            cut_off: outcome == Outcome::CutOff,
        };
        let in_a_row = self.command(guest.digest)?.add(&run, outcome, ended.wall);
        Some((run, guest.is_reported || in_a_row <= worth_reporting))
    }

    pub(super) fn totals(&self) -> Vec<CommandTotals> {
        self.commands.iter().map(|command| command.totals.clone()).collect()
    }

    /// A new command takes the place of the least run, so exec sessions never push out a probe.
    fn command(&mut self, digest: Digest) -> Option<&mut Command> {
        if self.commands.iter().all(|command| command.totals.digest != digest) {
            if self.commands.len() == MAX_COMMANDS {
                let rank = |index: &usize| (self.commands[*index].totals.runs, self.commands[*index].totals.latest);
                self.commands.remove((0..MAX_COMMANDS).min_by_key(rank)?);
            }
            self.commands.reserve_exact(1);
            self.commands.push(Command::new(digest));
        }
        self.commands.iter_mut().find(|command| command.totals.digest == digest)
    }
}

impl Command {
    fn new(digest: Digest) -> Self {
        let (took, slowest, latest) = (Span::ZERO, Span::ZERO, Time::default());
        let totals = CommandTotals { digest, runs: 0, failures: 0, cut_off: 0, streak: 0, took, slowest, latest };
        Self { totals, streak: (Outcome::Passed, 0) }
    }

    /// Returns how many runs in a row have had this outcome.
    fn add(&mut self, run: &ExecRun, outcome: Outcome, ended: Time) -> u32 {
        let (totals, has_failed) = (&mut self.totals, outcome != Outcome::Passed);
        totals.runs = totals.runs.saturating_add(1);
        totals.failures = totals.failures.saturating_add(has_failed.into());
        totals.cut_off = totals.cut_off.saturating_add(run.cut_off.into());
        totals.streak = if has_failed { totals.streak.saturating_add(1) } else { 0 };
        (totals.took, totals.slowest, totals.latest) = (totals.took + run.took, totals.slowest.max(run.took), ended);
        self.streak = (outcome, if self.streak.0 == outcome { self.streak.1.saturating_add(1) } else { 1 });
        self.streak.1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs a command once for each of `p`ass, `f`ail and `c`ut off. Gives `B` where both the exec and the exit are
    /// reported, `x` where only the exit is, and `.` where neither is.
    fn play(guests: &mut Guests, digest: u32, outcomes: &str) -> String {
        let run = |outcome| {
            let moment = Moment { pid: 7, time: 0, wall: Time::default(), throttled: 0 };
            let exec = guests.begin(moment, Digest(digest));
            if outcome == 'c' {
                guests.cut_off(7);
            }
            match (exec, guests.end(Moment { time: 5, ..moment }, outcome == 'p').unwrap().1) {
                (true, true) => 'B',
                (false, true) => 'x',
                (false, false) => '.',
                (true, false) => '!',
            }
        };
        outcomes.chars().map(run).collect()
    }

    #[test]
    fn only_the_start_of_each_streak_is_reported() {
        let mut guests = Guests::default();
        assert_eq!(play(&mut guests, 1, "pppfffffccccppff"), "B..xxx..xxx.x.xx");
        let totals = &guests.totals()[0];
        assert_eq!((totals.runs, totals.failures, totals.cut_off, totals.streak), (16, 11, 4, 2));
        assert_eq!((totals.took, totals.slowest), (Span::nanos(80), Span::nanos(5)));
    }

    #[test]
    fn exec_sessions_do_not_push_out_a_probe() {
        let mut guests = Guests::default();
        play(&mut guests, 0, "pp");
        (1..100).for_each(|session| assert_eq!(play(&mut guests, session, "p"), "B"));
        assert_eq!((play(&mut guests, 0, "p").as_str(), guests.totals().len()), (".", MAX_COMMANDS));
    }
}
