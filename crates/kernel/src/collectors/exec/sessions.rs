//! Probes, hooks and exec sessions. Most repeat for ever, so they are summed and only changes are reported.

use podvitals_abi::{Header, Quota};
use podvitals_model::observation::{CommandTotals, ExecRun, Totals};
use podvitals_model::{Digest, Span, Time};

use crate::clock::{Clock, SECOND, span};
use crate::collectors::collect::Collect;

const MAX_RUNNING: usize = 64;
const MAX_COMMANDS: usize = 16;
/// A command that ran once, and this long ago, has not "just run": a preStop hook may equal the postStart hook.
const RECENT: Span = Span::secs(60);
/// One that has not run for this long is no probe that is still at work, however often it ran.
const FORGOTTEN: Span = Span::secs(3600);
/// A streak of failures that lasts is reported again this often.
const REMINDER: u64 = 300 * SECOND;

#[derive(Default)]
pub(crate) struct Sessions {
    running: Vec<Running>,
    commands: Vec<Command>,
}

/// An instant in an exec session's life.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    pid: u32,
    time: u64,
    wall: Time,
    /// The throttled time so far at the container's quota, and at the two above.
    throttled: [u64; 3],
}

impl Moment {
    pub(crate) fn of(header: Header, pid: u32, quota: Quota, clock: &Clock) -> Self {
        let throttled = [quota.throttled, quota.throttled_above[0], quota.throttled_above[1]];
        Self { pid, time: header.time, wall: clock.wall(header.time), throttled }
    }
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
    /// When an exit was last reported.
    reported: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Passed,
    Failed,
    CutOff,
}

impl Sessions {
    /// Notes an exec, and returns whether to report it.
    pub(crate) fn begin(&mut self, began: Moment, digest: Digest) -> bool {
        // Its exit was lost, if the ID is in use again.
        self.running.retain(|session| session.began.pid != began.pid);
        let is_reported = match self.commands.iter().find(|command| command.totals.digest == digest) {
            Some(Command { totals, .. }) => {
                began.wall - totals.latest > if totals.runs == 1 { RECENT } else { FORGOTTEN }
            }
            None => self.running.iter().all(|session| session.digest != digest),
        };
        if self.running.len() == MAX_RUNNING {
            self.running.remove(0);
        }
        self.running.push(Running { began, digest, is_reported, is_cut_off: false });
        is_reported
    }

    pub(crate) fn cut_off(&mut self, pid: u32) {
        self.running
            .iter_mut()
            .filter(|session| session.began.pid == pid)
            .for_each(|session| session.is_cut_off = true);
    }

    /// Notes an exit. Returns the run and whether to report it, if its exec was seen.
    pub(crate) fn end(&mut self, ended: Moment, has_passed: bool) -> Option<(ExecRun, bool)> {
        let session = self.running.remove(self.running.iter().position(|session| session.began.pid == ended.pid)?);
        let (outcome, reported_in_a_row) = match (has_passed, session.is_cut_off) {
            (true, _) => (Outcome::Passed, 1),
            (false, false) => (Outcome::Failed, 3),
            (false, true) => (Outcome::CutOff, 3),
        };
        // Two quotas can hold it back at once, so they are not added.
        let at_each_quota =
            ended.throttled.iter().zip(session.began.throttled).map(|(to, from)| to.saturating_sub(from));
        let run = ExecRun {
            digest: session.digest,
            took: span(ended.time.saturating_sub(session.began.time)),
            throttled: span(at_each_quota.max().unwrap_or(0)),
            cut_off: outcome == Outcome::CutOff,
        };
        let command = self.command(session.digest)?;
        let in_a_row = command.add(&run, outcome, ended.wall);
        let is_reminder = outcome != Outcome::Passed && ended.time >= command.reported + REMINDER;
        let is_reported = session.is_reported || in_a_row <= reported_in_a_row || is_reminder;
        if is_reported {
            command.reported = ended.time;
        }
        Some((run, is_reported))
    }

