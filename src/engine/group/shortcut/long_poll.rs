//! A thread whose polls are too short to affect results, in a window that `grain` approximates. The thread
//! takes all the records that it has time for in one poll.

use crate::engine::group::client::committer::Committer;
use crate::engine::group::client::fetcher::{BytesOnly, Fetcher};
use crate::engine::group::ledger::End;
use crate::engine::group::records::RecordQueue;
use crate::engine::group::route::finish::finish;
use crate::engine::group::state::Context;
use crate::engine::random::Stream;
use crate::engine::shortcut_log::ShortcutKind;
use crate::units::Time;

/// Serves up to the window's end, and returns when the thread is free.
#[inline(always)]
pub fn serve(
    mut clock: Time,
    fetcher: &mut Fetcher<BytesOnly>,
    committer: &mut Committer,
    stream: &mut Stream,
    cx: &mut Context<'_>,
) -> Time {
    cx.shared.shortcuts.count(ShortcutKind::LongPoll);
    let end = cx.shared.window.end;
    let mut records = RecordQueue::default();
    while clock.max(fetcher.due()) <= end {
        clock = clock.max(fetcher.due());
        committer.commit_if_due(clock, &mut cx.link());
        let until = committer.no_later_than_timer(end, clock);
        let room = cx.spec.service_totals.fitting_in(until - clock).saturating_add(1);
        fetcher.fetch_evenly(room, until, committer, clock, &mut cx.link());
        fetcher.hand_out(room, &mut records, committer, clock, &mut cx.link());
        while let Some(range) = records.pop() {
            let spec = cx.spec;
            let length = spec.service_totals.draw(&spec.service, range.len(), stream);
            cx.group.tally.spend(length);
            cx.group.ledger.begin(range.partition, range.to);
            clock += length;
            // Work that runs past the window's end by chance counts as done, and its time comes out of the
            // next window.
            finish(range, End::Processed, clock.min(end), cx);
        }
    }
    committer.commit_if_due(clock.min(end), &mut cx.link());
    clock
}
