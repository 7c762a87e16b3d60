//! Where the engine meets the recorder.

use std::sync::Arc;

use super::Paused;
use super::core::Core;
use super::share::Share;
use crate::record::{Archive, Live, Outside, Present, Progress, Recorder};
use crate::{Schedule, WaveId};

impl Core {
    fn running(&self) -> Vec<Live<'_>> {
        let live =
            |share| Live { groups: Share::groups(share), dispatch: &share.progress.dispatch };
        self.shares.iter().map(live).collect()
    }

    /// Comes before waves run.
    pub(super) fn keep_recorder_up(&mut self) {
        let Some(recorder) = &self.recorder else { return };
        recorder.keep_up(&self.running());
        for share in self.shares.iter_mut().filter(|it| it.surroundings.outside.tape().is_none()) {
            share
                .surroundings
                .connect(Outside::Recorded(recorder.tape(share.progress.dispatch.id)));
        }
    }
}

impl Paused<'_> {
    /// Waves on several threads have no order that a log could hold.
    pub fn can_record(&self) -> bool {
        matches!(self.engine.config.schedule, Schedule::Ordered { .. })
    }

    /// None if nothing is being recorded.
    pub fn recorded(&mut self) -> Option<Progress> {
        self.cores[0].keep_recorder_up();
        Some(self.cores[0].recorder.as_ref()?.progress())
    }

    /// Ends any recording, and begins one from here into the archive if it can.
    pub fn record(&mut self, archive: Option<Arc<dyn Archive>>) {
        let recorder = archive.filter(|_| self.can_record()).map(Recorder::new);
        recorder.iter().for_each(|recorder| self.engine.queues.have_followed(recorder));
        let core = &mut self.cores[0];
        core.shares.iter_mut().for_each(|share| share.surroundings.connect(Outside::Live));
        core.code.set_guarded(recorder.is_some());
        core.recorder = recorder;
        core.keep_recorder_up();
    }

    /// Gives the archive all that has been recorded. None if nothing is being.
    pub fn present(&mut self) -> Option<Present> {
        let core = &self.cores[0];
        Some(core.recorder.as_ref()?.present(&core.running(), self.engine.config.simd))
    }

    /// Notes that the user is shown a wave, so that a replay meets a breakpoint there at this moment.
    pub fn note_shown(&mut self, id: WaveId) {
        self.cores[0].keep_recorder_up();
        if let Some(found) = self.find(id)
            && let Some(tape) = found.surroundings.outside.tape()
        {
            tape.note_shown(found.group, id);
        }
    }

    pub(super) fn before_running(&mut self) {
        self.cores[0].keep_recorder_up();
        self.cores[0].recorder.iter().for_each(|recorder| recorder.resume());
    }
}
