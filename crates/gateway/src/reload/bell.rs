//! The system's notice that a file in some folder was saved, moved or removed. Only Linux gives it here.

pub(super) use self::system::Bell;

#[cfg(target_os = "linux")]
mod system {
    use std::path::PathBuf;

    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
    use tokio::io::AsyncReadExt;
    use tokio::net::unix::pipe::Receiver;

    /// Mere writes are left out, since the database beside the config is written all the time.
    const CHANGES: WatchFlags = WatchFlags::CLOSE_WRITE
        .union(WatchFlags::CREATE)
        .union(WatchFlags::DELETE)
        .union(WatchFlags::MOVE)
        .union(WatchFlags::MOVE_SELF);

    /// The queue of notices is read like a pipe.
    pub struct Bell(Option<Receiver>);

    impl Default for Bell {
        fn default() -> Self {
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
            Self(queue.and_then(|queue| Receiver::from_owned_fd_unchecked(queue).ok()))
        }
    }

    impl Bell {
        /// Adds these folders, and says whether it will ring for all of them.
        pub fn listen_in(&mut self, mut folders: impl Iterator<Item = PathBuf>) -> bool {
            let Some(queue) = &self.0 else { return false };
            folders.all(|folder| inotify::add_watch(queue, folder, CHANGES).is_ok())
        }

        pub async fn rung(&mut self) {
            let Some(queue) = &mut self.0 else { return std::future::pending().await };
            if queue.read(&mut [0; 4096]).await.is_err() {
                self.0 = None;
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    #[derive(Default)]
    pub struct Bell {}

    impl Bell {
        pub fn listen_in(&mut self, _: impl Iterator<Item = std::path::PathBuf>) -> bool {
            false
        }

        pub async fn rung(&mut self) {
            std::future::pending().await
        }
    }
}
