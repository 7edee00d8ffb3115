//! When `activedefrag` gets the loop's time: its share of each tick at once, or slices on a timer of its own.

use super::Server;

impl Server {
    /// Cron's part, straight after the expiry cycle, so that the two stalls add up.
    #[inline(never)]
    pub(super) fn tend_allocator(&mut self) {
        let Some(cpu_percent) = self.store.change().update_resident() else { return };
        if self.store.model.allocator.defrag.slice.is_some() {
            self.agenda.defragment_at(self.store.clock.now);
        } else {
            let share = self.tick() * cpu_percent / 100;
            self.store.change().defragment_for(share);
        }
    }

    /// One slice, and then a wait long enough to keep to the pass's share of the time.
    pub(super) fn defragment_slice(&mut self) {
        let Some((slice, cpu_percent)) = self.store.model.allocator.defrag.slice.zip(self.store.defrag_cpu_percent())
        else {
            return;
        };
        let start = self.store.clock.now;
        self.store.change().defragment_for(slice);
        self.agenda.defragment_at(start + (self.store.clock.now - start).max(slice) * 100 / cpu_percent);
    }
}
