//! The wall clock. Tokio's timers measure time spent awake, so they would oversleep after a suspend.

use std::time::Duration;

use jiff::Timestamp;

/// Where the system cannot announce a time, it is looked up this often.
const LONGEST_NAP: Duration = Duration::from_secs(30);

/// The time that jobs and heartbeats keep.
#[async_trait::async_trait]
pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;
    /// Returns once it is `time`, and may return earlier. It must if the clock has been set.
    async fn sleep_until(&self, time: Timestamp);
}

impl dyn Clock {
    /// With no time, it never returns.
    pub(crate) async fn rest(&self, until: Option<Timestamp>) {
        match until {
            Some(time) => self.sleep_until(time).await,
            None => std::future::pending().await,
        }
    }
}

pub struct SystemClock;

#[async_trait::async_trait]
impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    async fn sleep_until(&self, time: Timestamp) {
        #[cfg(target_os = "linux")]
        if alarm(time).await.is_ok() {
            return;
        }
        let left = Duration::try_from(time.duration_since(self.now())).unwrap_or_default();
        tokio::time::sleep(left.min(LONGEST_NAP)).await;
    }
}

#[cfg(target_os = "linux")]
async fn alarm(time: Timestamp) -> std::io::Result<()> {
    use rustix::time::{self, Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec};
    use tokio::net::unix::pipe;

    let timer =
        time::timerfd_create(TimerfdClockId::Realtime, TimerfdFlags::CLOEXEC | TimerfdFlags::NONBLOCK)?;
    // A time of zero would disarm it.
    let it_value = Timespec { tv_sec: time.as_second().max(1), tv_nsec: time.subsec_nanosecond().into() };
    let flags = TimerfdTimerFlags::ABSTIME | TimerfdTimerFlags::CANCEL_ON_SET;
    time::timerfd_settime(&timer, flags, &Itimerspec { it_interval: Timespec::default(), it_value })?;
    // Like a pipe, it becomes readable, and this way of waiting for that needs no `unsafe`.
    pipe::Receiver::from_owned_fd_unchecked(timer)?.readable().await
}