    fn totals(&self) -> Vec<CommandTotals> {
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

impl Collect for Sessions {
    fn add_to(&self, totals: &mut Totals) {
        totals.commands = self.totals();
    }
}

impl Command {
    fn new(digest: Digest) -> Self {
        let totals = CommandTotals::new(digest);
        Self { totals, streak: (Outcome::Passed, 0), reported: 0 }
    }

    /// Returns how many runs in a row have had this outcome.
    fn add(&mut self, run: &ExecRun, outcome: Outcome, ended: Time) -> u32 {
        let (totals, has_failed) = (&mut self.totals, outcome != Outcome::Passed);
        totals.runs = totals.runs.saturating_add(1);
        totals.failures = totals.failures.saturating_add(has_failed.into());
        totals.cut_off = totals.cut_off.saturating_add(run.cut_off.into());
        totals.streak = if has_failed { totals.streak.saturating_add(1) } else { 0 };
        (totals.took, totals.slowest, totals.latest) = (totals.took + run.took, totals.slowest.max(run.took), ended);
        let bucket = CommandTotals::BUCKETS.partition_point(|bound| *bound < run.took.as_secs());
        totals.buckets.resize(totals.buckets.len().max(bucket + 1), 0);
        totals.buckets[bucket] = totals.buckets[bucket].saturating_add(1);
        self.streak = (outcome, if self.streak.0 == outcome { self.streak.1.saturating_add(1) } else { 1 });
        self.streak.1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs a command once for each of `p`ass, `f`ail and `c`ut off. Gives `B` where both the exec and the exit are
    /// reported, `x` where only the exit is, and `.` where neither is.
    fn play(sessions: &mut Sessions, digest: u32, outcomes: &str) -> String {
        play_at(0, sessions, digest, outcomes)
    }

    fn play_at(seconds: u64, sessions: &mut Sessions, digest: u32, outcomes: &str) -> String {
        let time = seconds * SECOND;
        let run = |outcome| {
            let moment = Moment { pid: 7, time, wall: Time::default() + span(time), throttled: [0; 3] };
            let exec = sessions.begin(moment, Digest(digest));
            if outcome == 'c' {
                sessions.cut_off(7);
            }
            match (exec, sessions.end(Moment { time: time + 5, ..moment }, outcome == 'p').unwrap().1) {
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
        let mut sessions = Sessions::default();
        assert_eq!(play(&mut sessions, 1, "pppfffffccccppff"), "B..xxx..xxx.x.xx");
        let totals = &sessions.totals()[0];
        assert_eq!((totals.runs, totals.failures, totals.cut_off, totals.streak), (16, 11, 4, 2));
        assert_eq!((totals.took, totals.slowest), (Span::nanos(80), Span::nanos(5)));
    }

    #[test]
    fn each_run_is_counted_in_the_bucket_of_its_own_duration() {
        let mut command = Command::new(Digest(1));
        for millis in [3, 10, 11, 3000, 4] {
            let run = ExecRun { digest: Digest(1), took: Span::millis(millis), throttled: Span::ZERO, cut_off: false };
            command.add(&run, Outcome::Passed, Time::default());
        }
        assert_eq!(command.totals.buckets, [3, 1, 0, 0, 0, 0, 0, 1]);
    }

    #[test]
    fn a_streak_of_failures_is_reported_again_as_it_lasts_and_one_of_passes_is_not() {
        for (outcomes, expected) in
            [("cccc", ["Bxx.", "....", "x...", "...."]), ("pppp", ["B...", "....", "....", "...."])]
        {
            let mut sessions = Sessions::default();
            assert_eq!([0, 290, 310, 600].map(|second| play_at(second, &mut sessions, 1, outcomes)), expected);
        }
    }

    #[test]
    fn a_command_that_returns_after_days_is_reported_again() {
        let mut sessions = Sessions::default();
        assert_eq!([0, 600, 200_000].map(|second| play_at(second, &mut sessions, 1, "pp")), ["B.", "..", "B."]);
    }

    #[test]
    fn exec_sessions_do_not_push_out_a_probe() {
        let mut sessions = Sessions::default();
        play(&mut sessions, 0, "pp");
        (1..100).for_each(|session| assert_eq!(play(&mut sessions, session, "p"), "B"));
        assert_eq!((play(&mut sessions, 0, "p").as_str(), sessions.totals().len()), (".", MAX_COMMANDS));
    }
}
