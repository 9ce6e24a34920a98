//! How a model's window is shared out. All sizes are in tokens, and scale with the window.

const DEFAULT_RESERVE: u64 = 20_000;
/// Room for the request to save notes, and for an estimate that is too low.
const MARGIN: u64 = 4000;
/// If the system prompt leaves history less than this, compacting at every step would not help either.
const MIN_ROOM: u64 = 2000;
const MAX_KEPT: u64 = 20_000;
const MAX_SUMMARY: u64 = 6000;

#[derive(Debug, Clone, Copy)]
pub(super) struct Limits {
    /// The largest request that leaves room for a reply.
    pub request: u64,
    /// The system prompt and the tools.
    pub fixed: u64,
    /// What history may take before it is compacted.
    pub room: u64,
}

impl Limits {
    pub fn new(window: u64, longest_reply: Option<u64>, reserve_floor: Option<u32>, fixed: u64) -> Self {
        let floor = reserve_floor.map_or(DEFAULT_RESERVE.min(window / 4), u64::from);
        // Some providers refuse a request unless the longest reply would fit as well.
        let request = window - floor.max(longest_reply.unwrap_or(0)).min(window / 2);
        let room = (request - MARGIN.min(window / 16)).saturating_sub(fixed).max(MIN_ROOM);
        Self { request, fixed, room }
    }

    /// A request larger than this is compacted first.
    pub fn threshold(self) -> u64 {
        self.fixed + self.room
    }

    /// The recent history that stays word for word.
    pub fn kept(self) -> u64 {
        MAX_KEPT.min(self.room / 4)
    }

    pub fn summary(self) -> u64 {
        MAX_SUMMARY.min(self.room / 5)
    }

    /// One tool result, or the copy of a message that follows the summary.
    pub fn one_text(self) -> u64 {
        self.room / 3
    }

    /// What one request for a summary is given to read. It holds three summaries at least.
    pub fn chunk(self) -> u64 {
        (self.request * 3 / 4).max(self.summary() * 3)
    }
}
