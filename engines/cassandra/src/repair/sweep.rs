//! One run over a keyspace, from the lowest token up. What fails is put aside, and tried again after the rest.

use jiff::{SignedDuration, Timestamp};
use rackwright_core::stored::Finished;
use serde::{Deserialize, Serialize};

use super::segment::{self, Goal, Segment, Span, WHOLE};

const FIRST_RETRY: SignedDuration = SignedDuration::from_secs(30);
const LONGEST_RETRY: SignedDuration = SignedDuration::from_mins(10);
/// These bound its size in the record.
const MOST_FAILED_SPANS: usize = 8;
const LONGEST_ERROR: usize = 300;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sweep {
    pub goal: Goal,
    pub started_at: Timestamp,
    pub lanes: u32,
    /// Everything before this has been tried.
    reached: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    failed: Vec<Span>,
    #[serde(skip_serializing_if = "Option::is_none")]
    setback: Option<Setback>,
}

/// The last failure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Setback {
    error: String,
    pause_seconds: i64,
    retry_at: Timestamp,
}

impl Sweep {
    pub fn begun_by(first: &Finished<Segment>) -> Self {
        let Segment { goal, lanes, .. } = first.command.clone();
        Self { goal, started_at: first.began_at, lanes, reached: 0, failed: Vec::new(), setback: None }
    }

    pub fn is_retrying(&self) -> bool {
        self.reached >= WHOLE
    }

    pub fn is_complete(&self) -> bool {
        self.is_retrying() && self.failed.is_empty()
    }

    /// What the next segment is cut from.
    pub fn rest(&self) -> Span {
        self.failed.first().copied().filter(|_| self.is_retrying()).unwrap_or(Span(self.reached, WHOLE))
    }

    pub fn is_backing_off(&self, now: Timestamp) -> bool {
        self.setback.as_ref().is_some_and(|setback| now < setback.retry_at)
    }

    pub fn percent_done(&self) -> u32 {
        let failed: u64 = self.failed.iter().map(|span| u64::from(span.width())).sum();
        (u64::from(self.reached).saturating_sub(failed) * 100 / u64::from(WHOLE)) as u32
    }

    /// Names the tokens of the last span that failed.
    pub fn failure(&self) -> Option<String> {
        let (error, (from, to)) = (&self.setback.as_ref()?.error, self.failed.last()?.tokens(self.lanes).next()?);
        let more = if self.lanes > 1 || self.failed.len() > 1 { " and others" } else { "" };
        Some(format!("range ({from}, {to}]{more}: {error}"))
    }

    /// Takes in the end of the segment that was cut last, and gives the width for the next.
    pub fn advance(&mut self, segment: &Finished<Segment>, width: u32) -> u32 {
        let (span, is_retry) = (segment.command.span, self.is_retrying());
        match self.failed.first_mut().filter(|_| is_retry) {
            Some(retried) => retried.0 = span.1,
            None => self.reached = span.1,
        }
        self.failed.retain(|span| span.width() > 0);
        let Some(error) = &segment.error else {
            // A remainder that is quickly done says nothing of the full width.
            let next = segment::next_width(span.width(), segment.ended_at.duration_since(segment.began_at));
            return if span.width() < width && next >= span.width() { next.max(width) } else { next };
        };
        self.put_aside(span);
        let last_pause = self.setback.as_ref().filter(|_| is_retry).map_or(0, |last| last.pause_seconds);
        let pause = SignedDuration::from_secs(last_pause.saturating_mul(2)).clamp(FIRST_RETRY, LONGEST_RETRY);
        self.setback = Some(Setback {
            error: error.chars().take(LONGEST_ERROR).collect(),
            pause_seconds: pause.as_secs(),
            retry_at: segment.ended_at.saturating_add(pause).unwrap_or(segment.ended_at),
        });
        // Narrower retries close in on what fails. A narrower first try would never get past it.
        if is_retry { span.width().div_ceil(2) } else { width }
    }

    fn put_aside(&mut self, span: Span) {
        let is_full = self.failed.len() >= MOST_FAILED_SPANS;
        match self.failed.last_mut().filter(|last| last.1 == span.0 || is_full) {
            Some(last) => *last = Span(last.0.min(span.0), last.1.max(span.1)),
            None => self.failed.push(span),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ended(span: Span, fails: bool) -> Finished<Segment> {
        let command = Segment::of_member("", Goal::Fill, span);
        let (began_at, ended_at) = (Timestamp::UNIX_EPOCH, Timestamp::from_second(100).unwrap());
        Finished { command, began_at, ended_at, error: fails.then(|| "corrupt".to_owned()) }
    }

    #[test]
    fn what_fails_is_named_holds_nothing_else_up_and_is_never_counted() {
        let bad = Vec::from_iter((1..12).map(|at| Span(at * (WHOLE / 12), at * (WHOLE / 12) + WHOLE / 30)));
        let is_bad = |span: Span| bad.iter().any(|bad| span.0 < bad.1 && bad.0 < span.1);
        let (mut sweep, mut width, mut repaired) = (Sweep::begun_by(&ended(Span::ALL, false)), WHOLE / 100, Vec::new());
        for turn in 0.. {
            let span = sweep.rest().take(width);
            let fails = turn < 130 && is_bad(span);
            repaired.extend((!fails).then_some(span));
            width = sweep.advance(&ended(span, fails), width).max(WHOLE / 1000);
            if turn == 101 {
                assert!(sweep.is_retrying() && sweep.failure().unwrap().ends_with("and others: corrupt"));
            }
            if sweep.is_complete() {
                break;
            }
        }
        repaired.sort_by_key(|span| span.0);
        let covered = repaired.iter().try_fold(0, |end, span| (span.0 <= end).then_some(end.max(span.1)));
        assert_eq!(covered, Some(WHOLE));
    }
}
