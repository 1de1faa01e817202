//! The cap on connections. When all seats are taken, the client that has kept the agent waiting longest loses its seat.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout};

/// Time that a client has to send its request before it can lose its seat, so that a burst of real clients queues up.
const GRACE: Duration = Duration::from_millis(250);

pub(super) struct Seats {
    free: Arc<Semaphore>,
    taken: Vec<Weak<Seat>>,
}

pub(super) struct Seat {
    /// `None` while the agent works on a request that has arrived whole.
    waiting_since: Mutex<Option<Instant>>,
    evicted: Notify,
    _permit: OwnedSemaphorePermit,
}

impl Seats {
    pub fn new(count: usize) -> Self {
        Self { free: Arc::new(Semaphore::new(count)), taken: Vec::new() }
    }

    pub async fn take(&mut self) -> Arc<Seat> {
        let permit = loop {
            if self.free.available_permits() == 0 {
                self.evict_longest_waiting();
            }
            if let Ok(Ok(permit)) = timeout(GRACE / 5, self.free.clone().acquire_owned()).await {
                break permit;
            }
        };
        let seat =
            Arc::new(Seat { waiting_since: Mutex::new(Some(Instant::now())), evicted: Notify::new(), _permit: permit });
        self.taken.retain(|seat| seat.strong_count() > 0);
        self.taken.push(Arc::downgrade(&seat));
        seat
    }

    fn evict_longest_waiting(&self) {
        let waiting = self.taken.iter().filter_map(|seat| {
            let seat = seat.upgrade()?;
            let since = (*seat.waiting_since())?;
            Some((since, seat))
        });
        if let Some((since, seat)) = waiting.min_by_key(|(since, _)| *since)
            && since.elapsed() >= GRACE
        {
            seat.evicted.notify_one();
        }
    }
}

impl Seat {
    /// Keeps the seat safe while `work` runs.
    pub async fn hold<T>(&self, work: impl Future<Output = T>) -> T {
        *self.waiting_since() = None;
        let outcome = work.await;
        *self.waiting_since() = Some(Instant::now());
        outcome
    }

    /// Ends when the connection must be closed to make room.
    pub async fn lost(&self) {
        loop {
            self.evicted.notified().await;
            // A request may have come in since the seat was chosen.
            if self.waiting_since().is_some_and(|since| since.elapsed() >= GRACE) {
                return;
            }
        }
    }

    fn waiting_since(&self) -> MutexGuard<'_, Option<Instant>> {
        self.waiting_since.lock()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_longest_waiting_client_goes_and_one_that_is_being_served_stays() {
        let mut seats = Seats::new(3);
        let (served, oldest, newest) = (seats.take().await, seats.take().await, seats.take().await);
        let make_room = async move {
            oldest.lost().await;
        };
        tokio::select! {
            biased;
            () = served.hold(std::future::pending()) => {}
            () = newest.lost() => panic!("the newest client lost its seat"),
            admitted = timeout(Duration::from_secs(60), async { tokio::join!(seats.take(), make_room) }) => {
                assert!(admitted.is_ok(), "no seat was freed");
            }
        }
    }
}
