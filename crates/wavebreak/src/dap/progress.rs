//! Long work, as the protocol's events.

use serde_json::json;

use super::wire::Outbox;
use crate::progress::{Gauge, Work};

pub struct ProgressEvents {
    outbox: Outbox,
    /// How many spells of work have ended, which names the next.
    ended: u64,
    /// The text that the editor shows.
    shown: Option<String>,
}

impl ProgressEvents {
    pub fn new(outbox: Outbox) -> Self {
        Self { outbox, ended: 0, shown: None }
    }
}

impl Gauge for ProgressEvents {
    fn show(&mut self, work: &Work) {
        let text = work.to_string();
        let mut body = json!({
            "progressId": self.ended.to_string(), "message": text, "percentage": work.percentage(),
        });
        match self.shown.replace(text.clone()) {
            None => {
                body["title"] = "Wavebreak".into();
                self.outbox.event("progressStart", body);
            }
            Some(old) if old != text => self.outbox.event("progressUpdate", body),
            Some(_) => {}
        }
    }

    fn hide(&mut self) {
        self.outbox.event("progressEnd", json!({"progressId": self.ended.to_string()}));
        (self.ended, self.shown) = (self.ended + 1, None);
    }
}
